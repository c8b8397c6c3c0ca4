//! Requests that race, repeat or wait.

use super::*;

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
