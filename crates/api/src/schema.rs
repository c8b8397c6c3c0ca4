//! Schemas derived from the Rust types: structural OpenAPI for CRDs, and JSON Schema for editors.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Map, Value, json};

use crate::kind::Kind;

pub const INT_OR_STRING: &str = "x-kubernetes-int-or-string";

pub(crate) fn generate<K: JsonSchema>() -> Value {
    let settings = SchemaSettings::openapi3().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<K>().to_value();
    tidy(&mut schema, true);
    for field in ["apiVersion", "kind"] {
        schema["properties"][field] = json!({"type": "string"});
    }
    schema
}

/// One schema for a manifest of any of Fleetyard's kinds. It lets other kinds pass.
pub fn for_editors() -> Value {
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
    let Some(node) = schema.as_object_mut() else { return };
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
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(make_strict),
            ("items" | "additionalProperties", child) => make_strict(child),
            _ => {}
        }
    }
    if node.contains_key("properties") {
        node.entry("additionalProperties").or_insert(false.into());
    }
}

/// Kubernetes documents its own types; their descriptions would make a CRD too large to apply.
fn tidy(schema: &mut Value, described: bool) {
    let Some(node) = schema.as_object_mut() else { return };
    node.retain(|key, value| match key.as_str() {
        "$schema" | "title" => false,
        "default" => !value.is_null() && *value != json!(""),
        "description" => described,
        _ => true,
    });
    if let Some(Value::Array(choices)) = node.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
        node.remove("nullable");
    }
    narrow_integer(node);
    for child in ["items", "additionalProperties"] {
        if let Some(child) = node.get_mut(child) {
            tidy(child, described);
        }
    }
    if let Some(Value::Object(properties)) = node.get_mut("properties") {
        for (name, property) in properties {
            let is_pod_template = property.pointer("/properties/spec/properties/containers").is_some();
            let is_foreign =
                is_pod_template || ["metadata", "conditions", "addresses"].contains(&name.as_str());
            tidy(property, described && !is_foreign);
        }
    }
}

/// OpenAPI knows only `int32` and `int64`.
fn narrow_integer(node: &mut Map<String, Value>) {
    if matches!(node.get("format").and_then(Value::as_str), Some("uint16" | "uint32")) {
        node.insert("format".into(), "int32".into());
    }
}
