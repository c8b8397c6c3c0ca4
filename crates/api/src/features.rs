//! Agones' feature gates, as its users spell them: `PlayerTracking=true&CountsAndLists=false`.

use std::str::FromStr;

use crate::problem::suggestion;

/// Gates whose feature is always as Agones has it by default.
const FIXED: &[(&str, bool)] = &[
    ("AutopilotPassthroughPort", true),
    ("CountsAndLists", true),
    ("DisableResyncOnSDKServer", true),
    ("Example", false),
    ("FleetAutoscaleRequestMetaData", true),
    ("GKEAutopilotExtendedDurationPods", true),
    ("PortPolicyNone", true),
    ("PortRanges", true),
    ("ProcessorAllocator", false),
    ("RollingUpdateFix", true),
    ("ScheduledAutoscaler", true),
    ("SidecarContainers", true),
];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Features {
    pub player_tracking: bool,
    pub player_allocation_filter: bool,
    pub wasm_autoscaler: bool,
}

impl Features {
    /// Every gate is on. A check that cannot know the server's gates uses this.
    pub const ALL: Self = Self {
        player_tracking: true,
        player_allocation_filter: true,
        wasm_autoscaler: true,
    };
}

#[derive(Clone, Debug, Default)]
pub struct Gates {
    pub features: Features,
    /// The settings that ask for something which does not happen here.
    pub without_effect: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum GateError {
    #[error("expected NAME=true or NAME=false, not {0:?}")]
    Syntax(String),
    #[error("there is no feature gate {0:?}{1}")]
    Unknown(String, String),
}

impl FromStr for Gates {
    type Err = GateError;

    fn from_str(text: &str) -> Result<Self, GateError> {
        let mut gates = Self::default();
        for setting in text
            .split('&')
            .map(str::trim)
            .filter(|setting| !setting.is_empty())
        {
            let (name, value) = setting.split_once('=').unwrap_or_default();
            let is_on = match value.to_lowercase().as_str() {
                "true" | "t" | "1" => true,
                "false" | "f" | "0" => false,
                _ => return Err(GateError::Syntax(setting.into())),
            };
            match (name, FIXED.iter().find(|(fixed, _)| *fixed == name)) {
                ("PlayerTracking", _) => gates.features.player_tracking = is_on,
                ("PlayerAllocationFilter", _) => gates.features.player_allocation_filter = is_on,
                ("WasmAutoscaler", _) => gates.features.wasm_autoscaler = is_on,
                (_, Some((_, always))) => gates
                    .without_effect
                    .extend((is_on != *always).then(|| setting.into())),
                (_, None) => {
                    let known = FIXED.iter().map(|(name, _)| *name).chain([
                        "PlayerTracking",
                        "PlayerAllocationFilter",
                        "WasmAutoscaler",
                    ]);
                    return Err(GateError::Unknown(name.into(), suggestion(name, known)));
                }
            }
        }
        Ok(gates)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gates_are_read_as_agones_writes_them() {
        let gates: Gates = "PlayerTracking=true&CountsAndLists=true&SidecarContainers=false&"
            .parse()
            .unwrap();
        assert_eq!(
            gates.features,
            Features {
                player_tracking: true,
                ..Features::default()
            }
        );
        assert_eq!(gates.without_effect, ["SidecarContainers=false"]);
        assert!(
            "PlayerTraking=true"
                .parse::<Gates>()
                .unwrap_err()
                .to_string()
                .contains("\"PlayerTracking\"")
        );
        assert!("PlayerTracking".parse::<Gates>().is_err());
    }
}
