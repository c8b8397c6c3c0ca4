//! The sidecar of a game Pod: the SDK endpoint, and the answer to the kubelet's probe of the game.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::Path,
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::{Context, Result};
use axum::{Router, routing::get};
use fleetyard_api::{Clock, Key, Random, options::SdkKind};
use fleetyard_client::Api;
use fleetyard_sidecar::{
    Sidecar,
    sdk::{self, Sdk},
};
use futures::{FutureExt, future::try_join_all};
use http::StatusCode;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::Notify,
    time::{sleep, timeout},
};

use crate::{
    PROBE_PATH, PROBE_PORT, SDK_FOLDER,
    network::{in_cluster, listen},
};

/// What the Pod tells its sidecar, which cannot wait for the API to learn it.
pub struct SidecarLaunch {
    pub server: Key,
    pub sdk: SdkKind,
    pub ports: Vec<u16>,
    /// Without this, no request from anywhere can start the count of missed pings.
    pub counts_pings: bool,
}

#[derive(Default)]
struct Probe {
    /// Pings are counted from the kubelet's first probe, which comes `initialDelaySeconds` after
    /// the game starts, however long its image took to arrive.
    began: Notify,
    failure: OnceLock<String>,
}

/// Serves the game until SIGTERM.
pub async fn run_sidecar(launch: SidecarLaunch) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let sdk = sdk::of(launch.sdk);
    // They are bound first, so that a game that is quicker than the API waits instead of being refused.
    let listeners = bind(sdk, &launch.ports).await?;
    let probe = Arc::new(Probe::default());
    if !sdk.shares_folder() {
        let routes = probe_routes(probe.clone());
        tokio::spawn(fleetyard_tls::serve_plain(listen(PROBE_PORT).await?, routes, Default::default()));
    }

    let api = Api::connect(in_cluster()?)?.in_a_crowd();
    let sidecar = tokio::select! {
        sidecar = Sidecar::connect(api, &launch.server, Clock::system(), Random::system()) => sidecar,
        _ = terminate.recv() => return Ok(()),
    };
    // The kubelet has stopped the game by the time that it stops a native sidecar.
    let stop = terminate.recv().then(|_| sidecar.finish());
    tokio::select! {
        served = serve(sdk, &sidecar, listeners, &probe, launch.counts_pings) => served,
        () = sidecar.run() => Ok(()),
        () = stop => Ok(()),
    }
}

/// A game reads its settings once, so a sidecar that is restarted takes the ports that it published.
async fn bind(sdk: &dyn Sdk, ports: &[u16]) -> Result<Vec<TcpListener>> {
    let published = sdk.published_addresses(Path::new(SDK_FOLDER));
    let addresses = published
        .filter(|all| all.iter().all(|address| address.ip().is_loopback()))
        .unwrap_or_else(|| ports.iter().map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, *port))).collect());
    let bind = async |address| {
        TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
    };
    try_join_all(addresses.into_iter().map(bind)).await
}

async fn serve(
    sdk: &dyn Sdk,
    sidecar: &Sidecar,
    listeners: Vec<TcpListener>,
    probe: &Probe,
    counts_pings: bool,
) -> Result<()> {
    if sdk.shares_folder() {
        sidecar.placed().await;
    }
    let game = sdk::Game {
        addresses: listeners.iter().map(TcpListener::local_addr).collect::<Result<_, _>>()?,
        folder: Path::new(SDK_FOLDER),
        is_forwarded: true,
        socket_tables: Box::pin(async { "/proc/net".into() }),
        warmed_up: if counts_pings {
            Box::pin(probe.began.notified())
        } else {
            Box::pin(std::future::pending())
        },
    };
    let service = sdk.open(sidecar, game)?;
    let report = service.failure.map(|reason| Ok(probe.failure.get_or_init(|| reason)));
    tokio::try_join!(fleetyard_sidecar::serve(listeners, service.routes), report)?;
    Ok(())
}

/// The startup probe of a sidecar that shares a folder with its game. It waits, so that the game starts
/// as soon as it can, but not past the probe's limit.
pub async fn await_settings(sdk: SdkKind) -> Result<()> {
    let written = async {
        while sdk::of(sdk).published_addresses(Path::new(SDK_FOLDER)).is_none() {
            sleep(Duration::from_millis(20)).await;
        }
    };
    let late = "the sidecar cannot read its GameServer, or that has no address yet";
    timeout(Duration::from_secs(20), written).await.ok().context(late)
}

fn probe_routes(probe: Arc<Probe>) -> Router {
    let game = async move || {
        probe.began.notify_one();
        probe.failure.get().map_or((StatusCode::OK, "ok".into()), |reason| {
            (StatusCode::INTERNAL_SERVER_ERROR, reason.clone())
        })
    };
    Router::new().route(PROBE_PATH, get(game)).route("/healthz", get(async || "ok"))
}
