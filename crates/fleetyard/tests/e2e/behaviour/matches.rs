//! Whole matches, as a backend with only a key runs them.

use futures::{StreamExt, future::join_all};

use crate::support::*;

const MATCHMAKER: &str = "--role matchmaker";

fn states(found: &Value) -> String {
    let players = found["players"].as_array().unwrap().iter();
    players
        .map(|player| {
            format!(
                "{}:{}",
                player["id"].as_str().unwrap(),
                player["state"].as_str().unwrap()
            )
        })
        .collect::<Vec<_>>()
        .join(" ")
}

fn arena(yard: &Yard, replicas: u32, arguments: &[&str], options: &[(&str, &str)]) -> Value {
    let fleet = over_tcp_too(yard.fleet("arena", replicas, yard.game(arguments)));
    options.iter().fold(fleet, |fleet, (name, value)| {
        merged(fleet, json!({"spec": {"template": option(name, value)}}))
    })
}

#[tokio::test]
async fn a_match_runs_from_its_start_to_its_place_in_history() {
    let yard = Yard::start().await;
    yard.warm(arena(&yard, 2, &[], &[])).await;
    let backend = yard.backend("backend", MATCHMAKER).await;
    let mut events = backend.events("").await;

    let body = r#"{"fleet": "arena", "labels": {"mode": "duel"}, "payload": {"seed": 123456789012345678901234567890}, "players": ["ann", "bo"], "capacity": 3}"#;
    let answers =
        join_all((0..8).map(|_| backend.try_text("PUT /matches/duel-1", body.into()))).await;
    let (status, text) = answers[0].clone().unwrap();
    assert!(
        status == 200 && text.contains("123456789012345678901234567890"),
        "{text}"
    );
    assert!(
        answers.iter().all(|answer| *answer == answers[0]),
        "a repeat got another answer"
    );
    yard.settles("arena", 1, 1).await;
    let duel: Value = text.parse().unwrap();
    assert_eq!(
        (&duel["state"], &duel["caller"]),
        (&json!("playing"), &json!("key:backend"))
    );
    let [ann, bo] = ["ann", "bo"].map(|player| ticket_of(&duel, player));
    assert!(
        !json!(yard.list::<GameServer>("").await)
            .to_string()
            .contains(&ann),
        "a ticket is stored"
    );

    let game = Player::in_match(&duel);
    assert_eq!(game.join(&ann).await, "WELCOME ann");
    assert!(
        game.say_over_tcp("MATCH")
            .await
            .contains("123456789012345678901234567890")
    );
    assert!(game.join("forged").await.starts_with("ERROR: 403"));
    let other = backend.start("duel-2", json!({"players": ["ann"]})).await;
    assert!(
        game.join(&ticket_of(&other, "ann"))
            .await
            .starts_with("ERROR: 403")
    );
    assert_eq!(
        backend
            .refused("POST /matches", json!({"fleet": "arena"}))
            .await,
        "429 no_server"
    );

    let party = |players: &[&str]| json!({"players": players});
    assert_eq!(
        backend
            .refused("POST /matches/duel-1/players", party(&["cy", "di"]))
            .await,
        "409 match_full"
    );
    let late = |player: &str| json!({"labels": {"mode": "duel"}, "players": [player]});
    let joined = backend.call("POST /seats", late("cy")).await;
    assert_eq!(
        backend.call("POST /seats", late("cy")).await["players"][2],
        joined["players"][2]
    );
    assert_eq!(
        backend.refused("POST /seats", late("di")).await,
        "404 no_open_match"
    );
    assert_eq!(game.join(&ticket_of(&joined, "cy")).await, "WELCOME cy");
    game.order("LEAVE ann").await;
    backend
        .until("duel-1", |found| {
            states(found) == "ann:left bo:reserved cy:connected"
        })
        .await;
    assert_eq!(game.join(&ann).await, "WELCOME ann");
    backend
        .call("DELETE /matches/duel-1/players/bo", Value::Null)
        .await;
    eventually("the ticket to be void", async || {
        when(game.join(&bo).await, |reply| {
            reply.starts_with("ERROR: 403")
        })
    })
    .await;
    assert!(
        backend
            .get("/matches/duel-1/log")
            .await
            .as_str()
            .unwrap()
            .contains("LEAVE ann")
    );

    game.order("WIN cy").await;
    let ended = backend.ended("duel-1").await;
    assert_eq!(
        (&ended["outcome"], &ended["exitCode"], &ended["result"]),
        (&json!("completed"), &json!(0), &json!({"winner": "cy"}))
    );
    assert_eq!(states(&ended), "ann:connected bo:left cy:connected");
    assert_eq!(backend.start("duel-1", json!({})).await, ended);
    assert_eq!(
        backend
            .refused("POST /matches/duel-1/players", party(&["di"]))
            .await,
        "409 match_ended"
    );

    let address = format!("address={}", game.address);
    for query in [
        "player=cy",
        "label=mode%3Dduel",
        "outcome=completed",
        "id=duel-1",
        "state=ended",
        &address,
    ] {
        assert_eq!(backend.search(query).await, ["duel-1"], "{query}");
    }
    assert_eq!(
        backend.search("player=ann&fleet=arena").await,
        ["duel-2", "duel-1"]
    );
    assert_eq!(backend.search("state=playing").await, ["duel-2"]);
    assert!(
        yard.cli(&["matches", "--player", "cy", "--since", "1d"])
            .await
            .unwrap()
            .contains("completed")
    );
    let described = yard.cli(&["describe", "match/duel-2"]).await.unwrap();
    assert!(
        described.contains("ann") && !described.contains(&ticket_of(&other, "ann")),
        "{described}"
    );
    assert!(
        yard.cli(&["logs", "match/duel-1"])
            .await
            .unwrap()
            .contains("WIN cy")
    );

    let heard: Vec<_> = events.by_ref().take(3).collect().await;
    let summary = |(_, event): &(String, Value)| {
        format!(
            "{} {}",
            event["type"].as_str().unwrap(),
            event["data"]["id"].as_str().unwrap()
        )
    };
    assert_eq!(
        heard.iter().map(summary).collect::<Vec<_>>(),
        [
            "match.started duel-1",
            "match.started duel-2",
            "match.ended duel-1"
        ]
    );
    assert_eq!(heard[2].1["data"], ended);
    assert!(!json!(heard).to_string().contains("ticket"));
    let resumed: Vec<_> = backend
        .events(&format!("after={}&follow=false", heard[1].0))
        .await
        .collect()
        .await;
    assert_eq!(resumed, heard[2..]);
}

