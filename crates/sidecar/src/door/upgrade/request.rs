//! Takes the ticket out of a player's request, and puts in who the player is.

use std::net::IpAddr;

use axum::body::Body;
use fleetyard_api::matches::looks_like_ticket;
use http::{
    HeaderMap, HeaderName, HeaderValue, Method, Request, Uri, Version,
    header::{CONNECTION, SEC_WEBSOCKET_PROTOCOL, UPGRADE},
    request::Parts,
};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

const PLAYER: HeaderName = HeaderName::from_static("fleetyard-player");
const FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");
const FORWARDED_PROTO: HeaderName = HeaderName::from_static("x-forwarded-proto");
const TICKET_PARAMETER: &str = "ticket";

/// A game could take a header that starts with one of these for our word. The last three would give
/// the request a body, in which a second request could hide.
const NOT_PASSED_ON: [&str; 7] = [
    "fleetyard-",
    "x-forwarded-",
    "forwarded",
    "x-real-ip",
    "content-length",
    "transfer-encoding",
    "expect",
];
/// A header loses the spaces at its ends, so two players could otherwise be taken for one.
const ESCAPED_IN_IDS: &AsciiSet = &CONTROLS.add(b' ').add(b'%');

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum NoTicket {
    #[error("this port takes only WebSockets, with a ticket")]
    NoWebSocket,
    #[error(
        "there is no ticket in ?ticket= or among the subprotocols; one is 40 hexadecimal digits"
    )]
    Missing,
}

/// A request for a WebSocket, and the ticket that it came with.
pub struct Knock {
    pub ticket: String,
    head: Parts,
}

impl Knock {
    pub fn read(head: Parts) -> Result<Self, NoTicket> {
        let is_websocket = head.method == Method::GET
            && head.version == Version::HTTP_11
            && values(&head.headers, UPGRADE).any(|name| name.eq_ignore_ascii_case("websocket"));
        if !is_websocket {
            return Err(NoTicket::NoWebSocket);
        }
        let query = head.uri.query().unwrap_or_default();
        let ticket = form_urlencoded::parse(query.as_bytes())
            .filter_map(|(name, value)| (name == TICKET_PARAMETER).then_some(value))
            .chain(values(&head.headers, SEC_WEBSOCKET_PROTOCOL).map(Into::into))
            .find(|text| looks_like_ticket(text))
            .ok_or(NoTicket::Missing)?
            .into_owned();
        Ok(Self { ticket, head })
    }

    /// The ticket, if it was offered as a subprotocol.
    pub fn ticket_as_subprotocol(&self) -> Option<HeaderValue> {
        let mut offered = values(&self.head.headers, SEC_WEBSOCKET_PROTOCOL);
        offered.find(|name| *name == self.ticket)?.parse().ok()
    }

    /// Returns the request as the game is to see it. It has no ticket, so none can reach the game's log.
    pub fn for_game(self, player: &str, address: IpAddr) -> Request<Body> {
        let mut request = Request::new(Body::empty());
        *request.uri_mut() = without_ticket(&self.head.uri);
        // These hold how each header was spelt.
        *request.extensions_mut() = self.head.extensions;
        let headers = request.headers_mut();
        for (name, value) in &self.head.headers {
            // Some frameworks read an underscore as a dash.
            let spelt = name.as_str().replace('_', "-");
            let is_dropped = name == SEC_WEBSOCKET_PROTOCOL
                || NOT_PASSED_ON.iter().any(|start| spelt.starts_with(start));
            if !is_dropped {
                headers.append(name, value.clone());
            }
        }
        let subprotocols: Vec<_> = values(&self.head.headers, SEC_WEBSOCKET_PROTOCOL)
            .filter(|name| *name != self.ticket)
            .collect();
        for (name, value) in [
            (CONNECTION, "Upgrade".into()),
            (UPGRADE, "websocket".into()),
            (SEC_WEBSOCKET_PROTOCOL, subprotocols.join(", ")),
            (
                PLAYER,
                utf8_percent_encode(player, ESCAPED_IN_IDS).to_string(),
            ),
            (FORWARDED_FOR, address.to_string()),
            (FORWARDED_PROTO, "https".into()),
        ] {
            if let Some(value) = HeaderValue::try_from(value)
                .ok()
                .filter(|it| !it.is_empty())
            {
                headers.insert(name, value);
            }
        }
        request
    }
}

