//! What the owner of a Fleet can ask of the controller, beyond the Fleet's own spec.

use fleetyard_api::TemplateFingerprint;

use crate::{autoscale::Buffer, crash_budget::CrashBudget, sizing::ScalingOptions};

/// An owner writes its Fleet's template and replicas itself, and says here what it is going to write.
/// Its servers are never replaced for a new template.
#[derive(Clone, Debug, PartialEq)]
pub struct FleetPolicy {
    pub owner_uid: String,
    /// While its owner is being deleted, the Fleet starts and removes nothing.
    pub is_owner_leaving: bool,
    pub template: TemplateFingerprint,
    pub buffer: Buffer,
    pub scaling: ScalingOptions,
    pub crash_budget: CrashBudget,
    /// The group in which the Fleet serves sessions.
    pub session_group: String,
}
