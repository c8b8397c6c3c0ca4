//! A game's side of its match.

use std::{pin::pin, time::Duration};

use axum::body::{Body, to_bytes};
use fleetyard_api::matches::Match;
use fleetyard_sidecar::{Sidecar, sdk::agones};
use futures::StreamExt;
use http::Method;
use serde_json::{Value, json};
use tower::ServiceExt;

use crate::stage::Stage;

/// One of the game's calls to its sidecar.
pub async fn call(sidecar: &Sidecar, method: Method, path: &str, body: Value) -> Option<Value> {
    let request = http::Request::builder()
        .method(method)
        .uri(format!("/v1/match{path}"));
    let routes = agones::routes(sidecar).pop().unwrap();
    let response = routes
        .oneshot(request.body(Body::from(body.to_string())).unwrap())
        .await
        .unwrap();
    let is_success = response.status().is_success();
    let bytes = to_bytes(response.into_body(), usize::MAX).await.unwrap();
    is_success.then(|| serde_json::from_slice(&bytes).unwrap())
}

/// Runs beside each game.
pub async fn load_most_matches(stage: &Stage, sidecar: &Sidecar) {
    let (mut versions, mut last) = (pin!(sidecar.watch()), String::new());
    while let Some(server) = versions.next().await {
        if let Some(found) =
            Match::in_play(&server).filter(|found| found.is_starting() && found.terms.key != last)
        {
            last = found.terms.key;
            stage.delay(Duration::from_secs(3)).await;
            if stage.happens(0.6) {
                call(sidecar, Method::POST, "/loaded", json!({})).await;
            }
        }
    }
}
