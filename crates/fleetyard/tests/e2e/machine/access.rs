use std::{fs, os::unix::fs::PermissionsExt};

use base64::{Engine, engine::general_purpose::STANDARD};
use fleetyard_api::kind::Kind;
use fleetyard_client::Api;
use http::Method;
use ring::hmac;
use tokio::net::UnixStream;

use crate::support::*;

/// The status codes of everything but allocating.
async fn attempts(yard: &Yard, api: &Api) -> Vec<Option<u16>> {
    let (server, body) = (
        yard.path(Kind::GameServer, "one"),
        yard.fleet("evil", 1, yard.game(&[])),
    );
    let mut codes = Vec::new();
    for (method, path) in [
        (Method::GET, server.clone()),
        (
            Method::GET,
            "/apis/agones.dev/v1/gameservers?watch=true".into(),
        ),
        (Method::GET, yard.path(Kind::Secret, "")),
        (
            Method::GET,
            "/api/v1/namespaces/default/pods/one/log".into(),
        ),
        (Method::POST, yard.path(Kind::Fleet, "")),
        (Method::POST, "/fleetyard/v1/down?force=true".into()),
        (Method::PATCH, server.clone()),
        (Method::DELETE, server),
    ] {
        codes.push(
            api.call::<Value>(method, &path, Some(&body))
                .await
                .unwrap_err()
                .code(),
        );
    }
    codes.dedup();
    codes
}

async fn allocate(yard: &Yard, api: &Api) -> Result<Value, Option<u16>> {
    api.call(
        Method::POST,
        &yard.path(Kind::GameServerAllocation, ""),
        Some(&json!({})),
    )
    .await
    .map_err(|failure| failure.code())
}

#[tokio::test]
async fn a_stranger_can_do_nothing_and_the_matchmaker_can_only_allocate() {
    let (mut yard, mut other) = tokio::join!(Yard::on_machine(&[]), Yard::on_machine(&[]));
    yard.server("one", yard.game(&[]), State::Ready).await;
    let (ours, theirs) = (yard.machine().data_dir(), other.machine().data_dir());
    let holding = async |data_dir: Option<&std::path::Path>| {
        let file = |name: &str| Some(data_dir?.join("tls").join(name).to_str().unwrap().into());
        let user = kube::config::AuthInfo {
            client_certificate: file("allocator.crt"),
            client_key: file("allocator.key"),
            ..Default::default()
        };
        Yard::connect(&yard.kubeconfig, |config| config.auth_info = user).await
    };

    for stranger in [holding(None).await, holding(Some(&theirs)).await] {
        assert_eq!(attempts(&yard, &stranger).await, [Some(401)]);
        assert_eq!(allocate(&yard, &stranger).await, Err(Some(401)));
        assert_eq!(
            stranger
                .get_json::<Value>("/version")
                .await
                .unwrap_err()
                .code(),
            Some(401)
        );
    }
    let matchmaker = holding(Some(&ours)).await;
    assert_eq!(attempts(&yard, &matchmaker).await, [Some(403)]);
    eventually("the server", async || {
        when(allocate(&yard, &matchmaker).await.unwrap(), |given| {
            given["status"]["gameServerName"] == "one"
        })
    })
    .await;

    for file in [
        "",
        "kubeconfig",
        "store.redb",
        "tls/ca.crt",
        "tls/ca.key",
        "tls/allocator.crt",
        "tls/allocator.key",
        "run",
        "servers",
    ] {
        assert_eq!(
            fs::metadata(ours.join(file)).unwrap().permissions().mode() & 0o077,
            0,
            "{file}"
        );
    }
}

