//! This region: the state that requests and the leader's loops share.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use fleetyard_api::{
    Key, Random,
    http_problem::{Code, HttpProblem},
    region::{Ping, PlacementReason},
};
use fleetyard_client::Breaker;
use fleetyard_control::{Controller, MatchError};
use fleetyard_plan::regions::Candidate;
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, watch},
    time::{Instant, timeout_at},
};

use crate::{
    directory::{NamespaceRegions, RegionDirectory},
    link::{Connect, Offer},
    notes::Notes,
    store::PlacementStore,
};

/// How long after the start requests wait for the policies to be read.
const FIRST_READING: Duration = Duration::from_secs(5);

pub struct Settings {
    pub name: String,
    pub ping: Ping,
    pub store: Arc<dyn PlacementStore>,
    pub connect: Connect,
    pub random: Random,
}

pub struct ThisRegion {
    pub name: String,
    pub ping: Ping,
    pub controller: Controller,
    pub store: Arc<dyn PlacementStore>,
    pub random: Random,
    pub directory: RegionDirectory,
    pub notes: Mutex<Notes>,
    /// This is signalled when the notes may have something for the store.
    pub noted: Notify,
    /// The latest offer from each listed region, by namespace and sender.
    pub offers: Mutex<BTreeMap<Key, (Instant, Offer)>>,
    /// How many matches this region has placed, by namespace, region and reason.
    pub tally: Mutex<BTreeMap<(Key, PlacementReason), u64>>,
    /// A request calls the store through this, so that it never waits long.
    pub breaker: Breaker,
    began: Instant,
}

impl ThisRegion {
    pub fn new(controller: Controller, settings: Settings) -> Self {
        Self {
            directory: RegionDirectory {
                own_name: settings.name.clone(),
                connect: settings.connect,
                by_namespace: watch::Sender::new(None),
            },
            name: settings.name,
            ping: settings.ping,
            controller,
            store: settings.store,
            random: settings.random,
            notes: Mutex::default(),
            noted: Notify::new(),
            offers: Mutex::default(),
            tally: Mutex::default(),
            breaker: Breaker::default(),
            began: Instant::now(),
        }
    }

    pub async fn regions_in(&self, namespace: &str) -> Arc<NamespaceRegions> {
        if self.directory.by_namespace.borrow().is_none() {
            let mut by_namespace = self.directory.by_namespace.subscribe();
            timeout_at(
                self.began + FIRST_READING,
                by_namespace.wait_for(Option::is_some),
            )
            .await
            .ok();
        }
        self.directory.regions_in(namespace).unwrap_or_default()
    }

    /// A region that has been given no cost of its own takes the highest that others have been told.
    pub fn cost(&self, namespace: &str, regions: &NamespaceRegions) -> u32 {
        let told = || {
            let offers = self.offers.lock();
            let theirs = offers
                .iter()
                .filter(|(from, _)| from.namespace == namespace);
            theirs.map(|(_, (_, offer))| offer.your_cost).max()
        };
        regions
            .own
            .as_ref()
            .map(|own| own.cost)
            .or_else(told)
            .unwrap_or_default()
    }

    pub fn candidates<'a>(
        &'a self,
        namespace: &str,
        regions: &'a NamespaceRegions,
    ) -> Vec<Candidate<'a>> {
        let here = Candidate {
            name: &self.name,
            cost: self.cost(namespace, regions),
            is_here: true,
        };
        let others = regions.others.iter().map(|(name, member)| Candidate {
            name,
            cost: member.region.cost,
            is_here: false,
        });
        others.chain([here]).collect()
    }

    pub fn note<T>(&self, change: impl FnOnce(&mut Notes) -> T) -> T {
        let mut notes = self.notes.lock();
        let outcome = change(&mut notes);
        if !notes.unwritten.is_empty() {
            self.noted.notify_one();
        }
        outcome
    }
}

/// Whatever keeps the controller from answering another region, that region tries again.
pub fn unavailable(error: MatchError) -> HttpProblem {
    match error {
        MatchError::Allocation(fleetyard_control::AllocationError::NotLeading) => {
            Code::NoLeader.because(error)
        }
        _ => Code::Unavailable.because(error),
    }
}
