//! Hands allocations to the leader, so that replicas do not compete for the same servers.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use async_trait::async_trait;
use axum::{
    Json, Router,
    extract::RawQuery,
    middleware::map_response,
    response::{IntoResponse, Response},
    routing::post,
};
use base64::{Engine, engine::general_purpose::STANDARD};
use fleetyard_api::{
    AllocationSpec, AllocationStatus, GameServerAllocation, Request, Target,
    admission::metadata::is_dns_label,
    features::Features,
    status::{self, Refusal},
};
use fleetyard_client::{Api, Failure};
use fleetyard_control::Controller;
use fleetyard_tls::PeerIdentity;
use http::{Method, StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{
    Allocator, allocation_routes,
    dashboard::overview::{self, Search},
};

const CONNECT_LIMIT: Duration = Duration::from_secs(1);
/// How long a leader that could not be reached is left alone.
const RESPITE: Duration = Duration::from_secs(2);

/// The leader's answer when it has done nothing and can do nothing. A 503 could also come from a proxy.
const TRY_YOURSELF: u16 = 421;

const SESSIONS: &str = "/fleetyard/v1/sessions";
const OVERVIEW: &str = "/fleetyard/v1/overview";

/// What the leader serves to other replicas.
pub fn replica_routes(local: Controller) -> Router {
    let observed = local.clone();
    let overview = async move |Json(search): Json<Search>| Json(overview::of(&observed, &search));
    let routes = allocation_routes(Arc::new(local.clone()), Duration::MAX).route(OVERVIEW, post(overview));
    let allocate_session =
        async move |RawQuery(reach), Json((group, spec)): Json<(String, AllocationSpec)>| {
            let answer = match reach.as_deref().unwrap_or("*").parse() {
                Ok(reach) => {
                    Allocator::allocate(
                        &local,
                        Request { target: Target::Group(group), reach, ..spec.into() },
                    )
                    .await
                }
                Err(error) => Err(status::bad_request(error)),
            };
            answer.map_or_else(|refusal| status::respond(&refusal), |status| Json(status).into_response())
        };
    routes.route(SESSIONS, post(allocate_session)).layer(map_response(async |response: Response| {
        match response.status() {
            StatusCode::SERVICE_UNAVAILABLE => status::respond(&status::refusal(
                TRY_YOURSELF,
                "",
                "it cannot reach the API, or no longer leads",
            )),
            _ => response,
        }
    }))
}

/// Another replica that holds the Lease, and what to call it with.
#[derive(Clone, PartialEq)]
pub struct Leader {
    pub address: SocketAddr,
    pub identity: PeerIdentity,
}

pub struct Forwarder {
    local: Controller,
    leader: Box<dyn Fn() -> Option<Leader> + Send + Sync>,
    link: Mutex<Option<Link>>,
}

struct Link {
    leader: Leader,
    api: Api,
    usable_from: Instant,
}

impl Forwarder {
    /// `leader` gives `None` while this replica leads, or none does.
    pub fn new(local: Controller, leader: impl Fn() -> Option<Leader> + Send + Sync + 'static) -> Self {
        Self { local, leader: Box::new(leader), link: Mutex::default() }
    }

    /// The leader's, because only it sees every allocation.
    pub(crate) async fn overview(&self, search: Search) -> Value {
        if let Some(leader) = self.link()
            && let Ok(overview) = leader.call(Method::POST, OVERVIEW, Some(&json!(search))).await
        {
            return overview;
        }
        overview::of(&self.local, &search)
    }

    fn leave_leader_alone(&self, cause: &str) {
        if let Some(link) = self.link.lock().as_mut().filter(|link| link.usable_from <= Instant::now()) {
            tracing::warn!("allocating here, because the leader cannot: {cause}");
            link.usable_from = Instant::now() + RESPITE;
        }
    }

    fn link(&self) -> Option<Api> {
        let leader = (self.leader)();
        let mut link = self.link.lock();
        if link.as_ref().map(|link| &link.leader) != leader.as_ref() {
            *link = leader.and_then(|leader| {
                Some(Link { api: connect(&leader)?, leader, usable_from: Instant::now() })
            });
        }
        link.as_ref().filter(|link| Instant::now() >= link.usable_from).map(|link| link.api.clone())
    }
}

#[async_trait]
impl Allocator for Forwarder {
    fn features(&self) -> Features {
        self.local.features()
    }

    /// A request that may have reached the leader is never tried again here: it could take two servers.
    async fn allocate(&self, mut request: Request) -> Result<AllocationStatus, Refusal> {
        let deadline = Instant::now() + request.wait;
        // No server is in a namespace whose name could not stand in a path.
        let can_forward = !matches!(&request.target, Target::Namespace(name) if !is_dns_label(name));
        if can_forward && let Some(leader) = self.link() {
            match judge(forward(&leader, &request).await) {
                Ok(answer) => return answer,
                // Only the leader can serve a session, so the next attempt must ask it again.
                Err(_) if matches!(request.target, Target::Group(_)) => {}
                Err(cause) => self.leave_leader_alone(&cause),
            }
        }
        request.limit_wait(deadline.duration_since(Instant::now()));
        Allocator::allocate(&self.local, request).await
    }
}

async fn forward(leader: &Api, request: &Request) -> Result<AllocationStatus, Failure> {
    let leader = leader.waiting(request.wait);
    let spec = request.to_wire();
    match &request.target {
        Target::Namespace(namespace) => {
            let mut allocation = GameServerAllocation { spec, ..GameServerAllocation::default() };
            allocation.metadata.namespace = Some(namespace.clone());
            Ok(leader.create(&allocation).await?.status)
        }
        Target::Group(group) => {
            let path = format!("{SESSIONS}?{}", request.reach);
            leader.call(Method::POST, &path, Some(&json!([group, spec]))).await
        }
    }
}

/// The leader's answer, or why the request is certain not to have been acted on.
fn judge<T>(outcome: Result<T, Failure>) -> Result<Result<T, Refusal>, String> {
    match outcome {
        Ok(answer) => Ok(Ok(answer)),
        Err(Failure::Unsent(cause)) => Err(cause),
        // A 401 means that the replicas' authority is being replaced.
        Err(failure) if matches!(failure.code(), Some(401 | TRY_YOURSELF)) => Err(failure.to_string()),
        Err(Failure::Refused(refusal)) => Ok(Err(refusal)),
        Err(Failure::Unknown { cause: doubt, .. }) => {
            Ok(Err(status::internal(format!("the leader gave no clear answer: {doubt}"))))
        }
    }
}

fn connect(Leader { address, identity }: &Leader) -> Option<Api> {
    let mut config = kube::Config::new(format!("https://{address}").parse().ok()?);
    config.root_cert = Some(
        fleetyard_tls::certificates(identity.authority.as_bytes()).iter().map(|der| der.to_vec()).collect(),
    );
    config.tls_server_name = Some(PeerIdentity::NAME.into());
    config.connect_timeout = Some(CONNECT_LIMIT);
    config.auth_info.client_certificate_data = Some(STANDARD.encode(&identity.own.certificate));
    config.auth_info.client_key_data = Some(STANDARD.encode(&identity.own.key).into());
    Api::connect(config).inspect_err(|error| tracing::error!("cannot call the leader: {error}")).ok()
}
