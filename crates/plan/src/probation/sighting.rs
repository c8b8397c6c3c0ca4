//! What one change of a server says about its build.

use fleetyard_api::{
    Cause, GameServer, Meta, State,
    matches::{Limit, Match, Outcome},
    names,
};
use jiff::{SignedDuration, Timestamp};

use crate::{
    matches::outcome,
    members::{allocated_at, born},
};

/// Both count from the server's creation or its last allocation, so they allow for an image pull.
const SOON: SignedDuration = SignedDuration::from_mins(30);
/// Some games leave by design once they have stood idle, so a clean exit counts only this early.
const AT_ONCE: SignedDuration = SignedDuration::from_mins(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sighting {
    EndedWell,
    Crashed { began: Timestamp },
    GotReady,
    DiedIdle,
}

/// Lost nodes, evictions, stops and unclaimed matches are not the build's doing, and give nothing.
pub fn sightings(
    old: &GameServer,
    new: &GameServer,
    now: Timestamp,
) -> impl Iterator<Item = Sighting> + use<> {
    // An older version is a restored store's.
    let is_news = !old.is_finished() && new.revision() >= old.revision() && new.uid() == old.uid();
    let [from, to] = [old, new].map(GameServer::effective_state);
    let ending = match from {
        _ if !is_news || from == to => None,
        State::Allocated => end_of_match(old, new),
        State::Ready | State::RequestReady => has_died_soon(new, now).then_some(Sighting::DiedIdle),
        _ => None,
    };
    ending
        .into_iter()
        .chain((is_news && from != to && to == State::Ready).then_some(Sighting::GotReady))
}

fn end_of_match(old: &GameServer, new: &GameServer) -> Option<Sighting> {
    let found = Match::of(new).or_else(|| Match::of(old))?;
    match outcome(&found, new) {
        // A build that nobody can connect to must not be proven by that.
        _ if found.progress.limit == Some(Limit::Unvisited) => None,
        Outcome::Completed => Some(Sighting::EndedWell),
        Outcome::Crashed => Some(Sighting::Crashed {
            began: allocated_at(old),
        }),
        Outcome::Lost | Outcome::Unclaimed | Outcome::Expired | Outcome::Stopped => None,
    }
}

fn has_died_soon(server: &GameServer, now: Timestamp) -> bool {
    let age = now.duration_since(born(server).max(allocated_at(server)));
    let has_failed =
        server.state() == State::Unhealthy || server.annotation(names::LAST_STATE).is_some();
    let has_left =
        server.state() == State::Shutdown && server.annotation(names::LAST_ALLOCATED).is_none();
    match server.cause() {
        Some(Cause::Crashed) | None if has_failed => age < SOON,
        Some(Cause::Exited) | None if has_left => age < AT_ONCE,
        _ => false,
    }
}
