//! Keeps a Fleet's servers from the requests that should not have them, while it is held, has a canary or drains, or its region does.

use std::collections::BTreeMap;

use fleetyard_api::{Fleet, GameServer, Key, Meta, Request, State};
use fleetyard_plan::{allocation, split::Turns};

use crate::index::{Index, Routing};

/// How a server stands toward a request that it fits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Access {
    Open,
    /// It is a canary's, and it is the canary's turn.
    Due,
    /// It is the canary's turn, but this will do if that has no server.
    OutOfTurn,
    /// It is suspect, and is given only if no other server fits.
    LastResort,
    Closed,
}

#[derive(Default)]
pub struct Router {
    /// These are kept by Fleet, each with the rollout that it is for.
    turns: BTreeMap<Key, (u32, Turns)>,
}

impl Router {
    pub fn turns(&self, fleet: &Key, routing: &Routing) -> Turns {
        let current = self
            .turns
            .get(fleet)
            .filter(|(rollout, _)| *rollout == routing.rollout);
        current.map(|(_, turns)| *turns).unwrap_or_default()
    }

    pub(super) fn access(&self, index: &Index, request: &Request, server: &GameServer) -> Access {
        if server.state() == State::Ready && index.drained.contains(server.namespace()) {
            return Access::Closed;
        }
        let Some((fleet, digest)) = origin(index, server) else {
            return Access::Open;
        };
        let status = index.rollout_of(fleet);
        if fleet.is_draining() {
            return Access::Closed;
        } else if server.state() != State::Ready {
            return Access::Open;
        } else if digest == status.rejected && digest != index.digest_of(fleet) {
            return Access::LastResort;
        }
        let Some(routing) = index
            .routing_of(&fleet.key())
            .filter(|routing| !routing.is_moot)
        else {
            return Access::Open;
        };
        let is_presents_turn = self.turns(&fleet.key(), routing).is_presents(routing.split);
        match (digest == status.present.digest, is_presents_turn) {
            (true, true) => Access::Due,
            (true, false)
                if allocation::first_match(&request.spec, &routing.last_good).is_none() =>
            {
                Access::LastResort
            }
            (true, false) => Access::Closed,
            (false, true) => Access::OutOfTurn,
            (false, false) => Access::Open,
        }
    }

    /// Notes that a request has chosen the server. A further allocation of one in use begins no match.
    pub(super) fn note_choice(&mut self, index: &Index, server: &GameServer) {
        if server.state() == State::Ready
            && let Some((fleet, digest)) = origin(index, server)
            && let Some(routing) = index.routing_of(&fleet.key())
        {
            let mut turns = self.turns(&fleet.key(), routing);
            turns.note_match(
                routing.split,
                digest == index.rollout_of(fleet).present.digest,
            );
            self.turns.insert(fleet.key(), (routing.rollout, turns));
        }
    }

    pub(super) fn forget(&mut self, fleet: &Key) {
        self.turns.remove(fleet);
    }
}

/// Returns the server's Fleet, and the digest of the template that it was made from.
fn origin<'a>(index: &'a Index, server: &GameServer) -> Option<(&'a Fleet, &'a str)> {
    let set = index.set_of(server)?;
    Some((index.fleet_of(set)?, index.digest_of(&**set)))
}
