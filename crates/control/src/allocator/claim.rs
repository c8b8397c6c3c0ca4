//! The requests that have chosen one server, and the writes that store them.
//!
//! ```text
//! join ──► Gathering ── step ──► Writing ── step with its outcome ──► the claim ends
//!                                 ▲   │
//!                                 └───┘ if more requests have joined meanwhile
//! ```

use std::{collections::VecDeque, sync::Arc};

use fleetyard_api::{AllocationStatus, GameServer, Key, Meta, MetadataPatch};
use fleetyard_plan::allocation::{self, ActionError};
use jiff::SignedDuration;
use tokio::time::Instant;

use super::{AllocationError, Allocator, Effect, Pending};
use crate::index::Index;

#[derive(Default)]
pub(super) struct Claim {
    state: ClaimState,
    /// The requests that no write has taken yet, in the order in which they came.
    joined: VecDeque<Choice>,
}

#[derive(Default)]
enum ClaimState {
    /// No write has begun.
    #[default]
    Gathering,
    /// A write is under way for these requests. Each has the answer that it gets if that is stored.
    Writing(Vec<(Pending, AllocationStatus)>),
}

struct Choice {
    pending: Pending,
    /// The position of the selector that chose the server.
    selector: usize,
}

/// One change of a server, which stores one or more allocations.
pub struct Write {
    /// The version that it rests on.
    pub base: Arc<GameServer>,
    pub next: Arc<GameServer>,
    /// Actions that could not be carried out. The allocations stand.
    pub action_errors: Vec<ActionError>,
    /// When the last of its requests stops waiting.
    pub deadline: Instant,
}

#[derive(Debug)]
pub enum WriteOutcome {
    Stored,
    /// The server had changed, and nothing was written.
    Raced,
    /// Nothing was written, and the API may be back soon.
    Unreachable(String),
    Refused(String),
    /// It may have been stored, or may yet be.
    Unsettled(String),
}

impl Allocator {
    /// `server` is as the candidates show it.
    pub(super) fn join_claim(
        &mut self,
        index: &Index,
        mut pending: Pending,
        selector: usize,
        server: &GameServer,
    ) {
        let key = server.key();
        tracing::debug!(parent: &pending.allocation.span, server = server.name(), "claimed a server");
        self.router.note_choice(index, server);
        let mut foreseen = server.clone();
        allocation::apply(&pending.allocation.request, &mut foreseen, "");
        self.candidates.put(&key, Some(&Arc::new(foreseen)));

        if !self.claims.contains_key(&key) {
            self.effects.push(Effect::Claimed(key.clone()));
        }
        pending.attempts += 1;
        self.claims
            .entry(key)
            .or_default()
            .joined
            .push_back(Choice { pending, selector });
    }

    /// Moves the claim on `key` to its next state. `outcome` is that of the write that the last step returned.
    ///
    /// Returns the next write. With none, the claim has ended, and a later one is a new [`Effect::Claimed`].
    pub fn step(
        &mut self,
        index: &Index,
        key: &Key,
        outcome: Option<WriteOutcome>,
    ) -> Option<Write> {
        let Claim { state, mut joined } = self.claims.remove(key)?;
        let mut losers = match (state, outcome) {
            (ClaimState::Writing(written), Some(outcome)) => self.settle(written, &outcome),
            _ => Vec::new(),
        };

        let base = index
            .servers
            .get(key)
            .filter(|server| !joined.is_empty() && self.is_usable(index, server));
        let next = base.and_then(|base| self.gather(base, &mut joined, &mut losers));
        let write = match next {
            Some((write, state)) => {
                let mut foreseen = write.next.clone();
                for choice in &joined {
                    allocation::apply(
                        &choice.pending.allocation.request,
                        Arc::make_mut(&mut foreseen),
                        "",
                    );
                }
                self.candidates.put(key, Some(&foreseen));
                self.claims.insert(key.clone(), Claim { state, joined });
                Some(write)
            }
            None => {
                self.candidates.put(key, index.servers.get(key));
                losers.extend(joined.into_iter().map(|choice| choice.pending));
                None
            }
        };

        for pending in losers {
            self.place(index, pending);
        }
        self.offer(index, key);
        if !self.claims.contains_key(key) {
            self.waiters.end_handover(key, &mut self.effects);
        }
        write
    }

