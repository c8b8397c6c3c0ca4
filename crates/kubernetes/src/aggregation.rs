//! Serving an API behind the Kubernetes API server: checking that it is the caller, and for whom.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Json, Router,
    extract::{Request, State},
    middleware::{Next, from_fn_with_state},
    response::Response,
    routing::get,
};
use fleetyard_api::{
    Caller, Key, Reach, Role,
    kind::{Kind, resource_list},
    status::{self, Refusal},
};
use fleetyard_client::Api;
use fleetyard_tls::{Chain, Trust};
use http::{HeaderMap, Method};
use k8s_openapi::api::core::v1::ConfigMap;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::rights::is_allowed;

const KIND: Kind = Kind::GameServerAllocation;
/// How long a right that was granted is remembered, as in Kubernetes' own extension servers.
const GRANT_LIFETIME: Duration = Duration::from_secs(10);
const MAX_GRANTS: usize = 4096;

/// Marks a connection as the API server's.
#[derive(Clone)]
pub struct ProxyPeer;

pub struct FrontProxy {
    api: Api,
    /// `None` until the cluster's settings have been read.
    rules: watch::Sender<Option<Arc<Rules>>>,
    grants: Mutex<BTreeMap<String, Instant>>,
}

/// How the API server proves itself, and where it names the user.
#[derive(Default)]
struct Rules {
    trust: Trust,
    /// Empty allows any name.
    names: Vec<String>,
    user_headers: Vec<String>,
    uid_headers: Vec<String>,
    group_headers: Vec<String>,
    extra_prefixes: Vec<String>,
}

impl FrontProxy {
    pub fn new(api: Api) -> Self {
        Self {
            api,
            rules: watch::Sender::new(None),
            grants: Mutex::default(),
        }
    }

    /// Follows the cluster's settings, until dropped.
    pub async fn follow(&self) {
        let key = Key::new("kube-system", "extension-apiserver-authentication");
        let report = |settings: Option<ConfigMap>| {
            self.rules.send_replace(Some(Arc::new(
                settings
                    .and_then(|map| Rules::parse(&map.data?))
                    .unwrap_or_default(),
            )));
        };
        self.api.follow_one(&key, report).await
    }

    pub async fn loaded(&self) {
        self.rules.subscribe().wait_for(Option::is_some).await.ok();
    }

    pub fn identify(&self, chain: &Chain) -> Option<ProxyPeer> {
        let rules = self.rules.borrow().clone()?;
        let name = rules.trust.identify(chain)?;
        (rules.names.is_empty() || rules.names.contains(&name)).then_some(ProxyPeer)
    }

    /// Puts the `guarded` routes of the allocation API's group behind RBAC, and adds discovery. Discovery is open and needs no call to
    /// anything, because while it fails no namespace in the cluster can be deleted.
    pub fn routes(self: &Arc<Self>, guarded: Router) -> Router {
        let info = json!({"title": "Fleetyard", "version": env!("CARGO_PKG_VERSION")});
        let constant = |document: Value| get(move || std::future::ready(Json(document.clone())));
        guarded
            .route_layer(from_fn_with_state(self.clone(), guard))
            .route(
                &KIND.api_path(),
                constant(resource_list(KIND.facts().api_version)),
            )
            .route(
                "/openapi/v2",
                constant(json!({"swagger": "2.0", "info": info, "paths": {}})),
            )
            .route("/openapi/v3", constant(json!({"paths": {}})))
    }

