//! The one writer. Whatever arrives during a flush shares the next one.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use bytes::Bytes;
use fleetyard_api::{Key, Revision, kind::Kind};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::{
    Address, Store, Stored,
    disk::{Batch, Disk},
    record_name,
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
    pub object: Value,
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

pub type Submission = (Write, Reply);
type Reply = oneshot::Sender<Result<Bytes, WriteError>>;
/// What a batch makes of each object that it touches: its version and text, or `None` if it is removed.
type Outcomes = BTreeMap<Address, Option<(Revision, Bytes)>>;

impl Store {
    /// Returns the new text once it is durable and visible. It goes ahead even if the caller leaves.
    pub async fn write(&self, write: Write) -> Result<Bytes, WriteError> {
        let (reply, answer) = oneshot::channel();
        self.writes
            .try_send((write, reply))
            .map_err(|_| WriteError::Overloaded)?;
        answer
            .await
            .unwrap_or_else(|_| Err(WriteError::Failed("Fleetyard is stopping".into())))
    }
}

/// A write that has been given its version, and is not yet durable.
struct Staged {
    new: Stored,
    remove: bool,
}

pub struct Committer<D> {
    store: Store,
    disk: D,
    submissions: mpsc::Receiver<Submission>,
    last_revision: Revision,
    stored_limit: Revision,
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
            doubtful: BTreeSet::new(),
        }
    }

    pub async fn run(mut self) {
        let mut submissions = Vec::new();
        while self.submissions.recv_many(&mut submissions, BATCH).await > 0 {
            let mut latest = Outcomes::new();
            let batch = submissions
                .drain(..)
                .map(|(write, reply)| (self.stage(write, &mut latest), reply))
                .collect();
            let flushed = self.flush(latest).await;
            self.conclude(batch, &flushed);
        }
    }

    /// Makes the batch visible if it was flushed, and answers its writers.
    fn conclude(
        &self,
        batch: Vec<(Result<Staged, WriteError>, Reply)>,
        flushed: &Result<(), WriteError>,
    ) {
        let mut state = self.store.lock();
        for (staged, reply) in batch {
            let outcome = staged.and_then(|Staged { new, remove }| {
                flushed.clone()?;
                let json = new.json.clone();
                state.publish(Arc::new(new), remove);
                Ok(json)
            });
            reply.send(outcome).ok();
        }
        if !state.to_collect.is_empty() {
            self.store.collector_wakeup.notify_one();
        }
    }

    /// Checks the write against the store and against those before it in its batch, which are in `latest`.
    fn stage(&mut self, write: Write, latest: &mut Outcomes) -> Result<Staged, WriteError> {
        let address = (write.kind, write.key);
        let current = match latest.get(&address) {
            Some(outcome) => outcome.as_ref().map(|(revision, _)| *revision),
            None => self
                .store
                .get(address.0, &address.1)
                .map(|old| old.revision),
        };
        if current != write.replaces {
            return Err(WriteError::Raced);
        }
        self.last_revision += 1;
        let new = Stored::at_revision(address.clone(), write.object, self.last_revision)
            .map_err(|error| WriteError::Malformed(error.to_string()))?;
        latest.insert(
            address,
            (!write.remove).then(|| (new.revision, new.json.clone())),
        );
        Ok(Staged {
            new,
            remove: write.remove,
        })
    }

    async fn flush(&mut self, mut latest: Outcomes) -> Result<(), WriteError> {
        latest.retain(|(kind, _), _| *kind != Kind::Event);
        if latest.is_empty() && self.last_revision <= self.stored_limit {
            return Ok(());
        }
        for (kind, key) in std::mem::take(&mut self.doubtful) {
            let held = self
                .store
                .get(kind, &key)
                .map(|stored| (stored.revision, stored.json.clone()));
            latest.entry((kind, key)).or_insert(held);
        }
        let record = |((kind, key), outcome): (&Address, &Option<(Revision, Bytes)>)| {
            (
                record_name(*kind, key),
                outcome.as_ref().map(|(_, text)| text.clone()),
            )
        };
        let revision_limit =
            (self.last_revision > self.stored_limit).then_some(self.last_revision + HEADROOM);
        match self
            .disk
            .commit(Batch {
                records: latest.iter().map(record).collect(),
                revision_limit,
            })
            .await
        {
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Contents, MemoryDisk};

    fn store() -> Store {
        let (store, committer) = Store::open(Contents::default(), MemoryDisk::default()).unwrap();
        tokio::spawn(committer.run());
        store
    }

    fn write(replaces: Option<Revision>, remove: bool) -> Write {
        let object = json!({"metadata": {"name": "a"}});
        Write {
            kind: Kind::Namespace,
            key: Key::new("", "a"),
            replaces,
            object,
            remove,
        }
    }

    #[tokio::test]
    async fn a_write_rests_on_those_before_it_in_its_batch() {
        let store = store();
        let steps = [
            (None, false),
            (None, false),
            (Some(2), false),
            (Some(2), true),
            (Some(3), true),
            (None, false),
        ];
        let batch = steps.map(|(replaces, remove)| store.write(write(replaces, remove)));
        let outcomes = futures::future::join_all(batch).await;
        assert_eq!(
            outcomes.iter().map(Result::is_ok).collect::<Vec<_>>(),
            [true, false, true, false, true, true]
        );
        let held = store.get(Kind::Namespace, &Key::new("", "a")).unwrap();
        assert_eq!(
            (held.revision, &held.json),
            (5, outcomes[5].as_ref().unwrap())
        );
    }
}
