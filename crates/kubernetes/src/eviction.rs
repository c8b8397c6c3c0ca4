//! The webhook that Kubernetes asks before it evicts a Pod.
//!
//! A call can end an idle server, and the API server does not prove itself to webhooks. So the path
//! holds a secret, which only the webhook's configuration gives away.

use std::sync::Arc;

use axum::{Json, Router, extract::Path, routing::post};
use fleetyard_api::{
    Key,
    status::{self, Refusal},
};
use fleetyard_control::Controller;
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{certificates::Certificates, trust_bundle::eviction_path, webhook};

#[derive(Deserialize)]
struct Review {
    request: Request,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Request {
    uid: String,
    namespace: String,
    name: String,
    dry_run: bool,
    object: Value,
}

pub fn eviction_routes(controller: Controller, certificates: Arc<Certificates>) -> Router {
    let review = async move |Path(secret): Path<String>, Json(Review { request }): Json<Review>| {
        if !certificates.is_eviction_secret(&secret) {
            return Err(StatusCode::NOT_FOUND);
        }
        let response = match judge(&controller, &request).await {
            Ok(()) => json!({"allowed": true}),
            Err(refusal) => json!({"allowed": false, "status": status::document(&refusal)}),
        };
        Ok(Json(webhook::review(&request.uid, response)))
    };
    Router::new().route(&eviction_path("{secret}"), post(review))
}

/// Whoever drains a node tries again after a 429, and gives up after anything else.
async fn judge(controller: &Controller, request: &Request) -> Result<(), Refusal> {
    // `kubectl drain --dry-run=server` says so only inside the Eviction.
    let is_dry_run = request.dry_run || !request.object["deleteOptions"]["dryRun"][0].is_null();
    match controller
        .release(&Key::new(&request.namespace, &request.name), is_dry_run)
        .await
    {
        Ok(true) => Ok(()),
        Ok(false) => Err(status::too_many_requests(
            "a match is being played on this server",
        )),
        Err(failure) => Err(status::too_many_requests(format!(
            "cannot tell whether this server is in use: {failure}"
        ))),
    }
}
