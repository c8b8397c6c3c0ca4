//! The little that Kubernetes does to its own kinds that matters on one machine.

use k8s_openapi::{
    ByteString,
    api::core::v1::{ConfigMap, Event, Namespace, NamespaceStatus, Secret},
};

use super::{Review, Rules};

impl Rules for ConfigMap {}

impl Rules for Event {}

impl Rules for Namespace {
    fn admit(&mut self, _: Option<&Self>, _: &mut Review<'_>) {
        self.status = Some(NamespaceStatus {
            phase: Some("Active".into()),
            conditions: None,
        });
    }
}

impl Rules for Secret {
    fn admit(&mut self, _: Option<&Self>, _: &mut Review<'_>) {
        self.type_.get_or_insert_with(|| "Opaque".into());
        for (key, text) in self.string_data.take().into_iter().flatten() {
            self.data
                .get_or_insert_default()
                .insert(key, ByteString(text.into_bytes()));
        }
    }
}
