//! Tells the supervisor of a game that restarts in place what to do. `fleetyard_plan::restart` has the whole flow.
//!
//! A sidecar serves one run. The next has a new one, so that no call, edit or connection carries over.

use std::{sync::atomic::Ordering, time::Duration};

use fleetyard_api::{GameServer, Meta, gsdk, matches::Match, names};
use serde::{Deserialize, Serialize};

use super::Sidecar;
use crate::transition::{Wanted, has_played};

/// What the supervisor says of the game.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum GameRun {
    Running {
        run: u32,
    },
    /// All of its processes are gone. It `is_clean` if it exited with code 0, or had been told to stop.
    Gone {
        run: u32,
        is_clean: bool,
    },
    /// The container has been told to stop, so a Shutdown that follows is not the end of a match that went well.
    Leaving,
}

/// Each can be repeated.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum RunOrder {
    Start {
        run: u32,
    },
    /// After the `notice`, the game gets SIGTERM and its grace period.
    Stop {
        notice: Duration,
    },
    /// The container ends, with the game's exit code.
    Leave,
}

impl Sidecar {
    /// Has Shutdown end the game's run instead of its server. It must come before the game can call.
    pub fn supervise(&self) {
        self.0.is_supervised.store(true, Ordering::Relaxed);
    }

    /// Whether the next run is due, for which this sidecar must make way.
    pub fn is_outlived(&self, game: GameRun) -> bool {
        matches!(game, GameRun::Gone { .. }) && self.server().run() > self.0.run
    }

    /// Must be asked again after each change of the `game` or of the server.
    pub fn order_for(&self, game: GameRun) -> Option<RunOrder> {
        let (server, now) = (self.server(), self.0.clock.now());
        match game {
            GameRun::Leaving => {
                self.0.is_supervised.store(false, Ordering::Relaxed);
                None
            }
            // A store that has been restored shows an earlier run.
            GameRun::Running { run } if run > server.run() => None,
            GameRun::Running { run } if run < server.run() || server.is_between_runs() => {
                Some(RunOrder::Stop {
                    notice: Duration::ZERO,
                })
            }
            GameRun::Running { .. } => {
                Match::in_play(&server).filter(|found| found.is_at_limit(now))?;
                // From here on the limit stands, though the game may stop answering its query.
                self.report(|found| {
                    found.progress.ended_at = found.progress.ended_at.or(Some(now))
                })
                .ok();
                Some(RunOrder::Stop {
                    notice: notice_of(&server),
                })
            }
            GameRun::Gone { .. } if server.is_finished() => Some(RunOrder::Leave),
            GameRun::Gone { run, .. } if run < self.0.run => {
                Some(RunOrder::Start { run: self.0.run })
            }
            GameRun::Gone { run, .. }
                if run < server.run() || server.annotation(names::RUN_GONE).is_some() =>
            {
                None
            }
            GameRun::Gone { is_clean, .. }
                if server.is_between_runs() || (is_clean && has_played(&server)) =>
            {
                self.enqueue(Wanted::EndRun { is_gone: true }, None).ok();
                None
            }
            GameRun::Gone { .. } => Some(RunOrder::Leave),
        }
    }
}

/// A GSDK game hears `Terminate` with its next heartbeat, and is left a moment to obey.
fn notice_of(server: &GameServer) -> Duration {
    if server.has_been_heard() {
        gsdk::NOTICE
    } else {
        Duration::ZERO
    }
}
