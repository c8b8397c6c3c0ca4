//! The server of Coins. It knows nothing of TLS, tickets or Fleetyard, but for one header that names the player.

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
use http::HeaderMap;
use parking_lot::Mutex;
use percent_encoding::percent_decode;
use serde_json::json;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::watch,
    time::{Instant, interval},
};

use super::field::Field;
use crate::output::announce;

const TICK: Duration = Duration::from_millis(33);
/// How long the last player has to come back, as after reloading the page.
const EMPTY_LIMIT: Duration = Duration::from_secs(10);

#[derive(Args)]
pub struct Arguments {
    /// The port to listen on, at 127.0.0.1
    #[arg(long, env = "FLEETYARD_PORT")]
    port: u16,
}

struct Game {
    field: Mutex<Field>,
    /// The field as players are sent it. One who falls behind skips to the latest.
    frames: watch::Sender<Message>,
}

/// Ends, and so ends the match, once all its players have gone.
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
        () = game.run_until_deserted() => announce("Everyone has gone"),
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
    async fn run_until_deserted(&self) {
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
        }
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
