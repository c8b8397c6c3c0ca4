//! Allocation as the GameServerAllocation resource.

use std::{sync::Arc, time::Duration};

use axum::{
    Extension, Json, Router,
    body::{Body, to_bytes},
    extract::{Path, Query, State},
    response::{IntoResponse, Response},
    routing::post,
};
use fleetyard_api::{
    AllocationState, Caller, GameServerAllocation, MAX_DOCUMENT_BYTES, admission,
    features::Features,
    kind::Kind,
    manifest,
    options::{Delay, SettingValue},
    status::{self, Refusal},
};
use http::{HeaderMap, StatusCode};
use serde::Deserialize;
use serde_json::Value;

use crate::{Allocator, access::check_reach, options::take_id};

const KIND: Kind = Kind::GameServerAllocation;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Options {
    dry_run: Option<String>,
    field_validation: String,
    /// When the caller, and Kubernetes on its behalf, gives up.
    timeout: String,
}

/// `time_limit` is when whatever stands in front of these routes gives up on a request.
pub fn allocation_routes(allocator: Arc<dyn Allocator>, time_limit: Duration) -> Router {
    let only_create = async || {
        status::respond::<Body>(&status::method_not_allowed(
            "a GameServerAllocation can only be created; none is stored",
        ))
    };
    Router::new()
        .route(
            &KIND.collection_path(Some("{namespace}")),
            post(create).fallback(only_create),
        )
        .with_state((allocator, time_limit))
}

async fn create(
    State((allocator, time_limit)): State<(Arc<dyn Allocator>, Duration)>,
    Path(namespace): Path<String>,
    Query(options): Query<Options>,
    caller: Option<Extension<Caller>>,
    headers: HeaderMap,
    body: Body,
) -> Response {
    let answer = async {
        check_reach(caller.as_deref(), &namespace)?;
        let bytes = to_bytes(body, MAX_DOCUMENT_BYTES)
            .await
            .map_err(|_| status::too_large())?;
        let (mut allocation, warnings) = admit(
            manifest::read_body(&bytes).map_err(status::bad_request)?,
            allocator.features(),
            &options.field_validation,
        )?;
        if options.dry_run.is_some() {
            return Err(status::bad_request("an allocation cannot be a dry run"));
        }
        let mut request = allocation
            .request()
            .in_namespace(&namespace)
            .made_by(caller.as_deref());
        take_id(&headers, &mut request)?;
        let asked = Delay::parse(&options.timeout)
            .map(|timeout| timeout.0)
            .filter(|timeout| !timeout.is_zero());
        // The rest is for the answer to get back.
        request.limit_wait(asked.unwrap_or(time_limit).min(time_limit) / 12 * 11);
        allocation.status = allocator.allocate(request).await?;
        if allocation.status.state == AllocationState::Allocated {
            allocation.metadata.name = Some(allocation.status.game_server_name.clone());
        }
        allocation.metadata.namespace = Some(namespace);
        Ok(status::with_warnings(
            (StatusCode::CREATED, Json(allocation)).into_response(),
            &warnings,
        ))
    };
    answer
        .await
        .unwrap_or_else(|refusal: Refusal| status::respond(&refusal))
}

/// The admitted request, and warnings about it.
pub fn admit(
    object: Value,
    features: Features,
    field_validation: &str,
) -> Result<(GameServerAllocation, Vec<String>), Refusal> {
    if object["kind"]
        .as_str()
        .is_some_and(|kind| kind != KIND.facts().name)
    {
        return Err(status::bad_request(format!(
            "expected a GameServerAllocation, not {}",
            object["kind"]
        )));
    }
    let (allocation, findings) = admission::admit_allocation(object, &features);
    Ok((allocation, findings.judge(KIND, "", field_validation)?))
}
