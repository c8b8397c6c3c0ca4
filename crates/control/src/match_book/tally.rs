//! Metrics of the matches that have ended in this term.

use std::collections::BTreeMap;

use fleetyard_api::{
    Key,
    matches::{Outcome, Record},
};
use prometheus_client::metrics::histogram::Histogram;

const SECONDS: [f64; 11] = [
    10.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1200.0, 1800.0, 3600.0, 7200.0, 14400.0,
];

#[derive(Clone, Default)]
pub struct MatchTally {
    /// These are kept by the Fleet's key. Its name is empty for servers of no Fleet.
    pub fleets: BTreeMap<Key, FleetTally>,
    /// The endings that were dropped in an outage of history, from a reused server's list or from memory.
    pub dropped: u64,
}

#[derive(Clone)]
pub struct FleetTally {
    pub outcomes: BTreeMap<Outcome, u64>,
    pub seconds: Histogram,
}

impl MatchTally {
    pub(super) fn count(&mut self, record: &Record) {
        let fleet = self
            .fleets
            .entry(Key::new(&record.namespace, &record.fleet))
            .or_insert_with(|| FleetTally {
                outcomes: Outcome::ALL.iter().map(|outcome| (*outcome, 0)).collect(),
                seconds: Histogram::new(SECONDS),
            });
        *fleet
            .outcomes
            .entry(record.outcome.unwrap_or_default())
            .or_default() += 1;
        let length = record
            .ended_at
            .unwrap_or(record.started_at)
            .duration_since(record.started_at);
        fleet.seconds.observe(length.as_secs_f64());
    }
}
