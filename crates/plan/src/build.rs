//! A GameServerBuild's Fleet, its size, and the count of its crashes.
//!
//! A crash is counted once, through any restart: one status write both raises the count and names
//! the server, and the server's set removes it only after that.

use fleetyard_api::{
    BuildHealth, BuildStatus, Fleet, FleetSpec, GameServer, GameServerBuild, GameServerSet, Meta, Scheduling,
    State, names,
};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use crate::{autoscale::Sizing, demand::Demand, members::Members, rollup};

/// Bounds the status. Further crashes are counted as these servers go.
const MAX_NAMED_CRASHES: usize = 500;

/// Why a build's servers cannot start, where the servers themselves do not show it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Obstacle {
    #[error("a Fleet of the same name is not this build's; delete it, or give the build another name")]
    FleetNameTaken,
    #[error("{0}")]
    MissingRights(String),
    #[error("{0} crashes have reached crashesToMarkUnhealthy; raise or remove that to go on")]
    TooManyCrashes(u32),
}

impl Obstacle {
    fn reason(&self) -> &'static str {
        match self {
            Self::FleetNameTaken => "FleetNameTaken",
            Self::MissingRights(_) => "MissingRights",
            Self::TooManyCrashes(_) => "TooManyCrashes",
        }
    }
}

pub struct Observation<'a> {
    pub build: &'a GameServerBuild,
    /// Those of its Fleet.
    pub sets: Vec<(&'a GameServerSet, &'a Members)>,
}

impl Observation<'_> {
    pub fn replicas(&self, demand: &Demand) -> u32 {
        let spec = &self.build.spec;
        let wanted =
            (demand.allocated + demand.waiting).saturating_add(spec.standing_by.max(demand.forecast));
        demand.unless_asleep(Sizing::new(wanted.min(spec.max).into(), false)).replicas
    }

    /// Whether the build must start and remove nothing. Crashes that are not yet stored count too.
    pub fn is_frozen(&self) -> bool {
        let status = &self.build.status;
        self.build.spec.crashes_to_mark_unhealthy.is_some_and(|limit| {
            let uncounted = self.failed().filter(|server| is_uncounted(status, server));
            uncounted.count() >= limit.saturating_sub(status.crashes_count) as usize
        })
    }

    pub fn count(&self, wanted: impl Fn(State) -> bool) -> u32 {
        self.sets.iter().map(|(_, members)| members.count_where(&wanted)).sum()
    }

    pub fn status(&self, obstacle: Option<Obstacle>, now: Timestamp) -> BuildStatus {
        let (stored, spec) = (&self.build.status, &self.build.spec);
        let mut counted = stored.counted_crashes.clone();
        counted.retain(|name| self.failed().any(|server| server.name() == name));
        let new = self.failed().filter(|server| is_uncounted(stored, server));
        let new: Vec<_> = new.take(MAX_NAMED_CRASHES.saturating_sub(counted.len())).collect();
        counted.extend(new.iter().map(|server| server.name().into()));
        let crashes_count = stored.crashes_count.saturating_add(new.len() as u32);

        let is_frozen = self.is_frozen();
        let obstacle = obstacle.or(is_frozen.then_some(Obstacle::TooManyCrashes(crashes_count)));
        let of_sets = || self.sets.iter().find_map(|(set, members)| rollup::failure(set, members));
        let failure = obstacle
            .map(|it| (it.reason(), it.to_string()))
            .or_else(|| of_sets().map(|(reason, text)| (reason, text.into())));

        let initializing: u32 = self.sets.iter().map(|(_, members)| members.initializing).sum();
        let standing_by = self.count(|state| matches!(state, State::Ready | State::Reserved));
        BuildStatus {
            current_pending: self.count(State::is_pending) - initializing,
            current_initializing: initializing + self.count(|state| state == State::RequestReady),
            current_standing_by: standing_by,
            current_standing_by_ready_desired: format!("{standing_by}/{}", spec.standing_by),
            current_active: self.count(|state| state == State::Allocated),
            crashes_count,
            counted_crashes: counted,
            health: Some(if is_frozen { BuildHealth::Unhealthy } else { BuildHealth::Healthy }),
            conditions: Vec::from_iter(
                failure.map(|(reason, text)| rollup::replica_failure(reason, &text, &stored.conditions, now)),
            ),
        }
    }

    fn failed(&self) -> impl Iterator<Item = &GameServer> {
        self.sets.iter().flat_map(|(_, members)| members.in_state(State::Unhealthy)).map(AsRef::as_ref)
    }
}

/// Of an Unhealthy server. Evictions and lost nodes must not freeze a sound build.
pub(crate) fn is_uncounted(status: &BuildStatus, server: &GameServer) -> bool {
    server.annotation(names::LOST).is_none()
        && !status.counted_crashes.iter().any(|name| name == server.name())
}

/// Distributed, because Thundernetes adds no affinity, and scales down those not yet ready first.
pub fn new_fleet(build: &GameServerBuild, replicas: u32) -> Fleet {
    let template = build.server_template();
    let metadata = ObjectMeta {
        name: build.metadata.name.clone(),
        namespace: build.metadata.namespace.clone(),
        labels: template.metadata.labels.clone(),
        owner_references: Some(vec![build.as_controller()]),
        ..ObjectMeta::default()
    };
    let spec =
        FleetSpec { replicas, scheduling: Some(Scheduling::Distributed), template, ..FleetSpec::default() };
    Fleet { metadata, spec, ..Fleet::default() }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::fixtures::{at, server};

    fn members(servers: impl IntoIterator<Item = GameServer>) -> Members {
        let mut members = Members::new();
        servers
            .into_iter()
            .for_each(|server| members.update(&server.key(), None, Some(&Arc::new(server)), at(0)));
        members
    }

    #[test]
    fn active_servers_add_to_the_idle_ones_up_to_max() {
        let (set, members) =
            (GameServerSet::default(), members(["a", "b"].map(|name| server(name, State::Allocated))));
        for (standing_by, max, replicas) in [(3, 9, 5), (3, 4, 4), (0, 9, 2), (9, 1, 1)] {
            let mut build = GameServerBuild::default();
            (build.spec.standing_by, build.spec.max) = (standing_by, max);
            assert_eq!(
                Observation { build: &build, sets: vec![(&set, &members)] }
                    .replicas(&Demand { allocated: 2, ..Demand::default() }),
                replicas
            );
        }
    }

    #[test]
    fn each_crash_counts_once_and_a_lost_pod_never() {
        let (set, mut build) = (GameServerSet::default(), GameServerBuild::default());
        build.spec.crashes_to_mark_unhealthy = Some(3);
        let mut lost = server("lost", State::Unhealthy);
        lost.metadata.annotations = Some([(names::LOST.into(), "true".into())].into());
        for (crashed, count, is_frozen) in [
            (&["a"][..], 1, false),
            (&["a"], 1, false),
            (&["b"], 2, false),
            (&["b", "c"], 3, true),
            (&[], 3, true),
        ] {
            let members =
                members(crashed.iter().map(|name| server(name, State::Unhealthy)).chain([lost.clone()]));
            let seen = Observation { build: &build, sets: vec![(&set, &members)] };
            assert_eq!(seen.is_frozen(), is_frozen);
            build.status = seen.status(None, at(0));
            assert_eq!(
                (build.status.crashes_count, build.status.counted_crashes.len()),
                (count, crashed.len())
            );
        }
    }
}
