//! Changes of template.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_fleet_with_more_old_matches_than_replicas_goes_on_scaling() {
    let site = warm(Size::AMPLE, 10, json!({})).await;
    site.take(5).await;
    site.edit("arena", labelled("version", "2")).await;
    for (replicas, ready) in [(2, 0), (0, 0), (10, 5)] {
        site.scale("arena", replicas).await;
        wait(30).await;
        site.expect(ready, 5);
    }
}

#[tokio::test(start_paused = true)]
async fn a_rollout_finishes_on_a_busy_fleet_and_refuses_nobody() {
    let site = warm(Size::AMPLE, 20, json!({})).await;
    let mut matches = site.take(10).await;
    site.edit("arena", labelled("version", "2")).await;
    for _ in 0..20 {
        site.end_match(&matches.remove(site.stage.rng().usize(..matches.len())));
        matches.push(site.take(1).await.remove(0));
        wait(2).await;
    }
    assert!(site.in_state("arena", State::Ready).iter().all(is_new));
    wait(10).await;
    site.expect(10, 10);
}

#[tokio::test(start_paused = true)]
async fn a_full_fleet_rolls_only_if_it_may_surge() {
    let site = warm(
        Size::AMPLE,
        4,
        json!({"spec": {"strategy": {"rollingUpdate": {"maxSurge": 1}}}}),
    )
    .await;
    site.take(4).await;
    site.edit("arena", labelled("version", "2")).await;
    wait(30).await;
    site.expect(0, 4);
    site.edit("arena", option("surge-when-full", "true")).await;
    wait(30).await;
    site.expect(1, 4);
    site.end_matches();
    wait(30).await;
    site.expect(4, 0);
    assert!(site.servers("arena").iter().all(is_new));
}

#[tokio::test(start_paused = true)]
async fn a_rollout_keeps_its_floor_of_ready_servers_whatever_the_build_does() {
    for (temper, floor, new_at_the_end) in [("slow", 15, 20), ("hangs", 20, 0), ("crashes", 20, 0)]
    {
        let site = warm(Size::AMPLE, 20, json!({})).await;
        site.edit(
            "arena",
            merged(labelled("version", "2"), labelled(TEMPER, temper)),
        )
        .await;
        for _ in 0..700 {
            assert!(site.census("arena")[0] >= floor, "{temper}");
            wait(1).await;
        }
        assert_eq!(
            site.in_state("arena", State::Ready)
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
        let site = warm(Size::AMPLE, 1, json!({})).await;
        site.keep_buffer("arena", 1, 5, option("sleep-after", "0s"))
            .await;
        wait(10).await;
        site.edit("arena", merged(labelled("version", "2"), change))
            .await;
        wait(60).await;
        site.expect(0, 0);
        site.allocate(0, "a", merged(whole("arena", "a"), option("wait", "1m")))
            .await
            .unwrap();
        assert!(!is_new(&site.in_state("arena", State::Allocated)[0]));
    }
}

#[tokio::test(start_paused = true)]
async fn old_servers_make_way_for_want_of_ports_and_for_no_other_refusal() {
    let site = warm(
        Size {
            ports: 8,
            ..Size::AMPLE
        },
        8,
        json!({}),
    )
    .await;
    site.edit("arena", labelled("version", "2")).await;
    wait(120).await;
    site.expect(8, 0);
    assert!(site.servers("arena").iter().all(is_new));

    let site = warm(Size::AMPLE, 8, json!({})).await;
    site.inject(Faults {
        refuses_creations: true,
        ..Faults::default()
    });
    site.edit("arena", labelled("version", "2")).await;
    wait(120).await;
    site.expect(8, 0);
}
