//! What a key may do, and when it stops doing that.

use fleetyard_api::{AccessKey, kind::Kind};
use fleetyard_proto::allocation::{
    AllocationRequest, allocation_service_client::AllocationServiceClient,
};
use fleetyard_tls::{Authority, Dialer};
use futures::StreamExt;
use tonic::{Code, transport::Endpoint};

use crate::support::*;

/// Its certificate is one that nobody trusts, so only the key counts.
async fn over_grpc(yard: &Yard, token: &str, namespace: &str) -> Result<String, Code> {
    let (address, host, authority) = yard.front_door().await;
    let dialer = Dialer::new(&Authority::generate().unwrap(), authority.as_bytes()).unwrap();
    let dial = tower::service_fn(move |_| {
        let (dialer, address, host) = (dialer.clone(), address.clone(), host.clone());
        async move {
            dialer
                .secure(tokio::net::TcpStream::connect(address).await?, &host)
                .await
                .map(hyper_util::rt::TokioIo::new)
        }
    });
    let channel = Endpoint::from_static("http://allocator").connect_with_connector_lazy(dial);
    let mut request = tonic::Request::new(AllocationRequest {
        namespace: namespace.into(),
        ..Default::default()
    });
    request
        .metadata_mut()
        .insert("authorization", format!("Bearer {token}").parse().unwrap());
    let answer = AllocationServiceClient::new(channel)
        .allocate(request)
        .await;
    answer
        .map(|answer| answer.into_inner().game_server_name)
        .map_err(|status| status.code())
}

#[tokio::test]
async fn a_key_allocates_through_every_front_end_within_its_role_and_namespace() {
    let yard = Yard::start().await;
    yard.warm(yard.dev_fleet("arena", 6, json!({}))).await;
    let matchmaker = yard.backend("backend", "--role matchmaker").await;
    let viewer = yard.backend("viewer", "--role viewer").await;
    let forged = yard.backend_with(&format!("{}0", matchmaker.token)).await;
    let stranger = yard.backend_with("nothing").await;
    let secret = matchmaker.token.rsplit('_').next().unwrap();
    assert!(
        !yard
            .cli(&["get", "keys", "-o", "json"])
            .await
            .unwrap()
            .contains(secret)
    );

    let front_ends = |namespace: &str| {
        [
            (
                "POST //gameserverallocation".to_owned(),
                json!({"namespace": namespace}),
            ),
            (
                format!(
                    "POST /{}",
                    Kind::GameServerAllocation.collection_path(Some(namespace))
                ),
                json!({}),
            ),
            (
                format!("POST //v1/namespaces/{namespace}/matches"),
                json!({"fleet": "arena"}),
            ),
        ]
    };
    for (line, body) in front_ends(&yard.namespace) {
        let mut statuses = Vec::new();
        for backend in [&matchmaker, &viewer, &forged, &stranger] {
            statuses.push(backend.send(&line, body.clone()).await.0);
        }
        assert!(
            matches!(statuses[..], [200 | 201, 403, 401, 401]),
            "{line}: {statuses:?}"
        );
    }
    for (line, body) in front_ends("elsewhere") {
        assert_eq!(matchmaker.send(&line, body).await.0, 403, "{line}");
    }
    assert!(
        over_grpc(&yard, &matchmaker.token, &yard.namespace)
            .await
            .unwrap()
            .starts_with("arena")
    );
    assert_eq!(
        over_grpc(&yard, &matchmaker.token, "elsewhere").await,
        Err(Code::PermissionDenied)
    );
    assert_eq!(
        over_grpc(&yard, &viewer.token, &yard.namespace).await,
        Err(Code::PermissionDenied)
    );
    assert_eq!(
        over_grpc(&yard, &forged.token, &yard.namespace).await,
        Err(Code::Unauthenticated)
    );

    let duel = matchmaker.start("duel", json!({"players": ["ann"]})).await;
    assert_eq!(
        ticket_of(&matchmaker.get("/matches/duel").await, "ann"),
        ticket_of(&duel, "ann")
    );
    assert!(viewer.get("/matches/duel").await["players"][0]["ticket"].is_null());
    assert_eq!(
        viewer.refused("DELETE /matches/duel", Value::Null).await,
        "403 forbidden"
    );
    assert_eq!(
        matchmaker.refused("DELETE /players/ann", Value::Null).await,
        "403 forbidden"
    );
    assert_eq!(stranger.get("//openapi.json").await["openapi"], "3.1.0");
    let all = eventually("every match", async || {
        when(viewer.get("/matches").await["items"].take(), |all| {
            all.as_array().unwrap().len() == 5
        })
    })
    .await;
    assert!(
        all.as_array()
            .unwrap()
            .iter()
            .all(|found| found["caller"] == "key:backend"),
        "{all}"
    );
    let fleets = format!("GET /{}", yard.path(Kind::Fleet, ""));
    assert!(matches!(
        yard.backend("boss", "--role operator")
            .await
            .send(&fleets, Value::Null)
            .await
            .0,
        401 | 404
    ));
}

