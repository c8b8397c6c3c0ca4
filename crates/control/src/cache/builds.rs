//! What the cache knows of GameServerBuilds. A build and its Fleet have the same key.

use std::sync::Arc;

use fleetyard_api::{Fleet, GameServerBuild, Key, Meta, meaning::Meaning};
use fleetyard_client::{Change, Mirror};
use fleetyard_plan::build::{Observation, Obstacle};

use super::{Cache, Cached};
use crate::{activity::BuildActivity, context::Context};

impl Cache {
    pub fn build_of(&self, fleet: &Fleet) -> Option<&Arc<GameServerBuild>> {
        let owner = fleet.controller::<GameServerBuild>()?;
        self.builds.get(&fleet.key()).filter(|build| build.uid() == owner.uid)
    }

    pub fn observe_build<'a>(&'a self, build: &'a GameServerBuild) -> Observation<'a> {
        let fleet = self.fleets.get(&build.key()).filter(|fleet| self.build_of(fleet).is_some());
        Observation { build, sets: fleet.map(|fleet| self.sets_with_members(fleet)).unwrap_or_default() }
    }

    pub fn has_template_of(&self, fleet: &Fleet, build: &GameServerBuild) -> bool {
        self.meanings.get(fleet.uid()) == self.meanings.get(build.uid())
    }

    /// Whether the Fleet's build has crashed too often, or is gone or going.
    pub fn is_frozen(&self, fleet: &Fleet) -> bool {
        fleet.controller::<GameServerBuild>().is_some()
            && self
                .build_of(fleet)
                .is_none_or(|build| build.is_deleting() || self.observe_build(build).is_frozen())
    }

    pub fn obstacle_of(&self, build: &GameServerBuild) -> Option<Obstacle> {
        if self.fleets.get(&build.key()).is_some_and(|fleet| self.build_of(fleet).is_none()) {
            return Some(Obstacle::FleetNameTaken);
        }
        self.rights_checks.get(&build.key())?.missing.clone().map(Obstacle::MissingRights)
    }

    /// Does nothing unless there is such a build, so that its series go when it does.
    pub fn note_build(&mut self, key: &Key, note: impl FnOnce(&mut BuildActivity)) {
        if self.builds.get(key).is_some() {
            note(self.ledger.activity.builds.entry(key.clone()).or_default());
        }
    }
}

impl Cached for GameServerBuild {
    fn mirror(cache: &mut Cache) -> &mut Mirror<Self> {
        &mut cache.builds
    }

    fn changed(cache: &mut Cache, Change { key, old, new }: Change<Self>, context: &Context) {
        if let Some(new) = new {
            if old.is_none_or(|old| {
                old.spec != new.spec || old.metadata.annotations != new.metadata.annotations
            }) {
                cache.meanings.insert(new.uid().into(), Meaning::of(&new.server_template()));
            }
        } else if let Some(old) = old {
            cache.meanings.remove(old.uid());
            cache.rights_checks.remove(&key);
            cache.ledger.activity.builds.remove(&key);
            cache.holders.doubt();
        }
        cache.wake_family(&key, context);
    }
}
