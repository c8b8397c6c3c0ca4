//! The face of regions to the Matches API, and the loops behind it.

use std::{collections::BTreeMap, future::pending, sync::Arc, time::Duration};

use fleetyard_api::{
    Key,
    http_problem::{Code, HttpProblem},
    region::PlacementReason,
};
use fleetyard_client::{Api, Backoff};
use fleetyard_control::Controller;
use fleetyard_plan::regions::{Wishes, rank};
use futures::{StreamExt, future::join_all, stream};
use tokio::time::sleep;

use crate::{
    directory::{Member, NamespaceRegions, RegionsByNamespace},
    link::{Knowledge, Message, Reply, json},
    place::{Placer, Placing, Visit},
    region::{Settings, ThisRegion, unavailable},
    survey::{INTERVAL, RegionRecord},
};

const WITHDRAWALS_AT_ONCE: usize = 32;
/// Notes gather for this long after each write, so that a burst of starts shares a few.
const WRITE_PAUSE: Duration = Duration::from_millis(20);

/// Clones are handles of the same. Only the leader's knows anything of the other regions.
#[derive(Clone)]
pub struct Regions(Arc<ThisRegion>);

/// These methods serve requests.
impl Regions {
    pub fn new(controller: Controller, settings: Settings) -> Self {
        Self(ThisRegion::new(controller, settings).into())
    }

    pub fn own_name(&self) -> &str {
        &self.0.name
    }

    /// Returns the names of the namespace's other regions.
    pub async fn others(&self, namespace: &str) -> Vec<String> {
        self.0
            .regions_in(namespace)
            .await
            .others
            .keys()
            .cloned()
            .collect()
    }

    pub async fn list(&self, namespace: &str) -> Vec<RegionRecord> {
        self.0
            .records(namespace, &*self.0.regions_in(namespace).await)
    }

    /// Returns the answer of the `visit` that has started the match or has found it.
    pub async fn place<R: Future<Output = Reply>>(
        &self,
        request: &Placing,
        visit: impl Fn(Visit) -> R,
    ) -> Reply {
        Placer::new(&self.0, request, visit).run().await
    }

    /// Returns the names of the regions that are within the cap, the best first.
    pub async fn in_order(&self, namespace: &str, wishes: &Wishes) -> Vec<String> {
        let regions = self.0.regions_in(namespace).await;
        let ranking = rank(
            &self.0.candidates(namespace, &regions),
            wishes,
            Duration::ZERO,
        );
        ranking
            .iter()
            .map(|choice| choice.region.name.into())
            .collect()
    }

    /// Returns the region to ask about a match, which is this one if none has it.
    pub async fn locate(&self, name: &Key) -> Result<String, HttpProblem> {
        let known = self
            .0
            .locate(name, &*self.0.regions_in(&name.namespace).await)
            .await?;
        Ok(known.region().unwrap_or(&self.0.name).into())
    }

    /// Whether a caller is known to have been given the id's match in that region, so that it will not be withdrawn.
    pub async fn is_given_in(&self, name: &Key, region: &str) -> bool {
        let known = self
            .0
            .locate(name, &*self.0.regions_in(&name.namespace).await)
            .await;
        known == Ok(Knowledge::GivenIn(region.into()))
    }

    /// Must follow any call but a start that has shown a match's tickets.
    pub fn note_shown(&self, name: &Key, region: &str) {
        self.0.note(|notes| notes.give_unless_busy(name, region));
    }

    /// Sends a call to another region. Returns `None` if the namespace has no other of that name.
    pub async fn forward(
        &self,
        namespace: &str,
        region: &str,
        call: impl FnOnce() -> Reply,
        may_wait: bool,
    ) -> Option<Reply> {
        let peer = self
            .0
            .regions_in(namespace)
            .await
            .others
            .get(region)?
            .peer
            .clone();
        Some(async { peer.ask(&Message::Call(call()?), may_wait).await }.await)
    }

    /// Answers any message of another region but a call.
    pub async fn answer(&self, namespace: &str, message: &Message) -> Reply {
        let (own, name) = (&self.0, |id: &str| Key::new(namespace, id));
        match message {
            Message::Survey { from } => json(&own.answer_survey(namespace, from)),
            Message::Locate { id, is_start } => json(&own.tell_of(&name(id), *is_start).await?),
            Message::Withdraw { id, attempt } => json(
                &own.controller
                    .matches()
                    .withdraw(&name(id), attempt)
                    .await
                    .map_err(unavailable)?,
            ),
            Message::Call(_) => {
                Err(Code::InvalidRequest.because("a call is for the Matches API to answer"))
            }
        }
    }

    /// Returns each namespace that has other regions, with its list.
    pub fn all(&self) -> Vec<(String, Vec<RegionRecord>)> {
        let by_namespace = self
            .0
            .directory
            .by_namespace
            .borrow()
            .clone()
            .unwrap_or_default();
        let shared = by_namespace
            .into_iter()
            .filter(|(_, regions)| !regions.others.is_empty());
        shared
            .map(|(namespace, regions)| (namespace.clone(), self.0.records(&namespace, &regions)))
            .collect()
    }

