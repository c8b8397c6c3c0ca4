//! A kind whose objects each keep a Fleet, and which is reconciled outside this crate.

use async_trait::async_trait;
use fleetyard_api::{GameServer, Key, kind::Kind};

use crate::allocator::Outcome;

/// What the controller tells the owners of Fleets. An owner has the same key as its Fleet, and tells
/// the controller what it wants through [`crate::OwnedFleets`].
///
/// The synchronous methods must be quick, and must not call the controller.
#[async_trait]
pub trait FleetOwner: Send + Sync {
    fn kind(&self) -> Kind;

    /// Resolves once the policy of every owner that exists has been set.
    async fn synced(&self);

    /// Says that something which the owner's decisions rest on has changed.
    fn wake(&self, fleet: &Key);

    /// Only the leader calls this. `old` is `None` for a new server.
    fn server_changed(&self, old: Option<&GameServer>, new: &GameServer);

    /// Says how a request for a session fared with this Fleet.
    fn session_answered(&self, fleet: &Key, outcome: &Outcome);
}
