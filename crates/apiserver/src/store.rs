//! The embedded API's objects: in memory for reading, and on a disk so that they outlive the process.
//!
//! # Flow
//!
//! 1. A caller hands [`Store::write`] the new object and the version that it replaces.
//! 2. The one [`Committer`] takes every write that is waiting, refuses those whose version is no
//!    longer current, and gives each of the others the next version.
//! 3. It stores them in one transaction. Writes that arrive meanwhile share the next one.
//! 4. Only then does it show them to readers and watchers, and answer their callers.
//!
//! # Guarantees
//!
//! - A write that was answered with success, or that any reader has seen, survives a power cut.
//! - Of two writes that replace one version, at most one succeeds.
//! - Versions only rise, across restarts too, and watchers see changes in that order.
//! - If a commit fails, its writes are refused, and the next commit undoes whatever of it was stored.
//!
//! # Assumptions
//!
//! - No other process has the disk open. The data directory's lock sees to that.
//! - The disk keeps what it has reported as flushed.
//! - Events may be lost. They take versions, but are kept in memory only.

mod committer;
pub mod disk;
mod stored;
mod watchers;

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use fleetyard_api::{Key, Revision, kind::Kind};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;
use tokio::sync::{Notify, mpsc};

pub use self::{
    committer::{Committer, Write, WriteError},
    stored::Stored,
    watchers::{Change, Mailbox},
};
use self::{
    disk::{Contents, Disk, DiskError},
    watchers::Watchers,
};

/// Events are kept in memory only, and the oldest make way for new ones.
const MAX_EVENTS: usize = 10_000;

pub type Address = (Kind, Key);

/// What the disk knows an object by.
pub fn record_name(kind: Kind, key: &Key) -> String {
    format!("{}/{key}", kind.resource())
}

#[derive(Clone)]
pub struct Store {
    state: Arc<Mutex<State>>,
    writes: mpsc::Sender<committer::Submission>,
    /// Signalled when [`State::to_collect`] has gained an entry.
    pub collector_wakeup: Arc<Notify>,
}

#[derive(Default)]
pub struct State {
    objects: BTreeMap<Address, Arc<Stored>>,
    /// These are the objects that each owner has, by the owner's uid.
    dependents: BTreeMap<String, BTreeSet<Address>>,
    /// Objects that garbage collection should look at.
    pub to_collect: BTreeSet<Address>,
    events_by_age: VecDeque<Key>,
    pub watchers: Watchers,
    pub revision: Revision,
}

impl Store {
    pub fn open<D: Disk>(contents: Contents, disk: D) -> Result<(Self, Committer<D>), DiskError> {
        let revision = contents.revision_limit.max(1);
        let mut state = State {
            revision,
            watchers: Watchers::starting_at(revision),
            ..State::default()
        };
        for json in contents.objects {
            let damaged = |error: serde_json::Error| DiskError::Damaged(error.to_string());
            let object: Value = serde_json::from_slice(&json).map_err(damaged)?;
            let text = |field: &str| object[field].as_str().unwrap_or_default();
            let kind = Kind::find(text("apiVersion"), text("kind")).ok_or_else(|| {
                DiskError::Damaged(format!(
                    "it holds an object of the unknown kind {:?}",
                    text("kind")
                ))
            })?;
            let stored = Stored::new(kind, &object, json).map_err(damaged)?;
            state.to_collect.insert(stored.address());
            state.insert(Arc::new(stored));
        }
        let (writes, submissions) = mpsc::channel(committer::QUEUE);
        let store = Self {
            state: Arc::new(Mutex::new(state)),
            writes,
            collector_wakeup: Arc::default(),
        };
        Ok((store.clone(), Committer::new(store, disk, submissions)))
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub fn get(&self, kind: Kind, key: &Key) -> Option<Arc<Stored>> {
        self.lock().get(kind, key).cloned()
    }
}

impl State {
    pub fn get(&self, kind: Kind, key: &Key) -> Option<&Arc<Stored>> {
        self.objects.get(&(kind, key.clone()))
    }

