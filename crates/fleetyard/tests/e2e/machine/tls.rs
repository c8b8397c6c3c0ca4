use std::{fs, time::Duration};

use fleetyard_api::kind::Kind;
use rustix::process::Signal;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::support::*;

const HOUR: Duration = Duration::from_hours(1);

fn arena(yard: &Yard, replicas: u32, bind: &str) -> Value {
    with_tls(
        yard.fleet("arena", replicas, yard.game(&["--bind", bind])),
        "agones",
    )
}

async fn duel(yard: &TlsYard) -> Value {
    yard.warm(yard.coins()).await;
    let backend = yard.backend("backend", "--role matchmaker").await;
    backend
        .start("m", json!({"fleet": "coins", "players": ["ann", "bob"]}))
        .await
}

#[tokio::test]
async fn a_process_is_ready_only_if_it_listens_on_its_private_port_and_on_loopback() {
    let yard = TlsYard::start().await;
    let mut late = arena(&yard, 1, "0.0.0.0");
    late["metadata"]["name"] = "late".into();
    let script = r#"exec 3<>/dev/tcp/127.0.0.1/$AGONES_SDK_HTTP_PORT
        printf 'POST /ready HTTP/1.0\r\nContent-Length: 2\r\n\r\n{}' >&3; cat <&3; exec "$0" example-game --no-sdk --bind 0.0.0.0"#;
    // This one listens only once its call of Ready has returned.
    late["spec"]["template"]["spec"]["template"]["spec"]["containers"][0] =
        json!({"name": "game", "command": ["bash", "-c", script, env!("CARGO_BIN_EXE_fleetyard")]});
    let deaf = with_tls(
        yard.fleet(
            "deaf",
            3,
            yard.game(&["--bind", "127.0.0.1", "--port", "0"]),
        ),
        "agones",
    );
    for fleet in [arena(&yard, 1, "0.0.0.0"), late, deaf] {
        yard.try_create(Kind::Fleet, fleet).await.unwrap();
    }
    for (name, expected) in [
        ("arena", "other machines reach"),
        ("late", "other machines reach"),
        ("deaf", "does not listen"),
    ] {
        let fleet = yard
            .until(name, |fleet: &Fleet| replica_failure(fleet).is_some())
            .await;
        let why = replica_failure(&fleet).unwrap();
        assert!(why.contains(expected), "{name}: {why}");
    }
    assert_eq!(
        yard.try_allocate(json!({})).await.unwrap().state,
        AllocationState::UnAllocated
    );
}

#[tokio::test]
async fn a_renewal_cuts_nobody_and_an_expiry_withholds_the_idle() {
    let mut yard = TlsYard::start().await;
    yard.warm(arena(&yard, 2, "127.0.0.1")).await;
    let address = Player::sent_to(&yard.allocate(json!({})).await).address;
    let mut stream = yard.dial(&address).await.unwrap();
    let chain = yard.renew(HOUR).await;
    yard.shows(&address, &chain).await;
    let expiry = fleetyard_tls::expiry(chain.as_bytes()).unwrap();
    let series = format!(
        r#"fleetyard_certificate_expiry_timestamp_seconds{{namespace="none",purpose="players"}} {expiry}"#
    );
    assert!(yard.machine().get("/metrics").await.1.contains(&series));

    fs::write(yard.file("chain.pem"), "half of a file").unwrap();
    yard.machine().up().printed("it holds no certificate").await;
    yard.shows(&address, &chain).await;

    yard.renew(Duration::from_secs(5)).await;
    let fleet = yard.says("ReplicaFailure", "True", "NoCertificate").await;
    assert!(replica_failure(&fleet).unwrap().contains("it expired"));
    assert_eq!(
        yard.try_allocate(json!({})).await.unwrap().state,
        AllocationState::UnAllocated
    );
    let doctor = yard.machine().command(&["doctor"]).output().unwrap();
    let findings = String::from_utf8(doctor.stdout).unwrap();
    assert!(
        findings.contains("for players is of no use: it expired"),
        "{findings}"
    );

    let (answer, _) = tokio::join!(yard.wait_for(json!({})), yard.renew(HOUR));
    assert_eq!(answer.state, AllocationState::Allocated);
    assert_eq!(
        say_securely(&mut stream, "still here").await,
        "ACK: still here"
    );
}

