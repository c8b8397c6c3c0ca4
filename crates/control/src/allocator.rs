//! Hands servers to callers.
//!
//! A request becomes a [`Ticket`], which is always in one of two places: in the [`claim`] on a
//! server, or among the [`Waiters`]. It moves only under the cache's lock, so no server can come or
//! go between a choice and what follows from it.

pub mod claim;
pub mod repeats;
mod request;
pub mod waiters;

use std::{cell::Cell, ops::ControlFlow, sync::Arc};

use fleetyard_api::{
    AllocationSpec, AllocationState, AllocationStatus, GameServer, Key, MetadataPatch, names,
};
use fleetyard_plan::{
    Mode,
    instance::{Prospect, can_take_players},
};
use tokio::{
    sync::oneshot,
    time::{Instant, timeout_at},
};

use self::repeats::Identity;
pub use self::request::{Nodes, Request};
use crate::{cache::Cache, context::Context};

pub const MAX_WAITING: usize = 10_000;
/// A request that loses this many races is answered with Contention.
const ATTEMPTS: u32 = 32;

pub type Answer = Result<AllocationStatus, AllocationError>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum AllocationError {
    #[error("{MAX_WAITING} allocations are already waiting")]
    Overloaded,
    #[error("{}", MetadataPatch::SIZE_RULE)]
    TooMuchMetadata,
    #[error("the API refused the allocation: {0}")]
    Refused(String),
    #[error("the API cannot be reached: {0}")]
    Unreachable(String),
    #[error("it is not known whether the allocation was stored: {0}")]
    Unsettled(String),
    #[error("no build has the buildID {0:?}")]
    NoBuild(String),
    #[error("no replica leads yet; try again")]
    NotLeading,
}

/// A request that has yet to be answered.
pub struct Ticket {
    request: Arc<Request>,
    /// How many servers it has claimed so far.
    attempts: u32,
    reply: oneshot::Sender<(Answer, u32)>,
}

impl Ticket {
    fn answer(self, answer: Answer) {
        self.reply.send((answer, self.attempts.max(1))).ok();
    }
}

pub async fn allocate(context: &Context, namespace: &str, spec: AllocationSpec) -> Answer {
    let _slot = context.allocation_slots.try_acquire().map_err(|_| AllocationError::Overloaded)?;
    take(context, Request::new(namespace, spec, Nodes::AsScheduled)).await.0
}

/// The answer, and the attempts that it took.
pub async fn take(context: &Context, mut request: Request) -> (Answer, u32) {
    if let Some(digest) = request.digest.clone() {
        match repeats::begin(context, Identity::request(&request.namespace, digest), request.deadline()).await
        {
            ControlFlow::Continue(guard) => request.turns.push(guard),
            ControlFlow::Break(answer) => return (answer, 1),
        }
    }

    let (began, (reply, mut pending)) = (Instant::now(), oneshot::channel());
    let request = {
        let mut cache = context.cache.lock();
        request.arrival = cache.waiters.next_arrival();
        let request = Arc::new(request);
        place(context, &mut cache, Ticket { request: request.clone(), attempts: 0, reply });
        request
    };
    let mut early = None;
    if let Some(deadline) = request.deadline() {
        let _leave = LeaveLine(context, &request);
        early = timeout_at(deadline, &mut pending).await.ok();
    }
    let outcome = match early {
        Some(outcome) => outcome,
        None => pending.await,
    };
    let (answer, attempts) =
        outcome.unwrap_or_else(|_| (Err(AllocationError::Unsettled("Fleetyard is stopping".into())), 1));

    if request.is_lookup() {
        return (answer, attempts);
    }
    let (status, mut cache) = (answer.as_ref().ok(), context.cache.lock());
    let fleet = status.and_then(|status| {
        Some(Key::new(&request.namespace, status.metadata.as_ref()?.labels.get(names::FLEET_LABEL)?))
    });
    let fleet = fleet.filter(|fleet| cache.fleets.get(fleet).is_some());
    cache.ledger.allocated(fleet, &request.spec, status, began.elapsed(), attempts);
    cache.recent.allocation(status.map(|status| status.state), began.elapsed(), context.ambient.now());
    (answer, attempts)
}

