//! What the controller knows, indexed so that one change costs the same in a fleet of any size.

mod builds;
mod changes;
mod demand;
mod rollouts;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fleetyard_api::{
    Fleet, FleetAutoscaler, GameServer, GameServerBuild, GameServerSet, Key, Meta, State, ambient::Ambient,
    meaning::Meaning,
};
use fleetyard_client::Mirror;
use fleetyard_plan::{
    Mode,
    candidates::Candidates,
    instance::Hindrance,
    members::{Members, NO_MEMBERS},
    ports::PortBook,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use tokio::time::Instant;

pub use self::changes::Cached;
use self::demand::Usage;
use crate::{
    Recent,
    activity::Ledger,
    allocator::{self, claim::Claims, repeats::Holders, waiters::Waiters},
    context::Context,
    loops::{Memory, RightsCheck, Unrecorded},
};

type Uid = String;

pub struct Cache {
    pub servers: Mirror<GameServer>,
    pub sets: Mirror<GameServerSet>,
    pub fleets: Mirror<Fleet>,
    pub autoscalers: Mirror<FleetAutoscaler>,
    pub builds: Mirror<GameServerBuild>,

    /// By the uid of the set, which may not have been seen yet.
    members: BTreeMap<Uid, Members>,
    sets_of_fleet: BTreeMap<Uid, BTreeSet<Key>>,
    autoscalers_of_fleet: BTreeMap<Key, BTreeSet<Key>>,
    /// Of the template of each set, Fleet and build.
    meanings: BTreeMap<Uid, Meaning>,

    pub candidates: Candidates,
    pub claims: Claims,
    pub ports: PortBook,
    /// Servers still Creating or Starting that are known to have had an instance.
    pub launched: BTreeSet<Key>,
    /// Servers in use, as they were known before the store was restored from a backup. They are neither
    /// handed out nor stopped until it has been told.
    pub forgotten: BTreeMap<Key, Arc<GameServer>>,
    /// For each set whose servers the runtime is failing to start, when the next one may be tried.
    pub start_turns: BTreeMap<Key, Instant>,
    autoscaler_memories: BTreeMap<Key, Memory>,
    pub rights_checks: BTreeMap<Key, RightsCheck>,
    pub holders: Holders,
    pub waiters: Waiters,
    /// One for each Fleet.
    pub usage: BTreeMap<Key, Usage>,
    pub unrecorded: BTreeMap<Key, Unrecorded>,
    ambient: Ambient,
    pub ledger: Ledger,
    pub recent: Recent,
    pub mode: Mode,
    pub is_leading: bool,
}

impl Cache {
    pub fn new(ports: PortBook, ambient: Ambient) -> Self {
        Self {
            servers: Mirror::default(),
            sets: Mirror::default(),
            fleets: Mirror::default(),
            autoscalers: Mirror::default(),
            builds: Mirror::default(),
            members: BTreeMap::new(),
            sets_of_fleet: BTreeMap::new(),
            autoscalers_of_fleet: BTreeMap::new(),
            meanings: BTreeMap::new(),
            candidates: Candidates::default(),
            claims: Claims::default(),
            ports,
            launched: BTreeSet::new(),
            forgotten: BTreeMap::new(),
            start_turns: BTreeMap::new(),
            autoscaler_memories: BTreeMap::new(),
            rights_checks: BTreeMap::new(),
            holders: Holders::default(),
            waiters: Waiters::default(),
            usage: BTreeMap::new(),
            unrecorded: BTreeMap::new(),
            ambient,
            ledger: Ledger::default(),
            recent: Recent::default(),
            mode: Mode::Serve,
            is_leading: false,
        }
    }

    pub fn is_synced(&self) -> bool {
        self.servers.is_synced()
            && self.sets.is_synced()
            && self.fleets.is_synced()
            && self.autoscalers.is_synced()
            && self.builds.is_synced()
    }

    pub fn members(&self, set: &GameServerSet) -> &Members {
        self.members.get(set.uid()).unwrap_or(&NO_MEMBERS)
    }

    /// Records why the set could not create a server, or that it could. Returns whether that is news.
    pub fn note_refusal(&mut self, set: &GameServerSet, refusal: Option<String>) -> bool {
        let is_news = self.members(set).starts.refusal != refusal && self.meanings.contains_key(set.uid());
        if is_news {
            self.members.entry(set.uid().into()).or_default().starts.refusal = refusal;
        }
        is_news
    }

    /// Books the ports of the server at `key` and no others. A dev server's are on another machine.
    pub fn book_ports(&mut self, key: &Key) {
        let server = self.servers.get(key).filter(|server| server.dev_address().is_none());
        self.ports.book(key, server.map_or(&[], |server| &server.spec.ports));
    }

    pub fn sets_of(&self, fleet: &Fleet) -> impl Iterator<Item = &Arc<GameServerSet>> {
        self.sets_of_fleet.get(fleet.uid()).into_iter().flatten().filter_map(|key| self.sets.get(key))
    }

    pub fn fleet_of(&self, set: &GameServerSet) -> Option<&Arc<Fleet>> {
        let owner = set.controller::<Fleet>()?;
        self.fleets.get(&set.key().sibling(&owner.name)).filter(|fleet| fleet.uid() == owner.uid)
    }

    /// The one autoscaler that may scale the Fleet: the oldest that names it.
    pub fn autoscaler_of(&self, fleet: &Key) -> Option<&Arc<FleetAutoscaler>> {
        let all = self.autoscalers_of_fleet.get(fleet)?.iter().filter_map(|key| self.autoscalers.get(key));
        all.filter(|autoscaler| !autoscaler.is_deleting())
            .min_by_key(|autoscaler| &autoscaler.metadata.creation_timestamp)
    }

    /// The Fleet's servers in the states that are `wanted`.
    pub fn count_in(&self, fleet: &Fleet, wanted: impl Fn(State) -> bool) -> u32 {
        self.sets_of(fleet).map(|set| self.members(set).count_where(&wanted)).sum()
    }

    fn sets_with_members(&self, fleet: &Fleet) -> Vec<(&GameServerSet, &Members)> {
        self.sets_of(fleet).map(|set| (&**set, self.members(set))).collect()
    }

    pub fn memory_of(&self, autoscaler: &FleetAutoscaler) -> Option<&Memory> {
        self.autoscaler_memories
            .get(&autoscaler.key())
            .filter(|memory| memory.generation == autoscaler.metadata.generation)
    }

    pub fn remember_autoscaler(&mut self, autoscaler: &FleetAutoscaler, memory: Memory, context: &Context) {
        let (key, buffer) = (autoscaler.key(), memory.buffer.clone());
        // The Fleet's sets look ahead to the buffer that is in force.
        if self.autoscaler_memories.insert(key.clone(), memory).and_then(|earlier| earlier.buffer) != buffer {
            self.wake_family(&key.sibling(&autoscaler.spec.fleet_name), context);
        }
        context.queues.autoscaler_statuses.push(&key);
    }

    pub fn begin_leading(&mut self) {
        self.is_leading = true;
        self.restart_usage();
        for (key, fleet) in self.fleets.iter() {
            let unrecorded = self.unrecorded.entry(key.clone()).or_default();
            unrecorded.note_template(fleet, self.ambient.now());
            unrecorded.may_be_exposed = true;
        }
    }

    pub fn stop_leading(&mut self, context: &Context) {
        self.is_leading = false;
        self.autoscaler_memories.clear();
        self.unrecorded.clear();
        self.holders.doubt();
        allocator::dismiss_waiters(context, self);
    }

    /// Tells the server's set what keeps it from serving, or that nothing does.
    pub fn note_hindrance(&mut self, server: &GameServer, hindrance: Option<Hindrance>, context: &Context) {
        let (key, Some(owner)) = (server.key(), server.controller::<GameServerSet>()) else { return };
        let set = key.sibling(&owner.name);
        // A replacement would land on the same node.
        let is_pinned = || {
            self.sets
                .get(&set)
                .and_then(|set| set.spec.template.spec.template.spec.as_ref()?.node_name.as_ref())
                .is_some()
        };
        let hindrance = hindrance.filter(|hindrance| *hindrance != Hindrance::Cordoned || !is_pinned());
        if self.members.get_mut(&owner.uid).is_some_and(|members| members.hinder(&key, hindrance)) {
            self.wake_set(&set, context);
        }
    }

    fn update_member(
        &mut self,
        set: Option<&OwnerReference>,
        key: &Key,
        [old, new]: [Option<&Arc<GameServer>>; 2],
        context: &Context,
    ) {
        let Some(set) = set else { return };
        let members = self.members.entry(set.uid.clone()).or_default();
        members.update(key, old, new, context.ambient.now());
        if members.is_empty() && !self.meanings.contains_key(&set.uid) {
            self.members.remove(&set.uid);
        }
        self.wake_set(&key.sibling(&set.name), context);
    }

    /// Wakes everything whose decision rests on the Fleet, its sets or their members.
    pub fn wake_family(&self, fleet: &Key, context: &Context) {
        let queues = &context.queues;
        self.autoscalers_of_fleet
            .get(fleet)
            .into_iter()
            .flatten()
            .for_each(|key| queues.autoscalers.push(key));
        if self.builds.get(fleet).is_some() {
            queues.builds.push(fleet);
            queues.build_statuses.push(fleet);
        }
        if let Some(found) = self.fleets.get(fleet) {
            queues.fleets.push(fleet);
            queues.outlooks.push(fleet);
            queues.fleet_statuses.push(fleet);
            self.sets_of_fleet.get(found.uid()).into_iter().flatten().for_each(|key| queues.sets.push(key));
        }
    }

    pub fn wake_set(&self, key: &Key, context: &Context) {
        context.queues.sets.push(key);
        context.queues.set_statuses.push(key);
        if let Some(owner) = self.sets.get(key).and_then(|set| set.controller::<Fleet>()) {
            self.wake_family(&key.sibling(&owner.name), context);
        }
    }
}

pub(crate) fn unlink<P: Ord>(index: &mut BTreeMap<P, BTreeSet<Key>>, parent: &P, child: &Key) {
    if index.get_mut(parent).is_some_and(|children| children.remove(child) && children.is_empty()) {
        index.remove(parent);
    }
}
