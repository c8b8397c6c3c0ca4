//! Admission, as Kubernetes calls it.

use axum::{Json, Router, extract::DefaultBodyLimit, routing::post};
use fleetyard_api::{
    GameServerSpec, MAX_DOCUMENT_BYTES,
    admission::{self, Findings, Platform},
    features::Features,
    kind::Kind,
    problem::{Path, printable},
    status::{self, Refusal},
    syntax::is_dns_label,
};
use fleetyard_client::Api;
use k8s_openapi::ByteString;
use serde::Deserialize;
use serde_json::{Value, json};

/// All that admission may change.
const DEFAULTED: [&[&str]; 4] = [
    &["spec"],
    &["status"],
    &["metadata", "annotations"],
    &["metadata", "finalizers"],
];

#[derive(Deserialize)]
struct Review {
    request: Request,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    uid: String,
    object: Value,
    old_object: Option<Value>,
}

/// `/mutate` defaults and validates. `/validate` sees what other webhooks have made of that.
pub fn webhook_routes(api: Api, features: Features) -> Router {
    let mutate = async move |Json(Review { request }): Json<Review>| {
        Json(answer(&request, admit(&request, features), true))
    };
    let validate = async move |Json(Review { request }): Json<Review>| {
        let verdict = check_others(&api, &request)
            .await
            .and_then(|()| admit(&request, features));
        Json(answer(&request, verdict, false))
    };
    Router::new()
        .route("/mutate", post(mutate))
        .route("/validate", post(validate))
        .layer(DefaultBodyLimit::max(3 * MAX_DOCUMENT_BYTES))
}

/// A new build must not share its id. The others are read from the source, as one may have just gone.
async fn check_others(
    api: &Api,
    Request {
        object, old_object, ..
    }: &Request,
) -> Result<(), Refusal> {
    const KIND: Kind = Kind::GameServerBuild;
    let text = |field: &str| object["metadata"][field].as_str().unwrap_or_default();
    if object["kind"] != KIND.facts().name
        || old_object.is_some()
        || !is_dns_label(text("namespace"))
    {
        return Ok(());
    }
    let list: Option<Value> = api
        .get_json(&KIND.collection_path(Some(text("namespace"))))
        .await
        .map_err(status::unavailable)?;
    let others = list
        .iter()
        .filter_map(|list| list["items"].as_array())
        .flatten();
    admission::build::check_unique(object, others).map_or(Ok(()), |problem| {
        Err(status::invalid(KIND, text("name"), &[problem]))
    })
}

fn answer(
    request: &Request,
    verdict: Result<(Value, Vec<String>), Refusal>,
    mutates: bool,
) -> Value {
    let response = match verdict {
        Err(refusal) => json!({"allowed": false, "status": status::document(&refusal)}),
        Ok((_, warnings)) if !mutates => json!({"allowed": true, "warnings": warnings}),
        Ok((defaulted, _)) => {
            let patch = json!(json_patch::diff(&request.object, &defaulted)).to_string();
            json!({"allowed": true, "patchType": "JSONPatch", "patch": ByteString(patch.into_bytes())})
        }
    };
    review(&request.uid, response)
}

pub fn review(uid: &str, mut response: Value) -> Value {
    response["uid"] = uid.into();
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
}

fn admit(request: &Request, features: Features) -> Result<(Value, Vec<String>), Refusal> {
    let text = |pointer: &str| {
        request
            .object
            .pointer(pointer)
            .and_then(Value::as_str)
            .unwrap_or_default()
    };
    let kind = Kind::find(text("/apiVersion"), text("/kind"))
        .filter(|_| request.object["metadata"].is_object());
    let kind = kind.ok_or_else(|| status::bad_request("this is no object of Fleetyard's"))?;
    let mut admitted = request.object.clone();
    // The API server has already dealt with unknown fields, as the client asked it to.
    let warnings = admission::admit(
        kind,
        &mut admitted,
        request.old_object.as_ref(),
        &Cluster(features),
    )
    .judge(kind, text("/metadata/name"), "Ignore")?;

    let mut defaulted = request.object.clone();
    for path in DEFAULTED {
        if let Some(value) = path
            .iter()
            .try_fold(&admitted, |value, step| value.get(step))
        {
            *path
                .iter()
                .fold(&mut defaulted, |value, step| &mut value[step]) = value.clone();
        }
    }
    Ok((
        defaulted,
        warnings.iter().map(|warning| printable(warning)).collect(),
    ))
}

/// A cluster, as a place to run servers.
pub struct Cluster(pub Features);

impl Platform for Cluster {
    fn features(&self) -> Features {
        self.0
    }

    fn check(&self, spec: &GameServerSpec, path: &Path, findings: &mut Findings) {
        for (index, container) in spec.containers().iter().enumerate() {
            if container.image.as_ref().is_none_or(String::is_empty) {
                let field = path
                    .field("template.spec.containers")
                    .index(index)
                    .field("image");
                findings.warnings.push(format!(
                    "{} is needed: only one machine runs a game as a process",
                    field.as_str()
                ));
            }
        }
    }
}
