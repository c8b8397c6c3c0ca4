//! The management API. Each request becomes a call to the Kubernetes API in the caller's own name,
//! so it has the caller's rights and meets the usual admission.

use std::sync::Arc;

use axum::{
    Json, Router,
    body::Bytes,
    extract::{FromRequestParts, Path},
    response::{IntoResponse, Response},
    routing::get,
};
use fleetyard_api::{
    GameServer, Key,
    kind::Kind,
    manifest, names,
    status::{self, Refusal},
    syntax::{is_dns_label, is_dns_name, is_label_value},
};
use fleetyard_client::{Api, Failure, Scope};
use fleetyard_control::Controller;
use http::{HeaderMap, Method, StatusCode, request::Parts};
use serde_json::{Value, json};

use crate::view;

const BUILD: Kind = Kind::GameServerBuild;

type Authenticate = dyn Fn(&HeaderMap) -> Result<Api, Refusal> + Send + Sync;
type Answer = Result<Json<Value>, Error>;

/// `authenticate` gives the API as the sender of these headers may use it.
pub fn management_routes(
    controller: Controller,
    authenticate: impl Fn(&HeaderMap) -> Result<Api, Refusal> + Send + Sync + 'static,
) -> Router {
    Router::new()
        .route(
            "/api/v1/gameserverbuilds",
            get(list_builds).post(create_build),
        )
        .route(
            "/api/v1/gameserverbuilds/{namespace}/{name}",
            get(get_build).patch(resize_build).delete(delete_build),
        )
        .route(
            "/api/v1/gameserverbuilds/{namespace}/{name}/gameservers",
            get(list_servers_of),
        )
        .route(
            "/api/v1/gameserverbuilds/{namespace}/{name}/gameserverdetails",
            get(list_details_of),
        )
        .route("/api/v1/gameservers", get(list_servers))
        .route(
            "/api/v1/gameservers/{namespace}/{name}",
            get(get_server).delete(delete_server),
        )
        .route(
            "/api/v1/gameserverdetails/{namespace}/{name}",
            get(get_detail),
        )
        .route("/healthz", get(async || Json(json!({"status": "ok"}))))
        .with_state(Shared {
            controller,
            authenticate: Arc::new(authenticate),
        })
}

#[derive(Clone)]
struct Shared {
    controller: Controller,
    authenticate: Arc<Authenticate>,
}

struct Caller {
    api: Api,
    controller: Controller,
}

impl FromRequestParts<Shared> for Caller {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, shared: &Shared) -> Result<Self, Error> {
        Ok(Self {
            api: (shared.authenticate)(&request.headers)?,
            controller: shared.controller.clone(),
        })
    }
}

/// A namespace and name that are safe in a URL and in a selector.
struct Named(Key);

impl FromRequestParts<Shared> for Named {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, shared: &Shared) -> Result<Self, Error> {
        let Path((namespace, name)) = Path::<(String, String)>::from_request_parts(request, shared)
            .await
            .map_err(status::bad_request)?;
        let is_valid = is_dns_label(&namespace) && is_dns_name(&name) && is_label_value(&name);
        is_valid
            .then(|| Self(Key::new(&namespace, &name)))
            .ok_or_else(|| not_found("object", &name))
    }
}

struct Error(Refusal);

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self(refusal)
    }
}

/// Thundernetes answers 500 to whatever else Kubernetes refuses, and its clients expect that.
impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let code = failure
            .code()
            .filter(|code| matches!(code, 401 | 403 | 404));
        Self(status::refusal(code.unwrap_or(500), "", failure))
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let code = StatusCode::from_u16(self.0.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        (code, Json(json!({"error": self.0.message}))).into_response()
    }
}

fn not_found(what: &str, name: &str) -> Error {
    Error(status::refusal(
        404,
        "",
        format!("{what} {name:?} not found"),
    ))
}

fn path(kind: Kind, key: &Key) -> String {
    kind.object_path(&key.namespace, &key.name)
}

fn read_object(body: &[u8]) -> Result<Value, Refusal> {
    let object: Value = serde_json::from_slice(body)
        .map_err(|error| status::bad_request(format!("the body is not JSON: {error}")))?;
    manifest::check_depth(&object).map_err(status::bad_request)?;
    Some(object)
        .filter(Value::is_object)
        .ok_or_else(|| status::bad_request("the body must be a JSON object"))
}

fn list(kind: &str, items: impl Iterator<Item = Value>) -> Answer {
    Ok(Json(
        json!({"apiVersion": view::API_VERSION, "kind": kind, "metadata": {}, "items": items.collect::<Value>()}),
    ))
}

async fn list_builds(caller: Caller) -> Answer {
    Ok(Json(
        caller
            .api
            .call(Method::GET, &BUILD.collection_path(None), None)
            .await?,
    ))
}