    /// Answers the requests of a write that is over. Returns those that must choose again.
    fn settle(
        &mut self,
        written: Vec<(Pending, AllocationStatus)>,
        outcome: &WriteOutcome,
    ) -> Vec<Pending> {
        // This comes before their guards are dropped, so that a repeat reads the servers again first.
        if matches!(outcome, WriteOutcome::Unsettled(_)) {
            self.holders.doubt();
        }
        let mut losers = Vec::new();
        for (mut pending, status) in written {
            tracing::debug!(parent: &pending.allocation.span, server = status.game_server_name, ?outcome, "the write is over");
            match outcome {
                WriteOutcome::Stored => pending.answer(Ok(status)),
                WriteOutcome::Raced => losers.push(pending),
                WriteOutcome::Unreachable(_) if pending.has_time_left() => {
                    // It keeps its place among the waiters, and has lost no race.
                    pending.attempts = 0;
                    losers.push(pending);
                }
                WriteOutcome::Unreachable(cause) => {
                    pending.answer(Err(AllocationError::Unreachable(cause.clone())))
                }
                WriteOutcome::Refused(cause) => {
                    pending.answer(Err(AllocationError::Refused(cause.clone())))
                }
                WriteOutcome::Unsettled(cause) => {
                    pending.answer(Err(AllocationError::Unsettled(cause.clone())))
                }
            }
        }
        losers
    }

    /// Takes from `joined` the requests that can share one write on top of `base`, if any can.
    /// Those that the server no longer fits go to `losers`.
    fn gather(
        &mut self,
        base: &Arc<GameServer>,
        joined: &mut VecDeque<Choice>,
        losers: &mut Vec<Pending>,
    ) -> Option<(Write, ClaimState)> {
        let stamp = self.next_stamp();
        let mut write = Write {
            base: base.clone(),
            next: base.clone(),
            action_errors: Vec::new(),
            deadline: Instant::now(),
        };
        let mut requests = Vec::new();
        let mut metadata = MetadataPatch::default();
        while let Some(choice) = joined.pop_front_if(|choice| !choice.overwrites(&metadata)) {
            if !choice.still_holds(&write.next) {
                losers.push(choice.pending);
                continue;
            }
            let pending = choice.pending;
            match pending.allocation.applied_to(&write.next, &stamp) {
                Ok((next, action_errors)) => {
                    metadata.extend(&pending.allocation.request.spec.metadata);
                    write.deadline = write.deadline.max(pending.allocation.deadline());
                    write.action_errors.extend(action_errors);
                    write.next = Arc::new(next);
                    requests.push((pending, AllocationStatus::allocated(&write.next)));
                }
                Err(error) => pending.answer(Err(error)),
            }
        }
        (!requests.is_empty()).then_some((write, ClaimState::Writing(requests)))
    }

    /// Returns the time, made unique: it rises within this process, and its last digits differ between replicas.
    fn next_stamp(&mut self) -> String {
        let jitter = SignedDuration::from_nanos(self.random.rng().i64(1..1000));
        self.last_stamp = self.clock.now().max(self.last_stamp) + jitter;
        self.last_stamp.to_string()
    }
}

impl Choice {
    /// Whether sharing a write would hide the `earlier` requests' metadata from the game.
    fn overwrites(&self, earlier: &MetadataPatch) -> bool {
        allocation::overwrites(&self.pending.allocation.request.spec.metadata, earlier)
    }

    fn still_holds(&self, server: &GameServer) -> bool {
        let allocation = &self.pending.allocation;
        let selector = allocation
            .request
            .spec
            .ordered_selectors()
            .nth(self.selector);
        !self.pending.is_abandoned()
            && !allocation.was_served_by(server)
            && selector.is_some_and(|selector| allocation::matches(selector, server))
    }
}
