//! What regions must do, one situation at a time.

use fleetyard_api::{matches::Outcome, region::PlacementReason};
use futures::future::join_all;
use tokio::time::Instant;

use super::*;

fn near_us() -> Value {
    json!({"eu": 120, "us": 10, "cloud": 60})
}

fn regions_of(globe: &Globe, id: &str) -> Vec<String> {
    let live = globe.live().into_iter().filter(|[other, ..]| other == id);
    live.map(|[_, region, _]| region).collect()
}

async fn timed<T>(work: impl Future<Output = T>) -> (T, u128) {
    let began = Instant::now();
    (work.await, began.elapsed().as_millis())
}

#[tokio::test(start_paused = true)]
async fn a_placed_match_costs_one_round_trip_and_a_silent_region_delays_only_the_first() {
    let globe = Globe::warm(1, [9; 3], false).await;
    globe.weather(|weather| weather.distance = Duration::from_millis(50));
    wait(10).await;
    let (here, local) = timed(globe.place("eu", "local", json!({}))).await;
    let (there, placed) = timed(globe.place("eu", "placed", near_us())).await;
    assert_eq!((&*here, &*there), ("eu", "us"));
    assert!(
        local < 10 && (100..110).contains(&(placed - local)),
        "{local} {placed}"
    );

    globe.weather(|weather| weather.cuts.extend([(0, 1), (1, 0)]));
    let (first, delay) = timed(globe.ask("eu", "first", wishes(near_us()), 0)).await;
    let placement = first.unwrap().placement.unwrap();
    assert_eq!(placement.reason, PlacementReason::Failover);
    assert_eq!(
        placement.message,
        "us is down; of the rest, cloud is best for the worst-off player, who has 60 ms"
    );
    let (_, later) = timed(globe.place("eu", "later", near_us())).await;
    assert!(delay < 2700 && later < 110, "{delay} {later}");
}

#[tokio::test(start_paused = true)]
async fn a_full_region_is_asked_once_until_it_has_room() {
    let globe = Globe::warm(1, [0, 1, 9], false).await;
    for (id, region, calls) in [("a", "us", 1), ("b", "cloud", 3), ("c", "cloud", 4)] {
        assert_eq!(globe.place("eu", id, near_us()).await, region);
        assert_eq!(globe.0.weather.lock().calls, calls);
        wait(5).await;
    }
    globe.site("us").end_matches();
    wait(30).await;
    assert_eq!(globe.place("eu", "d", near_us()).await, "us");
}

#[tokio::test(start_paused = true)]
async fn a_server_that_a_late_answer_has_taken_is_released_even_by_the_next_leader() {
    let globe = Globe::warm(1, [3; 3], false).await;
    globe.weather(|weather| weather.cuts.extend([(1, 0), (0, 1)]));
    assert_eq!(globe.place("eu", "m", near_us()).await, "cloud");
    wait(1).await;
    globe.kill(0);
    globe.weather(|weather| weather.cuts.clear());
    wait(10).await;
    assert_eq!(regions_of(&globe, "m"), ["cloud", "us"]);

    globe.restart(0);
    wait(30).await;
    assert_eq!(regions_of(&globe, "m"), ["cloud"]);
    let entries = globe.site("us").history.entries.lock().clone();
    let endings: Vec<_> = entries
        .values()
        .map(|it| (it.record.id == "m", it.record.outcome))
        .collect();
    assert_eq!(endings, [(false, Some(Outcome::Unclaimed))]);
    for region in NAMES {
        assert_eq!(globe.place(region, "m", near_us()).await, "cloud");
    }
}

#[tokio::test(start_paused = true)]
async fn a_match_that_another_caller_has_been_given_is_never_withdrawn() {
    let globe = Globe::warm(1, [0, 3, 0], false).await;
    globe.weather(|weather| weather.loses_answers_to_calls = true);
    globe
        .ask("eu", "m", wishes(near_us()), 0)
        .await
        .unwrap_err();
    assert_eq!(globe.place("us", "m", json!({})).await, "us");
    globe.weather(|weather| weather.loses_answers_to_calls = false);
    wait(30).await;
    assert_eq!(regions_of(&globe, "m"), ["us"]);
}

