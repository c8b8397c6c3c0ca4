//! A ticket admits one player to one match.
//!
//! It is derived, so a repeated request gets the same one though only its digest is stored. The sidecar
//! needs no secret to check it, so it stays good whatever becomes of the secret.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use data_encoding::HEXLOWER;
use ring::digest::{SHA256, digest};

use super::{Seat, Terms};
use crate::secrets::SecretList;

const TICKET_BYTES: usize = 20;
const DIGEST_BYTES: usize = 15;

pub fn ticket_digest(ticket: &str) -> String {
    URL_SAFE_NO_PAD.encode(&digest(&SHA256, ticket.as_bytes()).as_ref()[..DIGEST_BYTES])
}

/// Whether `text` is spelt as a ticket is.
pub fn looks_like_ticket(text: &str) -> bool {
    text.len() == HEXLOWER.encode_len(TICKET_BYTES) && HEXLOWER.decode(text.as_bytes()).is_ok()
}

impl Terms {
    /// The ticket that the seat has, unless the secret that made it has been retired.
    pub fn ticket(&self, seat: &Seat, secrets: &SecretList) -> Option<String> {
        self.possible_tickets(seat, secrets)
            .into_iter()
            .find(|ticket| ticket_digest(ticket) == seat.digest)
    }

    /// Returns the digest of the seat's ticket under the newest secret.
    pub(super) fn new_digest(&self, seat: &Seat, secrets: &SecretList) -> String {
        self.possible_tickets(seat, secrets)
            .first()
            .map(|ticket| ticket_digest(ticket))
            .unwrap_or_default()
    }

    fn possible_tickets(&self, seat: &Seat, secrets: &SecretList) -> Vec<String> {
        let claim = format!("{}/{}/{}", self.key, seat.ticket, seat.id);
        secrets
            .sign(claim.as_bytes())
            .map(|tag| HEXLOWER.encode(&tag.as_ref()[..TICKET_BYTES]))
            .collect()
    }
}
