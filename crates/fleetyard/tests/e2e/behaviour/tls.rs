use std::time::Duration;

use fleetyard_api::kind::Kind;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::support::*;

const ON_LOOPBACK: [&str; 2] = ["--bind", "127.0.0.1"];

#[tokio::test]
async fn a_game_with_any_sdk_is_reached_through_tls() {
    reached_with_any_sdk().await;
}

pub async fn reached_with_any_sdk() {
    let yard = TlsYard::start().await;
    let game = |flag| yard.game(&[&ON_LOOPBACK[..], &[flag]].concat());
    let passthrough = json!({"ports": [{"name": "game", "portPolicy": "Passthrough"}]});
    let mut build = yard.build("build", &ON_LOOPBACK, json!({"max": 1}));
    build["metadata"]["annotations"]["fleetyard.dev/tls-ports"] = "game".into();
    build["spec"]["template"]["spec"]["containers"][0]["ports"] =
        json!([{"name": "game", "containerPort": 7654}]);
    let id = yard.create_build(build).await;
    tokio::join!(
        yard.warm(with_tls(
            yard.fleet("agones", 1, merged(game("--passthrough"), passthrough)),
            "agones"
        )),
        yard.warm(with_tls(yard.fleet("stock", 1, game("--no-sdk")), "none")),
        yard.stands("build", 1, 0),
    );

    let mut players = vec![yard.thundernetes().await.allocate(&id).await];
    for fleet in ["agones", "stock"] {
        let selectors = json!({"selectors": [{"matchLabels": {names::FLEET_LABEL: fleet}}]});
        players.push(Player::sent_to(&yard.allocate(selectors).await));
    }
    for Player { address } in &players {
        // The reply comes though the player has finished speaking, and so does the last of a game that exits.
        let mut stream = yard.dial(address).await.unwrap();
        assert_eq!(say_securely(&mut stream, "hello").await, "ACK: hello");
        let mut plain = TcpStream::connect(stream.get_ref().0.peer_addr().unwrap())
            .await
            .unwrap();
        stream.write_all(b"bye\n").await.unwrap();
        stream.shutdown().await.unwrap();
        let mut rest = String::new();
        stream.read_to_string(&mut rest).await.unwrap();
        assert_eq!(rest, "ACK: bye\n");

        plain.write_all(b"hello in plain text\n").await.unwrap();
        let mut reply = Vec::new();
        plain.read_to_end(&mut reply).await.ok();
        assert!(!reply.starts_with(b"ACK"));
        assert_eq!(
            say_securely(yard.dial(address).await.unwrap(), "EXIT").await,
            "ACK: EXIT"
        );
    }
}

#[tokio::test]
async fn the_door_admits_by_ticket_and_holds_the_seat() {
    let yard = TlsYard::start().await;
    yard.warm(yard.coins()).await;
    let backend = yard.backend("backend", "--role matchmaker").await;
    let found = backend
        .start("m", json!({"fleet": "coins", "players": ["ann", "zoë b"]}))
        .await;
    let (ticket, other) = (ticket_of(&found, "ann"), ticket_of(&found, "zoë b"));
    let seats = async |states: [&str; 2]| {
        backend
            .until("m", |found| {
                [0, 1].map(|seat| found["players"][seat]["state"].clone()) == states
            })
            .await
    };
    for query in ["", "?ticket=", &format!("?ticket={}", "0".repeat(40))] {
        assert_eq!(
            yard.knock(&found, query, &[]).await.err(),
            Some(403),
            "{query}"
        );
    }

    let forged = [
        ("Fleetyard-Player", "admin"),
        ("X-Forwarded-For", "192.0.2.66"),
    ];
    let mut first = yard
        .knock(&found, &format!("?ticket={ticket}"), &forged)
        .await
        .unwrap();
    first.sees(&["ann"]).await;
    seats(["connected", "reserved"]).await;
    let mut zoe = yard
        .knock(&found, "", &[("Sec-WebSocket-Protocol", &other)])
        .await
        .unwrap();
    zoe.sees(&["ann", "zoë b"]).await;

    let mut second = yard.enter(&found, "ann").await.unwrap();
    first.gets_cut().await;
    second.sees(&["ann", "zoë b"]).await;
    drop(zoe);
    seats(["connected", "left"]).await;
    let mut zoe = yard.enter(&found, "zoë b").await.unwrap();
    backend
        .call("DELETE /matches/m/players/ann", Value::Null)
        .await;
    second.gets_cut().await;
    zoe.sees(&["zoë b"]).await;
    assert_eq!(yard.enter(&found, "ann").await.err(), Some(403));

    // The game refuses this path. What follows on the same connection must not reach it.
    let upgrade = "Host: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
                   Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nFleetyard-Player: admin\r\n\r\n";
    let mut stream = yard
        .dial(found["ports"][0]["url"].as_str().unwrap())
        .await
        .unwrap();
    let both =
        format!("GET /nowhere?ticket={other} HTTP/1.1\r\n{upgrade}GET / HTTP/1.1\r\n{upgrade}");
    stream.write_all(both.as_bytes()).await.unwrap();
    let mut replies = String::new();
    stream.read_to_string(&mut replies).await.unwrap();
    assert!(
        replies.starts_with("HTTP/1.1 404") && replies.matches("HTTP/1.1").count() == 1,
        "{replies}"
    );
    seats(["left", "left"]).await;

    let log = yard
        .cli(&["logs", found["server"].as_str().unwrap()])
        .await
        .unwrap();
    let joined = format!("\"ann\" joins from \"{}\"", yard.own_address());
    assert!(
        log.contains(&joined) && !log.contains("admin") && !log.contains("192.0.2.66"),
        "{log}"
    );
}

#[tokio::test]
async fn a_fleet_waits_for_its_certificate_and_says_so() {
    let yard = TlsYard::without_certificate().await;
    eventually("the first certificate to expire", async || {
        let printed = yard
            .instance
            .as_ref()
            .map(|it| it.up.as_ref().unwrap().output());
        when(printed, |printed| {
            printed
                .as_ref()
                .is_none_or(|text| text.contains("it expired"))
        })
    })
    .await;
    let fleet = with_tls(yard.fleet("arena", 1, yard.game(&ON_LOOPBACK)), "agones");
    yard.try_create(Kind::Fleet, fleet).await.unwrap();
    let fleet = yard.says("ReplicaFailure", "True", "NoCertificate").await;
    let why = replica_failure(&fleet).unwrap();
    assert!(
        why.contains("it expired") || why.contains("players-tls, which does not exist"),
        "{why}"
    );
    assert_eq!(
        yard.try_allocate(json!({})).await.unwrap().state,
        AllocationState::UnAllocated
    );

    let (answer, _) = tokio::join!(
        yard.wait_for(json!({})),
        yard.renew(Duration::from_hours(1))
    );
    let stream = yard.dial(&Player::sent_to(&answer).address).await.unwrap();
    assert_eq!(say_securely(stream, "hello").await, "ACK: hello");
    yard.says("Ready", "True", "Complete").await;
}
