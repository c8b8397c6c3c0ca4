//! The server of Coins. It knows nothing of TLS or tickets. One header names the player, and one call reports the result.

use std::{net::Ipv4Addr, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::{
    Router,
    extract::{
        State, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    response::Response,
    routing::get,
    serve::ListenerExt,
};
use clap::Args;
use fleetyard_api::names;
use http::HeaderMap;
use parking_lot::Mutex;
use percent_encoding::percent_decode;
use serde_json::{Value, json};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::watch,
    time::{Instant, interval, timeout},
};

use super::field::Field;
use crate::{example_game::matches::Referee, output::announce};

const TICK: Duration = Duration::from_millis(33);
/// How long the last player has to come back, as after reloading the page.
const EMPTY_LIMIT: Duration = Duration::from_secs(10);
/// How long players get to see the last frame, on which their pages hang up.
const LAST_FRAME_LIMIT: Duration = Duration::from_secs(10);

#[derive(Args)]
pub struct Arguments {
    /// The port to listen on, at 127.0.0.1
    #[arg(long, env = "FLEETYARD_PORT")]
    port: u16,
    /// Where the routes of its match are
    #[arg(long, value_name = "URL", env = names::SDK_URL_VARIABLE)]
    sdk_url: String,
}

struct Game {
    field: Mutex<Field>,
    /// The field as players are sent it. One who falls behind skips to the latest.
    frames: watch::Sender<Message>,
}

/// Ends, and so ends the match, once a player has won or all have gone.
pub async fn run(arguments: Arguments) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, arguments.port)).await;
    let listener = listener.with_context(|| format!("cannot listen on port {}", arguments.port))?;
    let game = Arc::new(Game {
        field: Field::new().into(),
        frames: watch::Sender::new(Message::text("")),
    });
    let routes = Router::new()
        .route("/", get(welcome))
        .with_state(game.clone());
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    tokio::select! {
        served = axum::serve(listener, routes) => served?,
        refereed = game.referee(Referee::at(&arguments.sdk_url)) => refereed?,
        _ = terminate.recv() => {}
    }
    Ok(())
}

async fn welcome(
    State(game): State<Arc<Game>>,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Response {
    let header = |name| {
        let value = headers.get(name).map_or(&[][..], |value| value.as_bytes());
        percent_decode(value).decode_utf8_lossy().into_owned()
    };
    let (player, address) = (header("fleetyard-player"), header("x-forwarded-for"));
    let upgrade = upgrade.read_buffer_size(1024).max_message_size(1024);
    upgrade.on_upgrade(async move |socket| {
        announce(format_args!("{player:?} joins from {address:?}"));
        game.field.lock().join(&player);
        game.play(&player, socket).await;
        game.field.lock().leave(&player);
        announce(format_args!("{player:?} leaves"));
    })
}

impl Game {
    async fn referee(&self, referee: Referee) -> Result<()> {
        let Some(result) = self.run_until_over().await else {
            announce("Everyone has gone");
            return Ok(());
        };
        announce(format_args!("{} wins", result["winner"]));
        let reported = referee.report(&result.to_string()).await;
        timeout(LAST_FRAME_LIMIT, self.frames.closed()).await.ok();
        reported.context("cannot report the result")
    }

    /// Returns the result, or `None` if the field was deserted.
    async fn run_until_over(&self) -> Option<Value> {
        let (mut ticks, mut last_played) = (interval(TICK), None::<Instant>);
        while last_played.is_none_or(|time| time.elapsed() < EMPTY_LIMIT) {
            ticks.tick().await;
            let mut field = self.field.lock();
            if !field.is_empty() {
                last_played = Some(Instant::now());
                field.advance(TICK.as_secs_f32());
                self.frames
                    .send_replace(Message::text(json!(*field).to_string()));
            }
            if let Some(result) = field.result() {
                return Some(result);
            }
        }
        None
    }

    /// A player sends the point to go to, as `[x, y]`.
    async fn play(&self, player: &str, mut socket: WebSocket) -> Option<()> {
        let mut frames = self.frames.subscribe();
        loop {
            tokio::select! {
                _ = frames.changed() => {
                    let frame = frames.borrow_and_update().clone();
                    socket.send(frame).await.ok()?;
                }
                received = socket.recv() => {
                    if let Ok(goal) = serde_json::from_slice(&received?.ok()?.into_data()) {
                        self.field.lock().steer(player, goal);
                    }
                }
            }
        }
    }
}
