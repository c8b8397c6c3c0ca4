//! An HTTP endpoint that a user has named: an autoscaler's webhook, where its plug-in comes from, a receiver of
//! events, or a certificate authority.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use fleetyard_api::Endpoint;
use http::{
    Request, Response, StatusCode,
    header::{CONTENT_TYPE, LOCATION},
    response::Parts,
};
use http_body_util::{BodyExt, Limited};
use k8s_openapi::ByteString;
use kube::{Client, Config, client::Body};
use serde_json::Value;
use url::{Position, Url};

use crate::chain;

const DEADLINE: Duration = Duration::from_secs(15);
const MAX_REDIRECTS: usize = 10;
const MAX_REPLY_BYTES: usize = 1 << 20;
const MAX_DOWNLOAD_BYTES: usize = 32 << 20;

#[derive(Debug, thiserror::Error)]
pub enum WebhookError {
    #[error("its address or caBundle is unusable: {0}")]
    Unusable(String),
    #[error("it cannot be reached: {0}")]
    Unreachable(String),
    #[error("it did not answer within {DEADLINE:?}")]
    Late,
    #[error("it answered {0}")]
    Status(StatusCode),
    #[error("it redirected more than {MAX_REDIRECTS} times")]
    Circle,
    #[error("its answer cannot be read: {0}")]
    Malformed(String),
}

/// Clones share their connections, which stay open between calls.
#[derive(Clone)]
pub struct Webhook {
    client: Client,
    url: Url,
    authorities: Arc<[Vec<u8>]>,
}

impl Webhook {
    pub fn new(endpoint: &Endpoint) -> Result<Self, WebhookError> {
        // The public authorities are built in, because the image has no files but the program.
        let authorities = match &endpoint.ca_bundle {
            Some(bundle) => pem::parse_many(&bundle.0)
                .map_err(unusable)?
                .into_iter()
                .map(pem::Pem::into_contents)
                .collect(),
            None => webpki_root_certs::TLS_SERVER_ROOT_CERTS
                .iter()
                .map(|der| der.to_vec())
                .collect(),
        };
        Self::at(endpoint.address().parse().map_err(unusable)?, authorities)
    }

    fn at(url: Url, authorities: Arc<[Vec<u8>]>) -> Result<Self, WebhookError> {
        let mut config = Config::new(
            url.origin()
                .ascii_serialization()
                .parse()
                .map_err(unusable)?,
        );
        config.default_retry = false;
        config.root_cert = Some(authorities.to_vec());
        Ok(Self {
            client: Client::try_from(config).map_err(|error| unusable(chain(&error)))?,
            url,
            authorities,
        })
    }

    pub async fn call(&self, body: &Value) -> Result<Vec<u8>, WebhookError> {
        self.fetch(Some(body.to_string()), MAX_REPLY_BYTES).await
    }

    pub async fn download(&self) -> Result<Vec<u8>, WebhookError> {
        self.fetch(None, MAX_DOWNLOAD_BYTES).await
    }

