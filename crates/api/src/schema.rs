//! Structural OpenAPI schemas, derived from the Rust types.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Map, Value, json};

pub const INT_OR_STRING: &str = "x-kubernetes-int-or-string";

pub(crate) fn generate<K: JsonSchema>() -> Value {
    let settings = SchemaSettings::openapi3().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings
        .into_generator()
        .into_root_schema_for::<K>()
        .to_value();
    tidy(&mut schema, true);
    for field in ["apiVersion", "kind"] {
        schema["properties"][field] = json!({"type": "string"});
    }
    schema
}

/// Kubernetes documents its own types; their descriptions would make a CRD too large to apply.
fn tidy(schema: &mut Value, described: bool) {
    let Some(node) = schema.as_object_mut() else {
        return;
    };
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
            let is_pod_template = property
                .pointer("/properties/spec/properties/containers")
                .is_some();
            let is_foreign =
                is_pod_template || ["metadata", "conditions", "addresses"].contains(&name.as_str());
            tidy(property, described && !is_foreign);
        }
    }
}

/// OpenAPI knows only `int32` and `int64`.
fn narrow_integer(node: &mut Map<String, Value>) {
    if matches!(
        node.get("format").and_then(Value::as_str),
        Some("uint16" | "uint32")
    ) {
        node.insert("format".into(), "int32".into());
    }
}
