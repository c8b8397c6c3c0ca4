//! How a Pod of ours reaches the API server, and is reached.

use anyhow::{Context, Result};
use tokio::net::TcpListener;

pub fn in_cluster() -> Result<kube::Config> {
    kube::Config::incluster()
        .context("this command runs in a Pod; on one machine, use `fleetyard up`")
}

/// Listens on both IP families where the Pod has both.
pub async fn listen(port: u16) -> Result<TcpListener> {
    Ok(fleetyard_tls::listen(None, port).await?)
}
