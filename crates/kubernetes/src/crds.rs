//! Makes the CustomResourceDefinitions from the Rust types, and holds the chart's copy to them.

use fleetyard_api::kind::Kind;
use serde_json::{Value, json};

const CHART_COPY: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../charts/fleetyard/generated/crds.yaml"
);

/// Deleting a CRD deletes its objects, and with them every match.
fn kept(name: &str) -> Value {
    let annotations = json!({
        "helm.sh/resource-policy": "keep",
        "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
        "kustomize.toolkit.fluxcd.io/prune": "disabled",
    });
    json!({"name": name, "annotations": annotations})
}

/// A FleetRecord has the shape of a ConfigMap.
fn records_definition() -> Value {
    let data = json!({"type": "object", "additionalProperties": {"type": "string"}});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"data": data}}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": kept("fleetrecords.fleetyard.dev"),
        "spec": {
            "group": "fleetyard.dev",
            "scope": "Namespaced",
            "names": {"kind": "FleetRecord", "plural": "fleetrecords", "singular": "fleetrecord"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

fn definition(kind: Kind) -> Value {
    let facts = kind.facts();
    let mut schema = kind.schema().clone();
    schema["properties"]["metadata"] = json!({"type": "object"});
    let mut subresources = json!({});
    if facts.has_status_subresource {
        subresources["status"] = json!({});
    }
    if let Some(scale) = &facts.scale {
        subresources["scale"] = json!({"specReplicasPath": format!(".spec.{}", scale.spec), "statusReplicasPath": format!(".status.{}", scale.status)});
    }
    let columns: Value = facts
        .columns
        .iter()
        .map(|column| json!({"name": column.name, "type": column.format, "jsonPath": column.path}))
        .collect();
    let mut definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": kept(&kind.resource()),
        "spec": {
            "group": facts.group,
            "scope": "Namespaced",
            "names": {"kind": facts.name, "plural": facts.plural, "singular": kind.singular(), "shortNames": facts.short_names},
            "versions": [{
                "name": facts.version, "served": true, "storage": true, "subresources": subresources,
                "additionalPrinterColumns": columns, "schema": {"openAPIV3Schema": schema},
            }],
        },
    });
    if kind == Kind::GameServer {
        definition["spec"]["versions"][0]["selectableFields"] =
            json!([{"jsonPath": ".status.state"}, {"jsonPath": ".status.nodeName"}]);
    }
    definition
}

#[test]
fn the_charts_crds_are_current() {
    let mut expected = String::from("# Generated from the Rust types by `cargo xtask generate`.\n");
    let kinds = Kind::ALL
        .into_iter()
        .filter(|kind| kind.is_stored() && !kind.is_built_in());
    for definition in kinds.map(definition).chain([records_definition()]) {
        expected += &format!("---\n{}", serde_saphyr::to_string(&definition).unwrap());
    }
    if std::env::var_os("FLEETYARD_GENERATE").is_some() {
        std::fs::write(CHART_COPY, &expected).unwrap();
    }
    assert!(
        std::fs::read_to_string(CHART_COPY).unwrap() == expected,
        "the chart's CRDs are stale: run `cargo xtask generate`"
    );
}
