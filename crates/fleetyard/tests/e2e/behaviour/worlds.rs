use std::collections::BTreeSet;

use fleetyard_api::kind::Kind;
use futures::future::join_all;

use crate::support::*;

#[tokio::test]
async fn a_world_keeps_its_data_through_sleep_a_new_template_and_its_own_deletion() {
    let yard = Yard::start().await;
    let operator = yard.realm(yard.game(&["--save-time", "1"])).await;
    let settings = json!({"sleepAfter": "1s", "capacity": 5, "labels": {"guild": "owls"}, "env": {"GAME_MOTD": "$(GAME_SECRET) $$"}});
    assert_eq!(
        yard.add_world(&operator, "hall", settings.clone()).await["state"],
        "asleep"
    );

    let party = ["ann", "bo", "cy", "di", "ed"];
    let joined = join_all(party.map(|player| operator.join("hall", player))).await;
    assert_eq!(
        BTreeSet::from_iter(joined.iter().map(|it| it["id"].to_string())).len(),
        1
    );
    assert_eq!(
        [&joined[0]["world"], &joined[0]["labels"]["guild"]],
        ["hall", "owls"]
    );
    let one_more = json!({"players": ["flo"]});
    assert_eq!(
        operator
            .refused("POST /worlds/hall/players", one_more)
            .await,
        "409 match_full"
    );
    let game = Player::in_match(&joined[0]);
    assert_eq!(game.say("ENV GAME_MOTD").await, "$(GAME_SECRET) $$");
    assert_eq!(game.say("BUILD tower").await, "BUILT: tower");
    for (player, found) in party.iter().zip(&joined) {
        assert_eq!(
            game.join(&ticket_of(found, player)).await,
            format!("WELCOME {player}")
        );
        game.order(&format!("LEAVE {player}")).await;
    }
    let first = operator.ended(joined[0]["id"].as_str().unwrap()).await;
    assert_eq!(first["outcome"], "completed");
    yard.world_is("hall", WorldState::Asleep).await;

    yard.patch(Kind::Fleet, "realm", version(2)).await;
    yard.until("realm", |fleet: &Fleet| {
        fleet
            .status
            .rollout
            .as_ref()
            .is_some_and(|it| it.number == 2)
    })
    .await;
    let second = operator.join("hall", "ann").await;
    let server: GameServer = yard.get(second["server"].as_str().unwrap()).await.unwrap();
    assert_eq!(server.label("version"), Some("2"));
    assert_eq!(
        Player::in_match(&second).say("BUILD bridge").await,
        "BUILT: tower bridge"
    );
    if yard.instance.is_some() {
        assert_eq!(second["ports"], first["ports"]);
    }

    // This join arrives while the game is saving.
    operator
        .call("POST /worlds/hall/stop?wait=0s", Value::Null)
        .await;
    assert_eq!(
        operator.visit("hall").await.say("BUILD wall").await,
        "BUILT: tower bridge wall"
    );
    assert_eq!(operator.search("world=hall").await.len(), 3);

    yard.cli(&["world", "delete", "hall"]).await.unwrap();
    yard.gone::<World>("hall").await;
    operator
        .call(
            "PUT /worlds/hall",
            merged(json!({"fleet": "realm"}), settings),
        )
        .await;
    let game = operator.visit("hall").await;
    yard.delete(Kind::Fleet, "realm", "Foreground").await;
    yard.gone::<Fleet>("realm").await;
    assert_eq!(game.say("LOOK").await, "BUILT: tower bridge wall");

    let has_data = async || match &yard.instance {
        Some(machine) => machine.data_dir().join("worlds/default/hall").exists(),
        None => yard
            .kubectl("get persistentvolumeclaim/fleetyard-world-hall")
            .await
            .is_ok(),
    };
    assert!(has_data().await);
    assert_eq!(
        operator
            .refused("DELETE /worlds/hall?deleteData=other", Value::Null)
            .await,
        "400 invalid_request"
    );
    yard.cli(&["world", "delete", "hall", "--delete-data", "hall"])
        .await
        .unwrap();
    eventually("its data to go", async || {
        when(has_data().await, |has| !has)
    })
    .await;
}

