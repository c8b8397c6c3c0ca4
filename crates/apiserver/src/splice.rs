//! A shortcut for the commonest write: the controller's patch of a server's status, labels and annotations.
//!
//! It has the outcome of [`write::update`], which takes whatever is not plain, and it parses only what changes.

use std::{borrow::Borrow, sync::Arc};

use bytes::Bytes;
use fleetyard_api::{
    kind::Kind,
    merge_patch::{Fields, Json},
    status::Refusal,
};
use serde::de::DeserializeOwned;

use crate::{
    ApiServer, Identity,
    request::{Call, Part},
    store::{Draft, Metadata, Stored, VERSION_HOLE, Write},
    write,
};

/// The new version, or `None` if the shortcut does not apply and nothing was written.
pub async fn merge(server: &ApiServer, call: &Call, patch: &[u8]) -> Result<Option<Bytes>, Refusal> {
    let is_plain = call.identity == Identity::Controller
        && (call.kind, call.part) == (Kind::GameServer, Part::Whole)
        && !call.is_dry_run();
    let stored = server.store.get(call.kind, &call.key).filter(|stored| is_plain && !stored.is_deleting());
    let Some((draft, stored)) = stored.and_then(|stored| Some((draft(&stored, patch)?, stored))) else {
        return Ok(None);
    };
    let write = Write {
        kind: call.kind,
        key: call.key.clone(),
        replaces: Some(stored.revision),
        draft,
        remove: false,
    };
    write::commit(server, call, write).await
}

fn draft(stored: &Stored, patch: &[u8]) -> Option<Draft> {
    // A watch sends each object as one line.
    let mut patch = Json::Text(str::from_utf8(patch).ok().filter(|text| !text.contains('\n'))?);
    let parts = within(&mut patch, &["metadata", "status"])?;
    let (mut metadata, status) = (parts.remove("metadata")?, parts.remove("status"));
    let changes = within(&mut metadata, &["annotations", "labels", "resourceVersion"])?;
    if read::<String>(&changes.remove("resourceVersion")?)? != stored.revision.to_string() {
        return None;
    }
    let has_labels = changes.contains_key("labels");

    let json = stored.json.text();
    let mut object = Json::Text(str::from_utf8(&json).ok()?);
    let has_new_status = match status {
        Some(mut status) => status.fields().is_some().then_some(object.field("status")?)?.merge(status),
        None => false,
    };
    let new = object.field("metadata")?;
    if !(new.merge(metadata) || has_new_status) {
        return None;
    }

    let mut meta = stored.meta.clone();
    if has_labels {
        let labels = new.field("labels").map_or(Some(None), |labels| read(labels))?;
        meta = Arc::new(Metadata { labels, ..Metadata::clone(&meta) });
    }
    let generation = (read::<i64>(new.field("generation")?)? + i64::from(has_new_status)).to_string();
    new.fields()?.extend([
        ("generation".into(), Json::Text(&generation)),
        ("resourceVersion".into(), Json::Text(VERSION_HOLE)),
    ]);
    Some(Draft::Text { json: object.to_vec(), uid: stored.uid.clone(), meta })
}

/// The object's fields, if it has none but the `allowed`.
fn within<'a, 'b>(object: &'a mut Json<'b>, allowed: &[&str]) -> Option<&'a mut Fields<'b>> {
    object.fields().filter(|fields| fields.keys().all(|name| allowed.contains(&name.borrow())))
}

fn read<T: DeserializeOwned>(json: &Json<'_>) -> Option<T> {
    match json {
        Json::Text(text) => serde_json::from_str(text).ok(),
        Json::Object(_) => serde_json::from_slice(&json.to_vec()).ok(),
    }
}

#[cfg(test)]
mod tests {
    use fleetyard_api::{Key, ambient::Ambient, features::Features};
    use serde_json::{Value, from_slice, json};

    use super::*;
    use crate::MemoryDisk;

