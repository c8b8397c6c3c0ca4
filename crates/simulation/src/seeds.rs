//! Runs the scenario for many seeds.

use std::{
    cell::Cell,
    env, panic,
    sync::Once,
    time::{Duration, Instant},
};

use crate::{scenario::run, stage::Sabotage};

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

/// What went wrong with the seed, and how to see it again.
fn failure(seed: u64) -> Option<String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(notice_panics);
    let outcome = panic::catch_unwind(|| run(seed, None).1);
    let violation = if HAS_PANICKED.take() { "something panicked".into() } else { outcome.ok()?.err()? };
    let report = format!("seed {seed}: {violation}\nReplay it with: cargo xtask simulate --seed {seed}");
    println!("{report}");
    Some(report)
}

fn setting(name: &str) -> Option<u64> {
    env::var(name).ok().map(|text| text.parse().unwrap())
}

#[test]
fn the_first_seeds_keep_the_promises() {
    // In 1022, two leaders draw the same port.
    assert_eq!((0..5).chain([1022]).find_map(failure), None);
}

#[test]
fn one_seed_makes_exactly_the_same_writes() {
    let (first, second) = (run(8, None).0, run(8, None).0);
    assert!(first.len() > 1000, "only {} writes", first.len());
    assert_eq!(first.iter().zip(&second).find(|(a, b)| a != b), None);
    assert_eq!(first.len(), second.len());
}

#[test]
fn a_write_without_its_version_is_caught() {
    for (sabotage, symptom) in
        [(Sabotage::ScaleDown, "a match was ended"), (Sabotage::Allocation, "was given away while")]
    {
        let is_caught = (0..40)
            .any(|seed| run(seed, Some(sabotage)).1.is_err_and(|violation| violation.contains(symptom)));
        assert!(is_caught, "{sabotage:?} went unnoticed");
    }
}

#[test]
#[ignore = "takes as long as it is told to: cargo xtask simulate"]
fn for_longer() {
    if let Some(seed) = setting("FLEETYARD_SEED") {
        let (journal, outcome) = run(seed, None);
        journal.iter().for_each(|line| println!("{line}"));
        return outcome.unwrap();
    }
    let (began, first) =
        (Instant::now(), setting("FLEETYARD_FIRST_SEED").unwrap_or_else(|| fastrand::u32(..).into()));
    let allowed = Duration::from_mins(setting("FLEETYARD_MINUTES").unwrap());
    let outcomes: Vec<_> = (first..).take_while(|_| began.elapsed() < allowed).map(failure).collect();
    let failures = outcomes.iter().flatten().count();
    println!("{} seeds from {first}, of which {failures} failed", outcomes.len());
    assert_eq!(failures, 0);
}
