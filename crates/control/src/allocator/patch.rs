//! An allocation's merge patch, made without writing out the server to compare it.

use std::collections::BTreeMap;

use fleetyard_api::{Counter, GameServer, List, State};
use serde::Serialize;

/// `None` removes the entry.
type Changes<'a, T> = BTreeMap<&'a str, Option<&'a T>>;

/// Covers every field that [`fleetyard_plan::allocation::apply`] changes.
#[derive(Serialize)]
pub struct Patch<'a> {
    metadata: Metadata<'a>,
    status: Status<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Metadata<'a> {
    resource_version: &'a str,
    #[serde(skip_serializing_if = "Changes::is_empty")]
    labels: Changes<'a, String>,
    annotations: Changes<'a, String>,
}

#[derive(Serialize)]
struct Status<'a> {
    state: Option<State>,
    #[serde(skip_serializing_if = "Changes::is_empty")]
    counters: Changes<'a, Counter>,
    #[serde(skip_serializing_if = "Changes::is_empty")]
    lists: Changes<'a, List>,
}

impl<'a> Patch<'a> {
    /// It is refused if the server has changed since `before`.
    pub fn between(before: &'a GameServer, after: &'a GameServer) -> Self {
        let both = [before, after];
        Self {
            metadata: Metadata {
                resource_version: before.metadata.resource_version.as_deref().unwrap_or("0"),
                labels: changes(both.map(|server| server.metadata.labels.as_ref())),
                annotations: changes(both.map(|server| server.metadata.annotations.as_ref())),
            },
            status: Status {
                state: after.status.state,
                counters: changes(both.map(|server| Some(&server.status.counters))),
                lists: changes(both.map(|server| Some(&server.status.lists))),
            },
        }
    }
}

fn changes<'a, T: PartialEq>(both: [Option<&'a BTreeMap<String, T>>; 2]) -> Changes<'a, T> {
    let keys = both.into_iter().flatten().flat_map(BTreeMap::keys);
    keys.filter_map(|key| {
        let [old, new] = both.map(|entries| entries?.get(key));
        (old != new).then_some((key.as_str(), new))
    })
    .collect()
}

#[cfg(test)]
mod tests {
    use fleetyard_api::{
        merge_patch::{Json, text},
        names,
    };
    use fleetyard_plan::allocation::apply;
    use serde_json::{from_slice, from_value, json};

    use super::*;

    fn patched(server: &GameServer, patch: &Patch) -> GameServer {
        let texts = [text(server), text(patch)];
        let mut merged = Json::Text(&texts[0]);
        merged.merge(Json::Text(&texts[1]));
        from_slice(&merged.to_vec()).unwrap()
    }

    #[test]
    fn the_patch_makes_the_allocated_server_and_names_nothing_else() {
        let used = json!({"resourceVersion": "7", "labels": {"map": "dust", "kept": "1"}, "annotations": {names::SERVED_REQUESTS: "ab", "kept": "1"}});
        let everything = json!({
            "metadata": {"labels": {"map": "sand", "new": ""}, "annotations": {"kept": "1", "new": "2"}},
            "counters": {"seats": {"action": "Decrement", "amount": 1}, "idle": {"capacity": 4}},
            "lists": {"players": {"deleteValues": ["ann"], "capacity": 9}, "absent": {"capacity": 1}},
        });
        for metadata in [json!({"resourceVersion": "7"}), used] {
            for state in ["Ready", "Allocated"] {
                for request in [json!({}), everything.clone()] {
                    let status = json!({
                        "state": state,
                        "counters": {"seats": {"count": 1, "capacity": 2}, "idle": {"count": 1, "capacity": 4}},
                        "lists": {"players": {"capacity": 2, "values": ["ann"]}, "idle": {"capacity": 1}},
                    });
                    let before: GameServer =
                        from_value(json!({"metadata": metadata, "spec": {"template": {}}, "status": status}))
                            .unwrap();
                    let mut after = before.clone();
                    apply(&from_value(request).unwrap(), &mut after, "now");
                    let patch = Patch::between(&before, &after);
                    assert_eq!(patched(&before, &patch), after);
                    assert_eq!(json!(patch)["metadata"]["resourceVersion"], "7");
                    let (held, sent) = (text(&before), text(&patch));
                    assert!(
                        !["kept", "idle"].iter().any(|same| held.contains(same) && sent.contains(same)),
                        "{sent}"
                    );
                }
            }
        }
    }
}
