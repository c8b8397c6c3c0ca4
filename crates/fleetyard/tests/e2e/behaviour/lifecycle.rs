use fleetyard_api::kind::Kind;

use crate::support::*;

#[tokio::test]
async fn a_server_goes_through_its_life_at_the_games_word() {
    let yard = Yard::start().await;
    let created = yard
        .create(Kind::GameServer, "one", yard.game(&["--no-ready"]))
        .await;
    assert_eq!(
        (
            &created["status"]["state"],
            &created["metadata"]["finalizers"]
        ),
        (&json!("PortAllocation"), &json!([names::FINALIZER]))
    );
    let player = Player::on(&yard.reaches("one", State::Scheduled).await)
        .joined()
        .await;

    // A state call is answered only once it is stored, so no waiting is needed.
    for (command, state) in [
        ("READY", State::Ready),
        ("RESERVE 0", State::Reserved),
        ("ALLOCATE", State::Allocated),
        ("READY", State::Ready),
    ] {
        player.order(command).await;
        assert_eq!(yard.get::<GameServer>("one").await.unwrap().state(), state);
    }
    yard.logged("one", "Received \"ALLOCATE\"").await;

    player.order("SHUTDOWN").await;
    yard.gone::<GameServer>("one").await;
    for reason in ["Scheduled", "Ready", "Reserved", "Shutdown"] {
        yard.event("one", reason).await;
    }
    assert!(
        player
            .try_say("anyone?", std::time::Duration::from_millis(200))
            .await
            .is_err()
    );
}

#[tokio::test]
async fn exit_zero_is_shutdown_and_any_other_is_unhealthy_with_its_code() {
    let yard = Yard::start().await;
    let (clean, crashing) = tokio::join!(
        yard.server("clean", yard.game(&[]), State::Ready),
        yard.server("crashing", yard.game(&[]), State::Ready)
    );
    Player::on(&clean).order("EXIT").await;
    Player::on(&crashing).order("EXIT 42").await;

    yard.gone::<GameServer>("clean").await;
    assert!(yard.event("clean", "Shutdown").await.contains("code 0"));
    assert_eq!(
        yard.reaches("crashing", State::Unhealthy)
            .await
            .annotation(names::EXIT_CODE),
        Some("42")
    );
    assert!(
        yard.event("crashing", "Unhealthy")
            .await
            .contains("code 42")
    );
    yard.logged("crashing", "EXIT 42").await;
    assert_eq!(
        yard.try_allocate(json!({})).await.unwrap().state,
        AllocationState::UnAllocated
    );
}

#[tokio::test]
async fn a_hung_game_is_unhealthy_and_can_be_deleted() {
    let yard = Yard::start().await;
    let spec = merged(
        yard.game(&[]),
        json!({"health": {"periodSeconds": 1, "failureThreshold": 6, "initialDelaySeconds": 1}}),
    );
    Player::on(&yard.server("hung", spec, State::Ready).await)
        .order("HANG")
        .await;
    assert!(
        yard.reaches("hung", State::Unhealthy)
            .await
            .annotation(names::REASON)
            .unwrap()
            .contains("no health ping")
    );
    yard.cli(&["delete", "gs", "hung"]).await.unwrap();
    yard.gone::<GameServer>("hung").await;
}

#[tokio::test]
async fn a_reservation_withholds_the_server_until_it_runs_out() {
    let yard = Yard::start().await;
    let player = Player::on(&yard.server("one", yard.game(&[]), State::Ready).await);
    player.order("RESERVE 3600").await;
    assert!(
        yard.get::<GameServer>("one")
            .await
            .unwrap()
            .status
            .reserved_until
            .is_some()
    );
    assert_eq!(
        yard.try_allocate(json!({})).await.unwrap().state,
        AllocationState::UnAllocated
    );
    player.order("RESERVE 1").await;
    assert_eq!(
        yard.reaches("one", State::Ready)
            .await
            .status
            .reserved_until,
        None
    );
}

