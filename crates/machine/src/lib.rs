//! Fleetyard on one machine: its data directory, the parts that `up` runs, and each game's sidecar.
//!
//! Internal to Fleetyard. An error from here ends a command and is read by a person, so it is a chain of
//! causes. Nothing decides by one.

mod acme;
pub mod admin;
pub mod backup;
mod credentials;
mod data_dir;
mod machine;
mod public_tls;
mod secrets;
mod sidecar;
mod socket;
pub mod world_archive;

pub use acme::{AcmeSettings, LETS_ENCRYPT};
pub use data_dir::{DataDir, Lock, write_secret, write_secret_from};
pub use machine::{Listeners, Machine, Settings};
pub use public_tls::CertificateSource;
pub use sidecar::run_sidecar;
