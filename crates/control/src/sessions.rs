//! Allocation by session: all requests for one session of a build get the same server.

use std::{collections::BTreeSet, ops::ControlFlow, time::Duration};

use fleetyard_api::{
    AllocationSpec, AllocationState, AllocationStatus, Key, Reach, ServerSelector, names, options,
};
use tokio::time::Instant;

use crate::{
    AllocationError, BuildEvent,
    allocator::{
        self, Answer, Nodes, Request,
        repeats::{self, Identity},
    },
    cache::Cache,
    context::Context,
};

/// A build beyond the caller's `reach` does not exist for it.
pub async fn allocate(context: &Context, build_id: &str, reach: &Reach, spec: AllocationSpec) -> Answer {
    let all = builds_with(&context.cache.lock(), build_id);
    let (builds, beyond): (BTreeSet<_>, BTreeSet<_>) =
        all.into_iter().partition(|key| reach.covers(&key.namespace));
    if builds.is_empty() {
        return Err(AllocationError::NoBuild(build_id.into()));
    }
    let answer = take_from(context, &builds, build_id, spec).await?;
    // A session is known by its build's id alone, so a repeat can find another namespace's server.
    let holds_it =
        |build: &Key| context.cache.lock().servers.get(&build.sibling(&answer.game_server_name)).is_some();
    if beyond.iter().any(holds_it) && !builds.iter().any(holds_it) {
        return Err(AllocationError::NoBuild(build_id.into()));
    }
    Ok(answer)
}

/// The session is in the annotations of `spec`, which gets its selector here.
async fn take_from(
    context: &Context,
    builds: &BTreeSet<Key>,
    build_id: &str,
    mut spec: AllocationSpec,
) -> Answer {
    let _slot = context.allocation_slots.try_acquire().map_err(|_| AllocationError::Overloaded)?;
    let (began, wait) = (Instant::now(), spec.wait());

    let id = spec.metadata.annotations.get(options::SESSION_ID.key()).map_or("", String::as_str);
    let turn = match repeats::begin(context, Identity::session(build_id, id), Some(began + wait)).await {
        ControlFlow::Continue(turn) => turn,
        ControlFlow::Break(answer) => return answer,
    };

    let mut selector = ServerSelector::default();
    selector.labels.match_labels = Some([(names::BUILD_ID_LABEL.into(), build_id.into())].into());
    spec.selectors = vec![selector];
    for build in builds {
        let (mut spec, is_last) = (spec.clone(), builds.last() == Some(build));
        spec.limit_wait(if is_last { wait.saturating_sub(began.elapsed()) } else { Duration::ZERO });
        let mut request = Request::new(&build.namespace, spec, Nodes::Youngest);
        request.turns.push(turn.clone());

        let (answer, attempts) = allocator::take(context, request).await;
        let event = match answer.as_ref().map(|status| status.state) {
            Ok(AllocationState::Allocated) => BuildEvent::Allocated,
            Ok(AllocationState::UnAllocated) => BuildEvent::NoServer,
            _ => BuildEvent::AllocationFailed,
        };
        context.cache.lock().note_build(build, |activity| {
            activity.count(event, 1);
            activity.count(BuildEvent::AllocationRetried, attempts - 1);
            activity.latest.insert(event, began.elapsed().as_millis() as i64);
        });
        if event != BuildEvent::NoServer {
            return answer;
        }
    }
    Ok(AllocationStatus::empty(AllocationState::UnAllocated))
}

/// An id is unique only within a namespace. A Fleet can stand in for a build by labelling its servers.
fn builds_with(cache: &Cache, id: &str) -> BTreeSet<Key> {
    let builds = cache.builds.iter().filter(|(_, build)| build.spec.build_id == id).map(|(key, _)| key);
    let fleets = cache.fleets.iter().filter(|(_, fleet)| {
        fleet
            .spec
            .template
            .metadata
            .labels
            .iter()
            .flatten()
            .any(|(key, value)| key == names::BUILD_ID_LABEL && value == id)
    });
    builds.chain(fleets.map(|(key, _)| key)).cloned().collect()
}
