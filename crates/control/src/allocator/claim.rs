//! Stores allocations.
//!
//! While a server is claimed the index shows it as it will be, so the next request neither takes the
//! same Ready server nor overlooks the seats left on a shared one. One task for each claim writes
//! whatever has gathered, apart from the callers: one who hangs up cannot abandon a write half-way.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use fleetyard_api::{AllocationStatus, GameServer, Key, Meta, MetadataPatch, names};
use fleetyard_client::{Backoff, Failure};
use fleetyard_plan::allocation::{self, ActionError};
use jiff::{SignedDuration, Timestamp};

use super::{AllocationError, Ticket, is_usable, offer, place, waiters};
use crate::{cache::Cache, context::Context};

/// How often a write with no clear outcome is looked into before the caller is told so.
const INQUIRIES: u32 = 5;
const PAUSE_WHILE_UNREACHABLE: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Claims {
    /// Each ticket with the position of the selector that chose the server.
    gathered: BTreeMap<Key, VecDeque<(Ticket, usize)>>,
    last_stamp: Timestamp,
}

impl Claims {
    pub fn covers(&self, key: &Key) -> bool {
        self.gathered.contains_key(key)
    }
}

/// The requests that one write will store.
struct Batch {
    base: Arc<GameServer>,
    next: Arc<GameServer>,
    /// Each with the server as its own actions left it.
    answers: Vec<(Ticket, AllocationStatus)>,
    action_errors: Vec<ActionError>,
}

/// `server` is as the index shows it.
pub(super) fn join(
    context: &Context,
    cache: &mut Cache,
    mut ticket: Ticket,
    selector: usize,
    server: &GameServer,
) {
    let (key, mut foreseen) = (server.key(), server.clone());
    allocation::apply(&ticket.request.spec, &mut foreseen, "");
    cache.candidates.put(&key, Some(&Arc::new(foreseen)));
    if !cache.claims.covers(&key)
        && let Some(context) = context.this.upgrade()
    {
        tokio::spawn(serve(context, key.clone()));
    }
    ticket.attempts += 1;
    cache.claims.gathered.entry(key).or_default().push_back((ticket, selector));
}

async fn serve(context: Arc<Context>, key: Key) {
    let (mut answers, mut outcome) = (Vec::new(), Ok(true));
    // A request may be answered early, but its turn must last until `advance` has settled its write.
    let mut _unsettled = Vec::new();
    while let Some(batch) = advance(&context, &key, answers, &outcome) {
        _unsettled = batch.answers.iter().map(|(ticket, _)| ticket.request.clone()).collect();
        outcome = commit(&context, &batch).await;
        if matches!(outcome, Ok(true)) {
            for error in &batch.action_errors {
                context.events.warn(&*batch.next, error.reason(), error.to_string());
            }
        }
        answers = batch.answers;
        if matches!(outcome, Err(AllocationError::Unreachable(_)))
            && answers.iter().any(|(ticket, _)| ticket.request.has_time_left())
        {
            tokio::time::sleep(PAUSE_WHILE_UNREACHABLE).await;
        }
    }
}

/// Settles the last write's requests by its `outcome`, and begins the next write or ends the claim.
fn advance(
    context: &Context,
    key: &Key,
    answers: Vec<(Ticket, AllocationStatus)>,
    outcome: &Result<bool, AllocationError>,
) -> Option<Batch> {
    let (cache, mut losers) = (&mut *context.cache.lock(), Vec::new());
    if matches!(outcome, Err(AllocationError::Unsettled(_))) {
        cache.holders.doubt();
    }
    for (ticket, status) in answers {
        match outcome {
            Ok(true) => ticket.answer(Ok(status)),
            Ok(false) => losers.push(ticket),
            // It keeps its place in line, and has lost no race.
            Err(AllocationError::Unreachable(_)) if ticket.request.has_time_left() => {
                losers.push(Ticket { attempts: 0, ..ticket })
            }
            Err(error) => ticket.answer(Err(error.clone())),
        }
    }

    let mut tickets = cache.claims.gathered.remove(key).unwrap_or_default();
    let base = cache.servers.get(key).cloned();
    let base = base.filter(|server| !tickets.is_empty() && is_usable(context, key, server));
    let batch =
        base.map(|base| gather(base, &next_stamp(context, &mut cache.claims), &mut tickets, &mut losers));
    let batch = batch.filter(|batch| !batch.answers.is_empty());
    if let Some(batch) = &batch {
        let mut foreseen = batch.next.clone();
        for (ticket, _) in &tickets {
            allocation::apply(&ticket.request.spec, Arc::make_mut(&mut foreseen), "");
        }
        cache.candidates.put(key, Some(&foreseen));
        cache.claims.gathered.insert(key.clone(), tickets);
    } else {
        cache.candidates.put(key, cache.servers.get(key));
        losers.extend(tickets.into_iter().map(|(ticket, _)| ticket));
    }

    for ticket in losers {
        place(context, cache, ticket);
    }
    offer(context, cache, key);
    if !cache.claims.covers(key) {
        waiters::end_handover(context, cache, key);
    }
    batch
}

