use std::{cell::RefCell, collections::BTreeSet, fs, time::Duration};

use fleetyard_api::kind::Kind;
use fleetyard_client::Failure;
use futures::{StreamExt, stream::FuturesUnordered};
use rustix::process::Signal;
use tokio::time::{Instant, interval, sleep};

use super::*;

/// Starts a call every 100 ms, whatever became of the last, until `disturbance` is over.
async fn stream_during<F: Future>(
    disturbance: impl Future<Output = ()>,
    call: impl Fn() -> F,
) -> Vec<F::Output> {
    let (mut disturbance, mut ticks) = (
        std::pin::pin!(disturbance),
        interval(Duration::from_millis(100)),
    );
    let (mut calls, mut outcomes) = (FuturesUnordered::new(), Vec::new());
    loop {
        tokio::select! {
            () = &mut disturbance => break,
            _ = ticks.tick() => calls.push(call()),
            Some(outcome) = calls.next() => outcomes.push(outcome),
        }
    }
    outcomes.extend(calls.collect::<Vec<_>>().await);
    outcomes
}

async fn through_service(yard: &Yard, matchmaker: &Api) -> Result<String, Failure> {
    let answer: Value = matchmaker
        .call(
            Method::POST,
            "/gameserverallocation",
            Some(&json!({"namespace": yard.namespace})),
        )
        .await?;
    Ok(answer["gameServerName"].as_str().unwrap().into())
}

async fn through_resource(yard: &Yard) -> Result<String, Failure> {
    let answer = yard.try_allocate(json!({})).await?;
    assert_eq!(answer.state, AllocationState::Allocated);
    Ok(answer.game_server_name)
}

