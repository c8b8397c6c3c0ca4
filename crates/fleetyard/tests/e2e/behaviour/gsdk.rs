use fleetyard_api::kind::Kind;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
};

use crate::support::*;

/// Waits for the build's one server to have its address, and for the game to answer.
async fn sole_server(yard: &Yard, build: &str) -> (GameServer, Player) {
    let server = eventually("a server", async || {
        when(yard.servers_of(build).await.pop().ok_or("none")?, |it| {
            it.status.ports.is_some()
        })
    })
    .await;
    let player = Player::on(&server).joined().await;
    (server, player)
}

/// A Fleet's template for the example game on the GSDK.
fn template(yard: &Yard, options: Value) -> Value {
    let annotations = merged(
        json!({"fleetyard.dev/sdk": "gsdk", "fleetyard.dev/heartbeat-timeout": "2m"}),
        options,
    );
    json!({"metadata": {"annotations": annotations}, "spec": merged(yard.game(&[]), json!({"ports": [{"name": "game", "containerPort": 7654, "protocol": "TCPUDP"}]}))})
}

#[tokio::test]
async fn a_game_initializes_stands_by_plays_its_session_and_completes() {
    let yard = Yard::start().await;
    let settings = json!([{"key": "map", "value": "old"}, {"key": "map", "value": "dust, or?"}]);
    let id = yard
        .create_build(yard.build(
            "arena",
            &["--no-ready"],
            json!({"max": 1, "buildMetadata": settings}),
        ))
        .await;
    let (server, player) = sole_server(&yard, "arena").await;
    yard.until("arena", |build: &GameServerBuild| {
        (
            build.status.current_pending,
            build.status.current_initializing,
        ) == (0, 1)
    })
    .await;

    let (config, outside) = (
        player.ask("CONFIG").await,
        server.status.ports.as_ref().unwrap()[0].port,
    );
    let inside = if yard.instance.is_some() {
        outside
    } else {
        7654
    };
    assert_eq!(
        config["gamePorts"],
        json!({"game": inside.to_string(), "rcon": inside.to_string()})
    );
    let connection = &config["gameServerConnectionInfo"];
    assert_eq!(
        connection["gamePortsConfiguration"][0],
        json!({"name": "game", "serverListeningPort": inside, "clientConnectionPort": outside})
    );
    for spelling in ["publicIpV4Address", "publicIpV4Adress", "IpV4Address"] {
        assert_eq!(
            [&config[spelling], &connection[spelling]],
            [&yard.own_address(); 2]
        );
    }
    assert_eq!(
        (&config["buildMetadata"], &config["sessionHostId"]),
        (&json!({"map": "dust, or?"}), &json!(server.name()))
    );
    for (variable, value) in [
        ("PF_BUILD_ID", id.as_str()),
        ("PF_TITLE_ID", "1E03"),
        ("PF_GAMESERVER_NAME", server.name()),
        ("PF_GAMESERVER_NAMESPACE", &yard.namespace),
        (
            "PF_SERVER_LOG_DIRECTORY",
            config["logFolder"].as_str().unwrap(),
        ),
    ] {
        assert_eq!(player.say(&format!("ENV {variable}")).await, value);
    }

    player.order("READY").await;
    yard.stands("arena", 1, 0).await;
    let session =
        json!({"sessionId": uuid(), "sessionCookie": "ké\"ks 🎮", "initialPlayers": ["ann", "bo"]});
    let request = merged(session.clone(), json!({"buildID": id}));
    assert_eq!(
        yard.thundernetes()
            .await
            .send("POST", &request.to_string())
            .await
            .0,
        200
    );
    assert_eq!(player.ask("SESSION").await, session);

    for (command, players) in [
        ("CONNECT ann", &["ann"][..]),
        ("CONNECT bo", &["ann", "bo"]),
        ("DISCONNECT ann", &["bo"]),
        ("DISCONNECT bo", &[]),
    ] {
        player.order(command).await;
        yard.until(server.name(), |server: &GameServer| {
            server.status.lists["players"].values == players
        })
        .await;
    }
    player.order("EXIT").await;
    yard.gone::<GameServer>(server.name()).await;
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
async fn a_bad_report_silence_and_no_first_heartbeat_each_fail_the_server() {
    let yard = Yard::start().await;
    let fails = async |name: &str, options: Value, command: Option<&str>, reason: &str| {
        let mut server = merged(
            template(&yard, options),
            json!({"metadata": {"name": name}}),
        );
        if command.is_none() {
            // It runs, but never looks for the GSDK.
            server["spec"]["template"]["spec"]["containers"][0]["command"] =
                json!(["fleetyard", "sdk", "--local", "--delay", "600"]);
        }
        yard.try_create(Kind::GameServer, server).await.unwrap();
        if let Some(command) = command {
            Player::on(&yard.reaches(name, State::Ready).await)
                .order(command)
                .await;
        }
        assert_eq!(
            yard.reaches(name, State::Unhealthy)
                .await
                .annotation(names::REASON),
            Some(reason)
        );
    };
    tokio::join!(
        fails(
            "sick",
            json!({}),
            Some("SICK"),
            "the game reported that it is unhealthy"
        ),
        fails(
            "silent",
            json!({"fleetyard.dev/heartbeat-timeout": "10s"}),
            Some("UNHEALTHY"),
            "the game stopped sending heartbeats"
        ),
        fails(
            "mute",
            json!({"fleetyard.dev/first-heartbeat-timeout": "1s"}),
            None,
            "the game sent no first heartbeat in time"
        ),
    );
}

#[tokio::test]
async fn a_game_is_told_to_terminate_before_it_is_stopped() {
    let yard = Yard::start().await;
    yard.create_build(yard.build("arena", &[], json!({}))).await;
    let server = yard.stands("arena", 1, 0).await.remove(0);
    let mut connection = BufReader::new(
        TcpStream::connect(Player::on(&server).address)
            .await
            .unwrap(),
    );
    connection.write_all(b"STAY\nWAIT\n").await.unwrap();
    let mut lines = connection.lines();
    assert_eq!(lines.next_line().await.unwrap().unwrap(), "ACK: STAY");

    yard.patch(
        Kind::GameServerBuild,
        "arena",
        json!({"spec": {"standingBy": 0}}),
    )
    .await;
    assert_eq!(lines.next_line().await.unwrap().unwrap(), "Terminating");
    yard.gone::<GameServer>(server.name()).await;
}

#[tokio::test]
async fn a_fleet_holds_a_gsdk_game_for_either_matchmaker() {
    let yard = Yard::start().await;
    let id = uuid();
    let template = merged(
        template(
            &yard,
            json!({"fleetyard.dev/build-metadata": r#"{"mode": "duel"}"#}),
        ),
        json!({"metadata": {"labels": {"BuildID": id}}}),
    );
    yard.warm(merged(
        yard.fleet("arena", 3, json!({})),
        json!({"spec": {"template": template}}),
    ))
    .await;

    let answer = yard.allocate(json!({"metadata": {"annotations": {"map": "dust", "fleetyard.dev/initial-players": r#"["ann"]"#}}})).await;
    let (player, server) = (
        Player::sent_to(&answer),
        yard.get::<GameServer>(&answer.game_server_name)
            .await
            .unwrap(),
    );
    assert_eq!(
        player.ask("SESSION").await,
        json!({"sessionId": server.uid(), "sessionCookie": "", "initialPlayers": ["ann"], "metadata": {"map": "dust"}})
    );
    assert_eq!(
        player.ask("CONFIG").await["buildMetadata"],
        json!({"mode": "duel"})
    );
    assert!(
        yard.thundernetes()
            .await
            .allocate(&id)
            .await
            .ask("SESSION")
            .await["sessionId"]
            .is_string()
    );

    // A game that goes Active unprompted is in a match like any other.
    Player::on(&yard.settles("arena", 1, 2).await[0])
        .order("ALLOCATE")
        .await;
    yard.settles("arena", 0, 3).await;
}

#[tokio::test]
async fn a_build_holds_an_agones_game_which_can_be_used_again() {
    let yard = Yard::start().await;
    let build = merged(
        yard.build("arena", &[], json!({"max": 1})),
        json!({"metadata": {"annotations": {"fleetyard.dev/sdk": "agones"}}}),
    );
    let (id, matchmaker) = (yard.create_build(build).await, yard.thundernetes().await);
    yard.stands("arena", 1, 0).await;
    let request = json!({"buildID": id, "sessionID": uuid(), "sessionCookie": "first"});
    let player = Matchmaker::player(&matchmaker.send("POST", &request.to_string()).await.1);
    let cookie = async || {
        player.view().await["object_meta"]["annotations"]["fleetyard.dev/session-cookie"].clone()
    };
    eventually("the cookie", async || {
        when(cookie().await, |cookie| cookie == "first")
    })
    .await;

    player.order("READY").await;
    yard.stands("arena", 1, 0).await;
    let (_, again) = eventually("the server to be offered again", async || {
        when(matchmaker.ask(&id, &uuid()).await, |(code, _)| *code == 200)
    })
    .await;
    assert_eq!(Matchmaker::player(&again).address, player.address);
    eventually("the cookie to go", async || {
        when(cookie().await, Value::is_null)
    })
    .await;
}
