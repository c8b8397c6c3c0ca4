//! What matchmakers are served, on one machine and in a cluster alike.

use std::sync::Arc;

use axum::Router;
use clap::Args;
use fleetyard_gateway::{Allocator, NoServerStatus, service_routes, session_routes};

#[derive(Args, Clone, Copy, Default)]
pub struct MatchmakerArguments {
    /// Also allocate for anyone who reaches this port, over plain HTTP and gRPC
    #[arg(long, value_name = "N")]
    pub insecure_allocate_port: Option<u16>,
    /// The allocator service's HTTP status when no server matches. Its gRPC code follows
    #[arg(long, value_name = "CODE", default_value = "429")]
    unallocated_status_code: NoServerStatus,
}

impl MatchmakerArguments {
    /// These can allocate, and nothing else.
    pub fn routes(self, allocator: Arc<dyn Allocator>) -> Router {
        service_routes(allocator.clone(), self.unallocated_status_code).merge(session_routes(allocator))
    }
}
