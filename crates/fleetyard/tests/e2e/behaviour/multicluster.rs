use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use fleetyard_api::kind::Kind;
use tokio::net::TcpListener;

use crate::support::*;

#[tokio::test]
async fn a_request_goes_past_a_dead_cluster_and_an_empty_one_to_another_instance() {
    let yard = Yard::start().await;
    let host = yard.own_address();
    let mut remote = Yard::on_machine(&["--api-bind", &host]).await;
    remote
        .warm(remote.dev_fleet(
            "far",
            2,
            json!({"counters": {"seats": {}}, "lists": {"players": {}}}),
        ))
        .await;
    remote
        .warm(remote.dev_fleet("decoy", 1, json!({"counters": {"seats": {"capacity": 1}}})))
        .await;
    let endpoint = remote
        .machine()
        .up()
        .output()
        .split("https://")
        .nth(1)
        .unwrap()
        .lines()
        .next()
        .unwrap()
        .to_owned();
    let tls = remote.machine().data_dir().join("tls");
    let read = |name| fs::read_to_string(tls.join(name)).unwrap();
    let credentials = json!({"tls.crt": read("allocator.crt"), "tls.key": read("allocator.key"), "ca.crt": read("ca.crt")});
    yard.try_create(
        Kind::Secret,
        json!({"metadata": {"name": "remote"}, "stringData": credentials}),
    )
    .await
    .unwrap();

    // It accepts connections and never answers.
    let (dead, calls) = (
        TcpListener::bind((host.as_str(), 0)).await.unwrap(),
        Arc::new(AtomicUsize::new(0)),
    );
    let (dead_endpoint, counted) = (dead.local_addr().unwrap().to_string(), calls.clone());
    tokio::spawn(async move {
        let mut held = Vec::new();
        loop {
            held.push(dead.accept().await.unwrap());
            counted.fetch_add(1, Relaxed);
        }
    });

    let request = json!({
        "multiClusterSetting": {"enabled": true},
        "selectors": [{
            "matchExpressions": [{"key": names::FLEET_LABEL, "operator": "In", "values": ["far"]}],
            "counters": {"seats": {"minAvailable": 1}},
        }],
        "priorities": [{"type": "Counter", "key": "seats"}],
        "counters": {"seats": {"action": "Increment", "amount": 2}}, "lists": {"players": {"addValues": ["ann"]}},
        "metadata": {"labels": {"map": "dust"}},
    });
    assert!(
        yard.try_allocate(request.clone())
            .await
            .unwrap_err()
            .to_string()
            .contains("no multi-cluster allocation policy")
    );
    for (priority, name, endpoints, namespace) in [
        (1, "dead", json!([dead_endpoint]), "default"),
        (2, "here", Value::Null, &yard.namespace),
        (3, "far", json!([endpoint]), "default"),
    ] {
        let connection = json!({"clusterName": name, "allocationEndpoints": endpoints, "secretName": "remote", "namespace": namespace});
        yard.create(
            Kind::GameServerAllocationPolicy,
            name,
            json!({"priority": priority, "weight": 1, "connectionInfo": connection}),
        )
        .await;
    }

    for _ in 0..2 {
        let answer = yard.try_allocate(request.clone()).await.unwrap();
        assert_eq!(
            (
                &answer.source,
                answer.counters["seats"].count,
                answer.lists["players"].values.len()
            ),
            (&endpoint, 2, 1)
        );
        assert_eq!(
            remote
                .get::<GameServer>(&answer.game_server_name)
                .await
                .unwrap()
                .label("map"),
            Some("dust")
        );
    }
    // Each replica finds out for itself.
    let replicas = if yard.instance.is_some() { 1 } else { 2 };
    assert!(
        (1..=replicas).contains(&calls.load(Relaxed)),
        "later requests pass the dead cluster by"
    );
    assert_eq!(
        yard.try_allocate(request.clone()).await.unwrap().state,
        AllocationState::UnAllocated
    );

    // An id finds its server again, though a cluster that comes first has since got one.
    yard.delete(Kind::GameServerAllocationPolicy, "dead", "Background")
        .await;
    remote
        .patch(Kind::Fleet, "far", json!({"spec": {"replicas": 3}}))
        .await;
    let request = merged(request, option("request-id", "match 7"));
    remote.settles("far", 1, 2).await;
    let mut refusals = async || {
        let metrics = remote.machine().get("/metrics").await.1;
        Vec::from_iter(
            metrics
                .lines()
                .filter(|line| line.contains("UnAllocated"))
                .map(String::from),
        )
    };
    let (before, first) = (refusals().await, yard.allocate(request.clone()).await);
    assert!(
        !before.is_empty() && refusals().await == before,
        "looking for an id is no refusal"
    );
    let near = yard.dev_fleet(
        "far",
        2,
        json!({"counters": {"seats": {}}, "lists": {"players": {}}}),
    );
    let (waited, _) = tokio::join!(
        yard.wait_for(merged(request.clone(), option("request-id", "match 8"))),
        yard.try_create(Kind::Fleet, near)
    );
    assert_eq!(
        waited.source, "local",
        "a request waits in the first cluster"
    );
    yard.settles("far", 1, 1).await;
    assert_eq!(
        yard.try_allocate(request).await.unwrap().game_server_name,
        first.game_server_name
    );
}
