//! The scale subresource: an object seen as nothing but its replica counts.

use fleetyard_api::kind::Kind;
use serde_json::{Value, json};

pub fn view(kind: Kind, object: &Value) -> Value {
    let Some(fields) = &kind.facts().scale else {
        return Value::Null;
    };
    let kept = [
        "name",
        "namespace",
        "uid",
        "resourceVersion",
        "creationTimestamp",
    ];
    let metadata: Value = kept
        .into_iter()
        .map(|field| (field, object["metadata"][field].clone()))
        .collect();
    json!({
        "apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": metadata,
        "spec": {"replicas": object["spec"][fields.spec].as_i64().unwrap_or(0)},
        "status": {"replicas": object["status"][fields.status].as_i64().unwrap_or(0)},
    })
}

/// Go clients leave out a count of zero.
pub fn apply(kind: Kind, scale: &Value, object: &mut Value) {
    if let Some(fields) = &kind.facts().scale {
        object["spec"][fields.spec] = Some(scale["spec"]["replicas"].clone())
            .filter(|count| !count.is_null())
            .unwrap_or(json!(0));
    }
}
