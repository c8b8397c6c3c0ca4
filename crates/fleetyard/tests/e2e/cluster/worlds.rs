//! A world's claim keeps to one writer, whatever happens to its Pod, its node or the leader.

use fleetyard_api::kind::Kind;
use k8s_openapi::api::core::v1::Pod;

use super::process_of;
use crate::support::*;

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_world_outlasts_the_leader_and_a_forced_deletion_of_its_pod() {
    let yard = Yard::in_cluster().await;
    let operator = yard.realm(yard.game(&[])).await;
    yard.add_world(&operator, "hall", json!({})).await;
    operator.visit("hall").await.say("BUILD tower").await;
    operator.put_to_sleep("hall").await;
    assert!(yard.list::<Pod>("").await.is_empty());
    let first = operator.join("hall", "ann").await;

    let (leader, replicas) = (yard.lease_holder().await.unwrap(), yard.replicas().await);
    let leader = replicas
        .iter()
        .find(|replica| leader.starts_with(replica.name()))
        .unwrap();
    kill(process_of(leader), rustix::process::Signal::KILL);
    yard.await_replicas(replicas.len()).await;
    let join = async || {
        let body = json!({"players": ["ann"], "wait": "3m"}).to_string();
        let joined = eventually("a join", async || {
            when(
                operator
                    .try_text("POST /worlds/hall/players", body.clone())
                    .await?,
                |(status, _)| *status == 200,
            )
        });
        joined.await.1.parse::<Value>().unwrap()
    };
    assert_eq!(join().await["id"], first["id"]);

    // A game that hangs keeps the example's own lock until the kubelet kills it, and a second one would fail on that.
    Player::in_match(&first).order("HANG").await;
    let server = first["server"].as_str().unwrap();
    yard.kubectl(&format!(
        "delete pod {server} --force --grace-period=0 --wait=false"
    ))
    .await
    .unwrap();
    assert_eq!(
        operator.ended(first["id"].as_str().unwrap()).await["outcome"],
        "lost"
    );
    assert_eq!(
        Player::in_match(&join().await).say("LOOK").await,
        "BUILT: tower"
    );
    assert_eq!(yard.get::<World>("hall").await.unwrap().status.failures, 1);
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_world_leaves_a_node_that_is_drained_and_waits_on_one_that_is_lost() {
    let yard = Yard::in_cluster().await;
    let operator = yard.realm(yard.simulated_game().await).await;
    yard.provide_volume("town").await;
    yard.create(
        Kind::World,
        "town",
        json!({"fleet": "realm", "alwaysAwake": true, "notice": "1s"}),
    )
    .await;
    let node_of = |found: Value| found["node"].as_str().unwrap().to_owned();
    let first = node_of(operator.join("town", "ann").await);
    yard.kubectl(&format!(
        "drain {first} --delete-emptydir-data --timeout 3m"
    ))
    .await
    .unwrap();
    let found = operator.join("town", "ann").await;
    let second = node_of(found.clone());
    assert_ne!(first, second);
    yard.kubectl(&format!("uncordon {first}")).await.unwrap();

    // No kubelet answers for this Pod any more.
    let server = found["server"].as_str().unwrap();
    yard.kubectl(&format!("label pod {server} simulated/manual=true"))
        .await
        .unwrap();
    yard.kubectl(&format!("cordon {second}")).await.unwrap();
    yard.set_status(
        &format!("nodes/{second}"),
        json!({"conditions": [{"type": "Ready", "status": "Unknown"}]}),
    )
    .await;
    yard.kubectl(&format!(
        "delete pod {server} --force --grace-period=0 --wait=false"
    ))
    .await
    .unwrap();
    let message = yard
        .world_is("town", WorldState::Waiting)
        .await
        .status
        .message;
    assert!(
        message.contains(&format!("{second} cannot be reached")),
        "{message}"
    );
    let party = json!({"players": ["ann"], "wait": "3s"});
    assert_eq!(
        operator.refused("POST /worlds/town/players", party).await,
        "503 world_not_awake"
    );
    assert_eq!(
        names_of(&yard.list::<Pod>("").await),
        [server.into()].into()
    );

    yard.cli(&["world", "release", "town"]).await.unwrap();
    assert_eq!(node_of(operator.join("town", "ann").await), first);
}
