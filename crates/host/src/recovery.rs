//! What each sidecar knows of its server, kept where no restored backup can undo it.
//!
//! It is a file in memory, in place of the sidecar's standard input. So the next `up` finds it through
//! `/proc` without waiting for any sidecar to answer, and it lasts exactly as long as the sidecar does.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use fleetyard_api::{GameServer, MAX_DOCUMENT_BYTES, Meta};
use rustix::{
    fs::{MemfdFlags, memfd_create},
    process::Pid,
};
use serde::{Deserialize, Serialize};

use crate::{
    Launch, ServerDirectory, Settings,
    directory::Record,
    process::{self, ProcessId},
};

const NAME: &str = "fleetyard-recovery";

#[derive(Serialize, Deserialize)]
struct RecoveryRecord {
    /// Only a sidecar of this installation has it.
    token: String,
    directory: ServerDirectory,
    record: Record,
    server: GameServer,
}

impl Launch {
    /// Replaces this sidecar's recovery record in one step.
    pub fn keep_recovery_record(&self, server: &GameServer) -> io::Result<()> {
        let Some(record) = self.record.clone() else {
            return Ok(());
        };
        let server = GameServer {
            spec: self.spec.clone(),
            ..server.clone()
        };
        let kept = RecoveryRecord {
            token: self.token.clone(),
            directory: self.directory.clone(),
            record,
            server,
        };
        let mut file = File::from(memfd_create(NAME, MemfdFlags::CLOEXEC)?);
        file.write_all(&serde_json::to_vec(&kept)?)?;
        Ok(rustix::stdio::dup2_stdin(file)?)
    }
}

/// This installation's running servers, as their sidecars know them. Each has its directory again on return.
pub fn recover_servers(settings: &Settings) -> io::Result<Vec<GameServer>> {
    let mut servers = Vec::new();
    for (pid, kept) in process::all().filter_map(|pid| Some((pid, read_from(pid)?))) {
        let RecoveryRecord {
            token,
            directory,
            record,
            server,
        } = kept;
        // A copy of the data directory has the same keys, and is another installation.
        let home = directory
            .path()
            .parent()
            .and_then(|home| home.canonicalize().ok());
        let is_ours = token == (settings.issue_token)(&server)
            && home == Some(settings.directory.canonicalize()?)
            && ProcessId::of(pid).is_ok_and(|sidecar| sidecar == record.sidecar);
        if !is_ours {
            continue;
        }
        let directory = ServerDirectory::new(settings.directory.join(server.uid()));
        if directory.record()?.is_none() {
            fs::create_dir_all(directory.path())?;
            directory.set_running(true)?;
            directory.write_record(&record)?;
        }
        servers.push(server);
    }
    Ok(servers)
}

/// Any process can pose as a sidecar, so nothing here waits for it, or reads without a bound.
fn read_from(pid: Pid) -> Option<RecoveryRecord> {
    let input = format!("/proc/{pid}/fd/0");
    fs::read_link(&input)
        .ok()
        .filter(|target| *target == Path::new(&format!("/memfd:{NAME} (deleted)")))?;
    let (file, mut bytes) = (
        File::options()
            .read(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(input)
            .ok()?,
        Vec::new(),
    );
    file.take(2 * MAX_DOCUMENT_BYTES as u64)
        .read_to_end(&mut bytes)
        .ok()?;
    serde_json::from_slice(&bytes).ok()
}
