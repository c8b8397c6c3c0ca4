//! The JSON Schema with which editors check and complete manifests.

use serde_json::{Value, json};

use crate::{kind::Kind, schema::INT_OR_STRING};

/// One schema for a manifest of any of Fleetyard's kinds. It lets other kinds pass.
pub fn editor_schema() -> Value {
    let ours = Kind::ALL.into_iter().filter(|kind| !kind.is_built_in()).map(|kind| {
        let (facts, mut schema) = (kind.facts(), kind.schema().clone());
        make_strict(&mut schema);
        schema["properties"]["apiVersion"] = json!({"const": facts.api_version});
        json!({"if": {"required": ["kind"], "properties": {"kind": {"const": facts.name}}}, "then": schema})
    });
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Fleetyard manifest",
        "type": "object",
        "required": ["apiVersion", "kind"],
        "properties": {"kind": {"type": "string", "examples": Kind::ALL.map(|kind| kind.facts().name)}},
        "allOf": ours.collect::<Value>(),
    })
}

/// Says in JSON Schema's own words what OpenAPI and Kubernetes leave implied.
fn make_strict(schema: &mut Value) {
    let Some(node) = schema.as_object_mut() else {
        return;
    };
    if node.remove(INT_OR_STRING).is_some() {
        node.insert("type".into(), json!(["number", "string"]));
    } else if node.remove("nullable").is_some()
        && let Some(kind) = node.get_mut("type")
    {
        *kind = json!([kind, "null"]);
    }
    node.retain(|key, _| key != "format" && key != "nullable" && !key.starts_with("x-kubernetes-"));
    for (key, child) in node.iter_mut() {
        match (key.as_str(), child) {
            ("properties", Value::Object(properties)) => {
                properties.values_mut().for_each(make_strict)
            }
            ("items" | "additionalProperties", child) => make_strict(child),
            _ => {}
        }
    }
    if node.contains_key("properties") {
        node.entry("additionalProperties").or_insert(false.into());
    }
}
