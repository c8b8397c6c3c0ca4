//! Whether a Fleet's rollout may go on, and the conditions that say how it stands.

use std::time::Duration;

use fleetyard_api::{Fleet, GameServerBuild, GameServerSet, Meta, State, StrategyType, options};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

use crate::{
    members::{Members, NO_MEMBERS},
    rollout::{self, Hold, SetSize, Targets},
    rollup,
};

pub const AVAILABLE: &str = "Available";
pub const PROGRESSING: &str = "Progressing";
pub const READY: &str = "Ready";
/// The reasons of Progressing once no idle server has an old template.
pub const COMPLETE: &str = "Complete";
pub const SCALING_UP: &str = "ScalingUp";

/// Its reason while the rollout is paused.
pub const PAUSED: &str = "Paused";

const DEFAULT_DEADLINE: Duration = Duration::from_mins(10);

pub struct Progress<'a> {
    pub fleet: &'a Fleet,
    /// The replicas that the Fleet has, or is about to be given.
    pub desired: u32,
    /// It may want servers again at any moment, though it wants none now.
    pub is_asleep: bool,
    /// The set of the present template.
    pub active: Option<(&'a GameServerSet, &'a Members)>,
    pub old: Vec<(&'a GameServerSet, &'a Members)>,
    pub now: Timestamp,
}

impl Progress<'_> {
    pub fn targets(&self) -> Targets {
        let (desired, strategy, active) = (self.desired, &self.fleet.spec.strategy, self.active_size());
        let old: Vec<_> = self.old.iter().map(|(set, members)| SetSize::of(set, members)).collect();
        match self.hold() {
            _ if self.is_of_a_build() => rollout::targets_without_replacing(desired, active, &old),
            Some((hold, fallback)) => {
                rollout::targets_while_held(desired, strategy, hold, active, &old, fallback)
            }
            None if options::SURGE_WHEN_FULL.of(&self.fleet.metadata) == Some(true) => {
                rollout::targets_past_matches(desired, strategy, active, &old)
            }
            None => rollout::targets(desired, strategy, active, &old),
        }
    }

    /// The old set that serves in place of the new one, or may have to. It is kept even when empty.
    pub fn fallback(&self) -> Option<usize> {
        let is_rolling = self.fleet.spec.strategy.kind != Some(StrategyType::Recreate);
        let is_in_doubt = !self.members().starts.has_succeeded || self.is_failing();
        let is_off = self.desired == 0 && !self.is_asleep && !self.is_paused();
        if is_off || self.is_of_a_build() || !(self.is_paused() || (is_rolling && is_in_doubt)) {
            return None;
        }
        let sound = self.old.iter().enumerate().filter(|(_, (set, members))| {
            !set.is_deleting()
                && (self.is_paused() || (members.starts.has_succeeded && !members.starts.is_probing()))
        });
        let best = sound.max_by_key(|(_, (set, members))| {
            (members.starts.has_succeeded, set.spec.replicas > 0, &set.metadata.creation_timestamp)
        });
        best.map(|(position, _)| position)
    }

    /// When the conditions will change if nothing else does.
    pub fn deadline(&self) -> Option<Timestamp> {
        self.members().pending_since()?.checked_add(self.allowed_time()).ok()
    }

    /// Available, Progressing and Ready.
    pub fn conditions(&self) -> [Condition; 3] {
        let (fleet, sets) = (self.fleet, || self.old.iter().chain(&self.active));
        let (working, wanted) =
            (sets().map(|(_, members)| members.working()).sum::<u32>(), fleet.spec.replicas);
        let outdated: u32 = self.old.iter().map(|(_, members)| members.count_where(State::is_idle)).sum();
        let is_rolled_out = self.active.is_some() && (outdated == 0 || self.is_of_a_build());
        let tally = format!("{working} of {wanted} servers are Ready or in use");

        let floor =
            wanted.saturating_sub(rollout::unavailable(&fleet.spec.strategy, wanted)).max(wanted.min(1));
        let available = if working >= floor {
            ("True", "MinimumReplicasAvailable", tally.clone())
        } else {
            ("False", "MinimumReplicasUnavailable", tally.clone())
        };

        let why = self.members().obstacle().map(|obstacle| format!("; {obstacle}")).unwrap_or_default();
        let progressing = match self.active.and_then(|(set, members)| rollup::failure(set, members)) {
            _ if self.is_paused() => (
                "Unknown",
                PAUSED,
                format!("the rollout is paused; {outdated} idle server(s) have an old template"),
            ),
            Some((_, failure)) if !is_rolled_out => (
                "False",
                "RolloutHeld",
                format!("the old servers stay, because new ones cannot start: {failure}"),
            ),
            Some((reason, failure)) => ("False", reason, format!("servers cannot start: {failure}")),
            None if self.is_overdue() => (
                "False",
                "ProgressDeadlineExceeded",
                format!("a new server has not got Ready in {} s{why}", self.allowed_time().as_secs()),
            ),
            None if !is_rolled_out => {
                ("True", "RollingOut", format!("{outdated} idle server(s) have an old template{why}"))
            }
            None if working < wanted => ("True", SCALING_UP, format!("{tally}{why}")),
            None => ("True", COMPLETE, "every idle server has the present template".into()),
        };

        let ready = if is_rolled_out && working >= wanted {
            ("True", COMPLETE, tally)
        } else {
            ("False", progressing.1, progressing.2.clone())
        };
        [(AVAILABLE, available), (PROGRESSING, progressing), (READY, ready)].map(|(kind, verdict)| {
            Condition {
                observed_generation: fleet.metadata.generation,
                ..rollup::condition(kind, verdict, &fleet.status.conditions, self.now)
            }
        })
    }

    fn hold(&self) -> Option<(Hold, usize)> {
        let (fallback, active) = (self.fallback().filter(|_| self.desired > 0)?, self.active_size());
        let was_emptied = self.old[fallback].0.spec.replicas == 0;
        if self.is_paused() {
            let has_begun = active.spec > 0 || self.members().starts.has_succeeded;
            return (!was_emptied || !has_begun).then_some((Hold::Paused, fallback));
        }
        let busy = active.busy
            + self.old.iter().map(|(_, members)| members.count_where(State::is_busy)).sum::<u32>();
        let has_no_need = match self.desired.saturating_sub(busy) {
            // With every server in a match there is nothing to replace, and no trial begins.
            0 => active.spec == 0,
            idle => active.ready >= idle,
        };
        let hold = if self.members().lacks_room() { Hold::TrialWithoutRoom } else { Hold::Trial };
        (!has_no_need && (!was_emptied || self.is_failing())).then_some((hold, fallback))
    }

    fn members(&self) -> &Members {
        self.active.map_or(&NO_MEMBERS, |(_, members)| members)
    }

    fn active_size(&self) -> SetSize {
        self.active.map(|(set, members)| SetSize::of(set, members)).unwrap_or_default()
    }

    fn allowed_time(&self) -> Duration {
        options::PROGRESS_DEADLINE.of(&self.fleet.metadata).map_or(DEFAULT_DEADLINE, |period| period.0)
    }

    fn is_overdue(&self) -> bool {
        self.deadline().is_some_and(|deadline| deadline <= self.now)
    }

    fn is_failing(&self) -> bool {
        self.members().starts.is_probing() || self.is_overdue()
    }

    fn is_paused(&self) -> bool {
        options::PAUSED.of(&self.fleet.metadata) == Some(true)
    }

    fn is_of_a_build(&self) -> bool {
        self.fleet.controller::<GameServerBuild>().is_some()
    }
}
