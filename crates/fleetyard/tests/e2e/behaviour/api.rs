//! The embedded API is held to the real one by these cases, which run against both.

use fleetyard_api::kind::Kind;
use fleetyard_client::Failure;
use http::{Method, Request};
use k8s_openapi::api::core::v1::ConfigMap;

use crate::support::*;

/// An empty Fleet, once the controller has nothing more to write to it.
async fn idle_fleet(yard: &Yard) -> Value {
    let counted = merged(yard.game(&[]), json!({"counters": {"seats": {}}}));
    yard.try_create(Kind::Fleet, yard.fleet("idle", 0, counted))
        .await
        .unwrap();
    json!(
        yard.until("idle", |fleet: &Fleet| !fleet.status.counters.is_empty())
            .await
    )
}

async fn config_map(yard: &Yard, name: &str, metadata: Value) -> Value {
    yard.try_create(
        Kind::ConfigMap,
        json!({"metadata": merged(metadata, json!({"name": name}))}),
    )
    .await
    .unwrap()
}

fn code(outcome: Result<Value, Failure>) -> u16 {
    outcome.map_or_else(|failure| failure.code().unwrap(), |_| 200)
}

#[tokio::test]
async fn stale_writes_conflict_and_idle_ones_change_nothing() {
    let yard = Yard::start().await;
    let (fleet, path) = (idle_fleet(&yard).await, yard.path(Kind::Fleet, "idle"));
    let call = async |method, body: Value| code(yard.api.call(method, &path, Some(&body)).await);
    let version = json!({"resourceVersion": fleet["metadata"]["resourceVersion"]});

    let untouched = yard
        .patch(Kind::Fleet, "idle", json!({"spec": {"replicas": 0}}))
        .await;
    assert_eq!(
        untouched["metadata"]["resourceVersion"],
        version["resourceVersion"]
    );
    let labelled = yard
        .patch(
            Kind::Fleet,
            "idle",
            json!({"metadata": {"labels": {"a": "b"}}}),
        )
        .await;
    assert_eq!(labelled["metadata"]["generation"], 1);
    assert_eq!(
        yard.patch(
            Kind::Fleet,
            "idle",
            json!({"spec": {"scheduling": "Distributed"}})
        )
        .await["metadata"]["generation"],
        2
    );

    assert_eq!(call(Method::PUT, fleet.clone()).await, 409);
    assert_eq!(
        call(
            Method::PATCH,
            json!({"metadata": version, "spec": {"replicas": 1}})
        )
        .await,
        409
    );
    assert_eq!(
        call(Method::DELETE, json!({"preconditions": version})).await,
        409
    );
    assert_eq!(
        call(
            Method::PUT,
            merged(
                fleet.clone(),
                json!({"metadata": {"resourceVersion": null}})
            )
        )
        .await,
        422
    );
    assert_eq!(
        call(
            Method::PUT,
            merged(fleet, json!({"metadata": {"name": "other"}}))
        )
        .await,
        400
    );
    assert_eq!(
        code(
            yard.try_create(Kind::Fleet, yard.fleet("idle", 0, yard.game(&[])))
                .await
        ),
        409
    );
    assert_eq!(
        code(
            yard.api
                .call(
                    Method::PATCH,
                    &yard.path(Kind::Fleet, "none"),
                    Some(&json!({}))
                )
                .await
        ),
        404
    );
}

#[tokio::test]
async fn subresources_reach_only_their_own_fields() {
    let yard = Yard::start().await;
    idle_fleet(&yard).await;
    assert_eq!(
        yard.patch(Kind::Fleet, "idle", json!({"status": {"replicas": 7}}))
            .await["status"]["replicas"],
        0
    );
    assert_eq!(
        yard.patch(Kind::Fleet, "idle/status", json!({"spec": {"replicas": 7}}))
            .await["spec"]["replicas"],
        0
    );

    let scale = yard
        .patch(Kind::Fleet, "idle/scale", json!({"spec": {"replicas": 1}}))
        .await;
    assert_eq!(
        (&scale["kind"], &scale["spec"]["replicas"]),
        (&json!("Scale"), &json!(1))
    );
    yard.settles("idle", 1, 0).await;
    let negative = yard
        .api
        .call(
            Method::PATCH,
            &yard.path(Kind::Fleet, "idle/scale"),
            Some(&json!({"spec": {"replicas": -1}})),
        )
        .await;
    assert!(matches!(code(negative), 400 | 422));
}

