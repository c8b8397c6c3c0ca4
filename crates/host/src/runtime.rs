//! Starts sidecars, adopts those of an earlier run, and watches them all.

use std::{
    collections::BTreeMap,
    fs::{self, DirBuilder, File},
    io::{self, Write},
    net::{IpAddr, Ipv4Addr, TcpListener, UdpSocket},
    ops::RangeInclusive,
    os::unix::fs::DirBuilderExt,
    path::PathBuf,
    process::{Command, Stdio},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use fleetyard_api::{GameServer, Key, Meta, PortPolicy, Protocol, problem::printable, records::FailedServer};
use fleetyard_client::Api;
use fleetyard_control::{Queue, Runtime, RuntimeError};
use fleetyard_plan::{
    instance::{Ending, Instance, Placement, Run},
    ports::Sharing,
};
use futures::Stream;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::NodeAddress;
use parking_lot::Mutex;
use rustix::process::{Pid, Signal};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::{
    Launch, Programs, STOP_SIGNAL, ServerDirectory, User,
    directory::Record,
    environment::{self, EnvironmentError, MARKER, Sources},
    launch, log,
    process::{self, Identity, Process},
};

/// Not the host name: if that changed, every server would seem to have moved.
const NODE: &str = "local";
const DEFAULT_GRACE_SECONDS: i64 = 30;
/// How much longer than its game a sidecar gets to stop.
const SIDECAR_GRACE: Duration = Duration::from_secs(5);

pub struct Settings {
    /// Holds a directory for each server.
    pub directory: PathBuf,
    pub api_socket: PathBuf,
    /// Makes the credential of one server's sidecar.
    pub issue_token: Box<dyn Fn(&GameServer) -> String + Send + Sync>,
    pub programs: Programs,
    pub address: IpAddr,
    pub game_user: Option<User>,
    pub game_ports: Vec<RangeInclusive<u16>>,
}

#[derive(Clone)]
pub struct ProcessRuntime(Arc<Shared>);

struct Shared {
    settings: Settings,
    api: Api,
    placement: Arc<Placement>,
    servers: Mutex<BTreeMap<Key, Tracked>>,
    changes: Queue,
}

struct Tracked {
    uid: String,
    ports: Vec<(u16, Protocol)>,
    ending: Option<Ending>,
    is_alive: bool,
    since: Timestamp,
    stop: CancellationToken,
}

impl ProcessRuntime {
    /// Takes over what an earlier run left. On return, every server that has died is known to have.
    pub fn adopt(settings: Settings, api: Api) -> io::Result<Self> {
        let address = settings.address.to_string();
        let addresses = vec![NodeAddress { address: address.clone(), type_: "ExternalIP".into() }];
        let placement = Placement {
            node: NODE.into(),
            address,
            addresses,
            address_since: Timestamp::UNIX_EPOCH,
            reachable: true,
        };
        let shared = Shared {
            settings,
            api,
            placement: placement.into(),
            servers: Mutex::default(),
            changes: Queue::default(),
        };
        let runtime = Self(Arc::new(shared));

        let mut found = Vec::new();
        for entry in fs::read_dir(&runtime.0.settings.directory)? {
            let directory = ServerDirectory::new(entry?.path());
            match directory.path().is_dir().then(|| directory.record()).transpose()? {
                Some(Some(record)) => found.push((Process::find(&record.sidecar)?, record)),
                // Its sidecar was never told what to run, and has left.
                Some(None) => fs::remove_dir_all(directory.path())?,
                None => {}
            }
        }
        // A directory that could not be removed must not pass for its living namesake.
        found.sort_by_key(|(sidecar, _)| sidecar.is_none());
        for (sidecar, record) in found {
            if runtime.observe(&Key::new(&record.namespace, &record.name)).is_none() {
                runtime.track(record, sidecar);
            } else if sidecar.is_none() {
                fs::remove_dir_all(runtime.directory(&record.uid).path()).ok();
            }
        }
        Ok(runtime)
    }

    /// The servers that still have a process.
    pub fn alive(&self) -> Vec<Key> {
        self.0
            .servers
            .lock()
            .iter()
            .filter(|(_, server)| server.is_alive)
            .map(|(key, _)| key.clone())
            .collect()
    }

    /// The game's output. With `follow`, it ends when the game does.
    pub fn log(
        &self,
        key: Key,
        follow: bool,
    ) -> Option<impl Stream<Item = io::Result<Vec<u8>>> + Send + use<>> {
        let (runtime, uid) = (self.clone(), self.0.servers.lock().get(&key)?.uid.clone());
        let directory = self.directory(&uid);
        let is_growing = move || {
            follow
                && runtime
                    .0
                    .servers
                    .lock()
                    .get(&key)
                    .is_some_and(|server| server.is_alive && server.uid == uid)
        };
        Some(log::read(directory, is_growing))
    }

    fn directory(&self, uid: &str) -> ServerDirectory {
        ServerDirectory::new(self.0.settings.directory.join(uid))
    }

    /// A game that runs as another user cannot enter the data directory.
    fn gsdk_folder(&self, uid: &str) -> PathBuf {
        match self.0.settings.game_user {
            None => self.directory(uid).path().join("gsdk"),
            Some(_) => std::env::temp_dir().join(format!("fleetyard-gsdk-{uid}")),
        }
    }

    fn track(&self, record: Record, sidecar: Option<Process>) {
        let (key, stop) = (Key::new(&record.namespace, &record.name), CancellationToken::new());
        let ending = self.directory(&record.uid).ending().or_else(|| sidecar.is_none().then(vanished));
        let tracked = Tracked {
            uid: record.uid.clone(),
            ports: record.ports.clone(),
            ending,
            is_alive: true,
            since: Timestamp::now(),
            stop: stop.clone(),
        };
        self.0.servers.lock().insert(key.clone(), tracked);
        self.0.changes.push(&key);
        tokio::spawn(self.clone().shepherd(key, record, sidecar, stop));
    }

    /// Sees one server through: its exit or its stopping, and then the removal of its files.
    async fn shepherd(self, key: Key, record: Record, sidecar: Option<Process>, stop: CancellationToken) {
        if let Some(sidecar) = sidecar {
            if stop.run_until_cancelled(sidecar.exited()).await.is_none() {
                sidecar.signal(STOP_SIGNAL);
                if timeout(Duration::from_secs(record.grace_seconds) + SIDECAR_GRACE, sidecar.exited())
                    .await
                    .is_err()
                {
                    sidecar.signal(Signal::KILL);
                    sidecar.exited().await;
                }
            }
            sidecar.reap();
        }
        let directory = self.directory(&record.uid);
        let ending = directory.ending().unwrap_or_else(vanished);
        if let Some(line) =
            log::last_line(&directory).filter(|_| ending != Ending::Completed && !stop.is_cancelled())
        {
            tracing::warn!("GameServer {key}: its last output was: {}", printable(&line));
        }
        self.edit(&key, |server| server.ending = Some(ending));

        if directory.is_running() && record.sidecar.is_of_this_boot() {
            let marker = format!("{MARKER}={}", record.uid);
            tokio::task::spawn_blocking(move || process::kill_all(|pid| process::has_variable(&marker, pid)))
                .await
                .ok();
            directory.set_running(false).ok();
        }
        self.edit(&key, |server| server.is_alive = false);

        stop.cancelled().await;
        record.gsdk_folder.map(fs::remove_dir_all);
        if let Err(error) = fs::remove_dir_all(directory.path()) {
            tracing::warn!("cannot remove {:?}: {error}", directory.path());
        }
        self.0.servers.lock().remove(&key);
        self.0.changes.push(&key);
    }

    fn edit(&self, key: &Key, edit: impl FnOnce(&mut Tracked)) {
        self.0.servers.lock().get_mut(key).map(edit);
        self.0.changes.push(key);
    }

    async fn prepare(&self, server: &GameServer) -> Result<Launch, RuntimeError> {
        let Shared { settings, api, placement, .. } = &*self.0;
        let (_, container) = server
            .spec
            .game_container()
            .ok_or_else(|| RuntimeError::Refused("it has no game container".into()))?;
        let command: Vec<&String> = container.command.iter().flatten().collect();
        let program = settings.programs.find(container).map_err(|error| match command.first() {
            Some(name) => RuntimeError::Refused(format!("cannot run {name:?}: {error}")),
            None => RuntimeError::Refused(error.to_string()),
        })?;
        let sources = Sources { api, server, node: NODE, address: &placement.address };
        let environment = environment::gather(container, &settings.programs.search_path, &sources)
            .await
            .map_err(|error| match error {
                EnvironmentError::Unsupported(_) => RuntimeError::Refused(error.to_string()),
                _ => RuntimeError::Passing(error.to_string()),
            })?;
        let grace = server.spec.template.spec.as_ref().and_then(|pod| pod.termination_grace_period_seconds);
        Ok(Launch {
            namespace: server.namespace().into(),
            name: server.name().into(),
            token: (settings.issue_token)(server),
            api_socket: settings.api_socket.clone(),
            directory: self.directory(server.uid()),
            game_ports: settings.game_ports.clone(),
            gsdk_folder: server.speaks_gsdk().then(|| self.gsdk_folder(server.uid())),
            program,
            arguments: command.into_iter().chain(container.args.iter().flatten()).cloned().collect(),
            environment,
            working_directory: launch::working_directory(container).map(PathBuf::from),
            user: settings.game_user,
            grace_seconds: grace.unwrap_or(DEFAULT_GRACE_SECONDS).clamp(0, i32::MAX.into()).unsigned_abs(),
        })
    }

    /// Bookings follow the specs, which a Static port or an edit can put at odds with the processes.
    fn check_ports(&self, server: &GameServer) -> Result<(), RuntimeError> {
        for port in &server.spec.ports {
            let (Some(number), protocol) = (port.on_host(), port.protocol.unwrap_or_default()) else {
                continue;
            };
            let holder =
                self.holder(|held| *held == (number, protocol)).map(|key| format!("GameServer {key}"));
            let is_foreign = || port.policy() == PortPolicy::Static && !can_bind(number, protocol);
            if let Some(holder) = holder.or_else(|| is_foreign().then(|| "another program".into())) {
                return Err(RuntimeError::NoRoom(format!("{protocol} port {number} is in use by {holder}")));
            }
        }
        Ok(())
    }

    fn holder(&self, of: impl Fn(&(u16, Protocol)) -> bool) -> Option<Key> {
        let servers = self.0.servers.lock();
        servers
            .iter()
            .find(|(_, server)| server.is_alive && server.ports.iter().any(&of))
            .map(|(key, _)| key.clone())
    }

    /// The sidecar does nothing until it has read its launch, and by then it is on record. So a
    /// crash at any point leaves either a server that the next run adopts, or no process at all.
    fn spawn(&self, launch: &Launch, server: &GameServer) -> io::Result<()> {
        let directory = &launch.directory;
        fs::create_dir_all(directory.path())?;
        let mut child = Command::new(&self.0.settings.programs.own)
            .args(["process-sidecar", &server.key().to_string()])
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(File::create(directory.path().join("sidecar.log"))?)
            .spawn()?;

        let pid = Pid::from_child(&child);
        let ports = server
            .spec
            .ports
            .iter()
            .filter_map(|port| Some((port.on_host()?, port.protocol.unwrap_or_default())));
        let mut enrol = || {
            let (namespace, name, uid) = (launch.namespace.clone(), launch.name.clone(), server.uid().into());
            let (sidecar, ports) = (Identity::of(pid)?, ports.clone().collect());
            let record = Record {
                namespace,
                name,
                uid,
                sidecar,
                ports,
                grace_seconds: launch.grace_seconds,
                gsdk_folder: launch.gsdk_folder.clone(),
            };
            let process = Process::open(pid)?;
            directory.write_record(&record)?;
            if let Some(folder) = &launch.gsdk_folder {
                DirBuilder::new().mode(0o700).create(folder)?;
            }
            child.stdin.take().map_or(Ok(()), |mut input| input.write_all(&serde_json::to_vec(launch)?))?;
            self.track(record, Some(process));
            Ok(())
        };
        enrol().inspect_err(|_: &io::Error| {
            child.kill().and_then(|()| child.wait()).ok();
            fs::remove_dir_all(directory.path()).ok();
            launch.gsdk_folder.as_ref().map(fs::remove_dir);
        })
    }
}

#[async_trait]
impl Runtime for ProcessRuntime {
    fn changes(&self) -> &Queue {
        &self.0.changes
    }

    fn keys(&self) -> Vec<Key> {
        self.0.servers.lock().keys().cloned().collect()
    }

    fn observe(&self, key: &Key) -> Option<Instance> {
        self.0.servers.lock().get(key).map(|server| Instance {
            owner: server.uid.clone(),
            placement: Some(self.0.placement.clone()),
            ending: server.ending.clone(),
            stopping: server.stop.is_cancelled(),
            run: Run::Only,
            started: Some(server.since),
            is_protected: None,
            hindrance: None,
        })
    }

    /// What is known here comes straight from the kernel and the sidecar.
    async fn confirm(&self, key: &Key) -> Result<Option<Instance>, RuntimeError> {
        Ok(self.observe(key))
    }

    async fn start(&self, server: &GameServer) -> Result<(), RuntimeError> {
        let launch = self.prepare(server).await?;
        let (runtime, server) = (self.clone(), server.clone());
        let start = move || {
            // Two servers that want one port must not both find it free.
            static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
            let _turn = ONE_AT_A_TIME.lock();
            if runtime.observe(&server.key()).is_some() {
                return Ok(());
            }
            runtime.check_ports(&server)?;
            runtime
                .spawn(&launch, &server)
                .map_err(|error| RuntimeError::Passing(format!("cannot start its sidecar: {error}")))
        };
        tokio::task::spawn_blocking(start).await.map_err(|error| RuntimeError::Passing(error.to_string()))?
    }

    async fn stop(&self, key: &Key, owner: &str) -> Result<(), RuntimeError> {
        if let Some(server) = self.0.servers.lock().get(key).filter(|server| server.uid == owner) {
            server.stop.cancel();
        }
        Ok(())
    }

    async fn log_tail(&self, server: &GameServer) -> Vec<u8> {
        log::tail(&self.directory(server.uid()), FailedServer::LOG_BYTES)
    }

    fn port_sharing(&self) -> Sharing {
        Sharing::Exclusive
    }

    fn is_port_free(&self, port: u16) -> bool {
        self.holder(|(held, _)| *held == port).is_none()
            && can_bind(port, Protocol::Udp)
            && can_bind(port, Protocol::Tcp)
    }
}

fn vanished() -> Ending {
    Ending::Lost {
        reason: "its sidecar is gone: it was killed, or the machine restarted".into(),
        exit_code: None,
    }
}

fn can_bind(port: u16, protocol: Protocol) -> bool {
    let address = (Ipv4Addr::UNSPECIFIED, port);
    let outcome = if protocol == Protocol::Tcp {
        TcpListener::bind(address).map(drop)
    } else {
        UdpSocket::bind(address).map(drop)
    };
    !outcome.is_err_and(|error| error.kind() == io::ErrorKind::AddrInUse)
}
