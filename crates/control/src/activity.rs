//! Metrics of what has happened, as opposed to what is. A Fleet's series go when it does.

use std::{collections::BTreeMap, time::Duration};

use fleetyard_api::{AllocationSpec, AllocationStatus, GameServer, Key, Meta, Scheduling, State, names};
use fleetyard_plan::lifecycle::was_dismissed;
use jiff::Timestamp;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};

use crate::effort::short_seconds;

const SECONDS: [f64; 11] = [0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1.0, 2.0, 3.0];

/// By the Fleet's key. Its name is empty for servers of no Fleet, and its namespace too for
/// allocations that gave none.
#[derive(Clone, Default)]
pub struct Activity {
    pub fleets: BTreeMap<Key, FleetActivity>,
    pub builds: BTreeMap<Key, BuildActivity>,
    /// Writes in which a game's counter or list changes were cut to capacity.
    pub cut_writes: u64,
}

#[derive(Clone, Default)]
pub struct FleetActivity {
    pub entered: BTreeMap<State, u64>,
    pub seconds_in: BTreeMap<State, Histogram>,
    /// Seconds taken and attempts made, by outcome.
    pub allocations: BTreeMap<(String, Scheduling), [Histogram; 2]>,
    /// Seconds that a batch of new servers took to be stored, by whether all were.
    pub creations: BTreeMap<bool, Histogram>,
}

#[derive(Clone)]
pub struct BuildActivity {
    pub counts: BTreeMap<BuildEvent, u64>,
    /// How long the last one took, in milliseconds.
    pub latest: BTreeMap<BuildEvent, i64>,
    pub pass_seconds: Histogram,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum BuildEvent {
    Created,
    Initializing,
    StandingBy,
    Completed,
    Crashed,
    /// Failed while its game was still running, or lost its Pod.
    Unhealthy,
    ScaledDown,
    Allocated,
    NoServer,
    AllocationRetried,
    AllocationFailed,
}

impl Default for BuildActivity {
    fn default() -> Self {
        Self { counts: BTreeMap::new(), latest: BTreeMap::new(), pass_seconds: short_seconds() }
    }
}

impl BuildActivity {
    pub(crate) fn count(&mut self, event: BuildEvent, times: u32) {
        *self.counts.entry(event).or_default() += u64::from(times);
    }

    pub(crate) fn server_changed(&mut self, old: Option<&GameServer>, new: &GameServer, now: Timestamp) {
        let Some(old) = old else { return self.count(BuildEvent::Created, 1) };
        let age = new
            .metadata
            .creation_timestamp
            .as_ref()
            .map_or(0, |born| now.duration_since(born.0).as_millis() as i64);
        for (event, mark) in [
            (BuildEvent::Initializing, names::INITIALIZING_SINCE),
            (BuildEvent::StandingBy, names::STANDING_BY_SINCE),
        ] {
            if old.annotation(mark).is_none() && new.annotation(mark).is_some() {
                self.latest.insert(event, age);
            }
        }
        let has_exited = new.annotation(names::EXIT_CODE).is_some() && new.annotation(names::LOST).is_none();
        let ending = match new.state() {
            _ if old.is_finished() => return,
            State::Shutdown if was_dismissed(new) => BuildEvent::ScaledDown,
            State::Shutdown => BuildEvent::Completed,
            State::Unhealthy if has_exited => BuildEvent::Crashed,
            State::Unhealthy => BuildEvent::Unhealthy,
            _ => return,
        };
        self.count(ending, 1);
    }
}

/// Keeps the [`Activity`].
#[derive(Default)]
pub struct Ledger {
    pub activity: Activity,
    state_since: BTreeMap<Key, Timestamp>,
}

impl Ledger {
    /// `is_fleet` says whether a Fleet exists, so that one that has gone gets no new series.
    pub fn server_changed(
        &mut self,
        key: &Key,
        [old, new]: [Option<&GameServer>; 2],
        now: Timestamp,
        is_fleet: impl Fn(&Key) -> bool,
    ) {
        let Some(new) = new else {
            self.state_since.remove(key);
            return;
        };
        if old.is_some_and(|old| old.state() == new.state()) {
            return;
        }
        let since = self.state_since.insert(key.clone(), now);
        let fleet = Some(new.fleet_key()).filter(is_fleet);
        let activity = self.activity.fleets.entry(fleet.unwrap_or_else(|| key.sibling(""))).or_default();
        *activity.entered.entry(new.state()).or_default() += 1;
        if let Some((old, since)) = old.zip(since) {
            let seconds = activity
                .seconds_in
                .entry(old.state())
                .or_insert_with(|| Histogram::new(exponential_buckets(1.0, 2.0, 15)));
            seconds.observe(now.duration_since(since).as_secs_f64());
        }
    }

    pub fn created(&mut self, fleet: Key, is_whole: bool, took: Duration) {
        let creations = &mut self.activity.fleets.entry(fleet).or_default().creations;
        creations.entry(is_whole).or_insert_with(|| Histogram::new(SECONDS)).observe(took.as_secs_f64());
    }

    pub fn allocated(
        &mut self,
        fleet: Option<Key>,
        request: &AllocationSpec,
        answer: Option<&AllocationStatus>,
        took: Duration,
        attempts: u32,
    ) {
        let outcome = (answer.map_or("error".into(), |answer| answer.state.to_string()), request.scheduling);
        let fresh = || [Histogram::new(SECONDS), Histogram::new([1.0, 2.0, 3.0, 4.0, 5.0])];
        let [seconds, tries] = self
            .activity
            .fleets
            .entry(fleet.unwrap_or_default())
            .or_default()
            .allocations
            .entry(outcome)
            .or_insert_with(fresh);
        seconds.observe(took.as_secs_f64());
        tries.observe(attempts.into());
    }
}
