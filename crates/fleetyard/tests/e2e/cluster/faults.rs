//! The control plane's worst days.

use fleetyard_api::kind::Kind;
use rustix::process::Signal;
use tokio::net::TcpStream;

use super::*;

/// The sum of the replicas' series that start with `prefix`.
async fn metric(yard: &Yard, prefix: &str) -> u64 {
    let mut sum = 0;
    for replica in yard.replicas().await {
        let (_, page) = http(
            TcpStream::connect(address_of(&replica, 8080))
                .await
                .unwrap(),
            "GET /metrics",
            "",
        )
        .await;
        sum += page
            .lines()
            .filter(|line| line.starts_with(prefix))
            .map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap())
            .sum::<u64>();
    }
    sum
}

async fn restart_etcd() {
    xtask("stop etcd").await;
    xtask("start etcd").await;
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn what_happened_during_a_restart_of_etcd_and_an_expired_watch_is_found() {
    let yard = Yard::in_cluster().await;
    yard.warm(yard.fleet("arena", 3, yard.game(&[]))).await;
    let (kept, lost) = (
        yard.allocate(json!({})).await,
        yard.allocate(json!({})).await,
    );
    let lists = async || {
        metric(
            &yard,
            r#"agones_k8s_client_http_request_duration_seconds_count{endpoint="nodes",verb="GET"}"#,
        )
        .await
    };
    let (before, replicas) = (
        lists().await,
        yard.replicas()
            .await
            .iter()
            .map(process_of)
            .collect::<Vec<_>>(),
    );

    // The replicas sleep while their watches break, and wake to an API server that has forgotten those versions.
    replicas.iter().for_each(|pid| kill(*pid, Signal::STOP));
    yard.without_api_server(restart_etcd()).await;
    yard.kubectl(&format!(
        "delete pod {} --force --grace-period 0",
        lost.game_server_name
    ))
    .await
    .unwrap();
    replicas.iter().for_each(|pid| kill(*pid, Signal::CONT));

    yard.settles("arena", 2, 1).await;
    eventually("a new list", async || {
        when(lists().await, |now| *now > before)
    })
    .await;
    restart_etcd().await;
    yard.await_api_server().await;
    yard.await_replicas(2).await;
    yard.allocate(json!({})).await;
    yard.settles("arena", 1, 2).await;
    Player::sent_to(&kept).order("still there?").await;
    assert_eq!(
        yard.replicas()
            .await
            .iter()
            .map(process_of)
            .collect::<Vec<_>>(),
        replicas
    );
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_throttled_controller_backs_off_and_gets_there() {
    let yard = Yard::in_cluster().await;
    let throttled = async || {
        metric(
            &yard,
            r#"agones_k8s_client_http_request_total{status_code="429""#,
        )
        .await
    };
    let one_at_a_time = json!({"type": "Limited", "limited": {"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}}});
    let rule = json!({
        "subjects": [{"kind": "ServiceAccount", "serviceAccount": {"name": "fleetyard", "namespace": SYSTEM}}],
        "resourceRules": [{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": [yard.namespace]}],
    });
    let schema = json!({"priorityLevelConfiguration": {"name": yard.namespace}, "matchingPrecedence": 2, "rules": [rule]});
    for (plural, spec) in [
        ("prioritylevelconfigurations", one_at_a_time),
        ("flowschemas", schema),
    ] {
        let (path, object) = (
            format!("/apis/flowcontrol.apiserver.k8s.io/v1/{plural}"),
            json!({"metadata": {"name": yard.namespace}, "spec": spec}),
        );
        yard.api
            .call::<Value>(Method::POST, &path, Some(&object))
            .await
            .unwrap();
    }
    yard.kubectl(&format!(
        "wait flowschema/{} --for condition=Dangling=False",
        yard.namespace
    ))
    .await
    .unwrap();

    let before = throttled().await;
    yard.warm(yard.fleet("arena", 12, yard.simulated_game().await))
        .await;
    yard.patch(Kind::Fleet, "arena", json!({"spec": {"replicas": 3}}))
        .await;
    yard.settles("arena", 3, 0).await;
    assert!(throttled().await > before);
    yard.kubectl(&format!(
        "delete flowschema,prioritylevelconfiguration {}",
        yard.namespace
    ))
    .await
    .unwrap();
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn rotated_tokens_are_picked_up_by_the_controller_and_the_sidecar() {
    let yard = Yard::in_cluster().await;
    yard.warm(yard.fleet("arena", 1, yard.game(&[]))).await;
    let (playing, replicas) = (
        yard.allocate(json!({})).await,
        yard.replicas()
            .await
            .iter()
            .map(process_of)
            .collect::<Vec<_>>(),
    );

    // A new account voids the old tokens, and a kubelet that starts gives every Pod a new one.
    xtask("stop kubelet").await;
    for (namespace, name) in [(SYSTEM, "fleetyard"), (&yard.namespace, "agones-sdk")] {
        let accounts = format!("/api/v1/namespaces/{namespace}/serviceaccounts");
        let old: Value = yard
            .api
            .call(Method::DELETE, &format!("{accounts}/{name}"), None)
            .await
            .unwrap();
        let new = json!({"metadata": {"name": name, "labels": old["metadata"]["labels"], "annotations": old["metadata"]["annotations"]}});
        yard.api
            .call::<Value>(Method::POST, &accounts, Some(&new))
            .await
            .unwrap();
    }
    xtask("start kubelet").await;
    // The API server remembers a token as good for ten seconds.
    tokio::time::sleep(std::time::Duration::from_secs(11)).await;

    Player::sent_to(&playing).order("LABEL token new").await;
    yard.patch(Kind::Fleet, "arena/scale", json!({"spec": {"replicas": 2}}))
        .await;
    yard.until(&playing.game_server_name, |server: &GameServer| {
        server.label("agones.dev/sdk-token") == Some("new")
    })
    .await;
    yard.settles("arena", 1, 1).await;
    yard.await_replicas(2).await;
    assert_eq!(
        yard.replicas()
            .await
            .iter()
            .map(process_of)
            .collect::<Vec<_>>(),
        replicas
    );
}
