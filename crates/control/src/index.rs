//! What the controller knows of the API, indexed so that one change costs the same in a Fleet of any size.
//!
//! The index applies an update, returns the [`Transition`]s that it made, and calls nobody.

mod kinds;
mod rollouts;
mod worlds;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fleetyard_api::{
    Fleet, FleetAutoscaler, GameServer, GameServerSet, Key, Meta, Session, State,
    TemplateFingerprint, World, features::Features, kind::Kind,
};
use fleetyard_client::{Change, Mirror};
use fleetyard_plan::{
    instance::Blocker,
    members::{Members, NO_MEMBERS},
    policy::FleetPolicy,
    ports::PortBook,
    probation::Judgement,
};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;

use self::worlds::WorldLinks;
pub use self::{kinds::Indexed, rollouts::Routing};

type Uid = String;

/// Something that the index now knows, and did not before.
pub enum Transition {
    Server(Change<GameServer>),
    Set(Change<GameServerSet>),
    Fleet(Change<Fleet>),
    Autoscaler(Change<FleetAutoscaler>),
    World(Change<World>),
    /// The owner of the Fleet at this key has set its policy.
    PolicySet(Key),
    /// That owner is gone.
    PolicyRemoved(Key),
    /// What keeps this set's servers from serving has changed.
    Blockers(Key),
    /// This Fleet's rollout has reached another phase or step.
    Rollout(Key),
}

pub struct Index {
    pub servers: Mirror<GameServer>,
    pub sets: Mirror<GameServerSet>,
    pub fleets: Mirror<Fleet>,
    pub autoscalers: Mirror<FleetAutoscaler>,
    pub worlds: Mirror<World>,
    pub ports: PortBook,
    /// The namespaces in which this region is drained, and so begins no match.
    pub drained: BTreeSet<String>,

    world_links: WorldLinks,
    /// These are kept by the uid of the set, which may not have been seen yet.
    members: BTreeMap<Uid, Members>,
    sets_of_fleet: BTreeMap<Uid, BTreeSet<Key>>,
    autoscalers_of_fleet: BTreeMap<Key, BTreeSet<Key>>,
    /// Each set's and each Fleet's.
    fingerprints: BTreeMap<Uid, TemplateFingerprint>,
    /// Servers in use, as they were known before the store was restored from a backup. They are neither
    /// handed out nor stopped until it has been told.
    forgotten: BTreeMap<Key, Arc<GameServer>>,
    owner_kind: Kind,
    policies: BTreeMap<Key, FleetPolicy>,
    /// Only the leader has these. They are kept by the uid of the Fleet.
    judgements: Option<BTreeMap<Uid, Judgement>>,
    routings: BTreeMap<Key, Routing>,
    features: Features,
    /// The namespaces in which the Matches API has been used. Elsewhere an old sidecar is as good as any.
    need_new_sidecars: BTreeSet<String>,
}

/// These methods update the index.
impl Index {
    pub fn new(ports: PortBook, owner_kind: Kind, features: Features) -> Self {
        Self {
            servers: Mirror::default(),
            sets: Mirror::default(),
            fleets: Mirror::default(),
            autoscalers: Mirror::default(),
            worlds: Mirror::default(),
            ports,
            drained: BTreeSet::new(),
            world_links: WorldLinks::default(),
            members: BTreeMap::new(),
            sets_of_fleet: BTreeMap::new(),
            autoscalers_of_fleet: BTreeMap::new(),
            fingerprints: BTreeMap::new(),
            forgotten: BTreeMap::new(),
            owner_kind,
            policies: BTreeMap::new(),
            judgements: None,
            routings: BTreeMap::new(),
            features,
            need_new_sidecars: BTreeSet::new(),
        }
    }

