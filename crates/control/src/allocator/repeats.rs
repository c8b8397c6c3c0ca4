//! Gives a request that is repeated, by its id or by its session, the server that it got before.
//!
//! The identity is stored in the allocation's own write. Requests with one identity take turns on
//! the leader, which is why no other replica serves them.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::ControlFlow,
    sync::Arc,
    time::Duration,
};

use fleetyard_api::{AllocationState, AllocationStatus, GameServer, Key, Meta, names, options};
use fleetyard_client::Scope;
use fleetyard_plan::allocation::served_requests;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::{
    sync::{Mutex as Gate, OwnedMutexGuard},
    time::{Instant, timeout_at},
};

use super::{AllocationError, Answer};
use crate::{
    cache::{Cache, Cached, unlink},
    context::Context,
};

/// How long a repeat waits for its turn, beyond any wait of its own. The first may be waiting too.
/// Another cluster that asks must hear of that before it gives up on this one.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    realm: Realm,
    /// Empty for the turn to read the realm's servers.
    id: String,
}

/// Where an id is unique.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Realm {
    Namespace(String),
    Build(String),
}

impl Identity {
    pub fn request(namespace: &str, digest: String) -> Self {
        Self { realm: Realm::Namespace(namespace.into()), id: digest }
    }

    pub fn session(build_id: &str, id: &str) -> Self {
        Self { realm: Realm::Build(build_id.into()), id: id.to_lowercase() }
    }
}

/// Which server in use has which identity.
#[derive(Default)]
pub struct Holders {
    servers: BTreeMap<Identity, BTreeSet<Key>>,
    /// Realms whose servers have been read from the source, since a write that the cache may not
    /// show: another leader's, or one with no clear outcome.
    verified: BTreeSet<Realm>,
    doubts: u64,
}

impl Holders {
    pub fn update(&mut self, key: &Key, old: Option<&GameServer>, new: Option<&GameServer>) {
        let [old, new] = [old, new].map(|server| server.filter(|server| server.is_busy()));
        let [was, is] = [old, new].map(|server| {
            Some(Identity::session(
                server?.label(names::BUILD_ID_LABEL)?,
                server?.annotation(options::SESSION_ID.key())?,
            ))
        });
        let [had, has] =
            [old, new].map(|server| server.into_iter().flat_map(served_requests).collect::<BTreeSet<_>>());
        let request = |digest: &&str| Identity::request(&key.namespace, (*digest).into());

        for ended in had.difference(&has).map(request).chain(was) {
            unlink(&mut self.servers, &ended, key);
        }
        for held in has.difference(&had).map(request).chain(is) {
            self.servers.entry(held).or_default().insert(key.clone());
        }
    }

    pub fn doubt(&mut self) {
        self.verified.clear();
        self.doubts += 1;
    }
}

/// It has a lock of its own, because a turn can end while the cache's is held.
#[derive(Clone, Default)]
pub struct Turns(Arc<Mutex<BTreeMap<Identity, Arc<Gate<()>>>>>);

/// A place in the queue for one identity, and then the turn itself.
pub struct Turn {
    turns: Turns,
    identity: Identity,
    held: Option<OwnedMutexGuard<()>>,
}

impl Turns {
    /// Resolves once the requests that have a turn now have ended it.
    pub async fn ended(&self) {
        let identities: Vec<_> = self.0.lock().keys().cloned().collect();
        for identity in identities {
            self.take(identity).await;
        }
    }

    async fn take(&self, identity: Identity) -> Turn {
        let gate = self.0.lock().entry(identity.clone()).or_default().clone();
        let mut guard = Turn { turns: self.clone(), identity, held: None };
        guard.held = Some(gate.lock_owned().await);
        guard
    }
}

impl Turn {
    pub fn identity(&self) -> &Identity {
        &self.identity
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.held = None;
        let mut gates = self.turns.0.lock();
        if gates.get(&self.identity).is_some_and(|gate| Arc::strong_count(gate) == 1) {
            gates.remove(&self.identity);
        }
    }
}

/// Goes on with a turn if no server has the identity: no other request can give it to one while that
/// is held. `deadline` is when the request's own wait ends.
pub async fn begin(
    context: &Context,
    identity: Identity,
    deadline: Option<Instant>,
) -> ControlFlow<Answer, Arc<Turn>> {
    let limit = deadline.unwrap_or_else(Instant::now) + PATIENCE;
    let Ok(guard) = timeout_at(limit, context.turns.take(identity.clone())).await else {
        return ControlFlow::Break(Ok(AllocationStatus::empty(AllocationState::Contention)));
    };
    if let Err(error) = verify(context, &identity.realm).await {
        return ControlFlow::Break(Err(error));
    }
    let earlier = holder(context, &context.cache.lock(), &identity);
    earlier.map_or_else(|| ControlFlow::Continue(guard.into()), |status| ControlFlow::Break(Ok(status)))
}

async fn verify(context: &Context, realm: &Realm) -> Result<(), AllocationError> {
    let open_doubt = || {
        let cache = context.cache.lock();
        let doubt = (!cache.holders.verified.contains(realm)).then_some(cache.holders.doubts);
        if cache.is_leading { Ok(doubt) } else { Err(AllocationError::NotLeading) }
    };
    if open_doubt()?.is_none() {
        return Ok(());
    }
    let _only_reader = context.turns.take(Identity { realm: realm.clone(), id: String::new() }).await;
    let Some(doubt) = open_doubt()? else { return Ok(()) };

    let scope = match realm {
        Realm::Namespace(name) => Scope { namespace: name.clone(), ..Scope::default() },
        Realm::Build(id) => Scope { labels: format!("{}={id}", names::BUILD_ID_LABEL), ..Scope::default() },
    };
    let listed = context.api.list(&scope, GameServer::trim).await;
    let (servers, _) = listed.map_err(|failure| AllocationError::Unreachable(failure.to_string()))?;
    // Made-up namespaces must not add up.
    let is_real = !servers.is_empty();
    servers.into_iter().for_each(|server| context.remember(server));
    let holders = &mut context.cache.lock().holders;
    if is_real && holders.doubts == doubt {
        holders.verified.insert(realm.clone());
    }
    Ok(())
}

/// A server that is known to be dead is not handed out, not even again.
pub(super) fn holder(context: &Context, cache: &Cache, identity: &Identity) -> Option<AllocationStatus> {
    let servers = cache.holders.servers.get(identity)?.iter().filter_map(|key| cache.servers.get(key));
    let is_alive = |server: &GameServer| {
        server.dev_address().is_some()
            || context.runtime.observe(&server.key()).is_some_and(|instance| instance.ending.is_none())
    };
    // If a write landed after its request had failed, the repeat's is the later.
    let stamp = |server: &GameServer| server.annotation(names::LAST_ALLOCATED)?.parse::<Timestamp>().ok();
    servers
        .filter(|server| is_alive(server))
        .max_by_key(|server| stamp(server))
        .map(|server| AllocationStatus::allocated(server))
}
