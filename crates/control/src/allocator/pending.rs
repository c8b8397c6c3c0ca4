//! A request while the allocator has it, and the answer that it gets.

use std::{sync::Arc, time::Duration};

use fleetyard_api::{
    AllocationStatus, GameServer, Meta, MetadataPatch, Request, matches::turns, names,
};
use fleetyard_plan::allocation::{self, ActionError};
use tokio::{sync::oneshot, time::Instant};
use tracing::Span;

use super::{IdempotencyGuard, Place};

/// The most requests that may be under way at once.
pub const MAX_WAITING: usize = 10_000;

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
    NoGroup(String),
    #[error("no replica leads yet; try again")]
    NotLeading,
}

/// An answer, and what it took.
#[derive(Debug)]
pub struct Outcome {
    pub answer: Answer,
    /// How many servers were tried. It is at least 1.
    pub attempts: u32,
    pub took: Duration,
}

/// Which nodes to look on first.
#[derive(Clone, Copy, PartialEq)]
pub enum NodeOrder {
    AsScheduled,
    /// The youngest node is preferred, so that old nodes empty.
    Youngest,
}

/// A request for a server of one namespace.
pub struct Allocation {
    pub namespace: String,
    pub request: Request,
    pub node_order: NodeOrder,
    /// One for the request's id and one for its session, as far as it has those.
    pub guards: Vec<Arc<IdempotencyGuard>>,
    pub began: Instant,
    /// What is logged about the request is logged in this.
    pub span: Span,
}

impl Allocation {
    pub fn new(namespace: &str, request: Request) -> Self {
        Self {
            namespace: namespace.into(),
            request,
            node_order: NodeOrder::AsScheduled,
            guards: Vec::new(),
            began: Instant::now(),
            span: Span::current(),
        }
    }

    /// When it stops waiting for a server.
    pub fn deadline(&self) -> Instant {
        self.began + self.request.wait
    }

    pub(super) fn needs_leader(&self) -> bool {
        self.request.needs_leader() || !self.guards.is_empty()
    }

    pub(super) fn was_served_by(&self, server: &GameServer) -> bool {
        let is_served = |digest| allocation::served_requests(server).any(|served| served == digest);
        server.is_busy() && self.digest().is_some_and(is_served)
    }

    /// Returns `server` as this request leaves it, marked with the request's id.
    pub(super) fn applied_to(
        &self,
        server: &GameServer,
        stamp: &str,
    ) -> Result<(GameServer, Vec<ActionError>), AllocationError> {
        let mut next = server.clone();
        let action_errors = allocation::apply(&self.request, &mut next, stamp);
        let mut written = self.request.spec.metadata.clone();
        if let Some(digest) = self.digest() {
            allocation::note_served(&mut next, digest);
            let served = next.annotation(names::SERVED_REQUESTS);
            written
                .annotations
                .extend(served.map(|served| (names::SERVED_REQUESTS.into(), served.into())));
        }
        let has_room_for_terms = turns::make_room(&mut next) || self.request.terms.is_none();
        if !written.fits(&next.metadata) || !has_room_for_terms {
            return Err(AllocationError::TooMuchMetadata);
        }
        Ok((next, action_errors))
    }

    fn digest(&self) -> Option<&str> {
        self.guards
            .iter()
            .find_map(|guard| guard.key().request_digest())
    }
}

/// The caller's end of a request. Dropping it abandons the request, unless its write has begun.
pub struct Receipt {
    pub outcome: oneshot::Receiver<Outcome>,
    /// Where it stands while it waits, if it may wait at all.
    pub place: Option<Place>,
}

/// The allocator's end of a request.
pub(super) struct Pending {
    pub allocation: Allocation,
    pub place: Option<Place>,
    /// How many servers it has claimed so far.
    pub attempts: u32,
    reply: oneshot::Sender<Outcome>,
}

impl Pending {
    pub fn new(allocation: Allocation, arrival: u64) -> (Self, Receipt) {
        let (reply, outcome) = oneshot::channel();
        let place = (!allocation.request.wait.is_zero()).then(|| Place::new(&allocation, arrival));
        (
            Self {
                allocation,
                place: place.clone(),
                attempts: 0,
                reply,
            },
            Receipt { outcome, place },
        )
    }

    pub fn has_time_left(&self) -> bool {
        self.place.is_some() && Instant::now() < self.allocation.deadline()
    }

    /// Whether its caller has hung up.
    pub fn is_abandoned(&self) -> bool {
        self.reply.is_closed()
    }

    pub fn answer(self, answer: Answer) {
        let took = self.allocation.began.elapsed();
        self.reply
            .send(Outcome {
                answer,
                attempts: self.attempts.max(1),
                took,
            })
            .ok();
    }
}
