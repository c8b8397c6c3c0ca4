use fleetyard_api::records::{DemandHistory, Record};
use k8s_openapi::api::core::v1::ConfigMap;
use std::cell::Cell;

use fleetyard_api::kind::Kind;
use futures::future::join_all;
use rustix::process::Signal;

use super::{died, is_alive, parent_of};
use crate::support::*;

#[tokio::test]
async fn a_kill_9_interrupts_no_match_and_loses_no_allocation() {
    let mut yard = Yard::on_machine(&[]).await;
    let servers = yard.warm(yard.fleet("arena", 24, yard.game(&[]))).await;
    let first = yard.allocate(json!({})).await;
    let (player, is_over) = (Player::sent_to(&first), Cell::new(false));
    let pid = player.pid().await;

    let play = async {
        while !is_over.get() {
            assert_eq!(player.pid().await, pid);
        }
    };
    let outage = async {
        // The kill lands among allocations in flight.
        let (answered, up) = (
            Cell::new(0),
            yard.instance.as_ref().unwrap().up.as_ref().unwrap(),
        );
        let caller = async || {
            let mut matches = Vec::new();
            while let Ok(answer) = yard.try_allocate(json!({})).await {
                matches.push(answer.game_server_name);
                if answered.replace(answered.get() + 1) == 5 {
                    up.signal(Signal::KILL);
                }
            }
            matches
        };
        let answered = join_all((0..4).map(|_| caller())).await.concat();
        yard.machine().up().exited().await;

        // Packed goes by name, so the last three were still Ready. One loses its game, one its sidecar, one both.
        let doomed = &servers[21..];
        for (server, (game, sidecar)) in
            doomed
                .iter()
                .zip([(true, false), (false, true), (true, true)])
        {
            let pid = Player::on(server).pid().await;
            let parent = parent_of(pid);
            [(game, pid), (sidecar, parent)]
                .iter()
                .filter(|(chosen, _)| *chosen)
                .for_each(|(_, pid)| kill(*pid, Signal::KILL));
            tokio::join!(died(pid), died(parent));
        }
        player.order("LABEL set while-down").await;

        yard.restart(&[]).await;
        for name in &answered {
            assert_eq!(
                yard.get::<GameServer>(name).await.unwrap().state(),
                State::Allocated
            );
        }
        let mut taken = answered;
        while yard
            .list::<GameServer>("")
            .await
            .iter()
            .filter(|server| server.is_busy())
            .count()
            < 24
        {
            let answer = yard.allocate(json!({})).await;
            assert!(
                !names_of(doomed).contains(&answer.game_server_name)
                    && !taken.contains(&answer.game_server_name)
            );
            Player::sent_to(&answer).order("hello").await;
            taken.push(answer.game_server_name);
        }
        yard.settles("arena", 0, 24).await;

        // The example game exits if a stream breaks, so this arrives over the watch that it opened at its start.
        let label =
            async || player.view().await["object_meta"]["labels"]["agones.dev/sdk-set"].clone();
        eventually("the label", async || {
            when(label().await, |value| value == "while-down")
        })
        .await;
        is_over.set(true);
    };
    tokio::join!(play, outage);
}

#[tokio::test]
async fn a_lone_server_that_died_during_an_outage_is_unhealthy_and_versions_only_rise() {
    let mut yard = Yard::on_machine(&[]).await;
    let server = yard.server("lone", yard.game(&[]), State::Ready).await;
    yard.event("lone", "Ready").await;
    let (_, before) = yard
        .api
        .list::<GameServer>(&Default::default(), |_| {})
        .await
        .unwrap();
    let pid = Player::on(&server).pid().await;
    let sidecar = parent_of(pid);
    yard.machine().stop(Signal::KILL).await;
    kill(pid, Signal::KILL);
    died(sidecar).await;

    yard.restart(&[]).await;
    assert_eq!(
        yard.try_allocate(json!({})).await.unwrap().state,
        AllocationState::UnAllocated
    );
    let server = yard.reaches("lone", State::Unhealthy).await;
    assert_eq!(server.annotation(names::EXIT_CODE), Some("137"));
    assert!(server.revision() > before);
    let events = yard
        .watch(Kind::GameServer, &format!("resourceVersion={before}"))
        .await;
    assert_eq!(
        (&events[0]["type"], &events[0]["object"]["code"]),
        (&json!("ERROR"), &json!(410))
    );
}

