//! Servers and ports that come and go.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_server_that_long_had_no_room_is_not_judged_by_that_once_it_plays() {
    let site = warm(
        Size {
            nodes: 2,
            room_on_each: 5,
            ports: 1,
        },
        3,
        json!({}),
    )
    .await;
    let first = site.take(2).await;
    site.inject(Faults {
        latency: Duration::from_secs(3),
        runtime_lag: Duration::from_secs(90),
        ..Faults::default()
    });
    site.end_match(&first[0]);
    wait(600).await;
    let late = site.take(1).await;
    wait(600).await;
    assert_eq!(
        (site.verdict(), site.names(State::Allocated)),
        (Ok(()), [first[1].clone(), late[0].clone()].into())
    );
}

#[tokio::test(start_paused = true)]
async fn records_go_with_their_games_in_whatever_order_the_news_comes() {
    let site = warm(Size::AMPLE, 40, json!({})).await;
    site.inject(Faults {
        watch_lag: Duration::from_secs(2),
        runtime_lag: Duration::from_secs(2),
        ..slow_api()
    });
    for _ in 0..5 {
        let doomed = site.nodes.keys();
        for (number, key) in doomed.iter().enumerate() {
            if number % 2 == 0 {
                site.nodes.end(key, None)
            } else {
                site.end_match(&key.name)
            }
        }
        wait(10).await;
        assert!(
            site.servers("arena")
                .iter()
                .all(|server| !doomed.contains(&server.key()))
        );
        wait(10).await;
    }
    site.expect(40, 0);
}

#[tokio::test(start_paused = true)]
async fn servers_with_no_room_are_the_first_to_be_scaled_away() {
    let site = warm(
        Size {
            nodes: 2,
            room_on_each: 5,
            ports: 100,
        },
        60,
        json!({}),
    )
    .await;
    let ready = site.names(State::Ready);
    site.scale("arena", 5).await;
    wait(10).await;
    site.expect(5, 0);
    assert!(ready.len() == 10 && site.names(State::Ready).is_subset(&ready));
}

#[tokio::test(start_paused = true)]
async fn a_template_that_never_starts_is_tried_rarely_and_harms_no_other_fleet() {
    let site = Site::new(1, Size::AMPLE).await;
    site.add_fleet("arena", 100, labelled(TEMPER, "crashes"))
        .await;
    sleep(Duration::from_millis(50)).await;
    assert_eq!(site.created(), 100, "the first wave");
    site.add_fleet("good", 20, json!({})).await;
    wait(5).await;
    assert_eq!(site.census("good"), [20, 0, 0]);

    wait(595).await;
    let later = site.created() - 120;
    println!("{later} starts after the first wave");
    assert!((10..50).contains(&later), "{later}");
    site.edit("arena", labelled(TEMPER, "fine")).await;
    wait(30).await;
    site.expect(100, 0);
}

#[tokio::test(start_paused = true)]
async fn a_fleet_never_overshoots_while_servers_fail() {
    let site = Site::new(1, Size::AMPLE).await;
    site.inject(Faults {
        failed_start: 0.1,
        watch_lag: Duration::from_secs(1),
        lost_reply: 0.02,
        ..slow_api()
    });
    site.add_fleet("arena", 200, json!({})).await;
    wait(300).await;
    site.expect(200, 0);
    assert!(site.created() > 200 && site.stage.checker.lock().most_live == 200);
}

#[tokio::test(start_paused = true)]
async fn fleets_that_come_and_go_leave_nothing_behind() {
    let site = Site::new(1, Size::AMPLE).await;
    for name in (0..40).map(|number| format!("fleet-{number}")) {
        site.add_fleet(&name, 1, json!({})).await;
        site.keep_buffer(&name, 1, 2, option("forecast", "true"))
            .await;
        site.allocate(0, &name, merged(whole(&name, &name), option("wait", "1m")))
            .await
            .unwrap()
            .unwrap();
        site.end_matches();
        for kind in [Kind::FleetAutoscaler, Kind::Fleet] {
            site.write(Method::DELETE, kind, &name, json!({})).await;
        }
    }
    wait(60).await;
    let left = site.replica(0).controller.snapshot();
    assert_eq!(
        (
            left.servers.len(),
            left.fleets.len(),
            left.forecasts.len(),
            site.nodes.keys().len()
        ),
        (0, 0, 0, 0)
    );
    assert!(left.activity.fleets.keys().all(|key| key.name.is_empty()));
    let records: Value = site
        .user
        .call(Method::GET, "/api/v1/configmaps", None)
        .await
        .unwrap();
    assert_eq!(records["items"], json!([]));
}

