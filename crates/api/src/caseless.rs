//! JSON as PlayFab's clients write it: keys in any case, and null for what is absent.

use serde::de::DeserializeOwned;
use serde_json::Value;

/// `T` must name its fields in lower case.
pub fn read<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    let value: Value =
        serde_json::from_slice(bytes).map_err(|error| format!("the body is not JSON: {error}"))?;
    if !value.is_object() {
        return Err("the body must be a JSON object".into());
    }
    serde_path_to_error::deserialize(fold(value)).map_err(|error| format!("{:.300}", error.to_string()))
}

fn fold(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            let given = fields.into_iter().filter(|(_, value)| !value.is_null());
            given.map(|(key, value)| (key.to_lowercase(), fold(value))).collect()
        }
        Value::Array(items) => items.into_iter().map(fold).collect(),
        other => other,
    }
}