    /// A new API with one server, and the call that names it.
    async fn one_server() -> (ApiServer, Call) {
        let (server, storage) = ApiServer::open(
            MemoryDisk::default(),
            Ambient::new(|| jiff::Timestamp::UNIX_EPOCH, 1),
            Arc::new(Features::ALL),
        )
        .unwrap();
        tokio::spawn(storage);
        server.prepare().await.unwrap();
        let object = json!({
            "metadata": {"name": "a", "labels": {"map": "dust"}, "finalizers": ["held"]},
            "spec": {"unknown": [null, {"b": 1}]},
            "status": {"state": "Ready", "players": null, "lists": {"q\"": {"values": ["x"]}}},
        });
        let call = |name| Call::internal(Kind::GameServer, Key::new("default", name));
        write::create(&server, &call(""), object).await.unwrap();
        (server, call("a"))
    }

    /// All that is stored, less what differs between two APIs.
    fn outcome(server: &ApiServer, call: &Call) -> (Value, u64, Option<fleetyard_api::StringMap>) {
        let stored = server.store.get(call.kind, &call.key).unwrap();
        let mut object = stored.value();
        assert_eq!(object["metadata"]["uid"].take(), *stored.uid);
        object["metadata"]["creationTimestamp"].take();
        (object, stored.revision, stored.meta.labels.clone())
    }

    #[tokio::test]
    async fn the_shortcut_stores_what_the_long_way_does() {
        let metadata = [
            json!({}),
            json!({"labels": null}),
            json!({"labels": {"map": null, "mode": "duel"}}),
            json!({"annotations": {"resourceVersion": "\0\n\"", "absent": null}}),
        ];
        let statuses = [
            json!({"state": "Allocated", "players": {"ids": null, "count": 1}}),
            json!({"lists": {"q\"": {"values": []}}}),
            json!({"players": null}),
            json!({"state": "Ready"}),
        ];
        let mut taken = 0;
        for (metadata, status) in
            metadata.iter().flat_map(|one| statuses.iter().map(move |other| (one, other)))
        {
            let ((short, call), (long, _)) = (one_server().await, one_server().await);
            let (before, mut patch) =
                (outcome(&short, &call), json!({"metadata": metadata, "status": status}));
            patch["metadata"]["resourceVersion"] = before.1.to_string().into();
            let edit = |mut object| {
                json_patch::merge(&mut object, &patch);
                Ok(object)
            };
            write::update(&long, &call, edit).await.unwrap();
            let reply = merge(&short, &call, patch.to_string().as_bytes()).await.unwrap();
            assert_eq!(outcome(&short, &call), outcome(&long, &call), "{patch}");
            if let Some(reply) = reply {
                taken += 1;
                assert_eq!(
                    from_slice::<Value>(&reply).unwrap(),
                    short.store.get(call.kind, &call.key).unwrap().value()
                );
            }
        }
        assert_eq!(taken, 15, "all but the patch that changes nothing");
    }

    #[tokio::test]
    async fn whatever_has_rules_of_its_own_goes_the_long_way() {
        let (server, call) = one_server().await;
        let plain = |version: u64| json!({"metadata": {"resourceVersion": version.to_string()}, "status": {"state": "Shutdown"}});
        let is_left = async |call: &Call, patch: String| {
            merge(&server, call, patch.as_bytes()).await.unwrap().is_none()
        };
        let version = outcome(&server, &call).1;
        for extra in [
            json!({"spec": {"ports": []}}),
            json!({"status": 1}),
            json!({"metadata": {"finalizers": []}}),
            json!({"metadata": {"labels": {"number": 1}}}),
            json!({"metadata": {"resourceVersion": null}}),
            plain(version - 1),
        ] {
            let mut patch = plain(version);
            json_patch::merge(&mut patch, &extra);
            assert!(is_left(&call, patch.to_string()).await, "{patch}");
        }
        assert!(is_left(&call, format!("{:#}", plain(version))).await);
        let (mut by_user, mut dry_run) = [(); 2].map(|()| Call::internal(call.kind, call.key.clone())).into();
        (by_user.identity, dry_run.options.dry_run) = (Identity::Administrator, Some("All".into()));
        for call in [by_user, dry_run] {
            assert!(is_left(&call, plain(version).to_string()).await);
        }
        write::delete(&server, &call, &Default::default()).await.unwrap();
        assert!(is_left(&call, plain(outcome(&server, &call).1).to_string()).await);
    }
}
