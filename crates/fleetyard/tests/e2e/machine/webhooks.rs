//! Webhooks, and the secrets behind them and behind tickets.

use std::fs;

use rustix::process::Signal;

use crate::support::*;

#[tokio::test]
async fn a_receiver_that_is_down_or_silent_holds_up_no_other_and_catches_up() {
    let [good, down] = [
        Receiver::start("127.0.0.1").await,
        Receiver::start("127.0.0.1").await,
    ];
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let silent_url = format!("http://{}", silent.local_addr().unwrap());
    down.set_up(false);
    let mut yard = Yard::on_machine(&[
        "--webhook",
        &silent_url,
        "--webhook",
        &down.url,
        "--webhook",
        &good.url,
    ])
    .await;
    yard.warm(yard.fleet("arena", 1, yard.game(&[]))).await;
    let backend = yard.backend("backend", "--role matchmaker").await;
    let game = Player::in_match(&backend.start("duel", json!({"players": ["ann"]})).await);
    game.sees_match("duel").await;
    game.order("WIN ann").await;

    let ending = good.ending_of("duel").await;
    assert_eq!(ending.body["data"], backend.get("/matches/duel").await);
    assert!(ending.is_signed_with(
        &fs::read_to_string(yard.machine().data_dir().join("webhook.secret")).unwrap()
    ));
    assert!(!good.of_match("duel")[0].text.contains("ticket"));
    eventually("the failure to show", async || {
        when(yard.cli(&["webhooks"]).await?, |listed| {
            listed.contains("502")
        })
    })
    .await;
    assert!(
        !yard.machine().stop(Signal::KILL).await.contains("hush"),
        "the URL's token is in the log"
    );

    down.set_up(true);
    yard.restart(&[]).await;
    assert_eq!(down.ending_of("duel").await.text, ending.text);

    yard.backend_with(&backend.token)
        .await
        .start("last", json!({}))
        .await;
    yard.machine().stop(Signal::TERM).await;
    run(yard.machine().command(&["down", "--force"]))
        .await
        .unwrap();
    assert_eq!(
        good.ending_of("last").await.body["data"]["outcome"],
        "stopped"
    );
}

#[tokio::test]
async fn secrets_are_replaced_with_no_ticket_or_delivery_failing() {
    let receiver = Receiver::start("127.0.0.1").await;
    let mut yard = Yard::on_machine(&["--webhook", &receiver.url]).await;
    yard.warm(yard.fleet("arena", 1, yard.game(&[]))).await;
    yard.warm(yard.dev_fleet("many", 200, json!({}))).await;
    let backend = yard.backend("backend", "--role matchmaker").await;
    let duel = backend.start("duel", json!({"players": ["ann"]})).await;
    let mut secret = async |verb: &str, purpose: &str| {
        run(yard.machine().command(&["secret", verb, purpose]))
            .await
            .unwrap()
    };
    let old = secret("show", "webhooks").await;
    secret("rotate", "tickets").await;
    secret("rotate", "webhooks").await;
    let both = secret("show", "webhooks").await;
    let new = both.lines().next().unwrap();
    let next_delivery = async || {
        let id = backend
            .call("POST /matches", json!({"fleet": "many"}))
            .await["id"]
            .take();
        eventually("a delivery", async || {
            receiver
                .of_match(id.as_str().unwrap())
                .pop()
                .ok_or(String::new())
        })
        .await
    };
    let overlap = eventually("the new secret", async || {
        when(next_delivery().await, |delivery| {
            delivery.is_signed_with(new)
        })
    })
    .await;
    assert!(overlap.is_signed_with(&old));
    assert_eq!(
        ticket_of(&backend.start("duel", json!({})).await, "ann"),
        ticket_of(&duel, "ann")
    );

    secret("retire", "tickets").await;
    secret("retire", "webhooks").await;
    eventually("the old secret to go", async || {
        when(next_delivery().await, |delivery| {
            !delivery.is_signed_with(&old)
        })
    })
    .await;
    backend
        .call("POST /matches/duel/players", json!({"players": ["ann"]}))
        .await;
    assert_eq!(
        Player::in_match(&duel).join(&ticket_of(&duel, "ann")).await,
        "WELCOME ann"
    );
}
