//! What must hold through a refusal that lasts, a restart, and a store that goes back in time.

use std::sync::atomic::Ordering;

use fleetyard_api::{Key, Meta, State, names};
use serde_json::json;

use crate::{cases::warm, checker::Situation, site::*, stage::Faults, temper::TEMPER};

#[tokio::test(start_paused = true)]
async fn a_quota_is_asked_less_than_once_a_second_and_its_end_is_soon_noticed() {
    let site = warm(Size::AMPLE, 1, json!({})).await;
    site.inject(Faults {
        quota: Some(1),
        ..Faults::default()
    });
    site.scale("arena", 5).await;
    wait(1).await;
    site.stage.journal.lock().clear();
    wait(60).await;
    let writes = site.stage.journal.lock().clone();
    assert!((5..30).contains(&writes.len()), "{writes:#?}");
    assert!(
        writes
            .iter()
            .all(|write| write.contains("POST") && write.contains("/gameservers ")),
        "{writes:#?}"
    );

    let before = site.created();
    site.inject(Faults::default());
    wait(6).await;
    assert_eq!(site.created() - before, 4);
}

#[tokio::test(start_paused = true)]
async fn a_sleeping_fleet_keeps_its_last_good_template_over_a_restart() {
    let site = warm(Size::AMPLE, 1, json!({})).await;
    site.keep_buffer("arena", 1, 5, option("sleep-after", "30s"))
        .await;
    wait(120).await;
    site.expect(0, 0);
    site.start_replica(0).lead();
    wait(5).await;
    site.edit("arena", labelled(TEMPER, "crashes")).await;
    wait(5).await;
    let patient = merged(whole("arena", "first"), option("wait", "2m"));
    assert!(site.allocate(0, "first", patient).await.unwrap().is_some());
}

#[tokio::test(start_paused = true)]
async fn a_restored_store_is_told_of_the_matches_that_it_forgot() {
    for is_controller_new in [false, true] {
        let site = warm(Size::AMPLE, 3, json!({})).await;
        let restore = site.store.back_up();
        wait(5).await;
        let matches = site.take(2).await;
        wait(5).await;
        let terms = || {
            matches
                .iter()
                .map(|name| {
                    site.stage.checker.lock().servers[name]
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
            site.start_replica(0).lead();
            wait(5).await;
        } else {
            // Only the controller can write.
            site.nodes
                .keys()
                .iter()
                .for_each(|key| site.nodes.cut_off(key));
            wait(2).await;
        }
        let last = site.take(3).await;
        assert!(
            last.len() == 1 && !matches.contains(&last[0]),
            "{last:?} after {matches:?}"
        );
        assert_eq!(site.names(State::Allocated).len(), 3);
        assert_eq!(terms(), before);
    }
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_refuses_every_write_in_new_words_is_asked_ever_less() {
    let site = warm(Size::AMPLE, 5, json!({})).await;
    site.inject(Faults {
        forbids_writes: true,
        ..Faults::default()
    });
    site.end_match(&site.take(1).await[0]);
    site.scale("arena", 8).await;
    wait(120).await;
    assert!(
        site.stage
            .checker
            .lock()
            .reached
            .contains(&Situation::LongRefused)
    );
    site.inject(Faults::default());
    wait(60).await;
    site.expect(8, 0);
}

#[tokio::test(start_paused = true)]
async fn a_set_whose_creations_are_refused_in_new_words_backs_off() {
    let site = warm(Size::AMPLE, 1, json!({})).await;
    site.inject(Faults {
        quota: Some(1),
        ..Faults::default()
    });
    site.scale("arena", 5).await;
    wait(1).await;
    site.inject(Faults {
        forbids_writes: true,
        ..Faults::default()
    });
    wait(120).await;
    site.expect(1, 0);
}

#[tokio::test(start_paused = true)]
async fn a_game_that_sends_no_first_heartbeat_is_replaced() {
    let silent = merged(
        labelled(TEMPER, "hangs"),
        json!({"spec": {"template": option("sdk", "gsdk")}}),
    );
    let site = Site::new(1, Size::AMPLE).await;
    site.add_fleet("arena", 1, silent).await;
    wait(55).await;
    assert_eq!(site.created(), 1);
    wait(20).await;
    assert_eq!((site.created(), site.verdict()), (2, Ok(())));
}

#[tokio::test(start_paused = true)]
async fn a_standby_that_has_yet_to_hear_of_a_server_does_not_let_its_match_be_evicted() {
    let site = warm(
        Size::AMPLE,
        0,
        json!({"spec": {"template": option("evict-when-idle", "true")}}),
    )
    .await;
    let standby = site.start_replica(1);
    wait(5).await;
    standby.link.is_deaf.store(true, Ordering::Relaxed);
    site.scale("arena", 1).await;
    wait(10).await;
    let name = site
        .allocate(0, "match", whole("arena", "match"))
        .await
        .unwrap()
        .unwrap();
    site.evict(1, &Key::new("default", &name)).await;
    wait(10).await;
    site.expect(0, 1);
}
