//! Holds a JSON value to a structural schema, as Kubernetes does for a custom resource.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use crate::{
    problem::{MOST_PROBLEMS, Path, Problem},
    schema::INT_OR_STRING,
};

/// Drops nulls, fills in the schema's defaults, removes unknown fields, and reports those and
/// every value of the wrong type or range.
pub fn conform(value: &mut Value, schema: &Value) -> Vec<Problem> {
    let mut problems = Vec::new();
    check(value, schema, &Path::default(), &mut problems);
    problems
}

fn check(value: &mut Value, schema: &Value, path: &Path, problems: &mut Vec<Problem>) {
    // At most half of these are unknown fields, so the value is refused whatever else is in it.
    if problems.len() >= 2 * MOST_PROBLEMS {
        return;
    }
    if let Some(rule) = type_mismatch(value, schema) {
        return problems.push(path.invalid(&*value, rule));
    }
    if let Some(choices) = schema["enum"].as_array().filter(|choices| !choices.contains(value)) {
        return problems.push(path.unsupported(&*value, choices));
    }
    let limit = |keyword: &str| schema[keyword].as_u64().and_then(|limit| usize::try_from(limit).ok());
    match value {
        Value::Object(fields) => {
            if let Some(limit) = limit("maxProperties").filter(|limit| fields.len() > *limit) {
                problems.push(path.invalid(fields.len(), format!("must have at most {limit} keys")));
            }
            check_fields(fields, schema, path, problems);
        }
        Value::Array(items) => {
            if let Some(limit) = limit("maxItems").filter(|limit| items.len() > *limit) {
                problems.push(path.invalid(items.len(), format!("must have at most {limit} items")));
            }
            if limit("minItems").is_some_and(|limit| items.len() < limit) {
                problems.push(path.invalid(&*items, "must not be empty"));
            }
            let must_differ = schema["x-kubernetes-list-type"] == "set";
            let mut seen = BTreeSet::new();
            for (index, item) in items.iter_mut().enumerate() {
                check(item, &schema["items"], &path.index(index), problems);
                if must_differ && problems.len() < 2 * MOST_PROBLEMS && !seen.insert(item.to_string()) {
                    problems.push(path.index(index).duplicate(&*item));
                }
            }
        }
        Value::String(text) => {
            if let Some(limit) = limit("maxLength").filter(|limit| text.len() > *limit) {
                problems.push(path.too_long(text.len(), limit));
            } else if limit("minLength").is_some_and(|limit| text.len() < limit) {
                problems.push(path.invalid(&*text, "must not be empty"));
            }
        }
        Value::Number(number) => {
            let (number, shown) = (number.as_f64().unwrap_or(f64::NAN), &*number);
            if schema["minimum"].as_f64().is_some_and(|minimum| number < minimum) {
                problems.push(
                    path.invalid(shown, format!("must be greater than or equal to {}", schema["minimum"])),
                );
            } else if schema["maximum"].as_f64().is_some_and(|maximum| number > maximum) {
                problems.push(
                    path.invalid(shown, format!("must be less than or equal to {}", schema["maximum"])),
                );
            }
        }
        Value::Bool(_) | Value::Null => {}
    }
}

fn check_fields(fields: &mut Map<String, Value>, schema: &Value, path: &Path, problems: &mut Vec<Problem>) {
    if let Some(each) = schema.get("additionalProperties") {
        fields.retain(|_, value| !value.is_null() || each["type"] == "object");
        for (key, value) in fields {
            // `rooms:` with nothing after it declares a counter with the defaults.
            if value.is_null() {
                *value = Value::Object(Map::new());
            }
            check(value, each, &path.index(key), problems);
        }
        return;
    }
    let Some(known) = schema["properties"].as_object() else { return };
    fields.retain(|name, value| {
        let Some(field) = known.get(name) else {
            if problems.len() < MOST_PROBLEMS {
                problems.push(path.field(name).unknown(name, known.keys().map(String::as_str)));
            }
            return false;
        };
        // Typed Go clients send an unset choice as "".
        let unset = if value.is_null() {
            field["nullable"] != true
        } else {
            *value == "" && field.get("enum").is_some()
        };
        if !unset && !value.is_null() {
            check(value, field, &path.field(name), problems);
        }
        !unset
    });
    for (name, field) in known {
        if let Some(default) = field.get("default").filter(|_| fields.get(name).is_none_or(Value::is_null)) {
            fields.insert(name.clone(), default.clone());
        }
    }
    for name in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        if !fields.contains_key(name) {
            problems.push(path.field(name).required("this field must be given"));
        }
    }
}

fn type_mismatch(value: &Value, schema: &Value) -> Option<&'static str> {
    if schema[INT_OR_STRING] == true {
        return (!value.is_number() && !value.is_string()).then_some("must be a number or a string");
    }
    match schema["type"].as_str()? {
        "string" if value.is_boolean() => Some(
            "must be a string; put it in quotes, or YAML reads y, n, yes, no, on and off as true or false",
        ),
        "string" if value.is_number() => Some("must be a string; put it in quotes"),
        "string" if !value.is_string() => Some("must be a string"),
        "integer" if value.as_str().is_some_and(|text| text.parse::<i64>().is_ok()) => {
            Some("must be a whole number; remove the quotes")
        }
        "integer" if !value.is_i64() => Some("must be a whole number"),
        "number" if !value.is_number() => Some("must be a number"),
        "boolean" if !value.is_boolean() => Some("must be true or false"),
        "array" if !value.is_array() => Some("must be a list"),
        "object" if !value.is_object() => Some("must be a mapping"),
        _ => None,
    }
}
