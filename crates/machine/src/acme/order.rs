//! One conversation with an ACME authority, which checks the address with a request over HTTP.

use std::{io, pin::Pin, sync::Arc};

use axum::{Router, extract::Path, routing::get};
use bytes::Bytes;
use fleetyard_client::Webhook;
use fleetyard_host::Address;
use fleetyard_tls::{listen, serve_plain};
use http::{Request, Response, header::RETRY_AFTER};
use http_body_util::{BodyExt, Full};
use instant_acme::{
    Account, AccountBuilder, AuthorizationStatus, BodyWrapper, BytesResponse, ChallengeType,
    HttpClient, Identifier, NewAccount, NewOrder, Order, OrderStatus, RetryPolicy,
};
use jiff::{SignedDuration, Timestamp, fmt::rfc2822};
use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{AcmeSettings, ORDER_LIMIT};

/// Let's Encrypt certifies an IP address only under this profile.
const PROFILE_FOR_IPS: &str = "shortlived";
const UNKNOWN_ACCOUNT: &str = "urn:ietf:params:acme:error:accountDoesNotExist";
const POLLING: RetryPolicy = RetryPolicy::new().backoff(1.5).timeout(ORDER_LIMIT);

#[derive(Debug, thiserror::Error)]
pub enum OrderError {
    #[error(transparent)]
    Acme(#[from] instant_acme::Error),
    #[error("its account cannot be kept: {0}")]
    Account(#[from] serde_json::Error),
    #[error("{0}; free that port for the authority's check, or forward it to an --acme-port")]
    Port(io::Error),
    #[error("the authority offers no check over HTTP")]
    NoChallenge,
    #[error("the authority could not check the address on port 80: {0}")]
    NotValidated(String),
}

pub fn is_for_unknown_account(error: &OrderError) -> bool {
    matches!(error, OrderError::Acme(instant_acme::Error::Api(problem)) if problem.r#type.as_deref() == Some(UNKNOWN_ACCOUNT))
}

pub struct Authority<'a> {
    settings: &'a AcmeSettings,
    line: Line,
}

impl<'a> Authority<'a> {
    pub fn new(settings: &'a AcmeSettings) -> Self {
        let line = Line {
            authorities: settings.authorities.clone(),
            wait_until: Arc::default(),
        };
        Self { settings, line }
    }

    /// The latest time that came with a refusal, as it does when a limit has been reached.
    pub fn asks_to_wait_until(&self) -> Timestamp {
        *self.line.wait_until.lock()
    }

    /// Returns the new account's credentials.
    pub async fn register(&self) -> Result<Value, OrderError> {
        let account = NewAccount {
            contact: &[&format!("mailto:{}", self.settings.email)],
            terms_of_service_agreed: true,
            only_return_existing: false,
        };
        let directory = self.settings.directory.clone();
        let (_, credentials) = self.builder().create(&account, directory, None).await?;
        Ok(serde_json::to_value(credentials)?)
    }

    /// Returns a chain and its key, as PEM.
    pub async fn order(&self, account: Value, address: &Address) -> Result<String, OrderError> {
        // The port comes first, so that one which is taken uses up none of the authority's patience.
        let listener = listen(address.loopback(), self.settings.port).await;
        let listener = listener.map_err(OrderError::Port)?;
        let account = self
            .builder()
            .from_credentials(serde_json::from_value(account)?)
            .await?;
        let identifiers = [match address {
            Address::Ip(ip) => Identifier::Ip(*ip),
            Address::Name(name) => Identifier::Dns(name.clone()),
        }];
        let mut wanted = NewOrder::new(&identifiers);
        let has_profile = account
            .profiles()
            .any(|profile| profile.name == PROFILE_FOR_IPS);
        if has_profile && matches!(address, Address::Ip(_)) {
            wanted = wanted.profile(PROFILE_FOR_IPS);
        }
        let mut order = account.new_order(&wanted).await?;

        let (proof, stop) = (Proof::default(), CancellationToken::new());
        let _stop_serving = stop.clone().drop_guard();
        tokio::spawn(serve_plain(listener, proof.routes(), stop));
        validate(&mut order, &proof).await?;
        let key = order.finalize().await?;
        Ok(format!(
            "{}\n{key}",
            order.poll_certificate(&POLLING).await?
        ))
    }

    fn builder(&self) -> AccountBuilder {
        Account::builder_with_http(Box::new(self.line.clone()))
    }
}

async fn validate(order: &mut Order, proof: &Proof) -> Result<(), OrderError> {
    let mut authorizations = order.authorizations();
    while let Some(mut authorization) = authorizations.next().await.transpose()? {
        if authorization.status == AuthorizationStatus::Pending {
            let challenge = authorization.challenge(ChallengeType::Http01);
            let mut challenge = challenge.ok_or(OrderError::NoChallenge)?;
            let answer = challenge.key_authorization().as_str().into();
            *proof.0.lock() = Some((challenge.token.clone(), answer));
            challenge.set_ready().await?;
        }
    }
    match order.poll_ready(&POLLING).await {
        Ok(OrderStatus::Ready) => return Ok(()),
        _ if order.state().status == OrderStatus::Invalid => {}
        Err(error) => return Err(error.into()),
        Ok(_) => {}
    }
    // Not every authority repeats on the order what went wrong with its challenge.
    let mut reasons = Vec::new();
    let mut authorizations = order.authorizations();
    while let Some(mut authorization) = authorizations.next().await.transpose()? {
        let challenges = &authorization.refresh().await?.challenges;
        reasons.extend(
            challenges
                .iter()
                .filter_map(|it| Some(it.error.as_ref()?.to_string())),
        );
    }
    Err(OrderError::NotValidated(reasons.join("; ")))
}

/// The token that the authority will ask for, and the answer.
#[derive(Clone, Default)]
struct Proof(Arc<Mutex<Option<(String, String)>>>);

impl Proof {
    fn routes(&self) -> Router {
        let proof = self.clone();
        let answer = async move |Path(asked): Path<String>| match proof.0.lock().clone() {
            Some((token, answer)) if token == asked => Ok(answer),
            _ => Err(http::StatusCode::NOT_FOUND),
        };
        Router::new().route("/.well-known/acme-challenge/{token}", get(answer))
    }
}

/// Carries the requests to the authority, and notes when it asks to be left alone.
#[derive(Clone)]
struct Line {
    authorities: Option<Vec<u8>>,
    wait_until: Arc<Mutex<Timestamp>>,
}

impl HttpClient for Line {
    fn request(
        &self,
        request: Request<BodyWrapper<Bytes>>,
    ) -> Pin<Box<dyn Future<Output = Result<BytesResponse, instant_acme::Error>> + Send>> {
        let line = self.clone();
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let Ok(body) = body.collect().await;
            let url = head.uri.clone();
            let request = Request::from_parts(head, body.to_bytes().into());
            let response = Webhook::exchange(request, line.authorities).await;
            let response = response
                .map_err(|error| instant_acme::Error::Other(format!("{url}: {error}").into()))?;
            if let Some(time) = retry_time(&response, Timestamp::now()) {
                *line.wait_until.lock() = time;
            }
            Ok(response.map(Full::new).into())
        })
    }
}

/// The header holds seconds or a date.
fn retry_time<T>(response: &Response<T>, now: Timestamp) -> Option<Timestamp> {
    let refusal = Some(response).filter(|response| !response.status().is_success())?;
    let text = refusal.headers().get(RETRY_AFTER)?.to_str().ok()?;
    match text.parse() {
        Ok(seconds) => now.checked_add(SignedDuration::from_secs(seconds)).ok(),
        Err(_) => rfc2822::DateTimeParser::new().parse_timestamp(text).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_says_when_to_come_back() {
        let time = |status: u16, text: &str| {
            let response = Response::builder().status(status).header(RETRY_AFTER, text);
            retry_time(&response.body(()).unwrap(), Timestamp::UNIX_EPOCH).map(Timestamp::as_second)
        };
        assert_eq!(time(429, "120"), Some(120));
        assert_eq!(time(503, "Fri, 02 Jan 1970 00:00:00 GMT"), Some(86_400));
        assert_eq!([time(200, "3"), time(429, "soon")], [None; 2]);
    }
}
