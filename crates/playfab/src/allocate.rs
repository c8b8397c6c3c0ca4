//! `POST /api/v1/allocate`.

use std::sync::Arc;

use axum::{
    Extension, Router,
    body::{Body, to_bytes},
    extract::State,
    response::{IntoResponse, Response},
    routing::any,
};
use fleetyard_api::{
    AllocationState, Caller, MAX_DOCUMENT_BYTES, MetadataPatch, Request, Target,
    admission::allocation::reserved_keys,
    caseless,
    gsdk::public_ip,
    options::{self, SettingValue},
    problem::{Path, printable},
    status::{self, Refusal},
};

use http::{
    HeaderMap, Method, StatusCode,
    header::{
        ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
        CONTENT_TYPE,
    },
};
use serde::Deserialize;
use serde_json::{Value, json};

use uuid::{Uuid, Variant};

use fleetyard_gateway::{Allocator, admit, take_id};

use crate::view;

/// Keys are in lower case, for [`caseless`].
#[derive(Default, Deserialize)]
#[serde(default)]
struct SessionRequest {
    #[serde(rename = "buildid")]
    build_id: String,
    #[serde(rename = "sessionid")]
    session_id: String,
    #[serde(rename = "sessioncookie")]
    cookie: String,
    #[serde(rename = "initialplayers")]
    initial_players: Vec<String>,
    /// Fleetyard's own addition, for the options in its `annotations`.
    metadata: Option<Value>,
}

pub fn session_routes(allocator: Arc<dyn Allocator>) -> Router {
    Router::new()
        .route("/api/v1/allocate", any(handle))
        .with_state(allocator)
}

/// An error is text that starts with its code, whatever the content type says.
async fn handle(
    State(allocator): State<Arc<dyn Allocator>>,
    caller: Option<Extension<Caller>>,
    method: Method,
    headers: HeaderMap,
    body: Body,
) -> Response {
    let answer = match method {
        Method::OPTIONS => Ok(String::new()),
        Method::POST | Method::PATCH => {
            allocate(&*allocator, caller.as_deref(), &headers, body).await
        }
        _ => Err(status::bad_request("only POST and PATCH are accepted")),
    };
    let (code, text) = answer.map_or_else(
        |refusal| {
            (
                refusal.code,
                format!("{} - {}\n", refusal.code, refusal.message),
            )
        },
        |text| (200, text),
    );
    let headers = [
        (CONTENT_TYPE, "application/json"),
        (ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        (ACCESS_CONTROL_ALLOW_METHODS, "POST, PATCH, OPTIONS"),
        (
            ACCESS_CONTROL_ALLOW_HEADERS,
            "Content-Type, Idempotency-Key",
        ),
    ];
    (
        StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR),
        headers,
        text,
    )
        .into_response()
}

async fn allocate(
    allocator: &dyn Allocator,
    caller: Option<&Caller>,
    headers: &HeaderMap,
    body: Body,
) -> Result<String, Refusal> {
    let bytes = to_bytes(body, MAX_DOCUMENT_BYTES)
        .await
        .map_err(|_| status::too_large())?;
    let request = read(&bytes)?;
    let malformed = |field: &str, id: &str| {
        status::bad_request(format!(
            "{field} must be a version 4 UUID with hyphens, not {:.60}",
            json!(id).to_string()
        ))
    };
    if !is_random_uuid(&request.session_id) {
        return Err(malformed("sessionID", &request.session_id));
    } else if Uuid::parse(&request.build_id).is_none() {
        return Err(malformed("buildID", &request.build_id));
    }
    let translated = Request {
        target: Target::Group(request.build_id.clone()),
        ..translate(allocator, &request, headers)?.made_by(caller)
    };
    let server = allocator
        .allocate(translated)
        .await
        .map_err(|refusal| match refusal.code {
            // A build may have an id of any version, and can be allocated from all the same.
            404 if !is_random_uuid(&request.build_id) => malformed("buildID", &request.build_id),
            422 => too_much(),
            // 429 would say that the build is empty.
            429 => status::unavailable(refusal.message),
            _ => refusal,
        })?;
    match server.state {
        AllocationState::Allocated => {}
        AllocationState::UnAllocated => {
            return Err(status::too_many_requests("not enough standingBy servers"));
        }
        AllocationState::Contention => {
            return Err(status::internal(
                "other writers kept changing the build's servers",
            ));
        }
    }
    let annotations = server.metadata.unwrap_or_default().annotations;
    // A client of a TLS port must dial the name that the certificate covers.
    let address = match options::TLS_PORTS.among(&annotations) {
        Some(_) => &server.address,
        None => public_ip(&server.addresses),
    };
    let ports = view::ports(&annotations, &server.ports);
    // A repeated request id gives the session that it gave the first time.
    let earlier = annotations
        .get(options::SESSION_ID.key())
        .filter(|id| !id.eq_ignore_ascii_case(&request.session_id));
    Ok(format!(
        "{}\n",
        json!({"IPV4Address": address, "Ports": ports, "SessionID": earlier.unwrap_or(&request.session_id)})
    ))
}

fn read(bytes: &[u8]) -> Result<SessionRequest, Refusal> {
    /// PlayFab's `customTags` only describe a request.
    const UNDERSTOOD: [&str; 6] = [
        "buildid",
        "sessionid",
        "sessioncookie",
        "initialplayers",
        "metadata",
        "customtags",
    ];
    let fields = caseless::object(bytes).map_err(status::bad_request)?;
    for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
        if !UNDERSTOOD.contains(&name.to_lowercase().as_str()) {
            return Err(status::bad_request(format!(
                "{:.100}: unknown field, which could be a condition on the server",
                printable(name)
            )));
        }
        if name.eq_ignore_ascii_case("metadata")
            && let Ok(metadata) = MetadataPatch::deserialize(value)
            && let Some(problem) = reserved_keys(&metadata, &Path::new(name)).next()
        {
            return Err(status::refusal(422, "Invalid", problem));
        }
    }
    caseless::convert(fields).map_err(status::bad_request)
}

fn too_much() -> Refusal {
    status::bad_request("sessionCookie and initialPlayers may add up to 250 KiB at most")
}

fn translate(
    allocator: &dyn Allocator,
    request: &SessionRequest,
    headers: &HeaderMap,
) -> Result<Request, Refusal> {
    let mut translated = Request::default();
    if let Some(metadata) = &request.metadata {
        let admitted = admit(
            json!({"metadata": metadata}),
            allocator.features(),
            "Strict",
        );
        translated = admitted
            .map_err(|refusal| status::bad_request(refusal.message))?
            .0
            .request();
    }
    take_id(headers, &mut translated)?;

    let session: &mut MetadataPatch = &mut translated.spec.metadata;
    session
        .annotations
        .insert(options::SESSION_ID.key().into(), request.session_id.clone());
    if !request.cookie.is_empty() {
        session
            .annotations
            .insert(options::SESSION_COOKIE.key().into(), request.cookie.clone());
    }
    if !request.initial_players.is_empty() {
        session.annotations.insert(
            options::INITIAL_PLAYERS.key().into(),
            json!(request.initial_players).to_string(),
        );
    }
    if session.fits(&Default::default()) {
        Ok(translated)
    } else {
        Err(too_much())
    }
}

fn is_random_uuid(text: &str) -> bool {
    Uuid::parse(text)
        .is_some_and(|id| id.get_version_num() == 4 && id.get_variant() == Variant::RFC4122)
}
