//! Starting one server's sidecar.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Write},
    net::{Ipv4Addr, TcpListener, UdpSocket},
    os::unix::fs::DirBuilderExt,
    path::PathBuf,
    process::{Command, Stdio},
};

use fleetyard_api::{GameServer, Key, Meta, PortPolicy, Protocol};
use fleetyard_runtime::RuntimeError;
use rustix::process::Pid;

use super::{HostRuntime, NODE, Shared};
use crate::{
    Launch, Resources, WorldLock,
    containers::Pod,
    directory::Record,
    environment::Sources,
    launch::{Program, Workload},
    process::{Process, ProcessId},
    spec::{has_image, shares_network},
};

const DEFAULT_GRACE_SECONDS: i64 = 30;

impl HostRuntime {
    /// A process that runs as another user cannot enter the data directory.
    fn sdk_folder(&self, uid: &str, is_container: bool) -> PathBuf {
        match self.0.settings.game_user.filter(|_| !is_container) {
            None => self.directory(uid).path().join("gsdk"),
            Some(_) => std::env::temp_dir().join(format!("fleetyard-gsdk-{uid}")),
        }
    }

    pub(super) async fn prepare(&self, server: &GameServer) -> Result<Launch, RuntimeError> {
        let Shared {
            settings,
            api,
            placement,
            images,
            ..
        } = &*self.0;
        let (_, game) = server
            .spec
            .game_container()
            .ok_or_else(|| RuntimeError::Refused("it has no game container".into()))?;
        let world_folder = self.data_of(server).map(|data| data.path());
        let sources = Sources {
            world_folder: world_folder.as_deref(),
            api,
            server,
            node: NODE,
            address: &placement.address,
            loopback: settings.address.loopback(),
        };
        let directory = self.directory(server.uid());
        let sdk_folder = fleetyard_sidecar::sdk::of(server)
            .shares_folder()
            .then(|| self.sdk_folder(server.uid(), has_image(game)));
        let workload = if has_image(game) {
            let pod = Pod::prepare(&sources, images, &directory, sdk_folder.as_deref()).await?;
            self.remove_strays(&pod.engine).await;
            Workload::Containers(pod.into())
        } else {
            Workload::Process(Program::prepare(game, settings, &sources).await?.into())
        };
        let grace = server
            .spec
            .template
            .spec
            .as_ref()
            .and_then(|pod| pod.termination_grace_period_seconds);
        Ok(Launch {
            namespace: server.namespace().into(),
            name: server.name().into(),
            token: (settings.issue_token)(server),
            api_socket: settings.api_socket.clone(),
            directory,
            game_ports: settings.game_ports.clone(),
            certificate: settings.certificate.clone(),
            loopback: settings.address.loopback(),
            sdk_folder,
            world_folder,
            workload,
            spec: server.spec.clone(),
            record: None,
            grace_seconds: grace
                .unwrap_or(DEFAULT_GRACE_SECONDS)
                .clamp(0, i32::MAX.into())
                .unsigned_abs(),
        })
    }

    /// Checks the ports against the processes that are running. The controller books ports by the specs, which a Static
    /// port or an edit can make untrue.
    pub(super) fn check_ports(&self, server: &GameServer) -> Result<(), RuntimeError> {
        for (policy, number, protocol) in ports_on_machine(server) {
            let holder = self
                .holder(|held| *held == (number, protocol))
                .map(|key| format!("GameServer {key}"));
            // A dynamic port was test-bound when it was chosen, just now. A Static port never was, and a world's was
            // long ago.
            let is_untried = !policy.is_drawn() || server.world().is_some();
            let is_foreign = || is_untried && !can_bind(number, protocol);
            if let Some(holder) = holder.or_else(|| is_foreign().then(|| "another program".into()))
            {
                return Err(RuntimeError::NoRoom(format!(
                    "{protocol} port {number} is in use by {holder}"
                )));
            }
        }
        Ok(())
    }

