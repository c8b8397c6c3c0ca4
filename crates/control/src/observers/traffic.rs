//! Metrics of the controller's calls to the API.

use std::collections::BTreeMap;

use fleetyard_client::{Exchange, short_seconds};
use prometheus_client::metrics::histogram::Histogram;

#[derive(Clone, Default)]
pub struct Traffic {
    /// Calls are counted by method and status. The status is 0 if there was no answer.
    pub calls: BTreeMap<(String, u16), u64>,
    /// Calls are timed by method and resource.
    pub seconds: BTreeMap<(String, String), Histogram>,
}

impl Traffic {
    pub(crate) fn record(
        &mut self,
        Exchange {
            method,
            path,
            code,
            took,
        }: Exchange<'_>,
    ) {
        *self
            .calls
            .entry((method.to_string(), code.unwrap_or(0)))
            .or_default() += 1;
        let seconds = self
            .seconds
            .entry((method.to_string(), resource(path).into()));
        seconds
            .or_insert_with(short_seconds)
            .observe(took.as_secs_f64());
    }
}

/// The plural in an API path. Names are left out, so that the series stay few.
fn resource(path: &str) -> &str {
    let mut segments = path
        .split('/')
        .skip(if path.starts_with("/apis/") { 4 } else { 3 });
    match segments.next().unwrap_or_default() {
        "namespaces" => segments.nth(1).unwrap_or("namespaces"),
        plural => plural,
    }
}
