//! Who is calling, and which rights that gives.

use fleetyard_api::{
    Key,
    status::{self, Refusal},
};
use http::Extensions;

#[derive(Clone, Debug, PartialEq)]
pub enum Identity {
    /// Fleetyard's own loops, in this process. Their writes skip admission.
    Controller,
    Administrator,
    /// A matchmaker can only allocate.
    Matchmaker,
    /// Can read one GameServer, and change the fields that the SDK writes.
    Sidecar {
        server: Key,
        uid: String,
    },
}

impl Identity {
    pub(crate) fn of(extensions: &Extensions) -> Result<Self, Refusal> {
        let missing = || {
            status::unauthorized(
                "this API needs a client certificate; use the data directory's kubeconfig",
            )
        };
        extensions.get::<Self>().cloned().ok_or_else(missing)
    }

    pub(crate) fn require_administrator(&self) -> Result<(), Refusal> {
        match self {
            Self::Controller | Self::Administrator => Ok(()),
            Self::Matchmaker => Err(status::forbidden(
                "the matchmaker's certificate can only allocate",
            )),
            Self::Sidecar { .. } => Err(status::forbidden(
                "a sidecar can only read and update its own GameServer",
            )),
        }
    }
}
