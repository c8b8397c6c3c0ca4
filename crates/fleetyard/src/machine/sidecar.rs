//! The sidecar of a game on one machine: the SDK endpoint, and the game's parent.

use std::{io, pin::pin, time::Duration};

use anyhow::{Context, Result};
use clap::Args;
use fleetyard_api::{Clock, Key, Random, SdkServer, State, StringMap, gsdk::NOTICE, names};
use fleetyard_host::{Game, Launch, STOP_SIGNAL};
use fleetyard_plan::instance::Ending;
use fleetyard_sidecar::{
    Sidecar,
    gsdk::{Folder, Gsdk, Network},
};
use futures::StreamExt;
use tokio::{
    signal::unix::{Signal, SignalKind, signal},
    time::sleep,
};

use super::socket;

#[derive(Args)]
pub struct Arguments {
    /// Only so that `ps` shows whose sidecar this is. The launch comes on standard input.
    server: String,
}

pub async fn run() -> Result<()> {
    rustix::process::setsid().ok();
    let mut stop = signal(SignalKind::from_raw(STOP_SIGNAL.as_raw()))?;
    // Handled rather than ignored, because the game would inherit an ignored signal.
    let _shrugged_off =
        [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?, signal(SignalKind::hangup())?];
    let launch: Launch = serde_json::from_reader(io::stdin().lock())
        .context("`fleetyard up` starts this command; do not run it yourself")?;

    let (api, key) = (
        socket::connect(launch.api_socket.clone(), &launch.token)?,
        Key::new(&launch.namespace, &launch.name),
    );
    let sidecar = tokio::select! {
        sidecar = Sidecar::connect(api, &key, Clock::system(), Random::system()) => sidecar,
        _ = stop.recv() => return Ok(()),
    };
    let outcome = tokio::select! {
            () = sidecar.run() => Ok(()),
    () = testify(&launch, &sidecar) => Ok(()),
            outcome = host_game(&launch, &sidecar, &mut stop) => outcome,
        };
    if let Err(error) = &outcome {
        launch.directory.write_ending(Ending::NeverStarted { reason: error.to_string() })?;
    }
    Ok(outcome?)
}

/// Never returns.
async fn testify(launch: &Launch, sidecar: &Sidecar) {
    let mut versions = pin!(sidecar.watch());
    while let Some(server) = versions.next().await {
        launch.testify(&server).unwrap_or_else(|error| tracing::warn!("cannot keep the testimony: {error}"));
    }
    std::future::pending().await
}

async fn host_game(launch: &Launch, sidecar: &Sidecar, stop: &mut Signal) -> io::Result<()> {
    // A game may read its ports from the SDK as the first thing that it does.
    tokio::select! {
        () = sidecar.placed() => {}
        _ = stop.recv() => return Ok(()),
    }
    let (server, host) = (sidecar.server(), Host { launch, sidecar, stop });
    if let Some(folder) = &launch.gsdk_folder {
        let (gsdk, (game, [listener])) = (Gsdk::new(sidecar.clone()), Game::prepare(launch, [0]).await?);
        let network = if game.is_forwarded() { Network::Forwarded } else { Network::Direct };
        Folder(folder.clone()).prepare(&server, listener.address()?, network)?;
        let variables = server.gsdk_variables(&folder.to_string_lossy());
        return host.attend(&game, &variables, gsdk.serve(listener), gsdk.monitor_health(), NOTICE).await;
    }

    let SdkServer { grpc_port, http_port, .. } = server.spec.sdk_server;
    let ports = [grpc_port.unwrap_or(SdkServer::GRPC_PORT), http_port.unwrap_or(SdkServer::HTTP_PORT)];
    let (game, [grpc, http]) = Game::prepare(launch, ports).await?;
    let variables = [
        (names::SDK_GRPC_PORT_VARIABLE, grpc.address()?.port().to_string()),
        (names::SDK_HTTP_PORT_VARIABLE, http.address()?.port().to_string()),
    ];
    let silence = async {
        game.started().await;
        sidecar.speak_for_game(&game.socket_tables(), game.is_forwarded()).await;
        sleep(Duration::from_secs(server.spec.health.initial_delay_seconds.max(0).unsigned_abs().into()))
            .await;
        sidecar.monitor_health().await
    };
    host.attend(&game, &variables, fleetyard_sidecar::serve(sidecar, grpc, http), silence, Duration::ZERO)
        .await
}

struct Host<'a> {
    launch: &'a Launch,
    sidecar: &'a Sidecar,
    stop: &'a mut Signal,
}

impl Host<'_> {
    /// Runs the game, and serves it until it has exited. A game that fails is stopped after its `notice`.
    async fn attend(
        self,
        game: &Game<'_>,
        variables: &[(&str, String)],
        serve: impl Future<Output = io::Result<()>>,
        verdict: impl Future<Output = String>,
        notice: Duration,
    ) -> io::Result<()> {
        let variables: StringMap =
            variables.iter().map(|(name, value)| (name.to_string(), value.clone())).collect();
        let failure = async {
            let has_failed = |state| std::future::ready(matches!(state, State::Unhealthy | State::Error));
            let mut failed = pin!(self.sidecar.watch().filter(|server| has_failed(server.state())));
            tokio::select! {
                _ = failed.next() => {}
                // It also goes to the disk, so that a controller that is down now finds it at once.
                reason = verdict => drop(self.launch.directory.write_ending(Ending::Failed { reason, exit_code: None })),
            }
            sleep(notice).await;
        };
        let must_stop = async {
            tokio::select! {
                _ = self.stop.recv() => {}
                () = failure => {}
            }
        };
        tokio::select! {
            served = serve => served?,
            ended = game.run(&variables, must_stop) => ended?,
        }
        self.sidecar.finish().await;
        Ok(())
    }
}
