//! Checks of names, labels, annotations and selectors.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};

use super::Review;
use crate::{
    MetadataPatch, StringMap, World,
    kind::Kind,
    names::{DEV_ADDRESS, OWN_PREFIX, RECORDS},
    options::{self, Place},
    problem::{MOST_PROBLEMS, Path, Problem},
    syntax::{
        DNS_LABEL_RULE, DNS_NAME_RULE, KEY_RULE, LABEL_VALUE_RULE, is_dns_label, is_dns_name,
        is_key, is_label_value,
    },
};

/// The most that the keys and values of an object's annotations may add up to.
const MAX_ANNOTATION_BYTES: usize = 256 * 1024;

pub(super) const DEV_RULE: &str = "whether a server is a dev server is settled when it is created";

pub(super) fn check_name(kind: Kind, metadata: &ObjectMeta, review: &mut Review<'_>) {
    let given = metadata.name.clone().filter(|name| !name.is_empty());
    let generated = || {
        Some(format!(
            "{:.58}x",
            metadata
                .generate_name
                .as_ref()
                .filter(|text| !text.is_empty())?
        ))
    };
    let path = Path::new("metadata.name");
    let Some(name) = given.or_else(generated) else {
        return review.refuse(path.required("name or generateName is required"));
    };
    // These names also serve as label values.
    let is_label = matches!(
        kind,
        Kind::GameServer | Kind::GameServerSet | Kind::Fleet | Kind::GameServerBuild
    );
    if is_label && name.len() > 63 {
        review.refuse(path.too_long(name.len(), 63));
    } else if kind == Kind::World {
        review.require(World::is_name(&name), || {
            path.invalid(&name, World::NAME_RULE)
        });
    } else if kind == Kind::Namespace {
        review.require(is_dns_label(&name), || path.invalid(&name, DNS_LABEL_RULE));
    } else {
        review.require(is_dns_name(&name), || path.invalid(&name, DNS_NAME_RULE));
    }
    if let Some(namespace) = metadata
        .namespace
        .as_ref()
        .filter(|namespace| !namespace.is_empty())
    {
        review.require(is_dns_label(namespace), || {
            Path::new("metadata.namespace").invalid(namespace, DNS_LABEL_RULE)
        });
    }
}

/// The options that an object's own annotations may hold.
pub(super) fn places(kind: Kind) -> &'static [Place] {
    match kind {
        Kind::GameServer => &[Place::Server, Place::Session],
        // A set has its template's annotations.
        Kind::GameServerSet => &[Place::Server],
        Kind::GameServerBuild => &[Place::Server, Place::Scaler],
        Kind::Fleet => &[Place::Fleet],
        Kind::World => &[Place::World],
        Kind::FleetAutoscaler => &[Place::Scaler],
        Kind::GameServerAllocation => &[Place::Request],
        _ => &[],
    }
}

pub(super) fn check_object(
    metadata: &ObjectMeta,
    path: &Path,
    places: &[Place],
    review: &mut Review<'_>,
) {
    if let Some(labels) = &metadata.labels {
        check_labels(labels, &path.field("labels"), review);
    }
    if let Some(annotations) = &metadata.annotations {
        check_annotations(annotations, &path.field("annotations"), places, review);
    }
}

pub(super) fn check_patch(
    patch: &MetadataPatch,
    path: &Path,
    places: &[Place],
    review: &mut Review<'_>,
) {
    check_labels(&patch.labels, &path.field("labels"), review);
    check_annotations(
        &patch.annotations,
        &path.field("annotations"),
        places,
        review,
    );
    review.require(!patch.annotations.contains_key(DEV_ADDRESS), || {
        path.field("annotations").invalid(DEV_ADDRESS, DEV_RULE)
    });
}

fn check_labels(labels: &StringMap, path: &Path, review: &mut Review<'_>) {
    for (key, value) in labels {
        review.require(is_key(key), || path.invalid(key, KEY_RULE));
        review.require(is_label_value(value), || {
            path.invalid(value, LABEL_VALUE_RULE)
        });
    }
}

fn check_annotations(
    annotations: &StringMap,
    path: &Path,
    places: &[Place],
    review: &mut Review<'_>,
) {
    check_size(annotations, path, review);
    for (key, value) in annotations {
        if review.findings.problems.len() >= MOST_PROBLEMS {
            break;
        }
        review.require(is_key(&key.to_lowercase()), || path.invalid(key, KEY_RULE));
        if key.to_lowercase().starts_with(OWN_PREFIX) && !RECORDS.contains(&key.as_str()) {
            check_option(key, value, path, places).unwrap_or_else(|problem| review.refuse(problem));
        }
    }
}

pub(super) fn check_size(annotations: &StringMap, path: &Path, review: &mut Review<'_>) {
    let size = annotations
        .iter()
        .map(|(key, value)| key.len() + value.len())
        .sum();
    review.require(size <= MAX_ANNOTATION_BYTES, || {
        path.too_long(size, MAX_ANNOTATION_BYTES)
    });
}

fn check_option(key: &str, value: &str, path: &Path, places: &[Place]) -> Result<(), Problem> {
    let Some(rule) = options::ALL.iter().find(|rule| rule.key == key) else {
        let known = options::ALL
            .iter()
            .map(|rule| rule.key)
            .chain(RECORDS.iter().copied());
        let nearest = known.max_by_key(|known| {
            (strsim::normalized_damerau_levenshtein(known, &format!("{key:.100}")) * 1e6) as u32
        });
        let hint = format!(
            "Fleetyard has no such annotation; did you mean {:?}?",
            nearest.unwrap_or_default()
        );
        return Err(path.invalid(key, hint));
    };
    if !rule.places.iter().any(|place| places.contains(place)) {
        let homes: Vec<_> = rule
            .places
            .iter()
            .map(|place| place.description())
            .collect();
        Err(path.invalid(
            key,
            format!("has no effect here; it belongs on {}", homes.join(", or ")),
        ))
    } else if !(rule.accepts)(value) {
        Err(path
            .index(key)
            .invalid(value, format!("must be {}", rule.expected)))
    } else {
        Ok(())
    }
}

pub(super) fn check_selector(selector: &LabelSelector, path: &Path, review: &mut Review<'_>) {
    if let Some(labels) = &selector.match_labels {
        check_labels(labels, &path.field("matchLabels"), review);
    }
    for (index, expression) in selector.match_expressions.iter().flatten().enumerate() {
        let path = path.field("matchExpressions").index(index);
        let values = expression.values.as_deref().unwrap_or_default();
        review.require(is_key(&expression.key), || {
            path.field("key").invalid(&expression.key, KEY_RULE)
        });
        match expression.operator.as_str() {
            "In" | "NotIn" => review.require(!values.is_empty(), || {
                path.field("values")
                    .required("In and NotIn need at least one value")
            }),
            "Exists" | "DoesNotExist" => review.require(values.is_empty(), || {
                path.field("values")
                    .invalid(values, "Exists and DoesNotExist take no values")
            }),
            other => review.refuse(
                path.field("operator")
                    .unsupported(other, ["In", "NotIn", "Exists", "DoesNotExist"]),
            ),
        }
    }
}
