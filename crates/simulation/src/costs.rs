//! The work that one event causes, by count, in a small Fleet and a large one.

use fleetyard_api::{GameServer, Meta, names::DEV_ADDRESS};
use serde_json::json;
use tokio::runtime::Builder;

use crate::site::{Site, Size, wait, whole};

const EVENTS: usize = 20;

/// For an allocation, a change and a replacement together: heap allocations, passes of loops, and calls to the API.
fn work(servers: u32) -> [u64; 3] {
    let runtime = Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .unwrap();
    let site = runtime.block_on(async {
        let site = Site::new(1, Size::AMPLE).await;
        let port = json!({"portPolicy": "Static", "containerPort": 1, "hostPort": 1});
        let dev = json!({"metadata": {"annotations": {DEV_ADDRESS: "192.0.2.1"}}, "spec": {"ports": [port]}});
        site.add_fleet("arena", servers, json!({"spec": {"template": dev}})).await;
        wait(60).await;
        assert_eq!(site.census("arena"), [servers as usize, 0, 0]);
        site
    });
    let effort = || {
        let snapshot = site.replica(0).controller.snapshot();
        [
            snapshot
                .queues
                .iter()
                .map(|(_, load)| load.passes)
                .sum::<u64>(),
            snapshot.traffic.calls.values().sum(),
        ]
    };
    let events = async {
        for ticket in (0..EVENTS).map(|number| number.to_string()) {
            let name = site
                .allocate(0, &ticket, whole("arena", &ticket))
                .await
                .unwrap()
                .unwrap();
            let key = site.stage.checker.lock().servers[&name].key();
            for patch in [
                json!({"metadata": {"labels": {"map": "dust"}}}),
                json!({"status": {"state": "Shutdown"}}),
            ] {
                wait(1).await;
                site.user.patch::<GameServer>(&key, &patch).await.unwrap();
            }
            wait(2).await;
        }
    };
    let before = effort();
    let heap = allocation_counter::measure(|| runtime.block_on(events)).count_total;
    let after = effort();
    [heap, after[0] - before[0], after[1] - before[1]].map(|count| count / EVENTS as u64)
}

#[test]
fn an_event_costs_no_more_in_a_larger_fleet() {
    let (small, large) = (work(20), work(1000));
    assert!(
        large
            .iter()
            .zip(small)
            .all(|(large, small)| *large <= small * 11 / 10),
        "{small:?} grew to {large:?}"
    );
    let budget = [14_000, 30, 12];
    assert!(
        large
            .iter()
            .zip(budget)
            .all(|(spent, allowed)| *spent <= allowed),
        "{large:?} is over {budget:?}"
    );
}
