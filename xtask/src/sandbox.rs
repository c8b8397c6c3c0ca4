//! A network namespace that nothing leads out of, with a directory for the servers that run in it.

use std::{
    fs::{self, File},
    os::unix::{fs::DirBuilderExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use rustix::process::{Pid, Signal, kill_process};

use crate::shell::{Run, command};

pub struct Sandbox {
    pub network: &'static str,
    pub directory: &'static str,
}

impl Sandbox {
    pub fn create(&self) -> Result<()> {
        ensure!(
            rustix::process::geteuid().is_root(),
            "this needs root, for a network namespace and containers"
        );
        fs::DirBuilder::new().mode(0o700).create(self.directory)?;
        for folder in ["log", "pid"] {
            fs::create_dir(self.path(folder))?;
        }
        command("ip netns add").arg(self.network).run()?;
        self.command("ip link set lo up").run()
    }

    pub fn destroy(&self) -> Result<()> {
        // All that is in the namespace was started here.
        command("ip netns pids")
            .arg(self.network)
            .read()
            .unwrap_or_default()
            .split_whitespace()
            .for_each(kill);
        command("ip netns delete").arg(self.network).read().ok();
        let mounts = fs::read_to_string("/proc/mounts")?;
        let mounts = mounts
            .lines()
            .rev()
            .filter_map(|line| line.split(' ').nth(1));
        for mount in mounts.filter(|mount| Path::new(mount).starts_with(self.directory)) {
            command("umount --lazy").arg(mount).read().ok();
        }
        if Path::new(self.directory).exists() {
            fs::remove_dir_all(self.directory)?;
        }
        Ok(())
    }

    pub fn command(&self, words: &str) -> Command {
        command(&format!(
            "nsenter --net=/run/netns/{} {words}",
            self.network
        ))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        Path::new(self.directory).join(name)
    }

    /// The server outlives this process, and logs to the directory.
    pub fn start(&self, name: &str, server: &mut Command) -> Result<()> {
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.path(&format!("log/{name}")))?;
        let child = server
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .process_group(0)
            .spawn()?;
        Ok(fs::write(
            self.path(&format!("pid/{name}")),
            child.id().to_string(),
        )?)
    }

    pub fn stop(&self, name: &str) {
        let Ok(pid) = fs::read_to_string(self.path(&format!("pid/{name}"))) else {
            return;
        };
        // The file may be from before a reboot, and the id someone else's.
        if command("ip netns identify")
            .arg(&pid)
            .read()
            .is_ok_and(|network| network.trim() == self.network)
        {
            kill(&pid);
        }
    }

    pub fn await_success(&self, check: &mut Command) -> Result<()> {
        let began = Instant::now();
        while let Err(error) = check.read() {
            ensure!(
                began.elapsed() < Duration::from_mins(2),
                "{error}\nThe logs are in {}/log",
                self.directory
            );
            sleep(Duration::from_millis(250));
        }
        Ok(())
    }
}

/// Its ports and files are free only once its last thread has ended.
fn kill(pid: &str) {
    let has_live_threads = || {
        let threads = fs::read_dir(format!("/proc/{pid}/task"))
            .into_iter()
            .flatten()
            .flatten();
        let mut statuses =
            threads.filter_map(|thread| fs::read_to_string(thread.path().join("status")).ok());
        statuses.any(|status| !status.contains("State:\tZ"))
    };
    if pid
        .parse()
        .ok()
        .and_then(Pid::from_raw)
        .is_some_and(|pid| kill_process(pid, Signal::KILL).is_ok())
    {
        let began = Instant::now();
        while has_live_threads() && began.elapsed() < Duration::from_secs(10) {
            sleep(Duration::from_millis(10));
        }
    }
}
