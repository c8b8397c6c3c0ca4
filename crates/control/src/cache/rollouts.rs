//! How each Fleet's rollout stands.

use std::{cmp::Reverse, sync::Arc};

use fleetyard_api::{Fleet, FleetStatus, GameServerSet, Meta};
use fleetyard_plan::{progress::Progress, rollup};
use jiff::Timestamp;

use super::Cache;

/// A Fleet's sets, and the replicas that each should have next.
pub struct Rollout {
    pub active: Option<Arc<GameServerSet>>,
    pub active_target: u32,
    pub old: Vec<(Arc<GameServerSet>, u32)>,
    /// The position of the old set that must stay even if it is empty.
    pub fallback: Option<usize>,
}

impl Cache {
    pub fn rollout(&self, fleet: &Fleet) -> Rollout {
        let (active, progress) = (self.active_set(fleet), self.progress(fleet));
        let targets = progress.targets();
        Rollout {
            active: active.cloned(),
            active_target: targets.active,
            old: self.old_sets(fleet).cloned().zip(targets.old).collect(),
            fallback: progress.fallback(),
        }
    }

    /// The Fleet's counts and totals.
    pub fn summary(&self, fleet: &Fleet) -> FleetStatus {
        let counted = self.usage.get(&fleet.key()).map_or(0, |usage| usage.allocations);
        FleetStatus {
            allocations: counted.max(fleet.status.allocations),
            ..rollup::summarize(&self.sets_with_members(fleet), &fleet.status, self.ambient.now())
        }
    }

    /// What the Fleet's status should say.
    pub fn fleet_status(&self, fleet: &Fleet) -> FleetStatus {
        let mut status = self.summary(fleet);
        status.conditions.extend(self.progress(fleet).conditions());
        status.observed_generation = fleet.metadata.generation;
        status
    }

    /// When the Fleet's status will change if nothing else does.
    pub fn progress_deadline(&self, fleet: &Fleet) -> Option<Timestamp> {
        self.progress(fleet).deadline()
    }

    /// Of two sets with the Fleet's template, the older one.
    pub fn active_set(&self, fleet: &Fleet) -> Option<&Arc<GameServerSet>> {
        let current = self.sets_of(fleet).filter(|set| {
            !set.is_deleting() && self.meanings.get(set.uid()) == self.meanings.get(fleet.uid())
        });
        current.min_by_key(|set| (&set.metadata.creation_timestamp, Reverse(set.spec.replicas)))
    }

    fn old_sets(&self, fleet: &Fleet) -> impl Iterator<Item = &Arc<GameServerSet>> {
        let active = self.active_set(fleet).map(|set| set.uid());
        self.sets_of(fleet).filter(move |set| Some(set.uid()) != active)
    }

    fn progress<'a>(&'a self, fleet: &'a Fleet) -> Progress<'a> {
        let with_members = |set: &'a Arc<GameServerSet>| (&**set, self.members(set));
        Progress {
            fleet,
            desired: self.intended_replicas(fleet),
            is_asleep: self.scaler_of(fleet).is_some_and(|scaler| self.is_asleep(&fleet.key(), scaler)),
            active: self.active_set(fleet).map(with_members),
            old: self.old_sets(fleet).map(with_members).collect(),
            now: self.ambient.now(),
        }
    }
}
