use std::collections::BTreeSet;

use fleetyard_api::kind::Kind;

use super::*;

async fn unallocated(yard: &Yard) {
    // An Allocated selector takes nothing away, so it can be asked again and again.
    let request = json!({"required": {"gameServerState": "Allocated"}});
    eventually("the server to be withheld", async || {
        when(
            yard.try_allocate(request.clone()).await.unwrap().state,
            |state| *state == AllocationState::UnAllocated,
        )
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_pod_that_fails_is_evicted_ends_or_is_deleted_ends_its_server() {
    let yard = Yard::in_cluster().await;
    let game = yard.simulated_game().await;
    for name in ["failed", "evicted", "succeeded", "deleted"] {
        yard.server(name, game.clone(), State::Ready).await;
        yard.allocate(json!({})).await;
    }
    yard.set_pod_status("failed", json!({"phase": "Failed"}))
        .await;
    yard.set_pod_status(
        "evicted",
        json!({"phase": "Failed", "reason": "Evicted", "message": "low on memory"}),
    )
    .await;
    yard.set_pod_status("succeeded", json!({"phase": "Succeeded"}))
        .await;
    yard.kubectl("delete pod deleted").await.unwrap();

    for (name, reason) in [
        ("failed", "Pod failed"),
        ("evicted", "low on memory"),
        ("deleted", "is gone"),
    ] {
        assert!(
            yard.reaches(name, State::Unhealthy)
                .await
                .annotation(names::REASON)
                .unwrap()
                .contains(reason),
            "{name}"
        );
    }
    yard.gone::<GameServer>("succeeded").await;
    let by_hand = json!({"template": {"metadata": {"labels": {"simulated/manual": "true"}}}});
    yard.server("rejected", merged(game, by_hand), State::Starting)
        .await;
    yard.until("rejected", |_: &Pod| true).await;
    yard.set_pod_status(
        "rejected",
        json!({"phase": "Failed", "reason": "OutOfpods"}),
    )
    .await;
    yard.reaches("rejected", State::Unhealthy).await;
    assert_eq!(
        yard.get::<Pod>("deleted").await,
        None,
        "a lost Pod is never made again"
    );
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_troubled_node_has_its_servers_withheld_and_only_a_lost_one_ends_them() {
    let yard = Yard::in_cluster().await;
    let server = yard
        .server("one", yard.simulated_game().await, State::Ready)
        .await;
    let (node, again) = (
        format!("nodes/{}", server.status.node_name),
        json!({"required": {"gameServerState": "Allocated"}}),
    );
    let addresses =
        |address: &str| json!({"addresses": [{"type": "InternalIP", "address": address}]});
    let ready = |status: &str| json!({"conditions": [{"type": "Ready", "status": status}]});
    yard.allocate(json!({})).await;

    for (trouble, cure) in [
        (ready("False"), ready("True")),
        (addresses("198.18.9.9"), addresses(&server.status.address)),
    ] {
        yard.set_status(&node, trouble).await;
        unallocated(&yard).await;
        yard.set_status(&node, cure).await;
        assert_eq!(
            yard.allocate(again.clone()).await.address,
            server.status.address
        );
    }
    yard.set_status(&node, addresses("198.18.9.9")).await;
    unallocated(&yard).await;
    assert_eq!(yard.allocate(again).await.address, "198.18.9.9");

    yard.kubectl(&format!("delete {node}")).await.unwrap();
    assert!(
        yard.reaches("one", State::Unhealthy)
            .await
            .annotation(names::REASON)
            .unwrap()
            .contains("node")
    );
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn host_ports_are_reused_across_nodes_and_unplaced_servers_go_first() {
    let yard = Yard::in_cluster().await;
    let game = merged(
        yard.simulated_game().await,
        json!({"ports": [{"containerPort": 7654, "range": "pair"}]}),
    );
    let placed = yard.warm(yard.fleet("arena", 4, game)).await;
    assert_eq!(
        placed
            .iter()
            .map(|server| Player::on(server).address)
            .collect::<BTreeSet<_>>()
            .len(),
        4
    );

    yard.patch(Kind::Fleet, "arena", json!({"spec": {"replicas": 9}}))
        .await;
    yard.until("arena", |fleet: &Fleet| fleet.status.replicas == 9)
        .await;
    yard.patch(Kind::Fleet, "arena", json!({"spec": {"replicas": 4}}))
        .await;
    assert_eq!(
        names_of(&yard.settles("arena", 4, 0).await),
        names_of(&placed)
    );
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_quota_is_shown_on_the_fleet_which_fills_when_it_is_raised() {
    let yard = Yard::in_cluster().await;
    yard.kubectl("create quota few --hard pods=2")
        .await
        .unwrap();
    yard.kubectl("wait quota/few --for jsonpath={.status.hard.pods}=2")
        .await
        .unwrap();
    yard.try_create(
        Kind::Fleet,
        yard.fleet("arena", 8, yard.simulated_game().await),
    )
    .await
    .unwrap();
    let fleet = yard
        .until("arena", |fleet: &Fleet| {
            fleet.status.ready_replicas == 2 && replica_failure(fleet).is_some()
        })
        .await;
    assert!(
        replica_failure(&fleet)
            .unwrap()
            .contains("exceeded quota: few")
    );

    yard.kubectl("delete quota few").await.unwrap();
    yard.settles("arena", 8, 0).await;
    let events = yard
        .watch(
            Kind::GameServer,
            &format!("resourceVersion={}&timeoutSeconds=1", fleet.revision()),
        )
        .await;
    assert_eq!(
        events
            .iter()
            .filter(|event| event["type"] == "ADDED")
            .count(),
        6,
        "each refused server is replaced just once"
    );
    yard.until("arena", |fleet: &Fleet| replica_failure(fleet).is_none())
        .await;
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn the_disruption_budget_refuses_to_evict_a_game_unless_it_is_marked_safe() {
    let yard = Yard::in_cluster().await;
    let game = yard.simulated_game().await;
    yard.server("never", game.clone(), State::Ready).await;
    yard.allocate(json!({})).await;
    yard.server("idle", game.clone(), State::Ready).await;
    yard.server(
        "always",
        merged(game, json!({"eviction": {"safe": "Always"}})),
        State::Ready,
    )
    .await;
    let counted =
        "wait pdb/agones-gameserver-safe-to-evict-false --for jsonpath={.status.expectedPods}=2";
    eventually("the budget to count", async || yard.kubectl(counted).await).await;

    assert_eq!(yard.evict("never", Value::Null).await, Err(Some(429)));
    yard.evict("always", Value::Null).await.unwrap();
    yard.reaches("always", State::Unhealthy).await;

    // Nobody asked for this budget, so it holds only matches, until the chart adopts it.
    let mark = "annotate pdb/agones-gameserver-safe-to-evict-false helm.sh/resource-policy";
    yard.evict("idle", Value::Null).await.unwrap();
    yard.reaches("idle", State::Unhealthy).await;
    yard.kubectl(&format!("{mark}=keep")).await.unwrap();
    yard.server("held", yard.simulated_game().await, State::Ready)
        .await;
    assert_eq!(yard.evict("held", Value::Null).await, Err(Some(429)));
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_game_that_restarts_in_place_after_ready_is_unhealthy() {
    let yard = Yard::in_cluster().await;
    let spec = merged(
        yard.game(&["--no-ready"]),
        json!({"template": {"spec": {"restartPolicy": "Always"}}}),
    );
    let player = Player::on(&yard.server("one", spec, State::Scheduled).await)
        .joined()
        .await;
    player.order("CRASH").await;
    yard.kubectl(
        "wait pod/one --for jsonpath={.status.containerStatuses[0].restartCount}=1 --timeout 2m",
    )
    .await
    .unwrap();

    let player = player.joined().await;
    player.order("READY").await;
    yard.allocate(json!({})).await;
    player.order("CRASH").await;
    yard.reaches("one", State::Unhealthy).await;
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_list_may_be_as_large_as_the_chart_allows() {
    let yard = Yard::in_cluster().await;
    let with_capacity = |capacity: u32| {
        merged(
            yard.game(&[]),
            json!({"lists": {"players": {"capacity": capacity}}}),
        )
    };
    let too_large = yard
        .try_create(Kind::Fleet, yard.fleet("arena", 0, with_capacity(1501)))
        .await;
    assert_eq!(too_large.unwrap_err().code(), Some(422));
    yard.warm(yard.dev_fleet(
        "arena",
        1,
        json!({"lists": {"players": {"capacity": 1200}}}),
    ))
    .await;
    let answer = yard
        .allocate(json!({"lists": {"players": {"capacity": 1500}}}))
        .await;
    assert_eq!(answer.lists["players"].capacity, 1500);
}
