//! What is asked of each Fleet, and the replicas that follow from it.
//!
//! A Fleet's *scaler* is its build or its autoscaler, whose annotations hold the options.

use fleetyard_api::{
    BufferPolicy, Fleet, FleetAutoscaler, GameServer, GameServerBuild, Key, Meta, PolicyType, State, names,
    options,
};
use fleetyard_plan::{
    allocation,
    autoscale::{self, Sizing},
    demand::{self, Demand, Peaks},
    forecast::Forecaster,
    members::Members,
};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::Cache;
use crate::{
    allocator::{
        Request,
        waiters::{self, Home},
    },
    context::Context,
    loops::Outlook,
};

/// What the leader has seen of the requests for one Fleet.
pub struct Usage {
    prototype: GameServer,
    last_request: Timestamp,
    peaks: Peaks,
    /// What `status.allocations` is to be raised to.
    pub allocations: i64,
    pub forecaster: Option<Forecaster>,
    pub outlook: Outlook,
}

impl Cache {
    /// The replicas that the Fleet has, or that its autoscaler or build is about to give it.
    pub fn intended_replicas(&self, fleet: &Fleet) -> u32 {
        let wanted = match self.build_of(fleet) {
            // A build that is edited and scaled at once must not grow by its old template.
            Some(build) => self.has_template_of(fleet, build).then(|| self.build_size(build)),
            None => self
                .buffer_of(fleet)
                .and_then(|buffer| self.buffer_size(fleet, buffer))
                .map(|sizing| sizing.replicas),
        };
        wanted.map_or(fleet.spec.replicas, |wanted| self.delayed(fleet, wanted))
    }

    pub fn buffer_size(&self, fleet: &Fleet, buffer: &BufferPolicy) -> Option<Sizing> {
        autoscale::keep_buffer(buffer, &self.demand(fleet)).ok()
    }

    pub fn build_size(&self, build: &GameServerBuild) -> u32 {
        let demand = match self.fleets.get(&build.key()).filter(|fleet| self.build_of(fleet).is_some()) {
            Some(fleet) => self.demand(fleet),
            None => Demand { is_asleep: self.is_asleep(&build.key(), &build.metadata), ..Demand::default() },
        };
        self.observe_build(build).replicas(&demand)
    }

    pub fn demand(&self, fleet: &Fleet) -> Demand {
        let key = fleet.key();
        let is_ready =
            |server: &&Key| self.servers.get(server).is_some_and(|server| server.state() == State::Ready);
        let handovers = self.waiters.handovers_in(&key).filter(is_ready).count() as u32;
        Demand {
            allocated: self.count_in(fleet, |state| state == State::Allocated),
            reserved: self.count_in(fleet, |state| state == State::Reserved),
            waiting: handovers
                + self
                    .waiters
                    .lines_for(&key)
                    .map(|(length, homes)| self.share(&key, length, homes))
                    .sum::<u32>(),
            forecast: self
                .usage
                .get(&key)
                .and_then(|usage| usage.forecaster.as_ref())
                .map_or(0, Forecaster::buffer),
            is_asleep: self.scaler_of(fleet).is_some_and(|scaler| self.is_asleep(&key, scaler)),
        }
    }

    pub fn scaler_of(&self, fleet: &Fleet) -> Option<&ObjectMeta> {
        let autoscaler = || self.autoscaler_of(&fleet.key()).map(|autoscaler| &autoscaler.metadata);
        self.build_of(fleet).map(|build| &build.metadata).or_else(autoscaler)
    }

    /// `wanted`, or more if the scale-down delay holds on to an earlier size.
    pub fn delayed(&self, fleet: &Fleet, wanted: u32) -> u32 {
        let delay = self.scaler_of(fleet).and_then(|scaler| options::SCALE_DOWN_DELAY.of(scaler));
        let Some((delay, usage)) = delay.zip(self.usage.get(&fleet.key())) else { return wanted };
        wanted.max(
            usage.peaks.highest(fleet.spec.replicas, delay.0, self.ambient.now()).min(self.ceiling(fleet)),
        )
    }

