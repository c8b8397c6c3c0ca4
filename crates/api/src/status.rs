//! Refusals in the form that Kubernetes clients understand.

use std::fmt::Display;

use http::{
    HeaderValue, Response, StatusCode,
    header::{CONTENT_TYPE, WARNING},
};
pub use kube_core::Status;
use kube_core::response::{StatusCause, StatusDetails, reason};
use serde_json::{Value, json};

use crate::{kind::Kind, problem::Problem};

/// A refusal. Boxed, because it is rare and large.
pub type Refusal = Box<Status>;

pub fn refusal(code: u16, reason: &str, message: impl Display) -> Refusal {
    Status::failure(&message.to_string(), reason)
        .with_code(code)
        .boxed()
}

pub fn bad_request(message: impl Display) -> Refusal {
    refusal(400, reason::BAD_REQUEST, message)
}

pub fn unauthorized(message: impl Display) -> Refusal {
    refusal(401, reason::UNAUTHORIZED, message)
}

pub fn forbidden(message: impl Display) -> Refusal {
    refusal(403, reason::FORBIDDEN, message)
}

pub fn no_such_route() -> Refusal {
    refusal(
        404,
        reason::NOT_FOUND,
        "the server could not find the requested resource",
    )
}

pub fn method_not_allowed(message: impl Display) -> Refusal {
    refusal(405, reason::METHOD_NOT_ALLOWED, message)
}

pub fn expired(message: impl Display) -> Refusal {
    refusal(410, reason::EXPIRED, message)
}

pub fn too_large() -> Refusal {
    refusal(
        413,
        reason::REQUEST_ENTITY_TOO_LARGE,
        "a request or object may be at most 3 MiB",
    )
}

pub fn unsupported_media(message: impl Display) -> Refusal {
    refusal(415, reason::UNSUPPORTED_MEDIA_TYPE, message)
}

pub fn unprocessable(message: impl Display) -> Refusal {
    refusal(422, reason::INVALID, message)
}

pub fn too_many_requests(message: impl Display) -> Refusal {
    refusal(429, reason::TOO_MANY_REQUESTS, message)
}

pub fn internal(message: impl Display) -> Refusal {
    refusal(500, reason::INTERNAL_ERROR, message)
}

pub fn unavailable(message: impl Display) -> Refusal {
    refusal(503, reason::SERVICE_UNAVAILABLE, message)
}

pub fn not_found(kind: Kind, name: &str) -> Refusal {
    about(
        kind,
        name,
        refusal(
            404,
            reason::NOT_FOUND,
            format!("{} {name:?} not found", kind.resource()),
        ),
    )
}

pub fn already_exists(kind: Kind, name: &str) -> Refusal {
    about(
        kind,
        name,
        refusal(
            409,
            reason::ALREADY_EXISTS,
            format!("{} {name:?} already exists", kind.resource()),
        ),
    )
}

pub fn conflict(kind: Kind, name: &str) -> Refusal {
    let message = format!(
        "Operation cannot be fulfilled on {} {name:?}: the object has been modified; \
         please apply your changes to the latest version and try again",
        kind.resource()
    );
    about(kind, name, refusal(409, reason::CONFLICT, message))
}

/// One cause for each problem.
pub fn invalid(kind: Kind, name: &str, problems: &[Problem]) -> Refusal {
    let list = problems
        .iter()
        .map(Problem::to_string)
        .collect::<Vec<_>>()
        .join(", ");
    let message = format!(
        "{} {name:?} is invalid: {list}",
        kind.qualify(kind.facts().name)
    );
    let mut status = about(kind, name, unprocessable(message));
    if let Some(details) = &mut status.details {
        details.kind = kind.facts().name.into();
        details
            .causes
            .extend(problems.iter().map(|problem| StatusCause {
                reason: problem.cause.reason().into(),
                message: problem.message.clone(),
                field: problem.path.as_str().into(),
            }));
    }
    status
}

/// The status as a complete object, ready to send.
pub fn document(status: &Status) -> Value {
    let mut document = json!(status);
    document["kind"] = "Status".into();
    document["apiVersion"] = "v1".into();
    document["metadata"] = json!({});
    document
}

fn about(kind: Kind, name: &str, mut status: Refusal) -> Refusal {
    status.details = Some(StatusDetails {
        name: name.into(),
        group: kind.facts().group.into(),
        kind: kind.facts().plural.into(),
        uid: String::new(),
        causes: Vec::new(),
        retry_after_seconds: 0,
    });
    status
}

/// The refusal as an HTTP response.
pub fn respond<B: From<String>>(refusal: &Status) -> Response<B> {
    let mut response = Response::new(document(refusal).to_string().into());
    *response.status_mut() =
        StatusCode::from_u16(refusal.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// Adds the `Warning` headers that kubectl prints. They are plain ASCII whatever the texts hold.
pub fn with_warnings<B>(mut response: Response<B>, warnings: &[String]) -> Response<B> {
    for text in warnings.iter().take(32) {
        let plain: String = text
            .chars()
            .take(512)
            .map(|c| {
                if c.is_ascii_graphic() || c == ' ' {
                    c
                } else {
                    '?'
                }
            })
            .collect();
        if let Ok(header) = HeaderValue::try_from(format!("299 - {}", json!(plain))) {
            response.headers_mut().append(WARNING, header);
        }
    }
    response
}