    /// The objects of a kind in one namespace, or in all if it is empty.
    pub fn scan<'a>(
        &'a self,
        kind: Kind,
        namespace: &'a str,
    ) -> impl Iterator<Item = &'a Arc<Stored>> {
        let from_here = self
            .objects
            .range((kind, Key::new(namespace, ""))..)
            .map(|(_, stored)| stored);
        from_here.take_while(move |stored| {
            stored.kind == kind && (namespace.is_empty() || *stored.key.namespace == *namespace)
        })
    }

    pub fn dependents_of(&self, owner: &Stored) -> impl Iterator<Item = &Arc<Stored>> {
        self.dependents
            .get(&*owner.uid)
            .into_iter()
            .flatten()
            .filter_map(|address| self.objects.get(address))
    }

    /// Where the owner would be, if it is of a kind that is kept here.
    pub fn address_of_owner(dependent: &Stored, owner: &OwnerReference) -> Option<Address> {
        let kind = Kind::find(&owner.api_version, &owner.kind)?;
        Some((
            kind,
            Key::new(
                if kind.is_namespaced() {
                    &dependent.key.namespace
                } else {
                    ""
                },
                &owner.name,
            ),
        ))
    }

    fn publish(&mut self, new: Arc<Stored>, removed: bool) {
        let old = if removed {
            self.remove(&new.address())
        } else {
            self.insert(new.clone())
        };
        self.revision = new.revision;
        self.queue_for_collection(old.as_deref(), &new, removed);
        if new.kind == Kind::Event && old.is_none() {
            self.events_by_age.push_back(new.key.clone());
            if let Some(oldest) = (self.events_by_age.len() > MAX_EVENTS)
                .then(|| self.events_by_age.pop_front())
                .flatten()
            {
                self.remove(&(Kind::Event, oldest));
            }
        }
        self.watchers
            .announce(Arc::new(Change { old, new, removed }));
    }

    /// Notes the objects that this write may have left without an owner, or with nothing to wait for.
    fn queue_for_collection(&mut self, old: Option<&Stored>, new: &Stored, removed: bool) {
        let began_deleting = new.is_deleting() && !old.is_some_and(Stored::is_deleting);
        let owners_changed =
            old.is_none_or(|old| old.meta.owner_references != new.meta.owner_references);
        if removed || began_deleting {
            self.to_collect.extend(
                self.dependents
                    .get(&*new.uid)
                    .into_iter()
                    .flatten()
                    .cloned(),
            );
        }
        // A label can keep a set from being collected.
        let is_relabelled = new.kind == Kind::GameServerSet
            && old.is_some_and(|old| old.meta.labels != new.meta.labels);
        if !removed && (began_deleting || owners_changed || is_relabelled) {
            self.to_collect.insert(new.address());
        }
        if let Some(old) = old.filter(|_| removed || owners_changed) {
            let owners = old
                .meta
                .owner_references
                .iter()
                .filter_map(|owner| Self::address_of_owner(old, owner));
            let waiting = owners.chain([(Kind::Namespace, Key::new("", &old.key.namespace))]);
            self.to_collect.extend(waiting.filter(|address| {
                self.objects
                    .get(address)
                    .is_some_and(|found| found.is_deleting())
            }));
        }
    }

    /// Returns the version that it replaces.
    fn insert(&mut self, new: Arc<Stored>) -> Option<Arc<Stored>> {
        let old = self.objects.insert(new.address(), new.clone());
        if old
            .as_ref()
            .is_none_or(|old| old.meta.owner_references != new.meta.owner_references)
        {
            old.iter().for_each(|old| self.disown(old));
            for owner in &new.meta.owner_references {
                self.dependents
                    .entry(owner.uid.clone())
                    .or_default()
                    .insert(new.address());
            }
        }
        old
    }

    fn remove(&mut self, address: &Address) -> Option<Arc<Stored>> {
        self.objects.remove(address).inspect(|old| self.disown(old))
    }

    fn disown(&mut self, old: &Stored) {
        for owner in &old.meta.owner_references {
            if self
                .dependents
                .get_mut(&owner.uid)
                .is_some_and(|all| all.remove(&old.address()) && all.is_empty())
            {
                self.dependents.remove(&owner.uid);
            }
        }
    }
}
