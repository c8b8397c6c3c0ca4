use fleetyard_api::kind::Kind;

use super::*;

async fn acting_with(yard: &Yard, token: &str) -> Api {
    Yard::connect(&yard.kubeconfig, |config| {
        config.auth_info.token = Some(token.trim().into())
    })
    .await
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
    yard.kubectl("wait pod/own --for condition=Ready --timeout 2m")
        .await
        .unwrap();

    let read_token = async |container| {
        yard.kubectl(&format!(
            "exec own -c {container} -- busybox cat /var/run/secrets/kubernetes.io/serviceaccount/token"
        ))
        .await
    };
    for container in ["game", "helper"] {
        assert!(
            read_token(container)
                .await
                .unwrap_err()
                .contains("No such file"),
            "{container}"
        );
    }
    let pod = yard
        .kubectl("create token agones-sdk --bound-object-kind Pod --bound-object-name own")
        .await
        .unwrap();
    let no_pod = yard.kubectl("create token agones-sdk").await.unwrap();
    let (pod, no_pod) = (
        acting_with(&yard, &pod).await,
        acting_with(&yard, &no_pod).await,
    );
    let patch = async |api: &Api, name, patch: &Value| {
        api.call::<Value>(
            Method::PATCH,
            &yard.path(Kind::GameServer, name),
            Some(patch),
        )
        .await
        .err()
        .map(|failure| failure.code().unwrap())
    };

    for allowed in [
        json!({"metadata": {"labels": {"agones.dev/sdk-a": "b"}, "annotations": {"agones.dev/sdk-a": "b"}}}),
        json!({"status": {"state": "Reserved", "reservedUntil": "9999-12-31T23:59:59Z", "counters": {"rooms": {"count": 1}}}}),
    ] {
        assert_eq!(patch(&pod, "other", &allowed).await, Some(403), "{allowed}");
        assert_eq!(
            patch(&no_pod, "own", &allowed).await,
            Some(403),
            "{allowed}"
        );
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
    assert_eq!(
        yard.get::<GameServer>("other").await.unwrap().state(),
        State::Ready
    );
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
    let (authority, replica) = (
        yard.secret(SYSTEM, "fleetyard-ca", "tls.crt").await,
        yard.replicas().await.remove(0),
    );

    // With the API server's own certificate, a request skips its check and meets only ours.
    let read = |name: &str| std::fs::read_to_string(yard.kubeconfig.with_file_name(name)).unwrap();
    let proxy = fleetyard_tls::Credential {
        certificate: read("proxy.crt"),
        key: read("proxy.key"),
    };
    let entry = async |entry| {
        yard.secret("default", "allocator-client.default", entry)
            .await
    };
    let matchmaker = fleetyard_tls::Credential {
        certificate: entry("tls.crt").await,
        key: entry("tls.key").await,
    };
    let as_user = async |own, user: &str| {
        let api = tls_client(
            &address_of(&replica, 8081),
            "agones-controller-service",
            &authority,
            own,
        );
        let request = http::Request::post(&path)
            .header("X-Remote-User", user)
            .body(b"{}".to_vec())
            .unwrap();
        api.client()
            .request::<Value>(request)
            .await
            .err()
            .map(|error| fleetyard_client::Failure::from(error).code().unwrap())
    };
    assert_eq!(as_user(Some(&proxy), "ann").await, Some(403));
    yard.kubectl("create role allocate --verb create --resource gameserverallocations")
        .await
        .unwrap();
    yard.kubectl("create rolebinding allocate --role allocate --user ann")
        .await
        .unwrap();
    eventually("the right to take effect", async || {
        when(as_user(Some(&proxy), "ann").await, Option::is_none)
    })
    .await;
    assert_eq!(
        (
            as_user(None, "ann").await,
            as_user(Some(&matchmaker), "ann").await
        ),
        (Some(401), Some(401))
    );

    for (own, refusal) in [
        (None, Some(401)),
        (Some(&proxy), Some(401)),
        (Some(&matchmaker), Some(429)),
    ] {
        assert_eq!(
            allocate(
                &tls_client(
                    &address_of(&replica, 8443),
                    "agones-allocator",
                    &authority,
                    own
                ),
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
        assert!(
            yard.kubectl(&format!("{controller} {right}"))
                .await
                .is_err(),
            "{right}"
        );
    }
    yard.kubectl(&format!("{controller} create pods"))
        .await
        .unwrap();
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_namespaces_certificate_allocates_only_there() {
    let yard = Yard::in_cluster().await;
    let id = yard
        .create_build(yard.build("arena", &[], json!({"max": 1})))
        .await;
    yard.stands("arena", 1, 0).await;
    let entry = async |entry| {
        yard.secret("kube-public", "allocator-client.kube-public", entry)
            .await
    };
    let own = fleetyard_tls::Credential {
        certificate: entry("tls.crt").await,
        key: entry("tls.key").await,
    };
    let authority = yard.secret(SYSTEM, "allocator-tls-ca", "tls-ca.crt").await;
    let policies =
        "/apis/multicluster.agones.dev/v1/namespaces/kube-public/gameserverallocationpolicies";
    let next_door = json!({
        "apiVersion": "multicluster.agones.dev/v1", "kind": "GameServerAllocationPolicy",
        "metadata": {"name": yard.namespace},
        "spec": {"priority": 1, "weight": 1, "connectionInfo": {"clusterName": "here", "secretName": "none", "namespace": yard.namespace}},
    });
    yard.api
        .call::<Value>(Method::POST, policies, Some(&next_door))
        .await
        .unwrap();
    let by_policy = json!({"namespace": "kube-public", "multiClusterSetting": {"enabled": true}});
    for replica in yard.replicas().await {
        let tenant = tls_client(
            &address_of(&replica, 8443),
            "agones-allocator",
            &authority,
            Some(&own),
        );
        for (path, body, code) in [
            (
                "/gameserverallocation",
                json!({"namespace": "kube-public"}),
                429,
            ),
            (
                "/gameserverallocation",
                json!({"namespace": yard.namespace}),
                403,
            ),
            ("/gameserverallocation", by_policy.clone(), 403),
            (
                "/api/v1/allocate",
                json!({"buildID": id, "sessionID": uuid()}),
                404,
            ),
        ] {
            let refusal = tenant
                .call::<Value>(Method::POST, path, Some(&body))
                .await
                .unwrap_err();
            assert_eq!(refusal.code(), Some(code), "{body}: {refusal}");
        }
    }
    yard.stands("arena", 1, 0).await;
    yard.api
        .call::<Value>(
            Method::DELETE,
            &format!("{policies}/{}", yard.namespace),
            None,
        )
        .await
        .unwrap();
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn no_config_map_holds_a_games_output_or_template() {
    let yard = Yard::in_cluster().await;
    let game = merged(
        yard.game(&[]),
        json!({"template": {"metadata": {"annotations": {"password": "swordfish"}}}}),
    );
    let server = yard.warm(yard.fleet("arena", 1, game)).await.remove(0);
    Player::on(&server).order("CRASH").await;
    eventually("the record", async || {
        when(yard.cli(&["logs", "fleet/arena"]).await?, |log| {
            log.contains("CRASH")
        })
    })
    .await;

    // A record that an earlier release left in a ConfigMap is moved when a replica begins to lead.
    let name = "fleetyard-failures-arena";
    let record: Value = serde_json::from_str(
        &yard
            .kubectl(&format!("get fleetrecord/{name} -o json"))
            .await
            .unwrap(),
    )
    .unwrap();
    let metadata = json!({"name": name, "labels": record["metadata"]["labels"]});
    yard.try_create(
        Kind::ConfigMap,
        json!({"metadata": metadata, "data": record["data"]}),
    )
    .await
    .unwrap();
    yard.kubectl(&format!("delete fleetrecord/{name}"))
        .await
        .unwrap();
    yard.system(&format!(
        "delete pod {}",
        yard.lease_holder()
            .await
            .unwrap()
            .split('_')
            .next()
            .unwrap()
    ))
    .await;
    eventually("the ConfigMap to be emptied", async || {
        when(yard.kubectl("get configmaps -o json").await?, |all| {
            !all.contains("CRASH") && !all.contains("swordfish")
        })
    })
    .await;
    assert!(
        yard.cli(&["logs", server.name()])
            .await
            .unwrap()
            .contains("CRASH")
    );
    yard.await_replicas(2).await;
}
