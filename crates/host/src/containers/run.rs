//! A server's containers, from the side of its sidecar. Removing them is the controller's job.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    pin::pin,
    time::Duration,
};

use fleetyard_api::{StringMap, records::FailedServer};
use fleetyard_plan::instance::Ending;
use http::{Method, Request};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::{
    io::AsyncReadExt,
    net::{TcpListener, UnixListener, UnixStream},
    task::JoinHandle,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    ANCHOR_LABEL, Engine, EngineError, Pod, anchor,
    pod::{Member, Role},
};
use crate::{
    Launch,
    environment::{expand, resolve},
    log::{self, Log},
    short_socket_path,
};

/// The engine may restart while its containers run on.
const RECONNECT_AFTER: Duration = Duration::from_secs(1);
const LAST_OUTPUT: Duration = Duration::from_millis(500);
const ANCHOR: &str = "_anchor";

pub struct Containers<'a> {
    pod: &'a Pod,
    launch: &'a Launch,
    anchor: Option<UnixStream>,
}

impl<'a> Containers<'a> {
    pub async fn prepare(pod: &'a Pod, launch: &'a Launch) -> io::Result<Self> {
        launch.directory.set_running(true)?;
        for (path, contents) in pod.files.iter().filter(|(path, _)| !path.exists()) {
            create(path, contents.as_deref())
                .map_err(|error| io::Error::other(format!("cannot create {path:?}: {error}")))?;
        }
        if let Some(folder) = &launch.gsdk_folder {
            fs::set_permissions(folder, Permissions::from_mode(0o755))?;
        }
        for volume in &pod.volumes {
            pod.engine.call(Method::POST, "/volumes/create", Some(volume)).await?;
        }
        Ok(Self { pod, launch, anchor: None })
    }

    pub fn has_own_network(&self) -> bool {
        self.pod.network.is_some()
    }

    /// Starts the anchor, and returns sockets that listen on these ports of the containers' localhost.
    pub async fn anchor(&mut self, ports: &[u16]) -> io::Result<Vec<TcpListener>> {
        let place = self.launch.directory.path().join("anchor");
        create(&place, None)?;
        let (_folder, socket) = short_socket_path(&place.join(anchor::SOCKET))?;
        let door = UnixListener::bind(&socket)?;
        fs::set_permissions(&socket, Permissions::from_mode(0o666))?;

        let game = self.pod.members.iter().find(|member| member.role == Role::Game);
        let mut settings = anchor::settings(
            game.map_or(&Value::Null, |game| &game.settings["Image"]),
            &self.pod.volumes,
            &place,
            ports,
        )?;
        json_patch::merge(
            &mut settings,
            self.pod.network.as_ref().unwrap_or(&json!({"HostConfig": {"NetworkMode": "host"}})),
        );
        let name = self
            .start(ANCHOR, settings)
            .await
            .map_err(|error| io::Error::other(format!("cannot set up its network: {error}")))?;
        let copying = self.keep_output(&name, None)?;
        let (anchor, _) = tokio::select! {
            accepted = door.accept() => accepted?,
            _ = self.exit_code(&name) => {
                timeout(LAST_OUTPUT, copying).await.ok();
                return Err(io::Error::other("Fleetyard's own program cannot run in a container; see the server's log"));
            }
        };
        copying.abort();
        anchor::receive(self.anchor.insert(anchor)).await
    }

    /// The folder that lists the sockets of the containers' network.
    pub fn socket_tables(&self) -> Option<PathBuf> {
        Some(format!("/proc/{}/net", self.anchor.as_ref()?.peer_cred().ok()?.pid()?).into())
    }

    /// Starts the containers, and says how the game ended. Once `stop` resolves, the game gets
    /// SIGTERM, and SIGKILL after its grace period.
    pub async fn run(
        &self,
        variables: &StringMap,
        started: &CancellationToken,
        stop: impl Future<Output = ()>,
    ) -> io::Result<Ending> {
        let mut stop = pin!(stop);
        let (game, copying) = tokio::select! {
            outcome = self.start_members(variables) => match outcome? {
                Ok(game) => game,
                Err(ending) => return Ok(ending),
            },
            () = &mut stop => return Ok(lost("it was stopped while it was starting")),
        };
        started.cancel();
        let terminate = async {
            stop.await;
            let path = format!("/containers/{game}/stop?t={}", self.launch.grace_seconds);
            while self.pod.engine.call_patiently(Method::POST, &path, None).await.is_err() {
                sleep(RECONNECT_AFTER).await;
            }
            std::future::pending().await
        };
        let ending = tokio::select! {
            biased;
            ending = self.ending(&game, "the game") => ending,
            () = self.anchor_gone() => lost("its network is gone: the engine stopped, or a container was removed"),
            never = terminate => never,
        };
        timeout(LAST_OUTPUT, copying).await.ok();
        Ok(ending)
    }

    /// Gives the game's container and the task that keeps its output, unless an init container failed.
    async fn start_members(
        &self,
        variables: &StringMap,
    ) -> io::Result<Result<(String, JoinHandle<()>), Ending>> {
        let mut game = None;
        for member in &self.pod.members {
            let cannot_start =
                |error| io::Error::other(format!("cannot start the container {}: {error}", member.name));
            let name =
                self.start(&member.name, self.settings(member, variables)).await.map_err(cannot_start)?;
            let copying = self.keep_output(&name, (member.role != Role::Game).then_some(&member.name))?;
            match member.role {
                Role::Game => game = Some((name, copying)),
                Role::Helper => {}
                Role::Init => {
                    match self.ending(&name, &format!("the init container {}", member.name)).await {
                        Ending::Completed => {}
                        failure => {
                            // The record of a failed server is made from the game's log.
                            timeout(LAST_OUTPUT, copying).await.ok();
                            let output = log::tail(
                                &self.launch.directory,
                                Some(&member.name),
                                FailedServer::LOG_BYTES,
                            );
                            Log::create(&self.launch.directory, None)?.append(&output);
                            return Ok(Err(failure));
                        }
                    }
                }
            }
        }
        game.map(Ok).ok_or_else(|| io::Error::other("it has no game container"))
    }

