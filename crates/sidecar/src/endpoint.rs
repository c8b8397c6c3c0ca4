//! The ports that a game calls.

use std::{
    io,
    net::{IpAddr, SocketAddr},
};

use axum::{
    Router,
    extract::Request,
    middleware::{Next, from_fn},
    response::{IntoResponse, Response},
    serve::{Listener, ListenerExt},
};
use futures::future::try_join_all;
use http::{
    StatusCode, Uri,
    header::{HOST, ORIGIN},
};
use tokio::net::TcpStream;

/// A TCP listener, which may choose its callers.
pub trait Port: Listener<Io = TcpStream, Addr = SocketAddr> {}
impl<L: Listener<Io = TcpStream, Addr = SocketAddr>> Port for L {}

/// Serves each of the `routes` on the listener at its position, until dropped.
pub async fn serve(listeners: Vec<impl Port>, routes: Vec<Router>) -> io::Result<()> {
    let all = listeners
        .into_iter()
        .zip(routes)
        .map(|(listener, routes)| serve_routes(listener, routes));
    try_join_all(all).await.map(drop)
}

/// On loopback, only requests for localhost are answered.
async fn serve_routes(listener: impl Port, routes: Router) -> io::Result<()> {
    let is_private = listener
        .local_addr()
        .is_ok_and(|address| address.ip().is_loopback());
    let routes = if is_private {
        routes.layer(from_fn(refuse_foreign))
    } else {
        routes
    };
    axum::serve(
        listener.tap_io(|stream| drop(stream.set_nodelay(true))),
        routes,
    )
    .await
}

/// Keeps out a web page, which could otherwise reach loopback through a browser on this machine.
async fn refuse_foreign(request: Request, next: Next) -> Response {
    let named = [HOST, ORIGIN]
        .into_iter()
        .flat_map(|name| request.headers().get_all(name));
    let headers_are_local = named
        .into_iter()
        .all(|value| Uri::try_from(value.as_bytes()).is_ok_and(|uri| is_local(&uri)));
    if headers_are_local && (request.uri().host().is_none() || is_local(request.uri())) {
        next.run(request).await
    } else {
        (
            StatusCode::FORBIDDEN,
            "the SDK answers only requests whose Host and Origin are localhost\n",
        )
            .into_response()
    }
}

fn is_local(uri: &Uri) -> bool {
    uri.host().is_some_and(|host| {
        host.eq_ignore_ascii_case("localhost")
            || host
                .trim_matches(['[', ']'])
                .parse::<IpAddr>()
                .is_ok_and(|ip| ip.is_loopback())
    })
}
