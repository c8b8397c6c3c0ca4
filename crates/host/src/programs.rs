//! Finding the program that a game's command names.

use std::{
    env,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use k8s_openapi::api::core::v1::Container;

#[derive(Debug, thiserror::Error)]
pub enum ProgramError {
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

#[derive(Clone, Debug)]
pub struct Programs {
    /// What the command `fleetyard` means.
    pub(crate) own: PathBuf,
    pub(crate) search_path: String,
}

impl Programs {
    pub fn of_this_process() -> std::io::Result<Self> {
        let search_path =
            env::var("PATH").unwrap_or_else(|_| "/usr/local/bin:/usr/bin:/bin".into());
        Ok(Self {
            own: env::current_exe()?,
            search_path,
        })
    }

    pub(crate) fn find(&self, container: &Container) -> Result<PathBuf, ProgramError> {
        let name = container
            .command
            .iter()
            .flatten()
            .next()
            .ok_or(ProgramError::NoCommand)?;
        let base = working_directory(container).unwrap_or(Path::new("."));
        if !base.is_dir() {
            return Err(ProgramError::NoWorkingDirectory);
        }
        let locate = |path: PathBuf| std::path::absolute(base.join(&path)).unwrap_or(path);
        let is_executable = |path: &PathBuf| {
            path.metadata()
                .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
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
            let own_path = container
                .env
                .iter()
                .flatten()
                .rfind(|variable| variable.name == "PATH");
            let search_path = own_path
                .and_then(|variable| variable.value.as_deref())
                .unwrap_or("$(PATH)");
            let search_path = search_path.replace("$(PATH)", &self.search_path);
            env::split_paths(&search_path)
                .map(|folder| locate(folder.join(name)))
                .find(is_executable)
                .ok_or(ProgramError::NotOnPath)
        }
    }
}

pub(crate) fn working_directory(container: &Container) -> Option<&Path> {
    container
        .working_dir
        .as_deref()
        .filter(|path| !path.is_empty())
        .map(Path::new)
}
