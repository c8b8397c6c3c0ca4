//! Kubernetes Events. They are advice: under load they are dropped, never waited for.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use fleetyard_api::{
    Clock, Fleet, GameServer, Meta, Random, RolloutPhase, State, names, problem::printable,
};
use fleetyard_client::Api;
use fleetyard_plan::{
    probation::report,
    progress::{CRASHING_IN_PLAY, ROLLOUT_HELD, hold_of},
};
use k8s_openapi::{
    api::core::v1::{Event, EventSource, ObjectReference},
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time},
};
use tokio::{
    sync::{Mutex, mpsc},
    time::Instant,
};

const BACKLOG: usize = 512;
/// One object can repeat a reason this often at once, and then once for each [`REFILL`].
const BURST: u32 = 10;
const REFILL: Duration = Duration::from_secs(10);

/// Clones share one backlog.
#[derive(Clone)]
pub struct Recorder {
    clock: Clock,
    random: Random,
    sender: mpsc::Sender<Event>,
    receiver: Arc<Mutex<mpsc::Receiver<Event>>>,
}

impl Recorder {
    pub(crate) fn new(clock: Clock, random: Random) -> Self {
        let (sender, receiver) = mpsc::channel(BACKLOG);
        Self {
            clock,
            random,
            sender,
            receiver: Arc::new(Mutex::new(receiver)),
        }
    }

    /// Leaves half of the backlog to warnings.
    pub fn note<K: Meta>(&self, object: &K, reason: &str, message: String) {
        if self.sender.capacity() > BACKLOG / 2 {
            self.record(object, "Normal", reason, message);
        }
    }

    pub fn warn<K: Meta>(&self, object: &K, reason: &str, message: String) {
        self.record(object, "Warning", reason, message);
    }

    /// Reports the state that a server has just entered, whoever wrote it.
    pub(super) fn transition(&self, server: &GameServer) {
        let state = server.state();
        let reason = |otherwise: &str| {
            server
                .annotation(names::REASON)
                .unwrap_or(otherwise)
                .to_owned()
        };
        let message = match state {
            State::Scheduled => {
                format!(
                    "Running on node {} at {}",
                    server.status.node_name, server.status.address
                )
            }
            State::Ready if server.dev_address().is_none() => "Waiting for players".into(),
            State::Reserved => "Reserved by the game".into(),
            State::Shutdown => reason("Shutting down"),
            State::Unhealthy | State::Error => {
                return self.warn(server, &state.to_string(), reason("Failed"));
            }
            _ => return,
        };
        self.note(server, &state.to_string(), message);
    }

    /// Reports what the Fleet's status has just begun to say of its rollout.
    pub(super) fn rollout(&self, old: &Fleet, new: &Fleet) {
        let Some((before, after)) = old.status.rollout.as_ref().zip(new.status.rollout.as_ref())
        else {
            return;
        };
        let is_same_template = before.number == after.number;
        let has_moved = !is_same_template
            || (before.phase, before.steps_done) != (after.phase, after.steps_done);
        match (hold_of(new), after.phase) {
            (Some(hold), _) if has_moved || hold_of(old).is_none() => {
                self.warn(new, ROLLOUT_HELD, hold.message)
            }
            _ if !has_moved => {}
            (_, RolloutPhase::Crashing) => self.warn(
                new,
                CRASHING_IN_PLAY,
                report::verdict(new, after).unwrap_or_default(),
            ),
            (_, RolloutPhase::Canary) => self.note(
                new,
                "CanaryStep",
                report::canary_step(new, after).unwrap_or_default(),
            ),
            (_, RolloutPhase::Proven) if is_same_template => {
                self.note(
                    new,
                    "TemplateProven",
                    format!("its probation is over: {}", report::comparison(after)),
                );
            }
            _ => {}
        }
    }

    fn record<K: Meta>(&self, object: &K, severity: &str, reason: &str, message: String) {
        let now = Some(Time(self.clock.now()));
        let name = format!("{:.200}.{:016x}", object.name(), self.random.rng().u64(..));
        let event = Event {
            metadata: ObjectMeta {
                name: Some(name),
                namespace: Some(object.namespace().into()),
                ..ObjectMeta::default()
            },
            involved_object: ObjectReference {
                api_version: Some(K::API_VERSION.into()),
                kind: Some(K::KIND.into()),
                name: Some(object.name().into()),
                namespace: Some(object.namespace().into()),
                uid: Some(object.uid().into()),
                ..ObjectReference::default()
            },
            type_: Some(severity.into()),
            reason: Some(reason.into()),
            message: Some(message),
            source: Some(EventSource {
                component: Some("fleetyard".into()),
                host: None,
            }),
            first_timestamp: now.clone(),
            last_timestamp: now,
            count: Some(1),
            ..Event::default()
        };
        self.sender.try_send(event).ok();
    }

    /// Writes Events one at a time, so that they take little of the API's capacity.
    pub(crate) async fn deliver(&self, api: &Api) {
        let mut receiver = self.receiver.lock().await;
        // For each object and reason, when its allowance will be whole again.
        let mut spent = BTreeMap::new();
        while let Some(event) = receiver.recv().await {
            let now = Instant::now();
            if spent.len() >= 8 * BACKLOG {
                spent.clear();
            }
            let about = &event.involved_object;
            let whole_at: &mut Instant = spent
                .entry((about.uid.clone(), event.reason.clone()))
                .or_insert(now);
            if *whole_at > now + REFILL * (BURST - 1) {
                continue;
            }
            *whole_at = now.max(*whole_at) + REFILL;

            if event.type_.as_deref() == Some("Warning") {
                let [kind, name, reason, message] =
                    [&about.kind, &about.name, &event.reason, &event.message]
                        .map(|text| text.as_deref().unwrap_or_default());
                tracing::warn!(
                    "{kind} {}/{name}: {reason}: {}",
                    event.namespace(),
                    printable(message)
                );
            }
            if let Err(failure) = api.create(&event).await {
                tracing::debug!("dropped an Event: {failure}");
            }
        }
    }
}