#[tokio::test]
async fn labels_and_annotations_end_at_their_last_value() {
    let yard = Yard::start().await;
    let player = Player::on(&yard.server("one", yard.game(&[]), State::Ready).await);
    for round in 0..50 {
        player.order(&format!("LABEL round {round}")).await;
    }
    player.order("ANNOTATION note <b>\"hi\"</b>").await;
    let server = yard
        .until("one", |server: &GameServer| {
            server.annotation("agones.dev/sdk-note") == Some("<b>\"hi\"</b>")
        })
        .await;
    assert_eq!(server.label("agones.dev/sdk-round"), Some("49"));
    assert!(
        player
            .say("LABEL bad/key/ x")
            .await
            .starts_with("ERROR: invalid key")
    );
    assert!(
        player
            .say("LABEL key b@d")
            .await
            .starts_with("ERROR: invalid label value")
    );
}

#[tokio::test]
async fn every_port_policy_reaches_the_game() {
    let yard = Yard::start().await;
    let fixed = yard.spare_port();
    let with = |arguments: &[&str], port: Value| {
        merged(
            yard.game(arguments),
            json!({"ports": [merged(json!({"name": "game", "protocol": "TCPUDP"}), port)]}),
        )
    };
    let (dynamic, fixed_port, passthrough, none) = tokio::join!(
        yard.server(
            "dynamic",
            with(&[], json!({"containerPort": 7654})),
            State::Ready
        ),
        yard.server(
            "static",
            with(
                &[],
                json!({"portPolicy": "Static", "containerPort": 7654, "hostPort": fixed})
            ),
            State::Ready
        ),
        yard.server(
            "passthrough",
            with(&["--passthrough"], json!({"portPolicy": "Passthrough"})),
            State::Ready
        ),
        yard.server(
            "none",
            with(
                &["--passthrough"],
                json!({"portPolicy": "None", "protocol": "UDP", "containerPort": fixed + 1})
            ),
            State::Ready
        ),
    );
    for server in [&dynamic, &fixed_port, &passthrough] {
        let ports = server.status.ports.as_ref().unwrap();
        assert_eq!(
            (
                ports[0].name.as_str(),
                ports[1].name.as_str(),
                ports[0].port
            ),
            ("game-tcp", "game-udp", ports[1].port)
        );
        assert_eq!(
            Player::on(server).say_over_tcp("hello").await,
            "ACK: hello",
            "{}",
            server.name()
        );
        Player::on(server).order("hello").await;
    }
    assert_eq!(fixed_port.status.ports.unwrap()[0].port, fixed);
    assert_eq!(
        passthrough.spec.ports[0].container_port,
        passthrough.spec.ports[0].host_port
    );

    // With no host port, the game is reached at its own address, which comes last.
    assert_eq!(
        (
            none.spec.ports[0].host_port,
            none.status.ports.unwrap()[0].port
        ),
        (None, fixed + 1)
    );
    Player::at(
        &none.status.addresses.unwrap().pop().unwrap().address,
        fixed + 1,
    )
    .order("hello")
    .await;
}

#[tokio::test]
async fn an_unknown_port_range_is_an_error_that_names_it() {
    let yard = Yard::start().await;
    let spec = merged(
        yard.game(&[]),
        json!({"ports": [{"containerPort": 7654, "range": "vioce"}]}),
    );
    let server = yard.server("one", spec, State::Error).await;
    assert!(
        server.annotation(names::REASON).unwrap().contains("vioce")
            && server.annotation(names::ERRORED_AT).is_some()
    );
}

#[tokio::test]
async fn a_dev_server_is_ready_at_once_and_can_be_allocated() {
    let yard = Yard::start().await;
    let spec = json!({
        "ports": [{"portPolicy": "Static", "hostPort": 17654, "containerPort": 17654}],
        "template": {"spec": {"containers": [{"name": "unused", "image": "unused"}]}},
    });
    let metadata = json!({"name": "desk", "annotations": {names::DEV_ADDRESS: "192.0.2.7"}});
    yard.try_create(
        Kind::GameServer,
        json!({"metadata": metadata, "spec": spec}),
    )
    .await
    .unwrap();
    let answer = yard.allocate(json!({})).await;
    assert_eq!(
        (
            answer.address.as_str(),
            answer.node_name.as_str(),
            answer.ports[0].port
        ),
        ("192.0.2.7", "192.0.2.7", 17654)
    );
    yard.delete(Kind::GameServer, "desk", "Background").await;
    yard.gone::<GameServer>("desk").await;
}