#[tokio::test]
async fn a_game_cannot_read_the_key_or_its_successor() {
    let yard = TlsYard::start().await;
    let (key, kept) = (
        yard.file("key.pem"),
        yard.instance
            .as_ref()
            .unwrap()
            .data_dir()
            .join("tls/public.pem"),
    );
    let script = r#"until [ -e "$0" ]; do sleep 0.05; done; cat "$@"; echo done; exec sleep 600"#;
    let go = yard.file("../go");
    let game = json!({"name": "game", "command": ["sh", "-c", script, go, key, kept]});
    let spec = json!({"health": {"disabled": true}, "template": {"spec": {"terminationGracePeriodSeconds": 1, "containers": [game]}}});
    yard.server("nosy", spec, State::Scheduled).await;
    yard.renew(HOUR).await;
    fs::write(go, "").unwrap();
    yard.logged("nosy", "done").await;
    let log = yard.cli(&["logs", "nosy"]).await.unwrap();
    assert!(
        log.matches("cat: ").count() == 2 && !log.contains("PRIVATE KEY"),
        "{log}"
    );
}

#[tokio::test]
async fn players_come_and_go_while_fleetyard_is_away() {
    let mut yard = TlsYard::start().await;
    let found = duel(&yard).await;
    let mut ann = yard.enter(&found, "ann").await.unwrap();
    yard.machine().stop(Signal::KILL).await;
    let mut bob = yard.enter(&found, "bob").await.unwrap();
    ann.sees(&["ann", "bob"]).await;
    drop(ann);
    bob.sees(&["bob"]).await;

    yard.restart(&[]).await;
    let backend = yard.backend("later", "--role viewer").await;
    backend
        .until("m", |found| {
            found["players"][0]["state"] == "left" && found["players"][1]["state"] == "connected"
        })
        .await;
    let data = yard.machine().data_dir();
    for entry in fs::read_dir(data.join("servers")).unwrap() {
        for file in fs::read_dir(entry.unwrap().path()).unwrap() {
            let text = fs::read_to_string(file.unwrap().path()).unwrap_or_default();
            assert!(!text.contains(&ticket_of(&found, "bob")));
        }
    }
}

#[tokio::test]
async fn a_flood_of_slow_clients_locks_no_player_out() {
    fleetyard_tls::raise_descriptor_limit();
    let yard = TlsYard::start().await;
    let found = duel(&yard).await;
    let url = found["ports"][0]["url"].as_str().unwrap();
    let mut ann = yard.enter(&found, "ann").await.unwrap();
    let mut flood = Vec::new();
    for _ in 0..700 {
        let mut slow = TcpStream::connect(url.replace("wss://localhost", "127.0.0.1"))
            .await
            .unwrap();
        slow.write_all(&[22, 3, 1, 16]).await.unwrap();
        flood.push(slow);
    }
    let mut bob = yard.enter(&found, "bob").await.unwrap();
    bob.sees(&["ann", "bob"]).await;
    ann.sees(&["ann", "bob"]).await;
    assert_eq!(flood[0].read(&mut [0]).await.unwrap_or(0), 0);

    let mut wordy = yard.dial(url).await.unwrap();
    let request = format!("GET / HTTP/1.1\r\nCookie: {}", "x".repeat(32 << 10));
    assert!(
        say_securely(&mut wordy, &request[..(32 << 10) - 1])
            .await
            .starts_with("HTTP/1.1 431")
    );
}

#[tokio::test]
async fn the_public_port_takes_only_keys() {
    let mut yard = TlsYard::start().await;
    let chain = yard.renew(HOUR).await;
    let printed = yard.machine().up().output();
    let address = printed
        .split("Public API  https://")
        .nth(1)
        .unwrap()
        .lines()
        .next()
        .unwrap();
    yard.shows(address, &chain).await;
    let one = yard.backend("one", "--role viewer").await;
    let key = format!("Bearer {}", one.token);
    for (path, credentials, status) in [
        ("/v1/namespaces/default/matches", &*key, 200),
        ("/v1/namespaces/default/matches", "none", 401),
        ("/console/api/overview", &key, 200),
        ("/console/api/overview", "none", 401),
        ("/", "none", 200),
        ("/api/v1/namespaces", &key, 404),
    ] {
        let head = format!("GET {path}\nAuthorization: {credentials}");
        assert_eq!(
            http(yard.dial(address).await.unwrap(), &head, "").await.0,
            status,
            "{path}"
        );
    }
    assert_eq!(
        one.search("").await,
        [""; 0],
        "the private authority still serves"
    );
}