    /// Lets `edit` change the objects of one kind, and brings the rest of the index in line.
    pub fn apply<K: Indexed>(
        &mut self,
        edit: impl FnOnce(&mut Mirror<K>) -> Vec<Change<K>>,
        now: Timestamp,
    ) -> Vec<Transition> {
        let mut transitions = Vec::new();
        for change in edit(K::mirror(self)) {
            let transition = K::reindex(self, change, now);
            let verdict = self.follow_in_rollouts(&transition, now);
            transitions.push(transition);
            transitions.extend(verdict);
        }
        transitions
    }

    pub fn set_policy(&mut self, fleet: &Key, policy: Option<FleetPolicy>) -> Transition {
        if let Some(policy) = policy {
            self.policies.insert(fleet.clone(), policy);
            Transition::PolicySet(fleet.clone())
        } else {
            self.policies.remove(fleet);
            Transition::PolicyRemoved(fleet.clone())
        }
    }

    /// Records why the set could not create a server, or that it could.
    pub fn note_refusal(
        &mut self,
        set: &GameServerSet,
        refusal: Option<Blocker>,
    ) -> Option<Transition> {
        let is_known = self.fingerprints.contains_key(set.uid());
        if !is_known || self.members(set).starts.refusal == refusal {
            return None;
        }
        self.members
            .entry(set.uid().into())
            .or_default()
            .starts
            .refusal = refusal;
        Some(Transition::Blockers(set.key()))
    }

    /// Records what keeps a set's server from serving, or that nothing does.
    pub fn note_blocker(
        &mut self,
        server: &GameServer,
        blocker: Option<Blocker>,
    ) -> Option<Transition> {
        let owner = server.controller::<GameServerSet>()?;
        let set = server.key().sibling(&owner.name);
        // A replacement would land on the same node.
        let pod = self
            .sets
            .get(&set)
            .and_then(|set| set.spec.template.spec.template.spec.as_ref());
        let is_pinned = pod.is_some_and(|pod| pod.node_name.is_some());
        let blocker = blocker.filter(|blocker| match blocker {
            Blocker::Cordoned => !is_pinned,
            Blocker::OldSidecar => self.need_new_sidecars.contains(server.namespace()),
            _ => true,
        });
        let is_news = self
            .members
            .get_mut(&owner.uid)?
            .note_blocker(&server.key(), blocker);
        is_news.then_some(Transition::Blockers(set))
    }

    /// Records that the Matches API is used in the namespace. Returns whether that is news to any set.
    pub fn note_start_in(&mut self, namespace: &str) -> bool {
        !self.need_new_sidecars.contains(namespace)
            && self.sets.iter().any(|(key, _)| key.namespace == namespace)
            && self.need_new_sidecars.insert(namespace.into())
    }

    /// Books the ports of the server at `key` and no others. A dev server's are on another machine.
    pub fn book_ports(&mut self, key: &Key) {
        let server = self
            .servers
            .get(key)
            .filter(|server| server.dev_address().is_none() && !server.awaits_history());
        self.ports
            .book(key, server.map_or(&[], |server| &server.spec.ports));
    }

    /// Records that the store has been told of the match that it had forgotten.
    pub fn note_reinstated(&mut self, server: &Key) {
        self.forgotten.remove(server);
    }
}

/// These methods only read the index.
impl Index {
    pub fn is_synced(&self) -> bool {
        self.servers.is_synced()
            && self.sets.is_synced()
            && self.fleets.is_synced()
            && self.autoscalers.is_synced()
            && self.worlds.is_synced()
    }

    /// The server as it was known before the store forgot its match, if it has.
    pub fn forgotten(&self, server: &Key) -> Option<&Arc<GameServer>> {
        self.forgotten.get(server)
    }

    pub fn members(&self, set: &GameServerSet) -> &Members {
        self.members.get(set.uid()).unwrap_or(&NO_MEMBERS)
    }

    pub fn sets_of(&self, fleet: &Fleet) -> impl Iterator<Item = &Arc<GameServerSet>> {
        self.sets_of_fleet
            .get(fleet.uid())
            .into_iter()
            .flatten()
            .filter_map(|key| self.sets.get(key))
    }

