//! Makes JSON merge patches (RFC 7386). `json_patch::merge` applies them.

use serde_json::{Map, Value};

/// Returns the merge patch that turns `old` into `new`. A null counts as an absent field.
pub fn between(old: &Value, new: &Value) -> Value {
    let (Value::Object(before), Value::Object(after)) = (old, new) else {
        return new.clone();
    };
    let mut patch = Map::new();
    for (name, value) in after {
        if old[name] != *value {
            patch.insert(name.clone(), between(&old[name], value));
        }
    }
    for name in before.keys().filter(|name| !after.contains_key(*name)) {
        patch.insert(name.clone(), Value::Null);
    }
    patch.into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_changed_is_sent() {
        let old = json!({"same": 1, "gone": 2, "inner": {"same": [1], "list": [1, 2]}});
        let new = json!({"same": 1, "inner": {"same": [1], "list": [1]}, "added": {"a": 1}, "unset": null});
        assert_eq!(
            between(&old, &new),
            json!({"gone": null, "inner": {"list": [1]}, "added": {"a": 1}})
        );
    }

    /// It holds no null, which a merge patch cannot store.
    fn document() -> impl Strategy<Value = Value> {
        let name = prop::sample::select(vec!["a", "a!", "\"quoted\"", "\0\n\\é"]);
        let leaf = prop::sample::select(vec![json!(true), json!(0), json!(1), json!("{null")]);
        leaf.prop_recursive(4, 30, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::vec((name.clone(), inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #[test]
        fn the_patch_turns_the_one_into_the_other(old in document(), new in document()) {
            let mut patched = old.clone();
            json_patch::merge(&mut patched, &between(&old, &new));
            prop_assert_eq!(patched, new);
        }
    }
}