#[tokio::test]
async fn json_patch_tests_hold_and_a_dry_run_stores_nothing() {
    let yard = Yard::start().await;
    let (fleet, path) = (idle_fleet(&yard).await, yard.path(Kind::Fleet, "idle"));
    let patch = async |media_type: &str, body: Value| {
        let request = Request::patch(&path)
            .header("content-type", media_type)
            .body(body.to_string().into_bytes())
            .unwrap();
        code(
            yard.api
                .client()
                .request(request)
                .await
                .map_err(Failure::from),
        )
    };
    let guarded = json!([
        {"op": "test", "path": "/metadata/resourceVersion", "value": fleet["metadata"]["resourceVersion"]},
        {"op": "replace", "path": "/spec/scheduling", "value": "Distributed"},
    ]);
    assert_eq!(
        patch("application/json-patch+json", guarded.clone()).await,
        200
    );
    assert_eq!(patch("application/json-patch+json", guarded).await, 422);
    assert_eq!(
        patch("application/strategic-merge-patch+json", json!({})).await,
        415
    );

    let rehearsal = format!("{}?dryRun=All", yard.path(Kind::Fleet, ""));
    let rehearsed: Value = yard
        .api
        .call(
            Method::POST,
            &rehearsal,
            Some(&yard.fleet("dry", 1, yard.game(&[]))),
        )
        .await
        .unwrap();
    assert_eq!(
        rehearsed["spec"]["strategy"]["rollingUpdate"]["maxSurge"],
        "25%"
    );
    assert_eq!(yard.get::<Fleet>("dry").await, None);
}

#[tokio::test]
async fn a_refusal_has_one_cause_for_each_problem() {
    let yard = Yard::start().await;
    let spec = merged(yard.game(&[]), json!({"ports": [{"hostPort": 7777}]}));
    let Err(Failure::Refused(status)) = yard
        .try_create(Kind::Fleet, yard.fleet("bad", 1, spec))
        .await
    else {
        panic!("accepted")
    };
    let causes: Vec<_> = status
        .details
        .unwrap()
        .causes
        .into_iter()
        .map(|cause| format!("{} {}", cause.reason, cause.field))
        .collect();
    assert_eq!(status.code, 422);
    assert_eq!(
        causes,
        [
            "FieldValueRequired spec.template.spec.ports[0].containerPort",
            "FieldValueForbidden spec.template.spec.ports[0].hostPort"
        ]
    );

    let strictly = format!("{}?fieldValidation=Strict", yard.path(Kind::Fleet, ""));
    let misspelt = merged(
        yard.fleet("bad", 1, yard.game(&[])),
        json!({"spec": {"replica": 1}}),
    );
    let refused = yard
        .api
        .call::<Value>(Method::POST, &strictly, Some(&misspelt))
        .await
        .unwrap_err();
    assert!(
        refused.code() == Some(400) && refused.to_string().contains("spec.replica"),
        "{refused}"
    );
}

#[tokio::test]
async fn a_watch_resumes_and_follows_objects_in_and_out_of_its_selector() {
    let yard = Yard::start().await;
    let first = config_map(&yard, "a", json!({"labels": {"team": "red"}})).await;
    config_map(&yard, "b", json!({})).await;
    yard.patch(
        Kind::ConfigMap,
        "b",
        json!({"metadata": {"labels": {"team": "red"}}}),
    )
    .await;
    yard.patch(Kind::ConfigMap, "b", json!({"data": {"x": "y"}}))
        .await;
    yard.patch(
        Kind::ConfigMap,
        "a",
        json!({"metadata": {"labels": {"team": "blue"}}}),
    )
    .await;
    yard.delete(Kind::ConfigMap, "b", "Background").await;

    let query = format!(
        "labelSelector=team%3Dred&timeoutSeconds=2&resourceVersion={}",
        first["metadata"]["resourceVersion"].as_str().unwrap()
    );
    let events = yard.watch(Kind::ConfigMap, &query).await;
    let seen: Vec<_> = events
        .iter()
        .map(|event| {
            format!("{} {}", event["type"], event["object"]["metadata"]["name"]).replace('"', "")
        })
        .collect();
    assert_eq!(seen, ["ADDED b", "MODIFIED b", "DELETED a", "DELETED b"]);
}