    fn settings(&self, member: &Member, variables: &StringMap) -> Value {
        let (environment, mut settings) = (resolve(&member.environment, variables), member.settings.clone());
        for (field, words) in [("Entrypoint", &member.command), ("Cmd", &member.args)] {
            if let Some(words) = words.as_ref().filter(|words| !words.is_empty()) {
                settings[field] = words.iter().map(|word| expand(word, &environment)).collect();
            }
        }
        settings["Env"] = environment.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let anchor = format!("container:{}_{ANCHOR}", self.pod.prefix);
        settings["HostConfig"]["NetworkMode"] = if self.has_own_network() { &anchor } else { "host" }.into();
        settings["HostConfig"]["IpcMode"] = anchor.into();
        settings
    }

    /// Returns the name that the engine knows it by.
    async fn start(&self, name: &str, mut settings: Value) -> Result<String, EngineError> {
        settings["Labels"] = self.pod.labels.clone();
        settings["Labels"][ANCHOR_LABEL] = (name == ANCHOR).to_string().into();
        // Kubernetes ignores an image's own check too.
        settings["Healthcheck"] = json!({"Test": ["NONE"]});
        settings["HostConfig"]["LogConfig"] = json!({"Type": "json-file", "Config": {"max-size": "4m"}});
        let (engine, name) = (&self.pod.engine, format!("{}_{name}", self.pod.prefix));
        engine.call(Method::POST, &format!("/containers/create?name={name}"), Some(&settings)).await?;
        engine.call(Method::POST, &format!("/containers/{name}/start"), None).await?;
        Ok(name)
    }

    fn keep_output(&self, container: &str, log_name: Option<&str>) -> io::Result<JoinHandle<()>> {
        let log = Log::create(&self.launch.directory, log_name)?;
        Ok(tokio::spawn(copy_output(self.pod.engine.clone(), container.into(), log)))
    }

    /// `None` if the container was removed. An engine that is away is waited for.
    async fn exit_code(&self, container: &str) -> Option<i32> {
        loop {
            match self
                .pod
                .engine
                .call_patiently(Method::POST, &format!("/containers/{container}/wait"), None)
                .await
            {
                Err(error) if error.is_not_found() => return None,
                // An engine that is shutting down says that the wait failed, with the code -1.
                Ok(reply) if let Some(code @ 0..=255) = reply["StatusCode"].as_i64() => {
                    return code.try_into().ok();
                }
                _ => sleep(RECONNECT_AFTER).await,
            }
        }
    }

    async fn ending(&self, container: &str, who: &str) -> Ending {
        match self.exit_code(container).await {
            None => lost("its container was removed"),
            Some(0) => Ending::Completed,
            Some(code) => {
                let inspect =
                    self.pod.engine.call(Method::GET, &format!("/containers/{container}/json"), None).await;
                let is_oom = inspect.is_ok_and(|found| found["State"]["OOMKilled"] == true);
                let reason = if is_oom {
                    format!("{who} exceeded its memory limit")
                } else {
                    format!("{who} exited with code {code}")
                };
                Ending::Failed { reason, exit_code: Some(code) }
            }
        }
    }

    async fn anchor_gone(&self) {
        let Some(anchor) = &self.anchor else { return std::future::pending().await };
        while anchor.readable().await.is_ok()
            && anchor.try_read(&mut [0]).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
        {
        }
    }
}

/// Until the container has ended.
async fn copy_output(engine: Engine, container: String, mut log: Log) {
    let mut since = 0;
    loop {
        let path = format!("/containers/{container}/logs?follow=true&stdout=true&stderr=true&since={since}");
        if let Ok(mut output) = engine.open(Request::get(path), None).await {
            // Each piece comes after 8 bytes, of which the last 4 are its length.
            let mut piece = Vec::new();
            while let Ok(head) = output.read_u64().await
                && (&mut output).take(head & u64::from(u32::MAX)).read_to_end(&mut piece).await.is_ok()
            {
                log.append(&std::mem::take(&mut piece));
            }
            since = Timestamp::now().as_second();
        }
        match engine.call(Method::GET, &format!("/containers/{container}/json"), None).await {
            Ok(found) if found["State"]["Running"] != true => return,
            Err(error) if error.is_not_found() => return,
            _ => sleep(RECONNECT_AFTER).await,
        }
    }
}

/// Readable by whatever user a container runs as. The data directory keeps everyone else out.
fn create(path: &Path, contents: Option<&[u8]>) -> io::Result<()> {
    if let Some(parent) = path.parent().filter(|parent| !parent.exists()) {
        create(parent, None)?;
    }
    match contents {
        None => fs::create_dir_all(path)?,
        Some(bytes) => fs::write(path, bytes)?,
    }
    fs::set_permissions(path, Permissions::from_mode(if contents.is_some() { 0o644 } else { 0o755 }))
}

fn lost(reason: &str) -> Ending {
    Ending::Lost { reason: reason.into(), exit_code: None }
}