    /// Posts `body` with these `headers`. Any 2xx is a success, and no redirect is followed.
    pub async fn notify(
        &self,
        headers: &[(&'static str, String)],
        body: String,
    ) -> Result<(), WebhookError> {
        let exchange = async {
            let response = self.request(Some(body), headers).await?;
            let (head, body) = response.into_parts();
            // What it says does not matter, but an unread body would cost the connection.
            Limited::new(body, MAX_REPLY_BYTES).collect().await.ok();
            head.status
                .is_success()
                .then_some(())
                .ok_or(WebhookError::Status(head.status))
        };
        tokio::time::timeout(DEADLINE, exchange)
            .await
            .map_err(|_| WebhookError::Late)?
    }

    /// Sends `request` to the URL that it names, and returns whatever is answered. It trusts these
    /// `authorities`, or else the public ones.
    pub async fn exchange(
        request: Request<Vec<u8>>,
        authorities: Option<Vec<u8>>,
    ) -> Result<Response<Bytes>, WebhookError> {
        let target = Self::new(&Endpoint {
            url: Some(request.uri().to_string()),
            service: None,
            ca_bundle: authorities.map(ByteString),
        })?;
        let exchange = async {
            let response = target.client.send(request.map(Body::from)).await;
            read(response.map_err(unreachable)?, MAX_REPLY_BYTES).await
        };
        tokio::time::timeout(DEADLINE, exchange)
            .await
            .map_err(|_| WebhookError::Late)?
    }

    /// Follows redirects as Go's client does: only 307 and 308 send the body again.
    async fn fetch(&self, mut body: Option<String>, limit: usize) -> Result<Vec<u8>, WebhookError> {
        let exchange = async {
            let mut target = self.clone();
            for _ in 0..=MAX_REDIRECTS {
                let (head, bytes) = target.send(body.clone(), limit).await?;
                let location = head
                    .headers
                    .get(LOCATION)
                    .and_then(|location| location.to_str().ok());
                match (head.status.as_u16(), location) {
                    (200, _) => return Ok(bytes),
                    (code @ (301..=303 | 307 | 308), Some(location)) => {
                        body = body.filter(|_| code >= 307);
                        target = target.moved_to(location)?;
                    }
                    _ => return Err(WebhookError::Status(head.status)),
                }
            }
            Err(WebhookError::Circle)
        };
        tokio::time::timeout(DEADLINE, exchange)
            .await
            .map_err(|_| WebhookError::Late)?
    }

    fn moved_to(self, location: &str) -> Result<Self, WebhookError> {
        let url = self.url.join(location).map_err(unusable)?;
        if url.origin() == self.url.origin() {
            Ok(Self { url, ..self })
        } else {
            Self::at(url, self.authorities)
        }
    }

    async fn request(
        &self,
        body: Option<String>,
        headers: &[(&'static str, String)],
    ) -> Result<Response<Body>, WebhookError> {
        let path = &self.url[Position::BeforePath..Position::AfterQuery];
        let request = match body {
            Some(_) => Request::post(path).header(CONTENT_TYPE, "application/json"),
            None => Request::get(path),
        };
        let request = headers
            .iter()
            .fold(request, |request, (name, value)| {
                request.header(*name, value)
            })
            .body(body.unwrap_or_default().into_bytes().into())
            .map_err(unusable)?;
        self.client.send(request).await.map_err(unreachable)
    }

    async fn send(
        &self,
        body: Option<String>,
        limit: usize,
    ) -> Result<(Parts, Vec<u8>), WebhookError> {
        let response = self.request(body, &[]).await?;
        // The body is read even after a refusal, or the connection could not be used again.
        let (head, bytes) = read(response, limit).await?.into_parts();
        Ok((head, bytes.into()))
    }
}

async fn read(response: Response<Body>, limit: usize) -> Result<Response<Bytes>, WebhookError> {
    let (head, body) = response.into_parts();
    let body = Limited::new(body, limit)
        .collect()
        .await
        .map_err(|error| WebhookError::Malformed(error.to_string()))?;
    Ok(Response::from_parts(head, body.to_bytes()))
}

fn unreachable(error: kube::Error) -> WebhookError {
    WebhookError::Unreachable(chain(&error))
}

fn unusable(error: impl ToString) -> WebhookError {
    WebhookError::Unusable(error.to_string())
}

#[cfg(test)]
mod tests {
    use axum::{
        Router,
        response::Redirect,
        routing::{any, get, post},
    };
    use serde_json::json;
    use tokio::net::TcpListener;

    use super::*;

    async fn serve(routes: Router) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(async { axum::serve(listener, routes).await });
        origin
    }

    #[tokio::test]
    async fn redirects_are_followed_to_another_host_but_not_for_ever() {
        let far = serve(
            Router::new()
                .route("/echo", post(async |body: String| body))
                .route("/code", get("wasm")),
        )
        .await;
        let near = serve(
            Router::new()
                .route("/a/scale", any(Redirect::permanent("next")))
                .route("/a/next", any(Redirect::temporary(&format!("{far}/echo"))))
                .route("/plugin", any(Redirect::to(&format!("{far}/code"))))
                .route("/circle", any(Redirect::to("/circle"))),
        )
        .await;
        let at = |path: &str| {
            Webhook::at(format!("{near}{path}").parse().unwrap(), Arc::new([])).unwrap()
        };

        assert_eq!(at("/a/scale").call(&json!([1])).await.unwrap(), b"[1]");
        assert_eq!(at("/plugin").download().await.unwrap(), b"wasm");
        assert!(matches!(
            at("/circle").download().await,
            Err(WebhookError::Circle)
        ));
    }
}
