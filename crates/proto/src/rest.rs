//! Requests, replies and errors of a gRPC service's REST routes.

use axum::{
    Json,
    body::to_bytes,
    extract::{FromRequest, Request},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;
use tonic::{Code, Status, metadata::MetadataMap};

const MAX_BODY_BYTES: usize = 3 << 20;

/// A JSON body as a gRPC request. The content type is ignored, and no body is an empty message.
pub struct Call<T>(pub tonic::Request<T>);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Call<T> {
    type Rejection = Response;

    async fn from_request(request: Request, _: &S) -> Result<Self, Response> {
        let invalid = |error: &dyn ToString| refuse(&Status::invalid_argument(error.to_string()));
        let (head, body) = request.into_parts();
        let bytes = to_bytes(body, MAX_BODY_BYTES).await.map_err(|error| invalid(&error))?;
        let text = if bytes.trim_ascii().is_empty() { b"{}" } else { &bytes[..] };
        let message = serde_json::from_slice(text).map_err(|error| invalid(&error))?;
        Ok(Self(tonic::Request::from_parts(
            MetadataMap::from_headers(head.headers),
            head.extensions,
            message,
        )))
    }
}

pub fn reply<T: Serialize>(outcome: Result<tonic::Response<T>, Status>) -> Response {
    outcome.map_or_else(|status| refuse(&status), |response| Json(response.into_inner()).into_response())
}

pub fn refuse(status: &Status) -> Response {
    let body = json!({"code": i32::from(status.code()), "message": status.message(), "details": []});
    (http_status(status.code()), Json(body)).into_response()
}

pub async fn not_found() -> Response {
    refuse(&Status::not_found("Not Found"))
}

pub async fn wrong_method() -> Response {
    refuse(&Status::unimplemented("Method Not Allowed"))
}

pub fn http_status(code: Code) -> StatusCode {
    match code {
        Code::Ok => StatusCode::OK,
        Code::InvalidArgument | Code::FailedPrecondition | Code::OutOfRange => StatusCode::BAD_REQUEST,
        Code::Unauthenticated => StatusCode::UNAUTHORIZED,
        Code::PermissionDenied => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::AlreadyExists | Code::Aborted => StatusCode::CONFLICT,
        Code::ResourceExhausted => StatusCode::TOO_MANY_REQUESTS,
        Code::Unimplemented => StatusCode::NOT_IMPLEMENTED,
        Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        Code::DeadlineExceeded => StatusCode::GATEWAY_TIMEOUT,
        Code::Cancelled => StatusCode::from_u16(499).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR),
        Code::Unknown | Code::Internal | Code::DataLoss => StatusCode::INTERNAL_SERVER_ERROR,
    }
}
