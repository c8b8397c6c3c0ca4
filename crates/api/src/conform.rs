//! Holds a JSON value to a structural schema, as Kubernetes does for a custom resource.

use std::collections::BTreeSet;

use serde_json::{Map, Number, Value};

use crate::{
    compiled_schema::{CompiledSchema, Content, Type},
    problem::{MOST_PROBLEMS, Path, Problem},
};

/// Spells out the way to a value, which only a problem needs.
type Locate<'a> = &'a dyn Fn() -> Path;

/// Drops nulls, fills in the schema's defaults, removes unknown fields, and reports those and
/// every value of the wrong type or range.
pub fn conform(value: &mut Value, schema: &CompiledSchema) -> Vec<Problem> {
    let mut problems = Vec::new();
    check(value, schema, &Path::default, &mut problems);
    problems
}

fn check(
    value: &mut Value,
    schema: &CompiledSchema,
    path: Locate<'_>,
    problems: &mut Vec<Problem>,
) {
    // At most half of these are unknown fields, so the value is refused whatever else is in it.
    if problems.len() >= 2 * MOST_PROBLEMS {
        return;
    }
    if let Some(rule) = type_mismatch(value, schema.kind) {
        return problems.push(path().invalid(&*value, rule));
    }
    if !schema.choices.is_empty() && !schema.choices.contains(value) {
        return problems.push(path().unsupported(&*value, &schema.choices));
    }
    match value {
        Value::Object(fields) => check_fields(fields, schema, path, problems),
        Value::Array(items) => check_items(items, schema, path, problems),
        Value::String(text) if text.len() > schema.longest => {
            problems.push(path().too_long(text.len(), schema.longest));
        }
        Value::String(text) if text.len() < schema.shortest => {
            problems.push(path().invalid(&*text, "must not be empty"));
        }
        Value::Number(number) => {
            problems
                .extend(out_of_range(number, schema).map(|rule| path().invalid(&*number, rule)));
        }
        Value::String(_) | Value::Bool(_) | Value::Null => {}
    }
}

fn check_items(
    items: &mut [Value],
    schema: &CompiledSchema,
    path: Locate<'_>,
    problems: &mut Vec<Problem>,
) {
    if items.len() > schema.longest {
        problems.push(path().invalid(
            items.len(),
            format!("must have at most {} items", schema.longest),
        ));
    }
    if items.len() < schema.shortest {
        problems.push(path().invalid(&*items, "must not be empty"));
    }
    let Content::Each(each) = &schema.content else {
        return;
    };
    let mut seen = BTreeSet::new();
    for (index, item) in items.iter_mut().enumerate() {
        check(item, each, &|| path().index(index), problems);
        if schema.kind == Type::Set
            && problems.len() < 2 * MOST_PROBLEMS
            && !seen.insert(item.to_string())
        {
            problems.push(path().index(index).duplicate(&*item));
        }
    }
}

fn check_fields(
    fields: &mut Map<String, Value>,
    schema: &CompiledSchema,
    path: Locate<'_>,
    problems: &mut Vec<Problem>,
) {
    if fields.len() > schema.longest {
        problems.push(path().invalid(
            fields.len(),
            format!("must have at most {} keys", schema.longest),
        ));
    }
    let (known, required) = match &schema.content {
        Content::Unchecked => return,
        Content::Each(each) => return check_entries(fields, each, path, problems),
        Content::Fields { known, required } => (known, required),
    };
    fields.retain(|name, value| {
        let Some(field) = schema.field(name) else {
            if problems.len() < MOST_PROBLEMS {
                problems.push(
                    path()
                        .field(name)
                        .unknown(name, known.iter().map(|(name, _)| &**name)),
                );
            }
            return false;
        };
        // Typed Go clients send an unset choice as "".
        let unset = if value.is_null() {
            !field.is_nullable
        } else {
            *value == "" && !field.choices.is_empty()
        };
        if !unset && !value.is_null() {
            check(value, field, &|| path().field(name), problems);
        }
        !unset
    });
    for (name, field) in known {
        if let Some(default) = field
            .default
            .as_ref()
            .filter(|_| fields.get(&**name).is_none_or(Value::is_null))
        {
            fields.insert(name.to_string(), default.clone());
        }
    }
    for name in required
        .iter()
        .filter(|name| !fields.contains_key(&***name))
    {
        problems.push(path().field(name).required("this field must be given"));
    }
}

fn check_entries(
    entries: &mut Map<String, Value>,
    each: &CompiledSchema,
    path: Locate<'_>,
    problems: &mut Vec<Problem>,
) {
    entries.retain(|_, value| !value.is_null() || each.kind == Type::Object);
    for (key, value) in entries {
        // `rooms:` with nothing after it declares a counter with the defaults.
        if value.is_null() {
            *value = Value::Object(Map::new());
        }
        check(value, each, &|| path().index(key), problems);
    }
}

fn out_of_range(number: &Number, schema: &CompiledSchema) -> Option<String> {
    match (&schema.minimum, &schema.maximum) {
        (Some(minimum), _) if number.as_f64() < minimum.as_f64() => {
            Some(format!("must be greater than or equal to {minimum}"))
        }
        (_, Some(maximum)) if number.as_f64() > maximum.as_f64() => {
            Some(format!("must be less than or equal to {maximum}"))
        }
        _ => None,
    }
}

fn type_mismatch(value: &Value, wanted: Type) -> Option<&'static str> {
    match wanted {
        Type::IntOrString if !value.is_number() && !value.is_string() => {
            Some("must be a number or a string")
        }
        Type::String if value.is_boolean() => Some(
            "must be a string; put it in quotes, or YAML reads y, n, yes, no, on and off as true or false",
        ),
        Type::String if value.is_number() => Some("must be a string; put it in quotes"),
        Type::String if !value.is_string() => Some("must be a string"),
        Type::Integer
            if value
                .as_str()
                .is_some_and(|text| text.parse::<i64>().is_ok()) =>
        {
            Some("must be a whole number; remove the quotes")
        }
        Type::Integer if !value.is_i64() => Some("must be a whole number"),
        Type::Number if !value.is_number() => Some("must be a number"),
        Type::Boolean if !value.is_boolean() => Some("must be true or false"),
        Type::List | Type::Set if !value.is_array() => Some("must be a list"),
        Type::Object if !value.is_object() => Some("must be a mapping"),
        _ => None,
    }
}
