//! Builds that get Ready and then crash, and canaries.

use fleetyard_api::{
    GameServerSet, HoldReason, RolloutPhase, RolloutStatus, matches::Match, names,
};
use fleetyard_client::Scope;
use fleetyard_plan::instance::Ending;

use super::*;
use crate::temper::FATAL;

impl Site {
    async fn rollout(&self) -> RolloutStatus {
        self.fleet("arena").await.status.rollout.unwrap()
    }

    async fn progress(&self) -> String {
        self.fleet("arena")
            .await
            .status
            .condition("Progressing")
            .unwrap()
            .reason
            .clone()
    }

    async fn sets(&self) -> usize {
        self.user
            .list::<GameServerSet>(&Scope::default(), |_| {})
            .await
            .unwrap()
            .0
            .len()
    }

    /// Begins a match with a request that may wait. `more` is merged into that.
    async fn begin(&self, more: Value) -> GameServer {
        let ticket = self.stage.random.uid();
        let request = merged(merged(whole("arena", &ticket), option("wait", "1m")), more);
        let name = self
            .allocate(0, &ticket, request)
            .await
            .unwrap()
            .expect("no server");
        self.stage.checker.lock().servers[&name].clone()
    }

    /// Plays matches one after another, and returns how many were on version 2.
    async fn play(&self, matches: u32) -> u32 {
        let mut on_new = 0;
        for _ in 0..matches {
            let server = self.begin(json!({})).await;
            on_new += u32::from(is_new(&server));
            wait(5).await;
            self.end_match(server.name());
            wait(1).await;
        }
        on_new
    }

    /// How many Ready servers have the first version, and how many the second.
    fn ready_by_version(&self) -> [usize; 2] {
        let ready = self.in_state("arena", State::Ready);
        let new = ready.iter().filter(|server| is_new(server)).count();
        [ready.len() - new, new]
    }
}

fn second_version(temper: &str) -> Value {
    merged(labelled("version", "2"), labelled(TEMPER, temper))
}

fn naming_the_second() -> Value {
    json!({"selectors": [{"matchLabels": {"version": "2"}}]})
}

#[tokio::test(start_paused = true)]
async fn a_bad_build_is_held_long_after_its_rollout_and_by_whoever_leads() {
    let site = warm(Size::AMPLE, 6, json!({})).await;
    site.edit("arena", second_version(FATAL)).await;
    wait(3600).await;
    assert_eq!(
        (&*site.progress().await, site.sets().await),
        ("Complete", 1)
    );
    let spec = site.fleet("arena").await.spec;

    let mut lost = 0;
    for _ in 0..10 {
        lost += site.play(1).await;
        site.start_replica(0).lead();
        wait(10).await;
    }
    assert_eq!(
        (lost, &*site.progress().await, site.ready_by_version()),
        (3, "RolloutHeld", [6, 1])
    );
    assert_eq!(site.fleet("arena").await.spec, spec);
    let holds = Vec::from_iter(
        site.history
            .holds
            .lock()
            .values()
            .map(|hold| (hold.reason, hold.present.crashes)),
    );
    assert_eq!(holds, [(HoldReason::Crashes, 3)]);

    // The next template never starts, and the held one must not be what makes up for it.
    site.edit(
        "arena",
        merged(labelled("version", "3"), labelled(TEMPER, "crashes")),
    )
    .await;
    assert_eq!(site.play(10).await, 0);
    wait(30).await;
    assert_eq!((site.verdict(), site.ready_by_version()), (Ok(()), [6, 1]));
}

#[tokio::test(start_paused = true)]
async fn a_held_build_serves_those_who_name_it_and_comes_to_keep_servers_warm_for_them() {
    let site = warm(Size::AMPLE, 0, json!({})).await;
    site.keep_buffer("arena", 4, 40, json!({})).await;
    wait(30).await;
    site.edit("arena", second_version(FATAL)).await;
    wait(30).await;
    assert_eq!(site.play(10).await, 3);
    for _ in 0..5 {
        assert!(is_new(&site.begin(naming_the_second()).await));
    }
    wait(30).await;
    assert_eq!(site.ready_by_version(), [4, 4]);
    assert_eq!(
        site.take(8).await.len(),
        4,
        "anyone else gets only the good ones"
    );
}

