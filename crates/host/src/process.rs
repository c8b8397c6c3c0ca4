//! Processes by identity, never by number alone: a process id is reused, not least after a reboot.

use std::{fs, io, os::fd::OwnedFd, sync::LazyLock};

use rustix::process::{
    Pid, PidfdFlags, Signal, WaitId, WaitIdOptions, pidfd_open, pidfd_send_signal, waitid,
};
use serde::{Deserialize, Serialize};
use tokio::io::{Interest, unix::AsyncFd};

static BOOT: LazyLock<String> =
    LazyLock::new(|| fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default());

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProcessId {
    pid: i32,
    /// This is when it started, in clock ticks since boot.
    started: u64,
    boot: String,
}

impl ProcessId {
    pub fn of(pid: Pid) -> io::Result<Self> {
        let started = stat_field(pid, 22)
            .ok_or_else(|| io::Error::other(format!("cannot read /proc/{pid}/stat")))?;
        Ok(Self {
            pid: pid.as_raw_pid(),
            started,
            boot: BOOT.trim().into(),
        })
    }

    pub fn is_of_this_boot(&self) -> bool {
        self.boot == BOOT.trim()
    }
}

/// A handle that stays bound to one process.
pub struct Process(AsyncFd<OwnedFd>);

impl Process {
    pub fn open(pid: Pid) -> io::Result<Self> {
        let handle = pidfd_open(pid, PidfdFlags::empty())?;
        // SAFETY: an `OwnedFd` keeps one descriptor open for as long as it lives.
        #[expect(unsafe_code)]
        Ok(Self(unsafe {
            AsyncFd::register_with_interest(handle, Interest::READABLE)
        }?))
    }

    /// The process, if it is still running. An error means that this could not be found out.
    pub fn find(identity: &ProcessId) -> io::Result<Option<Self>> {
        let Some(pid) = Pid::from_raw(identity.pid.max(0)).filter(|_| identity.is_of_this_boot())
        else {
            return Ok(None);
        };
        // The handle comes first: if the identity holds afterwards, it held when the handle was taken.
        let opened = Self::open(pid);
        match fs::read_to_string(format!("/proc/{pid}/stat")) {
            Ok(stat)
                if field(&stat, 22) == Some(&identity.started.to_string())
                    && field(&stat, 3) != Some("Z") =>
            {
                opened.map(Some)
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound && opened.is_ok() => Err(error),
            _ => Ok(None),
        }
    }

    pub fn signal(&self, signal: Signal) {
        pidfd_send_signal(self.0.get_ref(), signal).ok();
    }

    pub async fn exited(&self) {
        self.0.readable().await.ok();
    }

    /// Clears the zombie, if it is our child.
    pub fn reap(&self) {
        use std::os::fd::AsFd;
        waitid(
            WaitId::PidFd(self.0.get_ref().as_fd()),
            WaitIdOptions::EXITED | WaitIdOptions::NOHANG,
        )
        .ok();
    }
}

/// Kills every process that is `doomed`, and returns how many there were.
pub fn kill_all(doomed: impl Fn(Pid) -> bool) -> usize {
    let kill = |pid: &Pid| {
        let handle = pidfd_open(*pid, PidfdFlags::empty());
        handle.is_ok_and(|handle| doomed(*pid) && pidfd_send_signal(handle, Signal::KILL).is_ok())
    };
    all().filter(|pid| doomed(*pid)).filter(kill).count()
}

pub fn all() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}

pub fn children_of(parent: Pid) -> Vec<Pid> {
    static ARE_LISTED: LazyLock<bool> =
        LazyLock::new(|| fs::exists("/proc/thread-self/children").unwrap_or(false));
    if !*ARE_LISTED {
        return all().filter(|pid| is_child_of(parent, *pid)).collect();
    }
    let threads = fs::read_dir(format!("/proc/{parent}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let lists: String = threads
        .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    lists
        .split_whitespace()
        .filter_map(|number| Pid::from_raw(number.parse().ok()?))
        .collect()
}

/// Whether the process is a zombie, or has let go of its memory on the way to being one.
pub fn is_zombie(pid: Pid) -> bool {
    stat_field(pid, 23).is_none_or(|bytes| bytes == 0)
}

pub fn is_child_of(parent: Pid, pid: Pid) -> bool {
    stat_field(pid, 4) == u64::try_from(parent.as_raw_pid()).ok()
}

/// Whether the process was started with `variable`, given as `NAME=value`.
pub fn has_variable(variable: &str, pid: Pid) -> bool {
    let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    environment
        .split(|byte| *byte == 0)
        .any(|entry| entry == variable.as_bytes())
}

fn stat_field(pid: Pid, number: usize) -> Option<u64> {
    field(
        &fs::read_to_string(format!("/proc/{pid}/stat")).ok()?,
        number,
    )?
    .parse()
    .ok()
}

/// Numbered as in proc(5). Field 2, the name, may itself hold spaces and brackets.
fn field(stat: &str, number: usize) -> Option<&str> {
    stat.rsplit_once(')')?
        .1
        .split_whitespace()
        .nth(number.checked_sub(3)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_reused_process_id_is_not_found() {
        let own = ProcessId::of(rustix::process::getpid()).unwrap();
        assert!(Process::find(&own).unwrap().is_some());
        assert!(
            Process::find(&ProcessId {
                started: own.started + 1,
                ..own.clone()
            })
            .unwrap()
            .is_none()
        );
        assert!(
            Process::find(&ProcessId {
                boot: "an earlier boot".into(),
                ..own
            })
            .unwrap()
            .is_none()
        );
    }
}
