//! A cluster that says no, or is slow to say yes.

use std::net::SocketAddr;

use fleetyard_api::kind::Kind;
use tokio::{
    net::{TcpListener, TcpSocket},
    time::Instant,
};

use super::*;

const WEBHOOKS: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

impl Yard {
    /// How many creations of `resource` the API server has answered with `code`, by its own count.
    async fn refused_creations(&self, resource: &str, code: u16) -> u64 {
        let page = self.kubectl("get --raw /metrics").await.unwrap();
        let labels = [
            format!("apiserver_request_total{{code=\"{code}\""),
            format!("resource=\"{resource}\""),
            "verb=\"POST\"".into(),
        ];
        let series = page
            .lines()
            .filter(|line| labels.iter().all(|label| line.contains(label)));
        series
            .map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap())
            .sum()
    }

    /// Sees three more attempts, which must have come at under one a second.
    async fn is_asked_seldom(&self, resource: &str, code: u16) {
        let (began, before) = (Instant::now(), self.refused_creations(resource, code).await);
        let more = eventually("more attempts", async || {
            when(
                self.refused_creations(resource, code).await - before,
                |more| *more >= 3,
            )
        })
        .await;
        assert!(
            more <= began.elapsed().as_secs() + 1,
            "{more} attempts in {:?}",
            began.elapsed()
        );
    }

    /// Someone else's webhook at `address`, for the creation of `resource` in this namespace.
    async fn add_webhook(&self, address: SocketAddr, resource: &str, failure_policy: &str) {
        let webhook = json!({
            "name": "other.studio.example", "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "failurePolicy": failure_policy, "timeoutSeconds": 12,
            "clientConfig": {"url": format!("https://{address}")},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": self.namespace}},
            "rules": [{"apiGroups": ["*"], "apiVersions": ["v1"], "resources": [resource], "operations": ["CREATE"]}],
        });
        let configuration = json!({"metadata": {"name": format!("{}-{resource}", self.namespace)}, "webhooks": [webhook]});
        self.api
            .call::<Value>(Method::POST, WEBHOOKS, Some(&configuration))
            .await
            .unwrap();
    }

    async fn remove_webhook(&self, resource: &str) {
        let path = format!("{WEBHOOKS}/{}-{resource}", self.namespace);
        self.api
            .call::<Value>(Method::DELETE, &path, None)
            .await
            .unwrap();
    }
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_quota_is_asked_seldom_and_its_end_is_noticed() {
    let yard = Yard::in_cluster().await;
    yard.kubectl("create quota one --hard count/gameservers.agones.dev=1")
        .await
        .unwrap();
    let counted = r#"{"status":{"hard":{"count/gameservers.agones.dev":"1"},"used":{"count/gameservers.agones.dev":"0"}}}"#;
    // The controller manager can take minutes to start counting a new kind.
    yard.kubectl(&format!(
        "patch quota one --subresource status --type merge -p {counted}"
    ))
    .await
    .unwrap();
    yard.try_create(Kind::Fleet, yard.dev_fleet("arena", 5, json!({})))
        .await
        .unwrap();
    yard.until("arena", |fleet: &Fleet| {
        replica_failure(fleet).is_some_and(|why| why.contains("quota"))
    })
    .await;
    yard.is_asked_seldom("gameservers", 403).await;
    yard.kubectl("delete quota one").await.unwrap();
    yard.settles("arena", 5, 0).await;
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_pod_is_made_though_someone_elses_webhook_hangs() {
    let yard = Yard::in_cluster().await;
    let silent = TcpListener::bind((yard.own_address(), 0)).await.unwrap();
    yard.add_webhook(silent.local_addr().unwrap(), "pods", "Ignore")
        .await;
    let game = yard.simulated_game().await;
    let (called, _) = tokio::join!(
        tokio::time::timeout(PATIENCE, silent.accept()),
        yard.server("one", game, State::Ready)
    );
    assert!(called.is_ok());
    yard.remove_webhook("pods").await;
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_webhook_that_is_down_is_asked_seldom_whatever_it_guards() {
    let yard = Yard::in_cluster().await;
    let game = yard.simulated_game().await;
    // A socket that is bound and does not listen refuses every connection.
    let closed = TcpSocket::new_v4().unwrap();
    closed
        .bind(SocketAddr::new(yard.own_address().parse().unwrap(), 0))
        .unwrap();
    let resources = ["pods", "gameservers", "gameserversets"];
    for resource in resources {
        yard.add_webhook(closed.local_addr().unwrap(), resource, "Fail")
            .await;
    }
    let trial = merged(
        yard.fleet("trial", 0, game.clone()),
        json!({"apiVersion": "agones.dev/v1", "kind": "GameServerSet"}),
    );
    let sets = format!(
        "/apis/agones.dev/v1/namespaces/{}/gameserversets?dryRun=All",
        yard.namespace
    );
    eventually("the last webhook to count", async || {
        let answer = yard
            .api
            .call::<Value>(Method::POST, &sets, Some(&trial))
            .await;
        when(format!("{answer:?}"), |answer| {
            answer.contains("other.studio.example")
        })
    })
    .await;

    yard.try_create(Kind::Fleet, yard.fleet("arena", 5, game))
        .await
        .unwrap();
    assert!(
        yard.event("arena", "FailedCreate")
            .await
            .contains("other.studio.example")
    );
    for resource in resources.into_iter().rev() {
        // The first attempts come together.
        let first = if resource == "gameserversets" { 1 } else { 5 };
        eventually("the first attempts", async || {
            when(yard.refused_creations(resource, 500).await, |refused| {
                *refused >= first
            })
        })
        .await;
        yard.is_asked_seldom(resource, 500).await;
        yard.remove_webhook(resource).await;
    }
    yard.settles("arena", 5, 0).await;
}
