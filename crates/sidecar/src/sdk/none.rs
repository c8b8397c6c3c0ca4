//! A game that has no SDK. It is Ready once it listens, and healthy while it runs.
//!
//! Readiness is read from the kernel's tables, because a UDP port does not answer a probe, and a game may
//! take a TCP connection for a player. Agones' SDK is served all the same, for a script beside the game.

use std::{fs, io, path::Path, time::Duration};

use fleetyard_api::{GameServer, Protocol, options::SdkKind};
use fleetyard_client::Backoff;
use futures::FutureExt;

use super::{
    Game, Sdk, Service,
    agones::{self, Agones},
};
use crate::sidecar::Sidecar;

/// The kernel's tables spell the states like this. A UDP socket that is not connected counts as closed.
const TCP_LISTENING: &str = "0A";
const UDP_UNCONNECTED: &str = "07";
const LOOPBACK: [&str; 2] = ["0100007F", "00000000000000000000000001000000"];

pub struct NoSdk;

impl Sdk for NoSdk {
    fn kind(&self) -> SdkKind {
        SdkKind::None
    }

    fn ports(&self, server: &GameServer) -> Vec<u16> {
        Agones.ports(server)
    }

    fn port_variables(&self) -> &'static [&'static str] {
        Agones.port_variables()
    }

    fn open<'a>(&self, sidecar: &'a Sidecar, game: Game<'a>) -> io::Result<Service<'a>> {
        let failure = async move {
            say_ready_once_listening(sidecar, &game.socket_tables.await, game.is_forwarded).await;
            std::future::pending().await
        };
        Ok(Service {
            routes: agones::routes(sidecar),
            failure: failure.boxed_local(),
        })
    }
}

async fn say_ready_once_listening(sidecar: &Sidecar, tables: &Path, is_forwarded: bool) {
    let mut backoff = Backoff::new(Duration::from_millis(10), Duration::from_millis(250));
    // A sidecar that is restarted during a match must not end it.
    while let server = sidecar.server()
        && server.state().is_pending()
        && let Some(port) = server.spec.ports.first()
    {
        if is_listening(
            tables,
            port.inside(is_forwarded),
            port.protocol.unwrap_or_default(),
            is_forwarded,
        ) {
            sidecar.ready().await.ok();
            return;
        }
        backoff.pause().await;
    }
}

/// What is forwarded does not reach a socket on loopback.
fn is_listening(tables: &Path, port: u16, protocol: Protocol, is_forwarded: bool) -> bool {
    let (names, state) = if protocol == Protocol::Tcp {
        (["tcp", "tcp6"], TCP_LISTENING)
    } else {
        (["udp", "udp6"], UDP_UNCONNECTED)
    };
    let ending = format!(":{port:04X}");
    let is_reached = |local: &str| {
        local
            .strip_suffix(&ending)
            .is_some_and(|host| !is_forwarded || !LOOPBACK.contains(&host))
    };
    names.iter().filter_map(|name| fs::read_to_string(tables.join(name)).ok()).any(|table| {
        table.lines().any(|line| {
            matches!(line.split_whitespace().collect::<Vec<_>>()[..], [_, local, _, found, ..] if is_reached(local) && found == state)
        })
    })
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream, UdpSocket};

    use super::*;

    #[test]
    fn only_a_socket_that_takes_players_counts() {
        let listens = |port, protocol| is_listening(Path::new("/proc/net"), port, protocol, false);
        let (udp, tcp) = (
            UdpSocket::bind("127.0.0.1:0").unwrap(),
            TcpListener::bind("127.0.0.1:0").unwrap(),
        );
        let caller = TcpStream::connect(tcp.local_addr().unwrap()).unwrap();
        assert!(listens(udp.local_addr().unwrap().port(), Protocol::Udp));
        assert!(listens(tcp.local_addr().unwrap().port(), Protocol::Tcp));
        assert!(!listens(caller.local_addr().unwrap().port(), Protocol::Tcp));
        assert!(!is_listening(
            Path::new("/proc/net"),
            tcp.local_addr().unwrap().port(),
            Protocol::Tcp,
            true
        ));
        udp.connect("127.0.0.1:1").unwrap();
        assert!(!listens(udp.local_addr().unwrap().port(), Protocol::Udp));
    }
}