#[tokio::test(start_paused = true)]
async fn a_fleet_fills_untouched_once_creations_work_again() {
    let site = warm(Size::AMPLE, 20, json!({})).await;
    site.inject(Faults {
        refuses_creations: true,
        ..Faults::default()
    });
    site.take(20).await;
    site.end_matches();
    wait(300).await;
    site.expect(0, 0);
    site.inject(Faults::default());
    wait(30).await;
    site.expect(20, 0);
}

#[tokio::test(start_paused = true)]
async fn finished_servers_go_while_demand_presses_against_the_maximum() {
    let site = warm(Size::AMPLE, 0, json!({})).await;
    site.keep_buffer("arena", 5, 10, json!({})).await;
    let mut played = 0;
    for _ in 0..30 {
        let matches = site.take(10).await;
        wait(2).await;
        site.end_matches();
        wait(3).await;
        assert!(
            site.servers("arena")
                .iter()
                .all(|server| !matches.iter().any(|name| name == server.name()))
        );
        played += matches.len();
    }
    assert!(played > 100, "{played}");
}

#[tokio::test(start_paused = true)]
async fn a_name_that_is_drawn_twice_is_not_sent_twice() {
    let site = warm(Size::AMPLE, 0, json!({})).await;
    site.inject(Faults {
        repeats_dice: true,
        ..Faults::default()
    });
    for replicas in [40, 80] {
        site.start_replica(0).lead();
        site.scale("arena", replicas).await;
        wait(60).await;
    }
    site.expect(80, 0);
    let is_creation =
        |line: &&String| line.contains("POST /apis/agones.dev/v1/namespaces/default/gameservers ");
    assert_eq!(
        site.stage.journal.lock().iter().filter(is_creation).count(),
        80
    );
}

#[tokio::test(start_paused = true)]
async fn ports_come_back_from_namesakes_and_across_restarts() {
    let site = Site::new(
        1,
        Size {
            ports: 10,
            ..Size::AMPLE
        },
    )
    .await;
    // A server that is made by hand gets its port after it is stored.
    site.stage.checker.lock().are_bookings_unique = false;
    site.inject(Faults {
        watch_lag: Duration::from_secs(1),
        ..slow_api()
    });
    let game = json!({"ports": [{"containerPort": 7654}], "template": {"spec": {"containers": [{"name": "game"}]}}});
    let path = Kind::GameServer.collection_path(Some("default"));
    for round in 0..200 {
        let server = json!({"metadata": {"name": format!("same-{}", round % 10)}, "spec": game});
        if site
            .user
            .call::<Value>(Method::POST, &path, Some(&server))
            .await
            .is_err()
            && site.stage.happens(0.5)
        {
            site.user
                .call::<Value>(Method::DELETE, &format!("{path}/same-{}", round % 10), None)
                .await
                .unwrap();
        }
        if round % 30 == 29 {
            site.start_replica(0).lead();
        }
        sleep(Duration::from_millis(200)).await;
        let ports: Vec<_> = site
            .stage
            .checker
            .lock()
            .servers
            .values()
            .filter_map(|server| server.spec.ports[0].host_port)
            .collect();
        assert_eq!(ports.iter().collect::<BTreeSet<_>>().len(), ports.len());
    }
    assert!(site.created() > 30);
    site.write(Method::DELETE, Kind::GameServer, "", json!({}))
        .await;
    site.add_fleet("arena", 10, json!({})).await;
    wait(60).await;
    site.expect(10, 0);
}

#[tokio::test(start_paused = true)]
async fn a_scale_down_happens_when_its_delay_is_over_and_not_before() {
    let site = warm(Size::AMPLE, 1, json!({})).await;
    site.keep_buffer("arena", 1, 5, option("scale-down-delay", "10m"))
        .await;
    let playing = site.take(1).await;
    wait(60).await;
    site.end_match(&playing[0]);
    wait(9 * 60).await;
    site.expect(2, 0);
    wait(2 * 60).await;
    site.expect(1, 0);
}
