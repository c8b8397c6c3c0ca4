//! The certificate of the public port. It has a Secret of its own, which no game's Pod holds.

use std::sync::Arc;

use fleetyard_api::Key;
use fleetyard_client::Api;
use fleetyard_tls::{PublicCertificate, ServerCertificate};
use k8s_openapi::api::core::v1::Secret;
use parking_lot::Mutex;

use crate::players_tls::certificate_in;

#[derive(Default)]
pub struct PublicPort {
    pub shown: Arc<ServerCertificate>,
    current: Mutex<Option<PublicCertificate>>,
}

impl PublicPort {
    /// Follows the Secret, until dropped. If that is spoilt or deleted, the last good certificate stays.
    pub async fn follow(&self, api: &Api, secret: &Key) {
        let take = |found: Option<Secret>| match found.as_ref().map(certificate_in) {
            Some(Ok(certificate)) => {
                self.shown.replace_with_public(&certificate);
                *self.current.lock() = Some(certificate);
            }
            Some(Err(fault)) => tracing::warn!("the Secret {secret} is of no use: {fault}"),
            None => {
                tracing::warn!("the public port needs the Secret {secret}, which does not exist")
            }
        };
        api.follow_one(secret, take).await;
    }

    pub fn certificate(&self) -> Option<PublicCertificate> {
        self.current.lock().clone()
    }
}