    /// How many matches have been placed from here, by namespace and region, and by reason.
    pub fn tally(&self) -> BTreeMap<(Key, PlacementReason), u64> {
        self.0.tally.lock().clone()
    }
}

/// These methods run until they are dropped.
impl Regions {
    /// Keeps the list of regions current. Every replica does this, since any may allocate in a region that drains.
    pub async fn follow(&self, api: &Api) {
        let drain = |by_namespace: &RegionsByNamespace| {
            let is_drained = |(_, regions): &(&String, &Arc<NamespaceRegions>)| {
                regions.own.as_ref().is_some_and(|own| own.is_drained)
            };
            let drained = by_namespace
                .iter()
                .filter(is_drained)
                .map(|(namespace, _)| namespace.clone());
            self.0.controller.capacity().drain(drained.collect());
        };
        self.0.directory.follow(api, drain).await;
    }

    /// The leader does this.
    pub async fn lead(&self) {
        let settle_backings = async {
            loop {
                self.0.settle_backings();
                sleep(INTERVAL / 2).await;
            }
        };
        tokio::join!(
            self.keep_surveying(),
            settle_backings,
            self.keep_withdrawing(),
            self.keep_tidying(),
            self.keep_writing(),
            self.recall()
        );
    }

    async fn keep_surveying(&self) {
        let (mut changes, mut is_new_term) = (self.0.directory.by_namespace.subscribe(), true);
        loop {
            let by_namespace = changes.borrow_and_update().clone().unwrap_or_default();
            let mut loops = Vec::new();
            for (namespace, regions) in &by_namespace {
                for member in regions.others.values() {
                    if is_new_term {
                        member.peer.begin_term();
                    }
                    loops.push(self.keep_in_touch(namespace, member));
                }
            }
            is_new_term = false;
            tokio::select! {
                biased;
                _ = changes.changed() => {}
                _ = async { tokio::join!(join_all(loops), pending::<()>()) } => {}
            }
        }
    }

    async fn keep_in_touch(&self, namespace: &str, member: &Member) {
        loop {
            tokio::join!(self.0.survey(namespace, member), sleep(INTERVAL));
        }
    }

    async fn keep_withdrawing(&self) {
        loop {
            let due = self.0.notes.lock().due.clone();
            let withdraw = async |(attempt, (name, region)): (String, (Key, String))| {
                let message = Message::Withdraw {
                    id: name.name.to_string(),
                    attempt: attempt.clone(),
                };
                let is_done = match self.0.regions_in(&name.namespace).await.others.get(&region) {
                    Some(member) => {
                        member.peer.is_up() && member.peer.ask(&message, false).await.is_ok()
                    }
                    // A region that has been removed can be told nothing.
                    None => {
                        region != self.0.name
                            || self.answer(&name.namespace, &message).await.is_ok()
                    }
                };
                if is_done {
                    self.0.note(|notes| notes.note_withdrawn(&attempt));
                }
            };
            stream::iter(due)
                .for_each_concurrent(WITHDRAWALS_AT_ONCE, withdraw)
                .await;
            sleep(INTERVAL / 2).await;
        }
    }

    /// Withdraws the attempts of callers who hung up and then got their match through another region.
    async fn keep_tidying(&self) {
        loop {
            sleep(INTERVAL).await;
            let names = self.0.notes.lock().take_due_rechecks();
            let tidy = async |name: Key| {
                let known = self
                    .0
                    .locate(&name, &*self.0.regions_in(&name.namespace).await)
                    .await;
                if let Ok(Knowledge::GivenIn(region)) = known {
                    self.0.note(|notes| notes.give_unless_busy(&name, &region));
                }
            };
            stream::iter(names)
                .for_each_concurrent(WITHDRAWALS_AT_ONCE, tidy)
                .await;
        }
    }

    async fn keep_writing(&self) {
        loop {
            let mut changes = std::mem::take(&mut self.0.notes.lock().unwritten);
            changes.placed = BTreeMap::from_iter(changes.placed).into_iter().collect();
            let mut backoff = patient_backoff();
            while !changes.is_empty() && self.0.store.keep(&changes).await.is_none() {
                backoff.pause().await;
            }
            tokio::join!(self.0.noted.notified(), sleep(WRITE_PAUSE));
        }
    }

    /// Takes over the withdrawals that an earlier leader has left.
    async fn recall(&self) {
        let mut backoff = patient_backoff();
        loop {
            if let Some(left) = self.0.store.withdrawals().await {
                let left = left
                    .into_iter()
                    .map(|it| (it.attempt, (it.name, it.region)));
                return self.0.notes.lock().due.extend(left);
            }
            backoff.pause().await;
        }
    }
}

fn patient_backoff() -> Backoff {
    Backoff::new(Duration::from_millis(100), Duration::from_secs(5))
}
