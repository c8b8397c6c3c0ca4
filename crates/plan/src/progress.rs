//! Whether a Fleet's rollout may go on, and the conditions that say how it stands.

use std::time::Duration;

use fleetyard_api::{Fleet, GameServerSet, Meta, State, StrategyType, options};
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
    /// If not, a new template is used only for servers that would have been started anyway.
    pub replaces_servers: bool,
    /// The set of the present template.
    pub active: Option<(&'a GameServerSet, &'a Members)>,
    pub old: Vec<(&'a GameServerSet, &'a Members)>,
    pub now: Timestamp,
}

impl Progress<'_> {
    pub fn targets(&self) -> Targets {
        let (desired, strategy, active) =
            (self.desired, &self.fleet.spec.strategy, self.active_size());
        let old: Vec<_> = self
            .old
            .iter()
            .map(|(set, members)| SetSize::of(set, members))
            .collect();
        match self.hold() {
            _ if !self.replaces_servers => {
                rollout::targets_without_replacing(desired, active, &old)
            }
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
    fn fallback(&self) -> Option<usize> {
        let is_rolling = self.fleet.spec.strategy.kind != Some(StrategyType::Recreate);
        let is_in_doubt = !self.members().starts.has_succeeded || self.is_failing();
        let is_off = self.desired == 0 && !self.is_asleep && !self.is_paused();
        if is_off || !self.replaces_servers || !(self.is_paused() || (is_rolling && is_in_doubt)) {
            return None;
        }
        let sound = self.old.iter().enumerate().filter(|(_, (set, members))| {
            !set.is_deleting()
                && (self.is_paused()
                    || (members.starts.has_succeeded && !members.starts.is_probing()))
        });
        let best = sound.max_by_key(|(_, (set, members))| {
            (
                members.starts.has_succeeded,
                set.spec.replicas > 0,
                &set.metadata.creation_timestamp,
            )
        });
        best.map(|(position, _)| position)
    }

    /// Whether the old set at `position` is of no more use, as far as the cache shows.
    pub fn is_spent(&self, position: usize) -> bool {
        let (set, members) = self.old[position];
        set.spec.replicas == 0 && members.is_empty() && self.fallback() != Some(position)
    }

    /// When the conditions will change if nothing else does.
    pub fn deadline(&self) -> Option<Timestamp> {
        self.members()
            .pending_since()?
            .checked_add(self.allowed_time())
            .ok()
    }

    /// Available, Progressing and Ready.
    pub fn conditions(&self) -> [Condition; 3] {
        let (fleet, sets) = (self.fleet, || self.old.iter().chain(&self.active));
        let (working, wanted) = (
            sets().map(|(_, members)| members.working()).sum::<u32>(),
            fleet.spec.replicas,
        );
        let outdated: u32 = self
            .old
            .iter()
            .map(|(_, members)| members.count_where(State::is_idle))
            .sum();
        let is_rolled_out = self.active.is_some() && (outdated == 0 || !self.replaces_servers);
        let tally = format!("{working} of {wanted} servers are Ready or in use");

        let floor = wanted
            .saturating_sub(rollout::unavailable(&fleet.spec.strategy, wanted))
            .max(wanted.min(1));
        let available = if working >= floor {
            ("True", "MinimumReplicasAvailable", tally.clone())
        } else {
            ("False", "MinimumReplicasUnavailable", tally.clone())
        };

        let why = self
            .members()
            .why_blocked()
            .map(|why| format!("; {why}"))
            .unwrap_or_default();
        let progressing = match self
            .active
            .and_then(|(set, members)| rollup::failure(set, members))
        {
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
            Some((reason, failure)) => {
                ("False", reason, format!("servers cannot start: {failure}"))
            }
            None if self.is_overdue() => (
                "False",
                "ProgressDeadlineExceeded",
                format!(
                    "a new server has not got Ready in {} s{why}",
                    self.allowed_time().as_secs()
                ),
            ),
            None if !is_rolled_out => (
                "True",
                "RollingOut",
                format!("{outdated} idle server(s) have an old template{why}"),
            ),
            None if working < wanted => ("True", SCALING_UP, format!("{tally}{why}")),
            None => (
                "True",
                COMPLETE,
                "every idle server has the present template".into(),
            ),
        };

        let ready = if is_rolled_out && working >= wanted {
            ("True", COMPLETE, tally)
        } else {
            ("False", progressing.1, progressing.2.clone())
        };
        [
            (AVAILABLE, available),
            (PROGRESSING, progressing),
            (READY, ready),
        ]
        .map(|(kind, verdict)| Condition {
            observed_generation: fleet.metadata.generation,
            ..rollup::condition(kind, verdict, &fleet.status.conditions, self.now)
        })
    }

    fn hold(&self) -> Option<(Hold, usize)> {
        let (fallback, active) = (
            self.fallback().filter(|_| self.desired > 0)?,
            self.active_size(),
        );
        let was_emptied = self.old[fallback].0.spec.replicas == 0;
        if self.is_paused() {
            let has_begun = active.spec > 0 || self.members().starts.has_succeeded;
            return (!was_emptied || !has_begun).then_some((Hold::Paused, fallback));
        }
        let busy = active.busy
            + self
                .old
                .iter()
                .map(|(_, members)| members.count_where(State::is_busy))
                .sum::<u32>();
        let has_no_need = match self.desired.saturating_sub(busy) {
            // With every server in a match there is nothing to replace, and no trial begins.
            0 => active.spec == 0,
            idle => active.ready >= idle,
        };
        let hold = if self.members().lacks_room() {
            Hold::TrialWithoutRoom
        } else {
            Hold::Trial
        };
        (!has_no_need && (!was_emptied || self.is_failing())).then_some((hold, fallback))
    }

    fn members(&self) -> &Members {
        self.active.map_or(&NO_MEMBERS, |(_, members)| members)
    }

    fn active_size(&self) -> SetSize {
        self.active
            .map(|(set, members)| SetSize::of(set, members))
            .unwrap_or_default()
    }

    fn allowed_time(&self) -> Duration {
        options::PROGRESS_DEADLINE
            .of(&self.fleet.metadata)
            .map_or(DEFAULT_DEADLINE, |period| period.0)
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
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use fleetyard_api::Cause;

    use super::*;
    use crate::{
        fixtures::{at, server},
        instance::Blocker,
        lifecycle,
    };

    struct Set(GameServerSet, Members);

    fn set(replicas: u32, state: State, count: u32) -> Set {
        let mut set = Set(GameServerSet::default(), Members::new());
        set.0.spec.replicas = replicas;
        for number in 0..count {
            let server = Arc::new(server(&number.to_string(), state));
            set.1.update(&server.key(), None, Some(&server), at(0));
        }
        set
    }

    /// A set in which three servers ended before they were ready.
    fn failing(cause: Cause) -> Set {
        let mut set = set(1, State::Starting, 0);
        for _ in 0..3 {
            let starting = Arc::new(server("a", State::Starting));
            let failed = Arc::new(lifecycle::ended(
                &starting,
                State::Error,
                cause,
                "no",
                at(0),
            ));
            set.1.update(&starting.key(), None, Some(&starting), at(0));
            set.1
                .update(&starting.key(), Some(&starting), Some(&failed), at(0));
            set.1.update(&starting.key(), Some(&failed), None, at(0));
        }
        set
    }

    fn fleet() -> Fleet {
        let mut fleet = Fleet::default();
        fleet.spec.replicas = 4;
        fleet
    }

    fn progress<'a>(fleet: &'a Fleet, active: &'a Set, old: &'a Set) -> Progress<'a> {
        Progress {
            fleet,
            desired: 4,
            is_asleep: false,
            replaces_servers: true,
            active: Some((&active.0, &active.1)),
            old: vec![(&old.0, &old.1)],
            now: at(1),
        }
    }

    #[test]
    fn old_servers_make_way_only_for_new_ones_that_lack_room() {
        let (fleet, old) = (fleet(), set(4, State::Ready, 4));
        let kept = |active: &Set| progress(&fleet, active, &old).targets().old[0];
        assert_eq!(
            [
                kept(&failing(Cause::NotStarted)),
                kept(&failing(Cause::NoRoom))
            ],
            [4, 3]
        );

        let mut refused = set(1, State::Starting, 0);
        refused.1.starts.refusal = Some(Blocker::Stuck("exceeded quota".into()));
        assert_eq!(kept(&refused), 4, "the text decides nothing");
    }

    #[test]
    fn a_failing_template_holds_the_rollout_and_keeps_the_last_good_set() {
        let (fleet, mut old) = (fleet(), set(0, State::Ready, 0));
        old.1.starts.has_succeeded = true;
        let (failing, working) = (failing(Cause::Crashed), set(4, State::Ready, 4));
        assert!(!progress(&fleet, &failing, &old).is_spent(0));
        assert!(progress(&fleet, &working, &old).is_spent(0));
        assert_eq!(
            progress(&fleet, &failing, &set(4, State::Ready, 4)).conditions()[1].reason,
            "RolloutHeld"
        );
    }

    #[test]
    fn a_server_that_stays_pending_passes_the_deadline() {
        let (fleet, active, old) = (fleet(), set(4, State::Starting, 4), set(0, State::Ready, 0));
        let reason = |second| {
            Progress {
                now: at(second),
                ..progress(&fleet, &active, &old)
            }
            .conditions()[1]
                .reason
                .clone()
        };
        assert_eq!(
            [reason(599), reason(600)],
            [SCALING_UP, "ProgressDeadlineExceeded"]
        );
    }

    #[test]
    fn a_fleet_that_replaces_no_servers_is_rolled_out_with_its_old_ones() {
        let (fleet, active, old) = (fleet(), set(0, State::Ready, 0), set(4, State::Ready, 4));
        let progress = Progress {
            replaces_servers: false,
            ..progress(&fleet, &active, &old)
        };
        assert_eq!(
            progress.targets(),
            Targets {
                active: 0,
                old: vec![4]
            }
        );
        assert_eq!(progress.conditions()[1].reason, COMPLETE);
    }
}
