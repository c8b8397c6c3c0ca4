//! GameServerAllocation rules.

use serde_json::Value;

use super::{Review, Rules, metadata};
use crate::{
    GameServerAllocation, GameServerAllocationPolicy, Meta, MetadataPatch, Room, ServerSelector,
    names,
    options::{self, Place},
    problem::{Path, Problem},
};

impl Rules for GameServerAllocationPolicy {}

impl Rules for GameServerAllocation {
    fn admit(&mut self, _: Option<&Self>, review: &mut Review<'_>) {
        let (spec, path) = (&mut self.spec, Path::new("spec"));
        metadata::check_selector(
            &spec.multi_cluster_setting.policy_selector,
            &path.field("multiClusterSetting.policySelector"),
            review,
        );
        check_selector(&spec.required, &path.field("required"), review);
        for (field, selectors) in [
            ("preferred", &spec.preferred),
            ("selectors", &spec.selectors),
        ] {
            for (index, selector) in selectors.iter().enumerate() {
                check_selector(selector, &path.field(field).index(index), review);
            }
        }
        if !review.platform.features().player_allocation_filter {
            // Typed clients send bounds of 0, which ask for nothing.
            let selectors = spec
                .selectors
                .iter_mut()
                .chain(&mut spec.preferred)
                .chain([&mut spec.required]);
            selectors.for_each(|selector| selector.players = None);
        }
        reserved_keys(&spec.metadata, &path.field("metadata"))
            .for_each(|problem| review.refuse(problem));
        for (index, priority) in spec.priorities.iter_mut().enumerate() {
            priority.order.get_or_insert_default();
            review.require(!priority.key.is_empty(), || {
                path.field("priorities")
                    .index(index)
                    .field("key")
                    .required("name a counter or list")
            });
        }
        for (key, action) in &spec.counters {
            review.require(action.action.is_some() == action.amount.is_some(), || {
                path.field("counters")
                    .index(key)
                    .invalid(action, "action and amount must be given together")
            });
        }
        metadata::check_patch(
            &spec.metadata,
            &path.field("metadata"),
            &[Place::Session, Place::Request],
            review,
        );
        for key in options::keys_at(Place::Request) {
            if let (Some(outer), Some(inner)) = (
                self.annotation(key),
                self.spec.metadata.annotations.get(key),
            ) {
                review.require(outer == inner, || {
                    Path::new("metadata.annotations")
                        .index(key)
                        .invalid(outer, "differs from the same option in spec.metadata")
                });
            }
        }
    }
}

/// Whether an unknown field at `path` could be a condition on the server. Passing over one of those
/// could hand out the wrong server. The path is in the resource, or in the allocator service's message.
pub fn may_narrow(path: &str) -> bool {
    const HARMLESS: [&str; 7] = [
        "apiVersion",
        "kind",
        "metadata",
        "metaPatch",
        "status",
        "counters",
        "lists",
    ];
    let path = path.strip_prefix("spec.").unwrap_or(path);
    !path
        .split(['.', '['])
        .next()
        .is_some_and(|first| HARMLESS.contains(&first))
}

/// Go reads a label's null as the empty text. The schema would drop the label, and the condition with it.
pub(super) fn fill_null_labels(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(fill_null_labels),
        Value::Object(fields) => {
            if let Some(Value::Object(labels)) = fields.get_mut("matchLabels") {
                labels
                    .values_mut()
                    .filter(|label| label.is_null())
                    .for_each(|label| *label = "".into());
            }
            fields.values_mut().for_each(fill_null_labels);
        }
        _ => {}
    }
}

/// The keys in a request's metadata that only Fleetyard may set on a server.
pub fn reserved_keys<'a>(
    patch: &'a MetadataPatch,
    path: &'a Path,
) -> impl Iterator<Item = Problem> + 'a {
    let is_the_controllers = |key: &str| {
        key.starts_with(names::AGONES_PREFIX)
            && (!key.starts_with(names::SDK_PREFIX) || key == names::SDK_VERSION)
    };
    let labels = patch.labels.keys().filter(move |key| {
        is_the_controllers(key)
            || key.starts_with(names::OWN_PREFIX)
            || [names::BUILD_ID_LABEL, names::BUILD_NAME_LABEL].contains(&key.as_str())
    });
    let annotations = patch
        .annotations
        .keys()
        .filter(move |key| is_the_controllers(key) || names::RECORDS.contains(&key.as_str()));
    let keys = labels
        .map(|key| ("labels", key))
        .chain(annotations.map(|key| ("annotations", key)));
    keys.map(|(field, key)| {
        path.field(field)
            .index(key)
            .forbidden("only Fleetyard may set this key")
    })
}

fn check_selector(selector: &ServerSelector, path: &Path, review: &mut Review<'_>) {
    metadata::check_selector(&selector.labels, path, review);
    if let Some(room) = &selector.players {
        review.require(
            review.platform.features().player_allocation_filter || *room == Room::default(),
            || {
                path.field("players")
                    .forbidden("choosing by players needs the feature gate PlayerAllocationFilter")
            },
        );
        check_room(room, &path.field("players"), review);
    }
    for (key, counter) in &selector.counters {
        let path = path.field("counters").index(key);
        check_bounds("Count", counter.min_count, counter.max_count, &path, review);
        check_room(&counter.room, &path, review);
    }
    for (key, list) in &selector.lists {
        check_room(&list.room, &path.field("lists").index(key), review);
    }
}

fn check_room(room: &Room, path: &Path, review: &mut Review<'_>) {
    check_bounds(
        "Available",
        room.min_available,
        room.max_available,
        path,
        review,
    );
}

fn check_bounds(what: &str, min: i64, max: i64, path: &Path, review: &mut Review<'_>) {
    review.require(max == 0 || max >= min, || {
        path.field(&format!("max{what}"))
            .invalid(max, format!("must be 0 or at least min{what} ({min})"))
    });
}
