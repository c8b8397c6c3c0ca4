use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{
    Map, Value,
    value::{RawValue, to_raw_value},
};

/// The JSON merge patch that turns `old` into `new`.
pub fn merge_patch<T: Serialize>(old: &T, new: &T) -> Value {
    let [old, new] = [old, new].map(|object| to_raw_value(object).unwrap_or_default());
    between(&old, &new)
}

/// Works on the text, so that the parts that are equal are never parsed.
fn between(old: &RawValue, new: &RawValue) -> Value {
    let (Some(old), Some(new)) = (fields(old), fields(new)) else {
        return serde_json::from_str(new.get()).unwrap_or_default();
    };
    let mut patch: Map<String, Value> =
        old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Value::Null)).collect();
    for (key, value) in new {
        let before = old.get(&key).copied().unwrap_or(RawValue::NULL);
        if before.get() != value.get() {
            patch.insert(key, between(before, value));
        }
    }
    Value::Object(patch)
}

fn fields(json: &RawValue) -> Option<BTreeMap<String, &RawValue>> {
    serde_json::from_str(Some(json.get()).filter(|text| text.starts_with('{'))?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use serde_json::json;

    #[test]
    fn only_what_changed_is_sent() {
        let old = json!({"same": 1, "gone": 2, "inner": {"same": [1], "list": [1, 2]}});
        let new = json!({"same": 1, "inner": {"same": [1], "list": [1]}, "added": {"a": 1}});
        assert_eq!(
            super::merge_patch(&old, &new),
            json!({"gone": null, "inner": {"list": [1]}, "added": {"a": 1}})
        );
    }

    /// No nulls, which a merge patch cannot store.
    fn document() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            any::<bool>().prop_map(Value::from),
            (0..3).prop_map(Value::from),
            Just(Value::from("a"))
        ];
        leaf.prop_recursive(4, 30, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::vec((0..4_u8, inner), 0..4).prop_map(|fields| fields
                    .into_iter()
                    .map(|(key, value): (u8, Value)| (key.to_string(), value))
                    .collect()),
            ]
        })
    }

    proptest! {
        #[test]
        fn the_patch_turns_the_one_into_the_other(old in document(), new in document()) {
            let mut patched = old.clone();
            json_patch::merge(&mut patched, &merge_patch(&old, &new));
            prop_assert_eq!(patched, new);
        }
    }
}
