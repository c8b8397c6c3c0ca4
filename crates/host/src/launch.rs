//! What the controller hands a new sidecar, on its standard input.

use std::{
    net::IpAddr,
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

use fleetyard_api::GameServerSpec;
use fleetyard_runtime::RuntimeError;
use k8s_openapi::api::core::v1::Container;
use serde::{Deserialize, Serialize};

use crate::{
    Confinement, ServerDirectory, Settings, User,
    containers::Pod,
    directory::Record,
    environment::{self, Sources, Variable},
    programs::working_directory,
    sandbox::Sandbox,
};

#[derive(Debug, Serialize, Deserialize)]
pub struct Launch {
    pub namespace: String,
    pub name: String,
    /// The sidecar's credential. It is never on the disk, in an argument or in an environment.
    pub token: String,
    pub api_socket: PathBuf,
    pub directory: ServerDirectory,
    /// Ports that games are given, which the SDK must not take.
    pub game_ports: Vec<RangeInclusive<u16>>,
    /// The certificate of its TLS ports, and the key.
    pub certificate: PathBuf,
    /// Where those ports are opened, if not on every address.
    pub loopback: Option<IpAddr>,

    /// What the game shares with the sidecar, if its SDK needs a folder. It exists, and nobody else can enter it yet.
    pub sdk_folder: Option<PathBuf>,
    /// The folder of its world. If it has one, the sidecar's standard output is that folder's lock.
    pub(crate) world_folder: Option<PathBuf>,
    pub(crate) workload: Workload,
    pub(crate) grace_seconds: u64,
    /// These two are for the sidecar's recovery record. The record is made once there is a sidecar.
    pub(crate) spec: GameServerSpec,
    pub(crate) record: Option<Record>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Workload {
    Process(Box<Program>),
    Containers(Box<Pod>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Program {
    pub path: PathBuf,
    /// The first is the program's name as the manifest wrote it.
    pub arguments: Vec<String>,
    pub environment: Vec<Variable>,
    pub working_directory: Option<PathBuf>,
    pub user: Option<User>,
    pub sandbox: Sandbox,
}

impl Program {
    pub async fn prepare(
        container: &Container,
        settings: &Settings,
        sources: &Sources<'_>,
    ) -> Result<Self, RuntimeError> {
        let (programs, confinement) = (&settings.programs, settings.confinement);
        if confinement == Confinement::Impossible {
            return Err(RuntimeError::Refused(confinement.describe()));
        }
        let command: Vec<&String> = container.command.iter().flatten().collect();
        let path = programs
            .find(container)
            .map_err(|error| match command.first() {
                Some(name) => RuntimeError::Refused(format!("cannot run {name:?}: {error}")),
                None => RuntimeError::Refused(error.to_string()),
            })?;
        let sandbox = Sandbox::new(confinement, &settings.data_dir, Some(&programs.own))
            .hiding_key(settings.operators_key.as_deref());
        let given = working_directory(container);
        if let Some(hidden) = given
            .into_iter()
            .chain([path.as_path()])
            .find(|path| sandbox.hides(path))
        {
            return Err(RuntimeError::Refused(format!(
                "{hidden:?} is in the data directory, which games cannot see; move it"
            )));
        }
        if let Some((user, folder)) = settings.game_user.zip(sources.world_folder)
            && let Some(closed) = sandbox.first_closed_to(user, folder)
        {
            return Err(RuntimeError::Refused(format!(
                "the --game-user cannot reach the world's data, because it may not enter {closed:?}; allow that with `chmod o+x`, or move the data directory"
            )));
        }
        // A working directory that the game inherited would be a way in.
        let elsewhere = sandbox.hides(Path::new(".")).then_some(Path::new("/"));
        Ok(Self {
            path,
            arguments: command
                .into_iter()
                .chain(container.args.iter().flatten())
                .cloned()
                .collect(),
            environment: environment::gather(container, Some(&programs.search_path), sources)
                .await?,
            working_directory: given.or(elsewhere).map(PathBuf::from),
            user: settings.game_user,
            sandbox,
        })
    }
}
