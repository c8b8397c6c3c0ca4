//! Reads messages as leniently as protobuf's own JSON mapping does, and notes what was not understood.

use std::sync::LazyLock;

use prost::Name;
use prost_reflect::{DescriptorPool, DynamicMessage, Kind, MessageDescriptor, ReflectMessage};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

static DESCRIPTORS: LazyLock<DescriptorPool> = LazyLock::new(|| {
    DescriptorPool::decode(&include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"))[..])
        .unwrap_or_default()
});

/// A float holds every whole number up to this one exactly.
const LARGEST_EXACT: f64 = (1_u64 << 53) as f64;

/// The way to something in a message that its definition does not have, such as `selectors` or
/// `gameServerSelectors[0].field 9`.
pub type Unknown = String;

/// The first JSON value in `bytes`. Whatever follows it is ignored, and no value at all is an empty object.
pub fn object(bytes: &[u8]) -> serde_json::Result<Map<String, Value>> {
    serde_json::Deserializer::from_slice(bytes)
        .into_iter()
        .next()
        .unwrap_or_else(|| Ok(Map::new()))
}

/// The message, and the fields that were passed over.
pub fn from_json<T: Name + DeserializeOwned>(
    mut fields: Map<String, Value>,
) -> serde_json::Result<(T, Vec<Unknown>)> {
    let mut unknown = Vec::new();
    if !fields.is_empty()
        && let Some(descriptor) = DESCRIPTORS.get_message_by_name(&T::full_name())
    {
        normalize_message(&mut fields, &descriptor, "", &mut unknown);
    }
    Ok((serde_json::from_value(fields.into())?, unknown))
}

/// The fields and enum values that decoding `bytes` as a `T` would pass over.
pub fn unknown_in_binary<T: Name>(bytes: &[u8]) -> Vec<Unknown> {
    let mut unknown = Vec::new();
    let descriptor = DESCRIPTORS.get_message_by_name(&T::full_name());
    if let Some(message) =
        descriptor.and_then(|descriptor| DynamicMessage::decode(descriptor, bytes).ok())
    {
        search_message(&message, "", &mut unknown);
    }
    unknown
}

fn child(path: &str, name: &str) -> String {
    if path.is_empty() {
        format!("{name:.100}")
    } else {
        format!("{path}.{name:.100}")
    }
}

fn normalize_message(
    fields: &mut Map<String, Value>,
    descriptor: &MessageDescriptor,
    path: &str,
    unknown: &mut Vec<Unknown>,
) {
    fields.retain(|_, value| !value.is_null());
    for (name, value) in fields {
        let path = child(path, name);
        let Some(field) = descriptor
            .get_field_by_json_name(name)
            .or_else(|| descriptor.get_field_by_name(name))
        else {
            unknown.push(path);
            continue;
        };
        match (value, field.kind()) {
            (Value::Object(entries), Kind::Message(entry)) if field.is_map() => {
                let kind = entry.map_entry_value_field().kind();
                for (key, value) in entries {
                    normalize(value, &kind, &format!("{path}[{key:.100}]"), unknown);
                }
            }
            (Value::Array(items), kind) => {
                for (index, item) in items.iter_mut().enumerate() {
                    normalize(item, &kind, &format!("{path}[{index}]"), unknown);
                }
            }
            (value, kind) => normalize(value, &kind, &path, unknown),
        }
    }
}

fn normalize(value: &mut Value, kind: &Kind, path: &str, unknown: &mut Vec<Unknown>) {
    match (value, kind) {
        (Value::Object(fields), Kind::Message(descriptor)) => {
            normalize_message(fields, descriptor, path, unknown);
        }
        (value, Kind::Message(wrapper)) if wrapper.full_name() == "google.protobuf.Int64Value" => {
            spell_as_integer(value);
        }
        (value, Kind::Int32 | Kind::Int64 | Kind::Uint64 | Kind::Enum(_)) => {
            spell_as_integer(value)
        }
        _ => {}
    }
}

/// `5.0`, `"5.0"` and `0.5e1` all mean 5.
fn spell_as_integer(value: &mut Value) {
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok());
    if let Some(whole) =
        number.filter(|number| number.fract() == 0.0 && number.abs() < LARGEST_EXACT)
    {
        *value = (whole as i64).into();
    }
}

