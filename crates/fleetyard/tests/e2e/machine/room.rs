//! One machine starts only what it has room for.

use fleetyard_api::kind::Kind;
use rustix::process::Signal;

use crate::support::*;

/// Waits until the Fleet has `ready` servers, and says that the others wait for `cause`.
async fn waits_with(yard: &Yard, ready: u32, cause: &str) {
    let says_so = |fleet: &Fleet| {
        fleet
            .status
            .condition("Progressing")
            .is_some_and(|it| it.message.contains(cause))
    };
    yard.until("arena", |fleet: &Fleet| {
        fleet.status.ready_replicas == ready && says_so(fleet)
    })
    .await;
}

#[tokio::test]
async fn a_server_waits_until_its_requests_fit() {
    let mut yard = Yard::on_machine(&["--allocatable-cpu", "1"]).await;
    let requesting = |requests: Value| {
        let mut game = yard.game(&[]);
        game["template"]["spec"]["containers"][0]["resources"] = json!({"requests": requests});
        yard.fleet("arena", 3, game)
    };
    yard.try_create(Kind::Fleet, requesting(json!({"memory": "4Pi"})))
        .await
        .unwrap();
    waits_with(&yard, 0, "insufficient memory").await;
    yard.delete(Kind::Fleet, "arena", "Background").await;
    yard.try_create(Kind::Fleet, requesting(json!({"cpu": "400m"})))
        .await
        .unwrap();
    waits_with(&yard, 2, "insufficient cpu").await;

    // The servers that are adopted count too.
    yard.machine().stop(Signal::KILL).await;
    yard.restart(&[]).await;
    yard.machine().up().printed("insufficient cpu").await;
    yard.machine().stop(Signal::KILL).await;
    yard.restart(&["--allocatable-cpu", "1200m"]).await;
    yard.settles("arena", 3, 0).await;
}

#[tokio::test]
async fn two_servers_never_share_a_port_that_has_no_policy() {
    let mut yard = Yard::on_machine(&[]).await;
    let port = json!({"ports": [{"portPolicy": "None", "containerPort": yard.spare_port()}]});
    let fleet = yard.fleet("arena", 2, merged(yard.game(&[]), port));
    let file = yard.machine().write("fleet.json", &fleet);
    let said = fleetyard().args(["check", &file]).output().unwrap().stderr;
    assert!(
        String::from_utf8(said)
            .unwrap()
            .contains("only one server at a time")
    );

    yard.try_create(Kind::Fleet, fleet).await.unwrap();
    waits_with(&yard, 1, "is in use by GameServer").await;
    let first = yard.allocate(json!({})).await;
    assert_eq!(
        yard.try_allocate(json!({})).await.unwrap().state,
        AllocationState::UnAllocated
    );
    Player::sent_to(&first).order("EXIT").await;
    assert_ne!(
        yard.allocate(json!({})).await.game_server_name,
        first.game_server_name
    );
}
