//! The SDK endpoint of one game server.
//!
//! Internal to Fleetyard. It runs beside the game, on one thread, and outlives any restart of the
//! controller: the official SDKs open their streams once, and many games exit when those break.
//! [`Sidecar`] follows the server and stores what the game asks for. [`sdk`] has what the game speaks.

mod confirmation;
mod counts;
mod endpoint;
mod error;
mod health;
mod match_routes;
mod reports;
pub mod sdk;
mod sidecar;
mod transition;

pub use endpoint::serve;
pub use error::SdkError;
pub use sidecar::Sidecar;
