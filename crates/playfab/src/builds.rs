//! The builds that exist, and what passes between them and the controller.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use fleetyard_api::{Clock, GameServer, GameServerBuild, Key, Meta, kind::Kind, names};
use fleetyard_client::{Change, Failure, Mirror, Queue, Scope, Update};
use fleetyard_control::{Controller, FleetOwner, Outcome, OwnedFleets};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{activity::BuildActivity, fleet};

pub struct Builds {
    /// This is held while a policy is set or used, so that a build and its policy are always of one version.
    pub(crate) mirror: Mutex<Mirror<GameServerBuild>>,
    /// There is an entry for each build, so that its series go when it does. It is `None` until something happens.
    pub(crate) activity: Mutex<BTreeMap<Key, Option<BuildActivity>>>,
    pub(crate) fleet_queue: Queue,
    pub(crate) status_queue: Queue,
    is_synced: watch::Sender<bool>,
    clock: Clock,
}

impl Builds {
    /// The result goes into the controller's settings, as the owner of Fleets.
    pub fn new(clock: Clock) -> Arc<Self> {
        Arc::new(Self {
            mirror: Mutex::default(),
            activity: Mutex::default(),
            fleet_queue: Queue::default(),
            status_queue: Queue::default(),
            is_synced: watch::Sender::new(false),
            clock,
        })
    }

    /// Keeps the controller told of every build, until dropped. Every replica does this.
    pub async fn follow(&self, controller: &Controller) {
        let fleets = controller.owned_fleets();
        let trim = |build: &mut GameServerBuild| build.metadata.managed_fields = None;
        let report = |update: Update<GameServerBuild>| {
            self.update(&fleets, |mirror| mirror.apply(update));
            self.is_synced.send_replace(true);
        };
        fleets.api().follow(&Scope::default(), trim, report).await
    }

    pub fn keys(&self) -> Vec<Key> {
        self.mirror
            .lock()
            .iter()
            .map(|(key, _)| key.clone())
            .collect()
    }

    /// Reads a build again from the API. Returns whether `known` is still its latest version.
    pub(crate) async fn refresh(
        &self,
        fleets: &OwnedFleets,
        known: &GameServerBuild,
    ) -> Result<bool, Failure> {
        let found = fleets.api().get::<GameServerBuild>(&known.key()).await?;
        let is_latest = found
            .as_ref()
            .is_some_and(|found| found.revision() == known.revision());
        self.update(fleets, |mirror| match found {
            Some(found) => mirror.remember(found),
            None => mirror.forget(known),
        });
        Ok(is_latest)
    }

    pub(crate) async fn change_status(
        &self,
        fleets: &OwnedFleets,
        old: &GameServerBuild,
        new: &GameServerBuild,
    ) -> Result<(), Failure> {
        let outcome = fleets.api().change_status(old, new).await;
        if outcome.as_ref().is_err_and(Failure::is_stale) {
            self.refresh(fleets, old).await.ok();
        }
        outcome.map(|written| self.update(fleets, |mirror| mirror.remember(written)))
    }

    /// Does nothing unless there is such a build.
    pub(crate) fn note(&self, build: &Key, note: impl FnOnce(&mut BuildActivity)) {
        if let Some(activity) = self.activity.lock().get_mut(build) {
            note(activity.get_or_insert_default());
        }
    }

    fn update(
        &self,
        fleets: &OwnedFleets,
        edit: impl FnOnce(&mut Mirror<GameServerBuild>) -> Vec<Change<GameServerBuild>>,
    ) {
        let mut mirror = self.mirror.lock();
        for Change { key, new, .. } in edit(&mut mirror) {
            if new.is_some() {
                self.activity.lock().entry(key.clone()).or_default();
            } else {
                self.activity.lock().remove(&key);
                // The loops have state of their own to drop.
                self.wake(&key);
            }
            fleets.set_policy(&key, new.as_deref().map(fleet::policy));
        }
    }
}

#[async_trait]
impl FleetOwner for Builds {
    fn kind(&self) -> Kind {
        Kind::GameServerBuild
    }

    async fn synced(&self) {
        self.is_synced
            .subscribe()
            .wait_for(|is_synced| *is_synced)
            .await
            .ok();
    }

    fn wake(&self, build: &Key) {
        self.fleet_queue.push(build);
        self.status_queue.push(build);
    }

    fn server_changed(&self, old: Option<&GameServer>, new: &GameServer) {
        if let Some(build) = new.label(names::BUILD_NAME_LABEL) {
            self.note(&new.key().sibling(build), |activity| {
                activity.server_changed(old, new, self.clock.now())
            });
        }
    }

    fn session_answered(&self, build: &Key, outcome: &Outcome) {
        self.note(build, |activity| activity.session_answered(outcome));
    }
}
