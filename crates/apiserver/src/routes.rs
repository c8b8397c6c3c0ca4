//! From an HTTP request to the operation that it names.

use axum::{
    body::to_bytes,
    extract::{Request, State},
    response::Response,
};
use bytes::Bytes;
use fleetyard_api::{
    MAX_DOCUMENT_BYTES, manifest,
    status::{self, Refusal},
};
use http::{Method, StatusCode, header::CONTENT_TYPE};
use serde_json::Value;

use crate::{
    ApiServer, Identity, access, discovery, protobuf, read, reply,
    request::{Call, Part},
    scale,
    write::{self, DeleteOptions, Written},
};

pub async fn handle(State(server): State<ApiServer>, request: Request) -> Response {
    dispatch(&server, request)
        .await
        .unwrap_or_else(|refusal| status::respond(&refusal))
}

async fn dispatch(server: &ApiServer, request: Request) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    let identity = Identity::of(&head.extensions)?;
    // kubectl needs discovery even to create an allocation. It tells nothing about any object.
    if let Some(document) = (head.method == Method::GET)
        .then(|| discovery::serve(head.uri.path()))
        .flatten()
    {
        return Ok(document);
    }
    let call = Call::parse(&head, identity)?;
    access::authorize(server, &call, &head.method)?;
    if head.method == Method::GET {
        return read::serve(server, call);
    }

    let bytes = to_bytes(body, MAX_DOCUMENT_BYTES)
        .await
        .map_err(|_| status::too_large())?;
    let declared = head
        .headers
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default();
    let body = Body {
        media_type: declared.split(';').next().unwrap_or_default().trim(),
        bytes,
    };
    let (code, written) = match (&head.method, call.is_collection()) {
        (&Method::POST, true) if call.kind.is_namespaced() != call.key.namespace.is_empty() => {
            let is_binary = body.media_type == protobuf::MEDIA_TYPE;
            let object = if is_binary {
                protobuf::decode(call.kind, &body.bytes)
            } else {
                body.object()
            };
            (
                StatusCode::CREATED,
                write::create(server, &call, object?).await?,
            )
        }
        (&Method::PUT, false) => (
            StatusCode::OK,
            write::replace(server, &call, body.object()?).await?,
        ),
        (&Method::PATCH, false) => (StatusCode::OK, patch(server, &call, &body).await?),
        (&Method::DELETE, _) if call.part == Part::Whole => {
            return delete(server, call, &body).await;
        }
        _ => {
            return Err(status::method_not_allowed(format!(
                "{} is not supported here",
                head.method
            )));
        }
    };
    let json = match call.part {
        Part::Scale => scale::view(
            call.kind,
            &serde_json::from_slice(&written.json).unwrap_or_default(),
        )
        .to_string()
        .into(),
        _ => written.json,
    };
    Ok(status::with_warnings(
        reply::json(code, json),
        &written.warnings,
    ))
}

struct Body<'a> {
    media_type: &'a str,
    bytes: Bytes,
}

impl Body<'_> {
    fn value(&self) -> Result<Value, Refusal> {
        manifest::read_body(&self.bytes).map_err(status::bad_request)
    }

    fn object(&self) -> Result<Value, Refusal> {
        match self.media_type {
            "" | "application/json" | "application/yaml" => self.value(),
            other => Err(status::unsupported_media(format!(
                "this API takes JSON or YAML, not {other:?}"
            ))),
        }
    }
}

async fn patch(server: &ApiServer, call: &Call, body: &Body<'_>) -> Result<Written, Refusal> {
    let is_merge = match body.media_type {
        "application/json-patch+json" => false,
        "application/merge-patch+json" => true,
        // Without its `$` directives, it is a merge patch for the built-in kinds that are kept here.
        "application/strategic-merge-patch+json"
            if call.kind.is_built_in() && !body.bytes.windows(2).any(|pair| pair == b"\"$") =>
        {
            true
        }
        "application/apply-patch+yaml" | "application/apply-patch+cbor" => {
            return Err(status::unsupported_media(
                "server-side apply is not available on one machine; use a plain apply",
            ));
        }
        other => {
            return Err(status::unsupported_media(format!(
                "{other:?} is not supported; use a merge patch (kubectl patch --type merge) or a JSON patch"
            )));
        }
    };
    let patch = body.value()?;
    if is_merge {
        let merge = |mut object| {
            json_patch::merge(&mut object, &patch);
            Ok(object)
        };
        return write::update(server, call, merge).await;
    }
    let patch: json_patch::Patch = serde_json::from_value(patch).map_err(status::bad_request)?;
    // Each copy can double the object.
    let copies = patch
        .iter()
        .filter(|operation| matches!(operation, json_patch::PatchOperation::Copy(_)));
    if patch.len() > 10_000 || copies.count() > 4 {
        return Err(status::bad_request(
            "a JSON patch may hold at most 10000 operations, 4 of them copies",
        ));
    }
    write::update(server, call, |mut object| {
        for operation in patch.chunks(1) {
            json_patch::patch(&mut object, operation).map_err(status::unprocessable)?;
            // Operations can also nest the object more deeply than any body could.
            manifest::check_depth(&object).map_err(status::bad_request)?;
        }
        Ok(object)
    })
    .await
}

async fn delete(server: &ApiServer, mut call: Call, body: &Body<'_>) -> Result<Response, Refusal> {
    let mut options: DeleteOptions = if body.bytes.is_empty() {
        DeleteOptions::default()
    } else {
        serde_json::from_value(body.object()?).map_err(status::bad_request)?
    };
    options.propagation_policy = options
        .propagation_policy
        .or(call.options.propagation_policy.take());
    call.options.dry_run = call.options.dry_run.or(options
        .dry_run
        .take()
        .and_then(|modes| modes.into_iter().next()));

    let success = || {
        reply::json(
            StatusCode::OK,
            status::document(&status::Status::success()).to_string(),
        )
    };
    if !call.is_collection() {
        let held = write::delete(server, &call, &options).await?;
        return Ok(held.map_or_else(success, |json| reply::json(StatusCode::OK, json)));
    }
    for stored in read::select(server, &call)?.0 {
        let each = Call {
            options: call.options.clone(),
            ..Call::internal(call.kind, stored.key.clone())
        };
        match write::delete(server, &each, &options).await {
            Err(refusal) if refusal.code != 404 => return Err(refusal),
            _ => {}
        }
    }
    Ok(success())
}
