//! What follows from a change to an object of each kind.

use std::sync::{Arc, LazyLock};

use fleetyard_api::{
    Fleet, FleetAutoscaler, GameServer, GameServerSet, Key, Meta, State, Template, meaning::Meaning, names,
    records::FailedServer,
};
use fleetyard_client::{Change, Mirror, Object};
use k8s_openapi::{api::core::v1::PodTemplateSpec, apimachinery::pkg::apis::meta::v1::Time};
use serde::Serialize;

use super::{Cache, unlink};
use crate::{Decision, allocator, context::Context};

/// A kind that the cache holds.
pub trait Cached: Object + Serialize {
    fn mirror(cache: &mut Cache) -> &mut Mirror<Self>;

    /// Brings the indexes up to date, and wakes the loops that care.
    fn changed(cache: &mut Cache, change: Change<Self>, context: &Context);

    /// Drops what no decision uses.
    fn trim(&mut self) {
        self.metadata_mut().managed_fields = None;
    }
}

impl Cached for GameServer {
    fn mirror(cache: &mut Cache) -> &mut Mirror<Self> {
        &mut cache.servers
    }

    fn trim(&mut self) {
        static NO_TEMPLATE: LazyLock<Arc<PodTemplateSpec>> = LazyLock::new(Arc::default);
        self.metadata.managed_fields = None;
        if !may_need_starting(self) {
            self.spec.template = NO_TEMPLATE.clone();
        }
        // Each of these mostly holds one item, and was parsed with room for four.
        self.metadata.owner_references.iter_mut().for_each(Vec::shrink_to_fit);
        self.spec.ports.shrink_to_fit();
        self.status.addresses.iter_mut().for_each(Vec::shrink_to_fit);
    }

    fn changed(cache: &mut Cache, Change { key, old, new }: Change<Self>, context: &Context) {
        cache.book_ports(&key);
        match old.as_ref().zip(new.as_ref()).filter(|(old, new)| old.is_forgotten_by(new)) {
            Some((known, _)) => cache.forgotten.insert(key.clone(), known.clone()),
            None => cache.forgotten.remove(&key),
        };
        cache.holders.update(&key, old.as_deref(), new.as_deref());
        if !cache.claims.covers(&key) {
            cache.candidates.put(&key, new.as_ref());
        }
        if !new.as_deref().is_some_and(may_need_starting) {
            cache.launched.remove(&key);
        }
        if let (Some(old), Some(new), true) = (&old, &new, cache.is_leading) {
            if old.state() != new.state() {
                context.events.transition(new);
            }
            let fleet = new.fleet_key();
            cache.note_use(&fleet, old, new);
            if old.annotation(names::LAST_STATE).is_none() && new.annotation(names::LAST_STATE).is_some() {
                cache.recent.failed(fleet, FailedServer::new(new, &[], Time(context.ambient.now())));
            }
            let is_new_write = old.annotation(names::TALLY_MARK) != new.annotation(names::TALLY_MARK);
            if let Some(cut) = new.annotation(names::TALLY_CUT).filter(|_| is_new_write) {
                cache.ledger.activity.cut_writes += 1;
                context.events.warn(
                    &**new,
                    "CutToCapacity",
                    format!("The game's changes did not fit in: {cut:.500}"),
                );
            }
        }
        if cache.is_leading || new.is_none() {
            let is_fleet = |fleet: &Key| cache.fleets.get(fleet).is_some();
            cache.ledger.server_changed(
                &key,
                [old.as_deref(), new.as_deref()],
                context.ambient.now(),
                is_fleet,
            );
        }
        if let Some(new) = new.as_ref().filter(|_| cache.is_leading) {
            let build = key.sibling(new.label(names::BUILD_NAME_LABEL).unwrap_or_default());
            cache.note_build(&build, |activity| {
                activity.server_changed(old.as_deref(), new, context.ambient.now())
            });
        }
        context.runtime.changes().push(&key);

        let [was_in, is_in] = [&old, &new].map(|server| server.as_ref()?.controller::<GameServerSet>());
        if was_in == is_in {
            cache.update_member(was_in, &key, [old.as_ref(), new.as_ref()], context);
        } else {
            cache.update_member(was_in, &key, [old.as_ref(), None], context);
            cache.update_member(is_in, &key, [None, new.as_ref()], context);
        }
        allocator::offer(context, cache, &key);
    }
}

