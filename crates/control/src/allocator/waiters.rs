//! Requests that wait for a server, first come first served.

use std::collections::BTreeMap;

use fleetyard_api::{Fleet, GameServer, Key, Meta, features::Features};
use fleetyard_client::Change;
use fleetyard_plan::{
    allocation,
    demand::{self, Supplier},
};
use serde_json::json;

use super::{Allocation, Effect, Pending};

/// Where a request stands among the waiters.
#[derive(Clone)]
pub struct Place {
    /// This is the same for requests that fit the same servers, and fill them at the same rate.
    list: String,
    arrival: u64,
}

impl Place {
    pub(super) fn new(allocation: &Allocation, arrival: u64) -> Self {
        let spec = &allocation.request.spec;
        let selectors: Vec<_> = spec.ordered_selectors().collect();
        let is_start = allocation.request.terms.is_some();
        Self {
            list: json!([allocation.namespace, selectors, spec.counters, is_start]).to_string(),
            arrival,
        }
    }
}

pub struct Waiters {
    /// Like requests share a list, so that a server is compared with each kind of request only once.
    lists: BTreeMap<String, WaitList>,
    /// Servers that are claimed for a waiting request, with their Fleets. Until the write lands they
    /// are neither awaited nor Allocated, and a Fleet that keeps no buffer would remove them.
    handovers: BTreeMap<Key, Key>,
    prototypes: Prototypes,
    features: Features,
    arrivals: u64,
}

/// What new servers will look like: of each Fleet's template, and of the last good one where that serves too.
#[derive(Default)]
struct Prototypes {
    present: BTreeMap<Key, GameServer>,
    last_good: BTreeMap<Key, GameServer>,
}

struct WaitList {
    /// These are ordered by arrival. A list that has none is removed.
    requests: BTreeMap<u64, Pending>,
    suppliers: Vec<Supplier>,
}

impl WaitList {
    fn note_change(&self, effects: &mut Vec<Effect>) {
        effects.extend(
            self.suppliers
                .iter()
                .map(|supplier| Effect::WaitingChanged(supplier.fleet.clone())),
        );
    }
}

impl Waiters {
    pub(super) fn new(features: Features) -> Self {
        Self {
            lists: BTreeMap::new(),
            handovers: BTreeMap::new(),
            prototypes: Prototypes::default(),
            features,
            arrivals: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.lists.is_empty()
    }

    pub fn count(&self) -> usize {
        self.lists.values().map(|list| list.requests.len()).sum()
    }

    /// Returns the length of each list that the Fleet could serve, and that list's suppliers, best first.
    pub fn lists_for<'a>(&'a self, fleet: &'a Key) -> impl Iterator<Item = (u32, &'a [Supplier])> {
        self.lists
            .values()
            .filter(move |list| {
                list.suppliers
                    .iter()
                    .any(|supplier| supplier.fleet == *fleet)
            })
            .map(|list| (list.requests.len() as u32, &list.suppliers[..]))
    }

    pub fn handovers_in<'a>(&'a self, fleet: &'a Key) -> impl Iterator<Item = &'a Key> {
        self.handovers
            .iter()
            .filter(move |(_, its_fleet)| *its_fleet == fleet)
            .map(|(server, _)| server)
    }

    pub(super) fn next_arrival(&mut self) -> u64 {
        self.arrivals += 1;
        self.arrivals
    }

    /// Returns the Fleets whose new servers would fit the request, best first.
    pub(super) fn fleets_for(&self, allocation: &Allocation) -> Vec<Key> {
        let fitting = demand::fitting(
            &allocation.request.spec,
            in_namespace(&self.prototypes, &allocation.namespace),
        );
        fitting
            .into_iter()
            .map(|(fleet, _)| fleet.clone())
            .collect()
    }

    pub(super) fn add(&mut self, pending: Pending, effects: &mut Vec<Effect>) {
        let Some(Place { list, arrival }) = pending.place.clone() else {
            return;
        };
        let list = self.lists.entry(list).or_insert_with(|| WaitList {
            requests: BTreeMap::new(),
            suppliers: suppliers(&self.prototypes, &pending.allocation),
        });
        list.requests.insert(arrival, pending);
        list.note_change(effects);
    }

