//! The check of promise 9: a world's data has at most one writer.

use std::collections::{BTreeMap, BTreeSet};

use super::{Checker, Situation};

#[derive(Default)]
pub struct WorldChecks {
    /// The server whose game has each world's data open.
    writers: BTreeMap<String, String>,
    ever_opened: BTreeSet<String>,
    /// The worlds whose matches Fleetyard may end with players in them.
    pub may_be_stopped: BTreeSet<String>,
}

impl Checker {
    pub fn data_opened(&mut self, world: &str, server: &str) {
        let other = self.worlds.writers.insert(world.into(), server.into());
        self.require(other.is_none(), || {
            format!("{world} has two writers: {other:?} and {server}")
        });
        let is_again = !self.worlds.ever_opened.insert(world.into());
        self.reach_if(is_again, Situation::WorldWokeAgain);
    }

    pub fn data_closed(&mut self, server: &str) {
        self.worlds.writers.retain(|_, writer| writer != server);
    }

    /// A server's name is its world's and six characters more.
    pub(super) fn is_of_a_stoppable_world(&self, server: &str) -> bool {
        let world = server.rsplit_once('-').map_or("", |(world, _)| world);
        self.worlds.may_be_stopped.contains(world)
    }
}
