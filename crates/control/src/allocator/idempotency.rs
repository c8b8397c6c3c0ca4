//! Gives a request that is repeated, by its id or by its session, the server that it got before.
//!
//! The key is stored in the allocation's own write. Requests with one key run one after another on the
//! leader, which is why no other replica serves them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use data_encoding::HEXLOWER;
use fleetyard_api::{GameServer, Key, Meta, Session, names, options::RequestId};
use fleetyard_plan::allocation::served_requests;
use parking_lot::Mutex;
use ring::digest::{SHA256, digest};
use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};

use crate::index::unlink;

/// Among a million live ids, two share this much of a digest with a chance below one in 10¹².
const DIGEST_BYTES: usize = 10;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct IdempotencyKey {
    pub scope: IdScope,
    id: String,
}

/// The servers among which an id is unique.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum IdScope {
    Namespace(String),
    Group(String),
}

impl IdempotencyKey {
    pub fn of_request(namespace: &str, id: &RequestId) -> Self {
        let digest = digest(&SHA256, id.0.as_bytes());
        Self::of_digest(
            namespace,
            &HEXLOWER.encode(&digest.as_ref()[..DIGEST_BYTES]),
        )
    }

    /// No request's own id can be the same, as it would be too long.
    pub fn of_match(name: &Key, purpose: &str) -> Self {
        Self::of_request(
            &name.namespace,
            &RequestId(format!("{purpose:>256}/{}", name.name)),
        )
    }

    pub fn of_session(session: Session<'_>) -> Self {
        Self {
            scope: IdScope::Group(session.group.into()),
            id: session.id.to_lowercase(),
        }
    }

    /// Returns the key that no request has. Its guard is held while the scope's servers are read.
    pub fn for_reading(scope: IdScope) -> Self {
        Self {
            scope,
            id: String::new(),
        }
    }

    fn of_digest(namespace: &str, digest: &str) -> Self {
        Self {
            scope: IdScope::Namespace(namespace.into()),
            id: digest.into(),
        }
    }

    /// What a server stores of a request's id.
    pub(super) fn request_digest(&self) -> Option<&str> {
        matches!(self.scope, IdScope::Namespace(_)).then_some(&self.id)
    }
}

/// Which server in use was allocated with which key.
#[derive(Default)]
pub struct Holders {
    servers: BTreeMap<IdempotencyKey, BTreeSet<Key>>,
    /// The scopes whose servers have been read from the API since the last doubt.
    verified: BTreeSet<IdScope>,
    doubts: u64,
}

/// Shows that a scope was found unverified, and when.
pub struct Unverified {
    scope: IdScope,
    doubts: u64,
}

impl Holders {
    pub(super) fn of(&self, key: &IdempotencyKey) -> impl Iterator<Item = &Key> {
        self.servers.get(key).into_iter().flatten()
    }

    pub(super) fn update(
        &mut self,
        server: &Key,
        old: Option<&GameServer>,
        new: Option<&GameServer>,
    ) {
        let old = old.filter(|server| server.is_busy());
        let new = new.filter(|server| server.is_busy());
        if let Some(session) = old.and_then(Session::of) {
            unlink(
                &mut self.servers,
                &IdempotencyKey::of_session(session),
                server,
            );
        }
        if let Some(session) = new.and_then(Session::of) {
            self.servers
                .entry(IdempotencyKey::of_session(session))
                .or_default()
                .insert(server.clone());
        }

        // A server can have a thousand ids, and most changes leave them alone.
        let [before, after] = [old, new].map(|server| server?.annotation(names::SERVED_REQUESTS));
        if before == after {
            return;
        }
        let had: BTreeSet<_> = old.into_iter().flat_map(served_requests).collect();
        let has: BTreeSet<_> = new.into_iter().flat_map(served_requests).collect();
        for digest in had.difference(&has) {
            unlink(
                &mut self.servers,
                &IdempotencyKey::of_digest(&server.namespace, digest),
                server,
            );
        }
        for digest in has.difference(&had) {
            self.servers
                .entry(IdempotencyKey::of_digest(&server.namespace, digest))
                .or_default()
                .insert(server.clone());
        }
    }

    /// Records that there may be a write which the index does not show: another leader's, or one with no
    /// clear outcome.
    pub(super) fn doubt(&mut self) {
        self.verified.clear();
        self.doubts += 1;
    }

    /// Returns `None` if the index can be trusted to show every holder in the scope.
    pub fn unverified(&self, scope: &IdScope) -> Option<Unverified> {
        (!self.verified.contains(scope)).then(|| Unverified {
            scope: scope.clone(),
            doubts: self.doubts,
        })
    }

    /// Records that the scope's servers have been read. That counts only if no doubt came meanwhile.
    pub fn verify(&mut self, read: Unverified) {
        if read.doubts == self.doubts {
            self.verified.insert(read.scope);
        }
    }
}

/// A lock for each key that is in use. They have a lock of their own, because a guard can be dropped
/// while the allocator's is held.
#[derive(Clone, Default)]
pub struct Guards(Arc<Mutex<BTreeMap<IdempotencyKey, Arc<AsyncMutex<()>>>>>);

/// While this is held, no other request of this replica can give the key to a server.
pub struct IdempotencyGuard {
    guards: Guards,
    key: IdempotencyKey,
    /// This is `None` while it is being waited for.
    held: Option<OwnedMutexGuard<()>>,
}

impl Guards {
    /// Waits behind those that asked for the key earlier.
    pub async fn acquire(&self, key: IdempotencyKey) -> IdempotencyGuard {
        let lock = self.0.lock().entry(key.clone()).or_default().clone();
        // It is made before the wait, so that its drop also cleans up after one that is given up.
        let mut guard = IdempotencyGuard {
            guards: self.clone(),
            key,
            held: None,
        };
        guard.held = Some(lock.lock_owned().await);
        guard
    }

    /// Resolves once every guard that is held now has been dropped.
    pub async fn released(&self) {
        let keys: Vec<_> = self.0.lock().keys().cloned().collect();
        for key in keys {
            self.acquire(key).await;
        }
    }
}

impl IdempotencyGuard {
    pub fn key(&self) -> &IdempotencyKey {
        &self.key
    }
}

impl Drop for IdempotencyGuard {
    fn drop(&mut self) {
        self.held = None;
        let mut locks = self.guards.0.lock();
        if locks
            .get(&self.key)
            .is_some_and(|lock| Arc::strong_count(lock) == 1)
        {
            locks.remove(&self.key);
        }
    }
}
