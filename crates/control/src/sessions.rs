//! Allocation by session: all requests for one session of a build get the same server.

use std::{collections::BTreeSet, ops::ControlFlow, time::Duration};

use fleetyard_api::{AllocationSpec, AllocationState, AllocationStatus, Key, ServerSelector, names, options};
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

/// The session is in the annotations of `spec`, which gets its selector here.
pub async fn allocate(context: &Context, build_id: &str, mut spec: AllocationSpec) -> Answer {
    let _slot = context.allocation_slots.try_acquire().map_err(|_| AllocationError::Overloaded)?;
    let (began, wait) = (Instant::now(), spec.wait());
    let builds = builds_with(&context.cache.lock(), build_id)?;
    let id = spec.metadata.annotations.get(options::SESSION_ID.key()).map_or("", String::as_str);
    let turn = match repeats::begin(context, Identity::session(build_id, id), Some(began + wait)).await {
        ControlFlow::Continue(turn) => turn,
        ControlFlow::Break(answer) => return answer,
    };

    let mut selector = ServerSelector::default();
    selector.labels.match_labels = Some([(names::BUILD_ID_LABEL.into(), build_id.into())].into());
    spec.selectors = vec![selector];
    for build in &builds {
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
fn builds_with(cache: &Cache, id: &str) -> Result<BTreeSet<Key>, AllocationError> {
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
    let all: BTreeSet<_> = builds.chain(fleets.map(|(key, _)| key)).cloned().collect();
    if all.is_empty() { Err(AllocationError::NoBuild(id.into())) } else { Ok(all) }
}