fn may_need_starting(server: &GameServer) -> bool {
    matches!(server.state(), State::PortAllocation | State::Creating | State::Starting)
}

impl Cached for GameServerSet {
    fn mirror(cache: &mut Cache) -> &mut Mirror<Self> {
        &mut cache.sets
    }

    fn changed(cache: &mut Cache, Change { key, old, new }: Change<Self>, context: &Context) {
        if let Some(owner) = old.as_ref().and_then(|set| set.controller::<Fleet>()) {
            unlink(&mut cache.sets_of_fleet, &owner.uid, &key);
            cache.wake_family(&key.sibling(&owner.name), context);
        }
        if let Some(owner) = new.as_ref().and_then(|set| set.controller::<Fleet>()) {
            cache.sets_of_fleet.entry(owner.uid.clone()).or_default().insert(key.clone());
        }
        if let Some(gone) = old.as_ref().filter(|set| new.is_none() && cache.members(set).is_empty()) {
            cache.members.remove(gone.uid());
        }
        match &new {
            Some(set) if set.status.has_served => {
                cache.members.entry(set.uid().into()).or_default().starts.has_succeeded = true;
            }
            Some(_) => {}
            None => drop(cache.start_turns.remove(&key)),
        }
        track_meaning(cache, old.as_deref(), new.as_deref(), |set| &set.spec.template);
        cache.wake_set(&key, context);
    }
}

impl Cached for Fleet {
    fn mirror(cache: &mut Cache) -> &mut Mirror<Self> {
        &mut cache.fleets
    }

    fn changed(cache: &mut Cache, Change { key, old, new }: Change<Self>, context: &Context) {
        track_meaning(cache, old.as_deref(), new.as_deref(), |fleet| &fleet.spec.template);
        if old.as_ref().map(|old| &old.spec.template) != new.as_ref().map(|new| &new.spec.template) {
            cache.track_usage(&key, new.as_deref(), context);
            if let Some(new) = new.as_ref().filter(|_| cache.is_leading) {
                cache.unrecorded.entry(key.clone()).or_default().note_template(new, context.ambient.now());
                context.queues.records.push(&key);
            }
        }
        if let (Some(old), Some(new)) = (&old, &new)
            && old.spec.replicas != new.spec.replicas
            && cache.scaler_of(new).is_some()
        {
            let (time, from, to) = (context.ambient.now(), old.spec.replicas, new.spec.replicas);
            cache.recent.decided(Decision { time, fleet: key.clone(), from, to, demand: cache.demand(new) });
        }
        if new.is_none() {
            cache.ledger.activity.fleets.remove(&key);
            cache.unrecorded.remove(&key);
        }
        cache.wake_family(&key, context);
    }
}

impl Cached for FleetAutoscaler {
    fn mirror(cache: &mut Cache) -> &mut Mirror<Self> {
        &mut cache.autoscalers
    }

    fn changed(cache: &mut Cache, Change { key, old, new }: Change<Self>, context: &Context) {
        let [was_for, is_for] =
            [&old, &new].map(|scaler| scaler.as_ref().map(|scaler| key.sibling(&scaler.spec.fleet_name)));
        if let Some(fleet) = &was_for {
            unlink(&mut cache.autoscalers_of_fleet, fleet, &key);
        }
        if let Some(fleet) = &is_for {
            cache.autoscalers_of_fleet.entry(fleet.clone()).or_default().insert(key.clone());
        } else {
            cache.autoscaler_memories.remove(&key);
        }
        was_for.iter().chain(&is_for).for_each(|fleet| cache.wake_family(fleet, context));
    }
}

fn track_meaning<K: Meta>(
    cache: &mut Cache,
    old: Option<&K>,
    new: Option<&K>,
    template: fn(&K) -> &Template,
) {
    match (old, new) {
        (_, Some(new)) if old.map(template) != Some(template(new)) => {
            cache.meanings.insert(new.uid().into(), Meaning::of(template(new)));
        }
        (Some(old), None) => drop(cache.meanings.remove(old.uid())),
        _ => {}
    }
}
