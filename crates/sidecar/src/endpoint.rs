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
use http::{
    StatusCode, Uri,
    header::{HOST, ORIGIN},
};
use tokio::net::TcpStream;

use crate::{Sidecar, grpc, rest};

/// A TCP listener, which may choose its callers.
pub trait Port: Listener<Io = TcpStream, Addr = SocketAddr> {}
impl<L: Listener<Io = TcpStream, Addr = SocketAddr>> Port for L {}

/// Serves Agones' SDK until dropped.
pub async fn serve(sidecar: &Sidecar, grpc: impl Port, http: impl Port) -> io::Result<()> {
    tokio::try_join!(
        serve_routes(grpc, grpc::routes(sidecar.clone())),
        serve_routes(http, rest::routes(sidecar.clone()))
    )
    .map(drop)
}

/// On loopback, only requests for localhost are answered.
pub(crate) async fn serve_routes(listener: impl Port, routes: Router) -> io::Result<()> {
    let is_private = listener.local_addr().is_ok_and(|address| address.ip().is_loopback());
    let routes = if is_private { routes.layer(from_fn(refuse_foreign)) } else { routes };
    axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), routes).await
}

/// Keeps out a web page, which could otherwise reach loopback through a browser on this machine.
async fn refuse_foreign(request: Request, next: Next) -> Response {
    let named = [HOST, ORIGIN].into_iter().flat_map(|name| request.headers().get_all(name));
    let headers_are_local =
        named.into_iter().all(|value| Uri::try_from(value.as_bytes()).is_ok_and(|uri| is_local(&uri)));
    if headers_are_local && (request.uri().host().is_none() || is_local(request.uri())) {
        next.run(request).await
    } else {
        (StatusCode::FORBIDDEN, "the SDK answers only requests whose Host and Origin are localhost\n")
            .into_response()
    }
}

fn is_local(uri: &Uri) -> bool {
    uri.host().is_some_and(|host| {
        host.eq_ignore_ascii_case("localhost")
            || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    })
}