    pub fn sets_with_members(&self, fleet: &Fleet) -> Vec<(&GameServerSet, &Members)> {
        self.sets_of(fleet)
            .map(|set| (&**set, self.members(set)))
            .collect()
    }

    pub fn fleet_of(&self, set: &GameServerSet) -> Option<&Arc<Fleet>> {
        let owner = set.controller::<Fleet>()?;
        self.fleets
            .get(&set.key().sibling(&owner.name))
            .filter(|fleet| fleet.uid() == owner.uid)
    }

    /// Every autoscaler that names the Fleet.
    pub fn autoscalers_of(&self, fleet: &Key) -> impl Iterator<Item = &Key> {
        self.autoscalers_of_fleet.get(fleet).into_iter().flatten()
    }

    /// The one autoscaler that may scale the Fleet: the oldest that names it.
    pub fn autoscaler_of(&self, fleet: &Key) -> Option<&Arc<FleetAutoscaler>> {
        self.autoscalers_of(fleet)
            .filter_map(|key| self.autoscalers.get(key))
            .filter(|autoscaler| !autoscaler.is_deleting())
            .min_by_key(|autoscaler| &autoscaler.metadata.creation_timestamp)
    }

    /// Counts the Fleet's servers in the states that are `wanted`.
    pub fn count_in(&self, fleet: &Fleet, wanted: impl Fn(State) -> bool) -> u32 {
        self.sets_of(fleet)
            .map(|set| self.members(set).count_where(&wanted))
            .sum()
    }

    pub fn has_template(&self, fleet: &Fleet, template: &TemplateFingerprint) -> bool {
        self.fingerprints.get(fleet.uid()) == Some(template)
    }

    /// The [`crate::FleetOwner`] that the Fleet names, whether or not that still exists.
    pub fn owner_of<'a>(&self, fleet: &'a Fleet) -> Option<&'a OwnerReference> {
        let kind = self.owner_kind.facts();
        fleet
            .metadata
            .owner_references
            .iter()
            .flatten()
            .find(|owner| {
                owner.controller == Some(true)
                    && owner.kind == kind.name
                    && owner.api_version == kind.api_version
            })
    }

    /// The policy of the owner at this key, whose Fleet may not exist yet.
    pub fn policy_at(&self, key: &Key) -> Option<&FleetPolicy> {
        self.policies.get(key)
    }

    pub fn policy_of(&self, fleet: &Fleet) -> Option<&FleetPolicy> {
        let owner = self.owner_of(fleet)?;
        self.policy_at(&fleet.key())
            .filter(|policy| policy.owner_uid == owner.uid)
    }

    /// Whether the Fleet must start and remove nothing: it has crashed too often, or its owner is gone or going.
    pub fn is_frozen(&self, fleet: &Fleet) -> bool {
        let Some(policy) = self.policy_of(fleet) else {
            return self.owner_of(fleet).is_some();
        };
        policy.is_owner_leaving
            || policy
                .crash_budget
                .is_spent(self.sets_of(fleet).map(|set| self.members(set)))
    }

    /// The Fleets that serve a group's sessions, by their owner's policy or by labelling their servers.
    pub fn fleets_in_group(&self, group: &str) -> BTreeSet<Key> {
        let owned = self
            .policies
            .iter()
            .filter(|(_, policy)| policy.session_group == group);
        let labelled = self.fleets.iter().filter(|(_, fleet)| {
            let labels = fleet.spec.template.metadata.labels.as_ref();
            labels
                .and_then(|labels| labels.get(Session::GROUP_LABEL))
                .is_some_and(|label| label == group)
        });
        owned
            .map(|(key, _)| key)
            .chain(labelled.map(|(key, _)| key))
            .cloned()
            .collect()
    }
}

/// Removes `child` from under `parent`, and the parent too once it has none.
pub fn unlink<P: Ord>(index: &mut BTreeMap<P, BTreeSet<Key>>, parent: &P, child: &Key) {
    let Some(children) = index.get_mut(parent) else {
        return;
    };
    children.remove(child);
    if children.is_empty() {
        index.remove(parent);
    }
}
