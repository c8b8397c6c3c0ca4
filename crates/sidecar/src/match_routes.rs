//! The routes of the game's match. Every SDK's HTTP port has them.

use axum::{
    Json, Router,
    body::{Body, to_bytes},
    extract::State,
    response::{IntoResponse, Response},
    routing::{get, post, put},
};
use fleetyard_api::{
    http_problem::{Code, HttpProblem},
    matches::{NoAdmission, Record, Verbatim, limits},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::sidecar::{MatchCallError, Sidecar};

const SMALL_BODY_BYTES: usize = 4 << 10;

#[derive(Deserialize)]
struct Admit {
    ticket: String,
}

#[derive(Deserialize)]
struct Leave {
    player: String,
}

struct Refusal(HttpProblem);

type Answer<T> = Result<Json<T>, Refusal>;

pub fn match_routes(sidecar: &Sidecar) -> Router {
    Router::new()
        .route("/v1/match", get(read))
        .route("/v1/match/loaded", post(loaded))
        .route("/v1/match/admit", post(admit))
        .route("/v1/match/leave", post(leave))
        .route("/v1/match/result", put(result))
        .method_not_allowed_fallback(async || {
            Refusal(
                Code::MethodNotAllowed
                    .because("this route takes another method; see the header Allow"),
            )
        })
        .with_state(sidecar.clone())
}

async fn read(State(sidecar): State<Sidecar>) -> Answer<Record> {
    Ok(Json(sidecar.current_match()?))
}

async fn loaded(State(sidecar): State<Sidecar>, body: Body) -> Answer<Value> {
    text(body, SMALL_BODY_BYTES).await?;
    sidecar.report_loaded()?;
    Ok(Json(json!({})))
}

async fn admit(State(sidecar): State<Sidecar>, body: Body) -> Answer<Value> {
    let Admit { ticket } = fields(body, r#"{"ticket": "..."}"#).await?;
    match sidecar.admit(ticket.trim()).await {
        Ok(player) => Ok(Json(json!({"player": player}))),
        // A game should need to know of only one kind of no.
        Err(error @ (MatchCallError::NoMatch | MatchCallError::Over)) => {
            Err(Refusal(Code::InvalidTicket.because(error)))
        }
        Err(error) => Err(error.into()),
    }
}

async fn leave(State(sidecar): State<Sidecar>, body: Body) -> Answer<Value> {
    let Leave { player } = fields(body, r#"{"player": "..."}"#).await?;
    sidecar.leave(&player).await?;
    Ok(Json(json!({})))
}

async fn result(State(sidecar): State<Sidecar>, body: Body) -> Answer<Value> {
    let result = Verbatim::parse(&text(body, limits::RESULT_BYTES).await?).map_err(|cause| {
        Refusal(Code::InvalidRequest.because(format!("the result must be JSON: {cause}")))
    })?;
    sidecar.report_result(result).await?;
    Ok(Json(json!({})))
}

async fn text(body: Body, limit: usize) -> Result<String, Refusal> {
    let too_large =
        |_| Refusal(Code::TooLarge.because(format!("the body may be at most {} KiB", limit >> 10)));
    let bytes = to_bytes(body, limit).await.map_err(too_large)?;
    String::from_utf8(bytes.into())
        .map_err(|_| Refusal(Code::InvalidRequest.because("the body must be UTF-8")))
}

async fn fields<T: DeserializeOwned>(body: Body, expected: &str) -> Result<T, Refusal> {
    serde_json::from_str(&text(body, SMALL_BODY_BYTES).await?)
        .map_err(|_| Refusal(Code::InvalidRequest.because(format!("the body must be {expected}"))))
}

impl From<MatchCallError> for Refusal {
    fn from(error: MatchCallError) -> Self {
        let code = match error {
            MatchCallError::NoMatch => Code::NoSuchMatch,
            MatchCallError::Over => Code::MatchEnded,
            MatchCallError::NotAdmitted(NoAdmission::Unknown) => Code::InvalidTicket,
            MatchCallError::NotAdmitted(NoAdmission::Lapsed) => Code::ReservationLapsed,
            MatchCallError::NotAdmitted(NoAdmission::Full) => Code::SeatTaken,
            MatchCallError::ResultTooLarge | MatchCallError::NoRoomForResult => Code::TooLarge,
            MatchCallError::NotStored => Code::Unavailable,
        };
        Self(code.because(error))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        self.0.respond()
    }
}
