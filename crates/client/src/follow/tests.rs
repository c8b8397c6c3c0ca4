use std::{
    convert::Infallible,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    response::{IntoResponse, Response},
};
use fleetyard_api::GameServer;
use fleetyard_tls::{Authority, Purpose, ServerCertificate};
use futures::stream;
use http::StatusCode;
use serde_json::json;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::{Notify, mpsc},
    time::timeout,
};
use tower::service_fn;

use super::*;

fn list(revision: u64) -> Response {
    json!({"metadata": {"resourceVersion": revision.to_string()}, "items": []})
        .to_string()
        .into_response()
}

fn silence() -> Response {
    Response::new(axum::body::Body::from_stream(stream::pending::<
        Result<String, Infallible>,
    >()))
}

/// The second and the query of each call in a sidecar's first five minutes. `answer` is told whether it is a watch.
async fn calls_to(answer: impl Fn(bool, u64) -> Response + Send + 'static) -> Vec<(f64, String)> {
    let (calls, began) = (Arc::new(Mutex::new(Vec::new())), Instant::now());
    let noted = calls.clone();
    let service = service_fn(move |request: http::Request<Body>| {
        let query = request.uri().query().unwrap().to_owned();
        let response = answer(query.contains("watch=true"), began.elapsed().as_secs());
        noted
            .lock()
            .unwrap()
            .push((began.elapsed().as_secs_f64(), query));
        std::future::ready(Ok::<_, Infallible>(response))
    });
    let api = Api::new(kube::Client::new(service, "default")).in_a_crowd();
    timeout(
        Duration::from_mins(5),
        api.follow::<GameServer>(&Scope::default(), |_| {}, |_| {}),
    )
    .await
    .ok();
    calls.lock().unwrap().clone()
}

fn pauses_between_watches(calls: &[(f64, String)]) -> Vec<f64> {
    let watches: Vec<_> = calls
        .iter()
        .filter(|(_, query)| query.contains("watch=true"))
        .collect();
    watches
        .windows(2)
        .map(|pair| pair[1].0 - pair[0].0)
        .collect()
}

fn full_lists(calls: &[(f64, String)]) -> usize {
    calls
        .iter()
        .filter(|(_, query)| query.contains("limit=500"))
        .count()
}

#[tokio::test(start_paused = true)]
async fn a_throttled_watch_waits_as_it_is_told_and_lists_nothing() {
    for code in [
        StatusCode::TOO_MANY_REQUESTS,
        StatusCode::SERVICE_UNAVAILABLE,
    ] {
        let throttled = move || (code, [("retry-after", "7")]).into_response();
        let calls = calls_to(move |is_watch, _| if is_watch { throttled() } else { list(5) }).await;
        let pauses = pauses_between_watches(&calls);
        assert_eq!(full_lists(&calls), 1);
        assert!(pauses.iter().all(|pause| *pause > 7.0), "{pauses:?}");
        assert!(
            pauses[6..].iter().all(|pause| *pause > 14.0) && pauses[6] != pauses[7],
            "{pauses:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn watches_that_are_refused_slowly_come_ever_more_seldom() {
    let slow_refusal = || (StatusCode::INTERNAL_SERVER_ERROR, silence()).into_response();
    let calls = calls_to(move |is_watch, _| if is_watch { slow_refusal() } else { list(5) }).await;
    let pauses = pauses_between_watches(&calls);
    assert!(
        pauses[6..]
            .iter()
            .all(|pause| *pause > DEADLINE.as_secs_f64() + 7.0),
        "{pauses:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn without_pings_a_silent_watch_is_given_up_within_45_seconds() {
    let calls = calls_to(|is_watch, _| if is_watch { silence() } else { list(5) }).await;
    assert!(
        calls.len() > 6 && calls.windows(2).all(|pair| pair[1].0 - pair[0].0 < 45.0),
        "{calls:?}"
    );
    assert_eq!(full_lists(&calls), 1);
}

#[tokio::test(start_paused = true)]
async fn an_api_that_returns_with_older_versions_is_listed_again() {
    let calls = calls_to(|is_watch, second| {
        if is_watch {
            silence()
        } else {
            list(if second < 20 { 9 } else { 5 })
        }
    })
    .await;
    assert_eq!(full_lists(&calls), 2);
    assert!(
        calls.last().unwrap().1.contains("resourceVersion=5"),
        "{calls:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_write_outlasts_a_webhook_that_hangs() {
    let service = service_fn(async |_: http::Request<Body>| {
        sleep(Duration::from_secs(30)).await;
        Ok::<_, Infallible>("{}".into_response())
    });
    Api::new(kube::Client::new(service, "default"))
        .call::<Value>(Method::POST, "/pods", None)
        .await
        .unwrap();
}

#[tokio::test]
async fn pings_find_a_connection_that_a_proxy_has_stopped_forwarding() {
    let own = Authority::generate().unwrap();
    let (certificate, names) = (Arc::new(ServerCertificate::default()), ["127.0.0.1".into()]);
    let issued = Authority::load(&own).unwrap().issue(
        "api",
        Purpose::Server(&names),
        Duration::from_hours(1),
    );
    certificate.replace(&issued.unwrap()).unwrap();
    let (announce, mut watches) = mpsc::unbounded_channel();
    let routes = Router::new().fallback(async move |request: axum::extract::Request| {
        let query = request.uri().query().unwrap().to_owned();
        if !query.contains("watch=true") {
            return list(5);
        }
        announce.send(query.clone()).unwrap();
        // The first watch ends at once, and shows the client that it is speaking HTTP/2.
        if query.contains("timeoutSeconds=290") {
            silence()
        } else {
            ().into_response()
        }
    });
    let (server, proxy) = tokio::try_join!(
        TcpListener::bind("127.0.0.1:0"),
        TcpListener::bind("127.0.0.1:0")
    )
    .unwrap();
    let (behind, front, freeze) = (
        server.local_addr().unwrap(),
        proxy.local_addr().unwrap(),
        Arc::new(Notify::new()),
    );
    tokio::spawn(fleetyard_tls::serve(
        server,
        certificate,
        routes,
        |_| Some(()),
        Default::default(),
    ));
    let frozen = freeze.clone();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = proxy.accept().await {
            let frozen = frozen.clone();
            tokio::spawn(async move {
                let mut server = TcpStream::connect(behind).await.unwrap();
                tokio::select! {
                    _ = tokio::io::copy_bidirectional(&mut client, &mut server) => {}
                    () = frozen.notified() => std::future::pending().await,
                }
            });
        }
    });
    let mut config = kube::Config::new(format!("https://{front}").parse().unwrap());
    config.root_cert = Some(vec![
        fleetyard_tls::certificates(own.certificate.as_bytes())[0].to_vec(),
    ]);
    let api = Api::connect(config).unwrap();
    tokio::spawn(async move {
        api.follow::<GameServer>(&Scope::default(), |_| {}, |_| {})
            .await
    });

    while !watches.recv().await.unwrap().contains("timeoutSeconds=290") {}
    freeze.notify_waiters();
    // The watch's own limit is further off than this.
    timeout(Duration::from_mins(4), watches.recv())
        .await
        .unwrap();
}
