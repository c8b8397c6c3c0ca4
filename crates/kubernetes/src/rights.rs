//! Asking the API server what someone may do.

use fleetyard_api::Key;
use fleetyard_client::{Api, Failure};
use http::Method;
use serde_json::{Value, json};

/// What is missing, and how to grant it, if a sidecar that runs as this service account could not do its work.
pub async fn missing_sidecar_rights(api: &Api, account: &Key) -> Result<Option<String>, Failure> {
    let Key { namespace, name } = account;
    let refused = refused_verbs(
        api,
        account,
        namespace,
        ("agones.dev", "gameservers"),
        &["list", "watch", "patch"],
    )
    .await?;
    let verbs = refused.join(", ");
    let remedy = format!(
        "create rolebinding {name}-sdk --clusterrole agones-sdk --serviceaccount {namespace}:{name}"
    );
    let problem = format!(
        "the service account {name:?} cannot {verbs} gameservers.agones.dev, as the sidecar must"
    );
    Ok((!refused.is_empty()).then(|| format!("{problem}; run: kubectl -n {namespace} {remedy}")))
}

/// Those of the `verbs` that a service account may not use on a resource in `namespace`.
pub async fn refused_verbs<'a>(
    api: &Api,
    account: &Key,
    namespace: &str,
    (group, resource): (&str, &str),
    verbs: &[&'a str],
) -> Result<Vec<&'a str>, Failure> {
    let user = format!(
        "system:serviceaccount:{}:{}",
        account.namespace, account.name
    );
    let groups = [
        "system:serviceaccounts",
        &format!("system:serviceaccounts:{}", account.namespace),
        "system:authenticated",
    ];
    let mut refused = Vec::new();
    for verb in verbs {
        let wanted =
            json!({"namespace": namespace, "verb": verb, "group": group, "resource": resource});
        let question = json!({"user": user, "groups": groups, "resourceAttributes": wanted});
        refused.extend((!is_allowed(api, &question).await?).then_some(verb));
    }
    Ok(refused)
}

/// `spec` is that of a SubjectAccessReview.
pub(crate) async fn is_allowed(api: &Api, spec: &Value) -> Result<bool, Failure> {
    let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec});
    let answer: Value = api
        .call(
            Method::POST,
            "/apis/authorization.k8s.io/v1/subjectaccessreviews",
            Some(&review),
        )
        .await?;
    Ok(answer["status"]["allowed"] == true)
}
