use std::sync::Arc;

use k8s_openapi::{api::core::v1::PodTemplateSpec, apimachinery::pkg::apis::meta::v1::Condition};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{is_default, null_as_default};
use crate::MAX_REPLICAS;

resource! {
    /// Game servers as Thundernetes describes them. A build keeps a Fleet of the same name.
    GameServerBuild, "mps.playfab.com", "v1alpha1", "gameserverbuilds", {
        spec: BuildSpec,
        #[serde(default)]
        status: BuildStatus
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BuildSpec {
    #[serde(rename = "titleID")]
    #[schemars(length(min = 1))]
    pub title_id: String,
    /// The UUID that matchmakers ask for. It cannot change, and is unique in the namespace.
    #[serde(rename = "buildID")]
    pub build_id: String,
    /// How many idle servers to keep.
    #[schemars(range(max = MAX_REPLICAS))]
    pub standing_by: u32,
    /// The most servers, Active ones included.
    #[schemars(range(max = MAX_REPLICAS))]
    pub max: u32,
    /// The Pod to run. An edit affects only new servers.
    #[serde(deserialize_with = "super::pod_template::deserialize")]
    pub template: Arc<PodTemplateSpec>,
    /// The container ports that get a host port.
    pub ports_to_expose: Vec<u16>,
    /// At this many crashes the build starts and removes no more servers. Never, unless given.
    #[serde(skip_serializing_if = "is_default")]
    pub crashes_to_mark_unhealthy: Option<u32>,
    /// Settings for the game. Of entries with one key, the last wins.
    #[serde(
        default,
        skip_serializing_if = "is_default",
        deserialize_with = "null_as_default"
    )]
    pub build_metadata: Vec<BuildMetadataEntry>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BuildMetadataEntry {
    pub key: String,
    pub value: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BuildStatus {
    /// Servers whose game has not been heard from.
    #[serde(default, skip_serializing_if = "is_default")]
    pub current_pending: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub current_initializing: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub current_standing_by: u32,
    /// Such as `2/4`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub current_standing_by_ready_desired: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub current_active: u32,
    /// Every crash since the build was made.
    #[serde(default, skip_serializing_if = "is_default")]
    pub crashes_count: u32,
    /// The servers in `crashesCount` that have yet to be removed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub counted_crashes: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub health: Option<BuildHealth>,
    /// ReplicaFailure is present while servers cannot be started, and CrashingInPlay once the template has failed its probation.
    #[serde(default, skip_serializing_if = "is_default")]
    pub conditions: Vec<Condition>,
}

choice! { BuildHealth { Healthy, Unhealthy } }
