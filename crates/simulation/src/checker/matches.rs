//! The checks of promises 8 and 10: each match has one ending on record, and a ticket or key reaches only what it was given.

use std::collections::{BTreeMap, BTreeSet};

use fleetyard_api::{
    GameServer, Meta, State,
    matches::{Entry, Match, Origin, Outcome, SeatState},
};
use jiff::Timestamp;

use super::{Checker, Situation};

#[derive(Default)]
pub struct MatchChecks {
    /// Every match that the disk has shown, by its key.
    begun: BTreeMap<String, Begun>,
    /// The key of the match that each server is playing, as on the disk.
    playing: BTreeMap<String, String>,
    /// The ids that the backend has asked to stop.
    pub stopped: BTreeSet<String>,
    /// Off where the wall clock can jump past the time for which an object waits for history.
    pub are_holds_kept: bool,
}

#[derive(Default)]
struct Begun {
    /// The servers that it has been on, with how often it had moved by then.
    servers: Vec<(String, u32)>,
    was_set_aside: bool,
    /// The result that its game was told is safe.
    result: Option<String>,
    ending: Option<Entry>,
}

impl Checker {
    /// Takes in a commit. A match begins when the disk shows a server go to Allocated, whatever its annotations say.
    pub fn follow_match(&mut self, name: &str, new: Option<&GameServer>) {
        if let Some(aside) = new.filter(|new| new.awaits_history()) {
            self.reach(Situation::SetAsideForHistory);
            let its_own = self.matches.begun.values_mut().filter(|begun| {
                begun
                    .servers
                    .iter()
                    .any(|(server, _)| server == aside.name())
            });
            its_own.for_each(|begun| begun.was_set_aside = true);
        }
        let Some(server) = new.filter(|new| new.state() == State::Allocated) else {
            self.matches.playing.remove(name);
            return;
        };
        let found = Match::of(server).unwrap();
        let key = found.terms.key.clone();
        let connected = found
            .players(Timestamp::MIN)
            .iter()
            .filter(|player| player.state == SeatState::Connected)
            .count();
        self.require(connected as u32 <= found.capacity(), || {
            format!("{name} has let in {connected} players")
        });
        if let Some(before) = self.matches.playing.insert(name.into(), key.clone()) {
            return self.require(before == key, || {
                format!("the match on {name} changed its key")
            });
        }
        let begun = self.matches.begun.entry(key.clone()).or_default();
        let is_again = !begun.servers.is_empty();
        begun.servers.push((name.into(), found.terms.moves));
        self.require(!is_again || found.terms.moves > 0, || {
            format!("two matches have the key {key}")
        });
        self.reach_if(is_again, Situation::MatchMoved);
    }

    /// Whether Fleetyard may end the server's match: that was asked for, it is empty, or its game never loaded it.
    pub fn may_end(&mut self, server: &GameServer) -> bool {
        let found = Match::of(server);
        let has_emptied = found.as_ref().is_some_and(|found| {
            let players = found.players(Timestamp::MIN);
            found.progress.limit.is_some()
                && players
                    .iter()
                    .all(|player| player.state != SeatState::Connected)
        });
        self.reach_if(has_emptied, Situation::WorldEmptied);
        has_emptied
            || self.is_of_a_stoppable_world(server.name())
            || found.is_some_and(|found| {
                // The tests of regions check that no caller has been given a match that is withdrawn.
                !found.terms.attempts.is_empty()
                    || found.is_starting()
                    || self.matches.stopped.contains(&found.terms.id)
            })
    }

    pub fn result_acknowledged(&mut self, key: &str, result: &str) {
        let begun = self.matches.begun.entry(key.into()).or_default();
        begun.result = Some(result.into());
        self.check_result(key);
    }

    pub fn ending_stored(&mut self, entry: &Entry) {
        let (key, record) = (&entry.key, &entry.record);
        let Some(begun) = self.matches.begun.get_mut(key) else {
            return self.require(false, || format!("{key} has an ending, and never began"));
        };
        begun.ending = Some(entry.clone());
        // Only a write that was given up on, or a second leader, can put one match on two servers.
        let is_alone = self.are_ids_unique || entry.origin == Origin::Allocation;
        let live = self
            .matches
            .playing
            .iter()
            .filter(|(_, playing)| *playing == key)
            .map(|(server, _)| server);
        let live = live
            .filter(|server| is_alone || **server == record.server)
            .find(|server| self.servers[*server].is_busy())
            .cloned();
        self.require(live.is_none(), || {
            format!("{key} has an ending while it is played on {live:?}")
        });
        let was_asked = self.matches.stopped.contains(&record.id)
            || self.is_of_a_stoppable_world(&record.server);
        self.require(
            record.outcome != Some(Outcome::Stopped) || was_asked,
            || format!("nobody stopped {key}"),
        );
        self.reach_if(
            record.outcome == Some(Outcome::Stopped),
            Situation::MatchStopped,
        );
        self.check_result(key);
    }

    fn check_result(&mut self, key: &str) {
        let begun = &self.matches.begun[key];
        let Some((told, ending)) = begun.result.clone().zip(begun.ending.as_ref()) else {
            return;
        };
        let stored = ending
            .record
            .result
            .as_ref()
            .map(|result| result.json().to_owned());
        let is_excused = (begun.was_set_aside && !self.matches.are_holds_kept)
            || (begun.servers.len() > 1 && !self.are_ids_unique);
        self.require(stored.as_ref() == Some(&told) || is_excused, || {
            format!("{key} reported {told}, and history has {stored:?}")
        });
        self.reach(Situation::ResultStored);
    }

    /// Must hold once every match is over, and history has been reachable for a while.
    pub fn every_match_has_ended(&self) -> Result<(), String> {
        let is_excused = |begun: &Begun| begun.was_set_aside && !self.matches.are_holds_kept;
        match self
            .matches
            .begun
            .iter()
            .find(|(_, begun)| begun.ending.is_none() && !is_excused(begun))
        {
            Some((key, begun)) => Err(format!(
                "{key} on {:?} has no ending on record",
                begun.servers
            )),
            None => Ok(()),
        }
    }
}
