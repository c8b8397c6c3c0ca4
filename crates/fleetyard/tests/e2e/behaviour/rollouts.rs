//! Bad builds, conditions, `fleetyard rollout`, and what failed servers leave behind.

use fleetyard_api::kind::Kind;

use crate::support::*;

fn running(game: Value) -> Value {
    json!({"spec": {"template": {"spec": game}}})
}

#[tokio::test]
async fn a_build_that_crashes_is_held_says_why_and_is_undone() {
    let yard = Yard::start().await;
    let before = names_of(&yard.warm(yard.fleet("arena", 3, yard.game(&[]))).await);
    yard.says("Ready", "True", "Complete").await;

    yard.patch(
        Kind::Fleet,
        "arena",
        running(yard.game(&["--exit-at-start", "3"])),
    )
    .await;
    let complaint = yard.cli(&["rollout", "status", "arena"]).await.unwrap_err();
    assert!(
        complaint.contains("code 3") && complaint.contains("rollout undo arena"),
        "{complaint}"
    );
    let fleet = yard.says("Progressing", "False", "RolloutHeld").await;
    assert_eq!(
        (
            fleet.status.ready_replicas,
            fleet.status.condition("Available").unwrap().status.as_str()
        ),
        (3, "True")
    );
    assert!(replica_failure(&fleet).unwrap().contains("code 3"));

    let described = eventually("a record", async || {
        when(yard.cli(&["describe", "fleet", "arena"]).await?, |text| {
            text.contains("| Exiting with code 3")
        })
    })
    .await;
    assert!(
        described.contains("(exit code 3)") && described.contains("RolloutHeld"),
        "{described}"
    );
    assert_eq!(
        yard.cli(&["logs", "fleet/arena"]).await.unwrap(),
        "Exiting with code 3, as asked\n"
    );

    // The old template makes up for a match that ends meanwhile.
    let playing = yard.allocate(json!({})).await;
    Player::sent_to(&playing).order("EXIT").await;
    yard.gone::<GameServer>(&playing.game_server_name).await;
    yard.until("arena", |fleet: &Fleet| {
        (fleet.status.ready_replicas, fleet.status.allocated_replicas) == (3, 0)
    })
    .await;

    assert_eq!(
        yard.cli(&["rollout", "undo", "fleet/arena"]).await.unwrap(),
        "fleet/arena rolled back to revision 1\n"
    );
    assert_eq!(
        yard.cli(&["rollout", "status", "arena"]).await.unwrap(),
        "fleet/arena is rolled out\n"
    );
    assert_eq!(
        names_of(&yard.settles("arena", 3, 0).await)
            .intersection(&before)
            .count(),
        2
    );
    yard.says("Ready", "True", "Complete").await;
    yard.until("arena", |fleet: &Fleet| replica_failure(fleet).is_none())
        .await;
    eventually("the history", async || {
        when(yard.cli(&["rollout", "history", "arena"]).await?, |text| {
            text.contains("3 (present)")
        })
    })
    .await;
}

#[tokio::test]
async fn a_build_that_hangs_is_held_until_it_gets_ready_after_all() {
    let yard = Yard::start().await;
    let before = names_of(&yard.warm(yard.fleet("arena", 2, yard.game(&[]))).await);
    let hanging = merged(
        merged(running(yard.game(&["--no-ready"])), version(2)),
        option("progress-deadline", "2s"),
    );
    yard.patch(Kind::Fleet, "arena", hanging).await;
    yard.says("Progressing", "False", "ProgressDeadlineExceeded")
        .await;
    let mut ready = yard.list::<GameServer>("").await;
    ready.retain(|server| server.state() == State::Ready);
    assert_eq!(names_of(&ready), before);

    eventually("the rollout", async || {
        let new = yard.list::<GameServer>("version=2").await;
        for server in new
            .iter()
            .filter(|server| server.state() == State::Scheduled)
        {
            Player::on(server)
                .try_say("READY", std::time::Duration::from_secs(1))
                .await?;
        }
        when(new, |new| {
            new.iter()
                .filter(|server| server.state() == State::Ready)
                .count()
                == 2
        })
    })
    .await;
    yard.says("Ready", "True", "Complete").await;
    assert!(names_of(&yard.settles("arena", 2, 0).await).is_disjoint(&before));
}

#[tokio::test]
async fn a_paused_rollout_replaces_nothing_and_still_scales() {
    let yard = Yard::start().await;
    let before = names_of(
        &yard
            .warm(merged(yard.dev_fleet("arena", 3, json!({})), version(1)))
            .await,
    );
    assert!(
        yard.cli(&["rollout", "undo", "arena"])
            .await
            .unwrap_err()
            .contains("no such earlier template")
    );
    yard.cli(&["rollout", "pause", "arena"]).await.unwrap();
    yard.patch(
        Kind::Fleet,
        "arena",
        merged(version(2), json!({"spec": {"replicas": 5}})),
    )
    .await;

    let paused = yard.settles("arena", 5, 0).await;
    assert!(
        paused
            .iter()
            .all(|server| server.label("version") == Some("1"))
            && before.is_subset(&names_of(&paused))
    );
    yard.says("Progressing", "Unknown", "Paused").await;
    assert!(
        yard.cli(&["rollout", "status", "arena"])
            .await
            .unwrap_err()
            .contains("rollout resume arena")
    );

    yard.cli(&["rollout", "resume", "arena"]).await.unwrap();
    yard.cli(&["rollout", "status", "arena"]).await.unwrap();
    assert!(
        yard.settles("arena", 5, 0)
            .await
            .iter()
            .all(|server| server.label("version") == Some("2"))
    );
}

#[tokio::test]
async fn a_crash_in_a_match_outlives_its_server() {
    let yard = Yard::start().await;
    yard.warm(yard.fleet("arena", 1, yard.game(&[]))).await;
    let finished = yard.allocate(json!({})).await;
    Player::sent_to(&finished).order("EXIT").await;
    let crashed = yard.allocate(json!({})).await;
    let name = &crashed.game_server_name;
    yard.logged(name, "now Allocated").await;
    Player::sent_to(&crashed).order("EXIT 139").await;
    yard.gone::<GameServer>(name).await;

    yard.logged(name, "now Allocated").await;
    let described = yard
        .cli(&["describe", &format!("gs/{name}")])
        .await
        .unwrap();
    assert!(
        described.contains("while Allocated (exit code 139, signal 11)"),
        "{described}"
    );
    let no_record = yard
        .cli(&["describe", "gs", &finished.game_server_name])
        .await
        .unwrap_err();
    assert!(
        no_record.contains("not found"),
        "a match that ends well is no failure: {no_record}"
    );
}
