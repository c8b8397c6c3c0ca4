//! Naming objects, and reading their metadata without unwrapping options.

use std::fmt;

use k8s_openapi::{
    Metadata,
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference},
};
use smol_str::SmolStr;

/// An object's namespace and name. Cheap to clone; sorts by namespace, then name.
/// Short names are inline, so a search among many keys follows no pointers.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: SmolStr,
    pub name: SmolStr,
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self {
            namespace: namespace.into(),
            name: name.into(),
        }
    }

    /// Another name in the same namespace.
    pub fn sibling(&self, name: &str) -> Self {
        Self {
            namespace: self.namespace.clone(),
            name: name.into(),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// A `resourceVersion`. Within one kind, a later write has a larger one.
pub type Revision = u64;

/// Metadata accessors in which an absent value reads as an empty one.
pub trait Meta: Metadata<Ty = ObjectMeta> {
    fn name(&self) -> &str {
        self.metadata().name.as_deref().unwrap_or_default()
    }

    fn namespace(&self) -> &str {
        self.metadata().namespace.as_deref().unwrap_or_default()
    }

    fn key(&self) -> Key {
        Key::new(self.namespace(), self.name())
    }

    fn uid(&self) -> &str {
        self.metadata().uid.as_deref().unwrap_or_default()
    }

    fn revision(&self) -> Revision {
        self.metadata()
            .resource_version
            .as_deref()
            .and_then(|text| text.parse().ok())
            .unwrap_or(0)
    }

    fn label(&self, key: &str) -> Option<&str> {
        self.metadata()
            .labels
            .as_ref()?
            .get(key)
            .map(String::as_str)
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata()
            .annotations
            .as_ref()?
            .get(key)
            .map(String::as_str)
    }

    fn is_deleting(&self) -> bool {
        self.metadata().deletion_timestamp.is_some()
    }

    fn has_finalizer(&self, name: &str) -> bool {
        self.metadata()
            .finalizers
            .iter()
            .flatten()
            .any(|held| held == name)
    }

    /// The owner that manages this object, if it is a `K`.
    fn controller<K: k8s_openapi::Resource>(&self) -> Option<&OwnerReference> {
        let mut owners = self.metadata().owner_references.iter().flatten();
        owners.find(|owner| {
            owner.controller == Some(true)
                && owner.kind == K::KIND
                && owner.api_version == K::API_VERSION
        })
    }

    /// The reference that makes this object the manager of another.
    fn as_controller(&self) -> OwnerReference {
        OwnerReference {
            api_version: Self::API_VERSION.into(),
            kind: Self::KIND.into(),
            name: self.name().into(),
            uid: self.uid().into(),
            controller: Some(true),
            block_owner_deletion: Some(true),
        }
    }
}

impl<K: Metadata<Ty = ObjectMeta>> Meta for K {}
