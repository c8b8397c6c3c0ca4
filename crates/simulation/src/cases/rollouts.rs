//! Changes of template.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_fleet_with_more_old_matches_than_replicas_goes_on_scaling() {
    let world = warm(Size::AMPLE, 10, json!({})).await;
    world.take(5).await;
    world.edit("arena", labelled("version", "2")).await;
    for (replicas, ready) in [(2, 0), (0, 0), (10, 5)] {
        world.scale("arena", replicas).await;
        wait(30).await;
        world.expect(ready, 5);
    }
}

#[tokio::test(start_paused = true)]
async fn a_rollout_finishes_on_a_busy_fleet_and_refuses_nobody() {
    let world = warm(Size::AMPLE, 20, json!({})).await;
    let mut matches = world.take(10).await;
    world.edit("arena", labelled("version", "2")).await;
    for _ in 0..20 {
        world.end_match(&matches.remove(world.stage.rng().usize(..matches.len())));
        matches.push(world.take(1).await.remove(0));
        wait(2).await;
    }
    assert!(world.in_state("arena", State::Ready).iter().all(is_new));
    wait(10).await;
    world.expect(10, 10);
}

#[tokio::test(start_paused = true)]
async fn a_full_fleet_rolls_only_if_it_may_surge() {
    let world = warm(
        Size::AMPLE,
        4,
        json!({"spec": {"strategy": {"rollingUpdate": {"maxSurge": 1}}}}),
    )
    .await;
    world.take(4).await;
    world.edit("arena", labelled("version", "2")).await;
    wait(30).await;
    world.expect(0, 4);
    world.edit("arena", option("surge-when-full", "true")).await;
    wait(30).await;
    world.expect(1, 4);
    world.end_matches();
    wait(30).await;
    world.expect(4, 0);
    assert!(world.servers("arena").iter().all(is_new));
}

#[tokio::test(start_paused = true)]
async fn a_rollout_keeps_its_floor_of_ready_servers_whatever_the_build_does() {
    for (temper, floor, new_at_the_end) in [("slow", 15, 20), ("hangs", 20, 0), ("crashes", 20, 0)]
    {
        let world = warm(Size::AMPLE, 20, json!({})).await;
        world
            .edit(
                "arena",
                merged(labelled("version", "2"), labelled(TEMPER, temper)),
            )
            .await;
        for _ in 0..700 {
            assert!(world.census("arena")[0] >= floor, "{temper}");
            wait(1).await;
        }
        assert_eq!(
            world
                .in_state("arena", State::Ready)
                .iter()
                .filter(|server| is_new(server))
                .count(),
            new_at_the_end
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_sleeping_fleet_wakes_on_its_old_template_if_it_is_paused_or_the_new_one_fails() {
    for change in [option("paused", "true"), labelled(TEMPER, "crashes")] {
        let world = warm(Size::AMPLE, 1, json!({})).await;
        world
            .keep_buffer("arena", 1, 5, option("sleep-after", "0s"))
            .await;
        wait(10).await;
        world
            .edit("arena", merged(labelled("version", "2"), change))
            .await;
        wait(60).await;
        world.expect(0, 0);
        world
            .allocate(0, "a", merged(whole("arena", "a"), option("wait", "1m")))
            .await
            .unwrap();
        assert!(!is_new(&world.in_state("arena", State::Allocated)[0]));
    }
}

#[tokio::test(start_paused = true)]
async fn old_servers_make_way_for_want_of_ports_and_for_no_other_refusal() {
    let world = warm(
        Size {
            ports: 8,
            ..Size::AMPLE
        },
        8,
        json!({}),
    )
    .await;
    world.edit("arena", labelled("version", "2")).await;
    wait(120).await;
    world.expect(8, 0);
    assert!(world.servers("arena").iter().all(is_new));

    let world = warm(Size::AMPLE, 8, json!({})).await;
    world.inject(Faults {
        refuses_creations: true,
        ..Faults::default()
    });
    world.edit("arena", labelled("version", "2")).await;
    wait(120).await;
    world.expect(8, 0);
}
