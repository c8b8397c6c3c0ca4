//! The read-only routes for probes and monitoring.

use axum::{Router, extract::State, response::IntoResponse, routing::get};
use fleetyard_control::Controller;
use http::{StatusCode, header::CONTENT_TYPE};

use crate::metrics;

/// `/live`, `/ready` and `/metrics`.
pub fn operator_routes(
    controller: Controller,
    dropped_log_lines: fn() -> u64,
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
        .route("/metrics", get(scrape))
        .with_state((controller, dropped_log_lines))
}

async fn scrape(
    State((controller, dropped_log_lines)): State<(Controller, fn() -> u64)>,
) -> impl IntoResponse {
    let content_type = [(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    metrics::render(&controller.snapshot(), dropped_log_lines())
        .map(|text| (content_type, text))
        .map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}
