//! Backends that retry, in any region, while the network and the regions fail by chance.

use std::collections::BTreeMap;

use futures::future::join_all;
use tokio::time::sleep;

use super::*;

const REQUESTS: usize = 60;

#[derive(Clone, Copy, PartialEq)]
enum Trouble {
    Network,
    /// Regions are killed too, and so lose what they have not written.
    Crashes,
    Sabotage,
}

async fn weather_a_storm(seed: u64, trouble: Trouble) -> Result<usize, String> {
    let shares_database = seed.is_multiple_of(2);
    let globe = &Globe::warm(seed, [25, 25, 150], shares_database).await;
    let stage = &globe.0.sites[0].stage;
    let distance = Duration::from_millis([2, 20, 90][stage.rng().usize(..3)]);
    let calm = Weather {
        distance,
        swallows_withdrawals: trouble == Trouble::Sabotage,
        ..Weather::default()
    };
    // The id, the region that was asked, and the match that it gave.
    let (answers, crashes) = (&Mutex::new(BTreeSet::new()), &Mutex::new(0));

    let backend = async |number: usize| {
        let (id, mut rng) = (format!("match-{number}"), stage.rng());
        let latencies: Value = NAMES.iter().map(|name| (*name, rng.u8(..100))).collect();
        sleep(Duration::from_millis(rng.u64(..60_000))).await;
        // A backend repeats some requests that have succeeded, as if it had lost their answers.
        let mut wanted = rng.u8(1..4);
        for _ in 0..200 {
            let (asked, crashes_before) = (NAMES[rng.usize(..3)], *crashes.lock());
            if let Ok(found) = globe
                .ask(asked, &id, wishes(latencies.clone()), rng.u64(..3))
                .await
            {
                answers.lock().insert((
                    asked,
                    crashes_before,
                    [id.clone(), found.region, found.server],
                ));
                wanted -= 1;
            }
            if wanted == 0 {
                return Ok(());
            }
            sleep(Duration::from_millis(rng.u64(..2000))).await;
        }
        Err(format!("{id} was never placed"))
    };
    let storm = async {
        for _ in 0..14 {
            let mut rng = stage.rng();
            let cuts = (0..rng.u8(..3))
                .map(|_| (rng.usize(..3), rng.usize(..3)))
                .collect();
            globe.weather(|weather| {
                *weather = Weather {
                    cuts,
                    late: 0.03,
                    lost: 0.05,
                    ..calm.clone()
                }
            });
            let victim =
                Some(rng.usize(..6)).filter(|victim| *victim < 3 && trouble == Trouble::Crashes);
            victim.inspect(|victim| globe.kill(*victim));
            *crashes.lock() += usize::from(victim.is_some());
            wait(5).await;
            victim.inspect(|victim| globe.restart(*victim));
        }
        globe.weather(|weather| *weather = calm.clone());
    };
    let (outcomes, ()) = tokio::join!(join_all((0..REQUESTS).map(backend)), storm);
    outcomes.into_iter().collect::<Result<(), _>>()?;
    wait(60).await;

    let (answers, live) = (answers.lock().clone(), globe.live());
    let given: BTreeSet<_> = answers.iter().map(|(.., found)| found.clone()).collect();
    if let Some(lost) = given.difference(&live).next() {
        return Err(format!(
            "{lost:?} was given to a caller, and has been ended"
        ));
    }
    if let Some(left) = live
        .difference(&given)
        .next()
        .filter(|_| trouble != Trouble::Crashes)
    {
        return Err(format!(
            "{left:?} was given to nobody, and has not been released"
        ));
    }
    let mut first = BTreeMap::new();
    for (asked, crashes, found) in &answers {
        let is_one_voice = shares_database && trouble != Trouble::Crashes;
        let teller = (if is_one_voice { "" } else { asked }, crashes, &found[0]);
        if *first.entry(teller).or_insert(found) != found {
            return Err(format!(
                "{teller:?} has given two matches, {:?} and {found:?}",
                first[&teller]
            ));
        }
    }
    globe.0.sites.iter().try_for_each(Site::verdict)?;
    let endings = globe.0.sites.iter().map(|site| {
        site.history
            .entries
            .lock()
            .values()
            .filter(|it| it.record.outcome.is_some())
            .count()
    });
    let withdrawn = endings.sum();
    globe.dissolve();
    Ok(withdrawn)
}

fn run(seed: u64, trouble: Trouble) -> Result<usize, String> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build();
    runtime
        .unwrap()
        .block_on(weather_a_storm(seed, trouble))
        .map_err(|violation| format!("seed {seed}: {violation}"))
}

fn run_seeds(seeds: impl Iterator<Item = u64>) -> usize {
    let trouble = |seed| {
        if seed % 4 < 2 {
            Trouble::Network
        } else {
            Trouble::Crashes
        }
    };
    seeds.map(|seed| run(seed, trouble(seed)).unwrap()).sum()
}

#[test]
fn an_id_keeps_one_match_through_partitions_late_answers_and_crashes() {
    // In 177, two regions each lose the answer that shows them one match.
    assert!(
        run_seeds((0..4).chain([177])) > 0,
        "no match was ever withdrawn"
    );
}

#[test]
#[ignore = "takes minutes: cargo test --release --lib -- --ignored many_storms"]
fn many_storms() {
    println!("{} matches were withdrawn", run_seeds(4..200));
}

#[test]
fn a_withdrawal_that_is_not_carried_out_is_caught() {
    assert!(
        run(0, Trouble::Sabotage)
            .unwrap_err()
            .contains("has not been released")
    );
}
