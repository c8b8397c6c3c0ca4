//! The Secret behind tickets and webhooks. It is made if it is missing, and is the user's from then on.

use fleetyard_api::{
    Key,
    secrets::{self, CLUSTER_SECRET, NoRandomness, Purpose, Secrets},
};
use fleetyard_client::{Api, Failure};
use k8s_openapi::{ByteString, api::core::v1::Secret};
use tokio::sync::watch;

#[derive(Debug, thiserror::Error)]
enum MakeError {
    #[error(transparent)]
    Api(#[from] Failure),
    #[error(transparent)]
    Random(#[from] NoRandomness),
}

/// Keeps the secrets `in_force` current, until dropped. If an entry is spoilt, the last good one stays.
pub async fn follow(api: &Api, namespace: &str, in_force: &Secrets) {
    let key = Key::new(namespace, CLUSTER_SECRET);
    let (is_lacking, mut lack) = watch::channel(false);
    let report = |secret: Option<Secret>| {
        let data = secret.and_then(|secret| secret.data).unwrap_or_default();
        for purpose in Purpose::ALL {
            if let Some(Err(error)) = data
                .get(purpose.file_name())
                .map(|text| in_force.set(purpose, &text.0))
            {
                tracing::warn!(
                    "cannot use {} in the Secret {key}: {error}",
                    purpose.file_name()
                );
            }
        }
        is_lacking.send_replace(
            Purpose::ALL
                .iter()
                .any(|purpose| !data.contains_key(purpose.file_name())),
        );
    };
    let complete = async {
        let mut backoff = api.backoff();
        while lack.wait_for(|is_lacking| *is_lacking).await.is_ok() {
            if let Err(error) = fill_in(api, &key).await
                && backoff.failures() % 60 == 3
            {
                tracing::warn!("cannot make the Secret {key}: {error}");
            }
            backoff.pause().await;
        }
    };
    tokio::join!(api.follow_one(&key, report), complete);
}

/// Every replica does this, and the API's version check picks a winner.
async fn fill_in(api: &Api, key: &Key) -> Result<(), MakeError> {
    let stored = api.get::<Secret>(key).await?;
    let mut secret = stored.clone().unwrap_or_default();
    secret.metadata.name = Some(key.name.to_string());
    secret.metadata.namespace = Some(key.namespace.to_string());
    for purpose in Purpose::ALL {
        let fresh = ByteString(secrets::generate()?.into());
        secret
            .data
            .get_or_insert_default()
            .entry(purpose.file_name().into())
            .or_insert(fresh);
    }
    match stored {
        Some(stored) if stored == secret => {}
        Some(stored) => drop(api.change(&stored, &secret).await?),
        None => drop(api.create(&secret).await?),
    }
    Ok(())
}
