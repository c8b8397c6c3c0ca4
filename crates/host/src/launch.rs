//! What the controller hands a new sidecar, on its standard input.

use std::{
    ops::RangeInclusive,
    path::{Path, PathBuf},
    str::FromStr,
};

use fleetyard_api::GameServerSpec;
use fleetyard_runtime::RuntimeError;
use k8s_openapi::api::core::v1::Container;
use serde::{Deserialize, Serialize};

use crate::{
    Confinement, ServerDirectory, Settings,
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

    /// What the game shares with the sidecar, if its SDK needs a folder. It exists, and nobody else can enter it yet.
    pub sdk_folder: Option<PathBuf>,
    pub(crate) workload: Workload,
    pub(crate) grace_seconds: u64,
    /// These two are for the sidecar's testimony. The record is made once there is a sidecar.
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
        let path = programs.find(container).map_err(|error| match command.first() {
            Some(name) => RuntimeError::Refused(format!("cannot run {name:?}: {error}")),
            None => RuntimeError::Refused(error.to_string()),
        })?;
        let sandbox = Sandbox::new(confinement, &settings.data_dir, Some(&programs.own));
        let given = working_directory(container);
        if let Some(hidden) = given.into_iter().chain([path.as_path()]).find(|path| sandbox.hides(path)) {
            return Err(RuntimeError::Refused(format!(
                "{hidden:?} is in the data directory, which games cannot see; move it"
            )));
        }
        // A working directory that the game inherited would be a way in.
        let elsewhere = sandbox.hides(Path::new(".")).then_some(Path::new("/"));
        Ok(Self {
            path,
            arguments: command.into_iter().chain(container.args.iter().flatten()).cloned().collect(),
            environment: environment::gather(container, Some(&programs.search_path), sources).await?,
            working_directory: given.or(elsewhere).map(PathBuf::from),
            user: settings.game_user,
            sandbox,
        })
    }
}

/// The account that games run as.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct User {
    pub uid: u32,
    pub gid: u32,
}

#[derive(Debug, thiserror::Error)]
#[error("expected a name from /etc/passwd, or UID:GID")]
pub struct UnknownUser;

impl FromStr for User {
    type Err = UnknownUser;

    /// Reads `/etc/passwd` itself, because a static binary has no name service.
    fn from_str(text: &str) -> Result<Self, UnknownUser> {
        let accounts = std::fs::read_to_string("/etc/passwd").unwrap_or_default();
        let listed = accounts.lines().find_map(|line| match line.split(':').collect::<Vec<_>>()[..] {
            [name, _, uid, gid, ..] if name == text || uid == text => Some((uid, gid)),
            _ => None,
        });
        let (uid, gid) = listed.or(text.split_once(':')).unwrap_or((text, text));
        uid.parse().and_then(|uid| Ok(Self { uid, gid: gid.parse()? })).map_err(|_| UnknownUser)
    }
}

/// Whether the game is a container. If not, it is a process.
pub(crate) fn has_image(game: &Container) -> bool {
    game.image.as_ref().is_some_and(|image| !image.is_empty())
}

/// Whether the game listens in the machine's own network.
pub(crate) fn shares_network(spec: &GameServerSpec) -> bool {
    spec.game_container().is_none_or(|(_, game)| !has_image(game))
        || spec.template.spec.as_ref().is_some_and(|pod| pod.host_network == Some(true))
}