/// Takes the tickets that can share one write. Those that the server no longer fits are `losers`.
fn gather(
    base: Arc<GameServer>,
    stamp: &str,
    tickets: &mut VecDeque<(Ticket, usize)>,
    losers: &mut Vec<Ticket>,
) -> Batch {
    let mut batch = Batch { next: base.clone(), base, answers: Vec::new(), action_errors: Vec::new() };
    let mut written = MetadataPatch::default();
    while let Some((ticket, selector)) =
        tickets.pop_front_if(|(ticket, _)| !allocation::overwrites(&ticket.request.spec.metadata, &written))
    {
        let selector = ticket.request.spec.ordered_selectors().nth(selector);
        if ticket.reply.is_closed()
            || ticket.request.was_served_by(&batch.next)
            || !selector.is_some_and(|selector| allocation::matches(selector, &batch.next))
        {
            losers.push(ticket);
            continue;
        }
        match ticket.request.apply(Arc::make_mut(&mut batch.next), stamp) {
            Ok(errors) => {
                batch.action_errors.extend(errors);
                written.extend(&ticket.request.spec.metadata);
                batch.answers.push((ticket, AllocationStatus::allocated(&batch.next)));
            }
            Err(error) => ticket.answer(Err(error)),
        }
    }
    batch
}

/// The time, made unique: it rises within this process, and its last digits differ between replicas.
fn next_stamp(context: &Context, claims: &mut Claims) -> String {
    let jitter = SignedDuration::from_nanos(context.ambient.rng().i64(1..1000));
    claims.last_stamp = context.ambient.now().max(claims.last_stamp) + jitter;
    claims.last_stamp.to_string()
}

/// Writes the batch. Returns false if the server had changed and nothing was written.
async fn commit(context: &Context, batch: &Batch) -> Result<bool, AllocationError> {
    let mut doubt = match context.change(&*batch.base, &batch.next).await {
        Ok(()) => return Ok(true),
        Err(failure) if failure.is_stale() => return Ok(false),
        Err(Failure::Refused(status)) if status.code == 429 => {
            return Err(AllocationError::Unreachable(status.message));
        }
        Err(Failure::Refused(status)) => return Err(AllocationError::Refused(status.message)),
        Err(Failure::Unsent(cause)) => return Err(AllocationError::Unreachable(cause)),
        Err(Failure::Unknown { cause, .. }) => cause,
    };

    let (base, next) = (batch.base.clone(), batch.next.clone());
    let [before, ours] = [&base, &next].map(|server| server.annotation(names::LAST_ALLOCATED));
    let mut backoff = Backoff::new(Duration::from_millis(50), Duration::from_secs(1));
    for _ in 0..INQUIRIES {
        let attempt = match context.refresh(&*base).await {
            Ok(None) => return Ok(false),
            Ok(Some(found)) if found.annotation(names::LAST_ALLOCATED) == ours => return Ok(true),
            // The first write may still be on its way. Both carry one version, so only one can land.
            Ok(Some(found)) if found.revision() == base.revision() => {
                context.change(&*batch.base, &batch.next).await
            }
            Ok(Some(found)) if found.annotation(names::LAST_ALLOCATED) == before => return Ok(false),
            // Another allocation has landed, either instead of ours or on top of it.
            Ok(Some(_)) => break,
            Err(failure) => Err(failure),
        };
        match attempt {
            Ok(()) => return Ok(true),
            Err(failure) => doubt = failure.to_string(),
        }
        backoff.pause().await;
    }
    Err(AllocationError::Unsettled(doubt))
}
