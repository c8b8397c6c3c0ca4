//! Runs the scenario for many seeds.

use std::{
    cell::Cell,
    collections::BTreeSet,
    env, panic,
    sync::Once,
    time::{Duration, Instant},
};

use crate::{
    checker::Situation,
    scenario::{Report, run},
    stage::Sabotage,
};

thread_local! {
/// A task's panic ends only that task, and would otherwise go unnoticed.
static HAS_PANICKED: Cell<bool> = const { Cell::new(false) };
}

fn notice_panics() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        HAS_PANICKED.set(true);
        report(panic);
    }));
}

/// Returns what the seed got into, or else what went wrong and how to see it again.
fn try_seed(seed: u64) -> Result<BTreeSet<Situation>, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(notice_panics);
    let outcome = panic::catch_unwind(|| run(seed, None));
    let violation = match outcome.ok().filter(|_| !HAS_PANICKED.get()) {
        Some(Report {
            outcome: Ok(()),
            reached,
            ..
        }) => return Ok(reached),
        Some(Report {
            outcome: Err(violation),
            ..
        }) => violation,
        None => "something panicked".into(),
    };
    HAS_PANICKED.set(false);
    let report =
        format!("seed {seed}: {violation}\nReplay it with: cargo xtask simulate --seed {seed}");
    println!("{report}");
    Err(report)
}

fn setting(name: &str) -> Option<u64> {
    env::var(name).ok().map(|text| text.parse().unwrap())
}

#[test]
fn the_first_seeds_keep_the_promises_and_reach_every_check() {
    // In 187, a replica that has just started is asked for an eviction. In 100068, a server comes
    // and goes before the reply to its creation. In 256, a game's word that it has loaded lands
    // while its match is being moved.
    let reached: BTreeSet<_> = (0..8)
        .chain([187, 256, 100_068])
        .flat_map(|seed| try_seed(seed).unwrap())
        .collect();
    assert_eq!(reached, Situation::ALL.into());
}

#[test]
fn one_seed_makes_exactly_the_same_writes() {
    let (first, second) = (run(8, None).journal, run(8, None).journal);
    assert!(first.len() > 1000, "only {} writes", first.len());
    assert_eq!(first.iter().zip(&second).find(|(a, b)| a != b), None);
    assert_eq!(first.len(), second.len());
}

#[test]
fn sabotage_is_caught() {
    for (sabotage, symptom) in [
        (Sabotage::ScaleDown, "a match was ended"),
        (Sabotage::Allocation, "was given away while"),
        (Sabotage::Probation, "a bad build was given"),
        (Sabotage::Finalizer, "has two writers"),
    ] {
        let is_caught = (0..40).any(|seed| {
            run(seed, Some(sabotage))
                .outcome
                .is_err_and(|violation| violation.contains(symptom))
        });
        assert!(is_caught, "{sabotage:?} went unnoticed");
    }
}

#[test]
#[ignore = "takes as long as it is told to: cargo xtask simulate"]
fn for_longer() {
    if let Some(seed) = setting("FLEETYARD_SEED") {
        let Report {
            journal, outcome, ..
        } = run(seed, None);
        journal.iter().for_each(|line| println!("{line}"));
        return outcome.unwrap();
    }
    let (began, first) = (
        Instant::now(),
        setting("FLEETYARD_FIRST_SEED").unwrap_or_else(|| fastrand::u32(..).into()),
    );
    let allowed = Duration::from_mins(setting("FLEETYARD_MINUTES").unwrap());
    let outcomes: Vec<_> = (first..)
        .take_while(|_| began.elapsed() < allowed)
        .map(|seed| try_seed(seed).err())
        .collect();
    let failures = outcomes.iter().flatten().count();
    println!(
        "{} seeds from {first}, of which {failures} failed",
        outcomes.len()
    );
    assert_eq!(failures, 0);
}
