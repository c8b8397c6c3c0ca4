//! Real games that crash in play, canaries, restarts, and Fleets that are deleted in mid-match.

use fleetyard_api::{RolloutPhase, kind::Kind};
use futures::StreamExt;

use crate::support::*;

/// Plays a match to its end, and returns whether it was on version 2. A game of that version is told `last_words`.
async fn play(yard: &Yard, request: Value, last_words: &str) -> bool {
    let given = yard.wait_for(request).await;
    let is_new = given
        .metadata
        .as_ref()
        .unwrap()
        .labels
        .get("version")
        .is_some_and(|version| version == "2");
    Player::sent_to(&given)
        .order(if is_new { last_words } else { "EXIT" })
        .await;
    eventually("the match to end", async || {
        when(
            yard.get::<GameServer>(&given.game_server_name).await,
            |server| server.as_ref().is_none_or(GameServer::is_finished),
        )
    })
    .await;
    is_new
}

async fn rollout(yard: &Yard, words: &str) -> Result<String, String> {
    yard.cli(&Vec::from_iter(
        ["rollout"]
            .into_iter()
            .chain(words.split(' '))
            .chain(["arena"]),
    ))
    .await
}

#[tokio::test]
async fn a_build_that_crashes_in_play_is_held_and_the_last_good_one_comes_back() {
    let yard = Yard::start().await;
    yard.warm(merged(yard.fleet("arena", 2, yard.game(&[])), version(1)))
        .await;
    let backend = yard.backend("backend", "--role viewer").await;
    let spec = yard.patch(Kind::Fleet, "arena", version(2)).await["spec"].take();
    assert_eq!(
        rollout(&yard, "status").await.unwrap(),
        "fleet/arena is rolled out\n"
    );
    eventually("the old set to go", async || {
        when(yard.list::<GameServerSet>("").await.len(), |sets| {
            *sets == 1
        })
    })
    .await;

    let mut lost = Vec::new();
    for _ in 0..5 {
        lost.push(play(&yard, json!({}), "CRASH").await);
    }
    assert_eq!(lost, [true, true, true, false, false]);
    let fleet = yard.says("Progressing", "False", "RolloutHeld").await;
    assert_eq!(json!(fleet.spec), spec);
    let complaint = rollout(&yard, "status").await.unwrap_err();
    assert!(
        complaint.contains("3 of 3 matches crashed") && complaint.contains("rollout undo arena"),
        "{complaint}"
    );
    assert!(
        yard.event("arena", "RolloutHeld")
            .await
            .contains("the last good one serves")
    );
    let mut events = backend.events("after=0").await;
    let held = loop {
        let (_, event) = events.next().await.unwrap();
        if event["type"] == "rollout.held" {
            break event["data"].clone();
        }
    };
    assert_eq!(
        (&held["fleet"], &held["reason"], &held["present"]["crashes"]),
        (&json!("arena"), &json!("crashes"), &json!(3))
    );
    assert!(
        play(
            &yard,
            json!({"selectors": [{"matchLabels": {"version": "2"}}]}),
            "EXIT"
        )
        .await
    );

    assert_eq!(
        rollout(&yard, "undo").await.unwrap(),
        "fleet/arena rolled back to revision 1\n"
    );
    assert_eq!(
        rollout(&yard, "status").await.unwrap(),
        "fleet/arena is rolled out\n"
    );
    let ready = yard.settles("arena", 2, 0).await;
    assert!(
        ready
            .iter()
            .all(|server| server.label("version") == Some("1"))
    );
}

#[tokio::test]
async fn a_canary_gets_its_share_and_is_promoted_and_restarted() {
    let yard = Yard::start().await;
    yard.warm(merged(
        yard.fleet("arena", 2, yard.game(&[])),
        option("canary", "25%:2,50%:100"),
    ))
    .await;
    yard.patch(Kind::Fleet, "arena", version(2)).await;
    let mut on_new = 0;
    for _ in 0..8 {
        eventually("a warm canary", async || {
            when(yard.list::<GameServer>("version=2").await, |new| {
                new.iter().any(|server| server.state() == State::Ready)
            })
        })
        .await;
        yard.until("arena", |fleet: &Fleet| {
            fleet.status.ready_replicas == 3
                || fleet.status.rollout.as_ref().unwrap().steps_done == 1
        })
        .await;
        on_new += u32::from(play(&yard, json!({}), "EXIT").await);
        if on_new == 2 {
            break;
        }
    }
    let is_on_step_2 = |fleet: &Fleet| fleet.status.rollout.as_ref().unwrap().steps_done == 1;
    let standing = yard
        .until("arena", is_on_step_2)
        .await
        .status
        .rollout
        .unwrap();
    assert_eq!(
        [
            standing.present.matches,
            standing.last_good.unwrap().matches
        ],
        [2, 4]
    );
    let waited = rollout(&yard, "status --timeout 3s").await.unwrap_err();
    assert!(
        waited.contains("canary step 2 of 2") && waited.contains("0 of 2 matches crashed"),
        "{waited}"
    );

    assert!(
        rollout(&yard, "promote")
            .await
            .unwrap()
            .contains("to all new matches")
    );
    rollout(&yard, "status").await.unwrap();
    let before = yard.settles("arena", 2, 0).await;
    assert!(
        before
            .iter()
            .all(|server| server.label("version") == Some("2"))
    );

    assert!(
        rollout(&yard, "promote --full")
            .await
            .unwrap()
            .contains("no step to skip")
    );
    rollout(&yard, "restart").await.unwrap();
    rollout(&yard, "status").await.unwrap();
    let mut after = yard.list::<GameServer>("version=2").await;
    after.retain(|server| server.effective_state() == State::Ready);
    assert!(after.len() == 2 && names_of(&after).is_disjoint(&names_of(&before)));

    let recreate = json!({"spec": {"strategy": {"type": "Recreate"}}});
    let refusal = yard
        .api
        .call::<Value>(
            http::Method::PATCH,
            &yard.path(Kind::Fleet, "arena"),
            Some(&recreate),
        )
        .await;
    assert!(
        refusal
            .unwrap_err()
            .to_string()
            .contains("Recreate rules out")
    );
}

