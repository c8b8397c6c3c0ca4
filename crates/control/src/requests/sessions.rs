//! Allocation by session: all requests for one session of a group get the same server.

use std::{collections::BTreeSet, time::Duration};

use fleetyard_api::{AllocationState, AllocationStatus, Key, Request, ServerSelector, Session};
use tokio::time::Instant;

use super::{Repeat, check_repeat, serve};
use crate::{
    allocator::{Allocation, AllocationError, Answer, IdempotencyKey, NodeOrder},
    context::Context,
};

/// A Fleet beyond the caller's reach does not exist for it.
pub async fn allocate(context: &Context, group: &str, request: Request) -> Answer {
    let all = context.index().fleets_in_group(group);
    let (fleets, beyond): (BTreeSet<_>, BTreeSet<_>) = all
        .into_iter()
        .partition(|fleet| request.reach.covers(&fleet.namespace));
    if fleets.is_empty() {
        return Err(AllocationError::NoGroup(group.into()));
    }
    let answer = allocate_from(context, &fleets, group, request).await?;

    // A session is known by its group alone, so a repeat can find another namespace's server.
    let holds_it = |fleet: &Key| {
        context
            .index()
            .servers
            .get(&fleet.sibling(&answer.game_server_name))
            .is_some()
    };
    if beyond.iter().any(holds_it) && !fleets.iter().any(holds_it) {
        return Err(AllocationError::NoGroup(group.into()));
    }
    Ok(answer)
}

/// Tries each Fleet's namespace in turn, and waits only in the last.
async fn allocate_from(
    context: &Context,
    fleets: &BTreeSet<Key>,
    group: &str,
    mut request: Request,
) -> Answer {
    let deadline = Instant::now() + request.wait;
    let key = IdempotencyKey::of_session(Session {
        group,
        id: request.session_id().unwrap_or_default(),
    });
    let guard = match check_repeat(context, key, deadline).await {
        Repeat::No(guard) => guard,
        Repeat::Answered(answer) => return *answer,
    };

    let mut selector = ServerSelector::default();
    selector.labels.match_labels = Some([(Session::GROUP_LABEL.into(), group.into())].into());
    request.spec.selectors = vec![selector];
    for fleet in fleets {
        let is_last = fleets.last() == Some(fleet);
        let wait = if is_last {
            deadline.duration_since(Instant::now())
        } else {
            Duration::ZERO
        };
        let allocation = Allocation {
            node_order: NodeOrder::Youngest,
            guards: vec![guard.clone()],
            ..Allocation::new(
                &fleet.namespace,
                Request {
                    wait,
                    ..request.clone()
                },
            )
        };
        let outcome = serve(context, allocation).await;
        context.owner.session_answered(fleet, &outcome);
        if !outcome
            .answer
            .as_ref()
            .is_ok_and(|status| status.state == AllocationState::UnAllocated)
        {
            return outcome.answer;
        }
    }
    Ok(AllocationStatus::empty(AllocationState::UnAllocated))
}
