//! No front end drops a condition, or lets a matchmaker write the controller's keys.

use fleetyard_api::kind::Kind;
use fleetyard_proto::allocation::{
    AllocationRequest, LabelExpression, Selector,
    allocation_service_client::AllocationServiceClient,
};
use tokio::net::TcpStream;
use tonic::{Code, transport::Channel};

use crate::support::*;

/// A yard with the Fleets `casual` and `ranked`, and the address of its allocator.
async fn two_fleets() -> (Yard, String) {
    let instance = Instance::new();
    let port = instance.spare_port(0);
    let yard = Yard::with(instance, &["--insecure-allocate-port", &port.to_string()]).await;
    for name in ["casual", "ranked"] {
        yard.warm(yard.dev_fleet(name, 2, json!({}))).await;
    }
    (yard, format!("127.0.0.1:{port}"))
}

async fn post(address: &str, path: &str, body: Value) -> (u16, String) {
    http(
        TcpStream::connect(address).await.unwrap(),
        &format!("POST {path}"),
        &body.to_string(),
    )
    .await
}

#[tokio::test]
async fn expressions_choose_the_server_over_rest_and_grpc() {
    let (_yard, address) = two_fleets().await;
    let not_casual = json!({"key": names::FLEET_LABEL, "operator": "NotIn", "values": ["casual"]});
    let request = json!({"namespace": "default", "gameServerSelectors": [{"matchExpressions": [not_casual]}]});
    let (code, answer) = post(&address, "/gameserverallocation", request.clone()).await;
    assert!(
        code == 200 && answer.contains(r#""gameServerName":"ranked-"#),
        "{answer}"
    );

    let mut client = AllocationServiceClient::new(
        Channel::from_shared(format!("http://{address}"))
            .unwrap()
            .connect_lazy(),
    );
    let with_operator = |operator| {
        let expression = LabelExpression {
            key: names::FLEET_LABEL.into(),
            operator,
            values: vec!["ranked".into()],
        };
        let selector = Selector {
            match_expressions: vec![expression],
            ..Selector::default()
        };
        AllocationRequest {
            namespace: "default".into(),
            game_server_selectors: vec![selector],
            ..Default::default()
        }
    };
    let refusal = client.allocate(with_operator(9)).await.unwrap_err();
    assert!(
        refusal.code() == Code::InvalidArgument && refusal.message().contains("operator = 9"),
        "{refusal}"
    );
    assert!(
        client
            .allocate(with_operator(0))
            .await
            .unwrap()
            .get_ref()
            .game_server_name
            .starts_with("ranked-")
    );
    assert_eq!(
        post(&address, "/gameserverallocation", request).await.0,
        429
    );
}

#[tokio::test]
async fn what_is_not_understood_or_not_the_callers_is_refused_by_name() {
    let (yard, address) = two_fleets().await;
    let session = |extra: Value| merged(json!({"buildID": uuid(), "sessionID": uuid()}), extra);
    let fleet_label = json!({"metadata": {"labels": {names::FLEET_LABEL: "ranked"}}});
    for (path, body, code, named) in [
        (
            "/gameserverallocation",
            json!({"selectors": [{}]}),
            400,
            "selectors",
        ),
        (
            "/gameserverallocation",
            json!({"gameServerSelectors": [{"matchLabel": {}}]}),
            400,
            "matchLabel",
        ),
        (
            "/gameserverallocation",
            json!({"gameServerSelectors": [{"players": {"minAvailable": 1}}]}),
            400,
            "players",
        ),
        (
            "/gameserverallocation",
            fleet_label.clone(),
            422,
            names::FLEET_LABEL,
        ),
        (
            "/api/v1/allocate",
            session(json!({"PreferredRegions": ["EastUs"]})),
            400,
            "PreferredRegions",
        ),
        (
            "/api/v1/allocate",
            session(fleet_label.clone()),
            422,
            names::FLEET_LABEL,
        ),
    ] {
        let answer = post(&address, path, body).await;
        assert!(
            answer.0 == code && answer.1.contains(named),
            "{named}: {answer:?}"
        );
    }
    let annotation = |key: &str| json!({"metadata": {"annotations": {key: "x"}}});
    for (spec, named) in [
        (json!({"gameServerSelectors": [{}]}), "gameServerSelectors"),
        (
            json!({"selectors": [{"counters": {"rooms": {"min": 1}}}]}),
            "rooms].min",
        ),
        (fleet_label, names::FLEET_LABEL),
        (json!({"metadata": {"labels": {"BuildID": "x"}}}), "BuildID"),
        (
            annotation(names::READY_CONTAINER_ID),
            names::READY_CONTAINER_ID,
        ),
        (annotation(names::SDK_VERSION), names::SDK_VERSION),
        (annotation(names::SERVED_REQUESTS), names::SERVED_REQUESTS),
    ] {
        let path = format!(
            "{}?fieldValidation=Ignore",
            yard.path(Kind::GameServerAllocation, "")
        );
        let refusal = yard
            .api
            .call::<Value>(http::Method::POST, &path, Some(&json!({"spec": spec})))
            .await
            .unwrap_err();
        assert!(
            refusal.code() == Some(422) && refusal.to_string().contains(named),
            "{named}: {refusal}"
        );
    }
    let (path, unset) = (
        yard.path(Kind::GameServerAllocation, ""),
        json!({"matchLabels": {"map": null}}),
    );
    let request = json!({"spec": {"selectors": [unset]}});
    let answer: Value = yard
        .api
        .call(http::Method::POST, &path, Some(&request))
        .await
        .unwrap();
    assert_eq!(answer["status"]["state"], "UnAllocated");
    yard.settles("casual", 2, 0).await;
    yard.settles("ranked", 2, 0).await;
    yard.allocate(annotation("agones.dev/sdk-map")).await;
}