    /// As [`Self::delayed`], for the scaler itself: `wanted` is remembered.
    pub fn settle_on(&mut self, fleet: &Fleet, wanted: u32, context: &Context) -> u32 {
        let (key, delay) =
            (fleet.key(), self.scaler_of(fleet).and_then(|scaler| options::SCALE_DOWN_DELAY.of(scaler)));
        match (self.usage.get_mut(&key), delay) {
            (Some(usage), Some(delay)) => {
                usage.peaks.record(wanted, fleet.spec.replicas, delay.0, self.ambient.now());
                context.queues.outlooks.push(&key);
            }
            (Some(usage), None) => usage.peaks = Peaks::default(),
            (None, _) => {}
        }
        self.delayed(fleet, wanted)
    }

    /// When the Fleet falls asleep, and when its scale-down delay next runs out.
    pub fn turning_points(&self, fleet: &Fleet) -> [Option<Timestamp>; 2] {
        let (key, Some(scaler)) = (fleet.key(), self.scaler_of(fleet)) else { return [None; 2] };
        let release = || self.usage.get(&key)?.peaks.next_release(options::SCALE_DOWN_DELAY.of(scaler)?.0);
        [self.bedtime(&key, scaler), release()]
    }

    /// The Fleets whose new servers would fit the request, in the order of its selectors.
    pub fn homes_of(&self, request: &Request) -> Vec<Home> {
        let seats =
            |key: Key| Some((demand::seats(&request.spec, &self.usage.get(&key)?.prototype).max(1), key));
        self.fleets_for(request).into_iter().filter_map(seats).map(|(seats, key)| (key, seats)).collect()
    }

    /// Records a request that found no server. One that is served shows on the server.
    pub fn note_unserved(&mut self, request: &Request, is_refused: bool, context: &Context) {
        for (rank, key) in self.fleets_for(request).iter().enumerate() {
            let Some(usage) = self.usage.get_mut(key) else { continue };
            usage.last_request = self.ambient.now();
            if let Some(forecaster) = usage.forecaster.as_mut().filter(|_| is_refused && rank == 0) {
                forecaster.note_refused();
            }
            context.queues.outlooks.push(key);
        }
    }

    pub(super) fn note_use(&mut self, fleet: &Key, old: &GameServer, new: &GameServer) {
        let (now, Some(usage)) = (self.ambient.now(), self.usage.get_mut(fleet)) else { return };
        if old.annotation(names::LAST_ALLOCATED) != new.annotation(names::LAST_ALLOCATED) {
            usage.last_request = now;
        }
        // An older version is a restored store's, and its allocation was counted before.
        if old.state() != new.state() && new.state() == State::Allocated && new.revision() > old.revision() {
            let stored = self.fleets.get(fleet).map_or(0, |fleet| fleet.status.allocations);
            usage.allocations = usage.allocations.max(stored).saturating_add(1);
        }
        let Some(forecaster) = usage.forecaster.as_mut().filter(|_| old.state() != new.state()) else {
            return;
        };
        if new.state() == State::Allocated {
            forecaster.note_taken();
        } else if new.state() == State::Ready
            && old.state().is_idle()
            && new.annotation(names::LAST_ALLOCATED).is_none()
        {
            let born = new.metadata.creation_timestamp.as_ref().map_or(now, |time| time.0);
            forecaster.note_startup(now.duration_since(born).try_into().unwrap_or_default());
        }
    }

    /// Must follow when a Fleet comes, goes or gets another template.
    pub(super) fn track_usage(&mut self, key: &Key, fleet: Option<&Fleet>, context: &Context) {
        match (fleet.map(|fleet| demand::prototype(fleet, context.features)), self.usage.get_mut(key)) {
            (Some(prototype), Some(usage)) => usage.prototype = prototype,
            (Some(prototype), None) => {
                drop(self.usage.insert(key.clone(), Usage::new(prototype, self.ambient.now())))
            }
            (None, _) => drop(self.usage.remove(key)),
        }
        waiters::find_homes_again(context, self);
    }

