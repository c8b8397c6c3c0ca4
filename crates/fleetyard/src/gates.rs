//! The `--feature-gates` flag.

use clap::Args;
use fleetyard_api::features::{Features, Gates};

#[derive(Args)]
pub struct GateArgument {
    /// Agones' feature gates, such as PlayerTracking=true&PlayerAllocationFilter=true
    #[arg(long, env = "FEATURE_GATES", value_name = "GATES", default_value = "", hide_default_value = true)]
    feature_gates: Gates,
}

impl GateArgument {
    /// Also says which settings change nothing.
    pub fn features(&self) -> Features {
        for setting in &self.feature_gates.without_effect {
            tracing::warn!("the feature gate {setting} changes nothing in Fleetyard");
        }
        self.feature_gates.features
    }
}