#[tokio::test(start_paused = true)]
async fn a_sleeping_fleet_and_a_reused_server_are_judged_too() {
    let site = warm(Size::AMPLE, 1, json!({})).await;
    site.keep_buffer("arena", 1, 5, option("sleep-after", "0s"))
        .await;
    wait(10).await;
    site.edit("arena", second_version(FATAL)).await;
    assert_eq!(site.play(10).await, 3);
    wait(30).await;
    site.expect(0, 0);

    let site = warm(Size::AMPLE, 1, json!({})).await;
    for _ in 0..4 {
        site.begin(json!({})).await;
        wait(1).await;
        let game = site.nodes.sidecars().remove(0);
        site.stage.checker.lock().game_called_ready(&game.server());
        game.ready(Request::new(Empty {})).await.unwrap();
    }
    wait(1).await;
    assert_eq!(
        (site.rollout().await.present.matches, site.created()),
        (4, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_build_that_dies_idle_is_held_with_no_match_lost() {
    let site = warm(Size::AMPLE, 10, json!({})).await;
    site.edit("arena", second_version("frail")).await;
    wait(60).await;
    assert_eq!(
        (
            site.rollout().await.phase,
            site.ready_by_version()[0],
            site.play(10).await
        ),
        (RolloutPhase::Held, 10, 0)
    );
}

#[tokio::test(start_paused = true)]
async fn lost_nodes_hold_nothing() {
    let site = warm(Size::AMPLE, 20, json!({})).await;
    site.edit("arena", second_version("fine")).await;
    wait(60).await;
    site.take(10).await;
    for key in site.nodes.keys() {
        site.nodes.end(
            &key,
            Some(Ending::Lost {
                reason: "its node is gone".into(),
                exit_code: Some(137),
            }),
        );
    }
    wait(60).await;
    let rollout = site.rollout().await;
    assert_eq!(
        (
            rollout.phase,
            rollout.present.matches,
            site.ready_by_version()
        ),
        (RolloutPhase::Probation, 0, [0, 20])
    );
}

#[tokio::test(start_paused = true)]
async fn a_first_template_and_recreate_say_so_and_keep_serving() {
    let first = warm(Size::AMPLE, 3, second_version(FATAL)).await;
    let recreated = warm(
        Size::AMPLE,
        3,
        json!({"spec": {"strategy": {"type": "Recreate"}}}),
    )
    .await;
    recreated.edit("arena", second_version(FATAL)).await;
    wait(30).await;
    for (site, progress, holds) in [(first, "Complete", 0), (recreated, "RolloutHeld", 1)] {
        assert_eq!(site.play(10).await, 10);
        wait(30).await;
        let status = site.fleet("arena").await.status;
        assert!(
            status
                .condition("CrashingInPlay")
                .unwrap()
                .message
                .contains("goes on serving")
        );
        assert_eq!(
            (&*site.progress().await, site.history.holds.lock().len()),
            (progress, holds)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_hold_goes_back_though_there_is_room_for_only_one_template() {
    let site = warm(
        Size {
            ports: 1,
            ..Size::AMPLE
        },
        1,
        json!({}),
    )
    .await;
    site.edit("arena", second_version(FATAL)).await;
    wait(120).await;
    assert_eq!(site.play(12).await, 3);
}

#[tokio::test(start_paused = true)]
async fn a_held_build_serves_after_all_if_the_last_good_one_can_no_longer_start() {
    for has_no_node in [false, true] {
        let site = warm(Size::AMPLE, 2, json!({})).await;
        site.edit("arena", second_version(FATAL)).await;
        wait(60).await;
        let obstacle = if has_no_node {
            &site.nodes.places_only
        } else {
            &site.nodes.starts_only
        };
        *obstacle.lock() = Some(FATAL);
        assert_eq!(site.play(3).await, 3);
        wait(70).await;
        assert_eq!(site.play(10).await, 10);
        // A fix that cannot start either must not take away what there is.
        site.edit(
            "arena",
            merged(labelled("version", "3"), labelled(TEMPER, "fine")),
        )
        .await;
        wait(70).await;
        assert!(is_new(&site.begin(json!({})).await), "{has_no_node}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_suspect_build_does_not_stand_in_for_a_fix_that_hangs() {
    for canary in [json!({}), option("canary", "50%:20")] {
        let site = warm(Size::AMPLE, 4, canary).await;
        site.edit("arena", second_version(FATAL)).await;
        wait(60).await;
        while site.play(1).await == 0 {}
        site.edit(
            "arena",
            merged(labelled("version", "3"), labelled(TEMPER, "hangs")),
        )
        .await;
        wait(30).await;
        assert_eq!(site.play(10).await, 0);
        assert!(is_new(&site.begin(naming_the_second()).await));
    }
}

#[tokio::test(start_paused = true)]
async fn a_sleeping_fleet_wakes_for_a_request_that_names_its_last_good_template() {
    let site = warm(Size::AMPLE, 1, labelled("version", "1")).await;
    site.keep_buffer("arena", 1, 5, option("sleep-after", "0s"))
        .await;
    site.edit(
        "arena",
        merged(labelled("version", "2"), option("canary", "50%:20")),
    )
    .await;
    wait(60).await;
    site.expect(0, 0);
    assert!(!is_new(
        &site
            .begin(json!({"selectors": [{"matchLabels": {"version": "1"}}]}))
            .await
    ));
}

#[tokio::test(start_paused = true)]
async fn a_canary_gets_its_share_of_matches_whatever_the_order_and_however_hard_they_come() {
    for (scheduling, replicas) in [("Packed", 2), ("Distributed", 30)] {
        let size = Size {
            nodes: 3,
            room_on_each: 200,
            ports: 200,
        };
        let site = warm(size, 0, option("canary", "5%:10,25%:30")).await;
        site.keep_buffer("arena", replicas, 500, json!({})).await;
        wait(30).await;
        site.edit("arena", labelled("version", "2")).await;
        wait(30).await;
        assert_eq!(site.progress().await, "Canary");

        // A burst drains the Fleet, and the canary makes up for what it missed among the requests that follow.
        let request = merged(option("wait", "1h"), json!({"scheduling": scheduling}));
        for (burst, share) in [(180, 10), (100, 30)] {
            let mut begun = join_all((0..burst).map(|_| site.begin(request.clone()))).await;
            for _ in 0..20 {
                wait(5).await;
                begun.push(site.begin(request.clone()).await);
            }
            let on_new = begun.iter().filter(|server| is_new(server)).count();
            assert_eq!(on_new, share, "with {replicas} {scheduling}");
            site.end_matches();
            wait(30).await;
        }
        wait(60).await;
        assert_eq!(
            (&*site.progress().await, site.sets().await),
            ("Complete", 1)
        );
        assert_eq!(
            (site.verdict(), site.ready_by_version()),
            (Ok(()), [0, replicas as usize])
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_restart_replaces_idle_servers_and_keeps_the_record_of_their_template() {
    let site = warm(Size::AMPLE, 8, option("canary", "5%:20")).await;
    site.play(2).await;
    let playing = site.take(1).await;
    let (before, rollout) = (site.names(State::Ready), site.rollout().await);
    site.edit("arena", option("restarted-at", "2027-01-01T00:00:00Z"))
        .await;
    wait(60).await;
    let after = site.names(State::Ready);
    assert!(after.is_disjoint(&before) && site.names(State::Allocated).contains(&playing[0]));
    let now = site.rollout().await;
    assert_eq!((now.id(), now.present.matches), (rollout.id(), 2));

    // A tool that takes the annotation away again causes nothing.
    site.edit("arena", option("restarted-at", Value::Null))
        .await;
    wait(60).await;
    site.expect(7, 1);
    assert_eq!(site.names(State::Ready), after);
}

#[tokio::test(start_paused = true)]
async fn a_drain_is_given_up_with_its_annotation_and_leaves_orphans_alone() {
    for policy in ["Foreground", "Background", "Orphan"] {
        let site = warm(Size::AMPLE, 3, option("drain-on-delete", "true")).await;
        site.take(1).await;
        site.write(
            Method::DELETE,
            Kind::Fleet,
            "arena",
            json!({"propagationPolicy": policy}),
        )
        .await;
        wait(60).await;
        if policy == "Orphan" {
            site.expect(2, 1);
            let sets = site
                .user
                .list::<GameServerSet>(&Scope::default(), |_| {})
                .await
                .unwrap()
                .0;
            assert_eq!(sets[0].label(names::DRAINS_LABEL), None);
            continue;
        }
        site.expect(0, 1);
        assert_eq!(site.progress().await, "Draining");
        let id = Match::of(&site.servers("arena")[0]).unwrap().terms.id;
        site.stage.checker.lock().matches.stopped.insert(id);
        site.edit("arena", option("drain-on-delete", Value::Null))
            .await;
        wait(60).await;
        site.expect(0, 0);
    }
}
