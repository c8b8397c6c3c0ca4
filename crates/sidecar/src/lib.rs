//! The SDK endpoint of one game server.
//!
//! Internal to Fleetyard. It runs beside the game, on one thread, and outlives any restart of the
//! controller: the official SDKs open their streams once, and many games exit when those break.

mod alpha;
mod beta;
mod claim;
mod endpoint;
mod error;
mod grpc;
pub mod gsdk;
mod health;
mod listening;
mod local;
mod message;
mod rest;
mod sidecar;
mod tallies;
mod transition;
mod writer;

pub use endpoint::serve;
pub use error::SdkError;
pub use sidecar::Sidecar;
