//! The check of promise 7: a build that crashes every match is taken out of service after a few of them.

use std::time::Duration;

use fleetyard_api::{GameServer, Meta, State, names};
use tokio::time::Instant;

use super::{Checker, Situation};
use crate::temper::{FATAL, TEMPER};

/// The Fleet whose last good template has a clean record. The others' games crash by chance too.
pub const GUARDED: &str = "guarded";
const MOST_LOST: u32 = 5;
/// A crash is known once the leader can have heard of it, through the longest lag of a watch.
const KNOWN_AFTER: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct BuildChecks {
    /// When the disk first showed a crash of the fatal template.
    first_crash: Option<Instant>,
    /// The matches that have begun on it since that was known.
    lost: u32,
}

impl Checker {
    pub(super) fn check_build(&mut self, old: &GameServer, new: &GameServer) {
        if new.label(names::FLEET_LABEL) != Some(GUARDED) || old.state() == new.state() {
            return;
        }
        let builds = &mut self.builds;
        let is_known = builds
            .first_crash
            .is_some_and(|time| time.elapsed() > KNOWN_AFTER);
        match (new.label(TEMPER) == Some(FATAL), new.state()) {
            (true, State::Unhealthy) if old.state() == State::Allocated => {
                builds.first_crash = builds.first_crash.or(Some(Instant::now()))
            }
            (true, State::Allocated) if is_known => {
                builds.lost += 1;
                let lost = builds.lost;
                self.require(lost < MOST_LOST, || {
                    format!("a bad build was given {} after {lost} others", new.name())
                });
            }
            (false, State::Allocated) => self.reach_if(is_known, Situation::WentBack),
            _ => {}
        }
    }
}
