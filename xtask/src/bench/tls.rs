//! What it costs players that the sidecar ends TLS, beside nginx and HAProxy doing so for the same game.

mod proxies;

use std::{
    env, fs,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use fleetyard_tls::{Authority, Dialer, Purpose};
use futures::{SinkExt, StreamExt};
use http::Method;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::interval_at,
};
use tokio_tungstenite::{
    WebSocketStream, accept_async_with_config, client_async_with_config,
    tungstenite::{Message, protocol::WebSocketConfig},
};

use self::proxies::Proxy;
use super::{
    figures::{Figures, percentile},
    processes::Processes,
    up::Up,
};

const FOLDER: &str = "target/bench-tls";
const PLAYERS: u32 = 100;
const PERIOD: Duration = Duration::from_nanos(1_000_000_000 / 60);
const MESSAGE: &[u8] = &[7; 64];
/// The contenders take turns of a second, so that all meet the same noise.
const ROUNDS: usize = 15;
const MESSAGES_IN_A_TURN: usize = 60;

trait Connection: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Connection for T {}
type Player = WebSocketStream<Box<dyn Connection>>;

struct Contender {
    name: &'static str,
    processes: Processes,
    players: Vec<Player>,
    round_trips_micros: Vec<f64>,
    cpu_seconds: f64,
}

/// By default each read would clear a buffer of 128 KiB, which would be most of what is measured.
fn small_buffers() -> Option<WebSocketConfig> {
    Some(WebSocketConfig::default().read_buffer_size(1024))
}

pub async fn echo(port_file: &Path) -> Result<()> {
    let port = env::var("FLEETYARD_PORT")?;
    fs::write(port_file, &port)?;
    let listener = TcpListener::bind(format!("127.0.0.1:{port}")).await?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        tokio::spawn(async {
            let mut player = accept_async_with_config(stream, small_buffers())
                .await
                .ok()?;
            while let Ok(message) = player.next().await? {
                player.send(message).await.ok()?;
            }
            Some(())
        });
    }
}

pub async fn beside_proxies(figures: &mut Figures) -> Result<()> {
    let folder = std::path::absolute(FOLDER)?;
    let (authority, names) = (Authority::generate()?, ["127.0.0.1".to_owned()]);
    let own = Authority::load(&authority)?.issue(
        "game",
        Purpose::Server(&names),
        Duration::from_hours(1),
    )?;
    let (pem, port_file) = (folder.join("tls/game.pem"), folder.join("port"));
    fs::create_dir_all(folder.join("tls"))?;
    fs::write(&pem, own.certificate + &own.key)?;
    let pem_name = pem.to_string_lossy();
    let mut up = Up::start(&["--tls-cert", &pem_name, "--tls-key", &pem_name])?;
    let (door, tickets) = start_match(&mut up, &port_file).await?;
    let game: u16 = fs::read_to_string(&port_file)?.parse()?;
    let nginx = Proxy::nginx(&folder, &pem, game).await?;
    let haproxy = Proxy::haproxy(&folder, &pem, game).await?;

    let dialer = Dialer::anonymous(authority.certificate.as_bytes())?;
    let mut contenders = Vec::new();
    for (name, port, processes) in [
        ("No proxy and no TLS", game, Processes(Vec::new())),
        ("The sidecar", door, Processes::children_of(up.child.id())),
        ("nginx", nginx.port, nginx.processes()),
        ("HAProxy", haproxy.port, haproxy.processes()),
    ] {
        let mut players = Vec::new();
        for ticket in &tickets {
            players.push(connect(port, ticket, (port != game).then_some(&dialer)).await?);
        }
        contenders.push(Contender {
            name,
            processes,
            players,
            round_trips_micros: Vec::new(),
            cpu_seconds: 0.0,
        });
    }
    for _ in 0..ROUNDS {
        for contender in &mut contenders {
            contender.take_turn().await?;
        }
    }

    for Contender {
        name,
        processes,
        round_trips_micros,
        cpu_seconds,
        ..
    } in &contenders
    {
        for percent in [50, 99] {
            figures.note(
                &format!("{name}: a round trip, p{percent}, µs"),
                percentile(round_trips_micros, percent),
            );
        }
        if !processes.0.is_empty() {
            let each = cpu_seconds * 1e6 / round_trips_micros.len() as f64;
            figures.note(&format!("{name}: CPU for a message and its echo, µs"), each);
            figures.note(
                &format!("{name}: private memory with {PLAYERS} players, MiB"),
                processes.private_mib(),
            );
        }
    }
    Ok(())
}

