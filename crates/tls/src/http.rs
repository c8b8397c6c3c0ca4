//! HTTP/1 and HTTP/2 connections, with limits that keep a slow client from costing others anything.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    pin::pin,
    sync::Arc,
    time::Duration,
};

use axum::{
    Router,
    extract::{ConnectInfo, Request},
    http::StatusCode,
    response::Response,
};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::conn::auto,
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::Notify,
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tower::ServiceExt;

use crate::{
    bodies,
    connections::{Connections, Seat},
};

/// How long a new connection, or any HTTP/1 connection, may sit without sending a request. A TLS handshake
/// gets as long, because a burst of them on a busy machine is slow, and a full port sheds strangers anyway.
pub(crate) const IDLE_LIMIT: Duration = Duration::from_secs(120);
/// How long a client may leave what it was sent unread.
const STALL_LIMIT_MS: u32 = 60_000;

/// Listens on `only`, or else on every address of both IP families, as far as the machine has both.
pub async fn listen(only: Option<IpAddr>, port: u16) -> io::Result<TcpListener> {
    let everywhere = [Ipv6Addr::UNSPECIFIED.into(), Ipv4Addr::UNSPECIFIED.into()];
    let choices = only.map_or(everywhere.into(), |only| vec![only]);
    let choices: Vec<_> = choices
        .into_iter()
        .map(|ip| SocketAddr::new(ip, port))
        .collect();
    TcpListener::bind(&choices[..]).await.map_err(|error| {
        io::Error::new(
            error.kind(),
            format!("cannot listen on port {port}: {error}"),
        )
    })
}

/// Serves without TLS until `stop`, and then until the requests under way are answered.
/// Each request has its peer's address as a [`ConnectInfo`].
pub async fn serve_plain(listener: TcpListener, routes: Router, stop: CancellationToken) {
    let routes = bodies::limited(routes);
    accept(listener, &stop, |stream, seat| {
        let peer = stream.peer_addr().ok().map(ConnectInfo);
        let name_peer = move |request: &mut Request<_>| {
            if let Some(peer) = peer {
                request.extensions_mut().insert(peer);
            }
        };
        converse(stream, seat, routes.clone(), name_peer, stop.clone())
    })
    .await;
}

pub(crate) async fn accept<F>(
    listener: TcpListener,
    stop: &CancellationToken,
    connection: impl Fn(TcpStream, Seat) -> F,
) where
    F: Future<Output = ()> + Send + 'static,
{
    let (connections, seats) = (TaskTracker::new(), Connections::new());
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, _)) => {
                let Some(seat) = seats.admit() else { continue };
                stream.set_nodelay(true).ok();
                rustix::net::sockopt::set_tcp_user_timeout(&stream, STALL_LIMIT_MS).ok();
                connections.spawn(
                    seat.evicted
                        .clone()
                        .run_until_cancelled_owned(connection(stream, seat)),
                );
                // One that was evicted must get to close before many more are accepted.
                tokio::task::yield_now().await;
            }
            // Most likely out of descriptors, which closing connections will mend.
            Err(_) => sleep(Duration::from_millis(100)).await,
        }
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

/// `prepare` sees each request before the routes do.
pub(crate) async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    seat: Seat,
    routes: Router,
    prepare: impl Fn(&mut Request<hyper::body::Incoming>) + Clone + Send + 'static,
    stop: CancellationToken,
) {
    let has_spoken = Arc::new(Notify::new());
    let first_request = has_spoken.clone();
    let seat = Arc::new(seat);
    let judged = seat.clone();
    let service = routes
        .map_request(move |mut request| {
            has_spoken.notify_one();
            seat.set_stranger(false);
            prepare(&mut request);
            request
        })
        .map_response(move |response: Response| {
            if response.status() == StatusCode::UNAUTHORIZED {
                judged.set_stranger(true);
            }
            response
        });
    let mut http = auto::Builder::new(TokioExecutor::new());
    http.http1()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_LIMIT);
    http.http2()
        .timer(TokioTimer::new())
        .keep_alive_interval(IDLE_LIMIT)
        .max_concurrent_streams(1000);
    let mut served =
        pin!(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(service)));

    // hyper's own limit starts only once it knows which version the client speaks.
    tokio::select! {
        _ = served.as_mut() => return,
        () = stop.cancelled() => {}
        Err(_) = timeout(IDLE_LIMIT, first_request.notified()) => return,
    }
    served.as_mut().graceful_shutdown();
    served.await.ok();
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_answer_that_needs_no_body_leaves_the_connection_fit_for_use() {
        let routes = bodies::limited(Router::new().fallback(async || StatusCode::FORBIDDEN));
        let (mut client, server) = duplex(1024);
        let seat = Connections::new().admit().unwrap();
        tokio::spawn(converse(
            server,
            seat,
            routes,
            |_| {},
            CancellationToken::new(),
        ));
        // The last request's body never comes, and it is answered all the same.
        let head = "POST / HTTP/1.1\r\nContent-Length: 4\r\n\r\n";
        for part in [head, "bo", "dy", head] {
            client.write_all(part.as_bytes()).await.unwrap();
            sleep(Duration::from_millis(100)).await;
        }
        let mut received = String::new();
        client.read_to_string(&mut received).await.unwrap();
        assert_eq!(received.matches("HTTP/1.1 403").count(), 2, "{received}");
    }

    #[tokio::test(start_paused = true)]
    async fn a_client_that_stalls_at_any_point_is_dropped() {
        let routes = bodies::limited(Router::new().fallback(async |body: String| body));
        for (sent, reply) in [
            ("", ""),
            ("PRI * HTTP/2", ""),
            ("GET / HTTP/1.1\r\nHost:", ""),
            (
                "POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf",
                "HTTP/1.1 408",
            ),
        ] {
            let (mut client, server) = duplex(1024);
            tokio::spawn(converse(
                server,
                Connections::new().admit().unwrap(),
                routes.clone(),
                |_| {},
                CancellationToken::new(),
            ));
            client.write_all(sent.as_bytes()).await.unwrap();
            let mut received = String::new();
            timeout(IDLE_LIMIT * 2, client.read_to_string(&mut received))
                .await
                .unwrap()
                .unwrap();
            assert!(received.starts_with(reply), "{received}");
        }
    }
}
