//! `fleetyard up` on a scratch directory and free ports.

use std::{
    ffi::OsStr,
    fs::{self, File},
    net::TcpListener,
    ops::Range,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::{eventually, when};

pub fn fleetyard() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fleetyard"));
    command
        .current_dir(super::ROOT)
        .env_remove("KUBECONFIG")
        .env_remove("FLEETYARD_DATA_DIR");
    command.env(
        "DOCKER_HOST",
        engine().unwrap_or("unix:///no/engine.sock".into()),
    );
    command
}

/// The tests' own container engine. The machine's is never used.
pub fn engine() -> Option<String> {
    std::env::var("FLEETYARD_TEST_ENGINE").ok()
}

/// Standard output, or standard error if the command failed.
pub async fn run(command: Command) -> Result<String, String> {
    let output = tokio::process::Command::from(command)
        .kill_on_drop(true)
        .output();
    let output = tokio::time::timeout(super::PATIENCE, output)
        .await
        .unwrap()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() {
        Ok(text(output.stdout))
    } else {
        Err(text(output.stderr))
    }
}

pub fn kill(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid.try_into().unwrap()).unwrap(), signal).unwrap();
}

/// Ports that no other test has, in this process or another.
pub struct PortRange {
    pub first: u16,
    _claim: TcpListener,
}

impl PortRange {
    pub const SIZE: u16 = 300;
    /// Above Kubernetes' own ports, and below those that it draws for Services and the kernel for sockets.
    const POOL: Range<u16> = 11_000..30_000;

    pub fn claim() -> Self {
        let stride = Self::SIZE + 1;
        let count = (Self::POOL.end - Self::POOL.start) / stride;
        std::iter::repeat_with(|| Self::POOL.start + fastrand::u16(..count) * stride)
            .take(1000)
            .find_map(|base| {
                Some(Self {
                    first: base + 1,
                    _claim: TcpListener::bind(("127.0.0.1", base)).ok()?,
                })
            })
            .unwrap()
    }
}

/// A process whose output goes to a file. It is killed when dropped.
pub struct Running {
    child: Child,
    log: PathBuf,
}

impl Running {
    pub fn spawn(command: &mut Command, log: PathBuf) -> Self {
        let file = File::create(&log).unwrap();
        Self {
            child: command
                .stdin(Stdio::null())
                .stdout(file.try_clone().unwrap())
                .stderr(file)
                .spawn()
                .unwrap(),
            log,
        }
    }

    pub fn output(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    /// Waits for `text`, and returns all the output so far.
    pub async fn printed(&mut self, text: &str) -> String {
        eventually(text, async || {
            let exit = self.child.try_wait().unwrap();
            when(self.output(), |output| output.contains(text))
                .inspect_err(|output| assert!(exit.is_none(), "exited without {text:?}: {output}"))
        })
        .await
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill(self.child.id(), signal);
    }

    pub async fn exited(&mut self) -> ExitStatus {
        eventually("the process to exit", async || {
            self.child.try_wait().unwrap().ok_or_else(|| self.output())
        })
        .await
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
        if std::thread::panicking() {
            eprintln!("--- {} ---\n{}", self.log.display(), self.output());
        }
    }
}

pub struct Instance {
    pub up: Option<Running>,
    pub ports: PortRange,
    pub scratch: TempDir,
}

impl Instance {
    pub fn new() -> Self {
        Self {
            up: None,
            ports: PortRange::claim(),
            scratch: tempfile::tempdir().unwrap(),
        }
    }

    /// Long and with a space, as a Unix socket's path and a shell's word could not be.
    pub fn data_dir(&self) -> PathBuf {
        self.scratch
            .path()
            .join(format!("data {}", "x".repeat(100)))
    }

    pub fn command(&self, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = fleetyard();
        command
            .args(arguments)
            .arg("--data-dir")
            .arg(self.data_dir());
        command
    }

    /// The last 20 ports of the claimed range are left for Static ports and named ranges.
    pub fn up_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(&[&["up"], arguments].concat());
        let range = format!("{}-{}", self.ports.first, self.spare_port(0) - 1);
        for (flag, value) in [
            ("--api-port", "0"),
            ("--http-port", "0"),
            ("--port-range", &range),
        ] {
            if !arguments
                .windows(2)
                .any(|given| given[0] == flag && !given[1].contains('='))
            {
                command.args([flag, value]);
            }
        }
        command.env("NOT_FOR_GAMES", "secret");
        command
    }

    pub fn spare_port(&self, number: u16) -> u16 {
        self.ports.first + PortRange::SIZE - 20 + number
    }

    pub async fn start(&mut self, arguments: &[&str]) -> &mut Running {
        let running = self.spawn(&mut self.up_command(arguments));
        self.up.insert(running).printed("Kubeconfig").await;
        self.up()
    }

    pub fn spawn(&self, command: &mut Command) -> Running {
        Running::spawn(
            command,
            self.scratch
                .path()
                .join(format!("{}.log", fastrand::u32(..))),
        )
    }

    pub fn up(&mut self) -> &mut Running {
        self.up.as_mut().unwrap()
    }

    /// Returns what it printed.
    /// Kills `up` at a moment that is drawn by chance.
    pub async fn kill_within(&self, milliseconds: u64) {
        tokio::time::sleep(std::time::Duration::from_millis(fastrand::u64(
            ..milliseconds,
        )))
        .await;
        self.up.as_ref().unwrap().signal(Signal::KILL);
    }

    pub async fn stop(&mut self, signal: Signal) -> String {
        let mut up = self.up.take().unwrap();
        up.signal(signal);
        assert_eq!(
            up.exited().await.success(),
            signal != Signal::KILL,
            "{}",
            up.output()
        );
        up.output()
    }

    pub async fn http_address(&mut self) -> String {
        let printed = self.up().printed("/metrics").await;
        printed
            .split("http://")
            .nth(1)
            .unwrap()
            .split('/')
            .next()
            .unwrap()
            .into()
    }

    /// From the read-only port.
    pub async fn get(&mut self, path: &str) -> (u16, String) {
        let address = self.http_address().await;
        super::http(
            tokio::net::TcpStream::connect(address).await.unwrap(),
            &format!("GET {path}"),
            "",
        )
        .await
    }

    pub fn write(&self, name: impl AsRef<Path>, contents: impl ToString) -> String {
        let path = self.scratch.path().join(name);
        fs::write(&path, contents.to_string()).unwrap();
        path.to_str().unwrap().into()
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.up = None;
        self.command(&["down", "--force"]).output().ok();
    }
}
