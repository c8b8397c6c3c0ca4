//! Copying the store, and mending one that was restored from a copy.

use fleetyard_api::{
    GameServer, Key, Meta,
    kind::Kind,
    names,
    status::{self, Refusal},
};
use serde_json::json;

use crate::{
    ApiServer, Batch,
    request::Call,
    store::{Write, record_name},
    write,
};

impl ApiServer {
    /// Everything that is stored, at one moment, as the commit that would fill an empty disk with it.
    pub fn snapshot(&self) -> Batch {
        let state = self.store.lock();
        let lasting = Kind::ALL.into_iter().filter(|kind| *kind != Kind::Event);
        let objects: Vec<_> = lasting
            .flat_map(|kind| state.scan(kind, ""))
            .cloned()
            .collect();
        let revision_limit = Some(state.revision);
        drop(state);
        let records = objects.iter().map(|stored| {
            (
                record_name(stored.kind, &stored.key),
                Some(stored.json.clone()),
            )
        });
        Batch {
            records: records.collect(),
            revision_limit,
        }
    }

    /// Stores a running server as its sidecar knows it, if the store has only an earlier version or none.
    /// Returns whether it did.
    pub async fn reinstate(&self, mut server: GameServer) -> Result<bool, Refusal> {
        let (kind, key) = (Kind::GameServer, server.key());
        let stored = self.store.get(kind, &key);
        let is_known = stored.as_ref().map_or(server.is_deleting(), |stored| {
            stored.revision >= server.revision()
        });
        if is_known {
            return Ok(false);
        }
        write::ensure_namespace(self, &key.namespace).await?;
        // An object whose owners are gone would be collected, and its match with it.
        if !server
            .metadata
            .owner_references
            .iter()
            .flatten()
            .all(|owner| {
                Kind::find(&owner.api_version, &owner.kind)
                    .is_none_or(|kind| self.is_live(kind, &key.sibling(&owner.name), &owner.uid))
            })
        {
            server.metadata.owner_references = None;
            server
                .metadata
                .annotations
                .get_or_insert_default()
                .insert(names::STRANDED.into(), "true".into());
        }
        let replaces = stored.map(|stored| stored.revision);
        let call = Call::internal(kind, key.clone());
        let written = write::commit(
            self,
            &call,
            Write {
                kind,
                key: key.clone(),
                replaces,
                object: json!(server),
                remove: false,
            },
        )
        .await?;
        written
            .map(|_| true)
            .ok_or_else(|| status::conflict(kind, &key.name))
    }

    fn is_live(&self, kind: Kind, key: &Key, uid: &str) -> bool {
        self.store
            .get(kind, key)
            .is_some_and(|found| *found.uid == *uid && !found.is_deleting())
    }
}
