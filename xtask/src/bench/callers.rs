//! Matchmakers that call the allocator service over gRPC or the Matches API, and the record of what they were given.

use std::{cell::RefCell, collections::BTreeMap, time::Duration};

use anyhow::{Result, ensure};
use fleetyard_api::names::FLEET_LABEL;
use fleetyard_proto::{
    allocation::{AllocationRequest, allocation_service_client::AllocationServiceClient},
    health::{HealthCheckRequest, health_client::HealthClient},
};
use fleetyard_tls::Dialer;
use http::Method;
use http_body_util::BodyExt;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tonic::{
    body::Body,
    transport::{Channel, Endpoint},
};
use tower::ServiceExt;

use super::{
    load::{Burst, closed_loop},
    subject::NAMESPACE,
};

/// Each has a connection of its own, which spreads them over the replicas.
pub struct Callers(Vec<Channel>);

/// How often each server was given out.
#[derive(Default)]
pub struct Given(RefCell<BTreeMap<String, i64>>);

impl Callers {
    pub async fn connect(count: usize, dialer: &Dialer, host: &str, port: u16) -> Result<Self> {
        let mut channels = Vec::new();
        for _ in 0..count {
            let (dialer, host) = (dialer.clone(), host.to_owned());
            let dial = tower::service_fn(move |_| {
                let (dialer, host) = (dialer.clone(), host.clone());
                async move { dialer.dial(&host, port).await.map(TokioIo::new) }
            });
            let channel = Endpoint::from_static("http://allocator")
                .connect_with_connector(dial)
                .await?;
            // Any answer shows that the handshakes are over.
            HealthClient::new(channel.clone())
                .check(HealthCheckRequest::default())
                .await
                .ok();
            channels.push(channel);
        }
        Ok(Self(channels))
    }

    /// The health check, which costs what the transport does.
    pub async fn greet(&self, caller: usize) -> Result<()> {
        Ok(HealthClient::new(self.0[caller].clone())
            .check(HealthCheckRequest::default())
            .await
            .map(drop)?)
    }

    pub async fn allocate(
        &self,
        caller: usize,
        request: &AllocationRequest,
        given: &Given,
    ) -> Result<()> {
        let mut client = AllocationServiceClient::new(self.0[caller].clone());
        given.add(
            client
                .allocate(request.clone())
                .await?
                .into_inner()
                .game_server_name,
        )
    }

    /// Calls the Matches API, on the connection that the caller's allocations use.
    pub async fn call(
        &self,
        caller: usize,
        method: Method,
        path: &str,
        body: String,
    ) -> Result<Value> {
        let request = http::Request::builder()
            .method(method)
            .uri(format!("/v1/namespaces/{NAMESPACE}{path}"))
            .body(Body::new(body))?;
        let response = self.0[caller].clone().oneshot(request).await?;
        let status = response.status();
        let answer = serde_json::from_slice(&response.collect().await?.to_bytes())?;
        ensure!(status.is_success(), "{answer}");
        Ok(answer)
    }

    pub async fn burst(
        &self,
        request: &AllocationRequest,
        count: usize,
        limit: Duration,
        given: &Given,
    ) -> Burst {
        closed_loop(self.0.len(), count, limit, async |caller, _| {
            self.allocate(caller, request, given).await
        })
        .await
    }
}

impl Given {
    pub fn add(&self, server: String) -> Result<()> {
        ensure!(!server.is_empty(), "no server was given");
        *self.0.borrow_mut().entry(server).or_default() += 1;
        Ok(())
    }

    pub fn times(&self, server: &str) -> i64 {
        self.0.borrow().get(server).copied().unwrap_or(0)
    }

    /// The servers that were given more than once. The record then starts anew.
    pub fn take_repeats(&self) -> f64 {
        self.0.take().values().filter(|times| **times > 1).count() as f64
    }
}

pub fn for_server(fleet: &str) -> Result<AllocationRequest> {
    request(json!({"gameServerSelectors": [{"matchLabels": {FLEET_LABEL: fleet}}]}))
}

/// What an Agones matchmaker sends in place of a start: an id for retries, a label, a payload and players.
pub fn for_match(fleet: &str) -> Result<AllocationRequest> {
    let annotations = json!({
        "fleetyard.dev/request-id": format!("{:x}", fastrand::u128(..)),
        "payload": r#"{"map":"dust"}"#,
        "players": r#"["ann","bo"]"#,
    });
    request(json!({
        "gameServerSelectors": [{"matchLabels": {FLEET_LABEL: fleet}}],
        "metadata": {"labels": {"mode": "duel"}, "annotations": annotations},
    }))
}

/// A seat on a server that is in use, or else on a fresh one.
pub fn for_seat(fleet: &str) -> Result<AllocationRequest> {
    let selectors = ["ALLOCATED", "READY"].map(|state| {
        json!({"matchLabels": {FLEET_LABEL: fleet}, "gameServerState": state, "counters": {"seats": {"minAvailable": 1}}})
    });
    let mut request = request(json!({"gameServerSelectors": selectors}))?;
    let action = request.counters.entry("seats".into()).or_default();
    (action.action, action.amount) = (Some(String::from("Increment").into()), Some(1_i64.into()));
    Ok(request)
}

fn request(mut fields: Value) -> Result<AllocationRequest> {
    fields["namespace"] = NAMESPACE.into();
    Ok(serde_json::from_value(fields)?)
}
