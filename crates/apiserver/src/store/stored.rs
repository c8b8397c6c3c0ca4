//! One version of an object, and what it is made from.

use std::sync::Arc;

use bytes::Bytes;
use fleetyard_api::{Key, Revision, StringMap, kind::Kind};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde::Deserialize;
use serde_json::Value;

use super::{Address, packed::Packed};

/// Stands in a [`Draft`]'s text where its version will go. No JSON holds this byte.
pub const VERSION_HOLE: &str = "\0";

pub struct Stored {
    pub kind: Kind,
    pub key: Key,
    pub revision: Revision,
    pub uid: Arc<str>,
    pub meta: Arc<Metadata>,
    pub json: Packed,
}

/// The metadata that selectors and garbage collection read. A set's servers can share one.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub labels: Option<StringMap>,
    pub owner_references: Vec<OwnerReference>,
    pub finalizers: Vec<String>,
    pub deletion_timestamp: Option<String>,
}

/// An object that has yet to be given its version.
pub enum Draft {
    Parsed(Value),
    /// The text has a [`VERSION_HOLE`].
    Text {
        json: Vec<u8>,
        uid: Arc<str>,
        meta: Arc<Metadata>,
    },
}

impl Stored {
    pub(super) fn new(kind: Kind, object: &Value, json: Bytes) -> Result<Self, serde_json::Error> {
        let text = |field: &str| object["metadata"][field].as_str().unwrap_or_default();
        Ok(Self {
            kind,
            key: Key::new(text("namespace"), text("name")),
            revision: text("resourceVersion").parse().unwrap_or(0),
            uid: text("uid").into(),
            meta: Arc::new(Metadata::deserialize(&object["metadata"])?),
            json: Packed::whole(json),
        })
    }

    pub(super) fn from_draft(
        (kind, key): Address,
        draft: Draft,
        revision: Revision,
    ) -> Result<Self, serde_json::Error> {
        match draft {
            Draft::Parsed(mut object) => {
                object["metadata"]["resourceVersion"] = revision.to_string().into();
                let json = Bytes::copy_from_slice(&serde_json::to_vec(&object)?);
                Ok(Self { key, ..Self::new(kind, &object, json)? })
            }
            Draft::Text { json, uid, meta } => {
                let around: Vec<_> = json.splitn(2, |byte| [*byte] == VERSION_HOLE.as_bytes()).collect();
                let json = Bytes::from(around.join(format!("\"{revision}\"").as_bytes()).into_boxed_slice());
                Ok(Self { kind, key, revision, uid, meta, json: Packed::whole(json) })
            }
        }
    }

    /// Keeps one copy of the metadata and the text that it has in common with one of the `others`.
    pub(super) fn sharing<'a>(
        mut self,
        mut others: impl Iterator<Item = &'a Arc<Self>> + Clone,
    ) -> Arc<Self> {
        if let Some(json) = others.clone().find_map(|other| self.json.modelled_on(&other.json)) {
            self.json = json;
        }
        if let Some(twin) =
            others.find(|other| Arc::ptr_eq(&other.meta, &self.meta) || other.meta == self.meta)
        {
            self.meta = twin.meta.clone();
        }
        Arc::new(self)
    }

    pub fn address(&self) -> Address {
        (self.kind, self.key.clone())
    }

    pub fn value(&self) -> Value {
        serde_json::from_slice(&self.json.text()).unwrap_or_default()
    }

    pub fn is_deleting(&self) -> bool {
        self.meta.deletion_timestamp.is_some()
    }

    /// Whether it is being deleted and `finalizer` holds it.
    pub fn awaits(&self, finalizer: &str) -> bool {
        self.is_deleting() && self.meta.finalizers.iter().any(|held| held == finalizer)
    }
}
