//! The commands that must be the same against one machine and any kubeconfig.

use std::process::Stdio;

use fleetyard_api::kind::Kind;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::*;

#[tokio::test]
async fn waiting_watching_and_asking_why() {
    let (yard, scratch) = (Yard::start().await, tempfile::tempdir().unwrap());
    let apply = async |spec: Value, more: &[&str]| {
        let file = scratch.path().join("fleet.json");
        std::fs::write(&file, yard.fleet("arena", 1, spec).to_string()).unwrap();
        yard.cli(&[&["apply", "--wait", file.to_str().unwrap()], more].concat())
            .await
    };
    assert_eq!(
        apply(yard.game(&[]), &[]).await.unwrap(),
        "fleet/arena created\nfleet/arena is ready\n"
    );
    let first = yard.list::<GameServer>("").await.remove(0);
    assert_eq!(first.state(), State::Ready);

    let mut watch = tokio::process::Command::from(yard.cli_command(&[
        "get",
        "-w",
        "-l",
        "agones.dev/fleet=arena",
        "-o",
        "wide",
    ]));
    let mut watch = watch
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();
    let mut shows = async |text: &str| {
        let found = async {
            while !lines
                .next_line()
                .await
                .unwrap()
                .unwrap()
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
                .contains(text)
            {}
        };
        tokio::time::timeout(PATIENCE, found)
            .await
            .unwrap_or_else(|_| panic!("the watch never showed {text}"));
    };
    shows("NAME STATE ADDRESS PORT NODE AGE FLEET GAME REASON").await;
    shows(&format!("{} Ready", first.name())).await;
    assert_eq!(
        yard.cli(&["get", "gs", "-o", "name"]).await.unwrap(),
        format!("gameserver/{}\n", first.name())
    );
    let listed: Value = serde_json::from_str(
        &yard
            .cli(&["get", "gs", first.name(), "-o", "json"])
            .await
            .unwrap(),
    )
    .unwrap();
    assert_eq!(
        serde_json::from_value::<GameServer>(listed).unwrap().spec,
        first.spec
    );
    assert!(
        yard.cli(&["doctor"])
            .await
            .unwrap()
            .contains("none is stuck")
    );

    let late = apply(yard.game(&["--no-ready"]), &["--timeout", "1s"])
        .await
        .unwrap_err();
    assert!(late.contains("gave up waiting for fleet arena"), "{late}");
    shows("waiting for the game to call the SDK's Ready").await;
    let described = yard.cli(&["describe", "fleet", "arena"]).await.unwrap();
    assert!(
        described.contains("1 waiting for the game to call the SDK's Ready"),
        "{described}"
    );

    yard.cli(&["scale", "arena", "0", "--wait"]).await.unwrap();
    assert!(
        yard.list::<GameServer>("")
            .await
            .iter()
            .all(GameServer::is_finished)
    );
    shows("(deleted)").await;
}

#[tokio::test]
async fn a_game_with_no_sdk_is_ready_once_it_listens_and_healthy_while_it_runs() {
    let yard = Yard::start().await;
    // With these rules, a game that was expected to ping would be gone before it is used.
    let health = json!({"periodSeconds": 1, "failureThreshold": 1, "initialDelaySeconds": 1});
    let stock = |name: &str, arguments: &[&str]| {
        let spec = merged(yard.game(arguments), json!({"health": health}));
        merged(
            json!({"metadata": {"name": name}, "spec": spec}),
            option("sdk", "none"),
        )
    };
    let portless = merged(stock("portless", &[]), json!({"spec": {"ports": null}}));
    assert!(
        yard.try_create(Kind::GameServer, portless)
            .await
            .unwrap_err()
            .to_string()
            .contains("first port")
    );

    let elsewhere = yard.spare_port().to_string();
    yard.try_create(
        Kind::GameServer,
        stock("deaf", &["--no-sdk", "--port", &elsewhere]),
    )
    .await
    .unwrap();
    yard.logged("deaf", "Listening").await;
    yard.try_create(Kind::GameServer, stock("stock", &["--no-sdk"]))
        .await
        .unwrap();
    let player = Player::sent_to(&yard.allocate(json!({})).await);
    // The time that passes is what is being tested.
    tokio::time::sleep(std::time::Duration::from_secs(3)).await;
    player.order("still there?").await;
    for (name, state) in [("deaf", State::Scheduled), ("stock", State::Allocated)] {
        assert_eq!(yard.get::<GameServer>(name).await.unwrap().state(), state);
    }
    player.order("CRASH").await;
    yard.reaches("stock", State::Unhealthy).await;
}

#[tokio::test]
async fn waiting_follows_a_changed_autoscaler_and_gives_up_on_a_broken_one() {
    let (yard, scratch) = (Yard::start().await, tempfile::tempdir().unwrap());
    let apply = async |fleet: &str, buffer: u32| {
        let policy = json!({"type": "Buffer", "buffer": {"bufferSize": buffer, "maxReplicas": 9}});
        let autoscaler = json!({"apiVersion": "autoscaling.agones.dev/v1", "kind": "FleetAutoscaler",
            "metadata": {"name": "scaler"}, "spec": {"fleetName": fleet, "policy": policy}});
        let file = scratch.path().join("both.yaml");
        std::fs::write(
            &file,
            format!(
                "{}\n---\n{autoscaler}",
                yard.fleet("arena", 0, yard.game(&[]))
            ),
        )
        .unwrap();
        yard.cli(&["apply", "--wait", file.to_str().unwrap()]).await
    };
    for buffer in [1, 2] {
        apply("arena", buffer).await.unwrap();
        assert_eq!(
            yard.get::<Fleet>("arena")
                .await
                .unwrap()
                .status
                .ready_replicas,
            buffer
        );
    }
    let broken = apply("aerna", 2).await.unwrap_err();
    assert!(broken.contains("cannot scale its Fleet"), "{broken}");
}
