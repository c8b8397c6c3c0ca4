use std::sync::Arc;

use fastrand::Rng;
use fleetyard_api::{Cause, GameServer, State, names};

use super::*;
use crate::{
    fixtures::{at, server},
    lifecycle::{ended, in_state},
};

const CRASH: Sighting = Sighting::Crashed {
    began: Timestamp::UNIX_EPOCH,
};

/// A Fleet whose templates have their names for digests.
#[derive(Default)]
struct Arena {
    fleet: Fleet,
    sets: Vec<(&'static str, GameServerSet, Members)>,
    judgement: Judgement,
    second: i64,
}

impl Arena {
    /// Its template `good` has had this many matches, and `new` follows it.
    fn after(well: u32, crashed: u32) -> Self {
        let mut arena = Self::default();
        arena
            .apply("good")
            .see(Sighting::EndedWell, well)
            .see(CRASH, crashed)
            .apply("new");
        arena
    }

    fn with(&mut self, act: impl FnOnce(&mut Judgement, &Observation<'_>)) -> &mut Self {
        let sets: Vec<_> = self
            .sets
            .iter()
            .map(|(digest, set, members)| SetInPlay {
                digest,
                set,
                members,
            })
            .collect();
        let seen = Observation {
            worlds: None,
            fleet: &self.fleet,
            digest: sets.last().unwrap().digest,
            sets,
            now: at(self.second),
        };
        act(&mut self.judgement, &seen);
        self.judgement.review(&seen);
        self
    }

    fn apply(&mut self, digest: &'static str) -> &mut Self {
        let mut members = Members::new();
        members.starts.has_succeeded = !digest.starts_with("stillborn");
        self.sets.push((digest, GameServerSet::default(), members));
        self.with(|_, _| {})
    }

    fn see(&mut self, sighting: Sighting, times: u32) -> &mut Self {
        self.with(|judgement, seen| {
            (0..times).for_each(|_| judgement.count(seen.digest, sighting, seen))
        })
    }

    fn begin_matches(&mut self, count: u32, second: i64) -> &mut Self {
        for number in 0..count {
            let mut playing = server(&format!("s{second}-{number}"), State::Allocated);
            playing.annotate(names::LAST_ALLOCATED, at(second).to_string());
            self.sets.last_mut().unwrap().2.update(
                &playing.key(),
                None,
                Some(&Arc::new(playing)),
                at(second),
            );
        }
        self
    }

    fn annotate(&mut self, key: &str, value: &str) -> &mut Self {
        self.fleet
            .metadata
            .annotations
            .get_or_insert_default()
            .insert(key.into(), value.into());
        self.with(|_, _| {})
    }

    fn phase(&self) -> RolloutPhase {
        self.judgement.status.phase
    }

    fn last_good(&self) -> &str {
        self.judgement
            .status
            .last_good
            .as_ref()
            .map_or("", |good| &good.digest)
    }
}

/// Plays one match after another until the template is held or proven. Returns how many crashed, if it was held.
fn lost_before_hold(rng: &mut Rng, history: u32, old_rate: f64, new_rate: f64) -> Option<u32> {
    let crashed = (0..history).filter(|_| rng.f64() < old_rate).count() as u32;
    let mut arena = Arena::after(0, 0);
    let good = arena.judgement.status.last_good.as_mut().unwrap();
    (good.matches, good.crashes) = (history, crashed);
    arena.with(|judgement, seen| {
        while judgement.status.phase == RolloutPhase::Probation
            && ended_well(&judgement.status) < MATCHES_TO_PROVE
        {
            judgement.count(
                "new",
                if rng.f64() < new_rate {
                    CRASH
                } else {
                    Sighting::EndedWell
                },
                seen,
            );
        }
    });
    (arena.phase() == RolloutPhase::Held).then_some(arena.judgement.status.present.crashes)
}

#[test]
fn the_manual_has_the_simulated_losses_and_under_one_good_build_in_a_hundred_is_held() {
    const BUILDS: usize = 2000;
    let (mut rng, mut table) = (Rng::with_seed(1), String::new());
    let mut row = |old_rate: f64, new_rate: f64| {
        let cells = [0, 50, 1000].map(|history| {
            let mut losses: Vec<_> = (0..BUILDS)
                .filter_map(|_| lost_before_hold(&mut rng, history, old_rate, new_rate))
                .collect();
            losses.sort_unstable();
            let held = 100.0 * losses.len() as f64 / BUILDS as f64;
            assert!(
                new_rate > old_rate || held < 1.0,
                "{held}% of good builds were held at {old_rate}"
            );
            assert!(
                new_rate < 1.0 || (held == 100.0 && losses.last() <= Some(&5)),
                "{losses:?}"
            );
            match losses.last().filter(|_| new_rate > old_rate) {
                Some(most) => format!("{held:.1}%, after {} ({most})", losses[losses.len() / 2]),
                None => format!("{held:.1}%"),
            }
        });
        table += &format!(
            "| {:.0}% | {:.0}% | {} |\n",
            100.0 * new_rate,
            100.0 * old_rate,
            cells.join(" | ")
        );
    };
    for (old_rate, new_rate) in [(0.0, 1.0), (0.1, 1.0), (0.0, 0.5), (0.0, 0.2), (0.0, 0.05)] {
        row(old_rate, new_rate);
    }
    for rate in [0.0, 0.01, 0.02, 0.05, 0.1] {
        row(rate, rate);
    }
    assert!(
        include_str!("../../../../docs/rollouts.md").contains(&table),
        "docs/rollouts.md should have:\n{table}"
    );
}

#[test]
fn a_game_that_always_exits_with_an_error_is_proven_like_any_other() {
    for history in [3, 10, 500] {
        let mut arena = Arena::after(0, history);
        assert_eq!(
            arena.see(CRASH, MATCHES_TO_PROVE - 1).phase(),
            RolloutPhase::Probation,
            "{history}"
        );
        assert_eq!(arena.see(CRASH, 1).phase(), RolloutPhase::Proven);
    }
}

#[test]
fn early_crashes_among_many_matches_in_play_hold_nothing_unless_those_began_later() {
    let crash = Sighting::Crashed { began: at(10) };
    assert_eq!(
        Arena::after(0, 0)
            .begin_matches(100, 5)
            .see(crash, 10)
            .phase(),
        RolloutPhase::Probation
    );
    assert_eq!(
        Arena::after(0, 0)
            .begin_matches(100, 15)
            .see(crash, 3)
            .phase(),
        RolloutPhase::Held
    );
}

#[test]
fn idle_deaths_are_weighed_against_the_servers_that_got_ready() {
    let phase = |readied| {
        Arena::after(0, 0)
            .see(Sighting::GotReady, readied)
            .see(Sighting::DiedIdle, 5)
            .phase()
    };
    assert_eq!(
        [phase(5), phase(100)],
        [RolloutPhase::Held, RolloutPhase::Probation]
    );
}

#[test]
fn matches_that_last_prove_a_template_which_is_then_no_longer_kept() {
    let mut arena = Arena::after(0, 0);
    arena.begin_matches(MATCHES_TO_PROVE, 0).second = 3599;
    arena.with(|judgement, seen| assert_eq!(next_review(&judgement.status, seen), Some(at(3600))));
    assert!(arena.phase() == RolloutPhase::Probation && arena.judgement.status.can_go_back());
    arena.second = 3600;
    assert!(
        arena.with(|_, _| {}).phase() == RolloutPhase::Proven
            && !arena.judgement.status.can_go_back()
    );
    assert_eq!(arena.see(CRASH, 50).phase(), RolloutPhase::Proven);
}

#[test]
fn the_template_to_go_back_to_is_the_last_that_matches_spoke_for() {
    for (well, crashed, expected) in [
        (0, 0, "good"),
        (9, 0, "good"),
        (10, 0, "new"),
        (10, 2, "good"),
        (0, 5, "good"),
    ] {
        let mut arena = Arena::after(500, 0);
        arena
            .see(Sighting::EndedWell, well)
            .see(CRASH, crashed)
            .apply("newer");
        assert_eq!(
            (arena.last_good(), arena.phase()),
            (expected, RolloutPhase::Probation),
            "{well} {crashed}"
        );
    }
    assert_eq!(
        Arena::default()
            .apply("stillborn")
            .apply("first")
            .see(CRASH, 3)
            .phase(),
        RolloutPhase::Crashing
    );
    let mut undone = Arena::after(7, 0);
    undone.see(CRASH, 3).apply("good");
    let status = &undone.judgement.status;
    assert_eq!(
        (status.phase, status.present.matches, &*status.rejected),
        (RolloutPhase::Proven, 7, "new")
    );
}

#[test]
fn an_old_template_that_comes_back_after_a_proven_one_is_judged_anew() {
    let mut arena = Arena::after(500, 0);
    arena
        .see(Sighting::EndedWell, MATCHES_TO_PROVE)
        .annotate(options::CANARY.key(), "5%:20")
        .apply("good");
    assert_eq!(
        (arena.phase(), arena.last_good()),
        (RolloutPhase::Probation, "new")
    );
}

#[test]
fn a_fleet_that_was_rolled_out_before_it_was_first_judged_never_goes_back() {
    let mut arena = Arena::after(0, 0);
    arena.judgement = Judgement::default();
    assert_eq!(
        arena.with(|_, _| {}).see(CRASH, 9).phase(),
        RolloutPhase::Crashing
    );
}

#[test]
fn a_canary_steps_on_by_matches_or_by_promotion_and_a_promotion_is_for_one_rollout() {
    let mut arena = Arena::default();
    arena
        .apply("good")
        .annotate(options::CANARY.key(), "5%:2,25%:3,50%:9")
        .apply("new");
    let step = |arena: &mut Arena| (arena.phase(), arena.judgement.status.steps_done);
    assert_eq!(
        step(arena.see(Sighting::EndedWell, 1).see(CRASH, 1)),
        (RolloutPhase::Canary, 0)
    );
    assert_eq!(
        step(arena.see(Sighting::EndedWell, 1)),
        (RolloutPhase::Canary, 1)
    );
    assert_eq!(
        step(arena.see(Sighting::EndedWell, 2)),
        (RolloutPhase::Canary, 1)
    );
    assert_eq!(
        step(arena.annotate(options::PROMOTED.key(), "2-new/2")),
        (RolloutPhase::Canary, 2)
    );
    assert_eq!(
        step(arena.see(Sighting::EndedWell, 8)),
        (RolloutPhase::Canary, 2)
    );
    assert_eq!(
        step(arena.see(Sighting::EndedWell, 1)),
        (RolloutPhase::Probation, 3)
    );
    assert_eq!(
        arena.annotate(options::PROMOTED.key(), "2-new").phase(),
        RolloutPhase::Proven
    );
    assert_eq!(step(arena.apply("newer")), (RolloutPhase::Canary, 0));
}

#[test]
fn two_leaders_count_a_crash_once_and_neither_undoes_a_hold() {
    let (mut one, mut other) = (Arena::after(0, 0), Arena::after(0, 0));
    other.fleet.status.rollout = Some(one.see(CRASH, 2).judgement.status.clone());
    assert_eq!(other.see(CRASH, 2).judgement.status.present.crashes, 2);
    other.fleet.status.rollout = Some(one.see(CRASH, 1).judgement.status.clone());
    assert_eq!(
        other.see(Sighting::EndedWell, 1).phase(),
        RolloutPhase::Held
    );
}

#[test]
fn only_what_the_game_did_is_held_against_it() {
    let seen = |old: &GameServer, new: GameServer, second| {
        Vec::from_iter(sightings(old, &new, at(second)))
    };
    let (playing, idle) = (server("a", State::Allocated), server("a", State::Ready));
    let end =
        |old, state, cause, second| seen(old, ended(old, state, cause, "", at(second)), second);
    assert_eq!(
        end(&playing, State::Unhealthy, Cause::Crashed, 9999),
        [CRASH]
    );
    assert_eq!(
        end(&playing, State::Shutdown, Cause::Exited, 0),
        [Sighting::EndedWell]
    );
    assert_eq!(
        seen(&playing, in_state(&playing, State::Ready), 0),
        [Sighting::EndedWell, Sighting::GotReady]
    );
    assert_eq!(
        end(&idle, State::Unhealthy, Cause::Crashed, 600),
        [Sighting::DiedIdle]
    );
    assert_eq!(
        end(&idle, State::Shutdown, Cause::Exited, 5),
        [Sighting::DiedIdle]
    );
    for (old, state, cause, second) in [
        (&playing, State::Unhealthy, Cause::Lost, 0),
        (&playing, State::Unhealthy, Cause::NotLoaded, 0),
        (&playing, State::Shutdown, Cause::GoingDown, 0),
        (&idle, State::Unhealthy, Cause::Lost, 0),
        (&idle, State::Shutdown, Cause::Drained, 0),
        (&idle, State::Shutdown, Cause::ScaledDown, 0),
        (&idle, State::Shutdown, Cause::Exited, 600),
        (&idle, State::Unhealthy, Cause::Crashed, 9999),
    ] {
        assert_eq!(end(old, state, cause, second), [], "{cause:?}");
    }
}
