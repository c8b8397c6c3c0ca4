use std::time::Duration;

use k8s_openapi::{
    ByteString,
    apimachinery::pkg::{apis::meta::v1::Time, util::intstr::IntOrString},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{is_default, null_as_default};
use crate::{MAX_REPLICAS, StringMap};

resource! {
    /// Sets a Fleet's replicas from demand.
    FleetAutoscaler, "autoscaling.agones.dev", "v1", "fleetautoscalers", {
        spec: AutoscalerSpec,
        #[serde(default)]
        status: AutoscalerStatus
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AutoscalerSpec {
    #[schemars(length(min = 1, max = 63))]
    pub fleet_name: String,
    pub policy: Policy,
    #[serde(skip_serializing_if = "is_default")]
    pub sync: Option<SyncPolicy>,
}

impl AutoscalerSpec {
    pub fn interval(&self) -> Duration {
        let seconds = self
            .sync
            .map(|sync| sync.fixed_interval.seconds)
            .filter(|seconds| *seconds > 0);
        Duration::from_secs(seconds.unwrap_or(30).into())
    }
}

// Policies nest in three layers, not recursively, because a CRD's schema cannot refer to itself.

/// How the wanted number of servers is found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Policy {
    #[serde(flatten)]
    pub single: SinglePolicy,
    /// Policies to try in order. The first that gives an answer wins.
    #[serde(
        default,
        skip_serializing_if = "is_default",
        deserialize_with = "null_as_default"
    )]
    pub chain: Vec<ChainEntry>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChainEntry {
    #[serde(default)]
    pub id: String,
    #[serde(flatten)]
    pub policy: SinglePolicy,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SinglePolicy {
    #[serde(flatten)]
    pub basic: BasicPolicy,
    #[serde(skip_serializing_if = "is_default")]
    pub schedule: Option<Schedule>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BasicPolicy {
    #[serde(rename = "type")]
    pub kind: PolicyType,
    #[serde(skip_serializing_if = "is_default")]
    pub buffer: Option<BufferPolicy>,
    #[serde(skip_serializing_if = "is_default")]
    pub webhook: Option<Endpoint>,
    #[serde(skip_serializing_if = "is_default")]
    pub counter: Option<CapacityPolicy>,
    #[serde(skip_serializing_if = "is_default")]
    pub list: Option<CapacityPolicy>,
    #[serde(skip_serializing_if = "is_default")]
    pub wasm: Option<WasmPolicy>,
}

choice! { PolicyType { Buffer, Webhook, Counter, List, Schedule, Chain, Wasm } }

/// Keeps spare servers beyond the Allocated ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BufferPolicy {
    /// A number of servers, or a percentage of the Fleet.
    #[serde(default, skip_serializing_if = "is_default")]
    pub buffer_size: IntOrString,
    #[serde(default)]
    pub min_replicas: u32,
    #[schemars(range(min = 1, max = MAX_REPLICAS))]
    pub max_replicas: u32,
}

/// Keeps spare room in a counter or list, summed over the Fleet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CapacityPolicy {
    pub key: String,
    /// An amount of room, or a percentage of the capacity.
    pub buffer_size: IntOrString,
    #[serde(default)]
    #[schemars(range(min = 0))]
    pub min_capacity: i64,
    #[schemars(range(min = 1))]
    pub max_capacity: i64,
}

/// An HTTP endpoint: either a `url` or a `service`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Endpoint {
    #[serde(skip_serializing_if = "is_default")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub service: Option<ServiceReference>,
    /// The authorities to trust, as PEM in base64.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>", extend("format" = "byte"))]
    pub ca_bundle: Option<ByteString>,
}

impl Endpoint {
    /// A Service is called over HTTPS only if there is an authority to trust.
    pub fn address(&self) -> String {
        let Some(ServiceReference {
            name,
            namespace,
            path,
            port,
        }) = &self.service
        else {
            return self.url.clone().unwrap_or_default();
        };
        let scheme = if self.ca_bundle.is_some() {
            "https"
        } else {
            "http"
        };
        let namespace = if namespace.is_empty() {
            "default"
        } else {
            namespace
        };
        let path = path.as_deref().unwrap_or_default().trim_start_matches('/');
        format!(
            "{scheme}://{name}.{namespace}.svc:{}/{path}",
            port.unwrap_or(8000)
        )
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ServiceReference {
    pub name: String,
    pub namespace: String,
    #[serde(skip_serializing_if = "is_default")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub port: Option<u16>,
}

/// Asks a WebAssembly plug-in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WasmPolicy {
    /// The function to call. `scale` unless given.
    #[serde(default, skip_serializing_if = "is_default")]
    pub function: String,
    #[serde(
        default,
        skip_serializing_if = "is_default",
        deserialize_with = "null_as_default"
    )]
    pub config: StringMap,
    pub from: WasmSource,
    /// The module's SHA-256, in hexadecimal.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hash: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WasmSource {
    pub url: Endpoint,
}

/// Applies a policy only at certain times.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Schedule {
    #[serde(default, skip_serializing_if = "is_default")]
    pub between: Between,
    #[serde(default, skip_serializing_if = "is_default")]
    pub active_period: ActivePeriod,
    pub policy: BasicPolicy,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Between {
    #[serde(skip_serializing_if = "is_default")]
    pub start: Option<Time>,
    #[serde(skip_serializing_if = "is_default")]
    pub end: Option<Time>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ActivePeriod {
    /// An IANA zone. UTC unless given.
    #[serde(default, skip_serializing_if = "is_default")]
    pub timezone: String,
    /// When each period starts, as a five-field cron expression.
    #[serde(default, skip_serializing_if = "is_default")]
    pub start_cron: String,
    /// How long each period lasts, such as `1h30m`. For ever unless given.
    #[serde(default, skip_serializing_if = "is_default")]
    pub duration: String,
}

/// How often the policy is consulted when nothing else prompts it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SyncPolicy {
    #[serde(rename = "type")]
    pub kind: SyncType,
    #[serde(skip_serializing_if = "is_default")]
    pub fixed_interval: FixedInterval,
}

choice! { SyncType { FixedInterval } }

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FixedInterval {
    #[serde(skip_serializing_if = "is_default")]
    pub seconds: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AutoscalerStatus {
    pub current_replicas: u32,
    pub desired_replicas: u32,
    pub last_scale_time: Option<Time>,
    pub able_to_scale: bool,
    /// Whether a minimum or maximum changed the policy's answer.
    pub scaling_limited: bool,
    pub last_applied_policy: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
}
