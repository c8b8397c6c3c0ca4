use rustix::process::Signal;

use super::status_of;
use crate::{behaviour::limits::arena, support::*};

#[tokio::test]
async fn a_match_expires_while_fleetyard_is_away_and_is_no_crash() {
    let mut yard = Yard::on_machine(&[]).await;
    let server = yard
        .warm(arena(&yard, yard.game(&[]), &[("max-duration", "5s")]))
        .await
        .remove(0);
    let (player, backend) = (
        Player::on(&server),
        yard.backend("backend", "--role matchmaker").await,
    );
    let pid = player.pid().await;
    backend.start("m", json!({})).await;
    player.sees_match("m").await;
    yard.machine().stop(Signal::KILL).await;
    // It will have to be killed.
    player.order("HANG").await;
    eventually("the game to be stopped", async || {
        when(status_of(pid, "Name"), Option::is_none)
    })
    .await;

    yard.restart(&[]).await;
    let ended = yard.backend_with(&backend.token).await.ended("m").await;
    assert_eq!(ended["outcome"], "expired", "{ended}");
    yard.settles("arena", 1, 0).await;
    let fleet: Fleet = yard.get("arena").await.unwrap();
    assert_eq!(fleet.status.rollout.unwrap().present.crashes, 0);
}
