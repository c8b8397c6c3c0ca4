//! Ties each seat to the one connection that holds it.

use std::{collections::BTreeMap, pin::pin, sync::Arc};

use fleetyard_api::{
    GameServer,
    matches::{Match, ticket_digest},
};
use futures::StreamExt;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::sidecar::{MatchCallError, Sidecar};

#[derive(Clone)]
pub struct Seats {
    sidecar: Sidecar,
    /// By the digest of each ticket in use, the token that closes its connection. A token is cancelled
    /// exactly when it is taken out of here.
    holders: Arc<Mutex<BTreeMap<String, CancellationToken>>>,
}

/// The player is connected for as long as this lives, unless it is lost before.
pub struct Seat {
    pub player: String,
    digest: String,
    lost: CancellationToken,
    seats: Seats,
}

impl Seats {
    /// A Pod's sidecar can be restarted, which ends every connection. Unless the game has other ports, and may
    /// have admitted players itself, those whom the last run let in have left.
    pub fn new(sidecar: Sidecar) -> Self {
        let server = sidecar.server();
        if server.tls_ports().count() == server.spec.ports.len() {
            let earlier = Match::of(&server).map(|found| found.progress.players);
            for player in earlier.unwrap_or_default().keys() {
                sidecar.report_leaving(player).ok();
            }
        }
        Self {
            sidecar,
            holders: Arc::default(),
        }
    }

    /// Admits the holder of `ticket`, whose earlier connection loses the seat.
    pub async fn take(&self, ticket: String) -> Result<Seat, MatchCallError> {
        // A caller who hangs up must not cut this short, or the seat could be taken with nobody to free it.
        let seats = self.clone();
        let admission = tokio::spawn(async move {
            let player = seats.sidecar.admit(&ticket).await?;
            let (digest, lost) = (ticket_digest(&ticket), CancellationToken::new());
            if let Some(earlier) = seats.holders.lock().insert(digest.clone(), lost.clone()) {
                earlier.cancel();
            }
            Ok(Seat {
                player,
                digest,
                lost,
                seats,
            })
        });
        admission.await.unwrap_or(Err(MatchCallError::Over))
    }

    /// Closes each connection whose ticket has become void, until dropped. That is when its player is removed,
    /// or a server that is reused has left its match behind. A match that is stopping keeps its players to the end.
    pub async fn dismiss_the_removed(&self) {
        let mut versions = pin!(self.sidecar.watch());
        while versions.next().await.is_some() {
            // The version that woke us may be older than an admission.
            self.dismiss_strangers_to(&self.sidecar.server());
        }
    }

    fn dismiss_strangers_to(&self, server: &GameServer) {
        let mut holders = self.holders.lock();
        if holders.is_empty() {
            return;
        }
        let seated = Match::of(server).map(|found| found.terms.players);
        holders.retain(|digest, lost| {
            let is_valid = seated.iter().flatten().any(|seat| seat.digest == *digest);
            if !is_valid {
                lost.cancel();
            }
            is_valid
        });
    }
}

impl Seat {
    /// Resolves once another connection has the seat, or the ticket is void.
    pub async fn lost(&self) {
        self.lost.cancelled().await;
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        if !self.lost.is_cancelled() {
            self.seats.holders.lock().remove(&self.digest);
            self.seats.sidecar.report_leaving(&self.player).ok();
        }
    }
}
