//! The sidecar of a game Pod: the SDK endpoint, and the answer to the kubelet's probe of the game.

use std::{
    net::Ipv4Addr,
    sync::{Arc, OnceLock},
};

use anyhow::{Context, Result};
use axum::{Router, routing::get};
use clap::Args;
use fleetyard_api::{Clock, Key, Random, names};
use fleetyard_kubernetes::{PROBE_PATH, PROBE_PORT};
use fleetyard_sidecar::Sidecar;
use http::StatusCode;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::Notify,
};

use crate::output::LogArgument;

#[derive(Args)]
pub struct Identity {
    #[arg(long, env = "GAMESERVER_NAME")]
    name: String,
    #[arg(long, env = "POD_NAMESPACE")]
    namespace: String,
    #[command(flatten)]
    pub log: LogArgument,
}

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    pub identity: Identity,
    #[arg(long, env = names::SDK_GRPC_PORT_VARIABLE)]
    grpc_port: u16,
    #[arg(long, env = names::SDK_HTTP_PORT_VARIABLE)]
    http_port: u16,
    /// Without this, no request from anywhere can start the count of missed pings
    #[arg(long)]
    count_pings: bool,
}

#[derive(Default)]
struct Probe {
    /// Pings are counted from the kubelet's first probe, which comes `initialDelaySeconds` after
    /// the game starts, however long its image took to arrive.
    began: Notify,
    failure: OnceLock<String>,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    // Bound first, so that a game that is quicker than the API waits instead of being refused.
    let bind = async |port| {
        TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .await
            .with_context(|| format!("cannot listen on port {port}"))
    };
    let (grpc, http) = (bind(arguments.grpc_port).await?, bind(arguments.http_port).await?);
    let probe = Arc::new(Probe::default());
    let probes = super::listen(PROBE_PORT).await?;
    tokio::spawn(fleetyard_tls::serve_plain(probes, probe_routes(probe.clone()), Default::default()));

    let serve = async |sidecar: &Sidecar| {
        let judge_health = async {
            sidecar.speak_for_game("/proc/net".as_ref(), true).await;
            probe.began.notified().await;
            if arguments.count_pings {
                probe.failure.set(sidecar.monitor_health().await).ok();
            }
            Ok(())
        };
        Ok(tokio::try_join!(fleetyard_sidecar::serve(sidecar, grpc, http), judge_health).map(drop)?)
    };
    arguments.identity.attend(serve).await
}

impl Identity {
    /// Reads the server, and then runs `serve` until SIGTERM.
    pub async fn attend(&self, serve: impl AsyncFnOnce(&Sidecar) -> Result<()>) -> Result<()> {
        let mut terminate = signal(SignalKind::terminate())?;
        let (api, key) = (super::connect()?.in_a_crowd(), Key::new(&self.namespace, &self.name));
        let sidecar = tokio::select! {
            sidecar = Sidecar::connect(api, &key, Clock::system(), Random::system()) => sidecar,
            _ = terminate.recv() => return Ok(()),
        };
        // The kubelet has stopped the game by the time that it stops a native sidecar.
        let stop = async {
            terminate.recv().await;
            sidecar.finish().await;
        };
        tokio::select! {
            served = serve(&sidecar) => served,
            () = sidecar.run() => Ok(()),
            () = stop => Ok(()),
        }
    }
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
