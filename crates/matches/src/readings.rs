//! Stores the figures that charts need and no match tells: how many were in play, and how long requests waited.

use std::{collections::BTreeMap, time::Duration};

use fleetyard_api::{Key, matches::Match};
use fleetyard_control::Controller;
use fleetyard_history::{History, Measure, Readings};
use tokio::{task::yield_now, time::sleep};

/// The narrowest slot of a chart is a minute, and none may be missed.
const INTERVAL: Duration = Duration::from_secs(25);
/// Each match is parsed, and a replica's one thread has allocations to answer meanwhile.
const SERVERS_AT_ONCE: usize = 100;
/// With ten Fleets, this lasts through five hours without a database.
const MOST_UNSTORED: usize = 20_000;

/// Runs until dropped. Whoever stores matches reports that the database is away.
pub async fn keep_storing(controller: &Controller, history: &History) {
    // An index that is still being filled would be counted as nobody playing.
    controller.synced().await;
    // These are from before this replica led.
    controller.take_waits();
    let mut unstored = Readings::default();
    loop {
        take(controller, &mut unstored).await;
        if history.store_readings(&unstored).await.is_ok() || unstored.count() > MOST_UNSTORED {
            unstored = Readings::default();
        }
        sleep(INTERVAL).await;
    }
}

async fn take(controller: &Controller, readings: &mut Readings) {
    let now = controller.clock().now();
    let mut in_play = BTreeMap::<Key, (i64, i64)>::new();
    for servers in controller.snapshot().servers.chunks(SERVERS_AT_ONCE) {
        for server in servers.iter().filter(|server| server.is_busy()) {
            if let Some(found) = Match::in_play(server) {
                let (matches, players) = in_play.entry(server.fleet_key()).or_default();
                *matches += 1;
                *players += i64::from(found.players_present(server, now));
            }
        }
        yield_now().await;
    }

    readings.mark_counted(now);
    let mut add = |fleet: &Key, measure, amount| readings.add(fleet, "", now, measure, amount);
    for (fleet, (matches, players)) in in_play {
        add(&fleet, Measure::InPlay, matches);
        add(&fleet, Measure::Players, players);
    }
    for (fleet, waits) in controller.take_waits() {
        add(&fleet, Measure::Served, waits.served.into());
        add(&fleet, Measure::Refused, waits.refused.into());
        add(&fleet, Measure::TotalWait, waits.total.as_micros() as i64);
        add(
            &fleet,
            Measure::LongestWait,
            waits.longest.as_micros() as i64,
        );
    }
}
