//! Consults an autoscaler's policies, gathering what each needs to know.

use std::sync::Arc;

use data_encoding::HEXLOWER;
use fleetyard_api::{
    BasicPolicy, CapacityPolicy, Endpoint, Fleet, FleetAutoscaler, FleetStatus, Measure, Meta, PolicyType,
    SetSpec, State, WasmPolicy, ambient::Ambient, caseless, options,
};
use fleetyard_client::{Webhook, WebhookError};
use fleetyard_plan::{
    autoscale::{self, PolicyError, Room, Sizing},
    order, rollout,
};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::wasm::Plugin;
use crate::{cache::Cache, context::Context};

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Policy(#[from] PolicyError),
    #[error("the webhook failed: {0}")]
    Webhook(#[from] WebhookError),
    #[error("the Wasm plug-in failed: {0}")]
    Plugin(String),
    #[error("the answer must be JSON, with a response that holds scale and replicas: {0}")]
    Malformed(String),
}

/// The open connections and loaded plug-ins of one autoscaler.
#[derive(Clone, Default)]
pub struct Advisers {
    webhooks: Vec<(Endpoint, Webhook)>,
    plugins: Vec<(WasmPolicy, Arc<Mutex<Plugin>>)>,
}

pub struct Answer<'a> {
    pub name: String,
    pub policy: &'a BasicPolicy,
    pub sizing: Sizing,
}

/// The first answer, or the last fault. With no policy in force there is neither.
pub async fn consult<'a>(
    context: &Context,
    autoscaler: &'a FleetAutoscaler,
    fleet: &Fleet,
    advisers: &mut Advisers,
) -> Result<Option<Answer<'a>>, Fault> {
    let mut outcome = Ok(None);
    for (name, policy) in autoscale::applicable(&autoscaler.spec.policy, context.ambient.now()) {
        let sizing = match policy {
            BasicPolicy { kind: PolicyType::Webhook, webhook: Some(endpoint), .. } => {
                ask(context, fleet, async |review| advisers.call_webhook(endpoint, &review).await).await
            }
            BasicPolicy { kind: PolicyType::Wasm, wasm: Some(wasm), .. } => {
                ask(context, fleet, async |review| advisers.call_plugin(wasm, review, &context.ambient).await)
                    .await
            }
            _ => reckon(context, policy, fleet).map_err(Fault::from),
        };
        let with_sleep = |sizing: Sizing| {
            let demand = context.cache.lock().demand(fleet);
            // A policy that thinks in shares of the Fleet would never get it off 0.
            let is_woken =
                options::SLEEP_AFTER.of(&autoscaler.metadata).is_some() && policy.kind != PolicyType::Buffer;
            demand.unless_asleep(Sizing { replicas: sizing.replicas.max(is_woken.into()), ..sizing })
        };
        outcome = sizing.map(|sizing| Some(Answer { name, policy, sizing: with_sleep(sizing) }));
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}

fn reckon(context: &Context, policy: &BasicPolicy, fleet: &Fleet) -> Result<Sizing, PolicyError> {
    let cache = context.cache.lock();
    let status = cache.summary(fleet);
    match policy {
        BasicPolicy { kind: PolicyType::Buffer, buffer: Some(buffer), .. } => {
            autoscale::keep_buffer(buffer, &cache.demand(fleet))
        }
        BasicPolicy { kind: PolicyType::Counter, counter: Some(policy), .. } => {
            keep_room(&cache, fleet, &status, policy, Measure::Counter)
        }
        BasicPolicy { kind: PolicyType::List, list: Some(policy), .. } => {
            keep_room(&cache, fleet, &status, policy, Measure::List)
        }
        other => Err(PolicyError::NoSettings(other.kind)),
    }
}

fn keep_room(
    cache: &Cache,
    fleet: &Fleet,
    status: &FleetStatus,
    policy: &CapacityPolicy,
    measure: Measure,
) -> Result<Sizing, PolicyError> {
    let (key, spec) = (&policy.key, &fleet.spec.template.spec);
    let template =
        measure.read(key, &spec.counters, &spec.lists).ok_or_else(|| PolicyError::NoSuchKey(key.clone()))?;
    let totals = if measure == Measure::Counter { &status.counters } else { &status.lists };
    let room =
        Room { replicas: status.replicas, totals: totals.get(key).copied().unwrap_or_default(), template };
    let mut sizing = autoscale::keep_room(policy, &room, || {
        let removable = |set| {
            State::ALL
                .iter()
                .filter(|state| **state != State::Shutdown && !state.is_busy())
                .flat_map(move |state| cache.members(set).in_state(*state))
        };
        let servers = cache.sets_of(fleet).flat_map(|set| removable(set));
        let in_order = order::first_to_go(
            servers,
            usize::MAX,
            &rollout::active_spec(fleet, &SetSpec::default(), 0),
            &cache.candidates,
        );
        in_order
            .iter()
            .filter_map(|server| measure.read(key, &server.status.counters, &server.status.lists))
            .collect()
    })?;
    // Spare room is of no use to a request that needs a server of its own.
    let demand = cache.demand(fleet);
    if demand.waiting > 0 {
        let most = policy.max_capacity.checked_div(template.capacity).and_then(|most| most.try_into().ok());
        sizing.replicas = sizing.replicas.max(demand.bare().min(most.unwrap_or(u32::MAX)));
    }
    Ok(sizing)
}

