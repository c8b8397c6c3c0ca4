//! The sidecar of a game that runs as a process: the SDK endpoint, and the game's parent.

use std::{io, net::Ipv4Addr, pin::pin, time::Duration};

use anyhow::{Context, Result};
use clap::Args;
use fleetyard_api::{Key, SdkServer, State, ambient::Ambient, gsdk::NOTICE, names};
use fleetyard_host::{Game, Launch, STOP_SIGNAL};
use fleetyard_plan::instance::Ending;
use fleetyard_sidecar::{
    Sidecar,
    gsdk::{Folder, Gsdk, Network},
};
use futures::StreamExt;
use tokio::{
    net::TcpListener,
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
        sidecar = Sidecar::connect(api, &key, Ambient::system()) => sidecar,
        _ = stop.recv() => return Ok(()),
    };
    let outcome = tokio::select! {
        () = sidecar.run() => Ok(()),
        outcome = host_game(&launch, &sidecar, &mut stop) => outcome,
    };
    if let Err(error) = &outcome {
        launch.directory.write_ending(Ending::NeverStarted { reason: error.to_string() })?;
    }
    Ok(outcome?)
}

async fn host_game(launch: &Launch, sidecar: &Sidecar, stop: &mut Signal) -> io::Result<()> {
    // A game may read its ports from the SDK as the first thing that it does.
    tokio::select! {
        () = sidecar.placed() => {}
        _ = stop.recv() => return Ok(()),
    }
    let (server, host) = (sidecar.server(), Host { launch, sidecar, stop });
    if let Some(folder) = &launch.gsdk_folder {
        let (gsdk, listener) = (Gsdk::new(sidecar.clone()), sdk_listener(launch).await?);
        Folder(folder.clone()).prepare(&server, listener.local_addr()?, Network::Direct)?;
        let game = Game::start(launch, &server.gsdk_variables(&folder.to_string_lossy()))?;
        return host.attend(game, gsdk.serve(listener), gsdk.monitor_health(), NOTICE).await;
    }
    let (grpc, http) = (sdk_listener(launch).await?, sdk_listener(launch).await?);
    let ports = [
        (names::SDK_GRPC_PORT_VARIABLE, grpc.local_addr()?),
        (names::SDK_HTTP_PORT_VARIABLE, http.local_addr()?),
    ];
    let game = Game::start(launch, &ports.map(|(name, address)| (name, address.port().to_string())))?;
    let silence = async {
        sleep(Duration::from_secs(server.spec.health.initial_delay_seconds.max(0).unsigned_abs().into()))
            .await;
        sidecar.monitor_health().await
    };
    host.attend(game, fleetyard_sidecar::serve(sidecar, grpc, http), silence, Duration::ZERO).await
}

struct Host<'a> {
    launch: &'a Launch,
    sidecar: &'a Sidecar,
    stop: &'a mut Signal,
}

impl Host<'_> {
    /// Serves the game until it has exited. A game that fails is stopped after its `notice`.
    async fn attend(
        self,
        game: Game,
        serve: impl Future<Output = io::Result<()>>,
        verdict: impl Future<Output = String>,
        notice: Duration,
    ) -> io::Result<()> {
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
            ended = game.supervise(must_stop) => ended?,
        }
        self.sidecar.finish().await;
        Ok(())
    }
}

/// Never Agones' fixed ports, where a game that ignores its environment would reach another's SDK.
async fn sdk_listener(launch: &Launch) -> io::Result<TcpListener> {
    const ATTEMPTS: usize = 100;
    let mut rejected = Vec::new();
    loop {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let port = listener.local_addr()?.port();
        let is_for_games =
            launch.game_ports.iter().any(|range| range.contains(&port)) && rejected.len() < ATTEMPTS;
        if !is_for_games && ![SdkServer::GRPC_PORT, SdkServer::HTTP_PORT].contains(&port) {
            return Ok(listener);
        }
        rejected.push(listener);
    }
}
