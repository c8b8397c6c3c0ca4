//! Requests, replies and errors of a gRPC service's REST routes.

use axum::{
    Json,
    body::to_bytes,
    extract::{FromRequest, Request},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use prost::Name;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};
use tonic::{Code, Extensions, Status, metadata::MetadataMap};

use crate::reading::{self, Unknown};

pub const MAX_BODY_BYTES: usize = 3 << 20;

/// A JSON body. The content type is ignored, and no body is an empty object.
pub struct Fields(pub Map<String, Value>);

impl Fields {
    /// The message, and the fields that it has no place for.
    pub fn read<T: Name + DeserializeOwned>(self) -> Result<(T, Vec<Unknown>), Status> {
        reading::from_json(self.0).map_err(invalid)
    }
}

impl<S: Sync> FromRequest<S> for Fields {
    type Rejection = Response;

    async fn from_request(request: Request, _: &S) -> Result<Self, Response> {
        let bytes = to_bytes(request.into_body(), MAX_BODY_BYTES)
            .await
            .map_err(invalid);
        let fields = bytes.and_then(|bytes| reading::object(&bytes).map_err(invalid));
        fields.map(Self).map_err(|status| refuse(&status))
    }
}

/// A JSON body as a gRPC request. Unknown fields are passed over.
pub struct Call<T>(pub tonic::Request<T>);

impl<T: Name + DeserializeOwned, S: Sync> FromRequest<S> for Call<T> {
    type Rejection = Response;

    async fn from_request(mut request: Request, state: &S) -> Result<Self, Response> {
        let metadata = MetadataMap::from_headers(std::mem::take(request.headers_mut()));
        let (message, _) = Fields::from_request(request, state)
            .await?
            .read()
            .map_err(|status| refuse(&status))?;
        Ok(Self(tonic::Request::from_parts(
            metadata,
            Extensions::new(),
            message,
        )))
    }
}

fn invalid(error: impl ToString) -> Status {
    Status::invalid_argument(format!("{:.300}", error.to_string()))
}

pub fn reply<T: Serialize>(outcome: Result<tonic::Response<T>, Status>) -> Response {
    outcome.map_or_else(
        |status| refuse(&status),
        |response| Json(response.into_inner()).into_response(),
    )
}

pub fn refuse(status: &Status) -> Response {
    let body =
        json!({"code": i32::from(status.code()), "message": status.message(), "details": []});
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
        Code::InvalidArgument | Code::FailedPrecondition | Code::OutOfRange => {
            StatusCode::BAD_REQUEST
        }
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
