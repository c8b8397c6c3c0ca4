//! The crashes that a Fleet with an owner is allowed.

use fleetyard_api::{Cause, GameServer, Meta, State};

use crate::members::Members;

/// How many crashes a Fleet may have before it starts and removes nothing more.
///
/// The owner keeps the count. So that a crash is counted once through any restart, one write both raises
/// the count and names the server, and the server's set removes it only after that.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CrashBudget {
    pub limit: Option<u32>,
    pub counted: u32,
    /// The names of the servers in `counted` that have yet to be removed.
    pub named: Vec<String>,
}

impl CrashBudget {
    /// Whether this Unhealthy server is a crash that is not in the count. Evictions and lost nodes are none.
    pub fn has_yet_to_count(&self, server: &GameServer) -> bool {
        server.cause() != Some(Cause::Lost) && !self.named.iter().any(|name| name == server.name())
    }

    /// Crashes that have yet to be counted spend the budget too.
    pub fn is_spent<'a>(&self, sets: impl Iterator<Item = &'a Members>) -> bool {
        let Some(limit) = self.limit else {
            return false;
        };
        let failed = sets.flat_map(|members| members.in_state(State::Unhealthy));
        let uncounted = failed
            .filter(|server| self.has_yet_to_count(server))
            .count();
        uncounted >= limit.saturating_sub(self.counted) as usize
    }
}
