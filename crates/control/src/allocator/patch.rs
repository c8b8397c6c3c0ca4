//! The part of a server that an allocation's patch is made from.

use std::collections::BTreeMap;

use fleetyard_api::{Counter, GameServer, List, State};
use serde::Serialize;

type Entries<'a, T> = BTreeMap<&'a str, &'a T>;

/// Holds every field that [`fleetyard_plan::allocation::apply`] changes.
#[derive(Serialize)]
pub struct Part<'a> {
    metadata: Metadata<'a>,
    status: Status<'a>,
}

#[derive(Serialize)]
struct Metadata<'a> {
    labels: Entries<'a, String>,
    annotations: Entries<'a, String>,
}

#[derive(Serialize)]
struct Status<'a> {
    state: Option<State>,
    counters: Entries<'a, Counter>,
    lists: Entries<'a, List>,
}

/// Where the two differ, so that the rest is not written out only to be compared.
pub fn differing_parts<'a>(before: &'a GameServer, after: &'a GameServer) -> [Part<'a>; 2] {
    [(before, after), (after, before)].map(|(own, other)| Part {
        metadata: Metadata {
            labels: unshared(own.metadata.labels.as_ref(), other.metadata.labels.as_ref()),
            annotations: unshared(own.metadata.annotations.as_ref(), other.metadata.annotations.as_ref()),
        },
        status: Status {
            state: own.status.state,
            counters: unshared(Some(&own.status.counters), Some(&other.status.counters)),
            lists: unshared(Some(&own.status.lists), Some(&other.status.lists)),
        },
    })
}

fn unshared<'a, T: PartialEq>(
    own: Option<&'a BTreeMap<String, T>>,
    other: Option<&BTreeMap<String, T>>,
) -> Entries<'a, T> {
    own.into_iter()
        .flatten()
        .filter(|(key, value)| other.and_then(|other| other.get(*key)) != Some(value))
        .map(|(key, value)| (key.as_str(), value))
        .collect()
}

#[cfg(test)]
mod tests {
    use fleetyard_api::{
        merge_patch::{Json, text},
        names,
    };
    use fleetyard_plan::allocation::apply;
    use serde_json::{Value, from_slice, from_value, json};

    use super::*;

    fn patch(before: impl Serialize, after: impl Serialize) -> Value {
        from_slice(&Json::between(Json::Text(&text(&before)), Json::Text(&text(&after))).to_vec()).unwrap()
    }

    #[test]
    fn the_parts_give_the_same_patch_as_the_whole_servers() {
        let used = json!({"labels": {"map": "dust", "kept": "1"}, "annotations": {names::SERVED_REQUESTS: "ab", "kept": "1"}});
        let everything = json!({
            "metadata": {"labels": {"map": "sand", "new": ""}, "annotations": {"kept": "1", "new": "2"}},
            "counters": {"seats": {"action": "Decrement", "amount": 1}, "idle": {"capacity": 4}},
            "lists": {"players": {"deleteValues": ["ann"], "capacity": 9}, "absent": {"capacity": 1}},
        });
        for metadata in [json!({}), used] {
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
                    let [old, new] = differing_parts(&before, &after);
                    assert_eq!(patch(old, new), patch(&before, &after));
                }
            }
        }
    }
}
