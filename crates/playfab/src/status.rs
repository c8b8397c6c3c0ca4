//! A build's status, with the count of its crashes.

use fleetyard_api::{BuildHealth, BuildStatus, GameServerBuild, GameServerSet, Meta, State};
use fleetyard_plan::{members::Members, rollup};
use jiff::Timestamp;

use crate::fleet::crash_budget;

/// Bounds the status. Further crashes are counted as these servers go.
const MAX_NAMED_CRASHES: usize = 500;

/// Why a build's servers cannot start, where the servers themselves do not show it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum BuildError {
    #[error(
        "a Fleet of the same name is not this build's; delete it, or give the build another name"
    )]
    FleetNameTaken,
    #[error("{0}")]
    MissingRights(String),
    #[error("{0} crashes have reached crashesToMarkUnhealthy; raise or remove that to go on")]
    TooManyCrashes(u32),
}

impl BuildError {
    fn reason(&self) -> &'static str {
        match self {
            Self::FleetNameTaken => "FleetNameTaken",
            Self::MissingRights(_) => "MissingRights",
            Self::TooManyCrashes(_) => "TooManyCrashes",
        }
    }
}

/// Counts the servers of these sets in the states that are `wanted`.
pub fn count(sets: &[(&GameServerSet, &Members)], wanted: impl Fn(State) -> bool) -> u32 {
    sets.iter()
        .map(|(_, members)| members.count_where(&wanted))
        .sum()
}

/// `sets` are those of the build's Fleet.
pub fn status(
    build: &GameServerBuild,
    sets: &[(&GameServerSet, &Members)],
    error: Option<BuildError>,
    now: Timestamp,
) -> BuildStatus {
    let members = || sets.iter().map(|(_, members)| *members);
    let failed = || members().flat_map(|members| members.in_state(State::Unhealthy));
    let budget = crash_budget(build);

    let mut named = budget.named.clone();
    named.retain(|name| failed().any(|server| server.name() == name));
    let room = MAX_NAMED_CRASHES.saturating_sub(named.len());
    let new: Vec<_> = failed()
        .filter(|server| budget.has_yet_to_count(server))
        .take(room)
        .collect();
    named.extend(new.iter().map(|server| server.name().into()));
    let crashes_count = budget.counted.saturating_add(new.len() as u32);

    let is_frozen = budget.is_spent(members());
    let failure = match error.or(is_frozen.then_some(BuildError::TooManyCrashes(crashes_count))) {
        Some(error) => Some((error.reason(), error.to_string())),
        None => sets
            .iter()
            .find_map(|(set, members)| rollup::failure(set, members))
            .map(|(reason, text)| (reason, text.into())),
    };
    let condition = failure.map(|(reason, text)| {
        rollup::replica_failure(reason, &text, &build.status.conditions, now)
    });

    let initializing: u32 = members().map(|members| members.initializing).sum();
    let standing_by = count(sets, |state| {
        matches!(state, State::Ready | State::Reserved)
    });
    BuildStatus {
        current_pending: count(sets, State::is_pending) - initializing,
        current_initializing: initializing + count(sets, |state| state == State::RequestReady),
        current_standing_by: standing_by,
        current_standing_by_ready_desired: format!("{standing_by}/{}", build.spec.standing_by),
        current_active: count(sets, |state| state == State::Allocated),
        crashes_count,
        counted_crashes: named,
        health: Some(if is_frozen {
            BuildHealth::Unhealthy
        } else {
            BuildHealth::Healthy
        }),
        conditions: Vec::from_iter(condition),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use fleetyard_api::{Cause, GameServer};
    use fleetyard_plan::lifecycle;

    use super::*;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    fn with_a_lost_pod_and(crashed: &[&str]) -> Members {
        let mut members = Members::new();
        for (name, cause) in crashed
            .iter()
            .map(|name| (*name, Cause::Crashed))
            .chain([("lost", Cause::Lost)])
        {
            let mut server = GameServer::default();
            server.metadata.name = Some(name.into());
            let server = lifecycle::ended(&server, State::Unhealthy, cause, "", NOW);
            members.update(&server.key(), None, Some(&Arc::new(server)), NOW);
        }
        members
    }

    #[test]
    fn each_crash_counts_once_and_a_lost_pod_never() {
        let mut build = GameServerBuild::default();
        build.spec.crashes_to_mark_unhealthy = Some(3);
        for (crashed, count, health) in [
            (&["a"][..], 1, BuildHealth::Healthy),
            (&["a"], 1, BuildHealth::Healthy),
            (&["b"], 2, BuildHealth::Healthy),
            (&["b", "c"], 3, BuildHealth::Unhealthy),
            (&[], 3, BuildHealth::Unhealthy),
        ] {
            build.status = status(
                &build,
                &[(&GameServerSet::default(), &with_a_lost_pod_and(crashed))],
                None,
                NOW,
            );
            assert_eq!(
                (build.status.crashes_count, build.status.health),
                (count, Some(health))
            );
            assert_eq!(build.status.counted_crashes, crashed);
        }
    }
}
