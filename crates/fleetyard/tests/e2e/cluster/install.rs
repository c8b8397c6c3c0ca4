use super::*;

async fn an_unrelated_namespace_can_be_deleted(yard: &Yard) {
    let name = format!("{}-{}", yard.namespace, fastrand::u16(..));
    yard.kubectl(&format!("create namespace {name}"))
        .await
        .unwrap();
    yard.kubectl(&format!("delete namespace {name} --timeout 3m"))
        .await
        .unwrap();
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn uninstalling_leaves_matches_and_the_plain_yaml_takes_them_on() {
    let yard = Yard::in_namespace("default".into()).await;
    an_unrelated_namespace_can_be_deleted(&yard).await;
    yard.scale_replicas(1).await;
    an_unrelated_namespace_can_be_deleted(&yard).await;
    yard.cli(&["apply", "examples/kubernetes"]).await.unwrap();
    yard.settles("example", 2, 0).await;
    let player = Player {
        address: yard
            .cli(&["allocate", "example"])
            .await
            .unwrap()
            .trim()
            .into(),
    };
    let kept = async || {
        let account = yard
            .kubectl("get serviceaccount/agones-sdk crd/gameservers.agones.dev -o jsonpath={.items[*].metadata.uid}")
            .await
            .unwrap();
        account
            + &yard
                .system(
                    "get service/agones-allocator secret/allocator-tls -o jsonpath={.items[*].metadata.uid}",
                )
                .await
    };
    let before = kept().await;

    helm("uninstall fleetyard").await;
    yard.await_replicas(0).await;
    an_unrelated_namespace_can_be_deleted(&yard).await;
    player.order("LABEL still playing").await;

    // Its objects name their own namespaces, which kubectl's flag would contradict.
    let mut apply = Command::new("kubectl");
    apply.args(["apply", "-f", "deploy/"]).current_dir(ROOT);
    run(apply).await.unwrap();
    yard.await_replicas(2).await;
    assert_eq!(
        yard.list::<GameServer>("agones.dev/sdk-still=playing")
            .await[0]
            .state(),
        State::Allocated
    );
    player.order("EXIT").await;
    yard.settles("example", 2, 0).await;

    // As a GitOps tool would, with what a cluster needs whose API server cannot reach Pods.
    let values = "hostNetwork=true,replicas=1,drainSeconds=1,ports.http=18080,ports.webhooks=18081,allocator.service.nodePort=30443";
    let mut render = Command::new("sh");
    let script = format!(
        "helm template fleetyard charts/fleetyard --namespace {SYSTEM} --kube-version 1.34 --set {values} | kubectl apply -f -"
    );
    render.args(["-ec", &script]).current_dir(ROOT);
    run(render).await.unwrap();
    yard.system("rollout status deployment/fleetyard --timeout 3m")
        .await;
    yard.await_replicas(1).await;
    assert_eq!(
        address_of(&yard.replicas().await[0], 0),
        format!("{}:0", yard.own_address())
    );
    assert_eq!(
        yard.system("get service/agones-allocator -o jsonpath={.spec.ports[0].nodePort}")
            .await,
        "30443"
    );
    yard.system("delete deployment/fleetyard").await;
    yard.kubectl("annotate serviceaccount/agones-sdk studio.example/role=games")
        .await
        .unwrap();

    helm("install fleetyard charts/fleetyard --values xtask/test-values.yaml --take-ownership --force-conflicts").await;
    yard.system("rollout status deployment/fleetyard --timeout 3m")
        .await;
    yard.await_replicas(2).await;
    assert_eq!(kept().await, before);
    assert!(
        yard.kubectl("get serviceaccount/agones-sdk -o yaml")
            .await
            .unwrap()
            .contains("studio.example/role")
    );
}
