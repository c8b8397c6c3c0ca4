//! The flag that sets the answer when no server matches.

use clap::Args;
use fleetyard_gateway::NoServerStatus;
use serde::{Deserialize, Serialize};

use super::as_typed::AsTyped;

#[derive(Args, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct NoServerArgument {
    /// The allocator service's HTTP status when no server matches. Its gRPC code follows [default: 429]
    #[arg(long, value_name = "CODE")]
    unallocated_status_code: Option<AsTyped<NoServerStatus>>,
}

impl NoServerArgument {
    pub fn status(&self) -> NoServerStatus {
        self.unallocated_status_code
            .as_deref()
            .copied()
            .unwrap_or_default()
    }
}