#[tokio::test(start_paused = true)]
async fn an_id_stays_with_its_region_while_that_is_down_and_across_a_restart() {
    let globe = Globe::warm(1, [3; 3], false).await;
    globe.weather(|weather| weather.distance = Duration::from_millis(80));
    assert_eq!(globe.place("eu", "m", near_us()).await, "us");
    wait(1).await;
    globe.kill(1);
    globe.restart(0);
    wait(20).await;
    for region in ["eu", "cloud"] {
        let refusal = globe
            .ask(region, "m", wishes(near_us()), 0)
            .await
            .unwrap_err();
        assert_eq!(refusal.code, Code::RegionUnavailable);
    }
    globe.restart(1);
    wait(5).await;
    assert_eq!(globe.place("cloud", "m", json!({})).await, "us");
    assert_eq!(globe.live().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn one_id_that_comes_to_every_region_at_once_takes_one_server() {
    for (shares_database, distance) in [(false, 5), (true, 150)] {
        let globe = Globe::warm(1, [3; 3], shares_database).await;
        globe.weather(|weather| weather.distance = Duration::from_millis(distance));
        wait(10).await;
        let given = join_all(NAMES.map(|region| globe.place(region, "m", json!({})))).await;
        assert_eq!(BTreeSet::from_iter(given).len(), 1);
        assert_eq!(globe.live().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_waits_within_its_cap_and_goes_further_as_that_loosens() {
    let globe = Globe::warm(1, [0, 0, 1], false).await;
    let capped = Wishes {
        caps: [(Duration::ZERO, 30.0), (Duration::from_secs(10), 80.0)].into(),
        ..wishes(near_us())
    };
    let refusal = globe
        .ask("eu", "short", capped.clone(), 5)
        .await
        .unwrap_err();
    assert_eq!(
        refusal.detail,
        "no region within 30 ms of every player has a server: us has no Ready server"
    );
    let (found, took) = timed(globe.ask("eu", "long", capped.clone(), 60)).await;
    assert!(
        found.unwrap().region == "cloud" && (10_000..11_000).contains(&took),
        "{took}"
    );

    let (found, ()) = tokio::join!(
        globe.ask("eu", "served", capped, 120),
        globe.site("us").scale("arena", 1)
    );
    assert_eq!(found.unwrap().region, "us");
    wait(90).await;
    assert_eq!(globe.live().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_caller_who_hangs_up_and_retries_elsewhere_leaves_no_server_behind() {
    let globe = Globe::warm(1, [3; 3], false).await;
    globe.weather(|weather| weather.cuts.extend([(1, 0), (1, 2)]));
    let first = tokio::time::timeout(
        Duration::from_millis(500),
        globe.place("eu", "m", near_us()),
    );
    first.await.unwrap_err();
    assert_eq!(globe.place("cloud", "m", near_us()).await, "cloud");
    assert_eq!(regions_of(&globe, "m"), ["cloud", "us"]);
    globe.weather(|weather| weather.cuts.clear());
    wait(3).await;
    let leader = globe.leader(1).unwrap();
    assert_eq!(
        leader
            .regions
            .locate(&Key::new("default", "m"))
            .await
            .unwrap(),
        "cloud"
    );
    wait(30).await;
    assert_eq!(regions_of(&globe, "m"), ["cloud"]);
}

#[tokio::test(start_paused = true)]
async fn a_costly_fleet_is_warm_while_the_cheap_region_is_out_of_reach_or_far() {
    let globe = Globe::new(1, &[1, 5], false).await;
    for site in &globe.0.sites {
        site.add_fleet("arena", 0, json!({})).await;
        site.keep_buffer("arena", 2, 20, json!({})).await;
    }
    let far = Duration::from_millis(40);
    for (cuts, distance, warm) in [
        (None, Duration::ZERO, 0),
        (Some((0, 1)), Duration::ZERO, 2),
        (None, Duration::ZERO, 0),
        (None, far, 2),
    ] {
        globe.weather(|weather| {
            (weather.cuts, weather.distance) = (cuts.into_iter().collect(), distance)
        });
        wait(120).await;
        assert_eq!(
            ["eu", "us"].map(|region| globe.site(region).census("arena")[0]),
            [2, warm]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_caller_who_poses_as_a_cheaper_region_puts_no_fleet_to_sleep() {
    // The first `eu` lists another region, and the second lists none.
    for costs in [&[5, 5][..], &[5]] {
        let globe = Globe::new(1, costs, false).await;
        let site = globe.site("eu");
        site.add_fleet("arena", 0, json!({})).await;
        site.keep_buffer("arena", 2, 20, json!({})).await;
        for _ in 0..120 {
            for name in ["us", "elsewhere"] {
                let rooms = json!({"arena": {"ready": 99, "spare": 99, "buffer": 1}});
                let survey =
                    json!({"survey": {"from": name, "cost": 0, "yourCost": 9, "rooms": rooms}});
                let reply = globe
                    .leader(0)
                    .unwrap()
                    .receive(&serde_json::from_value(survey).unwrap())
                    .await;
                reply.unwrap();
            }
            wait(1).await;
        }
        assert_eq!(site.census("arena"), [2, 0, 0], "costs {costs:?}");
    }
}
