use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use axum::{Json, Router, routing::post};
use fleetyard_api::kind::Kind;
use fleetyard_tls::{Authority, Purpose, ServerCertificate};
use k8s_openapi::ByteString;
use parking_lot::Mutex;
use tokio::net::TcpListener;

use crate::support::*;

async fn autoscale(yard: &Yard, fleet: &str, policy: Value) {
    let sync = json!({"type": "FixedInterval", "fixedInterval": {"seconds": 1}});
    yard.create(
        Kind::FleetAutoscaler,
        fleet,
        json!({"fleetName": fleet, "policy": policy, "sync": sync}),
    )
    .await;
}

async fn follows(yard: &Yard, name: &str, policy: &str, replicas: u32) {
    yard.until(name, |found: &FleetAutoscaler| {
        found.status.last_applied_policy == policy && found.status.desired_replicas == replicas
    })
    .await;
    assert_eq!(
        yard.get::<Fleet>(name).await.unwrap().spec.replicas,
        replicas
    );
}

fn buffer(size: u32) -> Value {
    json!({"type": "Buffer", "buffer": {"bufferSize": size, "maxReplicas": 20}})
}

#[tokio::test]
async fn counter_and_list_policies_keep_room() {
    let yard = Yard::start().await;
    let room = json!({"key": "seats", "bufferSize": 5, "maxCapacity": 100});
    for (name, kind, field) in [
        ("counter", "Counter", "counters"),
        ("list", "List", "lists"),
    ] {
        yard.warm(yard.dev_fleet(name, 0, json!({field: {"seats": {"capacity": 3}}})))
            .await;
        autoscale(&yard, name, json!({"type": kind, name: room})).await;
        follows(&yard, name, kind, 2).await;

        let action = if name == "list" {
            json!({"addValues": ["a", "b"]})
        } else {
            json!({"action": "Increment", "amount": 2})
        };
        let taken = yard
            .allocate(
                json!({"required": {"matchLabels": {names::FLEET_LABEL: name}}, field: {"seats": action}}),
            )
            .await;
        follows(&yard, name, kind, 3).await;
        yard.delete(Kind::GameServer, &taken.game_server_name, "Background")
            .await;
        follows(&yard, name, kind, 2).await;
    }
}

#[tokio::test]
async fn a_chain_falls_through_an_inactive_schedule_and_a_failing_webhook() {
    let yard = Yard::start().await;
    let (authority, certificate) = (
        Authority::generate().unwrap(),
        Arc::new(ServerCertificate::default()),
    );
    let hosts = [yard.own_address()];
    certificate
        .replace(
            &Authority::load(&authority)
                .unwrap()
                .issue("hook", Purpose::Server(&hosts), Duration::from_hours(1))
                .unwrap(),
        )
        .unwrap();

    let (answer, requests, connections) = (
        Arc::new(Mutex::new(json!({"scale": true, "replicas": 7}))),
        Arc::new(Mutex::new(Vec::new())),
        Arc::new(AtomicUsize::new(0)),
    );
    let (reply, seen, accepted) = (answer.clone(), requests.clone(), connections.clone());
    let scale = async move |Json(review): Json<Value>| {
        seen.lock().push(review["request"].clone());
        Json(json!({"response": *reply.lock()}))
    };
    let listener = TcpListener::bind((hosts[0].as_str(), 0)).await.unwrap();
    let webhook = json!({"url": format!("https://{}/scale", listener.local_addr().unwrap()), "caBundle": ByteString(authority.certificate.into())});
    let count = move |_: &fleetyard_tls::Chain| Some(accepted.fetch_add(1, Relaxed));
    tokio::spawn(fleetyard_tls::serve(
        listener,
        certificate,
        Router::new().route("/scale", post(scale)),
        count,
        Default::default(),
    ));

    yard.warm(yard.dev_fleet("arena", 1, json!({}))).await;
    let chain = |start: &str| {
        json!({"type": "Chain", "chain": [
            {"id": "launch", "type": "Schedule", "schedule": {"between": {"start": start}, "policy": merged(buffer(9), json!({"buffer": {"minReplicas": 1}}))}},
            {"id": "forecast", "type": "Webhook", "webhook": webhook},
            merged(buffer(2), json!({"id": "usual"})),
        ]})
    };
    autoscale(&yard, "arena", chain("2999-01-01T00:00:00Z")).await;
    follows(&yard, "arena", "Chain:forecast:Webhook", 7).await;
    let sees_seven =
        |request: &Value| request["name"] == "arena" && request["status"]["readyReplicas"] == 7;
    eventually("more calls", async || {
        when(requests.lock().clone(), |all| {
            all.iter().filter(|request| sees_seven(request)).count() >= 2
        })
    })
    .await;
    assert!(
        connections.load(Relaxed) < requests.lock().len(),
        "connections are reused"
    );

    *answer.lock() = json!("nonsense");
    follows(&yard, "arena", "Chain:usual:Buffer", 2).await;
    yard.patch(
        Kind::FleetAutoscaler,
        "arena",
        json!({"spec": {"policy": chain("2000-01-01T00:00:00Z")}}),
    )
    .await;
    follows(&yard, "arena", "Chain:launch:Schedule", 9).await;

    yard.warm(yard.dev_fleet("alone", 1, json!({}))).await;
    autoscale(
        &yard,
        "alone",
        json!({"type": "Webhook", "webhook": webhook}),
    )
    .await;
    assert!(
        yard.event("alone", "FleetAutoscaler")
            .await
            .starts_with("Error calculating desired fleet size on FleetAutoscaler alone")
    );
}