#[tokio::test]
async fn a_world_comes_back_after_a_crash_and_after_a_restart_of_which_its_game_had_notice() {
    let yard = Yard::start().await;
    let operator = yard
        .realm(over_tcp_too(yard.fleet("", 0, yard.game(&[])))["spec"]["template"]["spec"].take())
        .await;
    yard.add_world(&operator, "hall", json!({})).await;
    let first = operator.join("hall", "ann").await;
    Player::in_match(&first)
        .join(&ticket_of(&first, "ann"))
        .await;
    Player::in_match(&first).order("CRASH").await;
    assert_eq!(
        operator.ended(first["id"].as_str().unwrap()).await["outcome"],
        "crashed"
    );
    let match_after = async |last: &Value| {
        let is_another = |world: &Value| {
            world["state"] == "awake" && world["match"].is_string() && world["match"] != *last
        };
        eventually("another match", async || {
            when(operator.get("/worlds/hall").await, is_another)
        })
        .await
    };
    let second = match_after(&first["id"]).await;

    let game = Player::in_match(&second);
    game.say("BUILD tower").await;
    yard.cli(&["world", "restart", "hall", "--notice", "1h"])
        .await
        .unwrap();
    let told = eventually("the notice", async || {
        when(game.ask("MATCH").await, |it| it["stopsAt"].is_string())
    })
    .await;
    assert_eq!(
        told["stopsAt"],
        operator.get("/worlds/hall").await["restartsAt"]
    );
    yard.cli(&["world", "restart", "--fleet", "realm", "--notice", "1s"])
        .await
        .unwrap();
    let third = match_after(&second["match"]).await;
    assert_eq!(Player::in_match(&third).say("LOOK").await, "BUILT: tower");
}

#[tokio::test]
async fn a_key_does_to_a_world_only_what_its_role_allows() {
    let yard = Yard::start().await;
    let operator = yard.realm(yard.game(&[])).await;
    let matchmaker = yard.backend("matchmaker", "--role matchmaker").await;
    let viewer = yard.backend("viewer", "--role viewer").await;
    let motd = json!({"env": {"GAME_MOTD": "hi $5"}});
    let created = yard.add_world(&matchmaker, "hall", motd.clone()).await;
    assert_eq!(created["env"], motd["env"]);
    assert_eq!(
        matchmaker
            .call("PUT /worlds/hall", merged(json!({"fleet": "realm"}), motd))
            .await,
        created
    );
    assert!(viewer.get("/worlds").await["items"][0]["env"].is_null());
    let found = matchmaker.join("hall", "ann").await;

    let (realm, party) = (json!({"fleet": "realm"}), json!({"players": ["bo"]}));
    let with_env = |env: Value| json!({"fleet": "realm", "env": env});
    let stop_match = format!("DELETE /matches/{}", found["id"].as_str().unwrap());
    for (backend, line, body, refusal) in [
        (
            &operator,
            "PUT /worlds/other",
            with_env(json!({"LD_PRELOAD": "/tmp/x.so"})),
            "403 forbidden",
        ),
        (
            &operator,
            "PUT /worlds/other",
            with_env(json!({"GAME_MOTD": {"secretKeyRef": {}}})),
            "400 invalid_request",
        ),
        (
            &operator,
            "PUT /worlds/other",
            json!({"fleet": "none"}),
            "404 no_such_fleet",
        ),
        (
            &operator,
            "PUT /worlds/a.b",
            realm.clone(),
            "400 invalid_request",
        ),
        (
            &operator,
            "POST /worlds/other/players",
            party.clone(),
            "404 no_such_world",
        ),
        (
            &operator,
            "POST /worlds/hall/release",
            Value::Null,
            "409 nothing_to_release",
        ),
        (
            &matchmaker,
            "PUT /worlds/hall",
            realm.clone(),
            "409 world_exists",
        ),
        (
            &matchmaker,
            "POST /worlds/hall/stop",
            Value::Null,
            "403 forbidden",
        ),
        (
            &matchmaker,
            "POST /worlds/hall/restart",
            Value::Null,
            "403 forbidden",
        ),
        (
            &matchmaker,
            "DELETE /worlds/hall",
            Value::Null,
            "403 forbidden",
        ),
        (&matchmaker, &stop_match, Value::Null, "403 forbidden"),
        (
            &matchmaker,
            "POST /seats",
            party.clone(),
            "404 no_open_match",
        ),
        (&viewer, "PUT /worlds/other", realm.clone(), "403 forbidden"),
        (&viewer, "POST /worlds/hall/players", party, "403 forbidden"),
    ] {
        assert_eq!(backend.refused(line, body).await, refusal, "{line}");
    }
    let any_in_use = json!({"selectors": [{"gameServerState": "Allocated"}]});
    assert_eq!(
        yard.try_allocate(any_in_use).await.unwrap().state,
        AllocationState::UnAllocated
    );
    operator
        .call("PUT /worlds/hall", json!({"fleet": "realm", "capacity": 3}))
        .await;
    operator
        .until(found["id"].as_str().unwrap(), |found| {
            found["capacity"] == 3
        })
        .await;
}
