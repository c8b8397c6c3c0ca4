//! The sidecar of a game Pod that uses PlayFab's GSDK.

use std::{net::Ipv4Addr, time::Duration};

use anyhow::{Context, Result};
use fleetyard_kubernetes::GSDK_FOLDER;
use fleetyard_sidecar::gsdk::{Folder, Gsdk, Network};
use tokio::{net::TcpListener, time::sleep};

use super::sidecar::Identity;

pub async fn run(identity: Identity) -> Result<()> {
    // A game reads its settings once, so a sidecar that is restarted must take the same port.
    let folder = Folder(GSDK_FOLDER.into());
    let earlier = folder.endpoint().filter(|endpoint| endpoint.ip().is_loopback());
    let address = earlier.unwrap_or((Ipv4Addr::LOCALHOST, 0).into());
    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    identity
        .attend(async |sidecar| {
            sidecar.placed().await;
            if earlier.is_none() {
                folder.prepare(&sidecar.server(), listener.local_addr()?, Network::Forwarded)?;
            }
            let gsdk = Gsdk::new(sidecar.clone());
            Ok(tokio::try_join!(gsdk.serve(listener), async { Ok(gsdk.monitor_health().await) }).map(drop)?)
        })
        .await
}

/// The sidecar's startup probe. It waits, so that the game starts as soon as it can, but not past the probe's limit.
pub async fn await_config() -> Result<()> {
    let written = async {
        while Folder(GSDK_FOLDER.into()).endpoint().is_none() {
            sleep(Duration::from_millis(20)).await;
        }
    };
    let late = "the sidecar cannot read its GameServer, or that has no address yet";
    tokio::time::timeout(Duration::from_secs(20), written).await.ok().context(late)
}