/// Ends a wait, whether its time is up or its caller has hung up.
struct LeaveLine<'a>(&'a Context, &'a Request);

impl Drop for LeaveLine<'_> {
    fn drop(&mut self) {
        let mut cache = self.0.cache.lock();
        if let Some(ticket) = waiters::remove(self.0, &mut cache, self.1) {
            refuse(self.0, &mut cache, ticket);
        }
    }
}

/// Finds the ticket a server, puts it in line, or answers it.
fn place(context: &Context, cache: &mut Cache, ticket: Ticket) {
    let request = ticket.request.clone();
    if ticket.reply.is_closed() {
        return;
    } else if cache.mode != Mode::Serve {
        return ticket.answer(Ok(AllocationStatus::empty(AllocationState::UnAllocated)));
    } else if request.needs_leader() && !cache.is_leading {
        return ticket.answer(Err(AllocationError::NotLeading));
    } else if ticket.attempts == ATTEMPTS {
        return ticket.answer(Ok(AllocationStatus::empty(AllocationState::Contention)));
    }

    // An earlier attempt's write can land late, and then it is the very thing that this one lost to.
    if let Some(earlier) =
        request.turns.iter().find_map(|turn| repeats::holder(context, cache, turn.identity()))
    {
        return ticket.answer(Ok(earlier));
    }

    match choose(context, cache, &request) {
        Some((selector, server)) => claim::join(context, cache, ticket, selector, &server),
        None if request.has_time_left() => waiters::add(context, cache, ticket),
        None => refuse(context, cache, ticket),
    }
}

/// The server, and the position of the selector that it fits.
fn choose(context: &Context, cache: &mut Cache, request: &Request) -> Option<(usize, Arc<GameServer>)> {
    let age: &dyn Fn(&str) -> i64 = &|node| context.node_age(node);
    let has_met_doubt = Cell::new(false);
    let best = |allows_doubt: bool| {
        let is_acceptable = |key: &Key, server: &GameServer| {
            let instance = context.runtime.observe(key);
            let place = instance.as_ref().and_then(|instance| instance.placement.as_ref());
            let is_in_doubt = place.is_some_and(|place| place.prospect != Prospect::Staying);
            has_met_doubt.update(|has_met| has_met || is_in_doubt);
            (allows_doubt || !is_in_doubt)
                && !cache.forgotten.contains_key(key)
                && can_take_players(server, instance.as_ref())
        };
        let (rng, age) = (&mut context.ambient.rng(), (request.nodes == Nodes::Youngest).then_some(age));
        let chosen = cache.candidates.choose(&request.namespace, &request.spec, rng, age, is_acceptable);
        chosen.map(|(selector, server)| (selector, server.clone()))
    };
    let first = best(true)?;
    // A node that may be removed is the last choice, but only among the servers of one selector.
    let safer = has_met_doubt.get().then(|| best(false)).flatten();
    Some(safer.filter(|(selector, _)| *selector == first.0).unwrap_or(first))
}

fn refuse(context: &Context, cache: &mut Cache, ticket: Ticket) {
    cache.note_unserved(&ticket.request, true, context);
    ticket.answer(Ok(AllocationStatus::empty(AllocationState::UnAllocated)));
}

/// Gives the server to those who have waited longest for one like it. This must follow whatever may
/// have made it fit, so that no waiting request ever matches a server in the index.
pub fn offer(context: &Context, cache: &mut Cache, key: &Key) {
    while !cache.waiters.is_empty()
        && !cache.forgotten.contains_key(key)
        && let Some(server) =
            cache.candidates.get(key).filter(|server| is_usable(context, key, server)).cloned()
        && let Some((ticket, selector)) = waiters::remove_first_for(context, cache, &server)
    {
        claim::join(context, cache, ticket, selector, &server);
    }
}

/// Decides anew for every waiting request, once this replica no longer leads or serves.
pub fn dismiss_waiters(context: &Context, cache: &mut Cache) {
    for ticket in cache.waiters.remove_all() {
        place(context, cache, ticket);
    }
}

fn is_usable(context: &Context, key: &Key, server: &GameServer) -> bool {
    can_take_players(server, context.runtime.observe(key).as_ref())
}
