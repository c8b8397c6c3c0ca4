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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Right {
    Administer,
    Allocate,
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

    pub(crate) fn require(&self, right: Right) -> Result<(), Refusal> {
        match (self, right) {
            (Self::Controller | Self::Administrator, _) | (Self::Matchmaker, Right::Allocate) => {
                Ok(())
            }
            (Self::Matchmaker, _) => Err(status::forbidden(
                "the matchmaker's certificate can only allocate",
            )),
            (Self::Sidecar { .. }, _) => Err(status::forbidden(
                "a sidecar can only read and update its own GameServer",
            )),
        }
    }
}