    /// The time of the last request is not stored. A Fleet that has idle servers counts as just used,
    /// and one that has none sleeps on.
    pub(super) fn restart_usage(&mut self) {
        for (key, usage) in std::mem::take(&mut self.usage) {
            let is_awake = self
                .fleets
                .get(&key)
                .is_some_and(|fleet| fleet.spec.replicas > self.count_in(fleet, State::is_busy));
            self.usage.insert(
                key,
                Usage::new(usage.prototype, if is_awake { self.ambient.now() } else { Timestamp::MIN }),
            );
        }
    }

    fn fleets_for(&self, request: &Request) -> Vec<Key> {
        let from_here = self.usage.range(Key::new(&request.namespace, "")..);
        let ranked = from_here.take_while(|(key, _)| *key.namespace == *request.namespace).filter_map(
            |(key, usage)| {
                Some((
                    request
                        .spec
                        .ordered_selectors()
                        .position(|selector| allocation::matches(selector, &usage.prototype))?,
                    key,
                ))
            },
        );
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort();
        ranked.into_iter().map(|(_, key)| key.clone()).collect()
    }

    /// The servers that a line needs of `fleet`, once the homes before it have grown as far as they can.
    fn share(&self, fleet: &Key, mut length: u32, homes: &[Home]) -> u32 {
        for (key, seats) in homes {
            if key == fleet {
                return length.div_ceil(*seats);
            }
            let headroom = self
                .fleets
                .get(key)
                .filter(|home| !self.is_failing(home))
                .map_or(0, |home| self.ceiling(home).saturating_sub(self.count_in(home, State::is_busy)));
            length = length.saturating_sub(headroom.saturating_mul(*seats));
        }
        0
    }

    fn is_failing(&self, fleet: &Fleet) -> bool {
        let is_stuck = |members: &Members| members.starts.is_probing() || members.lacks_room();
        fleet.is_deleting()
            || self.is_frozen(fleet)
            || self.sets_of(fleet).any(|set| is_stuck(self.members(set)))
    }

    /// The most replicas that the Fleet can be given, as far as is known.
    fn ceiling(&self, fleet: &Fleet) -> u32 {
        match (self.build_of(fleet), self.buffer_of(fleet)) {
            (Some(build), _) => build.spec.max,
            (None, Some(buffer)) => buffer.max_replicas,
            (None, None) if self.autoscaler_of(&fleet.key()).is_some() => u32::MAX,
            (None, None) => fleet.spec.replicas,
        }
    }

    /// The Buffer policy that is in force.
    fn buffer_of(&self, fleet: &Fleet) -> Option<&BufferPolicy> {
        self.buffer_in_force(self.autoscaler_of(&fleet.key())?)
    }

    pub fn buffer_in_force<'a>(&'a self, autoscaler: &'a FleetAutoscaler) -> Option<&'a BufferPolicy> {
        match &autoscaler.spec.policy.single.basic {
            basic if basic.kind == PolicyType::Buffer => basic.buffer.as_ref(),
            _ => self.memory_of(autoscaler)?.buffer.as_ref(),
        }
    }

    pub(super) fn is_asleep(&self, fleet: &Key, scaler: &ObjectMeta) -> bool {
        self.bedtime(fleet, scaler).is_some_and(|time| time <= self.ambient.now())
    }

    fn bedtime(&self, fleet: &Key, scaler: &ObjectMeta) -> Option<Timestamp> {
        let delay = options::SLEEP_AFTER.of(scaler)?.0;
        let (created, asked) = (
            scaler.creation_timestamp.as_ref().map(|time| time.0),
            self.usage.get(fleet).map(|usage| usage.last_request),
        );
        // The API's clock may be ahead of ours, and 0s must not depend on that.
        if delay.is_zero() { Some(Timestamp::MIN) } else { created.max(asked)?.checked_add(delay).ok() }
    }
}

impl Usage {
    fn new(prototype: GameServer, last_request: Timestamp) -> Self {
        Self {
            prototype,
            last_request,
            peaks: Peaks::default(),
            allocations: 0,
            forecaster: None,
            outlook: Outlook::default(),
        }
    }
}
