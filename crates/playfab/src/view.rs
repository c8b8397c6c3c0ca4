//! A GameServer as Thundernetes would show it. Nothing is stored in this form.

use fleetyard_api::{
    GameServer, Meta, State, StatusPort, StringMap, build::BuildPort, gsdk::public_ip, names,
    options,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use serde_json::{Value, json};

pub const API_VERSION: &str = "mps.playfab.com/v1alpha1";

/// `containerPort:hostPort` for every container port. Of a Fleet's server only the host ports are known here.
pub fn ports(annotations: &StringMap, drawn: &[StatusPort]) -> String {
    let pairs: Vec<_> = match BuildPort::all(annotations) {
        Some(declared) => declared.iter().map(|port| port.numbers(drawn)).collect(),
        None => drawn.iter().map(|port| (port.port, port.port)).collect(),
    };
    pairs
        .iter()
        .map(|(inside, outside)| format!("{inside}:{outside}"))
        .collect::<Vec<_>>()
        .join(",")
}

/// Empty while the server is pending. One that failed without exiting shows the last state that it reached.
pub fn state(server: &GameServer) -> &'static str {
    let has = |key: &str| server.annotation(key).is_some();
    match server.state() {
        State::Allocated => "Active",
        State::Ready | State::Reserved => "StandingBy",
        State::Error => "Crashed",
        State::Unhealthy | State::Shutdown
            if server
                .annotation(names::EXIT_CODE)
                .is_some_and(|code| code != "0") =>
        {
            "Crashed"
        }
        State::Shutdown => "GameCompleted",
        _ if has(names::LAST_ALLOCATED) => "Active",
        State::Unhealthy if has(names::STANDING_BY_SINCE) => "StandingBy",
        _ if server.has_been_heard() => "Initializing",
        _ => "",
    }
}

pub fn players(server: &GameServer) -> &[String] {
    server
        .status
        .lists
        .get(names::PLAYERS_LIST)
        .map_or(&[], |list| &list.values)
}

pub fn game_server(server: &GameServer, node_age: i64) -> Value {
    let (metadata, status) = (&server.metadata, &server.status);
    let annotations = metadata.annotations.clone().unwrap_or_default();
    let time = |key: &str| {
        server
            .annotation(key)
            .and_then(|text| text.parse().ok())
            .map(Time)
    };
    let health = match server.state() {
        State::Unhealthy => "Unhealthy",
        _ if state(server).is_empty() => "",
        _ => "Healthy",
    };
    let mut shown = json!({
        "state": state(server),
        "health": health,
        "publicIP": public_ip(status.addresses.as_deref().unwrap_or_default()),
        "ports": status.ports.as_ref().map(|drawn| ports(&annotations, drawn)),
        "sessionID": server.annotation(options::SESSION_ID.key()),
        "sessionCookie": options::SESSION_COOKIE.of(metadata),
        "initialPlayers": options::INITIAL_PLAYERS.of(metadata),
        "nodeName": status.node_name,
        "nodeAge": (node_age > 0).then_some(node_age),
        "ReachedInitializingOn": time(names::INITIALIZING_SINCE),
        "ReachedStandingByOn": time(names::STANDING_BY_SINCE),
        "ReachedActiveOn": time(names::LAST_ALLOCATED),
    });
    if let Some(fields) = shown.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && *value != "");
    }
    let settings = options::BUILD_METADATA.of(metadata).unwrap_or_default();
    let mut exposed: Vec<_> = server
        .spec
        .ports
        .iter()
        .filter_map(|port| port.container_port)
        .collect();
    exposed.sort_unstable();
    exposed.dedup();
    let spec = json!({
        "titleID": options::TITLE_ID.of(metadata),
        "buildID": server.label(names::BUILD_ID_LABEL),
        "template": server.spec.template,
        "portsToExpose": exposed,
        "buildMetadata": settings.iter().map(|(key, value)| json!({"key": key, "value": value})).collect::<Value>(),
    });
    json!({"apiVersion": API_VERSION, "kind": "GameServer", "metadata": identity(server), "spec": spec, "status": shown})
}

/// Only an Active server has one.
pub fn detail(server: &GameServer) -> Option<Value> {
    let spec = json!({"connectedPlayersCount": players(server).len(), "connectedPlayers": players(server)});
    (server.state() == State::Allocated)
        .then(|| json!({"apiVersion": API_VERSION, "kind": "GameServerDetail", "metadata": identity(server), "spec": spec}))
}

fn identity(server: &GameServer) -> ObjectMeta {
    let mut metadata = ObjectMeta {
        annotations: None,
        finalizers: None,
        managed_fields: None,
        ..server.metadata.clone()
    };
    if !server.status.node_name.is_empty() {
        metadata
            .labels
            .get_or_insert_default()
            .insert("NodeName".into(), server.status.node_name.clone());
    }
    metadata
}