#[tokio::test]
async fn revoking_a_key_ends_its_streams_and_its_waits_and_touches_no_other() {
    let yard = Yard::start().await;
    yard.warm(yard.dev_fleet("arena", 0, json!({}))).await;
    let [doomed, other] = [
        yard.backend("doomed", "--role matchmaker").await,
        yard.backend("other", "--role matchmaker --expires 90d")
            .await,
    ];
    let brief = yard.backend("brief", "--role viewer --expires 1s").await;
    let (mut cut_off, mut spared) = (doomed.events("").await, other.events("").await);
    let waiting = doomed.send("POST /matches", json!({"fleet": "arena", "wait": "1h"}));
    let ((status, _), revoked, last) = tokio::join!(
        waiting,
        yard.cli(&["key", "revoke", "doomed"]),
        cut_off.next()
    );
    assert_eq!(
        (status, &*revoked.unwrap(), last),
        (401, "key/doomed revoked\n", None)
    );

    yard.cli(&["scale", "fleet", "arena", "--replicas", "1"])
        .await
        .unwrap();
    other.start("duel", json!({})).await;
    assert_eq!(spared.next().await.unwrap().1["data"]["id"], "duel");
    eventually("the key to expire", async || {
        when(brief.send("GET /matches", Value::Null).await.0, |status| {
            *status == 401
        })
    })
    .await;
    let listed = yard.cli(&["key", "list"]).await.unwrap();
    assert!(
        listed.contains("expired") && listed.contains("other") && !listed.contains("doomed"),
        "{listed}"
    );
    assert!(
        yard.cli(&["key", "create", "other", "--role", "viewer"])
            .await
            .unwrap_err()
            .contains("already")
    );
}

#[tokio::test]
async fn a_key_for_all_namespaces_reaches_each() {
    let yard = Yard::start().await;
    let name = format!("all-{:x}", fastrand::u32(..));
    let mut create = fleetyard();
    create
        .args([
            "key",
            "create",
            &name,
            "--role",
            "viewer",
            "-A",
            "--kubeconfig",
        ])
        .arg(&yard.kubeconfig);
    let backend = yard.backend_with(run(create).await.unwrap().trim()).await;
    backend.get("/matches").await;
    backend.get("//v1/namespaces/elsewhere/matches").await;
    yard.cli(&["key", "revoke", &name]).await.unwrap();
    eventually("the revocation", async || {
        when(
            backend.send("GET /matches", Value::Null).await.0,
            |status| *status == 401,
        )
    })
    .await;
}

#[tokio::test]
async fn a_key_that_a_backup_tool_copies_is_suspended_and_a_revoked_one_is_deleted_again() {
    let yard = Yard::start().await;
    let backend = yard.backend("backend", "--role viewer").await;
    let saved: AccessKey = yard.get("backend").await.unwrap();
    let copy = json!({"metadata": {"name": "backend"}, "spec": saved.spec});
    let answers = async |expected: u16| {
        eventually("the key's standing", async || {
            when(
                backend.send("GET /matches", Value::Null).await.0,
                |status| *status == expected,
            )
        })
        .await
    };

    // This is how the Key looks once it has been restored into a new cluster.
    yard.patch(
        Kind::Key,
        "backend",
        json!({"spec": {"issuedUid": "another"}}),
    )
    .await;
    answers(401).await;
    assert!(
        yard.cli(&["key", "list"])
            .await
            .unwrap()
            .contains("suspended")
    );
    yard.cli(&["key", "resume", "backend"]).await.unwrap();
    answers(200).await;

    yard.cli(&["key", "revoke", "backend"]).await.unwrap();
    if yard.instance.is_none() {
        let list = "get configmap fleetyard-revoked-keys --namespace agones-system -o yaml";
        eventually("the record", async || {
            when(yard.kubectl(list).await?, |text| {
                text.contains(&saved.spec.digest)
            })
        })
        .await;
    }
    yard.try_create(Kind::Key, copy).await.unwrap();
    yard.gone::<AccessKey>("backend").await;
    answers(401).await;
}
