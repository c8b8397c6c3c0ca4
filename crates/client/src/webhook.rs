//! A user's HTTP endpoint: an autoscaler's webhook, or where its plug-in comes from.

use std::time::Duration;

use fleetyard_api::Endpoint;
use http::{Request, StatusCode, Uri, header::CONTENT_TYPE, request::Builder};
use http_body_util::{BodyExt, Limited};
use kube::{Client, Config};
use serde_json::Value;

use crate::chain;

const DEADLINE: Duration = Duration::from_secs(15);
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
    #[error("its answer cannot be read: {0}")]
    Malformed(String),
}

/// Clones share their connections, which stay open between calls.
#[derive(Clone)]
pub struct Webhook {
    client: Client,
    path: String,
}

impl Webhook {
    pub fn new(endpoint: &Endpoint) -> Result<Self, WebhookError> {
        let unusable = |error: &dyn ToString| WebhookError::Unusable(error.to_string());
        let url: Uri = endpoint.address().parse().map_err(|error| unusable(&error))?;
        let mut origin = url.clone().into_parts();
        origin.path_and_query = Some(http::uri::PathAndQuery::from_static("/"));

        let mut config = Config::new(Uri::from_parts(origin).map_err(|error| unusable(&error))?);
        config.default_retry = false;
        // The public authorities are built in, because the image has no files but the program.
        config.root_cert = Some(match &endpoint.ca_bundle {
            Some(bundle) => pem::parse_many(&bundle.0)
                .map_err(|error| unusable(&error))?
                .into_iter()
                .map(pem::Pem::into_contents)
                .collect(),
            None => webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().map(|der| der.to_vec()).collect(),
        });
        let path = url.path_and_query().map_or("/".into(), ToString::to_string);
        Ok(Self { client: Client::try_from(config).map_err(|error| unusable(&chain(&error)))?, path })
    }

    pub async fn call(&self, body: &Value) -> Result<Vec<u8>, WebhookError> {
        self.send(
            Request::post(&self.path).header(CONTENT_TYPE, "application/json"),
            body.to_string().into(),
            MAX_REPLY_BYTES,
        )
        .await
    }

    pub async fn download(&self) -> Result<Vec<u8>, WebhookError> {
        self.send(Request::get(&self.path), Vec::new(), MAX_DOWNLOAD_BYTES).await
    }

    async fn send(&self, request: Builder, body: Vec<u8>, limit: usize) -> Result<Vec<u8>, WebhookError> {
        let request = request.body(body.into()).map_err(|error| WebhookError::Unusable(error.to_string()))?;
        let exchange = async {
            let (head, body) = self
                .client
                .send(request)
                .await
                .map_err(|error| WebhookError::Unreachable(chain(&error)))?
                .into_parts();
            // Read even after a refusal, or the connection could not be used again.
            let bytes = Limited::new(body, limit)
                .collect()
                .await
                .map_err(|error| WebhookError::Malformed(error.to_string()))?;
            if head.status != StatusCode::OK {
                return Err(WebhookError::Status(head.status));
            }
            Ok(bytes.to_bytes().into())
        };
        tokio::time::timeout(DEADLINE, exchange).await.map_err(|_| WebhookError::Late)?
    }
}
