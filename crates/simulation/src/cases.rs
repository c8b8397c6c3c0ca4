//! Ways in which orchestrators are known to have failed, each with its right outcome.

use std::{collections::BTreeSet, time::Duration};

use fleetyard_api::{GameServer, Meta, State, kind::Kind};
use fleetyard_control::AllocationError;
use fleetyard_proto::sdk::{Empty, sdk_server::Sdk};
use futures::future::join_all;
use http::Method;
use serde_json::{Value, json};
use tokio::time::sleep;
use tonic::Request;

use crate::{nodes::TEMPER, stage::Faults, world::*};

/// A world with a warm Fleet, `arena`.
pub async fn warm(size: Size, replicas: u32, patch: Value) -> World {
    let world = World::new(1, size).await;
    world.add_fleet("arena", replicas, patch).await;
    wait(60).await;
    world
}

impl World {
    pub fn inject(&self, faults: Faults) {
        *self.stage.faults.lock() = faults;
    }

    /// Asks for `count` servers of `arena` at once, of all the replicas, and returns those that were given.
    pub async fn take(&self, count: usize) -> Vec<String> {
        let replicas = self.replicas.lock().len();
        let ask = async |number: usize| {
            let ticket = self.stage.random.uid();
            self.allocate(number % replicas, &ticket, whole("arena", &ticket))
                .await
                .unwrap()
        };
        join_all((0..count).map(ask))
            .await
            .into_iter()
            .flatten()
            .collect()
    }

    #[track_caller]
    pub fn expect(&self, ready: usize, allocated: usize) {
        assert_eq!(
            (self.verdict(), self.census("arena")),
            (Ok(()), [ready, allocated, 0])
        );
    }

    pub fn names(&self, state: State) -> BTreeSet<String> {
        self.in_state("arena", state)
            .iter()
            .map(|server| server.name().into())
            .collect()
    }

    pub fn created(&self) -> u32 {
        self.stage.checker.lock().created
    }
}

fn slow_api() -> Faults {
    Faults {
        latency: Duration::from_millis(50),
        ..Faults::default()
    }
}

fn is_new(server: &GameServer) -> bool {
    server.label("version") == Some("2")
}

#[tokio::test(start_paused = true)]
async fn scaling_down_and_rolling_out_lose_every_race_with_an_allocation() {
    let world = warm(Size::AMPLE, 0, json!({})).await;
    world.start_replica(1);
    world.inject(slow_api());
    for round in 0..50 {
        world.scale("arena", 10).await;
        wait(10).await;
        let change = if round % 2 == 0 {
            json!({"spec": {"replicas": 0}})
        } else {
            labelled("version", round.to_string())
        };
        let (matches, ()) = tokio::join!(world.take(6), world.edit("arena", change));
        wait(60).await;
        assert_eq!(
            (world.verdict(), world.names(State::Allocated)),
            (Ok(()), matches.into_iter().collect())
        );
        world.end_matches();
    }
}

#[tokio::test(start_paused = true)]
async fn a_scale_down_from_a_stale_cache_takes_every_idle_server_and_no_other() {
    let world = warm(Size::AMPLE, 20, json!({})).await;
    world.start_replica(1);
    wait(1).await;
    world.inject(Faults {
        watch_lag: Duration::from_secs(5),
        ..Faults::default()
    });
    let tickets: Vec<_> = (0..10).map(|number| number.to_string()).collect();
    world.scale("arena", 0).await;
    let matches = join_all(
        tickets
            .iter()
            .map(|ticket| world.allocate(1, ticket, whole("arena", ticket))),
    )
    .await;
    assert!(matches.into_iter().all(|answer| answer.unwrap().is_some()));
    wait(60).await;
    world.expect(0, 10);
}

#[tokio::test(start_paused = true)]
async fn a_server_that_long_had_no_room_is_not_judged_by_that_once_it_plays() {
    let world = warm(
        Size {
            nodes: 2,
            room_on_each: 5,
            ports: 1,
        },
        3,
        json!({}),
    )
    .await;
    let first = world.take(2).await;
    world.inject(Faults {
        latency: Duration::from_secs(3),
        runtime_lag: Duration::from_secs(90),
        ..Faults::default()
    });
    world.end_match(&first[0]);
    wait(600).await;
    let late = world.take(1).await;
    wait(600).await;
    assert_eq!(
        (world.verdict(), world.names(State::Allocated)),
        (Ok(()), [first[1].clone(), late[0].clone()].into())
    );
}

