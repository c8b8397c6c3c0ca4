use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_default;
use crate::Template;

/// How the Fleet's present template has fared in play, beside the last good one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutStatus {
    /// It rises with each change of template.
    pub number: u32,
    pub phase: RolloutPhase,
    /// How many steps of the canary are over.
    #[serde(skip_serializing_if = "is_default")]
    pub steps_done: u32,
    /// How many matches had gone well when the canary's present step began.
    #[serde(skip_serializing_if = "is_default")]
    pub well_before_step: u32,
    pub present: TemplateRecord,
    #[serde(skip_serializing_if = "is_default")]
    pub last_good: Option<TemplateRecord>,
    /// The last good template as JSON, for as long as the Fleet may have to go back to it.
    #[serde(skip_serializing_if = "is_default")]
    pub last_good_template: String,
    /// The digest of the last template that was replaced while it was held, was a canary or looked bad.
    #[serde(skip_serializing_if = "is_default")]
    pub rejected: String,
    /// The digests of the latest programs that the Fleet has had, in the order in which it first had them.
    #[serde(skip_serializing_if = "is_default")]
    pub programs: Vec<String>,
    /// The last `fleetyard.dev/restarted-at` that the controller has seen.
    #[serde(skip_serializing_if = "is_default")]
    pub restarted_at: String,
}

choice! {
    /// A template that is Crashing has none to go back to. One that is Proven is no longer judged.
    RolloutPhase { Canary, Probation, Crashing, Held, Proven }
}

/// What the servers of one template have done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TemplateRecord {
    pub digest: String,
    /// The matches that have ended well or have crashed. No other ending says anything of the build.
    pub matches: u32,
    pub crashes: u32,
    /// How often a server has got Ready, and how often one has died idle soon afterwards.
    pub readied: u32,
    pub idle_deaths: u32,
}

impl RolloutStatus {
    /// No other rollout has this, in this Fleet or in a copy of it.
    pub fn id(&self) -> String {
        format!("{}-{:.8}", self.number, self.present.digest)
    }

    pub fn can_go_back(&self) -> bool {
        !self.last_good_template.is_empty()
    }

    pub fn template_to_go_back_to(&self) -> Option<Template> {
        serde_json::from_str(&self.last_good_template).ok()
    }

    pub fn is_last_good(&self, digest: &str) -> bool {
        self.last_good
            .as_ref()
            .is_some_and(|good| good.digest == digest)
    }
}

/// A Fleet's new template has been held.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HeldRollout {
    pub namespace: String,
    pub fleet: String,
    pub reason: HoldReason,
    /// The same for people to read.
    pub message: String,
    pub present: TemplateRecord,
    #[serde(default, skip_serializing_if = "is_default")]
    pub last_good: Option<TemplateRecord>,
}

choice! { HoldReason { Crashes = "crashes", CannotStart = "cannot-start" } }
