//! The read-only routes for probes and monitoring.

use axum::{
    Router,
    response::{IntoResponse, Response},
    routing::get,
};
use fleetyard_control::{Controller, Snapshot};
use http::{StatusCode, header::CONTENT_TYPE};

use crate::metrics::{self, Page};

/// `/live`, `/ready` and `/metrics`. `add_metrics` adds the series that the controller does not keep.
pub fn operator_routes(
    controller: Controller,
    add_metrics: impl Fn(&Snapshot, &mut Page) + Clone + Send + Sync + 'static,
    is_ready: impl Fn() -> bool + Clone + Send + Sync + 'static,
) -> Router {
    let ready = move || {
        std::future::ready(if is_ready() {
            (StatusCode::OK, "ok\n")
        } else {
            (StatusCode::SERVICE_UNAVAILABLE, "not ready\n")
        })
    };
    Router::new()
        .route("/live", get(async || "ok\n"))
        .route("/ready", get(ready))
        .route(
            "/metrics",
            get(async move || scrape(&controller, add_metrics)),
        )
}

fn scrape(controller: &Controller, add_metrics: impl Fn(&Snapshot, &mut Page)) -> Response {
    let content_type = [(
        CONTENT_TYPE,
        "application/openmetrics-text; version=1.0.0; charset=utf-8",
    )];
    metrics::render(&controller.snapshot(), add_metrics)
        .map(|text| (content_type, text))
        .map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
        .into_response()
}
