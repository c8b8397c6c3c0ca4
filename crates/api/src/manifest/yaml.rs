//! YAML as a tree that remembers its line numbers.

use std::{collections::BTreeSet, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::Value;
use serde_saphyr::{Spanned, UserMessageFormatter};

use crate::MAX_DEPTH;

pub struct Node {
    line: u64,
    content: Content,
}

enum Content {
    Scalar(Value),
    Sequence(Vec<Node>),
    Mapping(Vec<(String, Node)>),
}

/// The documents that are not empty, or the line at fault and why.
pub fn parse(text: &str) -> Result<Vec<Node>, (Option<u64>, String)> {
    // Booleans and octal numbers follow YAML 1.1, as in kubectl.
    let options = serde_saphyr::options! {
           legacy_octal_numbers: true,
    duplicate_keys: serde_saphyr::DuplicateKeyPolicy::PassThrough,
           with_snippet: false,
           emit_comments: false,
           alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: 100_000 },
           budget: serde_saphyr::budget! { max_depth: MAX_DEPTH, max_documents: 50_000, max_nodes: 1_000_000, max_events: 3_000_000 },
       };
    serde_saphyr::from_str_multiple_with_options(text, options).map_err(|error| {
        let line = error.location().map(|location| location.line());
        let source_line = line.and_then(|line| {
            text.lines()
                .nth(usize::try_from(line).ok()?.checked_sub(1)?)
        });
        let hint = match source_line {
            Some(source) if source.trim_start_matches(' ').starts_with('\t') => {
                "; indent with spaces, not tabs"
            }
            Some(source) if source.starts_with("```") => "; remove the Markdown fence",
            _ if text.contains('\u{a0}') => {
                "; the file holds a non-breaking space, which YAML does not take for a space"
            }
            _ => "",
        };
        (
            line,
            format!(
                "{}{hint}",
                error.render_with_formatter(&UserMessageFormatter)
            ),
        )
    })
}

/// The line of a value, and those of the values in it by key or position.
#[derive(Debug)]
pub struct Lines {
    line: u64,
    inner: Vec<(String, Lines)>,
}

impl Lines {
    /// The line of `field`, or of the nearest field around it that is there. `a.b[0]` is `a[b].0`.
    pub fn of(&self, field: &str) -> u64 {
        let field = field.trim_start_matches(['.', '[', ']']);
        let steps = self
            .inner
            .iter()
            .filter_map(|(key, lines)| Some((field.strip_prefix(key)?, lines)));
        let whole = steps.filter(|(rest, _)| rest.is_empty() || rest.starts_with(['.', '[', ']']));
        whole
            .min_by_key(|(rest, _)| rest.len())
            .map_or(self.line, |(rest, lines)| lines.of(rest))
    }

    pub fn has(&self, keys: &[&str]) -> bool {
        keys.split_first().is_none_or(|(first, rest)| {
            self.inner
                .iter()
                .any(|(key, lines)| key == first && lines.has(rest))
        })
    }
}

impl Node {
    /// The items of a `kind: List`, a `kind: FleetList` or a bare sequence.
    pub fn take_list_items(&mut self) -> Option<Vec<Node>> {
        match &mut self.content {
            Content::Sequence(items) => Some(std::mem::take(items)),
            Content::Mapping(fields) => {
                let is_list = fields.iter().any(|(key, node)| {
                    matches!(&node.content, Content::Scalar(Value::String(kind)) if key == "kind" && kind.ends_with("List"))
                });
                fields
                    .iter_mut()
                    .find(|(key, _)| is_list && key == "items")?
                    .1
                    .take_list_items()
            }
            Content::Scalar(_) => None,
        }
    }

    /// Keeps the last of each repeated key, as kubectl does, and returns the line and name of those dropped.
    pub fn drop_repeated_keys(&mut self) -> Vec<(u64, String)> {
        match &mut self.content {
            Content::Scalar(_) => Vec::new(),
            Content::Sequence(items) => items
                .iter_mut()
                .flat_map(Self::drop_repeated_keys)
                .collect(),
            Content::Mapping(fields) => {
                let mut later = BTreeSet::new();
                fields.reverse();
                let repeated = fields.extract_if(.., |(key, _)| !later.insert(key.clone()));
                let mut dropped: Vec<_> = repeated.map(|(key, node)| (node.line, key)).collect();
                fields.reverse();
                dropped.extend(
                    fields
                        .iter_mut()
                        .flat_map(|(_, node)| node.drop_repeated_keys()),
                );
                dropped
            }
        }
    }

    pub fn flatten(self) -> (Value, Lines) {
        let mut inner = Vec::new();
        let mut child = |name: String, node: Node| {
            let (value, lines) = node.flatten();
            inner.push((name, lines));
            value
        };
        let value = match self.content {
            Content::Scalar(value) => value,
            Content::Sequence(items) => items
                .into_iter()
                .enumerate()
                .map(|(index, item)| child(index.to_string(), item))
                .collect(),
            Content::Mapping(fields) => fields
                .into_iter()
                .map(|(key, node)| (key.clone(), child(key, node)))
                .collect(),
        };
        (
            value,
            Lines {
                line: self.line,
                inner,
            },
        )
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // The parser's frames are large enough to overflow a thread's stack within the depth limit.
        let spanned = stacker::maybe_grow(256 << 10, 2 << 20, || {
            Spanned::<Content>::deserialize(deserializer)
        })?;
        Ok(Self {
            line: spanned.defined.line(),
            content: spanned.value,
        })
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ContentVisitor)
    }
}

struct ContentVisitor;

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a YAML value")
    }

    fn visit_unit<E>(self) -> Result<Content, E> {
        Ok(Content::Scalar(Value::Null))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Content, E> {
        Ok(Content::Scalar(value.into()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Content, E> {
        Ok(Content::Scalar(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Content, E> {
        Ok(Content::Scalar(value.into()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Content, E> {
        Ok(Content::Scalar(value.into()))
    }

    fn visit_str<E>(self, value: &str) -> Result<Content, E> {
        Ok(Content::Scalar(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Content, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element()? {
            items.push(item);
        }
        Ok(Content::Sequence(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut mapping: A) -> Result<Content, A::Error> {
        let mut fields = Vec::new();
        while let Some((key, node)) = mapping.next_entry::<Spanned<String>, Node>()? {
            fields.push((
                key.value,
                Node {
                    line: key.defined.line(),
                    ..node
                },
            ));
        }
        Ok(Content::Mapping(fields))
    }
}
