//! The `--feature-gates` flag.

use clap::Args;
use fleetyard_api::features::{Features, Gates};
use serde::{Deserialize, Serialize};

use super::as_typed::AsTyped;

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct GateArgument {
    /// Agones' feature gates, such as PlayerTracking=true&PlayerAllocationFilter=true
    #[arg(long, env = "FEATURE_GATES", value_name = "GATES")]
    feature_gates: Option<AsTyped<Gates>>,
}

impl GateArgument {
    /// Returns the features that are on, and warns of settings that change nothing.
    pub fn features(&self) -> Features {
        let Some(gates) = &self.feature_gates else {
            return Features::default();
        };
        for setting in &gates.without_effect {
            tracing::warn!("the feature gate {setting} changes nothing in Fleetyard");
        }
        gates.features
    }
}
