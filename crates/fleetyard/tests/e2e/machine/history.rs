//! History and keys in the data directory: across a restart, a backup and damage, and out of strangers' sight.

use std::fs;

use rustix::process::Signal;

use super::died;
use crate::support::*;

async fn with_arena(replicas: u32, arguments: &[&str]) -> (Yard, Backend) {
    let yard = Yard::on_machine(arguments).await;
    yard.warm(yard.fleet("arena", replicas, yard.game(&[])))
        .await;
    let backend = yard.backend("backend", "--role matchmaker").await;
    (yard, backend)
}

async fn command(yard: &mut Yard, words: &[&str]) -> String {
    let output = yard.machine().command(words).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{printed}");
    printed
}

#[tokio::test]
async fn players_get_in_and_a_result_is_kept_while_fleetyard_is_down() {
    let (mut yard, backend) = with_arena(2, &[]).await;
    let [exits, stays] = [
        backend.start("exits", json!({"players": ["ann"]})).await,
        backend.start("stays", json!({})).await,
    ];
    let games = [&exits, &stays].map(Player::in_match);
    games[0].sees_match("exits").await;
    games[1].sees_match("stays").await;
    let pid = games[0].pid().await;
    yard.machine().stop(Signal::KILL).await;

    assert_eq!(
        games[0].join(&ticket_of(&exits, "ann")).await,
        "WELCOME ann"
    );
    games[0].order("WIN ann").await;
    died(pid).await;
    games[1].order("ANNOTATION result [2,1]").await;
    games[1].order("READY").await;
    yard.restart(&[]).await;

    let backend = yard.backend_with(&backend.token).await;
    let ended = backend.ended("exits").await;
    assert_eq!(
        (&ended["result"]["winner"], &ended["players"][0]["state"]),
        (&json!("ann"), &json!("connected"))
    );
    assert!(
        backend
            .get("/matches/exits/log")
            .await
            .as_str()
            .unwrap()
            .contains("WIN ann")
    );
    assert_eq!(backend.ended("stays").await["result"], json!([2, 1]));
    yard.settles("arena", 2, 0).await;

    yard.machine().stop(Signal::KILL).await;
    yard.restart(&[]).await;
    assert_eq!(
        yard.backend_with(&backend.token)
            .await
            .start("exits", json!({}))
            .await,
        ended
    );
}

#[tokio::test]
async fn a_restore_keeps_every_match_and_brings_back_no_revoked_key() {
    let (mut yard, revoked) = with_arena(1, &[]).await;
    let kept = yard.backend("kept", "--role matchmaker").await;
    let play = async |backend: &Backend, id: &str| {
        Player::in_match(&backend.start(id, json!({})).await)
            .order("EXIT")
            .await;
        backend.ended(id).await;
        backend.search("").await
    };
    play(&kept, "before").await;
    let file = yard.machine().write("backup.tar", "");
    let during = Player::in_match(&kept.start("during", json!({})).await);
    command(&mut yard, &["backup", &file]).await;
    during.sees_match("during").await;
    during.order("WIN ann").await;
    let ending = kept.ended("during").await;
    yard.cli(&["key", "revoke", "backend"]).await.unwrap();
    let later = yard.backend("later", "--role viewer").await;
    play(&kept, "after").await;
    yard.machine().stop(Signal::KILL).await;

    let printed = command(&mut yard, &["restore", &file]).await;
    assert!(
        printed.contains("key resume backend") && !printed.contains("resume kept"),
        "{printed}"
    );
    yard.restart(&[]).await;
    assert_eq!(
        yard.backend_with(&revoked.token)
            .await
            .refused("GET /matches", Value::Null)
            .await,
        "401 unauthenticated"
    );
    eventually("history to have it revoked again", async || {
        when(yard.cli(&["key", "list"]).await?, |listed| {
            !listed.contains("backend")
        })
    })
    .await;
    for backend in [&kept, &later] {
        assert_eq!(
            yard.backend_with(&backend.token).await.search("").await,
            ["after", "during", "before"]
        );
    }
    let restored = yard.backend_with(&kept.token).await;
    yard.settles("arena", 1, 0).await;
    restored.until("during", |found| *found == ending).await;

    let mut elsewhere = Instance::new();
    run(elsewhere.command(&["restore", &file])).await.unwrap();
    elsewhere.start(&[]).await;
    let elsewhere = Yard::on(elsewhere).await;
    let backend = elsewhere.backend_with(&kept.token).await;
    assert!(
        backend.send("GET /matches", Value::Null).await.1["detail"]
            .as_str()
            .unwrap()
            .contains("suspended")
    );
    elsewhere.cli(&["key", "resume", "kept"]).await.unwrap();
    assert_eq!(backend.ended("before").await["outcome"], "completed");
}

