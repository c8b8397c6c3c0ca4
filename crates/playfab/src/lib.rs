//! Thundernetes' GameServerBuilds, its two HTTP APIs, its metrics and PlayFab's QoS beacon.
//!
//! Internal to Fleetyard. A build is a translation at the edge. It owns a Fleet of the same name, and all
//! that it needs of the controller is that Fleet's [`fleetyard_plan::policy::FleetPolicy`].

mod activity;
mod allocate;
mod builds;
mod fleet;
mod loops;
mod manage;
mod metrics;
mod qos;
mod status;
mod view;

pub use allocate::session_routes;
pub use builds::Builds;
pub use manage::management_routes;
pub use qos::serve_qos;
