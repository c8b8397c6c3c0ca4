use tokio::net::TcpStream;

use crate::support::*;

/// The Fleet `arena`, with one server that has these of Fleetyard's options.
pub fn arena(yard: &Yard, game: Value, options: &[(&str, &str)]) -> Value {
    let mut fleet = over_tcp_too(yard.fleet("arena", 1, game));
    for (name, value) in options {
        fleet["spec"]["template"]["metadata"]["annotations"][format!("fleetyard.dev/{name}")] =
            json!(value);
    }
    fleet
}

#[tokio::test]
async fn an_old_match_expires_and_its_game_still_reports_a_result() {
    let yard = Yard::start().await;
    let game = yard.game(&["--last-result", "7"]);
    yard.warm(arena(&yard, game, &[("max-duration", "1s")]))
        .await;
    let backend = yard.backend("backend", "--role matchmaker").await;
    backend.start("m", json!({})).await;
    let ended = backend.ended("m").await;
    assert_eq!(
        [&ended["outcome"], &ended["result"]],
        [&json!("expired"), &json!(7)],
        "{ended}"
    );
    yard.settles("arena", 1, 0).await;
}

#[tokio::test]
async fn a_match_ends_once_its_seats_are_empty() {
    let yard = Yard::start().await;
    yard.warm(arena(&yard, yard.game(&[]), &[("end-when-empty", "1s")]))
        .await;
    let backend = yard.backend("backend", "--role matchmaker").await;
    let found = backend.start("m", json!({"players": ["ann"]})).await;
    let player = Player::in_match(&found);
    assert_eq!(player.join(&ticket_of(&found, "ann")).await, "WELCOME ann");
    player.order("LEAVE ann").await;
    let ended = backend.ended("m").await;
    assert_eq!(
        [&ended["outcome"], &ended["reason"]],
        ["completed", "it had been empty for its end-when-empty"]
    );
}

#[tokio::test]
async fn a_stock_server_is_counted_by_its_connections_and_ends_without_them() {
    let yard = Yard::start().await;
    let options = [
        ("sdk", "none"),
        ("query", "tcp:game"),
        ("end-when-empty", "1s"),
    ];
    let server = yard
        .warm(arena(&yard, yard.game(&["--no-sdk"]), &options))
        .await
        .remove(0);
    let address = Player::on(&server).address;
    let players =
        tokio::try_join!(TcpStream::connect(&address), TcpStream::connect(&address)).unwrap();
    let backend = yard.backend("backend", "--role matchmaker").await;
    backend.start("m", json!({})).await;
    backend.until("m", |found| found["playerCount"] == 2).await;
    drop(players);
    assert_eq!(backend.ended("m").await["outcome"], "completed");
    assert_ne!(yard.settles("arena", 1, 0).await[0].name(), server.name());
}
