//! The files of one server, in `servers/<uid>`. A sidecar and a newer controller must agree on them.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use fleetyard_api::{Key, Protocol, matches::Progress};
use fleetyard_plan::instance::Ending;
use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Engine, Resources, process::ProcessId};

/// The folder of the data directory that holds each server's own.
pub const SERVERS: &str = "servers";

const RECORD: &str = "sidecar.json";
const ENDING: &str = "ending.json";
const PROGRESS: &str = "progress.json";
/// Present for as long as any of the game's processes or containers may be.
const RUNNING: &str = "running";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ServerDirectory(PathBuf);

/// Written by the controller before the sidecar may start the game.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub sidecar: ProcessId,
    pub ports: Vec<(u16, Protocol)>,
    pub grace_seconds: u64,
    /// This folder is removed with the rest, though it may lie elsewhere.
    #[serde(rename = "gsdk_folder")]
    pub sdk_folder: Option<PathBuf>,
    /// What runs its containers, if it has any.
    pub engine: Option<Engine>,
    /// Which of them is the game.
    pub game: Option<String>,
    #[serde(default)]
    pub requests: Resources,
    /// Whether it began while players were sent to loopback, so that its ports may be open there alone.
    #[serde(default)]
    pub is_private: bool,
    /// Whether its sidecar serves the routes of its match.
    #[serde(default)]
    pub has_match_routes: bool,
    #[serde(default)]
    pub has_tls: bool,
    /// The name of the world whose data it has.
    pub world: Option<String>,
    /// The sandbox that its game was started in, if that is a process.
    pub sandbox: Option<crate::sandbox::SandboxSettings>,
}

impl Record {
    pub fn world(&self) -> Option<Key> {
        Some(Key::new(&self.namespace, self.world.as_ref()?))
    }
}

/// Written by the sidecar.
#[derive(Serialize, Deserialize)]
struct EndingFile {
    reason: String,
    exit_code: Option<i32>,
    started: bool,
    #[serde(default)]
    lost: bool,
}

impl ServerDirectory {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self(path)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn record(&self) -> io::Result<Option<Record>> {
        self.read(RECORD)
    }

    pub(crate) fn write_record(&self, record: &Record) -> io::Result<()> {
        self.write(RECORD, record)
    }

    pub(crate) fn ending(&self) -> Option<Ending> {
        Some(match self.read(ENDING).ok()?? {
            EndingFile {
                exit_code: Some(0), ..
            } => Ending::Completed,
            EndingFile {
                reason,
                started: false,
                ..
            } => Ending::NeverStarted { reason },
            EndingFile {
                reason,
                exit_code,
                lost: true,
                ..
            } => Ending::Lost { reason, exit_code },
            EndingFile {
                reason, exit_code, ..
            } => Ending::Failed { reason, exit_code },
        })
    }

    /// The first ending stands: a game that is stopped for missing its pings has not merely exited.
    pub fn write_ending(&self, ending: Ending) -> io::Result<()> {
        let (started, lost) = (
            !matches!(ending, Ending::NeverStarted { .. }),
            matches!(ending, Ending::Lost { .. }),
        );
        let (reason, exit_code) = match ending {
            _ if self.ending().is_some() => return Ok(()),
            Ending::Completed => (String::new(), Some(0)),
            Ending::Failed { reason, exit_code } | Ending::Lost { reason, exit_code } => {
                (reason, exit_code)
            }
            Ending::NeverStarted { reason } => (reason, None),
        };
        self.write(
            ENDING,
            &EndingFile {
                reason,
                exit_code,
                started,
                lost,
            },
        )
    }

    pub(crate) fn ended_at(&self) -> Option<Timestamp> {
        fs::metadata(self.0.join(ENDING))
            .ok()?
            .modified()
            .ok()?
            .try_into()
            .ok()
    }

    pub(crate) fn progress(&self) -> Option<Progress> {
        self.read(PROGRESS).ok()?
    }

    /// Once this returns, the progress outlasts a power cut. So do the files by which the next `up` finds it.
    pub fn write_progress(&self, progress: &Progress) -> io::Result<()> {
        let partial = self.0.join(format!("{PROGRESS}.new"));
        let mut file = File::create(&partial)?;
        file.write_all(&serde_json::to_vec(progress)?)?;
        file.sync_all()?;
        fs::rename(partial, self.0.join(PROGRESS))?;
        [self.0.join(RECORD), self.0.clone(), self.0.join("..")]
            .iter()
            .try_for_each(|path| File::open(path)?.sync_all())
    }

    pub(crate) fn is_running(&self) -> bool {
        self.0.join(RUNNING).exists()
    }

    pub(crate) fn set_running(&self, running: bool) -> io::Result<()> {
        if running {
            fs::write(self.0.join(RUNNING), "")
        } else {
            fs::remove_file(self.0.join(RUNNING))
        }
    }

    /// A file that a power cut left empty or torn counts as missing: its process is gone too.
    fn read<T: DeserializeOwned>(&self, name: &str) -> io::Result<Option<T>> {
        match fs::read(self.0.join(name)) {
            Ok(bytes) => Ok(serde_json::from_slice(&bytes).ok()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn write(&self, name: &str, value: &impl Serialize) -> io::Result<()> {
        let partial = self.0.join(format!("{name}.new"));
        fs::write(&partial, serde_json::to_vec(value)?)?;
        fs::rename(partial, self.0.join(name))
    }
}
