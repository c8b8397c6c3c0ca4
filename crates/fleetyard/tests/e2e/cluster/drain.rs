use fleetyard_api::kind::Kind;

use super::*;

fn evictable(fleet: Value) -> Value {
    merged(
        fleet,
        json!({"spec": {"template": option("evict-when-idle", "true")}}),
    )
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_cordoned_node_loses_its_idle_servers_only_once_they_are_replaced() {
    let yard = Yard::in_cluster().await;
    let game = yard.simulated_game().await;
    yard.kubectl("cordon simulated-2").await.unwrap();
    yard.warm(yard.fleet("arena", 4, game)).await;
    let playing = yard.allocate(json!({})).await;
    let idle = names_of(&yard.settles("arena", 3, 1).await);

    yard.kubectl("cordon simulated-1").await.unwrap();
    yard.until("arena", |fleet: &Fleet| {
        fleet
            .status
            .condition("Progressing")
            .is_some_and(|it| it.message.contains("no node can take"))
    })
    .await;
    assert_eq!(
        yard.try_allocate(json!({})).await.unwrap().state,
        AllocationState::UnAllocated
    );
    for name in &idle {
        assert_eq!(
            yard.get::<GameServer>(name).await.unwrap().state(),
            State::Ready
        );
    }

    yard.kubectl("uncordon simulated-2").await.unwrap();
    eventually("the move", async || {
        when(yard.settles("arena", 3, 1).await, |ready| {
            ready
                .iter()
                .all(|server| server.status.node_name == "simulated-2")
        })
    })
    .await;
    assert!(
        yard.get::<GameServer>(&playing.game_server_name)
            .await
            .unwrap()
            .is_busy()
    );
}

/// The disruption budget follows an allocation too late for this, so it is the webhook that protects.
#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn an_eviction_that_races_an_allocation_never_ends_a_match() {
    let yard = Yard::in_cluster().await;
    let servers = yard
        .warm(evictable(yard.fleet(
            "arena",
            20,
            yard.simulated_game().await,
        )))
        .await;
    let first = yard.allocate(json!({})).await.game_server_name;
    assert_eq!(yard.evict(&first, Value::Null).await, Err(Some(429)));
    let spared = servers
        .iter()
        .find(|server| server.name() != first)
        .unwrap()
        .name();
    yard.evict(spared, json!({"dryRun": ["All"]}))
        .await
        .unwrap();
    assert_eq!(
        yard.get::<GameServer>(spared).await.unwrap().state(),
        State::Ready
    );

    let evictions = futures::future::join_all(
        servers
            .iter()
            .map(|server| yard.evict(server.name(), Value::Null)),
    );
    let allocations = futures::future::join_all(
        (0..10).map(|_| yard.wait_for(json!({"scheduling": "Distributed"}))),
    );
    let (evicted, matches) = tokio::join!(evictions, allocations);
    for (server, outcome) in servers.iter().zip(evicted) {
        let is_match = server.name() == first
            || matches
                .iter()
                .any(|answer| answer.game_server_name == server.name());
        assert_eq!(outcome, if is_match { Err(Some(429)) } else { Ok(()) });
        if is_match {
            assert!(!yard.get::<Pod>(server.name()).await.unwrap().is_deleting());
        } else {
            yard.gone::<Pod>(server.name()).await;
        }
    }
    yard.settles("arena", 9, 11).await;
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn kubectl_drain_waits_for_the_match_and_kubectl_wait_sees_the_conditions() {
    let yard = Yard::in_cluster().await;
    let game = yard.simulated_game().await;
    yard.kubectl("cordon simulated-2").await.unwrap();
    yard.try_create(Kind::Fleet, evictable(yard.fleet("arena", 3, game)))
        .await
        .unwrap();
    yard.kubectl("wait fleet/arena --for condition=Ready --timeout 3m")
        .await
        .unwrap();
    let playing = yard.allocate(json!({})).await.game_server_name;
    yard.kubectl("uncordon simulated-2").await.unwrap();

    let play = async {
        let on_drained = |servers: &Vec<GameServer>| {
            servers
                .iter()
                .filter(|server| server.status.node_name == "simulated-1")
                .count()
        };
        eventually("the idle servers to leave", async || {
            when(yard.settles("arena", 2, 1).await, |ready| {
                on_drained(ready) == 0
            })
        })
        .await;
        assert!(!yard.get::<Pod>(&playing).await.unwrap().is_deleting());
        yard.patch(
            Kind::GameServer,
            &playing,
            json!({"status": {"state": "Shutdown"}}),
        )
        .await;
    };
    tokio::join!(
        yard.kubectl("drain simulated-1 --delete-emptydir-data"),
        play
    )
    .0
    .unwrap();
    yard.settles("arena", 3, 0).await;
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_missing_image_holds_the_rollout_and_is_named() {
    let yard = Yard::in_cluster().await;
    let before = names_of(&yard.warm(yard.fleet("arena", 2, yard.game(&[]))).await);
    let mut game = yard.game(&[]);
    game["template"]["spec"]["containers"] =
        json!([{"name": "game", "image": "localhost/missing:1", "imagePullPolicy": "Never"}]);
    yard.patch(
        Kind::Fleet,
        "arena",
        json!({"spec": {"template": {"spec": game}}}),
    )
    .await;

    yard.until("arena", |fleet: &Fleet| {
        fleet
            .status
            .condition("Progressing")
            .is_some_and(|it| it.message.contains("ErrImageNeverPull"))
    })
    .await;
    let mut ready = yard.list::<GameServer>("").await;
    ready.retain(|server| server.state() == State::Ready);
    assert_eq!(names_of(&ready), before);
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_hint_makes_a_node_the_last_choice_and_a_removal_drains_it() {
    let yard = Yard::in_cluster().await;
    let game = yard.simulated_game().await;
    yard.kubectl("cordon simulated-2").await.unwrap();
    yard.warm(yard.fleet("arena", 3, game)).await;
    let playing = yard.allocate(json!({})).await.game_server_name;
    let is_told = |server: &GameServer| server.annotation(names::NODE_DRAINING).is_some();
    let on_second = |ready: &Vec<GameServer>| {
        ready
            .iter()
            .filter(|it| it.status.node_name == "simulated-2")
            .count()
    };

    yard.kubectl("uncordon simulated-2").await.unwrap();
    yard.kubectl(
        "taint node simulated-1 full=yes:NoSchedule DeletionCandidateOfClusterAutoscaler=1:PreferNoSchedule",
    )
    .await
    .unwrap();
    yard.patch(Kind::Fleet, "arena", json!({"spec": {"replicas": 4}}))
        .await;
    assert_eq!(on_second(&yard.settles("arena", 3, 1).await), 1);
    assert_eq!(yard.allocate(json!({})).await.node_name, "simulated-2");
    assert!(!is_told(&yard.get(&playing).await.unwrap()));

    yard.kubectl("taint node simulated-1 karpenter.sh/disrupted:NoSchedule")
        .await
        .unwrap();
    yard.until(&playing, is_told).await;
    eventually("the move", async || {
        when(yard.settles("arena", 2, 2).await, |ready| {
            on_second(ready) == 2
        })
    })
    .await;
    yard.kubectl("taint node simulated-1 karpenter.sh/disrupted-")
        .await
        .unwrap();
    yard.until(&playing, |server: &GameServer| !is_told(server))
        .await;
    yard.kubectl("taint node simulated-1 studio.example/retiring:NoSchedule")
        .await
        .unwrap();
    assert!(yard.until(&playing, is_told).await.is_busy());
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_namespace_that_was_prepared_by_hand_gets_a_budget_and_keeps_it() {
    const BUDGET: &str = "poddisruptionbudget/agones-gameserver-safe-to-evict-false";
    let yard = Yard::in_cluster().await;
    yard.warm(yard.fleet("arena", 1, yard.simulated_game().await))
        .await;
    let playing = yard.allocate(json!({})).await.game_server_name;
    for _ in 0..2 {
        eventually("the budget", async || {
            yard.kubectl(&format!("get {BUDGET}")).await
        })
        .await;
        // The webhook lets this Pod through, as it would any if Fleetyard were down.
        eventually("the budget to count", async || {
            when(
                yard.evict(&playing, json!({"dryRun": ["All"]})).await.err(),
                |code| *code == Some(Some(429)),
            )
        })
        .await;
        yard.kubectl(&format!("delete {BUDGET} --wait=false"))
            .await
            .unwrap();
    }
    assert_eq!(
        yard.get::<Pod>(&playing)
            .await
            .unwrap()
            .annotation("karpenter.sh/do-not-disrupt"),
        Some("true")
    );
}