#[tokio::test]
async fn finalizers_hold_an_object_and_owners_take_their_dependents() {
    let yard = Yard::start().await;
    let owned_by = |owner: Value| json!({"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"]}]});
    let (parent, other) = (
        config_map(&yard, "parent", json!({})).await,
        config_map(&yard, "other", json!({})).await,
    );
    config_map(
        &yard,
        "held",
        merged(
            owned_by(parent),
            json!({"finalizers": ["example.com/hold"]}),
        ),
    )
    .await;
    config_map(&yard, "orphan", owned_by(other)).await;

    yard.delete(Kind::ConfigMap, "parent", "Background").await;
    yard.until("held", |held: &ConfigMap| held.is_deleting())
        .await;
    yard.patch(
        Kind::ConfigMap,
        "held",
        json!({"metadata": {"finalizers": null}}),
    )
    .await;
    assert_eq!(yard.get::<ConfigMap>("held").await, None);

    yard.delete(Kind::ConfigMap, "other", "Orphan").await;
    yard.gone::<ConfigMap>("other").await;
    assert!(
        yard.get::<ConfigMap>("orphan")
            .await
            .unwrap()
            .metadata
            .owner_references
            .unwrap_or_default()
            .is_empty()
    );
}

#[tokio::test]
async fn tables_have_agones_columns() {
    let yard = Yard::start().await;
    let server = yard
        .warm(yard.fleet("arena", 1, yard.game(&[])))
        .await
        .remove(0);
    let table = yard.cli(&["get"]).await.unwrap();
    let rows: Vec<Vec<&str>> = table
        .lines()
        .map(|line| line.split_whitespace().collect())
        .collect();
    assert_eq!(
        rows[0],
        [
            "NAME",
            "SCHEDULING",
            "DESIRED",
            "CURRENT",
            "ALLOCATED",
            "READY",
            "AGE"
        ]
    );
    assert_eq!(rows[1][..6], ["arena", "Packed", "1", "1", "0", "1"]);
    assert_eq!(rows[3], ["NAME", "STATE", "ADDRESS", "PORT", "NODE", "AGE"]);
    assert_eq!(
        format!(
            "{} {} {}:{}",
            rows[4][0], rows[4][1], rows[4][2], rows[4][3]
        ),
        format!("{} Ready {}", server.name(), Player::on(&server).address)
    );
}

#[tokio::test]
async fn a_strategy_cannot_be_removed_but_apply_goes_back_to_the_default() {
    let (yard, file) = (Yard::start().await, tempfile::NamedTempFile::new().unwrap());
    let plain = yard.dev_fleet("arena", 0, json!({}));
    for (manifest, kind) in [
        (
            merged(
                plain.clone(),
                json!({"spec": {"strategy": {"type": "Recreate"}}}),
            ),
            "Recreate",
        ),
        (plain, "RollingUpdate"),
    ] {
        std::fs::write(&file, manifest.to_string()).unwrap();
        yard.cli(&["apply", file.path().to_str().unwrap()])
            .await
            .unwrap();
        assert_eq!(
            json!(yard.get::<Fleet>("arena").await)["spec"]["strategy"]["type"],
            kind
        );
    }
    let (path, removal) = (
        yard.path(Kind::Fleet, "arena"),
        json!({"spec": {"strategy": null}}),
    );
    let refusal = yard
        .api
        .call::<Value>(http::Method::PATCH, &path, Some(&removal))
        .await
        .unwrap_err();
    assert!(
        refusal
            .to_string()
            .contains(r#"supported values: "RollingUpdate", "Recreate""#),
        "{refusal}"
    );
}
