//! A game that is a process, from the side of its parent, the sidecar.

use std::{
    io,
    os::unix::process::CommandExt,
    pin::pin,
    process::{Command, Stdio},
    time::Duration,
};

use fleetyard_api::StringMap;
use fleetyard_plan::instance::Ending;
use rustix::process::{self as system, Pid, Signal, WaitOptions, WaitStatus};
use tokio::{
    io::AsyncReadExt,
    net::unix::pipe,
    signal::unix::{SignalKind, signal},
    time::sleep,
};

use crate::{
    Launch, ServerDirectory,
    environment::{expand, resolve},
    launch::Program,
    log::Log,
    process::{is_child_of, kill_all},
};

pub struct Child {
    pid: Pid,
    output: pipe::Receiver,
    log: Log,
    child_exits: tokio::signal::unix::Signal,
    directory: ServerDirectory,
    grace: Duration,
}

impl Child {
    /// Starts the game in a session of its own, with a cleared environment and only its three
    /// standard descriptors. It dies with this thread.
    pub fn start(
        program: &Program,
        launch: &Launch,
        sdk_variables: &StringMap,
    ) -> io::Result<Self> {
        let environment = resolve(&program.environment, sdk_variables);
        let mut arguments = program
            .arguments
            .iter()
            .map(|argument| expand(argument, &environment));
        let (reader, writer) = io::pipe()?;

        let mut command = Command::new(&program.path);
        command
            .arg0(arguments.next().unwrap_or_default())
            .args(arguments)
            .env_clear()
            .envs(&environment);
        command
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer);
        if let Some(directory) = &program.working_directory {
            command.current_dir(directory);
        }
        if let Some((user, folder)) = program.user.zip(launch.sdk_folder.as_ref()) {
            std::os::unix::fs::lchown(folder, Some(user.uid), Some(user.gid))?;
        }
        // This comes first, because a change of user would undo the death signal.
        program
            .sandbox
            .confine(&mut command, program.user, launch.sdk_folder.as_deref())?;
        // SAFETY: all are bare system calls, which are safe between fork and exec.
        #[expect(unsafe_code)]
        unsafe {
            command.pre_exec(|| {
                // Our allocator turned them off, which the game would inherit.
                rustix::thread::disable_transparent_huge_pages(false).ok();
                Ok(system::setsid()
                    .and_then(|_| system::set_parent_process_death_signal(Some(Signal::KILL)))?)
            });
        }

        // Whatever the game abandons becomes our child, so that it can be found and ended.
        system::set_child_subreaper(Some(system::getpid()))?;
        let (log, child_exits) = (
            Log::create(&launch.directory, None)?,
            signal(SignalKind::child())?,
        );
        let output = pipe::Receiver::from_owned_fd(reader.into())?;
        launch.directory.set_running(true)?;
        let cannot_run = |error: io::Error| {
            io::Error::new(
                error.kind(),
                format!("cannot run {:?}: {error}", program.path),
            )
        };
        let pid = Pid::from_child(&command.spawn().map_err(cannot_run)?);
        Ok(Self {
            pid,
            output,
            log,
            child_exits,
            directory: launch.directory.clone(),
            grace: Duration::from_secs(launch.grace_seconds),
        })
    }

    /// Keeps the game's output until it exits, records how it ended, and ends all that it left behind.
    /// Once `stop` resolves, the game gets SIGTERM, and SIGKILL after its grace period.
    pub async fn supervise(mut self, stop: impl Future<Output = ()>) -> io::Result<()> {
        let (pid, grace) = (self.pid, self.grace);
        // The game is not reaped while this runs, so its process group cannot be anyone else's.
        let mut terminate = pin!(async {
            stop.await;
            system::kill_process_group(pid, Signal::TERM).ok();
            sleep(grace).await;
            system::kill_process_group(pid, Signal::KILL).ok();
            std::future::pending::<()>().await;
        });
        let (mut buffer, mut is_open) = (vec![0; 8192], true);
        let status = loop {
            tokio::select! {
                _ = self.child_exits.recv() => if let Some(status) = reap(pid) { break status },
                read = self.output.read(&mut buffer), if is_open => match read {
                    Ok(length) if length > 0 => self.log.append(&buffer[..length]),
                    _ => is_open = false,
                },
                () = &mut terminate => {}
            }
        };

        let recorded = self.directory.write_ending(describe(status));
        while system::wait(WaitOptions::NOHANG).is_ok()
            && kill_all(|other| is_child_of(system::getpid(), other)) > 0
        {
            system::wait(WaitOptions::empty()).ok();
        }
        while let Ok(length @ 1..) = rustix::io::read(&self.output, &mut buffer[..]) {
            self.log.append(&buffer[..length]);
        }
        recorded.and(self.directory.set_running(false))
    }
}

/// Reaps the children that have exited, up to the game.
fn reap(game: Pid) -> Option<WaitStatus> {
    let exited = std::iter::from_fn(|| system::wait(WaitOptions::NOHANG).ok().flatten());
    exited
        .into_iter()
        .find(|(pid, _)| *pid == game)
        .map(|(_, status)| status)
}

fn describe(status: WaitStatus) -> Ending {
    match (status.exit_status(), status.terminating_signal()) {
        (Some(0), _) => Ending::Completed,
        (Some(code), _) => Ending::Failed {
            reason: format!("the game exited with code {code}"),
            exit_code: Some(code),
        },
        (None, signal) => {
            let signal = signal.unwrap_or(0);
            Ending::Failed {
                reason: format!("the game was ended by signal {signal}"),
                exit_code: Some(128 + signal),
            }
        }
    }
}
