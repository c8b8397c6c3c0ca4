use std::collections::BTreeSet;

use fleetyard_api::kind::Kind;
use futures::future::join_all;

use crate::support::*;

#[tokio::test]
async fn two_hundred_callers_for_a_hundred_servers_get_one_each() {
    let yard = Yard::start().await;
    let ready = yard.warm(yard.fleet("crowd", 100, yard.game(&[]))).await;
    assert_eq!(
        ready
            .iter()
            .map(|server| Player::on(server).address)
            .collect::<BTreeSet<_>>()
            .len(),
        100
    );

    let answers = join_all((0..200).map(|_| yard.try_allocate(json!({})))).await;
    let (won, lost): (Vec<_>, Vec<_>) = answers
        .into_iter()
        .map(Result::unwrap)
        .partition(|answer| answer.state == AllocationState::Allocated);
    assert_eq!(
        (
            won.len(),
            lost.iter()
                .filter(|answer| answer.state == AllocationState::UnAllocated)
                .count()
        ),
        (100, 100)
    );
    assert_eq!(
        won.iter()
            .map(|answer| answer.game_server_name.clone())
            .collect::<BTreeSet<_>>(),
        names_of(&ready)
    );
    for answer in &won {
        assert_eq!(
            Player::sent_to(answer).view().await["object_meta"]["name"],
            answer.game_server_name
        );
    }
}

#[tokio::test]
async fn selectors_are_tried_in_order_and_metadata_reaches_the_game() {
    let yard = Yard::start().await;
    tokio::join!(
        yard.warm(yard.fleet("blue", 1, yard.game(&[]))),
        yard.warm(yard.fleet("green", 1, yard.game(&[])))
    );
    let request = json!({
        "scheduling": "Distributed",
        "selectors": [
            {"matchLabels": {names::FLEET_LABEL: "none"}},
            {"matchExpressions": [{"key": names::FLEET_LABEL, "operator": "NotIn", "values": ["blue"]}]},
            {},
        ],
        "metadata": {"labels": {"mode": "duel"}, "annotations": {"map": "old town"}},
    });
    let (first, second) = (
        yard.try_allocate(request.clone()).await.unwrap(),
        yard.try_allocate(request.clone()).await.unwrap(),
    );
    assert!(
        first.game_server_name.starts_with("green-")
            && second.game_server_name.starts_with("blue-")
    );
    assert_eq!(
        (
            first.source.as_str(),
            first.metadata.as_ref().unwrap().labels["mode"].as_str()
        ),
        ("local", "duel")
    );
    assert_eq!(
        yard.try_allocate(request).await.unwrap().state,
        AllocationState::UnAllocated
    );

    let player = Player::sent_to(&first);
    let view = eventually("the game to see it", async || {
        when(player.view().await, |view| {
            view["status"]["state"] == "Allocated"
        })
    })
    .await;
    assert_eq!(view["object_meta"]["annotations"]["map"], "old town");
}

#[tokio::test]
async fn a_shared_server_is_filled_exactly_and_never_overbooked() {
    let yard = Yard::start().await;
    yard.server(
        "lobby",
        merged(
            yard.game(&[]),
            json!({"counters": {"seats": {"capacity": 100}}}),
        ),
        State::Ready,
    )
    .await;
    let has_seat = json!({"counters": {"seats": {"minAvailable": 1}}});
    let request = json!({
        "selectors": [merged(has_seat.clone(), json!({"gameServerState": "Allocated"})), has_seat],
        "counters": {"seats": {"action": "Increment", "amount": 1}},
    });
    let first = yard.allocate(request.clone()).await;
    let rest = join_all((0..130).map(|_| yard.try_allocate(request.clone())))
        .await
        .into_iter()
        .map(Result::unwrap);
    let mut seats: Vec<_> = rest
        .chain([first])
        .filter_map(|answer| Some(answer.counters.get("seats")?.count))
        .collect();
    seats.sort_unstable();
    assert_eq!(seats, (1..=100).collect::<Vec<_>>());
    assert_eq!(
        yard.get::<GameServer>("lobby")
            .await
            .unwrap()
            .status
            .counters["seats"]
            .count,
        100
    );
}

