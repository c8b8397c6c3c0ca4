//! Makes and applies JSON merge patches on text, so that what they leave alone is never parsed.

use std::{borrow::Cow, collections::BTreeMap};

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

const NULL: &str = "null";

/// JSON that is taken apart only as far as it has been looked into.
pub enum Json<'a> {
    Text(&'a str),
    Object(Fields<'a>),
}

pub type Fields<'a> = BTreeMap<Name<'a>, Json<'a>>;

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> From<&'a str> for Name<'a> {
    fn from(name: &'a str) -> Self {
        Self(name.into())
    }
}

impl std::borrow::Borrow<str> for Name<'_> {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl<'a> Deserialize<'a> for Json<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(|raw| Self::Text(raw.get()))
    }
}

/// The text that [`Json::between`] compares.
pub fn text(value: &impl Serialize) -> String {
    let mut text = Vec::with_capacity(2048);
    serde_json::to_writer(&mut text, value)
        .ok()
        .and_then(|()| String::from_utf8(text).ok())
        .unwrap_or(NULL.into())
}

impl<'a> Json<'a> {
    /// The merge patch that turns `old` into `new`.
    pub fn between(mut old: Self, mut new: Self) -> Self {
        let Some((before, after)) = old.fields().and_then(|before| Some((before, new.fields()?))) else {
            return new;
        };
        after.retain(|name, value| {
            let earlier = before.remove(name).unwrap_or(Self::Text(NULL));
            let differs = !earlier.has_text_of(value);
            if differs {
                *value = Self::between(earlier, std::mem::replace(value, Self::Text(NULL)));
            }
            differs
        });
        after.extend(std::mem::take(before).into_keys().map(|gone| (gone, Self::Text(NULL))));
        new
    }

    /// Applies a merge patch. Returns whether that changed anything.
    pub fn merge(&mut self, mut patch: Self) -> bool {
        let Some(changes) = patch.fields() else {
            let differs = !self.has_text_of(&patch);
            *self = patch;
            return differs;
        };
        let mut has_changed = self.fields().is_none();
        let mut fields = self.fields().map(std::mem::take).unwrap_or_default();
        for (name, change) in std::mem::take(changes) {
            has_changed |= match change {
                Self::Text(NULL) => fields.remove(&name).is_some(),
                _ => fields.entry(name).or_insert(Self::Text(NULL)).merge(change),
            };
        }
        *self = Self::Object(fields);
        has_changed
    }

    /// `None` unless this is an object.
    pub fn fields(&mut self) -> Option<&mut Fields<'a>> {
        if let Self::Text(text) = *self
            && text.starts_with('{')
        {
            *self = Self::Object(serde_json::from_str(text).ok()?);
        }
        if let Self::Object(fields) = self { Some(fields) } else { None }
    }

    pub fn field(&mut self, name: &str) -> Option<&mut Self> {
        self.fields()?.get_mut(name)
    }

    /// Sets the value at the end of the `path`, and makes the objects on the way to it.
    pub fn set(&mut self, path: &[&'a str], text: &'a str) {
        let nest = |inner, name: &&'a str| Self::Object([((*name).into(), inner)].into());
        self.merge(path.iter().rev().fold(Self::Text(text), nest));
    }

    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(2048);
        self.write(&mut bytes);
        bytes
    }

    fn write(&self, bytes: &mut Vec<u8>) {
        let fields = match self {
            Self::Text(text) => return bytes.extend(text.as_bytes()),
            Self::Object(fields) => fields,
        };
        bytes.push(b'{');
        for (position, (name, value)) in fields.iter().enumerate() {
            bytes.extend((position > 0).then_some(b','));
            // Writing to memory cannot fail.
            serde_json::to_writer(&mut *bytes, &name.0).ok();
            bytes.push(b':');
            value.write(bytes);
        }
        bytes.push(b'}');
    }

    fn has_text_of(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Text(one), Self::Text(other)) if one == other)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, from_slice, json};

    use super::*;

    fn between(old: &Value, new: &Value) -> Value {
        from_slice(&Json::between(Json::Text(&text(old)), Json::Text(&text(new))).to_vec()).unwrap()
    }

    #[test]
    fn only_what_changed_is_sent() {
        let old = json!({"same": 1, "gone": 2, "inner": {"same": [1], "list": [1, 2]}});
        let new = json!({"same": 1, "inner": {"same": [1], "list": [1]}, "added": {"a": 1}});
        assert_eq!(between(&old, &new), json!({"gone": null, "inner": {"list": [1]}, "added": {"a": 1}}));
    }

    fn document(leaves: Vec<Value>) -> impl Strategy<Value = Value> {
        let name = prop::sample::select(vec!["a", "a!", "\"quoted\"", "\0\n\\é"]);
        prop::sample::select(leaves).prop_recursive(4, 30, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::vec((name.clone(), inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    /// A merge patch cannot store a null.
    fn without_nulls() -> impl Strategy<Value = Value> {
        document(vec![json!(true), json!(0), json!(1), json!("{null")])
    }

    fn with_nulls() -> impl Strategy<Value = Value> {
        document(vec![json!(null), json!(1), json!("null")])
    }

    proptest! {
        #[test]
        fn the_patch_turns_the_one_into_the_other(old in without_nulls(), new in without_nulls()) {
            let mut patched = old.clone();
            json_patch::merge(&mut patched, &between(&old, &new));
            prop_assert_eq!(patched, new);
        }

        #[test]
        fn merging_text_is_the_same_as_merging_values(old in with_nulls(), patch in with_nulls()) {
            let (mut expected, texts) = (old.clone(), [&old, &patch].map(text));
            json_patch::merge(&mut expected, &patch);
            let mut merged = Json::Text(&texts[0]);
            prop_assert_eq!(merged.merge(Json::Text(&texts[1])), expected != old);
            prop_assert_eq!(from_slice::<Value>(&merged.to_vec()).unwrap(), expected);
        }
    }
}
