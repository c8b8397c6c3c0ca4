//! The example game on Agones' SDK.

use std::{
    process::ExitCode,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::{Context, Result, bail};
use fleetyard_api::{matches::Terms, names};
use fleetyard_client::Backoff;
use fleetyard_proto::{
    alpha::{Player, sdk_client::SdkClient as PlayerClient},
    beta::{CounterUpdate, ListValue, UpdateCounterRequest, sdk_client::SdkClient as TallyClient},
    sdk::{self, Empty, GameServer, KeyValue, sdk_client::SdkClient},
};
use futures::{StreamExt, stream};
use serde_json::json;
use tokio::{sync::watch, time::sleep};
use tonic::transport::{Channel, Endpoint};

use super::{
    Arguments,
    players::{Rules, Sockets},
};
use crate::output::announce;

const PING_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Clone)]
struct Game {
    sdk: SdkClient<Channel>,
    tallies: TallyClient<Channel>,
    players: PlayerClient<Channel>,
    /// The server as the SDK's watch last showed it.
    seen: watch::Receiver<GameServer>,
    is_healthy: Arc<AtomicBool>,
}

pub async fn play(arguments: &Arguments) -> Result<ExitCode> {
    let channel = connect(arguments.sdk_port).await?;
    let mut sdk = SdkClient::new(channel.clone());
    let mut updates = sdk.watch_game_server(Empty {}).await?.into_inner();
    let (show, mut seen) = watch::channel(updates.message().await?.unwrap_or_default());
    let is_healthy = Arc::new(AtomicBool::new(true));
    let game = Game {
        sdk: sdk.clone(),
        tallies: TallyClient::new(channel.clone()),
        players: PlayerClient::new(channel),
        seen: seen.clone(),
        is_healthy: is_healthy.clone(),
    };

    // Like the official SDKs, this opens each stream once. Like many games, it exits if one breaks.
    let follow = async {
        let mut loaded = String::new();
        while let Some(server) = updates.message().await? {
            let state = |server: &GameServer| {
                server
                    .status
                    .as_ref()
                    .map(|status| status.state.clone())
                    .unwrap_or_default()
            };
            if state(&show.send_replace(server.clone())) != state(&server) {
                announce(format_args!("The server is now {}", state(&server)));
            }
            // A real game would first load the map that the payload names.
            if let Some(key) =
                awaited_match(&server).filter(|key| *key != loaded && !arguments.no_load)
            {
                arguments.referee().loaded().await.ok();
                loaded = key;
            }
        }
        bail!("the SDK's watch ended")
    };

    let ping = ping(sdk.clone(), is_healthy);

    let listen = async {
        let mut ports = arguments.port.clone();
        if arguments.passthrough {
            let placed = seen
                .wait_for(|server| {
                    server
                        .status
                        .as_ref()
                        .is_some_and(|status| !status.ports.is_empty())
                })
                .await?;
            ports = placed
                .status
                .iter()
                .flat_map(|status| &status.ports)
                .filter_map(|port| port.port.try_into().ok())
                .collect();
        }
        let sockets = Sockets::bind(arguments.bind, ports).await?;
        if !arguments.no_ready {
            sdk.ready(Empty {}).await?;
        }
        sockets.serve(game, arguments.referee()).await
    };
    tokio::select! {
        outcome = follow => outcome,
        outcome = ping => outcome,
        outcome = listen => outcome,
    }
}

/// Returns the key of the server's match, if its backend waits for it to be loaded.
fn awaited_match(server: &GameServer) -> Option<String> {
    let terms: Terms =
        serde_json::from_str(server.object_meta.as_ref()?.annotations.get(names::MATCH)?).ok()?;
    terms.load_within.map(|_| terms.key)
}

async fn connect(port: u16) -> Result<Channel> {
    let endpoint = Endpoint::from_shared(format!("http://127.0.0.1:{port}"))?;
    let mut backoff = Backoff::new(Duration::from_millis(10), Duration::from_millis(250));
    loop {
        match endpoint.connect().await {
            Ok(channel) => return Ok(channel),
            Err(_) if backoff.failures() < 120 => backoff.pause().await,
            Err(error) => {
                return Err(error)
                    .context(format!("no SDK answers on port {port}; run this game in a Fleet, or beside `fleetyard sdk --local`"));
            }
        }
    }
}

async fn ping(mut sdk: SdkClient<Channel>, is_healthy: Arc<AtomicBool>) -> Result<ExitCode> {
    let ticks = stream::repeat(()).then(|()| sleep(PING_INTERVAL));
    sdk.health(
        ticks
            .filter(move |()| std::future::ready(is_healthy.load(Ordering::Relaxed)))
            .map(|()| Empty {}),
    )
    .await?;
    bail!("the SDK's health stream ended")
}

impl Rules for Game {
    async fn call(&self, words: &[&str]) -> Result<Option<String>> {
        let mut sdk = self.sdk.clone();
        let pair = |key: &str, value: &str| KeyValue {
            key: key.into(),
            value: value.into(),
        };
        let (mut tallies, entry) = (self.tallies.clone(), |name: &str, value: &str| ListValue {
            name: name.into(),
            value: value.into(),
        });
        match *words {
            ["COUNT", name, difference] => {
                let count_diff = difference.parse().context("COUNT takes a whole number")?;
                let update = CounterUpdate {
                    name: name.into(),
                    count_diff,
                    ..CounterUpdate::default()
                };
                tallies
                    .update_counter(UpdateCounterRequest {
                        counter_update_request: Some(update),
                    })
                    .await?
                    .map(|_| Empty {})
            }
            ["ADD", name, value] => tallies
                .add_list_value(entry(name, value))
                .await?
                .map(|_| Empty {}),
            ["REMOVE", name, value] => tallies
                .remove_list_value(entry(name, value))
                .await?
                .map(|_| Empty {}),
            ["CONNECT", id] => self
                .players
                .clone()
                .player_connect(Player {
                    player_id: id.into(),
                })
                .await?
                .map(|_| Empty {}),
            ["DISCONNECT", id] => self
                .players
                .clone()
                .player_disconnect(Player {
                    player_id: id.into(),
                })
                .await?
                .map(|_| Empty {}),
            ["GAMESERVER"] => return Ok(Some(json!(*self.seen.borrow()).to_string())),
            ["AWAIT", state] => {
                let is_there = |server: &GameServer| {
                    server
                        .status
                        .as_ref()
                        .is_some_and(|status| status.state == state)
                };
                return Ok(self.seen.clone().wait_for(is_there).await.map(|_| None)?);
            }
            ["UNHEALTHY"] => {
                self.is_healthy.store(false, Ordering::Relaxed);
                return Ok(None);
            }
            ["READY"] => sdk.ready(Empty {}).await?,
            ["ALLOCATE"] => sdk.allocate(Empty {}).await?,
            ["SHUTDOWN"] => sdk.shutdown(Empty {}).await?,
            ["RESERVE", seconds] => {
                sdk.reserve(sdk::Duration {
                    seconds: seconds.parse().context("RESERVE takes whole seconds")?,
                })
                .await?
            }
            ["LABEL", key, value] => sdk.set_label(pair(key, value)).await?,
            ["ANNOTATION", key, value] => sdk.set_annotation(pair(key, value)).await?,
            _ => return Ok(None),
        };
        Ok(None)
    }
}
