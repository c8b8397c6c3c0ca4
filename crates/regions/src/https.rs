//! The link to a region, over HTTP/2 with a key.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use fleetyard_api::{http_problem::HttpProblem, region::Region};
use fleetyard_client::chain;
use http::{HeaderValue, Request, StatusCode, Uri, header::AUTHORIZATION, uri::Authority};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};

use crate::link::{Link, Message, Reply};

pub const ROUTE: &str = "/fleetyard/v1/namespaces/{namespace}/region";
const CONNECT_LIMIT: Duration = Duration::from_secs(2);
/// A connection that has died without a word is replaced after twice this.
const PING_INTERVAL: Duration = Duration::from_secs(3);
/// A full page of a search, with the largest payloads and results, is below this.
const MOST_REPLY_BYTES: usize = 64 << 20;

type Client = legacy::Client<HttpsConnector<HttpConnector>, Full<Bytes>>;

struct Https {
    uri: Uri,
    authorization: HeaderValue,
    /// A connection carries only so many calls at once. So those that wait have their own, and so do surveys.
    for_surveys: Client,
    for_quick: Client,
    for_waiting: Client,
}

pub fn over_https(region: &Region, namespace: &str, key: &str) -> Result<Arc<dyn Link>, String> {
    let authority: Authority = region
        .endpoint
        .as_deref()
        .unwrap_or_default()
        .parse()
        .map_err(|_| "its endpoint is not a host or host:port")?;
    let uri = format!(
        "https://{authority}{}",
        ROUTE.replace("{namespace}", namespace)
    );
    let mut authorization = HeaderValue::try_from(format!("Bearer {}", key.trim()))
        .map_err(|_| "its key is not one line of text")?;
    authorization.set_sensitive(true);
    let tls = fleetyard_tls::client_config(&region.authorities).map_err(|error| chain(&error))?;
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_LIMIT));
    let connector = HttpsConnectorBuilder::new()
        .with_tls_config(tls)
        .https_only()
        .enable_http2()
        .wrap_connector(tcp);
    let client = || {
        legacy::Client::builder(TokioExecutor::new())
            .timer(TokioTimer::new())
            .pool_idle_timeout(None)
            .http2_only(true)
            .http2_keep_alive_interval(PING_INTERVAL)
            .http2_keep_alive_timeout(PING_INTERVAL)
            .http2_keep_alive_while_idle(true)
            .build(connector.clone())
    };
    Ok(Arc::new(Https {
        uri: uri
            .parse()
            .map_err(|error| chain(&error as &http::uri::InvalidUri))?,
        authorization,
        for_surveys: client(),
        for_quick: client(),
        for_waiting: client(),
    }))
}

#[async_trait]
impl Link for Https {
    async fn send(&self, message: &Message, may_wait: bool) -> Result<Reply, String> {
        let body = serde_json::to_vec(message).map_err(|error| chain(&error))?;
        let request = Request::post(&self.uri).header(AUTHORIZATION, &self.authorization);
        let request = request.body(body.into()).map_err(|error| chain(&error))?;
        let client = match message {
            Message::Survey { .. } | Message::Withdraw { .. } => &self.for_surveys,
            _ if may_wait => &self.for_waiting,
            _ => &self.for_quick,
        };
        let (head, body) = client
            .request(request)
            .await
            .map_err(|error| explain(&error))?
            .into_parts();
        let body = Limited::new(body, MOST_REPLY_BYTES)
            .collect()
            .await
            .map_err(|error| chain(&*error))?
            .to_bytes();
        match serde_json::from_slice::<HttpProblem>(&body) {
            Ok(refusal) => Err(format!(
                "it refuses this region's key: {:.300}",
                refusal.detail
            )),
            Err(_) if head.status == StatusCode::OK => {
                serde_json::from_slice(&body).map_err(|_| "its answer cannot be read".into())
            }
            Err(_) => Err(format!(
                "it answers {}, so this is not the API of a Fleetyard that has regions",
                head.status
            )),
        }
    }
}

fn explain(error: &legacy::Error) -> String {
    let cause = chain(std::error::Error::source(error).unwrap_or(error));
    match cause.contains("invalid peer certificate") {
        true => format!(
            "{cause}. Give its tls/ca.crt as --ca-file, and a URL with its --address or --api-name"
        ),
        false => cause,
    }
}