/// A webhook and a plug-in get the same question, and answer in the same form.
async fn ask(
    context: &Context,
    fleet: &Fleet,
    adviser: impl AsyncFnOnce(Value) -> Result<Vec<u8>, Fault>,
) -> Result<Sizing, Fault> {
    let status = {
        let cache = context.cache.lock();
        let status = cache.summary(fleet);
        FleetStatus { allocated_replicas: status.allocated_replicas + cache.demand(fleet).waiting, ..status }
    };
    let mut request = json!({"uid": context.ambient.uid(), "name": fleet.name(), "namespace": fleet.namespace(), "status": status});
    for (field, map) in [("labels", &fleet.metadata.labels), ("annotations", &fleet.metadata.annotations)] {
        if let Some(map) = map.as_ref().filter(|map| !map.is_empty()) {
            request[field] = json!(map);
        }
    }
    let answer = adviser(json!({"request": request, "response": null})).await?;
    let replicas = advice(&answer)?.unwrap_or(fleet.spec.replicas);
    Ok(Sizing::new(replicas.into(), false))
}

/// The replicas that an answer asks for, if it asks to scale. A Go program may leave out a 0 or a `false`.
fn advice(answer: &[u8]) -> Result<Option<u32>, Fault> {
    #[derive(Deserialize)]
    struct Review {
        response: Response,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Response {
        scale: bool,
        replicas: i64,
    }
    let Review { response } = caseless::read(answer).map_err(Fault::Malformed)?;
    let replicas =
        || u32::try_from(response.replicas).map_err(|_| Fault::Malformed("replicas is out of range".into()));
    response.scale.then(replicas).transpose()
}

impl Advisers {
    async fn call_webhook(&mut self, endpoint: &Endpoint, review: &Value) -> Result<Vec<u8>, Fault> {
        let known =
            self.webhooks.iter().find(|(known, _)| known == endpoint).map(|(_, webhook)| webhook.clone());
        let connect =
            || Webhook::new(endpoint).inspect(|new| self.webhooks.push((endpoint.clone(), new.clone())));
        Ok(known.map_or_else(connect, Ok)?.call(review).await?)
    }

    async fn call_plugin(
        &mut self,
        policy: &WasmPolicy,
        review: Value,
        ambient: &Ambient,
    ) -> Result<Vec<u8>, Fault> {
        let plugin = match self.plugins.iter().position(|(known, _)| known == policy) {
            Some(position) => self.plugins.swap_remove(position).1,
            None => Arc::new(Mutex::new(load(policy, ambient.clone()).await?)),
        };
        let (running, function) = (
            plugin.clone(),
            if policy.function.is_empty() { "scale".into() } else { policy.function.clone() },
        );
        let answer =
            off_thread(move || running.lock().call(&function, review.to_string().as_bytes())).await?;
        // Only now, because one that was stopped half-way is in no state to be called again.
        self.plugins.push((policy.clone(), plugin));
        Ok(answer)
    }
}

async fn load(policy: &WasmPolicy, ambient: Ambient) -> Result<Plugin, Fault> {
    let download = async { Webhook::new(&policy.from.url)?.download().await };
    let code = download.await.map_err(|error| Fault::Plugin(format!("its source failed: {error}")))?;
    let hash = HEXLOWER.encode(ring::digest::digest(&ring::digest::SHA256, &code).as_ref());
    if !policy.hash.is_empty() && !policy.hash.eq_ignore_ascii_case(&hash) {
        return Err(Fault::Plugin(format!("hash mismatch: its hash is {hash}")));
    }
    let config = policy.config.clone();
    off_thread(move || Plugin::load(&code, config, ambient)).await
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, wasmi::Error> + Send + 'static,
) -> Result<T, Fault> {
    let failed = |error: &dyn ToString| Fault::Plugin(error.to_string());
    tokio::task::spawn_blocking(work).await.map_err(|error| failed(&error))?.map_err(|error| failed(&error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_read_as_go_reads_it() {
        for (answer, expected) in [
            (r#"{"Response": {"UID": "a", "Scale": true, "Replicas": 3}}"#, Some(3)),
            (r#"{"request": null, "response": {"scale": true}}"#, Some(0)),
            (r#"{"response": {"scale": null, "replicas": -1}}"#, None),
        ] {
            assert_eq!(advice(answer.as_bytes()).unwrap(), expected, "{answer}");
        }
        for wrong in
            ["{}", r#"{"response": {"scale": "true"}}"#, r#"{"response": {"scale": true, "replicas": -1}}"#]
        {
            assert!(advice(wrong.as_bytes()).is_err(), "{wrong}");
        }
    }
}