#[tokio::test]
async fn a_bad_request_is_refused_by_field_and_a_bad_action_is_an_event() {
    let yard = Yard::start().await;
    let refused = yard
        .try_allocate(json!({"scheduling": "Tight"}))
        .await
        .unwrap_err();
    assert_eq!(refused.code(), Some(422));
    assert!(
        refused
            .to_string()
            .contains(r#"spec.scheduling: Unsupported value: "Tight""#),
        "{refused}"
    );
    let listed = yard
        .api
        .get_json::<Value>(&yard.path(Kind::GameServerAllocation, ""))
        .await;
    assert_eq!(listed.unwrap_err().code(), Some(405));

    yard.server("one", yard.game(&[]), State::Ready).await;
    yard.allocate(json!({"counters": {"missing": {"capacity": 1}}}))
        .await;
    let annotate = |key: &str| json!({"required": {"gameServerState": "Allocated"}, "metadata": {"annotations": {key: "x".repeat(150_000)}}});
    yard.allocate(annotate("first")).await;
    assert_eq!(
        yard.try_allocate(annotate("second"))
            .await
            .unwrap_err()
            .code(),
        Some(422)
    );
    assert!(
        yard.event("one", "CounterActionError")
            .await
            .contains("missing")
    );
}

#[tokio::test]
async fn the_games_own_counting_composes_with_allocations() {
    let yard = Yard::start().await;
    let ports = json!([{"name": "game", "containerPort": 7654, "protocol": "TCPUDP"}]);
    let spec = merged(
        yard.game(&[]),
        json!({"ports": ports, "counters": {"rooms": {}}, "lists": {"players": {}}}),
    );
    let player = Player::on(&yard.server("lobby", spec, State::Ready).await);
    yard.allocate(json!({})).await;
    // Over TCP: a count cannot be sent again, as a lost datagram would need.
    let order = async |command: &str| {
        assert_eq!(
            player.say_over_tcp(command).await,
            format!("ACK: {command}")
        )
    };
    let by_game = async {
        for number in 0..40 {
            order("COUNT rooms 1").await;
            order(&format!("ADD players game-{number}")).await;
        }
        order("REMOVE players game-0").await;
    };
    let by_matchmaker = join_all((0..40).map(|number| {
        yard.allocate(json!({
            "required": {"gameServerState": "Allocated"},
            "counters": {"rooms": {"action": "Increment", "amount": 10}},
            "lists": {"players": {"addValues": [format!("matchmaker-{number}")]}},
        }))
    }));
    tokio::join!(by_game, by_matchmaker);
    let totals = |server: &GameServer| {
        (
            server.status.counters["rooms"].count,
            server.status.lists["players"].values.len(),
        )
    };
    yard.until("lobby", |server| totals(server) == (440, 79))
        .await;

    assert!(
        player
            .say("COUNT rooms 1000")
            .await
            .starts_with("ERROR: out of range. Count must be within range [0,Capacity].")
    );
    assert_eq!(
        player.say("ADD players game-1").await,
        "ERROR: already exists. Value: game-1 already in List: players"
    );
}

#[tokio::test]
async fn players_are_tracked_summed_and_selected_by() {
    let yard = Yard::start().await;
    let servers = yard
        .warm(yard.fleet(
            "arena",
            2,
            merged(yard.game(&[]), json!({"players": {"initialCapacity": 3}})),
        ))
        .await;
    let player = Player::on(&servers[1]);
    for command in ["CONNECT ann", "CONNECT bo", "CONNECT bo", "CONNECT cy"] {
        player.order(command).await;
    }
    assert_eq!(
        player.say("CONNECT di").await,
        "ERROR: players are already at capacity"
    );
    player.order("DISCONNECT ann").await;
    yard.until(servers[1].name(), |server: &GameServer| {
        server.status.players.as_ref().unwrap().ids == ["bo", "cy"]
    })
    .await;
    yard.until("arena", |fleet: &Fleet| {
        json!(fleet.status.players) == json!({"count": 2, "capacity": 6})
    })
    .await;

    let with_room =
        |min: u32| json!({"required": {"players": {"minAvailable": min, "maxAvailable": 9}}});
    assert_eq!(
        yard.try_allocate(with_room(4)).await.unwrap().state,
        AllocationState::UnAllocated
    );
    assert_eq!(
        yard.allocate(with_room(1)).await.game_server_name,
        servers[1].name(),
        "the fuller one first"
    );
}