fn search_message(message: &DynamicMessage, path: &str, unknown: &mut Vec<Unknown>) {
    unknown.extend(
        message
            .unknown_fields()
            .map(|field| child(path, &format!("field {}", field.number()))),
    );
    for field in message
        .descriptor()
        .fields()
        .filter(|field| message.has_field(field))
    {
        search(
            &message.get_field(&field),
            &field.kind(),
            &child(path, field.name()),
            unknown,
        );
    }
}

fn search(value: &prost_reflect::Value, kind: &Kind, path: &str, unknown: &mut Vec<Unknown>) {
    use prost_reflect::Value::{EnumNumber, List, Map, Message};
    match (value, kind) {
        (Message(message), _) => search_message(message, path, unknown),
        (List(items), _) => {
            for (index, item) in items.iter().enumerate() {
                search(item, kind, &format!("{path}[{index}]"), unknown);
            }
        }
        (Map(entries), _) => {
            for (key, value) in entries
                .iter()
                .filter(|(_, value)| value.as_message().is_some())
            {
                search(
                    value,
                    kind,
                    &format!("{path}[{:.100}]", key.as_str().unwrap_or_default()),
                    unknown,
                );
            }
        }
        (EnumNumber(number), Kind::Enum(choices)) if choices.get_value(*number).is_none() => {
            unknown.push(format!("{path} = {number}"));
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::*;
    use crate::{
        allocation::{AllocationRequest, Selector},
        beta::{CounterUpdate, List},
        sdk::KeyValue,
    };

    fn read<T: Name + DeserializeOwned>(text: &str) -> serde_json::Result<(T, Vec<Unknown>)> {
        from_json(object(text.as_bytes())?)
    }

    #[test]
    fn a_whole_number_may_be_spelt_in_any_way() {
        for number in ["500", "500.0", "5e2", r#""500""#, r#""500.0""#, r#""5E+2""#] {
            let text = format!(r#"{{"countDiff": {number}, "capacity": {number}}} trailing"#);
            let (update, _) = read::<CounterUpdate>(&text).unwrap();
            assert_eq!(
                (update.count_diff, update.capacity),
                (500, Some(500.into())),
                "{number}"
            );
        }
        let (largest, _) =
            read::<CounterUpdate>(r#"{"countDiff": "9223372036854775807"}"#).unwrap();
        assert_eq!(largest.count_diff, i64::MAX);
        for wrong in ["1.5", "1e30", r#""NaN""#, "true"] {
            assert!(
                read::<CounterUpdate>(&format!(r#"{{"countDiff": {wrong}}}"#)).is_err(),
                "{wrong}"
            );
        }
    }

    #[test]
    fn null_is_absent_and_text_stays_text() {
        assert_eq!(
            read::<List>(r#"{"values": null, "capacity": null}"#)
                .unwrap()
                .0,
            List::default()
        );
        assert_eq!(
            read::<KeyValue>(r#"{"key": null, "value": "5.0"}"#)
                .unwrap()
                .0
                .value,
            "5.0"
        );
    }

    #[test]
    fn what_is_not_understood_is_named() {
        let text = r#"{"selectors": [], "gone": null, "gameServerSelectors": [{"lists": {"a": {"has": 1}}}]}"#;
        assert_eq!(
            read::<AllocationRequest>(text).unwrap().1,
            ["gameServerSelectors[0].lists[a].has", "selectors"]
        );

        let mut selector = Selector {
            game_server_state: 7,
            ..Selector::default()
        }
        .encode_to_vec();
        prost::encoding::bool::encode(9, &true, &mut selector);
        let mut request = Vec::new();
        prost::encoding::bytes::encode(8, &selector, &mut request);
        assert_eq!(
            unknown_in_binary::<AllocationRequest>(&request),
            [
                "gameServerSelectors[0].field 9",
                "gameServerSelectors[0].gameServerState = 7"
            ]
        );
    }
}
