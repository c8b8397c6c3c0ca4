//! What regions tell each other twice a second, and what follows from it for operators and for bursting.

use std::{collections::BTreeMap, time::Duration};

use fleetyard_api::{
    Key,
    region::{FleetRoom, Ping},
};
use fleetyard_plan::regions::{Backing, backing};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::{
    directory::{Member, NamespaceRegions},
    link::{Offer, Report, Rooms},
    region::ThisRegion,
};

pub const INTERVAL: Duration = Duration::from_millis(500);
/// A cheaper region that has been silent for this long has no room.
const STALE_AFTER: Duration = Duration::from_secs(3);
/// After this, it is taken to have been removed.
const FORGOTTEN_AFTER: Duration = Duration::from_hours(1);

/// A region, as the one that was asked finds it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Region")]
pub struct RegionRecord {
    pub name: String,
    /// Whether it is the one that was asked.
    pub here: bool,
    pub state: RegionState,
    /// Why it is down.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    pub cost: u32,
    /// The round trip to it from here, in milliseconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub latency: Option<f64>,
    /// It is empty until the region has answered.
    pub version: String,
    pub ping: Ping,
    /// The room of each of its Fleets.
    pub fleets: BTreeMap<String, FleetRoom>,
}

/// A region that is `drained` takes no new matches. One that is `unknown` has only just been added.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum RegionState {
    Up,
    Drained,
    Down,
    Unknown,
}

impl ThisRegion {
    /// Asks a listed region how it is. Its answer is the only source of an offer, since only that is known to come from it.
    pub async fn survey(&self, namespace: &str, member: &Member) {
        if !member.peer.survey(&self.name).await {
            return;
        }
        let from = Key::new(namespace, &member.region.name);
        let offer = member.peer.health().report.offer.clone();
        match offer {
            Some(offer) => drop(self.offers.lock().insert(from, (Instant::now(), offer))),
            None => drop(self.offers.lock().remove(&from)),
        }
    }

    pub fn answer_survey(&self, namespace: &str, from: &str) -> Report {
        let regions = self.directory.regions_in(namespace).unwrap_or_default();
        let report = self.report(namespace);
        let offer = regions.others.get(from).map(|member| {
            let is_near = member.peer.health().is_near();
            Offer {
                cost: self.cost(namespace, &regions),
                your_cost: member.region.cost,
                rooms: is_near.then(|| report.rooms.clone()),
            }
        });
        Report { offer, ..report }
    }

    /// Tells each Fleet whether cheaper regions have room for its matches.
    pub fn settle_backings(&self) {
        let regions_beside = |region: &Key| {
            self.directory
                .regions_in(&region.namespace)
                .unwrap_or_default()
        };
        let offers = {
            let mut offers = self.offers.lock();
            offers.retain(|from, (heard, _)| {
                heard.elapsed() < FORGOTTEN_AFTER
                    && regions_beside(from).others.contains_key(&*from.name)
            });
            offers.clone()
        };
        let mut cheaper = BTreeMap::<Key, Vec<FleetRoom>>::new();
        for (from, (heard, offer)) in offers {
            let regions = regions_beside(&from);
            let Some(Member { region, peer, .. }) = regions.others.get(&*from.name) else {
                continue;
            };
            let has_room = heard.elapsed() < STALE_AFTER && peer.is_up() && !region.is_drained;
            // Both must agree, or two regions that each think the other cheaper would both sleep.
            if region.cost < self.cost(&from.namespace, &regions) && offer.cost < offer.your_cost {
                for (fleet, room) in offer.rooms.unwrap_or_default() {
                    let room = if has_room { room } else { FleetRoom::default() };
                    cheaper.entry(from.sibling(&fleet)).or_default().push(room);
                }
            }
        }
        let (capacity, mut own) = (self.controller.capacity(), BTreeMap::<_, Rooms>::new());
        let judge = |(fleet, rooms): (Key, Vec<FleetRoom>)| -> Option<(Key, Backing)> {
            let own = own
                .entry(fleet.namespace.clone())
                .or_insert_with(|| capacity.rooms(&fleet.namespace));
            let backing = backing(*own.get(&*fleet.name)?, &rooms);
            Some((fleet, backing))
        };
        capacity.set_backings(&cheaper.into_iter().filter_map(judge).collect());
    }

    /// This region comes first.
    pub fn records(&self, namespace: &str, regions: &NamespaceRegions) -> Vec<RegionRecord> {
        let record = |report: Report, cost| RegionRecord {
            here: report.name == self.name,
            state: if report.is_drained {
                RegionState::Drained
            } else {
                RegionState::Up
            },
            name: report.name,
            message: None,
            cost,
            latency: None,
            version: report.version,
            ping: report.ping,
            fleets: report.rooms,
        };
        let others = regions.others.values().map(|Member { region, peer, .. }| {
            let health = peer.health();
            let mut other = RegionRecord {
                name: region.name.clone(),
                ..record(health.report.clone(), region.cost)
            };
            match (&health.fault, health.round_trip()) {
                (Some(fault), _) => {
                    (other.state, other.message, other.fleets) =
                        (RegionState::Down, Some(fault.clone()), Rooms::new())
                }
                (None, None) => other.state = RegionState::Unknown,
                (None, Some(trip)) => {
                    other.latency = Some((trip.as_secs_f64() * 1e4).round() / 10.0)
                }
            }
            if region.is_drained && other.state == RegionState::Up {
                other.state = RegionState::Drained;
            }
            other
        });
        [record(
            self.report(namespace),
            self.cost(namespace, regions),
        )]
        .into_iter()
        .chain(others)
        .collect()
    }

    fn report(&self, namespace: &str) -> Report {
        let capacity = self.controller.capacity();
        let (is_drained, mut rooms) = (capacity.is_drained(namespace), capacity.rooms(namespace));
        if is_drained {
            rooms
                .values_mut()
                .for_each(|room| *room = FleetRoom::default());
        }
        Report {
            name: self.name.clone(),
            version: env!("CARGO_PKG_VERSION").into(),
            is_drained,
            ping: self.ping.clone(),
            rooms,
            offer: None,
        }
    }
}