    /// Returns the user's name, if RBAC gives the user these `attributes`.
    async fn authorize(&self, attributes: Value, headers: &HeaderMap) -> Result<String, Refusal> {
        let rules = self.rules.borrow().clone().unwrap_or_default();
        let mut spec = rules
            .user(headers)
            .ok_or_else(|| status::unauthorized("the request names no user"))?;
        let user = spec["user"].as_str().unwrap_or_default().to_owned();
        spec["resourceAttributes"] = attributes;

        let question = spec.to_string();
        if self
            .grants
            .lock()
            .get(&question)
            .is_some_and(|granted| granted.elapsed() < GRANT_LIFETIME)
        {
            return Ok(user);
        }
        let unknown =
            |failure| status::unavailable(format!("cannot check the caller's rights: {failure}"));
        if !is_allowed(&self.api, &spec).await.map_err(unknown)? {
            let asked = |field: &str| {
                spec["resourceAttributes"][field]
                    .as_str()
                    .unwrap_or_default()
            };
            return Err(status::forbidden(format!(
                "user {user:?} cannot {} {} in namespace {:?}",
                asked("verb"),
                KIND.qualify(asked("resource")),
                asked("namespace")
            )));
        }
        let mut grants = self.grants.lock();
        if grants.len() >= MAX_GRANTS {
            grants.clear();
        }
        grants.insert(question, Instant::now());
        Ok(user)
    }
}

async fn guard(State(proxy): State<Arc<FrontProxy>>, mut request: Request, next: Next) -> Response {
    let attributes = resource_attributes(request.method(), request.uri().path());
    let role = role_for(request.method());
    let verdict = match request.extensions().get::<ProxyPeer>() {
        Some(ProxyPeer) => proxy.authorize(attributes, request.headers()).await,
        None => Err(status::unauthorized(
            "only the Kubernetes API server may call this port",
        )),
    };
    match verdict {
        Ok(user) => {
            let name = format!("user:{user}");
            request.extensions_mut().insert(Caller {
                name,
                role,
                reach: Reach::Everywhere,
            });
            next.run(request).await
        }
        Err(refusal) => status::respond(&refusal),
    }
}

/// RBAC allows the very request, so the role decides only whether the answer shows tickets.
fn role_for(method: &Method) -> Role {
    if method == Method::GET {
        Role::Viewer
    } else {
        Role::Operator
    }
}

/// Reads a path under `/apis/GROUP/v1/namespaces` as Kubernetes does.
fn resource_attributes(method: &Method, path: &str) -> Value {
    let mut segments = path.split('/').skip(5);
    let [namespace, resource, name, subresource] =
        [(); 4].map(|()| segments.next().unwrap_or_default());
    let verb = match *method {
        Method::GET if name.is_empty() => "list",
        Method::GET => "get",
        Method::PUT => "update",
        Method::DELETE => "delete",
        _ => "create",
    };
    json!({
        "namespace": namespace, "verb": verb, "group": KIND.facts().group, "version": "v1", "resource": resource,
        "name": name, "subresource": subresource,
    })
}

impl Rules {
    fn parse(settings: &BTreeMap<String, String>) -> Option<Self> {
        let list = |name: &str| {
            settings
                .get(&format!("requestheader-{name}"))
                .map_or(Some(Vec::new()), |text| serde_json::from_str(text).ok())
        };
        Some(Self {
            trust: Trust::new(settings.get("requestheader-client-ca-file")?.as_bytes()),
            names: list("allowed-names")?,
            user_headers: list("username-headers")?,
            uid_headers: list("uid-headers")?,
            group_headers: list("group-headers")?,
            extra_prefixes: list("extra-headers-prefix")?,
        })
    }

    /// The user, as the start of a SubjectAccessReview's spec.
    fn user(&self, headers: &HeaderMap) -> Option<Value> {
        let values = |names: &[String]| -> Vec<String> {
            names
                .iter()
                .flat_map(|name| headers.get_all(name))
                .map(|value| String::from_utf8_lossy(value.as_bytes()).into())
                .collect()
        };
        let mut extra = BTreeMap::new();
        for name in headers.keys().map(|name| name.as_str()) {
            if let Some(key) = self
                .extra_prefixes
                .iter()
                .find_map(|prefix| name.strip_prefix(&prefix.to_lowercase()))
            {
                extra.insert(
                    percent_encoding::percent_decode_str(key).decode_utf8_lossy(),
                    values(&[name.into()]),
                );
            }
        }
        let (user, uid) = (
            values(&self.user_headers).into_iter().next()?,
            values(&self.uid_headers).into_iter().next(),
        );
        Some(
            json!({"user": user, "uid": uid, "groups": values(&self.group_headers), "extra": extra}),
        )
    }
}
