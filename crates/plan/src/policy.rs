//! What the owner of a Fleet can ask of the controller, beyond the Fleet's own spec.

use fleetyard_api::{Cause, GameServer, Meta, State, TemplateFingerprint};

use crate::{autoscale::Buffer, members::Members, sizing::ScalingOptions};

/// An owner writes its Fleet's template and replicas itself, and says here what it is going to write.
/// Its servers are never replaced for a new template.
#[derive(Clone, Debug, PartialEq)]
pub struct FleetPolicy {
    pub owner_uid: String,
    /// While its owner is being deleted, the Fleet starts and removes nothing.
    pub is_owner_leaving: bool,
    pub template: TemplateFingerprint,
    pub buffer: Buffer,
    pub scaling: ScalingOptions,
    pub crash_budget: CrashBudget,
    /// The group in which the Fleet serves sessions.
    pub session_group: String,
}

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
        let Some(limit) = self.limit else { return false };
        let failed = sets.flat_map(|members| members.in_state(State::Unhealthy));
        let uncounted = failed.filter(|server| self.has_yet_to_count(server)).count();
        uncounted >= limit.saturating_sub(self.counted) as usize
    }
}
