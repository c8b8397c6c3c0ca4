//! Which servers each World has, which Worlds each Fleet has, and the ports that sleeping worlds keep.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fleetyard_api::{GameServer, Key, Meta, State, World};
use fleetyard_client::{Change, Mirror};
use fleetyard_plan::{instance::Blocker, members::allocated_at};
use jiff::Timestamp;

use super::{Index, Indexed, Transition, unlink};

#[derive(Default)]
pub(super) struct WorldLinks {
    servers: BTreeMap<Key, BTreeSet<Key>>,
    /// This has only the worlds that are not at rest, as no change of a Fleet matters to the others.
    by_fleet: BTreeMap<Key, BTreeSet<Key>>,
    /// What keeps each of those servers from starting or from serving.
    blockers: BTreeMap<Key, Blocker>,
    /// When each world's match began, by the uid of its Fleet, the digest of its template, and its server.
    beginnings: BTreeMap<(String, String), BTreeMap<Key, Timestamp>>,
}

impl WorldLinks {
    pub fn follow_server(&mut self, Change { key, old, new }: &Change<GameServer>) {
        let origin = |server: &GameServer| {
            server
                .world_build()
                .map(|build| (build.fleet_uid, build.template))
        };
        if let Some((old, world)) = old.as_ref().and_then(|old| Some((old, old.world()?))) {
            unlink(&mut self.servers, &world, key);
            if new.is_none() {
                self.blockers.remove(key);
            }
            if let Some(origin) = origin(old)
                && let Some(awake) = self.beginnings.get_mut(&origin)
                && awake.remove(key).is_some()
                && awake.is_empty()
            {
                self.beginnings.remove(&origin);
            }
        }
        if let Some((new, world)) = new.as_ref().and_then(|new| Some((new, new.world()?))) {
            self.servers.entry(world).or_default().insert(key.clone());
            if let Some(origin) = origin(new).filter(|_| new.effective_state() == State::Allocated)
            {
                self.beginnings
                    .entry(origin)
                    .or_default()
                    .insert(key.clone(), allocated_at(new));
            }
        }
    }

    pub fn beginnings(&self, fleet_uid: &str, digest: &str) -> Option<&BTreeMap<Key, Timestamp>> {
        self.beginnings.get(&(fleet_uid.into(), digest.into()))
    }
}

impl Indexed for World {
    fn mirror(index: &mut Index) -> &mut Mirror<Self> {
        &mut index.worlds
    }

    fn trim(&mut self) {
        self.metadata.managed_fields = None;
        self.spec.env.shrink_to_fit();
        self.status.ports.shrink_to_fit();
    }

    fn reindex(index: &mut Index, change: Change<Self>, _: Timestamp) -> Transition {
        let Change { key, old, new } = &change;
        let by_fleet = &mut index.world_links.by_fleet;
        if let Some(old) = old {
            unlink(by_fleet, &old.fleet_key(), key);
        }
        if let Some(new) = new
            .as_ref()
            .filter(|new| new.is_wanted() || new.status.holder.is_some())
        {
            by_fleet
                .entry(new.fleet_key())
                .or_default()
                .insert(key.clone());
        }
        let keeper = new.iter().filter(|_| index.ports.is_exclusive());
        let kept = keeper
            .flat_map(|new| &new.status.ports)
            .map(|port| port.port)
            .collect();
        // No server's name has a slash.
        index
            .ports
            .book_numbers(&key.sibling(&format!("world/{}", key.name)), kept);
        Transition::World(change)
    }
}

impl Index {
    /// The servers that a World of this name owns, or once owned.
    pub fn servers_of_world(&self, world: &Key) -> impl Iterator<Item = &Arc<GameServer>> {
        let keys = self.world_links.servers.get(world).into_iter().flatten();
        keys.filter_map(|key| self.servers.get(key))
    }

    /// Records what keeps a world's server from serving, or that nothing does. Returns whether that is news.
    pub fn note_world_blocker(&mut self, server: &GameServer, blocker: Option<Blocker>) -> bool {
        let (key, blockers) = (server.key(), &mut self.world_links.blockers);
        let before = match blocker.clone().filter(|_| self.servers.get(&key).is_some()) {
            Some(blocker) => blockers.insert(key, blocker),
            None => blockers.remove(&key),
        };
        before != blocker
    }

    pub fn world_blocker(&self, server: &Key) -> Option<&Blocker> {
        self.world_links.blockers.get(server)
    }

    pub fn restless_worlds_of(&self, fleet: &Key) -> impl Iterator<Item = &Key> {
        self.world_links.by_fleet.get(fleet).into_iter().flatten()
    }

    /// A world's server must not start before its World names it as the holder.
    pub fn may_start(&self, server: &GameServer) -> bool {
        server.world().is_none_or(|key| {
            let holder = self
                .worlds
                .get(&key)
                .and_then(|world| world.status.holder.as_ref());
            holder.is_some_and(|holder| holder.uid == server.uid() && !holder.is_over)
        })
    }
}
