//! What every loop shares, and writes that the cache remembers.

use fleetyard_api::{ambient::Ambient, features::Features};
use fleetyard_client::{Api, Change, Failure, Mirror, Scope, Shelf};
use parking_lot::Mutex;
use std::sync::{Arc, Weak};
use tokio::sync::{Notify, Semaphore};

use crate::{
    Queue, Runtime, Traffic,
    allocator::repeats::Turns,
    cache::{Cache, Cached},
    events::Recorder,
};

pub struct Context {
    /// For starting tasks from where there is only a reference.
    pub this: Weak<Self>,
    pub api: Api,
    pub runtime: Arc<dyn Runtime>,
    pub ambient: Ambient,
    pub features: Features,
    pub shelf: Shelf,
    pub cache: Mutex<Cache>,
    pub queues: Queues,
    pub events: Recorder,
    /// A permit for each allocation that may be under way.
    pub allocation_slots: Semaphore,
    pub turns: Turns,
    /// A permit for each failed server whose log is being read.
    pub log_readers: Semaphore,
    /// Signalled when the cache has taken in a list.
    pub listed: Notify,
    pub traffic: Arc<Mutex<Traffic>>,
}

/// Servers are queued in [`Runtime::changes`].
#[derive(Default)]
pub struct Queues {
    pub sets: Queue,
    pub fleets: Queue,
    pub autoscalers: Queue,
    pub builds: Queue,
    pub outlooks: Queue,
    pub records: Queue,
    pub build_statuses: Queue,
    pub set_statuses: Queue,
    pub fleet_statuses: Queue,
    pub autoscaler_statuses: Queue,
}

impl Context {
    /// Keeps the cache's copy of one kind current.
    pub async fn follow<K: Cached>(&self) {
        let report = |update| {
            let is_list = matches!(update, fleetyard_client::Update::Listed(..));
            self.update(|mirror: &mut Mirror<K>| mirror.apply(update));
            if is_list {
                self.listed.notify_waiters();
            }
        };
        self.api.follow(&Scope::default(), K::trim, report).await
    }

    pub async fn create<K: Cached>(&self, object: &K) -> Result<(), Failure> {
        self.api.create_settled(object).await.map(|created| self.remember(created))
    }

    pub async fn change<K: Cached>(&self, old: &K, new: &K) -> Result<(), Failure> {
        self.learn(old, self.api.change(old, new).await.map(Some)).await
    }

    pub async fn change_status<K: Cached>(&self, old: &K, new: &K) -> Result<(), Failure> {
        self.learn(old, self.api.change_status(old, new).await.map(Some)).await
    }

    pub async fn delete<K: Cached>(&self, object: &K) -> Result<(), Failure> {
        let held = self.api.delete(object).await;
        if matches!(held, Ok(None)) {
            self.forget(object);
        }
        self.learn(object, held).await
    }

    /// Reads an object again from the API, so that the next decision does not wait for the watch.
    pub async fn refresh<K: Cached>(&self, known: &K) -> Result<Option<K>, Failure> {
        let found = self.api.get::<K>(&known.key()).await?;
        match &found {
            Some(found) => self.remember(found.clone()),
            None => self.forget(known),
        }
        Ok(found)
    }

    pub fn remember<K: Cached>(&self, mut object: K) {
        object.trim();
        self.update(|mirror| mirror.remember(object));
    }

    /// In whole days.
    pub fn node_age(&self, node: &str) -> i64 {
        self.runtime
            .node_since(node)
            .map_or(0, |since| self.ambient.now().duration_since(since).as_hours() / 24)
    }

    async fn learn<K: Cached>(&self, old: &K, outcome: Result<Option<K>, Failure>) -> Result<(), Failure> {
        if outcome.as_ref().is_err_and(Failure::is_stale) {
            self.refresh(old).await.ok();
        }
        if let Some(written) = outcome? {
            self.remember(written);
        }
        Ok(())
    }

    fn forget<K: Cached>(&self, gone: &K) {
        self.update(|mirror| mirror.forget(gone));
    }

    fn update<K: Cached>(&self, edit: impl FnOnce(&mut Mirror<K>) -> Vec<Change<K>>) {
        let mut cache = self.cache.lock();
        for change in edit(K::mirror(&mut cache)) {
            K::changed(&mut cache, change, self);
        }
    }
}