#[tokio::test(start_paused = true)]
async fn a_late_ready_never_undoes_a_newer_session() {
    let world = warm(Size::AMPLE, 1, with_seats(1000)).await;
    world.inject(Faults {
        watch_lag: Duration::from_millis(300),
        ..slow_api()
    });
    let (sidecar, mut reuses) = (world.nodes.sidecars().remove(0), 0);
    for ticket in (0..100).map(|number| number.to_string()) {
        let release = async {
            world.stage.delay(Duration::from_millis(400)).await;
            world
                .stage
                .checker
                .lock()
                .game_called_ready(&sidecar.server());
            let refusal = sidecar.ready(Request::new(Empty {})).await.err();
            assert!(refusal.is_none_or(|refusal| refusal.code() == tonic::Code::Aborted));
        };
        tokio::join!(world.allocate(0, &ticket, seat("arena", &ticket)), release)
            .0
            .unwrap();
        reuses += world.census("arena")[0];
    }
    assert_eq!(world.verdict(), Ok(()));
    assert!(
        (10..90).contains(&reuses),
        "the race went one way {reuses} times"
    );
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_is_mended_by_a_repeat_or_else_by_the_claim_timeout() {
    let world = warm(Size::AMPLE, 3, json!({})).await;
    let lose = async |ticket: &str, request: Value| {
        *world.replica(0).link.fuse.lock() = Some(1);
        world.allocate(0, ticket, request).await.unwrap_err();
        world.start_replica(0).lead();
        wait(1).await;
    };
    let repeated = merged(whole("arena", "a"), option("request-id", "a"));
    lose("a", repeated.clone()).await;
    let answers = join_all((0..5).map(|_| world.allocate(0, "a", repeated.clone()))).await;
    assert_eq!(
        answers
            .into_iter()
            .map(|answer| answer.unwrap().unwrap())
            .collect::<BTreeSet<_>>(),
        world.names(State::Allocated)
    );
    wait(10).await;
    world.expect(2, 1);

    let kept = world.names(State::Allocated);
    lose(
        "b",
        merged(whole("arena", "b"), option("claim-timeout", "30s")),
    )
    .await;
    let leaked = world
        .names(State::Allocated)
        .difference(&kept)
        .next()
        .unwrap()
        .clone();
    world.stage.checker.lock().game_ended(&leaked);
    wait(60).await;
    world.expect(2, 1);
}

#[tokio::test(start_paused = true)]
async fn a_repeat_gets_the_same_server_though_the_cache_could_not_read_the_reply() {
    let world = warm(Size::AMPLE, 3, json!({})).await;
    let (latency, watch_lag) = (Duration::from_millis(100), Duration::from_secs(20));
    world.inject(Faults {
        garbles_replies: true,
        latency,
        watch_lag,
        ..Faults::default()
    });
    let repeated = merged(whole("arena", "a"), option("request-id", "a"));
    let answers = join_all((0..5).map(|_| world.allocate(0, "a", repeated.clone()))).await;
    let given: BTreeSet<_> = answers
        .into_iter()
        .map(|answer| answer.unwrap().unwrap())
        .collect();
    world.inject(Faults::default());
    wait(60).await;
    assert_eq!(given, world.names(State::Allocated));
    world.expect(2, 1);
}

#[tokio::test(start_paused = true)]
async fn a_game_that_allocates_itself_during_an_outage_has_confirmed() {
    let world = warm(
        Size::AMPLE,
        1,
        json!({"spec": {"template": option("claim-timeout", "30s")}}),
    )
    .await;
    let game = world.nodes.sidecars().remove(0);
    game.reserve(Request::new(Default::default()))
        .await
        .unwrap();
    world.inject(Faults {
        lost_request: 1.0,
        ..Faults::default()
    });
    game.ready(Request::new(Empty {})).await.unwrap();
    let (allocated, ()) = tokio::join!(game.allocate(Request::new(Empty {})), async {
        wait(1).await;
        world.inject(Faults::default());
    });
    allocated.unwrap();
    wait(60).await;
    world.expect(0, 1);
}

#[tokio::test(start_paused = true)]
async fn replicas_that_allocate_side_by_side_give_out_every_server_once() {
    let world = warm(Size::AMPLE, 60, json!({})).await;
    (1..3).for_each(|number| drop(world.start_replica(number)));
    world.inject(slow_api());
    assert_eq!(
        world
            .take(60)
            .await
            .into_iter()
            .collect::<BTreeSet<_>>()
            .len(),
        60
    );
    assert_eq!(world.take(3).await, [""; 0]);
    world.expect(0, 60);
}

#[tokio::test(start_paused = true)]
async fn a_server_with_room_refuses_nobody_and_is_filled_exactly() {
    let world = warm(Size::AMPLE, 1, with_seats(1000)).await;
    world.inject(slow_api());
    let caller = async |caller: u32| {
        let mut seated = 0;
        for ticket in (0..22).map(|number| format!("{caller}-{number}")) {
            seated += world
                .allocate(0, &ticket, seat("arena", &ticket))
                .await
                .unwrap()
                .map_or(0, |_| 1);
        }
        seated
    };
    assert_eq!(
        join_all((0..50).map(caller)).await.into_iter().sum::<u32>(),
        1000
    );
    world.expect(0, 1);
}

#[tokio::test(start_paused = true)]
async fn records_go_with_their_games_in_whatever_order_the_news_comes() {
    let world = warm(Size::AMPLE, 40, json!({})).await;
    world.inject(Faults {
        watch_lag: Duration::from_secs(2),
        runtime_lag: Duration::from_secs(2),
        ..slow_api()
    });
    for _ in 0..5 {
        let doomed = world.nodes.keys();
        for (number, key) in doomed.iter().enumerate() {
            if number % 2 == 0 {
                world.nodes.end(key, None)
            } else {
                world.end_match(&key.name)
            }
        }
        wait(10).await;
        assert!(
            world
                .servers("arena")
                .iter()
                .all(|server| !doomed.contains(&server.key()))
        );
        wait(10).await;
    }
    world.expect(40, 0);
}

#[tokio::test(start_paused = true)]
async fn servers_with_no_room_are_the_first_to_be_scaled_away() {
    let world = warm(
        Size {
            nodes: 2,
            room_on_each: 5,
            ports: 100,
        },
        60,
        json!({}),
    )
    .await;
    let ready = world.names(State::Ready);
    world.scale("arena", 5).await;
    wait(10).await;
    world.expect(5, 0);
    assert!(ready.len() == 10 && world.names(State::Ready).is_subset(&ready));
}

#[tokio::test(start_paused = true)]
async fn a_fleet_with_more_old_matches_than_replicas_goes_on_scaling() {
    let world = warm(Size::AMPLE, 10, json!({})).await;
    world.take(5).await;
    world.edit("arena", labelled("version", "2")).await;
    for (replicas, ready) in [(2, 0), (0, 0), (10, 5)] {
        world.scale("arena", replicas).await;
        wait(30).await;
        world.expect(ready, 5);
    }
}

#[tokio::test(start_paused = true)]
async fn a_rollout_finishes_on_a_busy_fleet_and_refuses_nobody() {
    let world = warm(Size::AMPLE, 20, json!({})).await;
    let mut matches = world.take(10).await;
    world.edit("arena", labelled("version", "2")).await;
    for _ in 0..20 {
        world.end_match(&matches.remove(world.stage.rng().usize(..matches.len())));
        matches.push(world.take(1).await.remove(0));
        wait(2).await;
    }
    assert!(world.in_state("arena", State::Ready).iter().all(is_new));
    wait(10).await;
    world.expect(10, 10);
}

#[tokio::test(start_paused = true)]
async fn a_full_fleet_rolls_only_if_it_may_surge() {
    let world = warm(
        Size::AMPLE,
        4,
        json!({"spec": {"strategy": {"rollingUpdate": {"maxSurge": 1}}}}),
    )
    .await;
    world.take(4).await;
    world.edit("arena", labelled("version", "2")).await;
    wait(30).await;
    world.expect(0, 4);
    world.edit("arena", option("surge-when-full", "true")).await;
    wait(30).await;
    world.expect(1, 4);
    world.end_matches();
    wait(30).await;
    world.expect(4, 0);
    assert!(world.servers("arena").iter().all(is_new));
}

#[tokio::test(start_paused = true)]
async fn a_rollout_keeps_its_floor_of_ready_servers_whatever_the_build_does() {
    for (temper, floor, new_at_the_end) in [("slow", 15, 20), ("hangs", 20, 0), ("crashes", 20, 0)]
    {
        let world = warm(Size::AMPLE, 20, json!({})).await;
        world
            .edit(
                "arena",
                merged(labelled("version", "2"), labelled(TEMPER, temper)),
            )
            .await;
        for _ in 0..700 {
            assert!(world.census("arena")[0] >= floor, "{temper}");
            wait(1).await;
        }
        assert_eq!(
            world
                .in_state("arena", State::Ready)
                .iter()
                .filter(|server| is_new(server))
                .count(),
            new_at_the_end
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_template_that_never_starts_is_tried_rarely_and_harms_no_other_fleet() {
    let world = World::new(1, Size::AMPLE).await;
    world
        .add_fleet("arena", 100, labelled(TEMPER, "crashes"))
        .await;
    sleep(Duration::from_millis(50)).await;
    assert_eq!(world.created(), 100, "the first wave");
    world.add_fleet("good", 20, json!({})).await;
    wait(5).await;
    assert_eq!(world.census("good"), [20, 0, 0]);

    wait(595).await;
    let later = world.created() - 120;
    println!("{later} starts after the first wave");
    assert!((10..50).contains(&later), "{later}");
    world.edit("arena", labelled(TEMPER, "fine")).await;
    wait(30).await;
    world.expect(100, 0);
}

#[tokio::test(start_paused = true)]
async fn a_fleet_never_overshoots_while_servers_fail() {
    let world = World::new(1, Size::AMPLE).await;
    world.inject(Faults {
        failed_start: 0.1,
        watch_lag: Duration::from_secs(1),
        lost_reply: 0.02,
        ..slow_api()
    });
    world.add_fleet("arena", 200, json!({})).await;
    wait(300).await;
    world.expect(200, 0);
    assert!(world.created() > 200 && world.stage.checker.lock().most_live == 200);
}

#[tokio::test(start_paused = true)]
async fn fleets_that_come_and_go_leave_nothing_behind() {
    let world = World::new(1, Size::AMPLE).await;
    for name in (0..40).map(|number| format!("fleet-{number}")) {
        world.add_fleet(&name, 1, json!({})).await;
        world
            .keep_buffer(&name, 1, 2, option("forecast", "true"))
            .await;
        world
            .allocate(0, &name, merged(whole(&name, &name), option("wait", "1m")))
            .await
            .unwrap()
            .unwrap();
        world.end_matches();
        for kind in [Kind::FleetAutoscaler, Kind::Fleet] {
            world.write(Method::DELETE, kind, &name, json!({})).await;
        }
    }
    wait(60).await;
    let left = world.replica(0).controller.snapshot();
    assert_eq!(
        (
            left.servers.len(),
            left.fleets.len(),
            left.forecasts.len(),
            world.nodes.keys().len()
        ),
        (0, 0, 0, 0)
    );
    assert!(left.activity.fleets.keys().all(|key| key.name.is_empty()));
    let records: Value = world
        .user
        .call(Method::GET, "/api/v1/configmaps", None)
        .await
        .unwrap();
    assert_eq!(records["items"], json!([]));
}

#[tokio::test(start_paused = true)]
async fn a_fleet_fills_untouched_once_creations_work_again() {
    let world = warm(Size::AMPLE, 20, json!({})).await;
    world.inject(Faults {
        refuses_creations: true,
        ..Faults::default()
    });
    world.take(20).await;
    world.end_matches();
    wait(300).await;
    world.expect(0, 0);
    world.inject(Faults::default());
    wait(30).await;
    world.expect(20, 0);
}

#[tokio::test(start_paused = true)]
async fn finished_servers_go_while_demand_presses_against_the_maximum() {
    let world = warm(Size::AMPLE, 0, json!({})).await;
    world.keep_buffer("arena", 5, 10, json!({})).await;
    let mut played = 0;
    for _ in 0..30 {
        let matches = world.take(10).await;
        wait(2).await;
        world.end_matches();
        wait(3).await;
        assert!(
            world
                .servers("arena")
                .iter()
                .all(|server| !matches.iter().any(|name| name == server.name()))
        );
        played += matches.len();
    }
    assert!(played > 100, "{played}");
}

#[tokio::test(start_paused = true)]
async fn a_name_that_is_drawn_twice_is_not_sent_twice() {
    let world = warm(Size::AMPLE, 0, json!({})).await;
    world.inject(Faults {
        repeats_dice: true,
        ..Faults::default()
    });
    for replicas in [40, 80] {
        world.start_replica(0).lead();
        world.scale("arena", replicas).await;
        wait(60).await;
    }
    world.expect(80, 0);
    let is_creation =
        |line: &&String| line.contains("POST /apis/agones.dev/v1/namespaces/default/gameservers ");
    assert_eq!(
        world
            .stage
            .journal
            .lock()
            .iter()
            .filter(is_creation)
            .count(),
        80
    );
}

#[tokio::test(start_paused = true)]
async fn ports_come_back_from_namesakes_and_across_restarts() {
    let world = World::new(
        1,
        Size {
            ports: 10,
            ..Size::AMPLE
        },
    )
    .await;
    // A server that is made by hand gets its port after it is stored.
    world.stage.checker.lock().are_bookings_unique = false;
    world.inject(Faults {
        watch_lag: Duration::from_secs(1),
        ..slow_api()
    });
    let game = json!({"ports": [{"containerPort": 7654}], "template": {"spec": {"containers": [{"name": "game"}]}}});
    let path = Kind::GameServer.collection_path(Some("default"));
    for round in 0..200 {
        let server = json!({"metadata": {"name": format!("same-{}", round % 10)}, "spec": game});
        if world
            .user
            .call::<Value>(Method::POST, &path, Some(&server))
            .await
            .is_err()
            && world.stage.happens(0.5)
        {
            world
                .user
                .call::<Value>(Method::DELETE, &format!("{path}/same-{}", round % 10), None)
                .await
                .unwrap();
        }
        if round % 30 == 29 {
            world.start_replica(0).lead();
        }
        sleep(Duration::from_millis(200)).await;
        let ports: Vec<_> = world
            .stage
            .checker
            .lock()
            .servers
            .values()
            .filter_map(|server| server.spec.ports[0].host_port)
            .collect();
        assert_eq!(ports.iter().collect::<BTreeSet<_>>().len(), ports.len());
    }
    assert!(world.created() > 30);
    world
        .write(Method::DELETE, Kind::GameServer, "", json!({}))
        .await;
    world.add_fleet("arena", 10, json!({})).await;
    wait(60).await;
    world.expect(10, 0);
}

#[tokio::test(start_paused = true)]
async fn the_queue_of_waiting_requests_has_an_end() {
    let world = warm(Size::AMPLE, 0, json!({})).await;
    let request = merged(whole("arena", "any"), option("wait", "1m"));
    let answers = join_all((0..10_001).map(|_| world.allocate(0, "any", request.clone()))).await;
    assert_eq!(
        answers
            .iter()
            .filter(|answer| matches!(answer, Ok(None)))
            .count(),
        10_000
    );
    assert!(
        answers
            .iter()
            .any(|answer| matches!(answer, Err(AllocationError::Overloaded)))
    );
    assert_eq!(world.replica(0).controller.snapshot().waiting_requests, 0);
}

#[tokio::test(start_paused = true)]
async fn waiting_requests_keep_their_places_while_the_api_throttles() {
    let world = warm(Size::AMPLE, 1, json!({})).await;
    world.inject(Faults {
        throttling: 1.0,
        ..Faults::default()
    });
    let ask = async |ticket: &str| {
        world
            .allocate(
                0,
                ticket,
                merged(whole("arena", ticket), option("wait", "1m")),
            )
            .await
            .unwrap()
            .is_some()
    };
    let relent = async {
        wait(30).await;
        world.inject(Faults::default());
    };
    assert_eq!(
        tokio::join!(biased; join_all(["a", "b", "c"].map(ask)), relent).0,
        [true, false, false]
    );
}

#[tokio::test(start_paused = true)]
async fn a_sleeping_fleet_wakes_on_its_old_template_if_it_is_paused_or_the_new_one_fails() {
    for change in [option("paused", "true"), labelled(TEMPER, "crashes")] {
        let world = warm(Size::AMPLE, 1, json!({})).await;
        world
            .keep_buffer("arena", 1, 5, option("sleep-after", "0s"))
            .await;
        wait(10).await;
        world
            .edit("arena", merged(labelled("version", "2"), change))
            .await;
        wait(60).await;
        world.expect(0, 0);
        world
            .allocate(0, "a", merged(whole("arena", "a"), option("wait", "1m")))
            .await
            .unwrap();
        assert!(!is_new(&world.in_state("arena", State::Allocated)[0]));
    }
}

#[tokio::test(start_paused = true)]
async fn old_servers_make_way_for_want_of_ports_and_for_no_other_refusal() {
    let world = warm(
        Size {
            ports: 8,
            ..Size::AMPLE
        },
        8,
        json!({}),
    )
    .await;
    world.edit("arena", labelled("version", "2")).await;
    wait(120).await;
    world.expect(8, 0);
    assert!(world.servers("arena").iter().all(is_new));

    let world = warm(Size::AMPLE, 8, json!({})).await;
    world.inject(Faults {
        refuses_creations: true,
        ..Faults::default()
    });
    world.edit("arena", labelled("version", "2")).await;
    wait(120).await;
    world.expect(8, 0);
}

#[tokio::test(start_paused = true)]
async fn a_scale_down_happens_when_its_delay_is_over_and_not_before() {
    let world = warm(Size::AMPLE, 1, json!({})).await;
    world
        .keep_buffer("arena", 1, 5, option("scale-down-delay", "10m"))
        .await;
    let playing = world.take(1).await;
    wait(60).await;
    world.end_match(&playing[0]);
    wait(9 * 60).await;
    world.expect(2, 0);
    wait(2 * 60).await;
    world.expect(1, 0);
}
