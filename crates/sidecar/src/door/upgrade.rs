//! The one request that a connection may make where tickets are required: to open a WebSocket.
//!
//! Unless the game agrees to that, the connection ends with the answer. So no second request reaches the game.

mod request;

use std::{convert::Infallible, io, sync::Arc};

use axum::body::{Body, Bytes};
use http::{
    HeaderValue, Request, Response, StatusCode,
    header::{CONNECTION, CONTENT_TYPE, SEC_WEBSOCKET_PROTOCOL},
};
use hyper::{
    body::Incoming,
    client::conn::http1 as client,
    server::conn::http1 as server,
    service::service_fn,
    upgrade::{self, Parts},
};
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::{io::AsyncWriteExt, net::TcpStream, time::timeout};
use tokio_rustls::server::TlsStream;

use self::request::{Knock, NoTicket};
use super::{
    GAME_LIMIT, GREETING_LIMIT, Visit,
    seats::{Seat, Seats},
};
use crate::sidecar::MatchCallError;

/// The most that a request's line and headers may take, which is room for a site's cookies.
const HEAD_BYTES: usize = 32 << 10;

/// Both ends of an open WebSocket.
pub struct Admitted {
    pub player: TlsStream<TcpStream>,
    pub game: TcpStream,
    /// What each side sent right behind its HTTP, which has been read and not passed on.
    pub player_said: Bytes,
    pub game_said: Bytes,
    pub seat: Seat,
}

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error(transparent)]
    Ticket(#[from] NoTicket),
    #[error(transparent)]
    Seat(#[from] MatchCallError),
    #[error("the game does not answer")]
    Game(#[from] io::Error),
}

/// The game's end, from when it has agreed until the player has been told.
type Agreed = Arc<Mutex<Option<(Parts<TokioIo<TcpStream>>, Seat)>>>;

/// `None` once the caller has been refused, or has gone.
pub async fn admit(player: TlsStream<TcpStream>, visit: &Visit, seats: &Seats) -> Option<Admitted> {
    let agreed = Agreed::default();
    let answer = service_fn(|request| {
        let agreed = agreed.clone();
        Box::pin(async move {
            let outcome = open(request, visit, seats, &agreed).await;
            let mut response = outcome.unwrap_or_else(|refusal| refusal.response());
            if agreed.lock().is_none() {
                let close = HeaderValue::from_static("close");
                response.headers_mut().insert(CONNECTION, close);
            }
            Ok::<_, Infallible>(response)
        })
    });
    let conversation = server::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(GREETING_LIMIT)
        .max_buf_size(HEAD_BYTES)
        .preserve_header_case(true)
        .serve_connection(TokioIo::new(player), answer)
        .without_shutdown();
    // The limit is for a refusal of the game's that never ends, or that is never read.
    let outer = timeout(GREETING_LIMIT + GAME_LIMIT * 2, conversation)
        .await
        .ok()?
        .ok()?;
    let mut player = outer.io.into_inner();
    let Some((inner, seat)) = agreed.lock().take() else {
        timeout(GREETING_LIMIT, player.shutdown()).await.ok();
        return None;
    };
    Some(Admitted {
        player,
        game: inner.io.into_inner(),
        player_said: outer.read_buf,
        game_said: inner.read_buf,
        seat,
    })
}

async fn open(
    request: Request<Incoming>,
    visit: &Visit,
    seats: &Seats,
    agreed: &Agreed,
) -> Result<Response<Body>, Refusal> {
    let knock = Knock::read(request.into_parts().0)?;
    let seat = seats.take(knock.ticket.clone()).await?;
    let subprotocol = knock.ticket_as_subprotocol();
    let request = knock.for_game(&seat.player, visit.address);
    let mut response = timeout(GAME_LIMIT, ask(visit, request))
        .await
        .map_err(io::Error::from)??;
    if response.status() != StatusCode::SWITCHING_PROTOCOLS {
        return Ok(response.map(Body::new));
    }

    let upgraded = upgrade::on(&mut response).await.map_err(io::Error::other)?;
    let game = upgraded
        .downcast()
        .map_err(|_| io::Error::from(io::ErrorKind::Unsupported))?;
    visit.place.admit();
    *agreed.lock() = Some((game, seat));
    // A browser that offered subprotocols gives up unless one of them is chosen.
    if let Some(ticket) = subprotocol {
        response
            .headers_mut()
            .entry(SEC_WEBSOCKET_PROTOCOL)
            .or_insert(ticket);
    }
    Ok(response.map(|_| Body::empty()))
}

async fn ask(visit: &Visit, request: Request<Body>) -> io::Result<Response<Incoming>> {
    // Some small servers know a header only as browsers spell it.
    let (mut sender, connection) = client::Builder::new()
        .preserve_header_case(true)
        .title_case_headers(true)
        .handshake(TokioIo::new(visit.call_game().await?))
        .await
        .map_err(io::Error::other)?;
    tokio::spawn(connection.with_upgrades());
    sender.send_request(request).await.map_err(io::Error::other)
}

impl Refusal {
    fn response(&self) -> Response<Body> {
        let mut response = Response::new(format!("{self}\n").into());
        *response.status_mut() = match self {
            Self::Ticket(_) | Self::Seat(_) => StatusCode::FORBIDDEN,
            Self::Game(_) => StatusCode::BAD_GATEWAY,
        };
        let text = HeaderValue::from_static("text/plain; charset=utf-8");
        response.headers_mut().insert(CONTENT_TYPE, text);
        response
    }
}