#[tokio::test]
async fn sigterm_leaves_every_server_and_the_next_up_adopts_them() {
    let mut yard = Yard::on_machine(&["examples/fleet.yaml"]).await;
    let before = yard.settles("example", 2, 0).await;
    let pid = Player::on(&before[0]).pid().await;
    yard.machine().stop(Signal::TERM).await;
    kill(parent_of(pid), Signal::TERM);

    yard.restart(&["examples/fleet.yaml"]).await;
    yard.machine().up().printed("is warm: 2 Ready").await;
    assert_eq!(yard.settles("example", 2, 0).await, before);
    assert_eq!(Player::on(&before[0]).pid().await, pid);
}

#[tokio::test]
async fn ctrl_c_stops_idle_servers_and_names_the_matches_that_it_leaves() {
    let mut yard = Yard::on_machine(&["examples/fleet.yaml"]).await;
    let playing = yard.allocate(json!({})).await;
    let idle = Player::on(&yard.settles("example", 1, 1).await[0])
        .pid()
        .await;
    let printed = yard.machine().stop(Signal::INT).await;
    assert!(
        printed.contains("Leaving 1 match") && printed.contains(&playing.game_server_name),
        "{printed}"
    );
    assert!(!is_alive(idle));

    // `down` needs no running `up`.
    let pid = Player::sent_to(&playing).pid().await;
    run(yard.machine().command(&["down", "--force"]))
        .await
        .unwrap();
    assert!(!is_alive(pid));
    assert_eq!(
        std::fs::read_dir(yard.machine().data_dir().join("servers"))
            .unwrap()
            .count(),
        0
    );
    yard.restart(&[]).await;
    yard.settles("example", 2, 0).await;
}

#[tokio::test]
async fn down_waits_for_the_last_match() {
    let mut yard = Yard::on_machine(&["examples/fleet.yaml"]).await;
    let player = Player::sent_to(&yard.allocate(json!({})).await);
    let mut command = yard.machine().command(&["down"]);
    let mut down = yard.machine().spawn(&mut command);
    down.printed("Waiting for 1 match").await;
    yard.settles("example", 0, 1).await;
    assert_eq!(
        yard.try_allocate(json!({"selectors": [{"gameServerState": "Allocated"}]}))
            .await
            .unwrap()
            .state,
        AllocationState::UnAllocated
    );

    player.order("EXIT").await;
    assert!(down.exited().await.success() && yard.machine().up().exited().await.success());
}

#[tokio::test]
async fn a_client_can_catch_up_by_a_streamed_list() {
    let yard = Yard::on_machine(&[]).await;
    let events = yard
        .watch(
            Kind::Namespace,
            "timeoutSeconds=1&allowWatchBookmarks=true&sendInitialEvents=true",
        )
        .await;
    assert_eq!(
        (&events[0]["type"], &events[1]["type"]),
        (&json!("ADDED"), &json!("BOOKMARK"))
    );
    assert_eq!(
        events[1]["object"]["metadata"]["annotations"]["k8s.io/initial-events-end"],
        "true"
    );
}

#[tokio::test]
async fn ids_sleep_and_the_forecast_survive_a_crash() {
    let mut yard = Yard::on_machine(&[]).await;
    for (name, setting) in [
        ("asleep", option("sleep-after", "1s")),
        ("forecast", option("forecast", "true")),
    ] {
        yard.warm(yard.dev_fleet(name, 1, json!({}))).await;
        yard.keep_buffer(name, 1, setting).await;
    }
    yard.settles("asleep", 0, 0).await;
    let forecast = async |yard: &mut Yard| {
        eventually("a forecast", async || {
            let page = yard.machine().get("/metrics").await.1;
            let line = page
                .lines()
                .find(|line| line.starts_with("fleetyard_forecast_buffer{"))
                .map(String::from);
            when(line, |line| {
                line.as_ref().is_some_and(|line| !line.ends_with(" 0"))
            })
        })
        .await
    };
    let allocate = [
        "allocate",
        "forecast",
        "--request-id",
        "match 7",
        "--wait",
        "1m",
        "-o",
        "json",
    ];
    let first = yard.cli(&allocate).await.unwrap();
    forecast(&mut yard).await;
    yard.until("fleetyard-demand-forecast", |map: &ConfigMap| {
        !DemandHistory::read(map).slots.is_empty()
    })
    .await;

    yard.machine().stop(Signal::KILL).await;
    yard.restart(&[]).await;
    assert_eq!(yard.cli(&allocate).await.unwrap(), first);
    forecast(&mut yard).await;
    assert_eq!(yard.get::<Fleet>("asleep").await.unwrap().spec.replicas, 0);
}