fn assert_distinct<'a>(names: impl Iterator<Item = &'a String>) {
    let names: Vec<_> = names.collect();
    assert_eq!(
        names.iter().collect::<BTreeSet<_>>().len(),
        names.len(),
        "a server was given twice"
    );
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn pods_lost_while_the_controller_was_stopped_are_found_at_once() {
    let yard = Yard::in_cluster().await;
    yard.warm(yard.fleet("arena", 3, yard.game(&[]))).await;
    let (lost_match, kept_match) = (
        yard.allocate(json!({})).await,
        yard.allocate(json!({})).await,
    );
    let lost = [
        lost_match.game_server_name,
        yard.settles("arena", 1, 2).await[0].name().into(),
    ];
    yard.scale_replicas(0).await;
    assert_eq!(
        yard.lease_holder().await,
        None,
        "the Lease is handed over on SIGTERM"
    );
    yard.kubectl(&format!(
        "delete pods {} {} --force --grace-period 0",
        lost[0], lost[1]
    ))
    .await
    .unwrap();

    let (unhealthy_at, before) = (
        RefCell::new(std::collections::BTreeMap::new()),
        yard.get::<Fleet>("arena").await.unwrap().revision(),
    );
    let scope = Scope::namespace(&yard.namespace);
    let note_verdicts = yard.api.follow::<GameServer>(
        &scope,
        |_| {},
        |update| {
            if let fleetyard_client::Update::Applied(server) = update
                && server.state() == State::Unhealthy
                && server.revision() > before
            {
                unhealthy_at
                    .borrow_mut()
                    .entry(server.name().to_owned())
                    .or_insert_with(jiff::Timestamp::now);
            }
        },
    );
    let come_back = async {
        yard.scale_replicas(2).await;
        eventually("both verdicts", async || {
            when(unhealthy_at.borrow().len(), |count| *count == 2)
        })
        .await;
    };
    let any_server = || {
        yard.try_allocate(
            json!({"scheduling": "Distributed", "selectors": [{}, {"gameServerState": "Allocated"}]}),
        )
    };
    let answers = tokio::select! {
        answers = stream_during(come_back, any_server) => answers,
        never = note_verdicts => never,
    };
    assert!(
        answers
            .iter()
            .flatten()
            .all(|answer| !lost.contains(&answer.game_server_name))
    );
    assert_eq!(
        unhealthy_at.borrow().keys().collect::<BTreeSet<_>>(),
        lost.iter().collect()
    );

    // Reported, not asserted: how long it takes depends on the machine.
    let lease = yard
        .api
        .get::<Lease>(&Key::new(SYSTEM, "fleetyard"))
        .await
        .unwrap()
        .unwrap();
    let returned = lease.spec.unwrap().acquire_time.unwrap().0;
    println!(
        "Unhealthy {:#} after the Lease was taken",
        unhealthy_at
            .borrow()
            .values()
            .max()
            .unwrap()
            .duration_since(returned)
    );

    yard.until("arena", |fleet: &Fleet| {
        fleet.status.ready_replicas + fleet.status.allocated_replicas == 3
            && fleet.status.replicas == 3
    })
    .await;
    yard.gone::<GameServer>(&lost[0]).await;
    Player::sent_to(&kept_match).order("still there?").await;
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn an_upgrade_fails_no_allocation_and_no_admission() {
    let yard = Yard::in_cluster().await;
    yard.warm(yard.dev_fleet("plenty", 500, json!({}))).await;
    let (before, matchmaker) = (
        names_of(&yard.replicas().await),
        yard.matchmaker(&yard.allocator_address().await).await,
    );
    let upgrade = async {
        helm(&format!("upgrade fleetyard charts/fleetyard --reuse-values --force-conflicts --set-string podAnnotations.upgrade={}", fastrand::u32(..))).await;
        eventually("new replicas", async || {
            when(names_of(&yard.replicas().await), |now| {
                now.is_disjoint(&before)
            })
        })
        .await;
    };
    let (rehearsal, fleet) = (
        format!("{}?dryRun=All", yard.path(Kind::Fleet, "")),
        yard.fleet("dry", 1, yard.game(&[])),
    );
    let allocate = || async {
        let name = if fastrand::bool() {
            through_resource(&yard).await
        } else {
            through_service(&yard, &matchmaker).await
        }?;
        yard.api
            .call::<Value>(Method::POST, &rehearsal, Some(&fleet))
            .await
            .map(|_| name)
    };
    let outcomes = stream_during(upgrade, allocate).await;
    assert_eq!(
        outcomes
            .iter()
            .filter_map(|outcome| outcome.as_ref().err().map(Failure::to_string))
            .collect::<Vec<_>>(),
        [""; 0]
    );
    assert_distinct(outcomes.iter().flatten());
    println!("{} allocations", outcomes.len());
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn killing_the_leader_fails_only_what_was_sent_to_it() {
    let yard = Yard::in_cluster().await;
    yard.warm(yard.dev_fleet("plenty", 400, json!({}))).await;
    let holder = yard.lease_holder().await.unwrap();
    let (leader, follower): (Vec<_>, Vec<_>) = yard
        .replicas()
        .await
        .into_iter()
        .partition(|pod| holder.starts_with(pod.name()));
    let matchmaker = yard.matchmaker(&address_of(&follower[0], 8443)).await;

    let pid = process_of(&leader[0]);
    let dead_at = RefCell::new(None);
    let crash = async {
        yard.until("plenty", |fleet: &Fleet| {
            fleet.status.allocated_replicas >= 10
        })
        .await;
        kill(pid, Signal::KILL);
        // Its sockets stay open until its last thread has ended, and only then can it be reaped.
        eventually("it to die", async || {
            when(fs::exists(format!("/proc/{pid}")).unwrap(), |lives| !lives)
        })
        .await;
        dead_at.replace(Some(Instant::now()));
        // Someone leads again once the Fleet grows.
        let grow = json!({"spec": {"replicas": 401}});
        yard.patch(Kind::Fleet, "plenty/scale", grow).await;
        yard.until("plenty", |fleet: &Fleet| fleet.status.replicas == 401)
            .await;
        yard.await_replicas(2).await;
    };
    let allocate = || async {
        (
            Instant::now(),
            tokio::join!(through_service(&yard, &matchmaker), through_resource(&yard)),
        )
    };
    let outcomes = stream_during(crash, allocate).await;

    let (leader_ip, mut refused) = (address_of(&leader[0], 8081), 0);
    for (_, (by_follower, by_api_server)) in outcomes
        .iter()
        .filter(|(began, _)| Some(*began) > *dead_at.borrow())
    {
        assert!(by_follower.is_ok(), "{by_follower:?}");
        // The API server keeps choosing the dead Pod until the kubelet has reported it. Whether it dials
        // or uses a connection that it already had, its error names the Pod's address.
        if let Err(failure) = by_api_server {
            let failure = failure.to_string();
            assert!(
                failure.contains("error trying to reach service")
                    && failure.contains(&format!("{leader_ip}: ")),
                "{failure}"
            );
            refused += 1;
        }
    }
    assert_distinct(outcomes.iter().flat_map(|(_, (a, b))| [a, b]).flatten());
    println!(
        "{} allocations; the API server sent {refused} to the dead Pod",
        2 * outcomes.len()
    );
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_minute_without_the_api_server_ends_no_match() {
    let yard = Yard::in_cluster().await;
    let spec = merged(yard.game(&[]), json!({"health": {"failureThreshold": 3}}));
    yard.warm(yard.fleet("arena", 4, spec)).await;
    let mut players = Vec::new();
    for _ in 0..3 {
        players.push(Player::sent_to(&yard.allocate(json!({})).await));
    }
    let restarts = async || {
        yard.replicas()
            .await
            .iter()
            .map(|pod| json!(pod)["status"]["containerStatuses"][0]["restartCount"].clone())
            .collect::<Vec<_>>()
    };
    let restarts_before = restarts().await;

    let outage = async {
        players[1].order("EXIT").await;
        players[2].order("READY").await;
        players[0].order("LABEL set while-down").await;
        // The length of the outage is what is being tested.
        sleep(Duration::from_mins(1)).await;
    };
    let replies = yard
        .without_api_server(stream_during(outage, || {
            players[0].try_say("still there?", PATIENCE)
        }))
        .await;

    assert!(replies.iter().all(Result::is_ok));
    yard.settles("arena", 3, 1).await;
    eventually("the label", async || {
        when(players[0].view().await, |view| {
            view["object_meta"]["labels"]["agones.dev/sdk-set"] == "while-down"
        })
    })
    .await;
    yard.await_replicas(2).await;
    yard.allocate(json!({})).await;
    assert_eq!(restarts().await, restarts_before);
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn an_id_holds_across_replicas_and_a_wait_across_a_change_of_leader() {
    let yard = Yard::in_cluster().await;
    yard.warm(yard.dev_fleet("plenty", 5, json!({}))).await;
    let request = merged(
        json!({"namespace": yard.namespace}),
        option("request-id", "match 7"),
    );
    let ask_every_replica = async || {
        let mut replicas = Vec::new();
        for replica in yard.replicas().await {
            replicas.push(yard.matchmaker(&address_of(&replica, 8443)).await);
        }
        let calls =
            replicas.iter().cycle().take(20).map(|api| {
                api.call::<Value>(Method::POST, "/gameserverallocation", Some(&request))
            });
        futures::future::join_all(calls)
            .await
            .into_iter()
            .map(|answer| answer.unwrap()["gameServerName"].to_string())
            .collect::<BTreeSet<_>>()
    };
    let first = ask_every_replica().await;
    assert_eq!(first.len(), 1);

    // The request goes to the replica that stays, and waits on the one that leaves.
    let leader = yard.lease_holder().await.unwrap();
    let (leaving, staying): (Vec<_>, Vec<_>) = yard
        .replicas()
        .await
        .into_iter()
        .partition(|pod| leader.starts_with(pod.name()));
    yard.warm(yard.fleet("late", 0, yard.game(&["--no-ready"])))
        .await;
    yard.keep_buffer("late", 1, option("sleep-after", "0s"))
        .await;
    let late = json!({"namespace": yard.namespace, "gameServerSelectors": [{"matchLabels": {names::FLEET_LABEL: "late"}}]});
    let (late, follower) = (
        merged(late, option("wait", "4m")),
        yard.matchmaker(&address_of(&staying[0], 8443))
            .await
            .waiting(PATIENCE),
    );
    let hand_over = async {
        yard.sized("late", 1).await;
        yard.system(&format!("delete pod {}", leaving[0].name()))
            .await;
        yard.patch(
            Kind::Fleet,
            "late",
            json!({"spec": {"template": {"spec": yard.game(&[])}}}),
        )
        .await;
    };
    let (answer, ()) = tokio::join!(
        follower.call::<Value>(Method::POST, "/gameserverallocation", Some(&late)),
        hand_over
    );
    assert!(
        answer.unwrap()["gameServerName"]
            .as_str()
            .unwrap()
            .starts_with("late-")
    );

    yard.await_replicas(2).await;
    assert_eq!(ask_every_replica().await, first);
    let cut_short = format!("{}?timeout=6s", yard.path(Kind::GameServerAllocation, ""));
    let nothing = merged(
        json!({"spec": {"required": {"matchLabels": {"no": "server"}}}}),
        option("wait", "1h"),
    );
    let answer: Value = yard
        .api
        .call(Method::POST, &cut_short, Some(&nothing))
        .await
        .unwrap();
    assert_eq!(
        answer["status"]["state"], "UnAllocated",
        "the API server's time limit caps the wait"
    );
}
