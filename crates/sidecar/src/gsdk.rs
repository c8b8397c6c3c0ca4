//! PlayFab's GSDK: a game reads a file once, and then reports its state in heartbeats.

mod config;
mod wire;

use std::{collections::BTreeSet, io, sync::Arc};

use axum::{
    Router,
    body::Bytes,
    extract::{Path, State as Shared},
    response::{IntoResponse, Response},
    routing::post,
};
use fleetyard_api::{GameServer, Meta, State, caseless, max_list_capacity, names, options};
use http::{StatusCode, header::CONTENT_TYPE};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{
    Notify,
    oneshot::{self, error::TryRecvError},
};

pub use self::config::{Folder, Network};
use self::wire::{GameHealth, GameState, Heartbeat};
use crate::{
    SdkError, Sidecar,
    endpoint::{Port, serve_routes},
    health::Health,
    transition::Wanted,
};

const HEARTBEAT_TIMEOUT_SECONDS: i32 = 5;

#[derive(Clone)]
pub struct Gsdk(Arc<Listener>);

struct Listener {
    sidecar: Sidecar,
    pulse: Health,
    heard: Notify,
    reported_unhealthy: Notify,
    /// As the game last reported them.
    players: Mutex<BTreeSet<String>>,
    /// The allocation that the game made by itself, while that is being stored.
    allocating: Mutex<Option<oneshot::Receiver<Result<(), SdkError>>>>,
}

impl Gsdk {
    pub fn new(sidecar: Sidecar) -> Self {
        let server = sidecar.server();
        let timeout =
            options::HEARTBEAT_TIMEOUT.of(&server.metadata).and_then(|it| it.0.as_secs().try_into().ok());
        let pulse = Health::new(fleetyard_api::Health {
            period_seconds: timeout.unwrap_or(HEARTBEAT_TIMEOUT_SECONDS),
            failure_threshold: 1,
            ..server.spec.health
        });
        // A sidecar that is restarted under its game carries on from what is stored.
        let (heard, mut players) = (Notify::new(), BTreeSet::new());
        if server.has_been_heard() {
            heard.notify_one();
            players.extend(
                server.status.lists.get(names::PLAYERS_LIST).into_iter().flat_map(|list| list.values.clone()),
            );
        }
        Self(Arc::new(Listener {
            sidecar,
            pulse,
            heard,
            reported_unhealthy: Notify::new(),
            players: players.into(),
            allocating: Mutex::default(),
        }))
    }

    /// Answers heartbeats until dropped.
    pub async fn serve(&self, listener: impl Port) -> io::Result<()> {
        let heartbeats = || post(heartbeat).patch(heartbeat);
        let routes = Router::new()
            .route("/v1/sessionHosts/{id}", heartbeats())
            .route("/v1/sessionHosts/{id}/heartbeats", heartbeats())
            .route("/v1/metrics/{id}/gsdkinfo", post(async |_: Bytes| ()));
        serve_routes(listener, routes.with_state(self.clone())).await
    }

    /// If the game reports that it is unhealthy, or falls silent, queues Unhealthy and returns why.
    /// The wait for the first heartbeat is the controller's to limit.
    pub async fn monitor_health(&self) -> String {
        self.0.heard.notified().await;
        let reason = tokio::select! {
            _ = self.0.pulse.failure() => "the game stopped sending heartbeats",
            () = self.0.reported_unhealthy.notified() => "the game reported that it is unhealthy",
        };
        self.0.sidecar.enqueue(Wanted::Unhealthy(reason.into()), None).ok();
        reason.into()
    }
}

/// Never waits for the API: one late or failed reply silences some clients for longer than we allow.
async fn heartbeat(Shared(Gsdk(listener)): Shared<Gsdk>, Path(id): Path<String>, body: Bytes) -> Response {
    let server = listener.sidecar.server();
    match caseless::read::<Heartbeat>(&body) {
        Err(problem) => {
            respond(StatusCode::BAD_REQUEST, &json!({"error": format!("this is no heartbeat: {problem}")}))
        }
        Ok(_) if id != server.name() => respond(StatusCode::OK, &wire::carry_on()),
        Ok(heartbeat) => {
            listener.hear(&heartbeat, &server);
            respond(StatusCode::OK, &wire::reply(heartbeat.state, &server))
        }
    }
}

fn respond(code: StatusCode, body: &Value) -> Response {
    (code, [(CONTENT_TYPE, "application/json")], wire::ascii(body)).into_response()
}

impl Listener {
    fn hear(&self, heartbeat: &Heartbeat, server: &GameServer) {
        self.pulse.ping();
        self.heard.notify_one();
        if server.is_finished() {
            return;
        }
        let is_leaving = matches!(heartbeat.state, GameState::Terminating | GameState::Terminated);
        if heartbeat.health == GameHealth::Unhealthy
            && !is_leaving
            && options::IGNORE_REPORTED_HEALTH.of(&server.metadata) != Some(true)
        {
            return self.reported_unhealthy.notify_one();
        }
        let wanted = match heartbeat.state {
            // Only from pending, so that a late report can never undo an allocation.
            GameState::StandingBy if server.state().is_pending() => {
                self.mark(names::STANDING_BY_SINCE);
                Some(Wanted::Ready)
            }
            GameState::Terminated => Some(Wanted::Shutdown),
            GameState::Terminating if !server.is_busy() => Some(Wanted::Shutdown),
            _ if !server.has_been_heard() => {
                self.mark(names::INITIALIZING_SINCE);
                None
            }
            _ => None,
        };
        if let Some(wanted) = wanted {
            self.sidecar.enqueue(wanted, None).ok();
        }
        if heartbeat.state == GameState::Active {
            self.track_players(heartbeat);
            if server.state() != State::Allocated {
                self.allocate();
            }
        }
    }

    /// Stores the time under `key`, unless one is there already.
    fn mark(&self, key: &str) {
        let shared = &self.sidecar.0;
        let mut inner = shared.inner.lock();
        if inner.server.annotation(key).is_none() {
            inner.edits.annotations.entry(key.into()).or_insert_with(|| format!("{:.0}", shared.clock.now()));
            shared.work.notify_one();
        }
    }

    fn allocate(&self) {
        let mut allocating = self.allocating.lock();
        if allocating.as_mut().is_none_or(|answer| answer.try_recv() != Err(TryRecvError::Empty)) {
            let stamp = self.sidecar.0.clock.now().to_string();
            *allocating = self.sidecar.enqueue(Wanted::Allocated(stamp), None).ok();
        }
    }

    /// Only the difference is applied, so that what a matchmaker has put in the list stays.
    fn track_players(&self, heartbeat: &Heartbeat) {
        let reported = heartbeat
            .players
            .iter()
            .map(|player| &player.id)
            .filter(|id| !id.is_empty())
            .take(max_list_capacity() as usize);
        let before = std::mem::replace(&mut *self.players.lock(), reported.clone().cloned().collect());
        let shared = &self.sidecar.0;
        let inner = &mut *shared.inner.lock();
        for gone in before.difference(&self.players.lock()) {
            inner.tallies.remove_value(&inner.server, names::PLAYERS_LIST, gone.clone()).ok();
        }
        if reported.clone().next().is_some() {
            inner.claim.confirm();
        }
        for new in reported.filter(|id| !before.contains(*id)) {
            inner.tallies.add_value(&inner.server, names::PLAYERS_LIST, new.clone()).ok();
        }
        shared.work.notify_one();
    }
}
