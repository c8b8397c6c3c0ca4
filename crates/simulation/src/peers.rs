//! The network between replicas, and between clusters.

use std::{collections::BTreeMap, convert::Infallible, io, time::Duration};

use axum::{Router, body::Body, response::Response};
use fleetyard_api::status;
use fleetyard_client::Api;
use fleetyard_gateway::Leader;
use http::Request;
use hyper::server::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use parking_lot::Mutex;
use std::sync::Arc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tonic::transport::{Channel, Endpoint};
use tower::{ServiceExt, service_fn};

use crate::{
    checker::Situation,
    stage::Stage,
    store::{spawn_until, until},
};

/// The routes that another process serves for as long as it lives.
#[derive(Clone)]
pub struct Peer {
    pub routes: Router,
    pub stage: Arc<Stage>,
    pub life: CancellationToken,
}

impl Peer {
    pub fn api(self) -> Api {
        let carry =
            move |request: Request<kube::client::Body>| self.clone().carry(request.map(Body::new));
        Api::new(kube::Client::new(service_fn(carry), "default"))
    }

    async fn carry(self, request: Request<Body>) -> Result<Response, Infallible> {
        let failure = |code| Ok(status::respond(&status::refusal(code, "", "injected")));
        let faults = self.stage.faults();
        self.stage.delay(faults.latency).await;
        if self.life.is_cancelled() {
            // This stands for a refused connection, which also proves that nothing was done.
            return failure(421);
        } else if self.stage.happens(faults.lost_request) {
            return failure(502);
        }
        let response = until(&self.life, self.routes.oneshot(request)).await;
        self.stage.checker.lock().reach(Situation::Forwarded);
        self.stage.delay(faults.latency).await;
        response
            .filter(|_| !self.stage.happens(faults.lost_reply))
            .unwrap_or_else(|| failure(502))
    }
}

#[derive(Default)]
pub struct Peers {
    /// Each holder of the Lease, with the time from which the others know of it.
    holders: Mutex<Vec<(Instant, Leader)>>,
    /// The allocator services of other clusters, by endpoint.
    pub clusters: Mutex<BTreeMap<String, Peer>>,
}

impl Peers {
    pub fn elect(&self, leader: Leader, lag: Duration) {
        self.holders.lock().push((Instant::now() + lag, leader));
    }

    pub fn holder(&self) -> Option<Leader> {
        self.holders
            .lock()
            .iter()
            .rfind(|(since, _)| *since <= Instant::now())
            .map(|(_, leader)| leader.clone())
    }

    /// Makes a gRPC channel. A cluster that is down takes the connection and never answers.
    pub fn channel_to(self: &Arc<Self>, endpoint: &str) -> Channel {
        let peer = self.clusters.lock()[endpoint].clone();
        Endpoint::from_static("http://cluster").connect_with_connector_lazy(service_fn(move |_| {
            let peer = peer.clone();
            async move {
                if peer.life.is_cancelled() {
                    std::future::pending::<()>().await;
                }
                let (near, far) = tokio::io::duplex(1 << 16);
                let life = peer.life.clone();
                let service = hyper::service::service_fn(move |request: Request<_>| {
                    peer.clone().carry(request.map(Body::new))
                });
                spawn_until(&life, async move {
                    http2::Builder::new(TokioExecutor::new())
                        .serve_connection(TokioIo::new(far), service)
                        .await
                        .ok();
                });
                io::Result::Ok(TokioIo::new(near))
            }
        }))
    }

    pub fn dissolve(&self) {
        self.holders.lock().clear();
        self.clusters.lock().clear();
    }
}
