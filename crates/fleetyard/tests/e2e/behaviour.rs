//! What must hold wherever Fleetyard runs.

mod allocation;
mod api;
mod autoscalers;
mod builds;
mod commands;
mod costs;
mod demand;
mod fleets;
mod gsdk;
mod lifecycle;
mod management;
mod multicluster;
mod ping;
mod requests;
mod rollouts;