#[tokio::test]
async fn up_names_what_is_wrong_with_a_certificate() {
    let (instance, own) = (
        Instance::new(),
        Issuer::new().issue(&["play.example"], HOUR),
    );
    let [chain, key] = [("a.crt", own.certificate), ("a.key", own.key)]
        .map(|(name, pem)| instance.write(name, pem));
    instance.write("game.sh", "");
    for (flags, expected) in [
        (
            &["--tls-cert", &chain, "--tls-key", &key][..],
            "it does not cover 127.0.0.1; its subjectAltName has DNS:play.example",
        ),
        (
            &["--tls-cert", &key, "--tls-key", &chain],
            "it holds no certificate",
        ),
        (&["--tls-cert", &chain], "needs --tls-key"),
        (
            &[
                "--address",
                "play.example",
                "--tls-cert",
                &chain,
                "--tls-key",
                &key,
            ],
            "a folder of their own",
        ),
        (
            &["--acme-email", "ops@play.example"],
            "cannot certify 127.0.0.1",
        ),
        (&["--public-port", "0"], "needs a certificate"),
    ] {
        let refusal = run(instance.up_command(flags)).await.unwrap_err();
        assert!(refusal.contains(expected), "{refusal}");
    }
    let yard = Yard::with(instance, &["examples/browser/fleet.yaml"]).await;
    let fleet = yard
        .until("coins", |fleet: &Fleet| replica_failure(fleet).is_some())
        .await;
    assert!(
        replica_failure(&fleet)
            .unwrap()
            .contains("give `up` --acme-email")
    );
}

#[tokio::test]
async fn a_match_of_coins_ends_with_a_winner_and_a_result() {
    let yard = TlsYard::start().await;
    let found = duel(&yard).await;
    let last = yard
        .enter(&found, "ann")
        .await
        .unwrap()
        .plays_to_the_end()
        .await;
    assert_eq!(last["winner"], "ann");

    let ended = yard
        .backend("reader", "--role matchmaker")
        .await
        .ended("m")
        .await;
    assert_eq!(ended["outcome"], "completed");
    assert_eq!(
        ended["result"],
        json!({"winner": "ann", "scores": {"ann": 10}})
    );
}

#[tokio::test]
async fn the_demo_seats_two_visitors_in_one_match_and_leaves_nothing() {
    let instance = Instance::new();
    let folder = instance.scratch.path().join("tmp");
    fs::create_dir(&folder).unwrap();
    let mut demo = instance.spawn(
        fleetyard()
            .args(["demo", "--port", "0"])
            .env("TMPDIR", &folder),
    );
    let printed = demo.printed("two tabs").await;
    let port = printed
        .split("https://127.0.0.1:")
        .nth(1)
        .unwrap()
        .split('/')
        .next()
        .unwrap();
    let own = fs::read_dir(&folder)
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let dialer =
        fleetyard_tls::Dialer::anonymous(&fs::read(own.join("tls/game.crt")).unwrap()).unwrap();
    let visit = async || {
        let stream = dialer
            .dial("127.0.0.1", port.parse().unwrap())
            .await
            .unwrap();
        let (status, seat) = http(stream, "POST /play", "").await;
        assert_eq!(status, 200, "{seat}");
        seat.parse::<Value>().unwrap()
    };
    let (first, second) = tokio::join!(visit(), visit());
    assert!(first["match"] == second["match"] && first["ticket"].is_string());

    // The other link that it prints finds a player's match.
    let link = printed
        .split("console is at http://")
        .nth(1)
        .unwrap()
        .lines()
        .next();
    let (console, key) = link.unwrap().split_once("/#key=").unwrap();
    let search = format!(
        "GET /console/api/traces?q={}\nAuthorization: Bearer {key}",
        first["player"].as_str().unwrap()
    );
    let (_, found) = http(
        tokio::net::TcpStream::connect(console).await.unwrap(),
        &search,
        "",
    )
    .await;
    assert_eq!(
        found.parse::<Value>().unwrap()[0]["latest"]["id"],
        first["match"]
    );

    let stream = tokio::net::TcpStream::connect(console).await.unwrap();
    let overview: Value = http(stream, "GET /console/api/overview", "")
        .await
        .1
        .parse()
        .unwrap();
    assert_eq!(overview["problems"], json!([]));

    demo.signal(Signal::INT);
    assert!(demo.exited().await.success());
    assert_eq!(fs::read_dir(folder).unwrap().count(), 0);
}
