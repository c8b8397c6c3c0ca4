//! Objects as the rows that `kubectl get` prints.

use std::sync::Arc;

use fleetyard_api::{Revision, kind::Column};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{request::Call, store::Stored};

pub fn render(call: &Call, objects: &[Arc<Stored>], revision: Revision, now: Timestamp) -> Value {
    let columns = call.kind.facts().columns;
    let define = |name: &str, kind: &str, format: &str| json!({"name": name, "type": kind, "format": format, "description": "", "priority": 0});
    let mut definitions = vec![define("Name", "string", "name")];
    definitions.extend(
        columns
            .iter()
            .map(|column| define(column.name, column.format, "")),
    );

    let row = |stored: &Arc<Stored>| {
        let object = stored.value();
        let mut cells = vec![json!(stored.key.name)];
        cells.extend(columns.iter().map(|column| cell(column, &object, now)));
        let attached = match call.options.include_object.as_str() {
            "None" => Value::Null,
            "Object" => object,
            _ => {
                json!({"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": object["metadata"]})
            }
        };
        json!({"cells": cells, "object": attached})
    };
    json!({
        "apiVersion": "meta.k8s.io/v1", "kind": "Table", "metadata": {"resourceVersion": revision.to_string()},
        "columnDefinitions": definitions, "rows": objects.iter().map(row).collect::<Vec<_>>(),
    })
}

/// The value at a path such as `.status.ports[0].port`, or null.
pub fn lookup<'a>(object: &'a Value, path: &str) -> &'a Value {
    let steps = path.split(['.', '[', ']']).filter(|step| !step.is_empty());
    steps.fold(object, |value, step| {
        step.parse::<usize>()
            .map_or_else(|_| &value[step], |index| &value[index])
    })
}

fn cell(column: &Column, object: &Value, now: Timestamp) -> Value {
    match (column.format, lookup(object, column.path)) {
        ("date", Value::String(time)) => {
            json!(
                time.parse()
                    .ok()
                    .map(|time| age(now.duration_since(time).as_secs()))
            )
        }
        ("string", Value::Number(number)) => number.to_string().into(),
        (_, value) => value.clone(),
    }
}

/// Two units while the larger is small, as in Kubernetes.
fn age(seconds: i64) -> String {
    let seconds = seconds.max(0);
    let (minutes, hours, days) = (seconds / 60, seconds / 3600, seconds / 86_400);
    let (large, small, small_unit) = match () {
        () if minutes < 2 => return format!("{seconds}s"),
        () if hours < 3 => (
            format!("{minutes}m"),
            if minutes < 10 { seconds % 60 } else { 0 },
            's',
        ),
        () if days < 2 => (
            format!("{hours}h"),
            if hours < 8 { minutes % 60 } else { 0 },
            'm',
        ),
        () => (
            format!("{days}d"),
            if days < 8 { hours % 24 } else { 0 },
            'h',
        ),
    };
    if small == 0 {
        large
    } else {
        format!("{large}{small}{small_unit}")
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn ages_read_as_in_kubernetes() {
        let ages = [-1, 119, 125, 601, 11_100, 30_000, 180_000, 900_000].map(super::age);
        assert_eq!(
            ages,
            ["0s", "119s", "2m5s", "10m", "3h5m", "8h", "2d2h", "10d"]
        );
    }
}
