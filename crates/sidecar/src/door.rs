//! What players meet on a port with TLS: the sidecar ends it, and passes the stream to the game.
//!
//! # Guarantees
//!
//! - Nothing here needs the controller, and a new certificate cuts no connection.
//! - With `require-ticket`, no byte reaches the game from a connection that has not shown a valid ticket.
//! - Strangers are bounded in number, time and memory, and only they are ever made to give way.
//!
//! # Assumptions
//!
//! - It runs on one thread, so a seat changes hands with no other connection's step in between.

mod certificate;
mod crowd;
mod relay;
mod seats;
mod upgrade;

use std::{io, net::IpAddr, sync::Arc, time::Duration};

use futures::future::join_all;
use rustix::net::sockopt;
use tokio::{
    io::AsyncWriteExt,
    net::{TcpListener, TcpStream},
    task::yield_now,
    time::{sleep, timeout},
};
use tokio_rustls::server::TlsStream;
use tokio_util::task::TaskTracker;

pub use self::certificate::CertificateFiles;
use self::{
    certificate::Certificate,
    crowd::{Crowd, Place},
    relay::{LAST_WORDS, relay_stream, relay_websocket},
    seats::Seats,
};
use crate::{network::GameNetwork, sidecar::Sidecar};

/// How long a stranger has to finish the handshake, and then to send its request.
const GREETING_LIMIT: Duration = Duration::from_secs(10);
/// How long the game has to take a connection, and to answer a WebSocket's request.
const GAME_LIMIT: Duration = Duration::from_secs(30);
/// A player whose network has gone says nothing of that, and would keep a seat for ever.
const SILENCE_LIMIT_MS: u32 = 60_000;
const PROBE_INTERVAL: Duration = Duration::from_secs(15);

/// One TLS port.
pub struct Entrance {
    pub listener: TcpListener,
    /// Where the game listens, on its loopback.
    pub game_port: u16,
}

/// All the TLS ports of one server, which share its seats and its limits.
pub struct Door {
    entrances: Vec<Entrance>,
    /// A server with no TLS port has none.
    hall: Option<Arc<Hall>>,
    connections: TaskTracker,
}

/// What each connection needs.
struct Hall {
    certificate: Certificate,
    crowd: Crowd,
    /// Present if tickets are required.
    seats: Option<Seats>,
    network: GameNetwork,
}

impl Door {
    /// If there are `entrances`, it fails unless the `files` hold a certificate.
    pub fn new(
        sidecar: &Sidecar,
        entrances: Vec<Entrance>,
        files: CertificateFiles,
        network: GameNetwork,
    ) -> io::Result<Self> {
        let requires_ticket = sidecar.server().requires_ticket();
        let build = || {
            io::Result::Ok(Arc::new(Hall {
                certificate: Certificate::open(files)?,
                crowd: Crowd::within_descriptor_limit(),
                seats: requires_ticket.then(|| Seats::new(sidecar.clone())),
                network,
            }))
        };
        Ok(Self {
            hall: (!entrances.is_empty()).then(build).transpose()?,
            entrances,
            connections: TaskTracker::new(),
        })
    }

    /// Lets players in, and never returns.
    pub async fn serve(&self) {
        let Some(hall) = &self.hall else {
            return std::future::pending().await;
        };
        let guard_seats = async {
            if let Some(seats) = &hall.seats {
                seats.dismiss_the_removed().await;
            }
        };
        let accept = self
            .entrances
            .iter()
            .map(|entrance| self.accept(entrance, hall));
        tokio::join!(join_all(accept), guard_seats);
    }

    /// Gives the last that a game has sent a moment to reach its players.
    pub async fn finish(&self) {
        self.connections.close();
        timeout(LAST_WORDS, self.connections.wait()).await.ok();
    }

    async fn accept(&self, entrance: &Entrance, hall: &Arc<Hall>) {
        loop {
            let Ok((stream, caller)) = entrance.listener.accept().await else {
                // Most likely it is out of descriptors, which closing connections will mend.
                sleep(Duration::from_millis(100)).await;
                continue;
            };
            let address = caller.ip().to_canonical();
            if let Some(place) = hall.crowd.enter(address) {
                let visit = Visit {
                    hall: hall.clone(),
                    address,
                    place,
                    game_port: entrance.game_port,
                };
                self.connections.spawn(visit.run(stream));
            }
            // Players and the game's own calls get a turn between any two newcomers.
            yield_now().await;
        }
    }
}

/// One connection.
struct Visit {
    hall: Arc<Hall>,
    address: IpAddr,
    place: Place,
    game_port: u16,
}

impl Visit {
    /// What goes wrong is the caller's affair, and is not logged, so that strangers cannot fill the log.
    async fn run(self, stream: TcpStream) -> Option<()> {
        tune(&stream).ok()?;
        let handshake = self.hall.certificate.acceptor().accept(stream);
        let handshake = Box::pin(timeout(GREETING_LIMIT, handshake));
        let player = self.place.unless_evicted(handshake).await?.ok()?.ok()?;
        match &self.hall.seats {
            Some(seats) => self.play_with_ticket(player, seats).await,
            None => self.play(player).await,
        }
    }

    /// With no ticket to go by, a caller is a stranger until the game has something to say to it.
    async fn play(&self, player: TlsStream<TcpStream>) -> Option<()> {
        let game = self.place.unless_evicted(self.call_game()).await?.ok()?;
        let relay = relay_stream(player, game, || self.place.admit());
        self.place.unless_evicted(relay).await
    }

    async fn play_with_ticket(&self, player: TlsStream<TcpStream>, seats: &Seats) -> Option<()> {
        // It is boxed so that its buffers are freed for the rest of the match.
        let upgrade = Box::pin(upgrade::admit(player, self, seats));
        let mut admitted = self.place.unless_evicted(upgrade).await??;
        let (early, late) = (admitted.player_said, admitted.game_said);
        admitted.game.write_all(&early).await.ok()?;
        admitted.player.write_all(&late).await.ok()?;
        admitted.player.flush().await.ok()?;
        drop((early, late));
        relay_websocket(admitted.player, admitted.game, admitted.seat.lost()).await;
        Some(())
    }

    async fn call_game(&self) -> io::Result<TcpStream> {
        let game = timeout(GAME_LIMIT, self.hall.network.connect(self.game_port)).await??;
        game.set_nodelay(true)?;
        Ok(game)
    }
}

fn tune(player: &TcpStream) -> io::Result<()> {
    player.set_nodelay(true)?;
    sockopt::set_socket_keepalive(player, true)?;
    sockopt::set_tcp_keepidle(player, PROBE_INTERVAL)?;
    sockopt::set_tcp_keepintvl(player, PROBE_INTERVAL)?;
    Ok(sockopt::set_tcp_user_timeout(player, SILENCE_LIMIT_MS)?)
}
