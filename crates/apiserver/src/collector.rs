//! Garbage collection: objects whose owners or namespace are gone, and deletions that wait for them.

use std::{sync::Arc, time::Duration};

use fleetyard_api::{Key, kind::Kind, status::Refusal};
use futures::future::join_all;
use serde_json::{Value, json};

use crate::{
    ApiServer,
    request::Call,
    store::{Address, State, Stored},
    write::{self, DeleteOptions},
};

pub const FOREGROUND: &str = "foregroundDeletion";
pub const ORPHAN: &str = "orphan";
pub const NAMESPACE_CONTENT: &str = "kubernetes";

const AT_ONCE: usize = 256;

enum Chore {
    Delete { object: Arc<Stored>, foreground: bool },
    Disown { object: Arc<Stored>, owner: String },
    Release { object: Arc<Stored>, finalizer: &'static str },
}

pub async fn run(server: ApiServer) {
    loop {
        let (suspects, chores) = {
            let mut state = server.store.lock();
            let suspects: Vec<Address> =
                std::iter::from_fn(|| state.suspects.pop_first()).take(AT_ONCE).collect();
            let present = suspects.iter().filter_map(|(kind, key)| state.get(*kind, key));
            let chores: Vec<Chore> = present.flat_map(|object| chores_for(&state, object)).collect();
            (suspects, chores)
        };
        if suspects.is_empty() {
            server.store.suspicion.notified().await;
            continue;
        }
        let outcomes = join_all(chores.iter().map(|chore| carry_out(&server, chore))).await;
        if !outcomes.is_empty() {
            server.store.lock().suspects.extend(suspects);
        }
        if outcomes
            .iter()
            .any(|outcome| outcome.as_ref().is_err_and(|refusal| !matches!(refusal.code, 404 | 409)))
        {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        tokio::task::yield_now().await;
    }
}

fn chores_for(state: &State, object: &Arc<Stored>) -> Vec<Chore> {
    let release = |finalizer| vec![Chore::Release { object: object.clone(), finalizer }];
    let has_dependents = state.dependents_of(object).next().is_some();

    if object.kind == Kind::Namespace && object.awaits(NAMESPACE_CONTENT) {
        let mut content =
            Kind::ALL.into_iter().flat_map(|kind| state.scan(kind, &object.key.name)).peekable();
        if content.peek().is_none() {
            return release(NAMESPACE_CONTENT);
        }
        let remaining = content.filter(|object| !object.is_deleting()).take(AT_ONCE);
        return remaining.map(|object| Chore::Delete { object: object.clone(), foreground: false }).collect();
    }
    if object.awaits(ORPHAN) && has_dependents {
        let disown = |dependent: &Arc<Stored>| Chore::Disown {
            object: dependent.clone(),
            owner: object.uid.to_string(),
        };
        return state.dependents_of(object).take(AT_ONCE).map(disown).collect();
    }
    if let Some(finalizer) =
        [ORPHAN, FOREGROUND].into_iter().find(|finalizer| object.awaits(finalizer) && !has_dependents)
    {
        return release(finalizer);
    }
    if object.is_deleting() {
        return Vec::new();
    }

    let mut foreground = false;
    let owners = &object.meta.owner_references;
    // An owner of a kind that is not kept here cannot be shown to be gone.
    let is_abandoned = !owners.is_empty()
        && owners.iter().all(|owner| {
            State::address_of_owner(object, owner).is_some_and(|(kind, key)| {
                let found = state.get(kind, &key).filter(|found| *found.uid == *owner.uid);
                foreground |= found.is_some();
                found.is_none_or(|found| found.awaits(FOREGROUND))
            })
        });
    let is_homeless = object.kind.is_namespaced()
        && state
            .get(Kind::Namespace, &Key::new("", &object.key.namespace))
            .is_none_or(|home| home.is_deleting());
    let delete = Chore::Delete { object: object.clone(), foreground: foreground && has_dependents };
    if is_abandoned || is_homeless { vec![delete] } else { Vec::new() }
}

async fn carry_out(server: &ApiServer, chore: &Chore) -> Result<(), Refusal> {
    let (Chore::Delete { object, .. } | Chore::Disown { object, .. } | Chore::Release { object, .. }) = chore;
    let call = Call::internal(object.kind, object.key.clone());
    let version = object.revision.to_string();
    let (field, unwanted): (&str, &(dyn Fn(&Value) -> bool + Sync)) = match chore {
        Chore::Delete { foreground, .. } => {
            let propagation_policy = foreground.then(|| "Foreground".into());
            let options = DeleteOptions {
                propagation_policy,
                preconditions: json!({"resourceVersion": version}),
                dry_run: None,
            };
            return write::delete(server, &call, &options).await.map(drop);
        }
        Chore::Disown { owner, .. } => ("ownerReferences", &move |reference| reference["uid"] == *owner),
        Chore::Release { finalizer, .. } => ("finalizers", &move |name| name == finalizer),
    };
    let edit = |mut object: Value| {
        object["metadata"]["resourceVersion"] = version.clone().into();
        if let Some(entries) = object["metadata"][field].as_array_mut() {
            entries.retain(|entry| !unwanted(entry));
        }
        Ok(object)
    };
    write::update(server, &call, edit).await.map(drop)
}
