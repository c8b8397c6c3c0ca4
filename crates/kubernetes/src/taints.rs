//! What a node's taints say of its future.

use fleetyard_plan::instance::NodeFate;
use k8s_openapi::api::core::v1::{Taint, Toleration};

const CORDON: &str = "node.kubernetes.io/unschedulable";
const REMOVALS: [&str; 6] = [
    CORDON,
    "node.kubernetes.io/out-of-service",
    "karpenter.sh/disrupted",
    // Its name before Karpenter 1.0.
    "karpenter.sh/disruption",
    "ToBeDeletedByClusterAutoscaler",
    "cloud.google.com/impending-node-termination",
];
const REMOVAL_PREFIX: &str = "aws-node-termination-handler/";
const HINTS: [&str; 1] = ["DeletionCandidateOfClusterAutoscaler"];

/// The keys of the taints that announce a node's removal, besides those that are known anyway.
#[derive(Clone, Default)]
pub struct RemovalTaints(pub Vec<String>);

impl RemovalTaints {
    pub(crate) fn fate(&self, taint: &Taint) -> NodeFate {
        let key = taint.key.as_str();
        let is_removal = REMOVALS.contains(&key)
            || key.starts_with(REMOVAL_PREFIX)
            || self.0.iter().any(|own| own == key);
        match is_removal {
            true if taint.effect != "PreferNoSchedule" => NodeFate::Going,
            _ if is_removal || HINTS.contains(&key) => NodeFate::InDoubt,
            _ => NodeFate::Staying,
        }
    }
}

/// What the scheduler makes of `spec.unschedulable`.
pub fn cordon() -> Taint {
    Taint {
        key: CORDON.into(),
        effect: "NoSchedule".into(),
        ..Taint::default()
    }
}

/// A toleration that runs out only delays the eviction, so it counts for nothing.
pub fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
    let is_any_or = |given: &Option<String>, wanted: &str| {
        given
            .as_deref()
            .is_none_or(|it| it.is_empty() || it == wanted)
    };
    let text = |value: &Option<String>| value.clone().unwrap_or_default();
    let runs_out = taint.effect == "NoExecute" && toleration.toleration_seconds.is_some();
    !runs_out
        && is_any_or(&toleration.key, &taint.key)
        && is_any_or(&toleration.effect, &taint.effect)
        && (toleration.operator.as_deref() == Some("Exists")
            || text(&toleration.value) == text(&taint.value))
}

/// Kubernetes gives every Pod these two, and they concern no removal.
pub fn is_routine(toleration: &Toleration) -> bool {
    matches!(
        toleration.key.as_deref(),
        Some("node.kubernetes.io/not-ready" | "node.kubernetes.io/unreachable")
    )
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn only_a_lasting_toleration_of_the_very_taint_counts() {
        let taint =
            from_value(json!({"key": "going", "value": "soon", "effect": "NoExecute"})).unwrap();
        for (toleration, counts) in [
            (json!({"operator": "Exists"}), true),
            (json!({"key": "going", "value": "soon"}), true),
            (json!({"key": "going", "value": "late"}), false),
            (json!({"operator": "Exists", "effect": "NoSchedule"}), false),
            (
                json!({"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 60}),
                false,
            ),
        ] {
            assert_eq!(
                tolerates(&from_value(toleration.clone()).unwrap(), &taint),
                counts,
                "{toleration}"
            );
        }
    }
}