    /// Returns `None` if the request is not waiting.
    pub(super) fn remove(&mut self, place: &Place, effects: &mut Vec<Effect>) -> Option<Pending> {
        let list = self.lists.get_mut(&place.list)?;
        let pending = list.requests.remove(&place.arrival)?;
        list.note_change(effects);
        if list.requests.is_empty() {
            self.lists.remove(&place.list);
        }
        Some(pending)
    }

    pub(super) fn remove_all(&mut self) -> Vec<Pending> {
        std::mem::take(&mut self.lists)
            .into_values()
            .flat_map(|list| list.requests.into_values())
            .collect()
    }

    /// Removes the request that has waited longest for a server like this, and `accepts` it. Returns it with the
    /// position of the selector that fits.
    pub(super) fn hand_over(
        &mut self,
        server: &GameServer,
        accepts: impl Fn(&Allocation) -> bool,
        effects: &mut Vec<Effect>,
    ) -> Option<(Pending, usize)> {
        let (place, selector) = self
            .lists
            .values()
            .filter_map(|list| list.requests.values().next())
            .filter(|first| {
                first.allocation.namespace == server.namespace() && accepts(&first.allocation)
            })
            .filter_map(|first| {
                first.place.as_ref().zip(allocation::first_match(
                    &first.allocation.request.spec,
                    server,
                ))
            })
            .min_by_key(|(place, _)| place.arrival)?;
        let pending = self.remove(&place.clone(), effects)?;
        self.handovers.insert(server.key(), server.fleet_key());
        Some((pending, selector))
    }

    pub(super) fn end_handover(&mut self, server: &Key, effects: &mut Vec<Effect>) {
        effects.extend(self.handovers.remove(server).map(Effect::WaitingChanged));
    }

    /// Finds every list its suppliers again, if the Fleet has come, gone or got another template.
    pub(super) fn follow_fleet(
        &mut self,
        Change { key, old, new }: &Change<Fleet>,
        effects: &mut Vec<Effect>,
    ) {
        let present = &mut self.prototypes.present;
        match (old, new) {
            (Some(old), Some(new)) if old.spec.template == new.spec.template => return,
            (_, Some(new)) => present.insert(
                key.clone(),
                demand::prototype(new, new.spec.template.clone(), self.features),
            ),
            (_, None) => present
                .remove(key)
                .and(self.prototypes.last_good.remove(key)),
        };
        self.find_suppliers(effects);
    }

    /// Takes in that the Fleet's last good template has begun to serve beside its present one, or has ceased to.
    pub(super) fn follow_split(
        &mut self,
        fleet: &Key,
        last_good: Option<&GameServer>,
        effects: &mut Vec<Effect>,
    ) {
        match last_good {
            Some(prototype) => self
                .prototypes
                .last_good
                .insert(fleet.clone(), prototype.clone()),
            None => self.prototypes.last_good.remove(fleet),
        };
        self.find_suppliers(effects);
    }

    fn find_suppliers(&mut self, effects: &mut Vec<Effect>) {
        for list in self.lists.values_mut() {
            if let Some(first) = list.requests.values().next() {
                list.suppliers = suppliers(&self.prototypes, &first.allocation);
            }
            list.note_change(effects);
        }
    }
}

fn suppliers(prototypes: &Prototypes, allocation: &Allocation) -> Vec<Supplier> {
    demand::suppliers(
        &allocation.request.spec,
        in_namespace(prototypes, &allocation.namespace),
    )
}

fn in_namespace<'a>(
    prototypes: &'a Prototypes,
    namespace: &'a str,
) -> impl Iterator<Item = (&'a Key, &'a GameServer)> {
    [&prototypes.present, &prototypes.last_good]
        .into_iter()
        .flat_map(move |all| {
            all.range(Key::new(namespace, "")..)
                .take_while(move |(key, _)| key.namespace == namespace)
        })
}
