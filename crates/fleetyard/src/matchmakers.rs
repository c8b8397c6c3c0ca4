//! What matchmakers are served, on one machine and in a cluster alike.

use std::sync::Arc;

use axum::Router;
use clap::Args;
use fleetyard_gateway::{Allocator, NoServerStatus, service_routes};
use fleetyard_playfab::session_routes;
use serde::{Deserialize, Serialize};

use crate::spelt::Spelt;

#[derive(Args, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct NoServerArgument {
    /// The allocator service's HTTP status when no server matches. Its gRPC code follows [default: 429]
    #[arg(long, value_name = "CODE")]
    unallocated_status_code: Option<Spelt<NoServerStatus>>,
}

/// These can allocate, and nothing else.
pub fn routes(allocator: Arc<dyn Allocator>, no_server: &NoServerArgument) -> Router {
    let no_server = no_server.unallocated_status_code.as_deref().copied().unwrap_or_default();
    service_routes(allocator.clone(), no_server).merge(session_routes(allocator))
}