#[tokio::test]
async fn a_damaged_history_stops_no_match_and_holds_no_port() {
    let instance = Instance::new();
    let (history, port) = (
        instance.data_dir().join("history.sqlite"),
        instance.ports.first,
    );
    fs::create_dir(instance.data_dir()).unwrap();
    fs::write(&history, "This is no database. ".repeat(400)).unwrap();
    let mut yard = Yard::with(instance, &["--port-range", &format!("{port}-{port}")]).await;
    yard.warm(yard.fleet("arena", 1, yard.game(&[]))).await;
    let backend = yard.backend("backend", "--role matchmaker").await;
    for id in ["first", "second"] {
        let game = Player::in_match(&backend.start(id, json!({})).await);
        game.sees_match(id).await;
        game.order("WIN ann").await;
        backend.ended(id).await;
    }
    assert_eq!(
        backend.refused("GET /matches", Value::Null).await,
        "503 history_unavailable"
    );
    yard.machine().up().printed("history cannot store").await;
    let are_held =
        |all: &Vec<GameServer>| all.iter().filter(|server| server.awaits_history()).count() == 2;
    eventually("both to be set aside", async || {
        when(yard.list("").await, are_held)
    })
    .await;

    yard.machine().stop(Signal::KILL).await;
    fs::remove_file(&history).unwrap();
    yard.restart(&[]).await;
    yard.settles("arena", 1, 0).await;
    let backend = yard.backend_with(&backend.token).await;
    assert_eq!(
        backend.search("outcome=completed").await,
        ["second", "first"]
    );
    assert!(
        backend
            .get("/matches/first/log")
            .await
            .as_str()
            .unwrap()
            .contains("WIN ann")
    );
    assert_eq!(
        fs::read_dir(yard.machine().data_dir().join("servers"))
            .unwrap()
            .count(),
        1
    );
}

#[tokio::test]
async fn nothing_of_a_match_reaches_the_open_ports_or_the_log_and_a_player_can_be_erased() {
    let (mut yard, backend) =
        with_arena(1, &["--log-debug", "--insecure-allocate-port", "0"]).await;
    let duel = backend
        .start(
            "duel",
            json!({"payload": "hush-payload", "players": ["hush-player"]}),
        )
        .await;
    let (game, ticket) = (Player::in_match(&duel), ticket_of(&duel, "hush-player"));
    game.join(&ticket).await;
    game.order("ANNOTATION result hush-result").await;
    let open = yard.thundernetes().await.0;
    let on_open_port = async |head: &str, body: Value| {
        http(
            tokio::net::TcpStream::connect(&open).await.unwrap(),
            head,
            &body.to_string(),
        )
        .await
    };
    let join =
        json!({"namespace": "default", "gameServerSelectors": [{"gameServerState": "ALLOCATED"}]});
    let (status, mut seen) = on_open_port("POST /gameserverallocation", join).await;
    assert_eq!(
        (
            status,
            on_open_port("GET /v1/namespaces/default/matches/duel", json!({}))
                .await
                .0
        ),
        (200, 401)
    );
    assert!(
        yard.cli(&["erase", "player/hush-player"])
            .await
            .unwrap_err()
            .contains("has not ended")
    );
    let live = yard.machine().get("/metrics").await.1;
    assert!(
        live.contains(
            r#"fleetyard_seats{fleet_name="arena",namespace="default",state="connected"} 1"#
        ),
        "{live}"
    );
    game.order("CRASH hush-output").await;
    game.order("EXIT 1").await;
    assert_eq!(backend.ended("duel").await["result"], "hush-result");

    let metrics = yard.machine().get("/metrics").await.1;
    assert!(metrics.contains(r#"fleetyard_matches_ended_total{fleet_name="arena",namespace="default",outcome="crashed"} 1"#), "{metrics}");
    seen += &[
        live,
        metrics,
        yard.machine().get("/overview.json").await.1,
        yard.cli(&["get", "events", "-o", "json"]).await.unwrap(),
    ]
    .concat();
    seen += &yard.machine().up().output();
    for secret in ["hush-", "EXIT 1", &ticket, &backend.token] {
        assert!(!seen.contains(secret), "{secret} is in {seen}");
    }
    assert!(
        !backend
            .get("/matches/duel/log")
            .await
            .as_str()
            .unwrap()
            .contains(&ticket)
    );

    assert!(
        yard.cli(&["erase", "player/nobody", "player/hush-player"])
            .await
            .unwrap()
            .contains("1 match")
    );
    assert_eq!(backend.get("/matches/duel").await["players"], json!([]));
    for name in ["history.sqlite", "history.sqlite-wal"] {
        let bytes = fs::read(yard.machine().data_dir().join(name)).unwrap();
        assert!(
            !String::from_utf8_lossy(&bytes).contains("hush-player"),
            "{name}"
        );
    }
}

#[tokio::test]
async fn a_url_that_is_refused_is_not_repeated() {
    for flag in [
        "--history=postgres://me:hush/hush@db/x",
        "--webhook=https://me:hush@localhost/",
    ] {
        let said = run(Instance::new().command(&["up", flag]))
            .await
            .unwrap_err();
        assert!(
            said.contains("expected a") && !said.contains("hush"),
            "{said}"
        );
    }
}