#[tokio::test]
async fn a_sidecar_reaches_only_the_sdks_fields_of_its_own_server() {
    let mut yard = Yard::on_machine(&[]).await;
    let (own, _) = tokio::join!(
        yard.server("own", yard.game(&[]), State::Ready),
        yard.server("other", yard.game(&[]), State::Ready)
    );

    // The real token exists only in the sidecar's memory, so this makes the same one.
    let data_dir = yard.machine().data_dir();
    let key = hmac::Key::new(
        hmac::HMAC_SHA256,
        &fs::read(data_dir.join("tls/sidecar.key")).unwrap(),
    );
    let sign = |claim: String| {
        format!(
            "{claim}/{}",
            STANDARD.encode(hmac::sign(&key, claim.as_bytes()))
        )
    };
    let token = sign(format!("default/own/{}", own.uid()));
    let short = yard.machine().scratch.path().join("run");
    std::os::unix::fs::symlink(data_dir.join("run"), &short).unwrap();
    let call = async |token: &str, request: &str, body: Value| {
        let head = format!(
            "{}\nAuthorization: Bearer {token}\nContent-Type: application/merge-patch+json",
            request.replace('~', "/apis/agones.dev/v1/namespaces/default")
        );
        http(
            UnixStream::connect(short.join("api.sock")).await.unwrap(),
            &head,
            &body.to_string(),
        )
        .await
        .0
    };

    let label = json!({"metadata": {"labels": {"agones.dev/sdk-a": "b"}}});
    for (request, body) in [
        ("GET ~/gameservers/own", json!({})),
        (
            "GET ~/gameservers?fieldSelector=metadata.name%3Down",
            json!({}),
        ),
        ("PATCH ~/gameservers/own", label.clone()),
        (
            "PATCH ~/gameservers/own",
            json!({"status": {"state": "Reserved"}}),
        ),
    ] {
        assert_eq!(
            call(&token, request, body.clone()).await,
            200,
            "{request} {body}"
        );
        for (forged, code) in [
            ("", 401),
            (&token.replace("/own/", "/other/"), 401),
            (&sign("default/own/earlier".into()), 403),
        ] {
            assert_eq!(
                call(forged, request, body.clone()).await,
                code,
                "{request} as {forged}"
            );
        }
    }
    for (request, body) in [
        ("GET ~/gameservers/other", json!({})),
        (
            "GET ~/gameservers/other?fieldSelector=metadata.name%3Down",
            json!({}),
        ),
        ("GET ~/gameservers?watch=true", json!({})),
        (
            "GET ~/gameservers?fieldSelector=metadata.name!%3Down",
            json!({}),
        ),
        ("GET /api/v1/namespaces/default/secrets/own", json!({})),
        ("DELETE ~/gameservers/own", json!({})),
        ("PATCH ~/gameservers/other", label),
        (
            "PATCH ~/gameservers/own",
            json!({"metadata": {"labels": {names::FLEET_LABEL: "ranked"}}}),
        ),
        (
            "PATCH ~/gameservers/own",
            json!({"metadata": {"finalizers": []}}),
        ),
        (
            "PATCH ~/gameservers/own",
            json!({"spec": {"health": {"disabled": true}}}),
        ),
        (
            "PATCH ~/gameservers/own",
            json!({"status": {"address": "192.0.2.1"}}),
        ),
        (
            "PATCH ~/gameservers/own",
            json!({"status": {"state": "Creating"}}),
        ),
    ] {
        assert_eq!(
            call(&token, request, body.clone()).await,
            403,
            "{request} {body}"
        );
    }
}

#[tokio::test]
async fn the_insecure_port_can_only_allocate() {
    let instance = Instance::new();
    let port = instance.spare_port(0);
    let flags = [
        "--insecure-allocate-port",
        &port.to_string(),
        "--unallocated-status-code",
        "404",
    ];
    let yard = Yard::with(instance, &flags).await;
    yard.server("one", yard.game(&[]), State::Ready).await;
    let anyone = Api::connect(kube::Config::new(
        format!("http://127.0.0.1:{port}").parse().unwrap(),
    ))
    .unwrap();
    assert_eq!(attempts(&yard, &anyone).await, [Some(404)]);

    let request = json!({"namespace": "default"});
    let allocate = || anyone.call::<Value>(Method::POST, "/gameserverallocation", Some(&request));
    let given = eventually("a server", async || {
        allocate().await.map_err(|failure| failure.to_string())
    })
    .await;
    assert_eq!(given["gameServerName"], "one");
    let refusal = allocate().await.unwrap_err();
    assert!(
        refusal.code() == Some(404) && refusal.to_string().contains("no available"),
        "{refusal}"
    );
}