    pub(super) fn check_resources(&self, server: &GameServer) -> Result<(), RuntimeError> {
        let servers = self.0.servers.lock();
        let taken = servers
            .values()
            .filter(|other| other.is_alive)
            .fold(Resources::default(), |sum, other| sum + other.requests);
        let shortage =
            Resources::requested_by(&server.spec).shortage(taken, self.0.settings.allocatable);
        shortage.map_or(Ok(()), |shortage| Err(RuntimeError::NoRoom(shortage)))
    }

    pub(super) fn holder(&self, of: impl Fn(&(u16, Protocol)) -> bool) -> Option<Key> {
        let servers = self.0.servers.lock();
        servers
            .iter()
            .find(|(_, server)| server.is_alive && server.ports.iter().any(&of))
            .map(|(key, _)| key.clone())
    }

    /// The sidecar does nothing until it has read its launch, and by then it is on record. So a
    /// crash at any point leaves either a server that the next run adopts, or no process at all.
    pub(super) fn spawn(
        &self,
        mut launch: Launch,
        server: &GameServer,
        lock: Option<WorldLock>,
    ) -> io::Result<()> {
        let directory = launch.directory.clone();
        fs::create_dir_all(directory.path())?;
        let mut child = Command::new(&self.0.settings.programs.own)
            .args(["process-sidecar", &server.key().to_string()])
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(lock.map_or(Stdio::null(), |lock| lock.0.into()))
            .stderr(File::create(directory.path().join("sidecar.log"))?)
            .spawn()?;

        let pid = Pid::from_child(&child);
        let ports = ports_on_machine(server)
            .into_iter()
            .map(|(_, number, protocol)| (number, protocol));
        let engine = if let Workload::Containers(pod) = &launch.workload {
            Some(pod.engine.clone())
        } else {
            None
        };
        let mut enrol = || {
            let record = Record {
                namespace: launch.namespace.clone(),
                name: launch.name.clone(),
                uid: server.uid().into(),
                sidecar: ProcessId::of(pid)?,
                ports: ports.clone().collect(),
                grace_seconds: launch.grace_seconds,
                sdk_folder: launch.sdk_folder.clone(),
                engine: engine.clone(),
                game: engine.as_ref().map(|_| server.spec.container.clone()),
                requests: Resources::requested_by(&server.spec),
                is_private: self.0.settings.address.is_loopback(),
                has_match_routes: true,
                has_tls: server.has_tls(),
                world: server.world().map(|world| world.name.into()),
                sandbox: engine.is_none().then(|| self.0.sandbox.clone()),
            };
            let process = Process::open(pid)?;
            directory.write_record(&record)?;
            if let Some(folder) = &launch.sdk_folder {
                DirBuilder::new().mode(0o700).create(folder)?;
            }
            launch.record = Some(record.clone());
            child.stdin.take().map_or(Ok(()), |mut input| {
                input.write_all(&serde_json::to_vec(&launch)?)
            })?;
            self.track(record, Some(process));
            Ok(())
        };
        enrol().inspect_err(|_: &io::Error| {
            child.kill().and_then(|()| child.wait()).ok();
            fs::remove_dir_all(directory.path()).ok();
            launch.sdk_folder.as_ref().map(fs::remove_dir);
        })
    }
}

/// A port with the policy None is taken too, by a game that has no network of its own.
fn ports_on_machine(server: &GameServer) -> Vec<(PortPolicy, u16, Protocol)> {
    let mut taken = Vec::new();
    for port in &server.spec.ports {
        let unmapped = port
            .container_port
            .filter(|_| port.policy() == PortPolicy::None && shares_network(&server.spec));
        let protocols = port.protocol.unwrap_or_default().each();
        if let Some(number) = port.on_host().or(unmapped) {
            taken.extend(
                protocols
                    .iter()
                    .map(|protocol| (port.policy(), number, *protocol)),
            );
        }
    }
    taken
}

/// False if the port is in use on this machine.
pub fn can_bind(port: u16, protocol: Protocol) -> bool {
    let address = (Ipv4Addr::UNSPECIFIED, port);
    let outcome = if protocol == Protocol::Tcp {
        TcpListener::bind(address).map(drop)
    } else {
        UdpSocket::bind(address).map(drop)
    };
    !outcome.is_err_and(|error| error.kind() == io::ErrorKind::AddrInUse)
}
