//! Garbage collection: objects whose owners or namespace are gone, and deletions that wait for them.

use std::{sync::Arc, time::Duration};

use fleetyard_api::{Key, kind::Kind, names, status::Refusal};
use futures::future::join_all;
use serde_json::{Value, json};

use crate::{
    ApiServer,
    request::Call,
    store::{Address, State, Stored},
    write::{self, DeleteOptions, FOREGROUND, NAMESPACE_CONTENT, ORPHAN},
};

const AT_ONCE: usize = 256;

enum Task {
    Delete {
        object: Arc<Stored>,
        foreground: bool,
    },
    Disown {
        object: Arc<Stored>,
        owner: String,
    },
    Release {
        object: Arc<Stored>,
        finalizer: &'static str,
    },
}

pub async fn run(server: ApiServer) {
    loop {
        let (to_collect, tasks) = {
            let mut state = server.store.lock();
            let to_collect: Vec<Address> = std::iter::from_fn(|| state.to_collect.pop_first())
                .take(AT_ONCE)
                .collect();
            let present = to_collect
                .iter()
                .filter_map(|(kind, key)| state.get(*kind, key));
            let tasks: Vec<Task> = present
                .flat_map(|object| tasks_for(&state, object))
                .collect();
            (to_collect, tasks)
        };
        if to_collect.is_empty() {
            server.store.collector_wakeup.notified().await;
            continue;
        }
        let outcomes = join_all(tasks.iter().map(|task| carry_out(&server, task))).await;
        if !outcomes.is_empty() {
            server.store.lock().to_collect.extend(to_collect);
        }
        if outcomes.iter().any(|outcome| {
            outcome
                .as_ref()
                .is_err_and(|refusal| !matches!(refusal.code, 404 | 409))
        }) {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        tokio::task::yield_now().await;
    }
}

fn tasks_for(state: &State, object: &Arc<Stored>) -> Vec<Task> {
    let release = |finalizer| {
        vec![Task::Release {
            object: object.clone(),
            finalizer,
        }]
    };
    let has_dependents = state.dependents_of(object).next().is_some();

    if object.kind == Kind::Namespace && object.awaits(NAMESPACE_CONTENT) {
        let mut content = Kind::ALL
            .into_iter()
            .flat_map(|kind| state.scan(kind, &object.key.name))
            .peekable();
        if content.peek().is_none() {
            return release(NAMESPACE_CONTENT);
        }
        let remaining = content.filter(|object| !object.is_deleting()).take(AT_ONCE);
        return remaining
            .map(|object| Task::Delete {
                object: object.clone(),
                foreground: false,
            })
            .collect();
    }
    if object.awaits(ORPHAN) && has_dependents {
        let disown = |dependent: &Arc<Stored>| Task::Disown {
            object: dependent.clone(),
            owner: object.uid.to_string(),
        };
        return state
            .dependents_of(object)
            .take(AT_ONCE)
            .map(disown)
            .collect();
    }
    if let Some(finalizer) = [ORPHAN, FOREGROUND]
        .into_iter()
        .find(|finalizer| object.awaits(finalizer) && !has_dependents)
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
                let found = state
                    .get(kind, &key)
                    .filter(|found| *found.uid == *owner.uid);
                foreground |= found.is_some();
                found.is_none_or(|found| found.awaits(FOREGROUND))
            })
        });
    let is_homeless = object.kind.is_namespaced()
        && state
            .get(Kind::Namespace, &Key::new("", &object.key.namespace))
            .is_none_or(|home| home.is_deleting());
    let delete = Task::Delete {
        object: object.clone(),
        foreground: foreground && has_dependents,
    };
    // In a cluster an admission policy does the same.
    let labels = object.meta.labels.as_ref();
    let is_draining = object.kind == Kind::GameServerSet
        && labels.is_some_and(|labels| labels.contains_key(names::DRAINS_LABEL));
    if (is_abandoned && !is_draining) || is_homeless {
        vec![delete]
    } else {
        Vec::new()
    }
}

async fn carry_out(server: &ApiServer, task: &Task) -> Result<(), Refusal> {
    let (Task::Delete { object, .. } | Task::Disown { object, .. } | Task::Release { object, .. }) =
        task;
    let call = Call::internal(object.kind, object.key.clone());
    let version = object.revision.to_string();
    let (field, unwanted): (&str, &(dyn Fn(&Value) -> bool + Sync)) = match task {
        Task::Delete { foreground, .. } => {
            let propagation_policy = foreground.then(|| "Foreground".into());
            let options = DeleteOptions {
                propagation_policy,
                preconditions: json!({"resourceVersion": version}),
                dry_run: None,
            };
            return write::delete(server, &call, &options).await.map(drop);
        }
        Task::Disown { owner, .. } => ("ownerReferences", &move |reference| {
            reference["uid"] == *owner
        }),
        Task::Release { finalizer, .. } => ("finalizers", &move |name| name == finalizer),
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