/// Returns the match's port, and its players' tickets.
async fn start_match(up: &mut Up, port_file: &Path) -> Result<(u16, Vec<String>)> {
    let (subject, _) = up.connect().await?;
    let options = json!({"fleetyard.dev/sdk": "none", "fleetyard.dev/tls-ports": "game", "fleetyard.dev/require-ticket": "true"});
    let game =
        json!({"name": "game", "command": [env::current_exe()?, "bench", "echo", port_file]});
    let ports = json!([{"name": "game", "protocol": "TCP", "portPolicy": "Passthrough"}]);
    let spec = json!({"ports": ports, "template": {"spec": {"containers": [game]}}});
    subject
        .warm(
            "echo",
            1,
            json!({"metadata": {"annotations": options}, "spec": spec}),
        )
        .await?;
    let players: Vec<_> = (0..PLAYERS)
        .map(|number| format!("player-{number}"))
        .collect();
    let terms = json!({"fleet": "echo", "players": players});
    let found: Value = subject
        .api
        .call(Method::POST, "/v1/namespaces/default/matches", Some(&terms))
        .await?;
    let seats = found["players"].as_array().into_iter().flatten();
    let tickets: Vec<_> = seats
        .filter_map(|seat| Some(seat["ticket"].as_str()?.to_owned()))
        .collect();
    ensure!(tickets.len() == players.len(), "the match has no tickets");
    Ok((
        serde_json::from_value(found["ports"][0]["port"].clone())?,
        tickets,
    ))
}

async fn connect(port: u16, ticket: &str, tls: Option<&Dialer>) -> Result<Player> {
    let stream = TcpStream::connect(("127.0.0.1", port)).await?;
    stream.set_nodelay(true)?;
    let stream: Box<dyn Connection> = match tls {
        Some(dialer) => Box::new(dialer.secure(stream, "127.0.0.1").await?),
        None => Box::new(stream),
    };
    let url = format!("ws://127.0.0.1:{port}/?ticket={ticket}");
    Ok(client_async_with_config(url, stream, small_buffers())
        .await?
        .0)
}

impl Contender {
    /// The players' messages are spread evenly over each period.
    async fn take_turn(&mut self) -> Result<()> {
        let (before, start, mut playing) =
            (self.processes.cpu_seconds(), Instant::now(), JoinSet::new());
        for (number, mut player) in (0..).zip(self.players.drain(..)) {
            playing.spawn(async move {
                let mut ticks = interval_at((start + PERIOD * number / PLAYERS).into(), PERIOD);
                let mut round_trips = Vec::new();
                for _ in 0..MESSAGES_IN_A_TURN {
                    ticks.tick().await;
                    let sent = Instant::now();
                    player.send(Message::binary(MESSAGE)).await?;
                    let echo = player.next().await.context("a connection was cut")??;
                    round_trips.push(sent.elapsed().as_secs_f64() * 1e6);
                    ensure!(echo.into_data() == MESSAGE, "a message was changed");
                }
                Ok((player, round_trips))
            });
        }
        for outcome in playing.join_all().await {
            let (player, round_trips) = outcome?;
            self.players.push(player);
            self.round_trips_micros.extend(round_trips);
        }
        self.cpu_seconds += self.processes.cpu_seconds() - before;
        Ok(())
    }
}
