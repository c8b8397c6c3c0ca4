use fleetyard_api::kind::Kind;

use super::*;

async fn acting_with(yard: &Yard, token: &str) -> Api {
    Yard::connect(&yard.kubeconfig, |config| config.auth_info.token = Some(token.trim().into())).await
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_games_token_changes_only_the_sdks_fields_of_its_own_server() {
    let yard = Yard::in_cluster().await;
    let shell = |name: &str| json!({"name": name, "image": "localhost/busybox:1", "args": ["sleep", "600"]});
    let shells = json!({"container": "game", "health": {"disabled": true}, "template": {"spec": {"containers": [shell("game"), shell("helper")]}}});
    tokio::join!(
        yard.server("own", merged(yard.game(&[]), shells), State::Scheduled),
        yard.server("other", yard.game(&[]), State::Ready)
    );
    yard.kubectl("wait pod/own --for condition=Ready --timeout 2m").await.unwrap();

    let read_token = async |container| {
        yard.kubectl(&format!(
            "exec own -c {container} -- busybox cat /var/run/secrets/kubernetes.io/serviceaccount/token"
        ))
        .await
    };
    assert!(read_token("game").await.unwrap_err().contains("No such file"));
    let (pod, no_pod) =
        (read_token("helper").await.unwrap(), yard.kubectl("create token agones-sdk").await.unwrap());
    let (pod, no_pod) = (acting_with(&yard, &pod).await, acting_with(&yard, &no_pod).await);
    let patch = async |api: &Api, name, patch: &Value| {
        api.call::<Value>(Method::PATCH, &yard.path(Kind::GameServer, name), Some(patch))
            .await
            .err()
            .map(|failure| failure.code().unwrap())
    };

    for allowed in [
        json!({"metadata": {"labels": {"agones.dev/sdk-a": "b"}, "annotations": {"agones.dev/sdk-a": "b"}}}),
        json!({"status": {"state": "Reserved", "reservedUntil": "9999-12-31T23:59:59Z", "counters": {"rooms": {"count": 1}}}}),
    ] {
        assert_eq!(patch(&pod, "other", &allowed).await, Some(403), "{allowed}");
        assert_eq!(patch(&no_pod, "own", &allowed).await, Some(403), "{allowed}");
        assert_eq!(patch(&pod, "own", &allowed).await, None, "{allowed}");
    }
    for beyond in [
        json!({"metadata": {"labels": {names::FLEET_LABEL: "ranked"}}}),
        json!({"metadata": {"annotations": {names::DEV_ADDRESS: "192.0.2.1"}}}),
        json!({"metadata": {"finalizers": null}}),
        json!({"spec": {"health": {"periodSeconds": 99}}}),
        json!({"status": {"address": "192.0.2.1"}}),
        json!({"status": {"ports": null}}),
        json!({"status": {"state": "Starting"}}),
    ] {
        assert_eq!(patch(&pod, "own", &beyond).await, Some(403), "{beyond}");
    }
    yard.reaches("own", State::Reserved).await;
    assert_eq!(yard.get::<GameServer>("other").await.unwrap().state(), State::Ready);
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn allocating_needs_the_right_or_the_certificate_for_that_port() {
    let yard = Yard::in_cluster().await;
    let path = yard.path(Kind::GameServerAllocation, "");
    let allocate = async |api: &Api, path: &str| {
        api.call::<Value>(Method::POST, path, Some(&json!({})))
            .await
            .err()
            .map(|failure| failure.code().unwrap())
    };
    let (authority, replica) =
        (yard.secret(SYSTEM, "fleetyard-ca", "tls.crt").await, yard.replicas().await.remove(0));

    // With the API server's own certificate, a request skips its check and meets only ours.
    let read = |name: &str| std::fs::read_to_string(yard.kubeconfig.with_file_name(name)).unwrap();
    let proxy = fleetyard_tls::Credential { certificate: read("proxy.crt"), key: read("proxy.key") };
    let entry = async |entry| yard.secret("default", "allocator-client.default", entry).await;
    let matchmaker =
        fleetyard_tls::Credential { certificate: entry("tls.crt").await, key: entry("tls.key").await };
    let as_user = async |own, user: &str| {
        let api = tls_client(&address_of(&replica, 8081), "agones-controller-service", &authority, own);
        let request = http::Request::post(&path).header("X-Remote-User", user).body(b"{}".to_vec()).unwrap();
        api.client()
            .request::<Value>(request)
            .await
            .err()
            .map(|error| fleetyard_client::Failure::from(error).code().unwrap())
    };
    assert_eq!(as_user(Some(&proxy), "ann").await, Some(403));
    yard.kubectl("create role allocate --verb create --resource gameserverallocations").await.unwrap();
    yard.kubectl("create rolebinding allocate --role allocate --user ann").await.unwrap();
    eventually("the right to take effect", async || {
        when(as_user(Some(&proxy), "ann").await, Option::is_none)
    })
    .await;
    assert_eq!((as_user(None, "ann").await, as_user(Some(&matchmaker), "ann").await), (Some(401), Some(401)));

    for (own, refusal) in [(None, Some(401)), (Some(&proxy), Some(401)), (Some(&matchmaker), Some(429))] {
        assert_eq!(
            allocate(
                &tls_client(&address_of(&replica, 8443), "agones-allocator", &authority, own),
                "/gameserverallocation"
            )
            .await,
            refusal
        );
    }
    let posing_as_replica = tls_client_for(
        &address_of(&replica, 8082),
        fleetyard_tls::PeerIdentity::NAME,
        &authority,
        Some(&matchmaker),
    );
    assert_eq!(allocate(&posing_as_replica, &path).await, Some(401));

    let controller = format!("auth can-i --as system:serviceaccount:{SYSTEM}:fleetyard");
    for right in [
        "list secrets",
        "get secrets/other",
        "create pods --subresource exec",
        "patch nodes",
        "delete fleets",
    ] {
        assert!(yard.kubectl(&format!("{controller} {right}")).await.is_err(), "{right}");
    }
    yard.kubectl(&format!("{controller} create pods")).await.unwrap();
}
