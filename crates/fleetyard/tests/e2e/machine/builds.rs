use std::{fs, os::unix::fs::PermissionsExt};

use fleetyard_api::{BuildHealth, kind::Kind};
use rustix::process::Signal;

use crate::support::*;

const OPEN: [&str; 2] = ["--insecure-allocate-port", "0"];

#[tokio::test]
async fn sessions_and_the_count_of_crashes_outlive_a_kill() {
    let mut yard = Yard::on_machine(&OPEN).await;
    let id = yard
        .create_build(yard.build(
            "arena",
            &[],
            json!({"standingBy": 3, "max": 3, "crashesToMarkUnhealthy": 2}),
        ))
        .await;
    let first = yard.stands("arena", 3, 0).await.remove(0);
    Player::on(&first).order("CRASH").await;
    yard.gone::<GameServer>(first.name()).await;
    yard.stands("arena", 3, 0).await;
    let session = uuid();
    let answer = yard.thundernetes().await.ask(&id, &session).await;
    let idle = yard.stands("arena", 2, 1).await;

    yard.machine().stop(Signal::KILL).await;
    // One crashes meanwhile, and the other loses its sidecar, which is no crash.
    let pids = [
        Player::on(&idle[0]).pid().await,
        Player::on(&idle[1]).pid().await,
    ];
    let sidecars = pids.map(super::parent_of);
    Player::on(&idle[0]).order("CRASH").await;
    kill(sidecars[1], Signal::KILL);
    for pid in sidecars {
        super::died(pid).await;
    }
    yard.restart(&OPEN).await;
    assert_eq!(
        yard.thundernetes()
            .await
            .ask(&id, &session.to_uppercase())
            .await
            .1
            .to_lowercase(),
        answer.1.to_lowercase()
    );
    for server in &idle {
        yard.reaches(server.name(), State::Unhealthy).await;
    }
    let frozen = yard
        .until("arena", |build: &GameServerBuild| {
            build.status.health == Some(BuildHealth::Unhealthy)
                && build.status.current_standing_by == 0
        })
        .await;
    assert_eq!(frozen.status.crashes_count, 2);

    // A new build of the same name starts from nothing.
    yard.delete(Kind::GameServerBuild, "arena", "Foreground")
        .await;
    yard.gone::<GameServerBuild>("arena").await;
    yard.create_build(yard.build("arena", &[], json!({"crashesToMarkUnhealthy": 2})))
        .await;
    yard.stands("arena", 1, 0).await;
    assert_eq!(
        yard.get::<GameServerBuild>("arena")
            .await
            .unwrap()
            .status
            .crashes_count,
        0
    );
}

#[tokio::test]
async fn series_have_thundernetes_names_and_go_with_their_build() {
    let mut yard = Yard::on_machine(&[&OPEN[..], &["examples/thundernetes"]].concat()).await;
    yard.machine().up().printed("is warm").await;
    let (matchmaker, id) = (
        yard.thundernetes().await,
        yard.get::<GameServerBuild>("example-build")
            .await
            .unwrap()
            .spec
            .build_id,
    );
    yard.patch(
        Kind::GameServerBuild,
        "example-build",
        json!({"spec": {"max": 2}}),
    )
    .await;
    let (first, _) = (
        matchmaker.allocate(&id).await,
        matchmaker.allocate(&id).await,
    );
    assert_eq!(matchmaker.ask(&id, &uuid()).await.0, 429);
    first.order("EXIT").await;
    Player::on(&yard.stands("example-build", 1, 1).await[0])
        .order("CRASH")
        .await;
    yard.until("example-build", |build: &GameServerBuild| {
        build.status.crashes_count == 1
    })
    .await;
    yard.stands("example-build", 1, 1).await;

    let page = yard.machine().get("/metrics").await.1;
    for series in [
        "gameservers_created_total{~} 4",
        "gameservers_sessionended_total{~} 1",
        "gameservers_crashed_total{~} 1",
        "allocations_total{~} 2",
        "allocations_429{~} 1",
        "allocations_time_taken_duration{~}",
        r#"gameservers_current_state_per_build{~,state="active"} 1"#,
        "gameserverbuild_reconcile_duration_seconds_count{~}",
        "connected_players{~,ServerName=",
    ] {
        let series = format!(
            "thundernetes_{}",
            series.replace('~', r#"BuildName="example-build""#)
        );
        assert!(page.contains(&series), "{series} is not in\n{page}");
    }
    yard.delete(Kind::GameServerBuild, "example-build", "Background")
        .await;
    eventually("the series to go", async || {
        when(yard.machine().get("/metrics").await.1, |page| {
            !page.contains("example-build")
        })
    })
    .await;
}

#[tokio::test]
async fn a_game_of_another_user_can_use_its_folder_and_leaves_none_behind() {
    // Without root the only user to be had is our own, which takes the same path.
    let own = (rustix::process::geteuid(), rustix::process::getegid());
    let user = if own.0.is_root() {
        "65534:65534".into()
    } else {
        format!("{}:{}", own.0.as_raw(), own.1.as_raw())
    };
    let yard = Yard::on_machine(&["--game-user", &user]).await;
    let mut build = yard.build("arena", &[], json!({}));
    let script = r#"echo logged > "${PF_SERVER_LOG_DIRECTORY}log" && cat "$GSDK_CONFIG_FILE" && echo && echo done && exec sleep 600"#;
    build["spec"]["template"]["spec"]["containers"][0]["command"] = json!(["sh", "-c", script]);
    yard.create_build(build).await;
    let server = eventually("a server", async || {
        yard.servers_of("arena").await.pop().ok_or("none".into())
    })
    .await;
    yard.logged(server.name(), "done").await;

    let config: Value = serde_json::from_str(
        yard.cli(&["logs", server.name()])
            .await
            .unwrap()
            .lines()
            .next()
            .unwrap(),
    )
    .unwrap();
    let folder = std::path::Path::new(config["logFolder"].as_str().unwrap())
        .parent()
        .unwrap()
        .to_owned();
    assert_eq!(
        fs::metadata(&folder).unwrap().permissions().mode() & 0o077,
        0
    );
    yard.delete(Kind::GameServerBuild, "arena", "Background")
        .await;
    yard.gone::<GameServer>(server.name()).await;
    assert!(!folder.exists());
}
