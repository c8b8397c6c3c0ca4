//! A cluster that says no, or is slow to say yes.

use fleetyard_api::kind::Kind;
use tokio::{net::TcpListener, time::Instant};

use super::*;

impl Yard {
    /// How many creations of GameServers the API server has refused, by its own count.
    async fn refused_creations(&self) -> u64 {
        let page = self.kubectl("get --raw /metrics").await.unwrap();
        let labels = ["apiserver_request_total{code=\"403\"", "resource=\"gameservers\"", "verb=\"POST\""];
        let series = page.lines().filter(|line| labels.iter().all(|label| line.contains(label)));
        series.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
    }
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_quota_is_asked_seldom_and_its_end_is_noticed() {
    let yard = Yard::in_cluster().await;
    yard.kubectl("create quota one --hard count/gameservers.agones.dev=1").await.unwrap();
    let counted = r#"{"status":{"hard":{"count/gameservers.agones.dev":"1"},"used":{"count/gameservers.agones.dev":"0"}}}"#;
    // The controller manager can take minutes to start counting a new kind.
    yard.kubectl(&format!("patch quota one --subresource status --type merge -p {counted}")).await.unwrap();
    yard.try_create(Kind::Fleet, yard.dev_fleet("arena", 5, json!({}))).await.unwrap();
    yard.until("arena", |fleet: &Fleet| replica_failure(fleet).is_some_and(|why| why.contains("quota")))
        .await;

    let (began, before) = (Instant::now(), yard.refused_creations().await);
    let more = eventually("more attempts", async || {
        when(yard.refused_creations().await - before, |more| *more >= 3)
    })
    .await;
    assert!(more <= began.elapsed().as_secs() + 1, "{more} attempts in {:?}", began.elapsed());
    yard.kubectl("delete quota one").await.unwrap();
    yard.settles("arena", 5, 0).await;
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_pod_is_made_though_someone_elses_webhook_hangs() {
    let yard = Yard::in_cluster().await;
    let silent = TcpListener::bind((yard.own_address(), 0)).await.unwrap();
    let path = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";
    let webhook = json!({
        "name": "silent.studio.example", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "failurePolicy": "Ignore", "timeoutSeconds": 12,
        "clientConfig": {"url": format!("https://{}", silent.local_addr().unwrap())},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": yard.namespace}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}],
    });
    let configuration = json!({"metadata": {"name": yard.namespace}, "webhooks": [webhook]});
    yard.api.call::<Value>(Method::POST, path, Some(&configuration)).await.unwrap();
    let game = yard.simulated_game().await;
    let (called, _) =
        tokio::join!(tokio::time::timeout(PATIENCE, silent.accept()), yard.server("one", game, State::Ready));
    assert!(called.is_ok());
    yard.api.call::<Value>(Method::DELETE, &format!("{path}/{}", yard.namespace), None).await.unwrap();
}
