//! The sidecar of a game on one machine: the SDK endpoint, and the game's parent.

use std::{io, net::SocketAddr, path::Path, pin::pin, time::Duration};

use anyhow::{Context, Result};
use fleetyard_api::{Clock, Key, Random, State, StringMap, ports::port_variables};
use fleetyard_host::{Game, Launch, STOP_SIGNAL, SdkListener};
use fleetyard_plan::instance::Ending;
use fleetyard_sidecar::{
    PrivatePorts, Sidecar,
    door::{CertificateFiles, Door, Entrance},
    sdk,
};
use futures::{FutureExt, StreamExt};
use tokio::{
    signal::unix::{Signal, SignalKind, signal},
    time::sleep,
};

use crate::socket;

/// Reads a launch from standard input, and runs its game to the end.
pub async fn run_sidecar() -> Result<()> {
    rustix::process::setsid().ok();
    let mut stop = signal(SignalKind::from_raw(STOP_SIGNAL.as_raw()))?;
    // Handled rather than ignored, because the game would inherit an ignored signal.
    let _shrugged_off = [
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
        signal(SignalKind::hangup())?,
    ];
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
    let directory = launch.directory.clone();
    sidecar.keep_progress_with(Box::new(move |progress| directory.write_progress(progress)));
    let outcome = tokio::select! {
        () = sidecar.run() => Ok(()),
        () = keep_recovery_record(&launch, &sidecar) => Ok(()),
        outcome = host_game(&launch, &sidecar, &mut stop) => outcome,
    };
    if let Err(error) = &outcome {
        launch.directory.write_ending(Ending::NeverStarted {
            reason: error.to_string(),
        })?;
    }
    Ok(outcome?)
}

/// Keeps the sidecar's recovery record in step with its server, and never returns.
async fn keep_recovery_record(launch: &Launch, sidecar: &Sidecar) {
    let mut versions = pin!(sidecar.watch());
    while let Some(server) = versions.next().await {
        launch
            .keep_recovery_record(&server)
            .unwrap_or_else(|error| tracing::warn!("cannot keep the recovery record: {error}"));
    }
    std::future::pending().await
}

async fn host_game(launch: &Launch, sidecar: &Sidecar, stop: &mut Signal) -> io::Result<()> {
    // A game may read its ports from the SDK as the first thing that it does.
    tokio::select! {
        () = sidecar.placed() => {}
        _ = stop.recv() => return Ok(()),
    }
    let server = sidecar.server();
    let sdk = sdk::of(&server);
    let (game, listeners) = Game::prepare(launch, &sdk.ports(&server)).await?;
    let door = open_door(launch, sidecar, &game).await?;
    let addresses = listeners
        .iter()
        .map(SdkListener::address)
        .collect::<io::Result<Vec<_>>>()?;
    let ports: Vec<_> = addresses.iter().map(SocketAddr::port).collect();
    let folder = launch.sdk_folder.as_deref().unwrap_or(Path::new(""));
    let variables: StringMap = sdk
        .variables(&server, &ports, folder)
        .into_iter()
        .chain(addresses.last().copied().map(sdk::url_variable))
        .map(|(name, value)| (name.into(), value))
        .chain(port_variables(&server.spec.ports, |port| {
            sidecar.listening_port(port, game.is_forwarded())
        }))
        .collect();
    let initial_delay = Duration::from_secs(
        server
            .spec
            .health
            .initial_delay_seconds
            .max(0)
            .unsigned_abs()
            .into(),
    );
    let service = sdk.open(
        sidecar,
        sdk::Game {
            addresses,
            folder,
            is_forwarded: game.is_forwarded(),
            socket_tables: game.started().map(|()| game.socket_tables()).boxed_local(),
            warmed_up: game
                .started()
                .then(move |()| sleep(initial_delay))
                .boxed_local(),
        },
    )?;

    let must_stop = async {
        tokio::select! {
            _ = stop.recv() => {}
            // The controller would stop the game for us. However that then exits, it has not crashed.
            () = sidecar.reached_limit_alone() => drop(launch.directory.write_ending(Ending::Completed)),
            () = failed(launch, sidecar, service.failure).then(|()| sleep(sdk.notice())) => {}
        }
    };
    let queries = async {
        game.started().await;
        sidecar
            .keep_querying(game.network(), &game.socket_tables(), game.is_forwarded())
            .await;
    };
    tokio::select! {
        () = queries => {}
        served = fleetyard_sidecar::serve(listeners, service.routes) => served?,
        ended = game.run(&variables, must_stop) => ended?,
        () = door.serve() => {}
    }
    tokio::join!(sidecar.finish(), door.finish());
    Ok(())
}

/// Takes the server's TLS ports, if it has any. A game in this machine's own network gets others in their place.
async fn open_door(launch: &Launch, sidecar: &Sidecar, game: &Game<'_>) -> io::Result<Door> {
    let server = sidecar.server();
    if !game.is_forwarded() {
        sidecar.use_private_ports(PrivatePorts::draw(&server, &launch.game_ports)?);
    }
    let mut entrances = Vec::new();
    for port in server.tls_ports() {
        entrances.push(Entrance {
            listener: fleetyard_tls::listen(launch.loopback, port.advertised()).await?,
            game_port: sidecar.listening_port(port, game.is_forwarded()),
        });
    }
    let files = CertificateFiles {
        chain: launch.certificate.clone(),
        key: launch.certificate.clone(),
    };
    Door::new(sidecar, entrances, files, game.network())
}

/// Resolves once the SDK reports a `failure`, or the server is stored as failed.
async fn failed(launch: &Launch, sidecar: &Sidecar, failure: impl Future<Output = String>) {
    let has_failed = |state| std::future::ready(matches!(state, State::Unhealthy | State::Error));
    let mut stored = pin!(sidecar.watch().filter(|server| has_failed(server.state())));
    tokio::select! {
        _ = stored.next() => {}
        reason = failure => {
            // It also goes to the disk, so that a controller that is down now finds it at once.
            launch.directory.write_ending(Ending::Failed { reason, exit_code: None }).ok();
        }
    }
}
