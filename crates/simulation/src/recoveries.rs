//! What must hold through a refusal that lasts, a restart, and a store that goes back in time.

use std::sync::atomic::Ordering;

use fleetyard_api::{Key, Meta, State, names};
use serde_json::json;

use crate::{cases::warm, checker::Situation, stage::Faults, temper::TEMPER, world::*};

#[tokio::test(start_paused = true)]
async fn a_quota_is_asked_less_than_once_a_second_and_its_end_is_soon_noticed() {
    let world = warm(Size::AMPLE, 1, json!({})).await;
    world.inject(Faults {
        quota: Some(1),
        ..Faults::default()
    });
    world.scale("arena", 5).await;
    wait(1).await;
    world.stage.journal.lock().clear();
    wait(60).await;
    let writes = world.stage.journal.lock().clone();
    assert!((5..30).contains(&writes.len()), "{writes:#?}");
    assert!(
        writes
            .iter()
            .all(|write| write.contains("POST") && write.contains("/gameservers ")),
        "{writes:#?}"
    );

    let before = world.created();
    world.inject(Faults::default());
    wait(6).await;
    assert_eq!(world.created() - before, 4);
}

#[tokio::test(start_paused = true)]
async fn a_sleeping_fleet_keeps_its_last_good_template_over_a_restart() {
    let world = warm(Size::AMPLE, 1, json!({})).await;
    world
        .keep_buffer("arena", 1, 5, option("sleep-after", "30s"))
        .await;
    wait(120).await;
    world.expect(0, 0);
    world.start_replica(0).lead();
    wait(5).await;
    world.edit("arena", labelled(TEMPER, "crashes")).await;
    wait(5).await;
    let patient = merged(whole("arena", "first"), option("wait", "2m"));
    assert!(world.allocate(0, "first", patient).await.unwrap().is_some());
}

#[tokio::test(start_paused = true)]
async fn a_restored_store_is_told_of_the_matches_that_it_forgot() {
    for is_controller_new in [false, true] {
        let world = warm(Size::AMPLE, 3, json!({})).await;
        let restore = world.store.back_up();
        wait(5).await;
        let matches = world.take(2).await;
        wait(5).await;
        let terms = || {
            matches
                .iter()
                .map(|name| {
                    world.stage.checker.lock().servers[name]
                        .annotation(names::MATCH)
                        .unwrap()
                        .to_owned()
                })
                .collect::<Vec<_>>()
        };
        let before = terms();
        restore().await;
        if is_controller_new {
            // Only the sidecars know, and the controller cannot tell that it should wait for them.
            world.start_replica(0).lead();
            wait(5).await;
        } else {
            // Only the controller can write.
            world
                .nodes
                .keys()
                .iter()
                .for_each(|key| world.nodes.cut_off(key));
            wait(2).await;
        }
        let last = world.take(3).await;
        assert!(
            last.len() == 1 && !matches.contains(&last[0]),
            "{last:?} after {matches:?}"
        );
        assert_eq!(world.names(State::Allocated).len(), 3);
        assert_eq!(terms(), before);
    }
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_refuses_every_write_in_new_words_is_asked_ever_less() {
    let world = warm(Size::AMPLE, 5, json!({})).await;
    world.inject(Faults {
        forbids_writes: true,
        ..Faults::default()
    });
    world.end_match(&world.take(1).await[0]);
    world.scale("arena", 8).await;
    wait(120).await;
    assert!(
        world
            .stage
            .checker
            .lock()
            .reached
            .contains(&Situation::LongRefused)
    );
    world.inject(Faults::default());
    wait(60).await;
    world.expect(8, 0);
}

#[tokio::test(start_paused = true)]
async fn a_set_whose_creations_are_refused_in_new_words_backs_off() {
    let world = warm(Size::AMPLE, 1, json!({})).await;
    world.inject(Faults {
        quota: Some(1),
        ..Faults::default()
    });
    world.scale("arena", 5).await;
    wait(1).await;
    world.inject(Faults {
        forbids_writes: true,
        ..Faults::default()
    });
    wait(120).await;
    world.expect(1, 0);
}

#[tokio::test(start_paused = true)]
async fn a_game_that_sends_no_first_heartbeat_is_replaced() {
    let silent = merged(
        labelled(TEMPER, "hangs"),
        json!({"spec": {"template": option("sdk", "gsdk")}}),
    );
    let world = World::new(1, Size::AMPLE).await;
    world.add_fleet("arena", 1, silent).await;
    wait(55).await;
    assert_eq!(world.created(), 1);
    wait(20).await;
    assert_eq!((world.created(), world.verdict()), (2, Ok(())));
}

#[tokio::test(start_paused = true)]
async fn a_standby_that_has_yet_to_hear_of_a_server_does_not_let_its_match_be_evicted() {
    let world = warm(
        Size::AMPLE,
        0,
        json!({"spec": {"template": option("evict-when-idle", "true")}}),
    )
    .await;
    let standby = world.start_replica(1);
    wait(5).await;
    standby.link.is_deaf.store(true, Ordering::Relaxed);
    world.scale("arena", 1).await;
    wait(10).await;
    let name = world
        .allocate(0, "match", whole("arena", "match"))
        .await
        .unwrap()
        .unwrap();
    world.evict(1, &Key::new("default", &name)).await;
    wait(10).await;
    world.expect(0, 1);
}
