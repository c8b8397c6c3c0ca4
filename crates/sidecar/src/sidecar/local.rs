//! The SDK with no API behind it, for local development: every call takes effect at once.

use std::collections::BTreeSet;

use fleetyard_api::{Clock, GameServer, Meta, Random};
use parking_lot::Mutex;

use crate::{
    Sidecar,
    sidecar::{Backend, Shared},
};

/// The names of the calls that have been made, as Agones' conformance tests spell them.
pub type CallsSeen = Mutex<BTreeSet<&'static str>>;

impl Sidecar {
    pub fn local(server: GameServer, clock: Clock, random: Random) -> Self {
        Self::new(Backend::Local(CallsSeen::default()), server, clock, random)
    }

    /// Replaces the server of a local sidecar.
    pub fn load(&self, server: GameServer) {
        self.0.store_locally(server);
    }

    /// The calls that a local sidecar has seen.
    pub fn calls_seen(&self) -> BTreeSet<&'static str> {
        match &self.0.store {
            Backend::Local(calls) => calls.lock().clone(),
            Backend::Api(_) => BTreeSet::new(),
        }
    }

    /// Notes a call and stores its edits, if this sidecar is local.
    pub(crate) fn served(&self, call: &'static str) {
        let Backend::Local(calls) = &self.0.store else {
            return;
        };
        if calls.lock().insert(call) || call != "health" {
            tracing::info!("{call}");
        }
        let mut inner = self.0.inner.lock();
        if inner.has_edits() {
            let mut next = GameServer::clone(&inner.server);
            std::mem::take(&mut inner.edits).apply_to(&mut next.metadata);
            inner.counts.drain_into(&mut next);
            drop(inner);
            self.0.store_locally(next);
        }
    }
}

impl Shared {
    pub(crate) fn store_locally(&self, mut next: GameServer) {
        let mut inner = self.inner.lock();
        next.metadata.resource_version = Some((inner.server.revision() + 1).to_string());
        self.publish(&mut inner, next);
    }
}
