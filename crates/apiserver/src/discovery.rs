//! The documents from which clients learn what is served.

use std::collections::BTreeSet;

use axum::response::{IntoResponse, Response};
use fleetyard_api::kind::{Kind, resource_list};
use http::{StatusCode, header::CONTENT_TYPE};
use serde_json::{Value, json};

use crate::reply;

pub fn serve(path: &str) -> Option<Response> {
    let path = path.trim_end_matches('/');
    let served_at = |path: &str| Kind::ALL.into_iter().find(|kind| kind.api_path() == path);
    let document = match path {
        "/version" => {
            let version = concat!("v1.34.0+fleetyard-", env!("CARGO_PKG_VERSION"));
            json!({
                "major": "1", "minor": "34", "gitVersion": version, "gitCommit": "", "gitTreeState": "",
                "buildDate": "", "goVersion": "", "compiler": "rustc", "platform": "linux",
            })
        }
        "/api" => {
            json!({"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": []})
        }
        "/apis" => {
            json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": groups().map(group).collect::<Vec<_>>()})
        }
        // kubectl falls back on this for lists. An empty protobuf message is a valid, empty document.
        "/openapi/v2" => return Some([(CONTENT_TYPE, "application/octet-stream")].into_response()),
        "/openapi/v3" => {
            let entry = |path: String| {
                (
                    path[1..].to_owned(),
                    json!({"serverRelativeURL": format!("/openapi/v3{path}")}),
                )
            };
            json!({"paths": Kind::ALL.into_iter().map(Kind::api_path).map(entry).collect::<Value>()})
        }
        _ if path.matches('/').count() > 5 || path.contains("/namespaces") => return None,
        _ => match (path.strip_prefix("/openapi/v3"), served_at(path)) {
            (Some(rest), _) => openapi(served_at(rest)?.facts().api_version),
            (None, Some(kind)) => resource_list(kind.facts().api_version),
            (None, None) => {
                group(groups().find(|(name, _)| path.strip_prefix("/apis/") == Some(name))?)
            }
        },
    };
    Some(reply::json(StatusCode::OK, document.to_string()))
}

/// Returns each API group with its one version.
fn groups() -> impl Iterator<Item = (&'static str, &'static str)> {
    let named = Kind::ALL
        .into_iter()
        .filter(|kind| !kind.is_built_in())
        .map(|kind| (kind.facts().group, kind.facts().version));
    named.collect::<BTreeSet<_>>().into_iter()
}

fn group((name, version): (&str, &str)) -> Value {
    let version = json!({"groupVersion": format!("{name}/{version}"), "version": version});
    json!({"kind": "APIGroup", "apiVersion": "v1", "name": name, "versions": [version], "preferredVersion": version})
}

/// Enough for `kubectl explain`, and for kubectl to see that the server validates fields itself.
fn openapi(api_version: &str) -> Value {
    let mut document = json!({"openapi": "3.0.0", "info": {"title": "Fleetyard", "version": env!("CARGO_PKG_VERSION")}});
    for kind in Kind::ALL
        .into_iter()
        .filter(|kind| kind.facts().api_version == api_version)
    {
        let facts = kind.facts();
        let identity = json!({"group": facts.group, "version": facts.version, "kind": facts.name});
        let schema_name = format!("{}.{}", api_version.replace('/', "."), facts.name);
        let mut schema = kind.schema().clone();
        schema["x-kubernetes-group-version-kind"] = json!([identity]);
        document["components"]["schemas"][&schema_name] = schema;

        let operation = |action: &str, media_type: &str| {
            let body = json!({"schema": {"$ref": format!("#/components/schemas/{schema_name}")}});
            json!({
                "x-kubernetes-action": action, "x-kubernetes-group-version-kind": identity,
                "parameters": [{"name": "fieldValidation", "in": "query", "schema": {"type": "string"}}],
                "requestBody": {"content": {media_type: body}},
                "responses": {"200": {"description": "OK", "content": {"application/json": body}}},
            })
        };
        let collection = kind.collection_path(Some("{namespace}"));
        document["paths"][&collection] = json!({"post": operation("post", "application/json")});
        if kind.is_stored() {
            document["paths"][format!("{collection}/{{name}}")] =
                json!({"patch": operation("patch", "application/merge-patch+json")});
        }
    }
    document
}
