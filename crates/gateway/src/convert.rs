//! Between the allocator service's messages and the GameServerAllocation resource.

use std::collections::BTreeMap;

use fleetyard_api::{
    AllocationSpec, AllocationState, AllocationStatus, Counter, List, MetadataPatch,
    ServerSelector, StatusPort, WantedState,
};
use fleetyard_proto::{
    Int64Value,
    allocation::{self as wire, selector::State},
};
use k8s_openapi::api::core::v1::NodeAddress;
use serde_json::{Value, json};

/// The request as a resource that has yet to be admitted.
pub fn to_resource(request: &wire::AllocationRequest) -> Value {
    let selectors = |all: &[wire::Selector]| all.iter().map(selector).collect::<Value>();
    let counters = each(&request.counters, |action| {
        json!({
            "action": action.action.as_ref().map(|verb| &verb.value),
            "amount": action.amount.map(|amount| amount.value),
            "capacity": action.capacity.map(|capacity| capacity.value),
        })
    });
    let lists = each(
        &request.lists,
        |action| json!({"addValues": action.add_values, "deleteValues": action.delete_values, "capacity": action.capacity.map(|capacity| capacity.value)}),
    );
    let priority =
        |it: &wire::Priority| json!({"type": it.r#type(), "key": it.key, "order": it.order()});
    let spec = object([
        ("multiClusterSetting", json!(request.multi_cluster_setting)),
        (
            "required",
            request
                .required_game_server_selector
                .as_ref()
                .map(selector)
                .into(),
        ),
        (
            "preferred",
            selectors(&request.preferred_game_server_selectors),
        ),
        ("selectors", selectors(&request.game_server_selectors)),
        ("scheduling", json!(request.scheduling())),
        (
            "priorities",
            request.priorities.iter().map(priority).collect(),
        ),
        (
            "metadata",
            json!(request.metadata.as_ref().or(request.meta_patch.as_ref())),
        ),
        ("counters", counters),
        ("lists", lists),
    ]);
    object([("spec", spec)])
}

fn selector(selector: &wire::Selector) -> Value {
    let state = if selector.game_server_state() == State::Allocated {
        WantedState::Allocated
    } else {
        WantedState::Ready
    };
    let players = selector
        .players
        .map(|it| json!({"minAvailable": it.min_available, "maxAvailable": it.max_available}));
    let counters = each(
        &selector.counters,
        |it| json!({"minCount": it.min_count, "maxCount": it.max_count, "minAvailable": it.min_available, "maxAvailable": it.max_available}),
    );
    let lists = each(
        &selector.lists,
        |it| json!({"containsValue": it.contains_value, "minAvailable": it.min_available, "maxAvailable": it.max_available}),
    );
    object([
        ("matchLabels", json!(selector.match_labels)),
        ("matchExpressions", json!(selector.match_expressions)),
        ("gameServerState", json!(state)),
        ("players", players.into()),
        ("counters", counters),
        ("lists", lists),
    ])
}

/// Leaves out what is empty, which a message cannot tell from absent. Unlike `json!`, it copies nothing.
fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let is_given = |value: &Value| match value {
        Value::Null => false,
        Value::Array(items) => !items.is_empty(),
        Value::Object(entries) => !entries.is_empty(),
        _ => true,
    };
    fields
        .into_iter()
        .filter(|(_, value)| is_given(value))
        .collect()
}

fn each<T>(map: &BTreeMap<String, T>, convert: impl Fn(&T) -> Value) -> Value {
    map.iter()
        .map(|(key, value)| (key, convert(value)))
        .collect()
}

pub fn to_response(status: AllocationStatus) -> wire::AllocationResponse {
    wire::AllocationResponse {
        game_server_name: status.game_server_name,
        ports: status
            .ports
            .into_iter()
            .map(|port| wire::Port {
                name: port.name,
                port: port.port.into(),
            })
            .collect(),
        address: status.address,
        addresses: status
            .addresses
            .into_iter()
            .map(|it| wire::Address {
                r#type: it.type_,
                address: it.address,
            })
            .collect(),
        node_name: status.node_name,
        source: status.source,
        metadata: status.metadata.map(|it| wire::Metadata {
            labels: it.labels,
            annotations: it.annotations,
        }),
        counters: (status.counters.into_iter())
            .map(|(key, it)| {
                (
                    key,
                    wire::Counter {
                        count: Some(it.count.into()),
                        capacity: Some(it.capacity.into()),
                    },
                )
            })
            .collect(),
        lists: (status.lists.into_iter())
            .map(|(key, it)| {
                (
                    key,
                    wire::List {
                        values: it.values,
                        capacity: Some(it.capacity.into()),
                    },
                )
            })
            .collect(),
    }
}

pub fn to_request(
    namespace: &str,
    spec: &AllocationSpec,
) -> serde_json::Result<wire::AllocationRequest> {
    let selector = |selector: &ServerSelector| {
        let mut message = json!(selector);
        message["gameServerState"] = selector.game_server_state.to_string().to_uppercase().into();
        message
    };
    let message = json!({
        "namespace": namespace,
        "gameServerSelectors": spec.ordered_selectors().map(selector).collect::<Value>(),
        "scheduling": spec.scheduling, "priorities": spec.priorities, "metadata": spec.metadata,
        "counters": spec.counters, "lists": spec.lists,
    });
    serde_json::from_value(message)
}

pub fn from_metadata(metadata: wire::Metadata) -> MetadataPatch {
    MetadataPatch {
        labels: metadata.labels,
        annotations: metadata.annotations,
    }
}

pub fn from_response(response: wire::AllocationResponse, source: &str) -> AllocationStatus {
    let number = |wrapped: Option<Int64Value>| wrapped.map_or(0, |wrapped| wrapped.value);
    AllocationStatus {
        state: AllocationState::Allocated,
        game_server_name: response.game_server_name,
        ports: response
            .ports
            .into_iter()
            .map(|it| StatusPort {
                name: it.name,
                port: it.port.try_into().unwrap_or(0),
            })
            .collect(),
        address: response.address,
        addresses: response
            .addresses
            .into_iter()
            .map(|it| NodeAddress {
                type_: it.r#type,
                address: it.address,
            })
            .collect(),
        node_name: response.node_name,
        source: source.into(),
        metadata: response.metadata.map(from_metadata),
        counters: response
            .counters
            .into_iter()
            .map(|(key, it)| {
                (
                    key,
                    Counter {
                        count: number(it.count),
                        capacity: number(it.capacity),
                    },
                )
            })
            .collect(),
        lists: response
            .lists
            .into_iter()
            .map(|(key, it)| {
                (
                    key,
                    List {
                        values: it.values,
                        capacity: number(it.capacity),
                    },
                )
            })
            .collect(),
    }
}