#[tokio::test]
async fn a_game_server_build_goes_back_too_until_it_is_promoted() {
    let yard = Yard::start().await;
    yard.try_create(Kind::GameServerBuild, yard.build("arena", &[], json!({})))
        .await
        .unwrap();
    yard.until("arena", |build: &GameServerBuild| {
        build.status.current_standing_by == 1
    })
    .await;
    yard.patch(
        Kind::GameServerBuild,
        "arena",
        json!({"spec": {"buildMetadata": [{"key": "version", "value": "2"}]}}),
    )
    .await;
    yard.until("arena", |fleet: &Fleet| {
        fleet.status.rollout.as_ref().unwrap().number == 2
    })
    .await;

    let is_new = async || {
        let session = json!({"metadata": {"annotations": {"fleetyard.dev/session-id": uuid()}}});
        let given = yard.wait_for(session).await;
        let is_new = given.metadata.as_ref().unwrap().annotations["fleetyard.dev/build-metadata"]
            .contains("version");
        Player::sent_to(&given)
            .order(if is_new { "CRASH" } else { "EXIT" })
            .await;
        yard.gone::<GameServer>(&given.game_server_name).await;
        is_new
    };
    let mut lost = Vec::new();
    for _ in 0..5 {
        lost.push(is_new().await);
    }
    assert_eq!(lost, [false, true, true, true, false]);
    yard.until("arena", |build: &GameServerBuild| {
        build
            .status
            .conditions
            .iter()
            .any(|it| it.type_ == "CrashingInPlay")
    })
    .await;
    assert!(
        rollout(&yard, "status")
            .await
            .unwrap_err()
            .contains("edit the build's template")
    );

    rollout(&yard, "promote").await.unwrap();
    rollout(&yard, "status").await.unwrap();
    let fleet: Fleet = yard.get("arena").await.unwrap();
    assert_eq!(fleet.status.rollout.unwrap().phase, RolloutPhase::Proven);
}

#[tokio::test]
async fn a_deleted_fleet_waits_for_its_matches_if_it_is_told_to_and_otherwise_the_command_asks() {
    let yard = Yard::start().await;
    yard.warm(yard.fleet("arena", 2, yard.game(&[]))).await;
    let playing = yard.allocate(json!({})).await;
    let (game, name) = (Player::sent_to(&playing), &playing.game_server_name);
    let refusal = yard.cli(&["delete", "fleet", "arena"]).await.unwrap_err();
    assert!(
        refusal.contains("would end 1 match") && refusal.contains("--force"),
        "{refusal}"
    );

    yard.patch(Kind::Fleet, "arena", option("drain-on-delete", "true"))
        .await;
    eventually("the set's label", async || {
        when(
            yard.list::<GameServerSet>(names::DRAINS_LABEL).await.len(),
            |sets| *sets == 1,
        )
    })
    .await;
    yard.delete(Kind::Fleet, "arena", "Foreground").await;
    yard.says("Progressing", "True", "Draining").await;
    yard.settles("arena", 0, 1).await;
    let join = json!({"selectors": [{"gameServerState": "Allocated"}, {}]});
    assert_eq!(
        yard.try_allocate(join).await.unwrap().state,
        AllocationState::UnAllocated
    );
    assert!(
        yard.cli(&["delete", "fleet", "arena"])
            .await
            .unwrap()
            .contains("takes no new match")
    );
    assert!(yard.get::<GameServer>(name).await.unwrap().is_busy());
    let manifest = tempfile::NamedTempFile::with_suffix(".json").unwrap();
    std::fs::write(
        &manifest,
        yard.fleet("arena", 2, yard.game(&[])).to_string(),
    )
    .unwrap();
    let refusal = yard
        .cli(&["apply", manifest.path().to_str().unwrap()])
        .await
        .unwrap_err();
    assert!(refusal.contains("waiting for its matches"), "{refusal}");
    game.order("EXIT").await;
    yard.gone::<Fleet>("arena").await;

    yard.warm(yard.fleet("arena", 1, yard.game(&[]))).await;
    let doomed = yard.allocate(json!({})).await;
    yard.cli(&["delete", "fleet", "arena", "--force"])
        .await
        .unwrap();
    yard.gone::<GameServer>(&doomed.game_server_name).await;
}
