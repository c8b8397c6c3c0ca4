//! Makes the writes of the allocator's claims.
//!
//! Each claim has a task apart from its callers, so one who hangs up cannot abandon a write half-way.

use std::{sync::Arc, time::Duration};

use fleetyard_api::{
    Key, Meta, State,
    matches::{Match, Origin},
    names,
};
use fleetyard_client::{Backoff, Failure};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep},
};

use crate::{
    allocator::{Write, WriteOutcome},
    context::Context,
};

/// How often a write with no clear outcome is looked into before the caller is told so.
const INQUIRIES: u32 = 5;
const PAUSE_WHILE_UNREACHABLE: Duration = Duration::from_millis(500);

/// Starts a task for each server that is `claimed`, until dropped.
pub async fn run(context: &Arc<Context>, claimed: &mut mpsc::UnboundedReceiver<Key>) {
    while let Some(server) = claimed.recv().await {
        tokio::spawn(write_claim(context.clone(), server));
    }
}

async fn write_claim(context: Arc<Context>, server: Key) {
    let mut last_outcome = None;
    while let Some(write) =
        context.with_allocator(|allocator, index| allocator.step(index, &server, last_outcome))
    {
        let outcome = store(&context, &write).await;
        match outcome {
            WriteOutcome::Stored => {
                for error in &write.action_errors {
                    context
                        .events
                        .warn(&*write.next, error.reason(), error.to_string());
                }
            }
            // Its requests will choose again, and must not do so in a tight loop.
            WriteOutcome::Unreachable(_) if Instant::now() < write.deadline => {
                sleep(PAUSE_WHILE_UNREACHABLE).await
            }
            _ => {}
        }
        last_outcome = Some(outcome);
    }
}

async fn store(context: &Context, write: &Write) -> WriteOutcome {
    match context.change(&*write.base, &write.next).await {
        Ok(()) => WriteOutcome::Stored,
        Err(failure) if failure.is_stale() => WriteOutcome::Raced,
        Err(Failure::Refused(status)) if status.code == 429 => {
            WriteOutcome::Unreachable(status.message)
        }
        Err(Failure::Refused(status)) => WriteOutcome::Refused(status.message),
        Err(Failure::Unsent(cause)) => WriteOutcome::Unreachable(cause),
        Err(Failure::Unknown { cause, .. }) => inquire(context, write, cause).await,
    }
}

/// Finds out whether a write was stored, by the stamp that no other allocation has.
async fn inquire(context: &Context, write: &Write, mut doubt: String) -> WriteOutcome {
    let Write { base, next, .. } = write;
    let earlier_stamp = base.annotation(names::LAST_ALLOCATED);
    let our_stamp = next.annotation(names::LAST_ALLOCATED);
    let mut backoff = Backoff::new(Duration::from_millis(50), Duration::from_secs(1));
    for _ in 0..INQUIRIES {
        let attempt = match context.refresh(&**base).await {
            // The match may have been played there and have ended, and must not begin again under its key.
            Ok(None) if begins_named_match(write) => break,
            Ok(None) => return WriteOutcome::Raced,
            Ok(Some(found)) if found.annotation(names::LAST_ALLOCATED) == our_stamp => {
                return WriteOutcome::Stored;
            }
            // The first write may still be on its way. Both carry one version, so only one can land.
            Ok(Some(found)) if found.revision() == base.revision() => {
                context.change(&**base, next).await
            }
            Ok(Some(found))
                if found.run() == base.run()
                    && found.annotation(names::LAST_ALLOCATED) == earlier_stamp =>
            {
                return WriteOutcome::Raced;
            }
            // Another allocation has landed, either instead of ours or on top of it.
            Ok(Some(_)) => break,
            Err(failure) => Err(failure),
        };
        match attempt {
            Ok(()) => return WriteOutcome::Stored,
            Err(failure) => doubt = failure.to_string(),
        }
        backoff.pause().await;
    }
    WriteOutcome::Unsettled(doubt)
}

/// Whether the write begins a match of the Matches API, whose key stays the same when it chooses again.
fn begins_named_match(Write { base, next, .. }: &Write) -> bool {
    base.state() != State::Allocated
        && Match::of(next).is_some_and(|found| found.terms.origin != Origin::Allocation)
}
