//! Taking over objects that are shaped as Agones leaves them.

use fleetyard_api::kind::Kind;

use super::*;

const MANUAL: &str = "simulated/manual";

fn owner(object: &Value) -> Value {
    let metadata = &object["metadata"];
    json!([{"apiVersion": "agones.dev/v1", "kind": object["kind"], "name": metadata["name"], "uid": metadata["uid"], "controller": true, "blockOwnerDeletion": true}])
}

fn running(container: &str) -> Value {
    let game = json!({"name": "game", "containerID": container, "image": "", "imageID": "", "ready": true, "restartCount": 0, "state": {"running": {}}});
    json!({"phase": "Running", "podIP": "198.19.0.1", "podIPs": [{"ip": "198.19.0.1"}], "containerStatuses": [game]})
}

/// A Pod made with SidecarContainers off: the sidecar is a plain container, and the game restarts in place.
async fn legacy_pod(yard: &Yard, server: &Value, node: &str) {
    let name = server["metadata"]["name"].as_str().unwrap();
    let pod = json!({
        "metadata": {
            "name": name, "ownerReferences": owner(server), "annotations": {"agones.dev/container": "game"},
            "labels": {"agones.dev/role": "gameserver", "agones.dev/gameserver": name, MANUAL: "true"},
        },
        "spec": {
            "nodeName": node, "serviceAccountName": "agones-sdk",
            "containers": [{"name": "agones-gameserver-sidecar", "image": "agones-sdk"}, {"name": "game", "image": "game"}],
        },
    });
    yard.api
        .call::<Value>(
            Method::POST,
            &format!("/api/v1/namespaces/{}/pods", yard.namespace),
            Some(&pod),
        )
        .await
        .unwrap();
    yard.set_pod_status(name, running("containerd://first"))
        .await;
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn agones_objects_are_left_alone_while_it_runs_and_then_adopted_as_they_are() {
    let yard = Yard::in_cluster().await;
    let game = merged(
        yard.simulated_game().await,
        json!({"ports": [{"name": "game", "containerPort": 7654, "range": "pair"}]}),
    );
    yard.kubectl(&format!(
        "run agones-controller --image {IMAGE} --labels agones.dev/role=controller --overrides {}",
        json!({"spec": {"serviceAccountName": "agones-sdk", "nodeName": "simulated-1"}})
    ))
    .await
    .unwrap();
    for replica in yard.replicas().await {
        let (pod, logs) = (
            format!("{}/agones-controller", yard.namespace),
            format!("logs {}", replica.name()),
        );
        eventually("it to stand back", async || {
            when(yard.system(&logs).await, |log| log.contains(&pod))
        })
        .await;
    }

    // Agones passes a template through Go's types, so the set spells it differently from the Fleet.
    let spelt = |cpu: &str, more: Value| {
        let container =
            json!({"name": "game", "image": "game", "resources": {"limits": {"cpu": cpu}}});
        merged(
            merged(
                game.clone(),
                json!({"template": {"spec": {"containers": [container]}}}),
            ),
            more,
        )
    };
    let fleet = yard
        .try_create(
            Kind::Fleet,
            yard.fleet(
                "arena",
                4,
                spelt(
                    "1000m",
                    json!({"template": {"spec": {"hostNetwork": false}}}),
                ),
            ),
        )
        .await
        .unwrap();
    let as_go_writes = spelt("1", json!({"sdkServer": {}, "template": {"metadata": {}}}));
    let metadata = json!({"name": "arena-old", "labels": {names::FLEET_LABEL: "arena"}, "ownerReferences": owner(&fleet)});
    let spec = json!({"replicas": 4, "scheduling": "Packed", "template": {"metadata": {}, "spec": as_go_writes}});
    let set = yard
        .try_create(
            Kind::GameServerSet,
            json!({"metadata": metadata, "spec": spec}),
        )
        .await
        .unwrap();

    for (name, state, node, port) in [
        ("playing", "Allocated", 1, 9000),
        ("asking", "RequestReady", 2, 9000),
        ("moved", "Ready", 1, 9001),
    ] {
        let metadata = json!({
            "name": name, "ownerReferences": owner(&set), "finalizers": [names::LEGACY_FINALIZER],
            "labels": {names::FLEET_LABEL: "arena", names::SET_LABEL: "arena-old"},
            "annotations": if state == "RequestReady" { json!({}) } else { json!({names::READY_CONTAINER_ID: "containerd://first"}) },
        });
        let address = format!("198.18.0.{}", node + 1);
        let addresses = json!([{"type": "InternalIP", "address": address}, {"type": "PodIP", "address": "198.19.0.1"}]);
        let status = json!({"state": state, "nodeName": format!("simulated-{node}"), "address": address, "addresses": addresses, "ports": [{"name": "game", "port": port}]});
        let server = yard
            .try_create(
                Kind::GameServer,
                json!({"metadata": metadata, "spec": as_go_writes, "status": status}),
            )
            .await
            .unwrap();
        let ports = json!([merged(
            server["spec"]["ports"][0].clone(),
            json!({"hostPort": port})
        )]);
        yard.patch(Kind::GameServer, name, json!({"spec": {"ports": ports}}))
            .await;
        legacy_pod(
            &yard,
            &server,
            &format!("simulated-{}", if name == "moved" { 2 } else { node }),
        )
        .await;
    }
    let servers = yard.list::<GameServer>("").await;
    assert_eq!(
        (servers.len(), servers[0].state()),
        (3, State::RequestReady),
        "nothing is reconciled yet"
    );

    yard.kubectl("delete pod agones-controller --force --grace-period 0")
        .await
        .unwrap();
    assert!(
        yard.event("moved", "Unhealthy")
            .await
            .contains("moved to node simulated-2")
    );
    let ready = yard.settles("arena", 3, 1).await;
    assert_eq!(
        names_of(&yard.list::<GameServerSet>("").await),
        ["arena-old".into()].into()
    );
    assert_eq!(yard.get::<GameServer>("playing").await.unwrap(), servers[2]);
    assert_eq!(
        yard.get::<GameServer>("asking")
            .await
            .unwrap()
            .annotation(names::READY_CONTAINER_ID),
        Some("containerd://first")
    );
    assert!(
        ready
            .iter()
            .any(|server| server.spec.ports[0].host_port == Some(9001)),
        "9000 is booked twice already"
    );

    // Agones' sidecar can check no ticket, so the first start has the idle server that has one replaced.
    let backend = yard.backend("backend", "--role matchmaker").await;
    assert_ne!(backend.start("duel", json!({})).await["server"], "asking");
    yard.gone::<GameServer>("asking").await;

    yard.set_pod_status("playing", running("containerd://second"))
        .await;
    yard.gone::<GameServer>("playing").await;
}