#[tokio::test]
async fn each_way_of_ending_has_its_outcome_and_its_log() {
    let yard = Yard::start().await;
    let mut fleet = arena(&yard, 3, &["--last-result", "\"cut short\""], &[]);
    fleet["spec"]["template"]["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] =
        60.into();
    yard.warm(fleet).await;
    let backend = yard.backend("backend", MATCHMAKER).await;
    let mut games = Vec::new();
    for id in ["stopped", "crashed", "completed"] {
        games.push(Player::in_match(&backend.start(id, json!({})).await));
        games.last().unwrap().sees_match(id).await;
    }
    yard.cli(&["stop", "match/stopped"]).await.unwrap();
    games[1].order("EXIT 3").await;
    games[2].order("ANNOTATION result 3:1").await;
    games[2].order("SHUTDOWN").await;

    for (id, result, last_words) in [
        ("stopped", json!("cut short"), "Told to terminate"),
        ("crashed", Value::Null, "EXIT 3"),
        ("completed", json!("3:1"), "SHUTDOWN"),
    ] {
        let ended = backend.ended(id).await;
        assert_eq!(
            (&ended["outcome"], &ended["result"]),
            (&json!(id), &result),
            "{ended}"
        );
        let log = backend.get(&format!("/matches/{id}/log")).await;
        assert!(log.as_str().unwrap().contains(last_words), "{id}: {log}");
    }
    assert_eq!(backend.get("/matches/crashed").await["exitCode"], 3);
    assert_eq!(
        backend.call("DELETE /matches/crashed", Value::Null).await["outcome"],
        "crashed"
    );
    yard.settles("arena", 3, 0).await;
}

#[tokio::test]
async fn a_match_moves_until_a_server_loads_it_and_has_one_ending() {
    let yard = Yard::start().await;
    yard.warm(arena(&yard, 2, &["--no-load"], &[("load-timeout", "3m")]))
        .await;
    let slow = merged(
        arena(&yard, 1, &["--no-load"], &[("load-timeout", "1s")]),
        json!({"metadata": {"name": "slow"}}),
    );
    yard.warm(slow).await;
    let backend = yard.backend("backend", MATCHMAKER).await;

    let games = async {
        let first = backend
            .until("duel", |found| found["state"] == "starting")
            .await;
        assert!(
            first["players"][0]["ticket"].is_null(),
            "nobody may be sent to a match that can still move"
        );
        Player::in_match(&first).order("CRASH").await;
        let second = backend
            .until("duel", |found| found["server"] != first["server"])
            .await;
        let game = Player::in_match(&second);
        game.sees_match("duel").await;
        assert!(
            game.view().await.to_string().contains("dust"),
            "an official SDK sees the payload"
        );
        game.order("ANNOTATION loaded true").await;
        second
    };
    let (answer, second) = tokio::join!(
        backend.start("duel", json!({"payload": "dust", "players": ["ann"]})),
        games
    );
    assert_eq!(
        (&answer["state"], &answer["server"]),
        (&json!("playing"), &second["server"])
    );
    assert_eq!(
        Player::in_match(&answer)
            .join(&ticket_of(&answer, "ann"))
            .await,
        "WELCOME ann"
    );
    Player::in_match(&answer).order("EXIT").await;
    assert_eq!(backend.ended("duel").await["outcome"], "completed");
    assert_eq!(backend.search("id=duel").await, ["duel"]);

    assert_eq!(
        backend
            .refused("PUT /matches/never", json!({"fleet": "slow"}))
            .await,
        "504 not_loaded"
    );
    assert_eq!(backend.ended("never").await["outcome"], "unclaimed");
}

#[tokio::test]
async fn each_turn_of_a_reused_server_is_a_match_whoever_began_it() {
    let yard = Yard::start().await;
    let idle = yard.warm(arena(&yard, 1, &[], &[])).await;
    let (backend, game) = (
        yard.backend("backend", MATCHMAKER).await,
        Player::on(&idle[0]),
    );
    let play = async |result: u32| {
        game.order("AWAIT Allocated").await;
        game.order(&format!("RESULT {result}")).await;
        game.order("READY").await;
        game.order("AWAIT Ready").await;
    };
    backend.start("first", json!({"payload": "hush"})).await;
    let joined = yard
        .allocate(json!({"required": {"gameServerState": "Allocated"}}))
        .await;
    assert!(
        !json!(joined).to_string().contains("hush"),
        "an allocation's answer shows the payload"
    );
    play(1).await;
    yard.allocate(json!({"metadata": {"labels": {"map": "dust"}}}))
        .await;
    play(2).await;
    game.order("ALLOCATE").await;
    play(3).await;

    let all = eventually("three endings", async || {
        when(
            backend.get("/matches?outcome=completed").await["items"].take(),
            |all| all.as_array().unwrap().len() == 3,
        )
    })
    .await;
    assert_eq!(
        [0, 1, 2].map(|place| all[place]["result"].clone()),
        [3, 2, 1]
    );
    assert_eq!(
        (&all[1]["labels"], &all[2]["id"]),
        (&json!({"map": "dust"}), &json!("first"))
    );
    assert!(backend.search("state=playing").await.is_empty());
    yard.until(idle[0].name(), |server: &GameServer| {
        names::MATCH_CONTENTS
            .iter()
            .all(|key| server.annotation(key).is_none())
    })
    .await;
}

#[tokio::test]
async fn games_with_the_gsdk_or_with_no_sdk_have_matches_too() {
    let yard = Yard::start().await;
    let build = merged(
        yard.build("arena", &[], json!({"standingBy": 2, "max": 2})),
        option("load-timeout", "3m"),
    );
    let build_id = yard.create_build(build).await;
    let stock = merged(
        arena(
            &yard,
            1,
            &["--no-sdk"],
            &[("sdk", "none"), ("reservation-timeout", "1s")],
        ),
        json!({"metadata": {"name": "stock"}}),
    );
    yard.warm(stock).await;
    yard.stands("arena", 2, 0).await;
    let backend = yard.backend("backend", MATCHMAKER).await;

    let duel = backend
        .start(
            "duel",
            json!({"payload": {"map": "dust"}, "players": ["ann", "bo"]}),
        )
        .await;
    let game = Player::in_match(&duel);
    let session = game.ask("SESSION").await;
    assert_eq!(
        (&session["sessionCookie"], &session["initialPlayers"]),
        (&json!(r#"{"map":"dust"}"#), &json!(["ann", "bo"]))
    );
    assert_eq!(game.join(&ticket_of(&duel, "bo")).await, "WELCOME bo");
    game.order("CONNECT ann").await;
    game.order("CONNECT cy").await;
    backend
        .until("duel", |found| {
            states(found) == "ann:connected bo:connected cy:connected"
        })
        .await;
    game.order("DISCONNECT ann").await;
    backend
        .until("duel", |found| states(found).starts_with("ann:left"))
        .await;
    game.order("WIN bo").await;
    assert_eq!(backend.ended("duel").await["result"]["winner"], "bo");

    let session = uuid();
    yard.stands("arena", 2, 0).await;
    let request = json!({"buildID": build_id, "sessionID": session, "sessionCookie": "nuke", "initialPlayers": ["di"]});
    backend.call("POST //api/v1/allocate", request).await;
    let found = backend
        .until(&session, |found| found["state"] == "playing")
        .await;
    assert_eq!(
        (&found["payload"], &found["caller"], &*states(&found)),
        (&json!("nuke"), &json!("key:backend"), "di:reserved")
    );

    let stock = backend
        .start("stock", json!({"fleet": "stock", "players": ["ann"]}))
        .await;
    backend
        .until("stock", |found| states(found) == "ann:left")
        .await;
    assert!(
        Player::in_match(&stock)
            .join(&ticket_of(&stock, "ann"))
            .await
            .contains("lapsed")
    );
}

#[tokio::test]
async fn callers_at_once_never_overbook_a_match() {
    let yard = Yard::start().await;
    yard.warm(yard.dev_fleet("arena", 2, json!({}))).await;
    let backend = yard.backend("backend", MATCHMAKER).await;
    for id in ["first", "second"] {
        backend.start(id, json!({"capacity": 7})).await;
    }
    let pairs = (0..20).map(|number| {
        backend.send(
            "POST /seats",
            json!({"players": [format!("a{number}"), format!("b{number}")]}),
        )
    });
    let seated = join_all(pairs)
        .await
        .into_iter()
        .filter(|(status, _)| *status == 200)
        .count();
    assert_eq!(seated, 6);
    for id in ["first", "second"] {
        assert_eq!(
            backend.get(&format!("/matches/{id}")).await["players"]
                .as_array()
                .unwrap()
                .len(),
            6
        );
    }
}

#[tokio::test]
async fn bad_requests_are_refused_by_name_and_the_largest_match_fits() {
    let yard = Yard::start().await;
    yard.warm(arena(&yard, 1, &[], &[])).await;
    let backend = yard.backend("backend", MATCHMAKER).await;
    let players = |count: usize| {
        (0..count)
            .map(|number| format!("{number:036}"))
            .collect::<Vec<_>>()
    };
    for (more, expected, named) in [
        (json!({"fleet": null}), "400 invalid_request", "fleet"),
        (json!({"fleet": "nope"}), "404 no_such_fleet", "nope"),
        (json!({"player": ["ann"]}), "400 invalid_request", "player"),
        (
            json!({"players": ["ann", "ann"]}),
            "400 invalid_request",
            "twice",
        ),
        (
            json!({"players": players(201)}),
            "400 invalid_request",
            "200",
        ),
        (
            json!({"players": ["ann", "bo"], "capacity": 1}),
            "409 match_full",
            "capacity",
        ),
        (
            json!({"labels": {"a b": "c"}}),
            "400 invalid_request",
            "a b",
        ),
        (json!({"wait": "2h"}), "400 invalid_request", "wait"),
        (
            json!({"payload": "x".repeat(64 << 10)}),
            "413 too_large",
            "64 KiB",
        ),
    ] {
        let (status, problem) = backend
            .send("PUT /matches/bad", merged(json!({"fleet": "arena"}), more))
            .await;
        assert_eq!(
            format!("{status} {}", problem["code"].as_str().unwrap()),
            expected,
            "{problem}"
        );
        assert!(
            problem["detail"].as_str().unwrap().contains(named) && problem["retryable"] == false,
            "{problem}"
        );
    }
    for (line, expected) in [
        ("GET /matches/bad", "404 no_such_match"),
        ("GET /matches/a%20b", "400 invalid_request"),
        ("GET /matches?plyer=ann", "400 invalid_request"),
        ("GET /matches?limit=201", "400 invalid_request"),
        ("GET /matches?cursor=x", "400 invalid_request"),
        ("PATCH /matches/bad", "405 method_not_allowed"),
        ("GET /nothing", "404 no_such_route"),
    ] {
        assert_eq!(backend.refused(line, Value::Null).await, expected, "{line}");
    }

    let largest = backend
        .start(
            "largest",
            json!({"payload": "x".repeat((64 << 10) - 2), "players": players(200)}),
        )
        .await;
    let game = Player::in_match(&largest);
    let joins = players(200)
        .into_iter()
        .map(|player| format!("JOIN {}", ticket_of(&largest, &player)))
        .collect::<Vec<_>>();
    for some in joins.chunks(50) {
        assert!(
            join_all(some.iter().map(|join| game.say_over_tcp(join)))
                .await
                .iter()
                .all(|reply| reply.starts_with("WELCOME"))
        );
    }
    game.order("WIN nobody").await;
    assert_eq!(
        states(&backend.ended("largest").await)
            .matches("connected")
            .count(),
        200
    );
}
