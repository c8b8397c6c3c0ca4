//! A webhook's address, and the signed request that it is sent, as Standard Webhooks specifies.

use std::{fmt, str::FromStr};

use base64::{Engine, engine::general_purpose::STANDARD};
use data_encoding::HEXLOWER;
use fleetyard_api::secrets::SecretList;
use jiff::Timestamp;
use ring::digest::{SHA256, digest};
use url::Url;

/// Its path and query often hold a token, so it is shown without them.
#[derive(Clone)]
pub struct ReceiverUrl(pub(crate) Url);

#[derive(Debug, thiserror::Error)]
#[error("expected an http:// or https:// URL with no user or password in it")]
pub struct NoReceiverUrl;

impl FromStr for ReceiverUrl {
    type Err = NoReceiverUrl;

    fn from_str(text: &str) -> Result<Self, NoReceiverUrl> {
        let url: Url = text.trim().parse().map_err(|_| NoReceiverUrl)?;
        let is_usable = matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().is_none();
        is_usable.then_some(Self(url)).ok_or(NoReceiverUrl)
    }
}

impl fmt::Display for ReceiverUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let has_more = self.0.path() != "/" || self.0.query().is_some();
        write!(
            f,
            "{}/{}",
            self.0.origin().ascii_serialization(),
            if has_more { "..." } else { "" }
        )
    }
}

impl ReceiverUrl {
    /// Its name in the database and in metrics: its host and port, and a digest that tells it from others there.
    pub fn id(&self) -> String {
        let host = self
            .0
            .host_str()
            .unwrap_or_default()
            .trim_matches(['[', ']'])
            .replace(':', "-");
        let hash = digest(&SHA256, self.0.as_str().as_bytes());
        format!(
            "{}{}.{}",
            host.trim_matches('-'),
            self.0
                .port()
                .map(|port| format!("-{port}"))
                .unwrap_or_default(),
            HEXLOWER.encode(&hash.as_ref()[..4])
        )
    }
}

/// Returns the headers that prove `body` to be ours. There is a signature for each of the `secrets`.
pub fn signed_headers(
    id: &str,
    time: Timestamp,
    body: &str,
    secrets: &SecretList,
) -> [(&'static str, String); 3] {
    let content = format!("{id}.{}.{body}", time.as_second());
    let signatures: Vec<_> = secrets
        .sign(content.as_bytes())
        .map(|tag| format!("v1,{}", STANDARD.encode(tag)))
        .collect();
    [
        ("webhook-id", id.into()),
        ("webhook-timestamp", time.as_second().to_string()),
        ("webhook-signature", signatures.join(" ")),
    ]
}
