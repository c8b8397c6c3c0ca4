//! The dashboard on a port that anyone can reach.

use axum::{
    Router,
    extract::Request,
    middleware::{Next, from_fn},
    response::IntoResponse,
};
use data_encoding::BASE64;
use fleetyard_api::{Reach, Token};
use http::{
    HeaderMap, StatusCode,
    header::{AUTHORIZATION, WWW_AUTHENTICATE},
};

use crate::{access::bearer_token, keys::Keys};

const ADVICE: &str = "give any user name, and as the password a key that was made with -A\n";

impl Keys {
    /// Lets only a key for all namespaces reach the `dashboard`, since that shows them all. A browser asks
    /// for it as a password, and sends that to no other site.
    pub fn for_browsers(&self, dashboard: Router) -> Router {
        let keys = self.clone();
        dashboard.route_layer(from_fn(move |request: Request, next: Next| {
            let keys = keys.clone();
            async move {
                let token = bearer_token(request.headers()).or_else(|| password(request.headers()));
                if let Some(token) = token
                    && let Ok(caller) = keys.identify(&token).await
                    && caller.reach == Reach::Everywhere
                {
                    return next.run(request).await;
                }
                let challenge = [(WWW_AUTHENTICATE, "Basic realm=\"Fleetyard\"")];
                (StatusCode::UNAUTHORIZED, challenge, ADVICE).into_response()
            }
        }))
    }
}

fn password(headers: &HeaderMap) -> Option<Token> {
    let encoded = headers
        .get(AUTHORIZATION)?
        .as_bytes()
        .strip_prefix(b"Basic ")?;
    let pair = String::from_utf8(BASE64.decode(encoded).ok()?).ok()?;
    Some(Token(pair.split_once(':')?.1.trim().into()))
}