#[tokio::test]
async fn a_wasm_plugin_is_checked_configured_and_bounded() {
    let yard = Yard::start().await;
    let module = wat::parse_str(include_str!("plugin.wat")).unwrap();
    let hash: String = ring::digest::digest(&ring::digest::SHA256, &module)
        .as_ref()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    let listener = TcpListener::bind((yard.own_address(), 0)).await.unwrap();
    let url = format!("http://{}/plugin.wasm", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(async move || module)).into_future());

    let answer = json!({"response": {"scale": true, "replicas": 3}}).to_string();
    let good = json!({"from": {"url": {"url": url}}, "hash": hash, "config": {"answer": answer}});
    for (name, change) in [
        ("good", json!({})),
        ("swapped", json!({"hash": "0".repeat(64)})),
        ("greedy", json!({"function": "hoard"})),
    ] {
        yard.warm(yard.dev_fleet(name, 0, json!({}))).await;
        autoscale(
            &yard,
            name,
            json!({"type": "Wasm", "wasm": merged(good.clone(), change)}),
        )
        .await;
    }
    follows(&yard, "good", "Wasm", 3).await;
    assert!(
        yard.event("swapped", "FleetAutoscaler")
            .await
            .contains(&format!("its hash is {hash}"))
    );
    assert!(
        yard.event("greedy", "FleetAutoscaler")
            .await
            .contains("it returned -1")
    );
}

#[tokio::test]
async fn a_webhook_that_hangs_holds_up_no_other_fleet_and_gives_way_to_its_fallback() {
    let yard = Yard::start().await;
    let (silent, calls) = (
        TcpListener::bind((yard.own_address(), 0)).await.unwrap(),
        Arc::new(AtomicUsize::new(0)),
    );
    let webhook = json!({"id": "own", "type": "Webhook", "webhook": {"url": format!("http://{}/", silent.local_addr().unwrap())}});
    let counted = calls.clone();
    let hang = move || {
        counted.fetch_add(1, Relaxed);
        std::future::pending::<()>()
    };
    tokio::spawn(axum::serve(silent, Router::new().fallback(hang)).into_future());
    for name in ["stuck", "other"] {
        yard.warm(yard.dev_fleet(name, 1, json!({}))).await;
    }

    autoscale(
        &yard,
        "stuck",
        json!({"type": "Chain", "chain": [webhook, merged(buffer(2), json!({"id": "usual"}))]}),
    )
    .await;
    eventually("a call", async || {
        when(calls.load(Relaxed), |count| *count > 0)
    })
    .await;
    autoscale(&yard, "other", buffer(3)).await;
    follows(&yard, "other", "Buffer", 3).await;
    follows(&yard, "stuck", "Chain:usual:Buffer", 2).await;
}
