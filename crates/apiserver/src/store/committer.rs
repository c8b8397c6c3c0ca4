//! The one writer. Whatever arrives during a flush shares the next one.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use bytes::Bytes;
use fleetyard_api::{Key, Revision, kind::Kind};
use futures::future::join;
use tokio::{
    sync::{mpsc, oneshot},
    task::yield_now,
};

use super::{
    Address, Draft, Mailbox, Store, Stored,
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

pub type Submission = (Write, Reply);
type Reply = oneshot::Sender<Result<Bytes, WriteError>>;
/// What a batch makes of each object that it touches: its version and text, or `None` if it is removed.
type Outcomes = BTreeMap<Address, Option<(Revision, Bytes)>>;

impl Store {
    /// Returns the new text once it is durable and visible. It goes ahead even if the caller leaves.
    pub async fn write(&self, write: Write) -> Result<Bytes, WriteError> {
        let (reply, answer) = oneshot::channel();
        self.writes.try_send((write, reply)).map_err(|_| WriteError::Overloaded)?;
        answer.await.unwrap_or_else(|_| Err(WriteError::Failed("Fleetyard is stopping".into())))
    }
}

/// A write that has been given its version.
struct Staged {
    new: Stored,
    old: Option<Arc<Stored>>,
    remove: bool,
}

/// The same, ready to be published.
struct Accepted {
    stored: Arc<Stored>,
    text: Bytes,
    remove: bool,
}

/// Makes new versions small, while the disk works.
#[derive(Default)]
struct Packer {
    /// A set makes its servers in waves, so the next object of a kind is most likely much like the last.
    last_of_kind: BTreeMap<Kind, Arc<Stored>>,
}

impl Packer {
    fn pack(&mut self, Staged { new, old, remove }: Staged) -> Accepted {
        let (kind, text) = (new.kind, new.json.text());
        let stored = new.sharing(old.iter().chain(self.last_of_kind.get(&kind)));
        self.last_of_kind.insert(kind, stored.clone());
        Accepted { stored, text, remove }
    }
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
        let (mut submissions, mut packer) = (Vec::new(), Packer::default());
        while self.submissions.recv_many(&mut submissions, BATCH).await > 0 {
            let mut latest = Outcomes::new();
            let (staged, replies): (Vec<_>, _) =
                submissions.drain(..).map(|(write, reply)| (self.stage(write, &mut latest), reply)).unzip();
            let pack = async { staged.into_iter().map(|staged| Ok(packer.pack(staged?))).collect() };
            let (flushed, accepted) = join(self.flush(latest), pack).await;
            let watchers = self.conclude(accepted, replies, &flushed);
            // The writers' answers go out before the watchers are woken, and the next batch fills meanwhile.
            yield_now().await;
            watchers.iter().for_each(|mailbox| mailbox.wake());
        }
    }

    /// Makes the batch visible and answers its writers. Returns the watchers that have news.
    fn conclude(
        &self,
        batch: Vec<Result<Accepted, WriteError>>,
        replies: Vec<Reply>,
        flushed: &Result<(), WriteError>,
    ) -> Vec<Arc<Mailbox>> {
        let (mut state, mut watchers) = (self.store.lock(), Vec::new());
        for (write, reply) in batch.into_iter().zip(replies) {
            let outcome = write.and_then(|Accepted { stored, text, remove }| {
                flushed.clone()?;
                state.publish(stored, remove, &mut watchers);
                Ok(text)
            });
            reply.send(outcome).ok();
        }
        if !state.suspects.is_empty() {
            self.store.suspicion.notify_one();
        }
        watchers
    }

    fn stage(&mut self, write: Write, latest: &mut Outcomes) -> Result<Staged, WriteError> {
        let (old, address) = (self.store.get(write.kind, &write.key), (write.kind, write.key));
        let current = match latest.get(&address) {
            Some(outcome) => outcome.as_ref().map(|(revision, _)| *revision),
            None => old.as_ref().map(|old| old.revision),
        };
        if current != write.replaces {
            return Err(WriteError::Raced);
        }
        self.last_revision += 1;
        let address = old.as_deref().map_or(address, Stored::address);
        let new = Stored::from_draft(address.clone(), write.draft, self.last_revision)
            .map_err(|error| WriteError::Malformed(error.to_string()))?;
        latest.insert(address, (!write.remove).then(|| (new.revision, new.json.text())));
        Ok(Staged { new, old, remove: write.remove })
    }

    async fn flush(&mut self, mut latest: Outcomes) -> Result<(), WriteError> {
        latest.retain(|(kind, _), _| *kind != Kind::Event);
        if latest.is_empty() && self.last_revision <= self.stored_limit {
            return Ok(());
        }
        for (kind, key) in std::mem::take(&mut self.doubtful) {
            let held = self.store.get(kind, &key).map(|stored| (stored.revision, stored.json.text()));
            latest.entry((kind, key)).or_insert(held);
        }
        let record = |((kind, key), outcome): (&Address, &Option<(Revision, Bytes)>)| {
            (record_name(*kind, key), outcome.as_ref().map(|(_, text)| text.clone()))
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

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;
    use serde_json::json;

    use super::*;
    use crate::{Contents, MemoryDisk};

    fn store() -> Store {
        let (store, committer) = Store::open(Contents::default(), MemoryDisk::default()).unwrap();
        tokio::spawn(committer.run());
        store
    }

    fn write(replaces: Option<Revision>, remove: bool) -> Write {
        let draft = Draft::Parsed(json!({"metadata": {"name": "a"}}));
        Write { kind: Kind::Namespace, key: Key::new("", "a"), replaces, draft, remove }
    }

    #[tokio::test]
    async fn a_write_rests_on_those_before_it_in_its_batch() {
        let store = store();
        let steps =
            [(None, false), (None, false), (Some(2), false), (Some(2), true), (Some(3), true), (None, false)];
        let batch = steps.map(|(replaces, remove)| store.write(write(replaces, remove)));
        let outcomes = futures::future::join_all(batch).await;
        assert_eq!(
            outcomes.iter().map(Result::is_ok).collect::<Vec<_>>(),
            [true, false, true, false, true, true]
        );
        let held = store.get(Kind::Namespace, &Key::new("", "a")).unwrap();
        assert_eq!((held.revision, &held.json.text()), (5, outcomes[5].as_ref().unwrap()));
    }

    #[tokio::test]
    async fn the_writer_hears_before_a_watcher() {
        let (store, order) = (store(), Arc::new(Mutex::new(Vec::new())));
        let mailbox = store.lock().watchers.subscribe(Kind::Namespace, None);
        let [of_watcher, of_writer] = [order.clone(), order.clone()];
        let watcher =
            tokio::spawn(async move { mailbox.next().await.map(|_| of_watcher.lock().push("watcher")) });
        tokio::spawn(async move {
            store.write(write(None, false)).await.map(|_| of_writer.lock().push("writer"))
        });
        watcher.await.unwrap();
        assert_eq!(*order.lock(), ["writer", "watcher"]);
    }
}
