//! How a change to an object of each kind is indexed.

use std::sync::{Arc, LazyLock};

use fleetyard_api::{
    Fleet, FleetAutoscaler, GameServer, GameServerSet, Key, Meta, Template, TemplateFingerprint,
};
use fleetyard_client::{Change, Mirror, Object};
use fleetyard_plan::lifecycle::may_need_starting;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::PodTemplateSpec;
use serde::Serialize;

use super::{Index, Transition, unlink};

/// A kind that the index holds.
pub trait Indexed: Object + Serialize {
    fn mirror(index: &mut Index) -> &mut Mirror<Self>;

    /// Brings what is derived from the objects up to date. The mirror has the change already.
    fn reindex(index: &mut Index, change: Change<Self>, now: Timestamp) -> Transition;

    /// Drops what no decision uses. Writes are patches, so nothing is lost by that.
    fn trim(&mut self) {
        self.metadata_mut().managed_fields = None;
    }
}

impl Indexed for GameServer {
    fn mirror(index: &mut Index) -> &mut Mirror<Self> {
        &mut index.servers
    }

    fn trim(&mut self) {
        static NO_TEMPLATE: LazyLock<Arc<PodTemplateSpec>> = LazyLock::new(Arc::default);
        self.metadata.managed_fields = None;
        // The template is needed only to start the server.
        if !may_need_starting(self) {
            self.spec.template = NO_TEMPLATE.clone();
        }
        // Each of these mostly holds one item, and was parsed with room for four.
        self.metadata
            .owner_references
            .iter_mut()
            .for_each(Vec::shrink_to_fit);
        self.spec.ports.shrink_to_fit();
        self.status
            .addresses
            .iter_mut()
            .for_each(Vec::shrink_to_fit);
    }

    fn reindex(index: &mut Index, change: Change<Self>, now: Timestamp) -> Transition {
        let Change { key, old, new } = &change;
        index.book_ports(key);
        index.world_links.follow_server(&change);
        match (old, new) {
            (Some(known), Some(stored)) if known.is_forgotten_by(stored) => {
                index.forgotten.insert(key.clone(), known.clone())
            }
            _ => index.forgotten.remove(key),
        };

        let was_in = old.as_deref().and_then(set_uid);
        let is_in = new.as_deref().and_then(set_uid);
        if was_in == is_in {
            update_member(index, is_in, key, old.as_ref(), new.as_ref(), now);
        } else {
            update_member(index, was_in, key, old.as_ref(), None, now);
            update_member(index, is_in, key, None, new.as_ref(), now);
        }
        Transition::Server(change)
    }
}

fn set_uid(server: &GameServer) -> Option<&str> {
    server
        .controller::<GameServerSet>()
        .filter(|_| !server.awaits_history())
        .map(|owner| owner.uid.as_str())
}

fn update_member(
    index: &mut Index,
    set_uid: Option<&str>,
    key: &Key,
    old: Option<&Arc<GameServer>>,
    new: Option<&Arc<GameServer>>,
    now: Timestamp,
) {
    let Some(uid) = set_uid else { return };
    let members = index.members.entry(uid.into()).or_default();
    members.update(key, old, new, now);
    let is_set_known = index.fingerprints.contains_key(uid);
    if members.is_empty() && !is_set_known {
        index.members.remove(uid);
    }
}

impl Indexed for GameServerSet {
    fn mirror(index: &mut Index) -> &mut Mirror<Self> {
        &mut index.sets
    }

    fn reindex(index: &mut Index, change: Change<Self>, _: Timestamp) -> Transition {
        let Change { key, old, new } = &change;
        if let Some(owner) = old.as_ref().and_then(|set| set.controller::<Fleet>()) {
            unlink(&mut index.sets_of_fleet, &owner.uid, key);
        }
        if let Some(owner) = new.as_ref().and_then(|set| set.controller::<Fleet>()) {
            index
                .sets_of_fleet
                .entry(owner.uid.clone())
                .or_default()
                .insert(key.clone());
        }
        match (old, new) {
            (_, Some(set)) if set.status.has_served => {
                index
                    .members
                    .entry(set.uid().into())
                    .or_default()
                    .starts
                    .has_succeeded = true;
            }
            (Some(gone), None) if index.members(gone).is_empty() => {
                index.members.remove(gone.uid());
            }
            _ => {}
        }
        update_fingerprint(index, &change, |set| &set.spec.template);
        Transition::Set(change)
    }
}

impl Indexed for Fleet {
    fn mirror(index: &mut Index) -> &mut Mirror<Self> {
        &mut index.fleets
    }

    fn reindex(index: &mut Index, change: Change<Self>, _: Timestamp) -> Transition {
        update_fingerprint(index, &change, |fleet| &fleet.spec.template);
        Transition::Fleet(change)
    }
}

impl Indexed for FleetAutoscaler {
    fn mirror(index: &mut Index) -> &mut Mirror<Self> {
        &mut index.autoscalers
    }

    fn reindex(index: &mut Index, change: Change<Self>, _: Timestamp) -> Transition {
        let Change { key, old, new } = &change;
        if let Some(old) = old {
            unlink(
                &mut index.autoscalers_of_fleet,
                &key.sibling(&old.spec.fleet_name),
                key,
            );
        }
        if let Some(new) = new {
            index
                .autoscalers_of_fleet
                .entry(key.sibling(&new.spec.fleet_name))
                .or_default()
                .insert(key.clone());
        }
        Transition::Autoscaler(change)
    }
}

fn update_fingerprint<K: Meta>(
    index: &mut Index,
    change: &Change<K>,
    template: fn(&K) -> &Template,
) {
    match (change.old.as_deref(), change.new.as_deref()) {
        (old, Some(new)) if old.map(template) != Some(template(new)) => {
            index
                .fingerprints
                .insert(new.uid().into(), TemplateFingerprint::of(template(new)));
        }
        (Some(gone), None) => {
            index.fingerprints.remove(gone.uid());
        }
        _ => {}
    }
}
