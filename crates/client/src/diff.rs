use serde_json::{Map, Value};

/// The JSON merge patch that turns `old` into `new`.
pub fn merge_patch(old: &Value, new: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (old, new) else { return new.clone() };
    let mut patch: Map<String, Value> =
        old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Value::Null)).collect();
    for (key, value) in new {
        let before = old.get(key).unwrap_or(&Value::Null);
        if before != value {
            patch.insert(key.clone(), merge_patch(before, value));
        }
    }
    Value::Object(patch)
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
