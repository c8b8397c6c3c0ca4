//! What players' clients measure their latency to this place against.

use std::{collections::HashMap, net::IpAddr, time::Duration};

use axum::{Router, response::IntoResponse, routing::get};
use tokio::{
    net::{TcpListener, UdpSocket},
    time::Instant,
};

pub const PING_ROUTE: &str = "/ping";
const ECHOES_PER_SECOND: u32 = 20;
/// Senders beyond this many in one second get nothing, so that forged addresses cannot grow memory.
const MAX_SENDERS: usize = 50_000;
const MAX_ECHO_BYTES: usize = 1024;

/// What the public port serves to a page that may not use plain HTTP.
pub fn ping_routes() -> Router {
    Router::new().route(PING_ROUTE, get(pong))
}

/// Any page may read it and time it, and no cache may answer in its place.
async fn pong() -> impl IntoResponse {
    (
        [
            ("access-control-allow-origin", "*"),
            ("timing-allow-origin", "*"),
            ("cache-control", "no-store"),
        ],
        "ok",
    )
}

/// Answers any HTTP request with `ok`, and echoes datagrams, until dropped.
pub async fn serve_ping(http: TcpListener, udp: UdpSocket) {
    let echo = async {
        let (mut datagram, mut limit) = ([0; MAX_ECHO_BYTES], RateLimit::new(Instant::now()));
        loop {
            if let Ok((length, sender)) = udp.recv_from(&mut datagram).await
                && limit.admits(sender.ip(), Instant::now())
            {
                udp.send_to(&datagram[..length], sender).await.ok();
            }
        }
    };
    tokio::select! {
        () = fleetyard_tls::serve_plain(http, Router::new().fallback(pong), Default::default()) => {}
        () = echo => {}
    }
}

struct RateLimit {
    second_began: Instant,
    echoes: HashMap<IpAddr, u32>,
}

impl RateLimit {
    fn new(now: Instant) -> Self {
        Self {
            second_began: now,
            echoes: HashMap::new(),
        }
    }

    fn admits(&mut self, sender: IpAddr, now: Instant) -> bool {
        if now - self.second_began >= Duration::from_secs(1) {
            *self = Self::new(now);
        }
        if self.echoes.len() >= MAX_SENDERS && !self.echoes.contains_key(&sender) {
            return false;
        }
        let echoes = self.echoes.entry(sender).or_default();
        *echoes = echoes.saturating_add(1);
        *echoes <= ECHOES_PER_SECOND
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_sender_gets_its_own_share_of_each_second() {
        let (began, [flood, other]) = (
            Instant::now(),
            [1, 2].map(|last| IpAddr::from([192, 0, 2, last])),
        );
        let mut limit = RateLimit::new(began);
        assert_eq!((0..100).filter(|_| limit.admits(flood, began)).count(), 20);
        assert!(limit.admits(other, began) && limit.admits(flood, began + Duration::from_secs(1)));
    }
}
