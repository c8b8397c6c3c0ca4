//! Worlds' claims, and the finalizer that keeps a world's Pod for as long as its game may be running.
//!
//! A forced deletion would otherwise remove the Pod at once, and leave no trace of a game that is still writing.

use fleetyard_api::{Key, Meta, WorldVolume, names};
use fleetyard_client::Failure;
use fleetyard_control::Pass;
use fleetyard_runtime::RuntimeError;
use futures::FutureExt;
use http::Method;
use k8s_openapi::{Metadata, api::core::v1::PersistentVolumeClaim};
use serde_json::{Value, json};

use super::PodRuntime;
use crate::{observed::Pod, pod::world::claim_name};

const AT_ONCE: usize = 8;

/// A Pod's phase is final once its kubelet has seen it stop. Kubernetes also ends it once its Node has been
/// deleted or marked out of service, which is how an operator says that the machine is off.
pub(super) fn is_spent(pod: &Pod) -> bool {
    pod.has_finalizer(names::WORLD_FINALIZER)
        && pod.is_deleting()
        && (pod.has_ended() || pod.node().is_empty())
}

impl PodRuntime {
    /// Lets each Pod go that is spent, until dropped.
    pub(super) async fn release_spent_pods(&self) {
        let pass = async |key: Key| -> Pass {
            let pod = self.known.lock().pods.get(&key).cloned();
            if let Some(pod) = pod.filter(|pod| is_spent(pod)) {
                self.remove_finalizer(&pod).await?;
            }
            Ok(None)
        };
        self.spent
            .work("Pod", AT_ONCE, &Vec::new, &|key| pass(key).boxed())
            .await;
    }

    pub(super) async fn force_out(&self, key: &Key) -> Result<(), Failure> {
        let path = format!("/api/v1/namespaces/{}/pods/{}", key.namespace, key.name);
        let options = json!({"gracePeriodSeconds": 0});
        match self
            .api
            .call::<Pod>(Method::DELETE, &path, Some(&options))
            .await
        {
            Err(failure) if failure.code() == Some(404) => Ok(()),
            deleted => self.remove_finalizer(&deleted?).await,
        }
    }

    async fn remove_finalizer(&self, pod: &Pod) -> Result<(), Failure> {
        let all = pod.metadata().finalizers.iter().flatten();
        let others: Vec<_> = all.filter(|name| *name != names::WORLD_FINALIZER).collect();
        let patch = json!({"metadata": {"resourceVersion": pod.revision().to_string(), "finalizers": others}});
        match self.api.patch::<Pod>(&pod.key(), &patch).await {
            Err(failure) if failure.code() != Some(404) => Err(failure),
            _ => Ok(()),
        }
    }

    /// The claim has no owner, so that it outlasts its World.
    pub(super) async fn provide_claim(
        &self,
        world: &Key,
        wanted: &WorldVolume,
    ) -> Result<(), RuntimeError> {
        let key = world.sibling(&claim_name(world));
        match self.api.get::<PersistentVolumeClaim>(&key).await? {
            Some(claim) if claim.is_deleting() => {
                return Err(RuntimeError::Preparing(format!(
                    "the claim {} is being deleted",
                    key.name
                )));
            }
            Some(_) => return Ok(()),
            None => {}
        }
        let claim = json!({
            "metadata": {"name": &*key.name, "labels": {names::WORLD_LABEL: &*world.name}},
            "spec": {
                "accessModes": ["ReadWriteOnce"],
                "storageClassName": wanted.storage_class_name,
                "resources": {"requests": {"storage": wanted.size}},
            },
        });
        self.api
            .call::<Value>(Method::POST, &claims_of(world), Some(&claim))
            .await?;
        Ok(())
    }

    pub(super) async fn delete_claim(&self, world: &Key) -> Result<(), Failure> {
        let path = format!("{}/{}", claims_of(world), claim_name(world));
        match self.api.call::<Value>(Method::DELETE, &path, None).await {
            Err(failure) if failure.code() != Some(404) => Err(failure),
            _ => Ok(()),
        }
    }
}

fn claims_of(world: &Key) -> String {
    format!(
        "/api/v1/namespaces/{}/persistentvolumeclaims",
        world.namespace
    )
}
