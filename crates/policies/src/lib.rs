//! Asks an autoscaler's webhooks and Wasm plug-ins for a Fleet's replicas.
//!
//! Internal to Fleetyard. Both get the same question, and answer in the same form.

mod wasm;

use data_encoding::HEXLOWER;
use fleetyard_api::{Clock, Endpoint, Fleet, FleetStatus, Meta, Random, WasmPolicy, caseless};
use fleetyard_client::{Webhook, WebhookError};
use serde::Deserialize;
use serde_json::{Value, json};

use self::wasm::Plugin;

#[derive(Debug, thiserror::Error)]
pub enum HostError {
    #[error("the webhook failed: {0}")]
    Webhook(#[from] WebhookError),
    #[error("the Wasm plug-in failed: {0}")]
    Plugin(String),
    #[error("the answer must be JSON, with a response that holds scale and replicas: {0}")]
    Malformed(String),
}

/// The replicas that an answer asks for, if it asks to scale.
pub type Advice = Result<Option<u32>, HostError>;

/// The open connections and loaded plug-ins of one autoscaler.
pub struct Hosts {
    clock: Clock,
    random: Random,
    webhooks: Vec<(Endpoint, Webhook)>,
    plugins: Vec<(WasmPolicy, Plugin)>,
}

impl Hosts {
    pub fn new(clock: Clock, random: Random) -> Self {
        Self {
            clock,
            random,
            webhooks: Vec::new(),
            plugins: Vec::new(),
        }
    }

    /// The webhook is shown `status` in place of the Fleet's own, which lags.
    pub async fn ask_webhook(
        &mut self,
        endpoint: &Endpoint,
        fleet: &Fleet,
        status: &FleetStatus,
    ) -> Advice {
        let webhook = match self.webhooks.iter().find(|(known, _)| known == endpoint) {
            Some((_, webhook)) => webhook.clone(),
            None => {
                let webhook = Webhook::new(endpoint)?;
                self.webhooks.push((endpoint.clone(), webhook.clone()));
                webhook
            }
        };
        advice(&webhook.call(&self.review(fleet, status)).await?)
    }

    pub async fn ask_plugin(
        &mut self,
        policy: &WasmPolicy,
        fleet: &Fleet,
        status: &FleetStatus,
    ) -> Advice {
        let mut plugin = match self.plugins.iter().position(|(known, _)| known == policy) {
            Some(position) => self.plugins.swap_remove(position).1,
            None => self.load(policy).await?,
        };
        let function = if policy.function.is_empty() {
            "scale".into()
        } else {
            policy.function.clone()
        };
        let review = self.review(fleet, status).to_string();
        let (answer, plugin) =
            off_thread(move || Ok((plugin.call(&function, review.as_bytes())?, plugin))).await?;
        // It is kept only now, because one that was stopped half-way is in no state to be called again.
        self.plugins.push((policy.clone(), plugin));
        advice(&answer)
    }

    fn review(&self, fleet: &Fleet, status: &FleetStatus) -> Value {
        let mut request = json!({
            "uid": self.random.uid(),
            "name": fleet.name(),
            "namespace": fleet.namespace(),
            "status": status,
        });
        for (field, map) in [
            ("labels", &fleet.metadata.labels),
            ("annotations", &fleet.metadata.annotations),
        ] {
            if let Some(map) = map.as_ref().filter(|map| !map.is_empty()) {
                request[field] = json!(map);
            }
        }
        json!({"request": request, "response": null})
    }

    async fn load(&mut self, policy: &WasmPolicy) -> Result<Plugin, HostError> {
        let download = async { Webhook::new(&policy.from.url)?.download().await };
        let code = download
            .await
            .map_err(|error| HostError::Plugin(format!("its source failed: {error}")))?;
        let hash = HEXLOWER.encode(ring::digest::digest(&ring::digest::SHA256, &code).as_ref());
        if !policy.hash.is_empty() && !policy.hash.eq_ignore_ascii_case(&hash) {
            return Err(HostError::Plugin(format!(
                "hash mismatch: its hash is {hash}"
            )));
        }
        let config = policy.config.clone();
        let clock = self.clock.clone();
        let random = self.random.clone();
        off_thread(move || Plugin::load(&code, config, clock, random)).await
    }
}

/// A Go program may leave out a 0 or a `false`.
fn advice(answer: &[u8]) -> Advice {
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
    let Review { response } = caseless::read(answer).map_err(HostError::Malformed)?;
    let replicas = || {
        u32::try_from(response.replicas)
            .map_err(|_| HostError::Malformed("replicas is out of range".into()))
    };
    response.scale.then(replicas).transpose()
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, wasmi::Error> + Send + 'static,
) -> Result<T, HostError> {
    let failed = |error: &dyn ToString| HostError::Plugin(error.to_string());
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| failed(&error))?
        .map_err(|error| failed(&error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_read_as_go_reads_it() {
        for (answer, expected) in [
            (
                r#"{"Response": {"UID": "a", "Scale": true, "Replicas": 3}}"#,
                Some(3),
            ),
            (r#"{"request": null, "response": {"scale": true}}"#, Some(0)),
            (r#"{"response": {"scale": null, "replicas": -1}}"#, None),
        ] {
            assert_eq!(advice(answer.as_bytes()).unwrap(), expected, "{answer}");
        }
        for wrong in [
            "{}",
            r#"{"response": {"scale": "true"}}"#,
            r#"{"response": {"scale": true, "replicas": -1}}"#,
        ] {
            assert!(advice(wrong.as_bytes()).is_err(), "{wrong}");
        }
    }
}