async fn create_build(caller: Caller, body: Bytes) -> Result<(StatusCode, Json<Value>), Error> {
    let mut build = read_object(&body)?;
    (build["apiVersion"], build["kind"]) = (view::API_VERSION.into(), BUILD.facts().name.into());
    let namespace = build["metadata"]["namespace"]
        .as_str()
        .filter(|name| !name.is_empty())
        .unwrap_or("default");
    if !is_dns_label(namespace) {
        return Err(status::bad_request(format!(
            "{namespace:?} cannot be the name of a namespace"
        ))
        .into());
    }
    let collection = format!(
        "{}?fieldValidation=Strict",
        BUILD.collection_path(Some(namespace))
    );
    Ok((
        StatusCode::CREATED,
        Json(
            caller
                .api
                .call(Method::POST, &collection, Some(&build))
                .await?,
        ),
    ))
}

async fn get_build(caller: Caller, Named(key): Named) -> Answer {
    Ok(Json(
        caller
            .api
            .call(Method::GET, &path(BUILD, &key), None)
            .await?,
    ))
}

async fn resize_build(caller: Caller, Named(key): Named, body: Bytes) -> Answer {
    let sizes = read_object(&body)?;
    let count = |field: &str| {
        let whole = sizes[field]
            .as_f64()
            .filter(|number| *number >= 0.0 && number.fract() == 0.0);
        whole.map(|number| number as u32).ok_or_else(|| {
            status::bad_request(format!("{field} must be a whole number of at least 0"))
        })
    };
    let (standing_by, max) = (count("standingBy")?, count("max")?);
    if standing_by > max {
        return Err(status::bad_request("standingBy > max").into());
    }
    let patch = json!({"spec": {"standingBy": standing_by, "max": max}});
    Ok(Json(
        caller
            .api
            .call(Method::PATCH, &path(BUILD, &key), Some(&patch))
            .await?,
    ))
}

async fn delete_build(caller: Caller, Named(key): Named) -> Answer {
    caller
        .api
        .call::<Value>(Method::DELETE, &path(BUILD, &key), None)
        .await?;
    Ok(Json(json!({"message": "Game server build deleted"})))
}

async fn list_servers(caller: Caller) -> Answer {
    list(
        "GameServerList",
        caller
            .servers(None)
            .await?
            .iter()
            .map(|server| caller.show(server)),
    )
}

async fn list_servers_of(caller: Caller, Named(build): Named) -> Answer {
    list(
        "GameServerList",
        caller
            .servers(Some(&build))
            .await?
            .iter()
            .map(|server| caller.show(server)),
    )
}

async fn list_details_of(caller: Caller, Named(build): Named) -> Answer {
    list(
        "GameServerDetailList",
        caller
            .servers(Some(&build))
            .await?
            .iter()
            .filter_map(view::detail),
    )
}

async fn get_server(caller: Caller, Named(key): Named) -> Answer {
    Ok(Json(caller.show(&caller.server(&key).await?)))
}

async fn get_detail(caller: Caller, Named(key): Named) -> Answer {
    view::detail(&caller.server(&key).await?)
        .map(Json)
        .ok_or_else(|| not_found("GameServerDetail", &key.name))
}

async fn delete_server(caller: Caller, Named(key): Named) -> Answer {
    let server = caller.server(&key).await?;
    caller
        .api
        .delete_if::<GameServer>(&key, json!({"uid": server.metadata.uid}))
        .await?;
    Ok(Json(json!({"message": "Game server deleted"})))
}

/// Thundernetes has no finalizer, so a server that is being deleted is shown as gone.
fn is_shown(server: &GameServer) -> bool {
    server.is_of_a_build() && server.metadata.deletion_timestamp.is_none()
}

impl Caller {
    async fn servers(&self, build: Option<&Key>) -> Result<Vec<GameServer>, Error> {
        let scope = Scope {
            namespace: build
                .map(|build| build.namespace.to_string())
                .unwrap_or_default(),
            labels: build.map_or(names::BUILD_NAME_LABEL.into(), |build| {
                format!("{}={}", names::BUILD_NAME_LABEL, build.name)
            }),
            ..Scope::default()
        };
        Ok(self
            .api
            .list(&scope, |_| {})
            .await?
            .0
            .into_iter()
            .filter(is_shown)
            .collect())
    }

    async fn server(&self, key: &Key) -> Result<GameServer, Error> {
        self.api
            .get(key)
            .await?
            .filter(is_shown)
            .ok_or_else(|| not_found("GameServer", &key.name))
    }

    fn show(&self, server: &GameServer) -> Value {
        view::game_server(server, self.controller.node_age(&server.status.node_name))
    }
}
