use std::time::Duration;

use fleetyard_api::kind::Kind;
use fleetyard_tls::{Authority, Credential, Purpose};
use k8s_openapi::ByteString;

use super::*;

async fn write(yard: &Yard, name: &str, patch: Value) {
    yard.api
        .patch::<Secret>(&Key::new(SYSTEM, name), &patch)
        .await
        .unwrap();
}

fn data(entries: &[(&str, &str)]) -> Value {
    json!({"data": entries.iter().map(|(name, text)| (*name, json!(ByteString(text.as_bytes().into())))).collect::<Value>()})
}

/// Waits until every replica serves `port` with a certificate of `authority`.
async fn served_by(
    yard: &Yard,
    port: u16,
    service: &str,
    authority: &str,
    own: Option<&Credential>,
    expected: u16,
) {
    for replica in yard.replicas().await {
        let code = async || {
            let client = tls_client(&address_of(&replica, port), service, authority, own);
            client
                .call::<Value>(Method::POST, "/gameserverallocation", Some(&json!({})))
                .await
                .unwrap_err()
                .code()
        };
        eventually("the certificate to be served", async || {
            when(code().await, |code| *code == Some(expected))
        })
        .await;
    }
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn our_certificates_are_renewed_and_the_users_are_used_untouched() {
    let yard = Yard::in_cluster().await;
    let replicas = yard.replicas().await;
    let old = yard
        .secret(SYSTEM, "fleetyard-webhook-tls", "tls.crt")
        .await;
    let overdue =
        json!({"metadata": {"annotations": {"fleetyard.dev/renew-after": "2020-01-01T00:00:00Z"}}});
    write(&yard, "fleetyard-webhook-tls", overdue.clone()).await;
    eventually("a renewal", async || {
        when(
            yard.secret(SYSTEM, "fleetyard-webhook-tls", "tls.crt")
                .await
                != old,
            |renewed| *renewed,
        )
    })
    .await;

    let theirs = Authority::generate().unwrap();
    let issue = |service: &str| {
        let hosts = [format!("{service}.{SYSTEM}.svc")];
        Authority::load(&theirs)
            .unwrap()
            .issue("studio", Purpose::Peer(&hosts), Duration::from_hours(1))
            .unwrap()
    };
    let (webhook, allocator, client) = (
        issue("agones-controller-service"),
        issue("agones-allocator"),
        issue("matchmaker"),
    );
    let pair = |own: &Credential| {
        merged(
            overdue.clone(),
            data(&[
                ("tls.crt", &own.certificate),
                ("tls.key", &own.key),
                ("ca.crt", &theirs.certificate),
            ]),
        )
    };

    let rotate = async {
        write(&yard, "fleetyard-webhook-tls", pair(&webhook)).await;
        write(&yard, "allocator-tls", pair(&allocator)).await;
        served_by(
            &yard,
            8081,
            "agones-controller-service",
            &theirs.certificate,
            None,
            404,
        )
        .await;
        served_by(
            &yard,
            8443,
            "agones-allocator",
            &theirs.certificate,
            Some(&client),
            401,
        )
        .await;

        // A half-written pair or authority is passed over, and the rest still takes effect.
        write(&yard, "fleetyard-ca", data(&[("tls.key", "spoilt")])).await;
        write(
            &yard,
            "allocator-tls",
            data(&[("tls.crt", &webhook.certificate)]),
        )
        .await;
        write(
            &yard,
            "allocator-client-ca",
            data(&[("studio.pem", &theirs.certificate)]),
        )
        .await;
        served_by(
            &yard,
            8443,
            "agones-allocator",
            &theirs.certificate,
            Some(&client),
            429,
        )
        .await;
        assert_eq!(
            yard.secret(SYSTEM, "fleetyard-webhook-tls", "tls.crt")
                .await,
            webhook.certificate
        );

        // Back to certificates of Fleetyard's making, under a new authority.
        let before = yard.secret(SYSTEM, "fleetyard-ca", "tls.crt").await;
        yard.system(
            "delete secret fleetyard-ca fleetyard-webhook-tls allocator-tls allocator-client-ca",
        )
        .await;
        let ours = yard.secret(SYSTEM, "fleetyard-ca", "tls.crt").await;
        assert_ne!(ours, before);
        served_by(&yard, 8081, "agones-controller-service", &ours, None, 404).await;
        served_by(&yard, 8443, "agones-allocator", &ours, Some(&client), 401).await;
    };
    let (rehearsal, fleet) = (
        format!("{}?dryRun=All", yard.path(Kind::Fleet, "")),
        yard.fleet("dry", 1, yard.game(&[])),
    );
    let keep_calling = async {
        loop {
            yard.api
                .call::<Value>(Method::POST, &rehearsal, Some(&fleet))
                .await
                .unwrap();
            yard.try_allocate(json!({})).await.unwrap();
        }
    };
    tokio::select! {
        () = rotate => {}
        () = keep_calling => {}
    }
    assert_eq!(yard.replicas().await, replicas, "no replica restarted");
}
