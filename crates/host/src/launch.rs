//! What the controller hands a new sidecar, on its standard input.

use std::{
    env,
    ops::RangeInclusive,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    str::FromStr,
};

use k8s_openapi::api::core::v1::Container;
use serde::{Deserialize, Serialize};

use crate::{ServerDirectory, environment::Variable};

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

    /// What a GSDK game shares with the sidecar. It exists, and nobody else can enter it yet.
    pub gsdk_folder: Option<PathBuf>,
    pub(crate) program: PathBuf,
    /// The first is the program's name as the manifest wrote it.
    pub(crate) arguments: Vec<String>,
    pub(crate) environment: Vec<Variable>,
    pub(crate) working_directory: Option<PathBuf>,
    pub(crate) user: Option<User>,
    pub(crate) grace_seconds: u64,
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

#[derive(Debug, thiserror::Error)]
pub enum ProgramError {
    #[error("this release runs processes, not images, on one machine: give a command and no image")]
    Image,
    #[error("a container with no image needs a command")]
    NoCommand,
    #[error("there is no such directory")]
    NoWorkingDirectory,
    #[error("there is no such program on the PATH")]
    NotOnPath,
    #[error("there is no file {0:?}")]
    Missing(PathBuf),
    #[error("{0:?} is not an executable file")]
    NotExecutable(PathBuf),
}

/// Finds the program that a container's command names.
#[derive(Clone, Debug)]
pub struct Programs {
    /// What the command `fleetyard` means.
    pub(crate) own: PathBuf,
    pub(crate) search_path: String,
}

impl Programs {
    pub fn of_this_process() -> std::io::Result<Self> {
        let search_path = env::var("PATH").unwrap_or_else(|_| "/usr/local/bin:/usr/bin:/bin".into());
        Ok(Self { own: env::current_exe()?, search_path })
    }

    pub(crate) fn find(&self, container: &Container) -> Result<PathBuf, ProgramError> {
        if container.image.as_ref().is_some_and(|image| !image.is_empty()) {
            return Err(ProgramError::Image);
        }
        let name = container.command.iter().flatten().next().ok_or(ProgramError::NoCommand)?;
        let base = working_directory(container).unwrap_or(Path::new("."));
        if !base.is_dir() {
            return Err(ProgramError::NoWorkingDirectory);
        }
        let locate = |path: PathBuf| std::path::absolute(base.join(&path)).unwrap_or(path);
        let is_executable = |path: &PathBuf| {
            path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
        };

        if name == "fleetyard" {
            Ok(self.own.clone())
        } else if name.contains('/') {
            match locate(name.into()) {
                path if is_executable(&path) => Ok(path),
                path if path.exists() => Err(ProgramError::NotExecutable(path)),
                path => Err(ProgramError::Missing(path)),
            }
        } else {
            let own_path = container.env.iter().flatten().rfind(|variable| variable.name == "PATH");
            let search_path = own_path.and_then(|variable| variable.value.as_deref()).unwrap_or("$(PATH)");
            let search_path = search_path.replace("$(PATH)", &self.search_path);
            env::split_paths(&search_path)
                .map(|folder| locate(folder.join(name)))
                .find(is_executable)
                .ok_or(ProgramError::NotOnPath)
        }
    }
}

pub(crate) fn working_directory(container: &Container) -> Option<&Path> {
    container.working_dir.as_deref().filter(|path| !path.is_empty()).map(Path::new)
}
