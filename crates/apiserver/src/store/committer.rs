//! The one writer. Whatever arrives during a flush shares the next one.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fleetyard_api::{Key, Revision, kind::Kind};
use tokio::sync::{mpsc, oneshot};

use super::{
    Address, Draft, Store, Stored,
    disk::{Batch, Disk},
};

pub const QUEUE: usize = 16_384;
const BATCH: usize = 512;
/// Events take versions without touching the disk. So that versions still only rise, the disk
/// holds a limit up to this far ahead, and a restart carries on from there.
const HEADROOM: Revision = 10_000;

pub struct Write {
    pub kind: Kind,
    pub key: Key,
    /// The version that must be current, or `None` if the object must not exist.
    pub replaces: Option<Revision>,
    pub draft: Draft,
    pub remove: bool,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum WriteError {
    #[error("another write came first")]
    Raced,
    #[error("the object's metadata is malformed: {0}")]
    Malformed(String),
    #[error("too many writes are waiting")]
    Overloaded,
    #[error("nothing was stored: {0}")]
    Failed(String),
}

pub type Submission = (Write, oneshot::Sender<Result<Arc<Stored>, WriteError>>);

impl Store {
    /// Returns once the write is durable and visible. It goes ahead even if the caller leaves.
    pub async fn write(&self, write: Write) -> Result<Arc<Stored>, WriteError> {
        let (reply, answer) = oneshot::channel();
        self.writes.try_send((write, reply)).map_err(|_| WriteError::Overloaded)?;
        answer.await.unwrap_or_else(|_| Err(WriteError::Failed("Fleetyard is stopping".into())))
    }
}

pub struct Committer<D> {
    store: Store,
    disk: D,
    submissions: mpsc::Receiver<Submission>,
    last_revision: Revision,
    stored_limit: Revision,
    /// A set makes its servers in waves, so the next object of a kind is most likely much like the last.
    last_of_kind: BTreeMap<Kind, Arc<Stored>>,
    /// What a failed commit may have left on the disk. The next commit puts it right.
    doubtful: BTreeSet<Address>,
}

impl<D: Disk> Committer<D> {
    pub(super) fn new(store: Store, disk: D, submissions: mpsc::Receiver<Submission>) -> Self {
        let revision = store.lock().revision;
        Self {
            store,
            disk,
            submissions,
            last_revision: revision,
            stored_limit: revision,
            last_of_kind: BTreeMap::new(),
            doubtful: BTreeSet::new(),
        }
    }

    pub async fn run(mut self) {
        let mut submissions = Vec::new();
        while self.submissions.recv_many(&mut submissions, BATCH).await > 0 {
            // The outcome of this batch for each object that it touches.
            let mut latest = BTreeMap::new();
            let mut staged = Vec::new();
            for (write, reply) in submissions.drain(..) {
                staged.push((write.remove, self.stage(write, &mut latest), reply));
            }
            let flushed = self.flush(latest).await;

            let mut state = self.store.lock();
            for (removed, outcome, reply) in staged {
                let outcome = outcome.and_then(|stored| flushed.clone().map(|()| stored));
                if let Ok(stored) = &outcome {
                    state.publish(stored.clone(), removed);
                }
                reply.send(outcome).ok();
            }
            if !state.suspects.is_empty() {
                self.store.suspicion.notify_one();
            }
        }
    }

    fn stage(
        &mut self,
        write: Write,
        latest: &mut BTreeMap<Address, Option<Arc<Stored>>>,
    ) -> Result<Arc<Stored>, WriteError> {
        let address = (write.kind, write.key);
        let current = latest.get(&address).cloned().unwrap_or_else(|| self.store.get(address.0, &address.1));
        if current.as_ref().map(|stored| stored.revision) != write.replaces {
            return Err(WriteError::Raced);
        }
        self.last_revision += 1;
        let address = current.as_deref().map_or(address, Stored::address);
        let stored = Stored::from_draft(address.clone(), write.draft, self.last_revision)
            .map_err(|error| WriteError::Malformed(error.to_string()))?
            .sharing(current.iter().chain(self.last_of_kind.get(&address.0)));
        self.last_of_kind.insert(address.0, stored.clone());
        latest.insert(address, (!write.remove).then(|| stored.clone()));
        Ok(stored)
    }

    async fn flush(&mut self, mut latest: BTreeMap<Address, Option<Arc<Stored>>>) -> Result<(), WriteError> {
        latest.retain(|(kind, _), _| *kind != Kind::Event);
        if latest.is_empty() && self.last_revision <= self.stored_limit {
            return Ok(());
        }
        for (kind, key) in std::mem::take(&mut self.doubtful) {
            latest.entry((kind, key.clone())).or_insert_with(|| self.store.get(kind, &key));
        }
        let record = |((kind, key), stored): (&Address, &Option<Arc<Stored>>)| {
            (format!("{}/{key}", kind.resource()), stored.as_ref().map(|stored| stored.json.text()))
        };
        let revision_limit =
            (self.last_revision > self.stored_limit).then_some(self.last_revision + HEADROOM);
        match self.disk.commit(Batch { records: latest.iter().map(record).collect(), revision_limit }).await {
            Ok(()) => {
                self.stored_limit = revision_limit.unwrap_or(self.stored_limit);
                Ok(())
            }
            Err(error) => {
                self.doubtful = latest.into_keys().collect();
                Err(WriteError::Failed(error.to_string()))
            }
        }
    }
}
