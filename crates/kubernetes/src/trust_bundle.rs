//! Tells the API server whom to trust when it calls the webhooks and the allocation API.

use fleetyard_api::Key;
use fleetyard_client::{Api, Failure, Object};
use k8s_openapi::{
    ByteString,
    api::admissionregistration::v1::{
        MutatingWebhookConfiguration, ValidatingWebhookConfiguration,
    },
    kube_aggregator::pkg::apis::apiregistration::v1::APIService,
};
use serde::Serialize;

const WEBHOOKS: &str = "fleetyard";
const API_SERVICE: &str = "v1.allocation.agones.dev";
/// This is the webhook's name in the chart.
const EVICTION_WEBHOOK: &str = "evict.fleetyard.dev";

pub fn eviction_path(secret: &str) -> String {
    format!("/evict/{secret}")
}

/// Calls `changed` whenever one of the three objects does, until dropped.
pub async fn follow(api: &Api, changed: impl Fn()) {
    let (webhooks, api_service) = (Key::new("", WEBHOOKS), Key::new("", API_SERVICE));
    tokio::join!(
        api.follow_one(
            &webhooks,
            |_: Option<MutatingWebhookConfiguration>| changed()
        ),
        api.follow_one(&webhooks, |_: Option<ValidatingWebhookConfiguration>| {
            changed()
        }),
        api.follow_one(&api_service, |_: Option<APIService>| changed()),
    );
}

pub async fn publish(api: &Api, authority: &str, eviction_secret: &str) -> Result<(), Failure> {
    let add =
        |bundle: &mut Option<ByteString>| add_authority(bundle.get_or_insert_default(), authority);
    tokio::try_join!(
        edit(api, WEBHOOKS, |all: &mut MutatingWebhookConfiguration| {
            all.webhooks
                .iter_mut()
                .flatten()
                .for_each(|webhook| add(&mut webhook.client_config.ca_bundle));
        }),
        edit(api, WEBHOOKS, |all: &mut ValidatingWebhookConfiguration| {
            for webhook in all.webhooks.iter_mut().flatten() {
                add(&mut webhook.client_config.ca_bundle);
                if let Some(service) = webhook
                    .client_config
                    .service
                    .as_mut()
                    .filter(|_| webhook.name == EVICTION_WEBHOOK)
                {
                    service.path = Some(eviction_path(eviction_secret));
                }
            }
        }),
        edit(api, API_SERVICE, |service: &mut APIService| add(
            &mut service.spec.get_or_insert_default().ca_bundle
        )),
    )
    .map(drop)
}

async fn edit<K: Object + Serialize + PartialEq>(
    api: &Api,
    name: &str,
    edit: impl FnOnce(&mut K),
) -> Result<(), Failure> {
    let Some(old) = api.get::<K>(&Key::new("", name)).await? else {
        return Ok(());
    };
    let mut new = old.clone();
    edit(&mut new);
    if new != old {
        api.change(&old, &new).await?;
    }
    Ok(())
}

/// The authority before it stays, for the replicas that have yet to change over.
fn add_authority(bundle: &mut ByteString, authority: &str) {
    let current = String::from_utf8_lossy(&bundle.0);
    if !current.contains(authority.trim()) {
        let previous = current.split("\n\n").next().unwrap_or_default();
        bundle.0 = format!("{}\n\n{previous}\n", authority.trim()).into_bytes();
    }
}
