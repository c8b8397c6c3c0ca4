use k8s_openapi::ByteString;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{is_default, null_as_default};

resource! {
    /// A cluster that multi-cluster allocations in this namespace may be sent to.
    GameServerAllocationPolicy, "multicluster.agones.dev", "v1", "gameserverallocationpolicies", {
        spec: ClusterPolicy
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterPolicy {
    /// Lower goes first.
    pub priority: u32,
    /// The chance of going first among those of one priority. 0 is never tried.
    pub weight: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub connection_info: ConnectionInfo,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConnectionInfo {
    #[serde(default)]
    pub cluster_name: String,
    /// The allocator services, as `host` or `host:port`. With none, it is this cluster.
    #[serde(
        default,
        skip_serializing_if = "is_default",
        deserialize_with = "null_as_default"
    )]
    #[schemars(length(min = 1))]
    pub allocation_endpoints: Vec<String>,
    /// The Secret with `tls.crt` and `tls.key` to call with, and perhaps a `ca.crt` to trust.
    #[serde(default)]
    pub secret_name: String,
    /// The namespace to allocate from there.
    pub namespace: String,
    /// The authorities to trust, as PEM in base64.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>", extend("format" = "byte"))]
    pub server_ca: Option<ByteString>,
}
