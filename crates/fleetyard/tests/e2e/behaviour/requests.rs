//! A request's own options: its id, its wait and its claim timeout.

use std::collections::BTreeSet;

use fleetyard_api::kind::Kind;
use fleetyard_proto::allocation::{
    AllocationRequest, allocation_service_client::AllocationServiceClient,
};
use futures::future::join_all;
use tokio::net::TcpStream;

use crate::support::*;

fn seat() -> Value {
    let has_seat = json!({"counters": {"seats": {"minAvailable": 1}}});
    json!({
        "selectors": [merged(has_seat.clone(), json!({"gameServerState": "Allocated"})), has_seat],
        "counters": {"seats": {"action": "Increment", "amount": 1}},
    })
}

async fn post(address: &str, path: &str, header: &str, body: Value) -> (u16, String) {
    http(
        TcpStream::connect(address).await.unwrap(),
        &format!("POST {path}\n{header}"),
        &body.to_string(),
    )
    .await
}

#[tokio::test]
async fn one_id_takes_one_server_through_every_front_end() {
    let yard = Yard::start().await;
    let id = yard
        .create_build(yard.build("arena", &[], json!({"standingBy": 2, "max": 2})))
        .await;
    yard.stands("arena", 2, 0).await;
    let Matchmaker(address) = yard.thundernetes().await;
    let (with_id, session) = (option("request-id", "match 7"), uuid());

    let duplicates = (0..20).map(|_| yard.try_create(Kind::GameServerAllocation, with_id.clone()));
    let names: BTreeSet<_> = join_all(duplicates)
        .await
        .into_iter()
        .map(|answer| answer.unwrap()["status"]["gameServerName"].to_string())
        .collect();
    let [name] = &Vec::from_iter(names)[..] else {
        panic!("duplicates got different servers")
    };
    let server = yard
        .get::<GameServer>(name.trim_matches('"'))
        .await
        .unwrap();
    assert!(
        !json!(server).to_string().contains("match 7"),
        "the id is not copied to the server"
    );

    let by_header = http::Request::post(yard.path(Kind::GameServerAllocation, ""))
        .header("Idempotency-Key", "\"match 7\"");
    assert!(
        yard.api
            .client()
            .request_text(by_header.body("{}".into()).unwrap())
            .await
            .unwrap()
            .contains(name)
    );

    let message = json!({"namespace": yard.namespace});
    for (header, body) in [
        ("Idempotency-Key: match 7", message.clone()),
        ("", merged(message.clone(), with_id.clone())),
    ] {
        assert!(
            post(&address, "/gameserverallocation", header, body)
                .await
                .1
                .contains(name)
        );
    }
    let mut request = tonic::Request::new(AllocationRequest {
        namespace: yard.namespace.clone(),
        ..Default::default()
    });
    request
        .metadata_mut()
        .insert("idempotency-key", "match 7".parse().unwrap());
    let mut client = AllocationServiceClient::new(
        tonic::transport::Endpoint::from_shared(format!("http://{address}"))
            .unwrap()
            .connect_lazy(),
    );
    assert_eq!(
        client
            .allocate(request)
            .await
            .unwrap()
            .get_ref()
            .game_server_name,
        server.name()
    );

    let (code, reply) = post(
        &address,
        "/api/v1/allocate",
        "",
        merged(
            json!({"buildID": id, "sessionID": session}),
            with_id.clone(),
        ),
    )
    .await;
    assert_eq!(
        (code, Matchmaker::player(&reply).address),
        (200, Player::on(&server).address)
    );

    assert_eq!(
        post(
            &address,
            "/gameserverallocation",
            "Idempotency-Key: other",
            merged(message, with_id)
        )
        .await
        .0,
        400
    );
    let misspelt = merged(
        json!({"buildID": id, "sessionID": session}),
        option("wiat", "1s"),
    );
    let (code, reply) = post(&address, "/api/v1/allocate", "", misspelt).await;
    assert!(
        code == 400 && reply.contains(r#"did you mean "fleetyard.dev/wait""#),
        "{reply}"
    );
    yard.stands("arena", 1, 1).await;
}

#[tokio::test]
async fn an_id_counts_once_on_a_shared_server_and_is_forgotten_with_the_match() {
    let yard = Yard::start().await;
    let lobby = yard
        .server(
            "lobby",
            merged(
                yard.game(&[]),
                json!({"counters": {"seats": {"capacity": 10}}}),
            ),
            State::Ready,
        )
        .await;
    let ask = async |player: u32| {
        yard.allocate(merged(seat(), option("request-id", &player.to_string())))
            .await
    };

    join_all((0..50).map(|number| ask(number % 10))).await;
    assert_eq!(
        ask(3).await.counters["seats"].count,
        10,
        "a full server still answers those who are on it"
    );
    let stranger = yard
        .try_allocate(merged(seat(), option("request-id", "stranger")))
        .await
        .unwrap();
    assert_eq!(stranger.state, AllocationState::UnAllocated);

    let player = Player::on(&lobby);
    eventually("the game to see it", async || {
        when(player.view().await, |view| {
            view["status"]["counters"]["seats"]["count"] == "10"
        })
    })
    .await;
    player.order("COUNT seats -10").await;
    player.order("READY").await;
    yard.reaches("lobby", State::Ready).await;
    player.order("ALLOCATE").await;
    yard.reaches("lobby", State::Allocated).await;
    // A repeat is answered from the cache. This write succeeds only once that has caught up.
    yard.allocate(seat()).await;
    ask(0).await;
    assert_eq!(ask(3).await.counters["seats"].count, 3);
}

#[tokio::test]
async fn waiting_requests_are_served_in_order_and_one_that_hangs_up_takes_nothing() {
    let yard = Yard::start().await;
    yard.warm(yard.fleet("arena", 0, yard.game(&["--no-ready"])))
        .await;
    yard.keep_buffer("arena", 2, option("sleep-after", "0s"))
        .await;
    let timed_out = yard.try_allocate(option("wait", "50ms")).await.unwrap();
    assert_eq!(timed_out.state, AllocationState::UnAllocated);
    yard.settles("arena", 0, 0).await;

    // The Fleet's size shows how many are in line. Their selectors differ, and that gives no precedence.
    let by_fleet = json!({"required": {"matchLabels": {names::FLEET_LABEL: "arena"}}});
    let mut waiting = Vec::new();
    for (length, spec) in (1..).zip([json!({}), by_fleet.clone(), json!({}), by_fleet]) {
        waiting.push(Box::pin(yard.wait_for(spec)));
        tokio::select! {
            () = yard.sized("arena", length) => {}
            (answer, ..) = futures::future::select_all(&mut waiting) => panic!("{answer:?}"),
        }
    }
    drop(waiting.remove(0));
    yard.sized("arena", 3).await;

    let servers = eventually("three servers", async || {
        when(yard.list::<GameServer>("").await, |all| {
            all.len() == 3
                && all
                    .iter()
                    .all(|server| server.state() == State::Scheduled && !server.is_deleting())
        })
    })
    .await;
    for (server, request) in servers.iter().zip(waiting) {
        Player::on(server).joined().await.order("READY").await;
        assert_eq!(request.await.game_server_name, server.name());
    }
    yard.settles("arena", 0, 3).await;
}

#[tokio::test]
async fn a_seat_that_comes_free_goes_to_whoever_waits_for_it() {
    let yard = Yard::start().await;
    yard.warm(yard.fleet(
        "arena",
        0,
        merged(
            yard.game(&[]),
            json!({"counters": {"seats": {"capacity": 4}}}),
        ),
    ))
    .await;
    let two_servers = json!({"spec": {"policy": {"buffer": {"maxReplicas": 2}}}});
    yard.keep_buffer("arena", 1, merged(option("sleep-after", "0s"), two_servers))
        .await;

    let seated = join_all((0..8).map(|_| yard.wait_for(seat()))).await;
    let servers: BTreeSet<_> = seated
        .iter()
        .map(|answer| &answer.game_server_name)
        .collect();
    assert_eq!(servers.len(), 2);
    let player = Player::sent_to(&seated[0]);
    let leave = eventually("a player to leave", async || {
        when(player.say("COUNT seats -1").await, |reply| {
            reply.starts_with("ACK")
        })
    });
    let (answer, _) = tokio::join!(yard.wait_for(seat()), leave);
    assert_eq!(
        (&answer.game_server_name, answer.counters["seats"].count),
        (&seated[0].game_server_name, 4)
    );
}

#[tokio::test]
async fn an_allocation_that_is_not_confirmed_is_replaced_and_a_confirmed_one_plays_on() {
    let yard = Yard::start().await;
    let game = json!({"counters": {"rooms": {}}, "lists": {"players": {}}, "players": {"initialCapacity": 9}});
    let own_label = json!({"spec": {"template": option("claim-label", "in-play")}});
    yard.warm(merged(
        yard.fleet("arena", 5, merged(yard.game(&[]), game)),
        own_label,
    ))
    .await;
    // Long enough that a busy test machine confirms in time.
    let take = async |command: &str| {
        let answer = yard.allocate(option("claim-timeout", "15s")).await;
        let player = Player::sent_to(&answer);
        eventually("the game to see it", async || {
            when(player.view().await, |view| {
                view["status"]["state"] == "Allocated"
            })
        })
        .await;
        player.order(command).await;
        answer
    };

    let confirmed = join_all(
        [
            "CONNECT ann",
            "COUNT rooms 1",
            "ADD players ann",
            "LABEL in-play yes",
        ]
        .map(take),
    )
    .await;
    let leaked = take("LABEL map dust").await.game_server_name;
    yard.gone::<GameServer>(&leaked).await;
    yard.settles("arena", 1, 4).await;
    for answer in &confirmed {
        Player::sent_to(answer).order("still there?").await;
    }
    eventually("its record", async || {
        when(yard.cli(&["describe", "gs", &leaked]).await?, |text| {
            text.contains("did not confirm its allocation within 15 s")
        })
    })
    .await;
}

#[tokio::test]
async fn a_session_can_wait_for_a_sleeping_build_and_is_confirmed_by_its_players() {
    let yard = Yard::start().await;
    let options = merged(option("sleep-after", "0s"), option("claim-timeout", "15s"));
    let id = yard
        .create_build(merged(yard.build("arena", &[], json!({})), options))
        .await;
    yard.stands("arena", 0, 0).await;
    let matchmaker = yard.thundernetes().await;
    assert_eq!(matchmaker.ask(&id, &uuid()).await.0, 429);

    let take = async || {
        let request = merged(
            json!({"buildID": id, "sessionID": uuid()}),
            option("wait", "4m"),
        );
        let player = Matchmaker::player(&matchmaker.send("POST", &request.to_string()).await.1);
        player.ask("SESSION").await;
        player
    };
    let confirmed = take().await;
    confirmed.order("CONNECT ann").await;
    let leaked = take().await.say("ENV PF_GAMESERVER_NAME").await;
    yard.gone::<GameServer>(&leaked).await;
    yard.stands("arena", 0, 1).await;
    confirmed.order("still there?").await;
    assert_eq!(
        yard.get::<GameServerBuild>("arena")
            .await
            .unwrap()
            .status
            .crashes_count,
        0
    );
}
