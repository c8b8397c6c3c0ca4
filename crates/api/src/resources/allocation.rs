use std::collections::BTreeMap;

use k8s_openapi::{api::core::v1::NodeAddress, apimachinery::pkg::apis::meta::v1::LabelSelector};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{is_default, null_as_default};
use crate::{
    Counter, GameServer, List, Meta, MetadataPatch, Priority, Scheduling, State, StatusPort, names,
};

resource! {
    /// A request for a game server. It is answered and never stored.
    GameServerAllocation, "allocation.agones.dev", "v1", "gameserverallocations", {
        #[serde(default, skip_serializing_if = "is_default")]
        spec: AllocationSpec,
        #[serde(default, skip_serializing_if = "is_default")]
        status: AllocationStatus
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AllocationSpec {
    #[serde(skip_serializing_if = "is_default")]
    pub multi_cluster_setting: MultiClusterSetting,
    /// Deprecated: use `selectors`. Tried after `preferred`.
    #[serde(skip_serializing_if = "is_default")]
    pub required: ServerSelector,
    /// Deprecated: use `selectors`.
    #[serde(skip_serializing_if = "is_default")]
    pub preferred: Vec<ServerSelector>,
    /// Tried in order. The first that matches a server wins.
    #[serde(skip_serializing_if = "is_default")]
    pub selectors: Vec<ServerSelector>,
    /// Which of the matching servers comes first.
    #[serde(skip_serializing_if = "is_default")]
    pub priorities: Vec<Priority>,
    pub scheduling: Scheduling,
    #[serde(skip_serializing_if = "is_default")]
    pub metadata: MetadataPatch,
    /// Changes to the chosen server's counters.
    #[serde(skip_serializing_if = "is_default")]
    pub counters: BTreeMap<String, CounterAction>,
    /// Changes to the chosen server's lists.
    #[serde(skip_serializing_if = "is_default")]
    pub lists: BTreeMap<String, ListAction>,
}

impl AllocationSpec {
    /// The selectors in the order to try them, in whichever form they were given.
    pub fn ordered_selectors(&self) -> impl Iterator<Item = &ServerSelector> {
        let deprecated = self
            .preferred
            .iter()
            .chain([&self.required])
            .filter(|_| self.selectors.is_empty());
        self.selectors.iter().chain(deprecated)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MultiClusterSetting {
    #[serde(skip_serializing_if = "is_default")]
    pub enabled: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub policy_selector: LabelSelector,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ServerSelector {
    #[serde(flatten)]
    pub labels: LabelSelector,
    pub game_server_state: WantedState,
    #[serde(skip_serializing_if = "is_default")]
    pub players: Option<Room>,
    #[serde(skip_serializing_if = "is_default")]
    pub counters: BTreeMap<String, CounterSelector>,
    #[serde(skip_serializing_if = "is_default")]
    pub lists: BTreeMap<String, ListSelector>,
}

choice! {
    /// Allocated adds a session to a server that is already in use.
    WantedState { Ready, Allocated }
}

impl From<WantedState> for State {
    fn from(wanted: WantedState) -> Self {
        match wanted {
            WantedState::Ready => Self::Ready,
            WantedState::Allocated => Self::Allocated,
        }
    }
}

/// Inclusive bounds on the room left. A maximum of 0 is no bound.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Room {
    #[schemars(range(min = 0))]
    pub min_available: i64,
    #[schemars(range(min = 0))]
    pub max_available: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CounterSelector {
    #[schemars(range(min = 0))]
    pub min_count: i64,
    #[schemars(range(min = 0))]
    pub max_count: i64,
    #[serde(flatten)]
    pub room: Room,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ListSelector {
    pub contains_value: String,
    #[serde(flatten)]
    pub room: Room,
}

/// The capacity changes first, then the count, which stays within it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CounterAction {
    #[serde(skip_serializing_if = "is_default")]
    pub action: Option<CounterVerb>,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(range(min = 0))]
    pub amount: Option<i64>,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(range(min = 0))]
    pub capacity: Option<i64>,
}

choice! { CounterVerb { Increment, Decrement } }

/// The capacity changes first, then values are added, then deleted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ListAction {
    #[serde(skip_serializing_if = "is_default")]
    pub add_values: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub delete_values: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(range(min = 0))]
    pub capacity: Option<i64>,
}

choice! { AllocationState { UnAllocated, Allocated, Contention } }

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AllocationStatus {
    pub state: AllocationState,
    pub game_server_name: String,
    #[serde(
        skip_serializing_if = "is_default",
        deserialize_with = "null_as_default"
    )]
    pub ports: Vec<StatusPort>,
    #[serde(skip_serializing_if = "is_default")]
    pub address: String,
    #[serde(
        skip_serializing_if = "is_default",
        deserialize_with = "null_as_default"
    )]
    pub addresses: Vec<NodeAddress>,
    #[serde(skip_serializing_if = "is_default")]
    pub node_name: String,
    /// `local`, or the endpoint of the cluster that answered.
    pub source: String,
    #[serde(skip_serializing_if = "is_default")]
    pub metadata: Option<MetadataPatch>,
    #[serde(skip_serializing_if = "is_default")]
    pub counters: BTreeMap<String, Counter>,
    #[serde(skip_serializing_if = "is_default")]
    pub lists: BTreeMap<String, List>,
}

impl AllocationStatus {
    pub const LOCAL: &str = "local";

    pub fn allocated(server: &GameServer) -> Self {
        let status = server.status.clone();
        let annotations = server
            .metadata
            .annotations
            .iter()
            .flatten()
            .filter(|(key, _)| {
                *key != names::SERVED_REQUESTS && !names::MATCH_CONTENTS.contains(&key.as_str())
            });
        Self {
            state: AllocationState::Allocated,
            game_server_name: server.name().into(),
            ports: status.ports.unwrap_or_default(),
            address: status.address,
            addresses: status.addresses.unwrap_or_default(),
            node_name: status.node_name,
            source: Self::LOCAL.into(),
            metadata: Some(MetadataPatch {
                labels: server.metadata.labels.clone().unwrap_or_default(),
                annotations: annotations
                    .map(|(key, value)| (key.clone(), value.clone()))
                    .collect(),
            }),
            counters: status.counters,
            lists: status.lists,
        }
    }

    /// An answer with no server in it.
    pub fn empty(state: AllocationState) -> Self {
        Self {
            state,
            ..Self::default()
        }
    }
}
