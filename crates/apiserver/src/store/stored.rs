//! One version of an object.

use bytes::Bytes;
use fleetyard_api::{Key, Revision, StringMap, kind::Kind};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde::Deserialize;
use serde_json::Value;

use super::Address;

pub struct Stored {
    pub kind: Kind,
    pub key: Key,
    pub revision: Revision,
    pub uid: Box<str>,
    pub meta: Metadata,
    /// The whole object, as it is served.
    pub json: Bytes,
}

/// The metadata that selectors and garbage collection read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub labels: Option<StringMap>,
    pub owner_references: Vec<OwnerReference>,
    pub finalizers: Vec<String>,
    pub deletion_timestamp: Option<String>,
}

impl Stored {
    /// The caller has parsed `json` into `object` already.
    pub(super) fn new(kind: Kind, object: &Value, json: Bytes) -> Result<Self, serde_json::Error> {
        let text = |field: &str| object["metadata"][field].as_str().unwrap_or_default();
        Ok(Self {
            kind,
            key: Key::new(text("namespace"), text("name")),
            revision: text("resourceVersion").parse().unwrap_or(0),
            uid: text("uid").into(),
            meta: Metadata::deserialize(&object["metadata"])?,
            json,
        })
    }

    /// Makes `object` the version `revision` of what is at the address.
    pub(super) fn at_revision(
        (kind, key): Address,
        mut object: Value,
        revision: Revision,
    ) -> Result<Self, serde_json::Error> {
        object["metadata"]["resourceVersion"] = revision.to_string().into();
        // A copy has no spare capacity, and this is kept for a long time.
        let json = Bytes::copy_from_slice(&serde_json::to_vec(&object)?);
        Ok(Self {
            key,
            ..Self::new(kind, &object, json)?
        })
    }

    pub fn address(&self) -> Address {
        (self.kind, self.key.clone())
    }

    pub fn value(&self) -> Value {
        serde_json::from_slice(&self.json).unwrap_or_default()
    }

    pub fn is_deleting(&self) -> bool {
        self.meta.deletion_timestamp.is_some()
    }

    /// Whether it is being deleted and `finalizer` holds it.
    pub fn awaits(&self, finalizer: &str) -> bool {
        self.is_deleting() && self.meta.finalizers.iter().any(|held| held == finalizer)
    }
}