/// The items of a header that is a list.
fn values(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let lines = headers.get_all(name).into_iter();
    lines
        .filter_map(|line| line.to_str().ok())
        .flat_map(|line| line.split(','))
        .map(str::trim)
}

/// The other parameters stay exactly as they were spelt.
fn without_ticket(uri: &Uri) -> Uri {
    let is_ticket = |pair: &str| {
        form_urlencoded::parse(pair.as_bytes()).any(|(name, _)| name == TICKET_PARAMETER)
    };
    let pairs = uri.query().unwrap_or_default().split('&');
    let target = match pairs
        .filter(|pair| !is_ticket(pair))
        .collect::<Vec<_>>()
        .join("&")
    {
        query if query.is_empty() => uri.path().into(),
        query => format!("{}?{query}", uri.path()),
    };
    target.parse().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TICKET: &str = "0123456789abcdef0123456789abcdef01234567";

    fn knock(target: &str, headers: &[(&str, &str)]) -> Result<Knock, NoTicket> {
        let request = Request::get(target).header("upgrade", "WebSocket");
        let request = headers.iter().fold(request, |request, (name, value)| {
            request.header(*name, *value)
        });
        Knock::read(request.body(()).unwrap().into_parts().0)
    }

    fn passed_on(knock: Result<Knock, NoTicket>, player: &str) -> Request<Body> {
        knock.unwrap().for_game(player, [192, 0, 2, 1].into())
    }

    #[test]
    fn the_game_gets_all_but_the_ticket() {
        for (target, left) in [
            (format!("/?ticket={TICKET}"), "/"),
            (
                format!("/room?a=%20+&tick%65t={TICKET}&b&ticket=old"),
                "/room?a=%20+&b",
            ),
            (format!("https://elsewhere/room?ticket={TICKET}"), "/room"),
        ] {
            assert_eq!(passed_on(knock(&target, &[]), "ann").uri(), left);
        }
        let offered = format!("chess.v2, {TICKET}");
        let both = knock("/", &[("sec-websocket-protocol", &offered)]);
        assert_eq!(
            both.as_ref().unwrap().ticket_as_subprotocol().unwrap(),
            TICKET
        );
        assert_eq!(
            passed_on(both, "ann").headers()[SEC_WEBSOCKET_PROTOCOL],
            "chess.v2"
        );
        let alone = passed_on(knock("/", &[("sec-websocket-protocol", TICKET)]), "ann");
        assert!(!format!("{alone:?}").contains("protocol"));
    }

    #[test]
    fn nothing_that_a_client_sends_passes_for_our_word() {
        let forged = [
            ("Fleetyard-Player", "forged"),
            ("Fleetyard_Player", "forged"),
            ("X-Forwarded-For", "forged"),
            ("X_Forwarded_For", "forged"),
            ("Forwarded", "for=forged"),
            ("X-Real-IP", "forged"),
            ("Connection", "upgrade, fleetyard-player, forged"),
            ("Content-Length", "forged"),
            ("Origin", "https://studio.example"),
        ];
        let request = passed_on(knock(&format!("/?ticket={TICKET}"), &forged), " Zoë 100%");
        assert!(!format!("{request:?}").contains("forged"), "{request:?}");
        assert_eq!(request.headers()[PLAYER], "%20Zo%C3%AB%20100%25");
        assert_eq!(request.headers()[FORWARDED_FOR], "192.0.2.1");
        assert_eq!(request.headers()["origin"], "https://studio.example");
    }

    #[test]
    fn only_a_websocket_with_a_ticket_gets_further() {
        assert_eq!(knock("/?ticket=guess", &[]).err(), Some(NoTicket::Missing));
        let plain = Request::get(format!("/?ticket={TICKET}")).body(()).unwrap();
        assert_eq!(
            Knock::read(plain.into_parts().0).err(),
            Some(NoTicket::NoWebSocket)
        );
    }
}
