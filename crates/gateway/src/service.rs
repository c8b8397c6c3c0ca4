//! The allocator service: gRPC and REST on one port, with gRPC's health check.

use std::{str::FromStr, sync::Arc};

use axum::{
    Router,
    body::to_bytes,
    extract::{Request as HttpRequest, State},
    middleware::{Next, from_fn},
    response::{IntoResponse, Response as HttpResponse},
    routing::post,
};
use fleetyard_api::{
    AllocationState,
    admission::allocation::{may_narrow, reserved_keys},
    problem::{Path, printable},
    status::Refusal,
};
use fleetyard_proto::{
    allocation::{
        AllocationRequest, AllocationResponse,
        allocation_service_server::{AllocationService, AllocationServiceServer},
    },
    health::{
        HealthCheckRequest, HealthCheckResponse,
        health_check_response::ServingStatus,
        health_server::{Health, HealthServer},
    },
    reading::{self, Unknown},
    rest::{self, Fields},
};
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use http::{HeaderMap, StatusCode};
use tonic::{Code, Extensions, Request, Response, Status, metadata::MetadataMap};
use tower::Layer;

use crate::{Allocator, access::check_reach, convert, options::take_id, resource::admit};

/// The answer when no server matches, given as an HTTP status. It decides the gRPC code too.
#[derive(Clone, Copy)]
pub struct NoServerStatus(Code);

impl Default for NoServerStatus {
    fn default() -> Self {
        Self(Code::ResourceExhausted)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("expected 200, 400, 401, 403, 404, 409, 429, 499, 500, 501, 503 or 504")]
pub struct UnmappedStatus;

impl FromStr for NoServerStatus {
    type Err = UnmappedStatus;

    fn from_str(text: &str) -> Result<Self, UnmappedStatus> {
        let codes = [Code::Internal]
            .into_iter()
            .chain((0..=16).map(Code::from_i32));
        codes
            .map(Self)
            .find(|status| rest::http_status(status.0).as_str() == text)
            .ok_or(UnmappedStatus)
    }
}

#[derive(Clone)]
struct Service {
    allocator: Arc<dyn Allocator>,
    no_server: NoServerStatus,
}

pub fn service_routes(allocator: Arc<dyn Allocator>, no_server: NoServerStatus) -> Router {
    let service = Service {
        allocator,
        no_server,
    };
    let over_grpc =
        from_fn(refuse_unknown_fields).layer(AllocationServiceServer::new(service.clone()));
    Router::new()
        .route(
            "/gameserverallocation",
            post(over_rest).fallback(rest::wrong_method),
        )
        .route_service("/allocation.AllocationService/{method}", over_grpc)
        .route_service(
            "/grpc.health.v1.Health/{method}",
            HealthServer::new(service.clone()),
        )
        .with_state(service)
}

async fn over_rest(
    State(service): State<Service>,
    headers: HeaderMap,
    extensions: Extensions,
    body: Fields,
) -> HttpResponse {
    let request = body
        .read()
        .and_then(|(request, unknown)| check_understood(&unknown).map(|()| request));
    let request: AllocationRequest = match request {
        Ok(request) => request,
        Err(status) => return rest::refuse(&status),
    };
    // gRPC has no code that would become 422.
    if let Some(metadata) = request.metadata.as_ref().or(request.meta_patch.as_ref())
        && let Some(problem) = reserved_keys(
            &convert::from_metadata(metadata.clone()),
            &Path::new("metadata"),
        )
        .next()
    {
        let refusal = rest::refuse(&Status::invalid_argument(problem.to_string()));
        return (StatusCode::UNPROCESSABLE_ENTITY, refusal).into_response();
    }
    rest::reply(
        service
            .allocate(Request::from_parts(
                MetadataMap::from_headers(headers),
                extensions,
                request,
            ))
            .await,
    )
}

/// Looks at a gRPC message before it is decoded, because decoding drops what it does not know.
async fn refuse_unknown_fields(request: HttpRequest, next: Next) -> HttpResponse {
    const FRAME_HEADER_BYTES: usize = 5;
    let (head, body) = request.into_parts();
    let checked = async {
        let frame = to_bytes(body, rest::MAX_BODY_BYTES)
            .await
            .map_err(|error| Status::invalid_argument(error.to_string()))?;
        let message = frame.get(FRAME_HEADER_BYTES..).unwrap_or_default();
        check_understood(&reading::unknown_in_binary::<AllocationRequest>(message)).map(|()| frame)
    };
    match checked.await {
        Ok(frame) => next.run(HttpRequest::from_parts(head, frame.into())).await,
        Err(status) => status.into_http(),
    }
}

fn check_understood(unknown: &[Unknown]) -> Result<(), Status> {
    let Some(field) = unknown.iter().find(|field| may_narrow(field)) else {
        return Ok(());
    };
    let hint = if field == "selectors" {
        r#"; did you mean "gameServerSelectors"?"#
    } else {
        ""
    };
    Err(Status::invalid_argument(format!(
        "{}: unknown field, which could be a condition on the server{hint}",
        printable(field)
    )))
}

#[tonic::async_trait]
impl AllocationService for Service {
    async fn allocate(
        &self,
        request: Request<AllocationRequest>,
    ) -> Result<Response<AllocationResponse>, Status> {
        let (metadata, extensions, request) = request.into_parts();
        check_reach(extensions.get(), &request.namespace).map_err(from_refusal)?;
        let (allocation, _) = admit(
            convert::to_resource(&request),
            self.allocator.features(),
            "",
        )
        .map_err(from_refusal)?;
        let mut request = allocation
            .request()
            .in_namespace(&request.namespace)
            .made_by(extensions.get());
        take_id(&metadata.into_headers(), &mut request).map_err(from_refusal)?;
        let status = self
            .allocator
            .allocate(request)
            .await
            .map_err(from_refusal)?;
        match status.state {
            AllocationState::Allocated => Ok(Response::new(convert::to_response(status))),
            AllocationState::UnAllocated if self.no_server.0 == Code::Ok => {
                Ok(Response::new(AllocationResponse::default()))
            }
            AllocationState::UnAllocated => Err(Status::new(
                self.no_server.0,
                "there is no available GameServer to allocate",
            )),
            AllocationState::Contention => Err(Status::aborted(
                "too many concurrent requests have overwhelmed the system",
            )),
        }
    }
}

fn from_refusal(refusal: Refusal) -> Status {
    let code = match refusal.code {
        400 | 422 => Code::InvalidArgument,
        403 => Code::PermissionDenied,
        // Not ResourceExhausted, which tells a matchmaker that the fleet is empty.
        429 | 503 => Code::Unavailable,
        _ => Code::Unknown,
    };
    Status::new(code, refusal.message)
}

/// Whoever is listening is serving: a replica listens only once it can allocate.
#[tonic::async_trait]
impl Health for Service {
    type WatchStream = BoxStream<'static, Result<HealthCheckResponse, Status>>;

    async fn check(
        &self,
        _: Request<HealthCheckRequest>,
    ) -> Result<Response<HealthCheckResponse>, Status> {
        Ok(Response::new(HealthCheckResponse {
            status: ServingStatus::Serving.into(),
        }))
    }

    async fn watch(
        &self,
        request: Request<HealthCheckRequest>,
    ) -> Result<Response<Self::WatchStream>, Status> {
        Ok(self
            .check(request)
            .await?
            .map(|serving| stream::iter([Ok(serving)]).chain(stream::pending()).boxed()))
    }
}
