//! JSON as Go reads it into a struct: keys in any case, null for what is absent, and broken text mended.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// `T` must name its fields in lower case.
pub fn read<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    convert(object(bytes)?)
}

/// The first value in `bytes`, with its keys as they were written.
pub fn object(bytes: &[u8]) -> Result<Map<String, Value>, String> {
    let text = without_lone_surrogates(&String::from_utf8_lossy(bytes));
    match serde_json::Deserializer::from_str(&text).into_iter().next() {
        Some(Ok(Value::Object(fields))) => Ok(fields),
        Some(Err(error)) => Err(format!("the body is not JSON: {error}")),
        None => Err("the body is not JSON: it is empty".into()),
        Some(Ok(_)) => Err("the body must be a JSON object".into()),
    }
}

/// `T` must name its fields in lower case.
pub fn convert<T: DeserializeOwned>(fields: Map<String, Value>) -> Result<T, String> {
    serde_path_to_error::deserialize(fold(fields.into()))
        .map_err(|error| format!("{:.300}", error.to_string()))
}

fn fold(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            let given = fields.into_iter().filter(|(_, value)| !value.is_null());
            given
                .map(|(key, value)| (key.to_lowercase(), fold(value)))
                .collect()
        }
        Value::Array(items) => items
            .into_iter()
            .filter(|item| !item.is_null())
            .map(fold)
            .collect(),
        other => other,
    }
}

/// C# and JavaScript write half of a surrogate pair when a name is cut short in an emoji.
fn without_lone_surrogates(text: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(start) = rest.find('\\') {
        mended.push_str(&rest[..start]);
        rest = &rest[start..];
        let (length, is_lone) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => (12, false),
            (Some(0xD800..0xE000), _) => (6, true),
            _ => (rest.ceil_char_boundary(2), false),
        };
        mended.push_str(if is_lone { "\u{fffd}" } else { &rest[..length] });
        rest = &rest[length..];
    }
    mended + rest
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_go_accepts_is_accepted() {
        for (text, expected) in [
            (
                &br#"{"PlayerId": "a", "Gone": null, "L": [null, 1]} {"#[..],
                json!({"playerid": "a", "l": [1]}),
            ),
            (b"{\"a\": \"caf\xe9\"}", json!({"a": "caf\u{fffd}"})),
            (
                br#"{"a": "\ud83d \ude00 \ud83d\ude00 \\ud83d"}"#,
                json!({"a": "\u{fffd} \u{fffd} \u{1f600} \\ud83d"}),
            ),
        ] {
            assert_eq!(read::<Value>(text), Ok(expected));
        }
        for wrong in ["", "[]", "{", "{\"a\": \"\\"] {
            assert!(read::<Value>(wrong.as_bytes()).is_err(), "{wrong}");
        }
    }
}
