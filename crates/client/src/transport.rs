//! Connections to an API across a network, which can die without a word.

use std::time::Duration;

use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use kube::{
    Client, Config,
    client::{Body, ConfigExt},
};
use tower::{BoxError, ServiceBuilder};

const PING_AFTER: Duration = Duration::from_secs(15);
const PONG_WITHIN: Duration = Duration::from_secs(15);
/// Shorter than it takes to find a watch dead, so that the calls which follow that get a new connection.
const IDLE_LIMIT: Duration = Duration::from_secs(20);

/// A client for single calls, and one for watches.
///
/// Calls take a connection each, so that none waits behind another. Watches share an HTTP/2 connection
/// where the server offers that, because its pings pass through every proxy, as TCP's keepalive does not.
pub fn connect(mut config: Config) -> Result<[Client; 2], kube::Error> {
    // The client's own retries would repeat a write whose outcome is unknown.
    config.default_retry = false;
    // Only a person's kubeconfig or another replica has these. Watches are then kept short instead.
    if config.proxy_url.is_some()
        || config.tls_server_name.is_some()
        || config.auth_info.exec.is_some()
    {
        return Client::try_from(config).map(|client| [client.clone(), client]);
    }
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(config.connect_timeout);
    tcp.set_tcp_user_timeout(Some(PING_AFTER + PONG_WITHIN));
    let tls = config.rustls_client_config()?;
    let over_tls = || {
        HttpsConnectorBuilder::new()
            .with_tls_config(tls.clone())
            .https_or_http()
    };
    let client = |connector| {
        let pool = legacy::Client::builder(TokioExecutor::new())
            .timer(TokioTimer::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_LIMIT)
            .http2_keep_alive_interval(PING_AFTER)
            .http2_keep_alive_timeout(PONG_WITHIN)
            .build::<_, Body>(connector);
        let service = ServiceBuilder::new()
            .layer(config.base_uri_layer())
            .option_layer(config.auth_layer()?)
            .layer(config.extra_headers_layer()?)
            .map_err(BoxError::from)
            .service(pool);
        Ok::<_, kube::Error>(Client::new(service, config.default_namespace.clone()))
    };
    Ok([
        client(over_tls().enable_http1().wrap_connector(tcp.clone()))?,
        client(over_tls().enable_all_versions().wrap_connector(tcp))?,
    ])
}
