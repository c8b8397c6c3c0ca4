//! History, in memory. It can be away, or store a batch and lose the reply. The checker sees each ending that it takes.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use fleetyard_api::{
    HeldRollout, Key,
    matches::{Entry, MatchState, Origin, Record},
};
use fleetyard_control::{Archive, ArchiveError};
use jiff::Timestamp;
use parking_lot::Mutex;

use crate::stage::Stage;

pub struct Database {
    stage: Arc<Stage>,
    pub entries: Mutex<BTreeMap<String, Entry>>,
    pub holds: Mutex<BTreeMap<String, HeldRollout>>,
}

impl Database {
    pub fn new(stage: Arc<Stage>) -> Self {
        Self {
            stage,
            entries: Mutex::default(),
            holds: Mutex::default(),
        }
    }

    async fn reach(&self) -> Result<(), ArchiveError> {
        let faults = self.stage.faults();
        self.stage.delay(faults.latency).await;
        if faults.history_is_away || self.stage.happens(faults.lost_request) {
            return Err(ArchiveError("it is away".into()));
        }
        Ok(())
    }

    async fn select<T>(&self, read: impl Fn(&Entry) -> Option<T>) -> Result<Vec<T>, ArchiveError> {
        self.reach().await?;
        Ok(self.entries.lock().values().filter_map(read).collect())
    }
}

fn has_ended(entry: &Entry) -> bool {
    entry.record.state == MatchState::Ended
}

#[async_trait]
impl Archive for Database {
    async fn store(&self, entries: &[Entry]) -> Result<BTreeMap<String, Record>, ArchiveError> {
        self.reach().await?;
        let mut standing = BTreeMap::new();
        for entry in entries {
            let mut stored = self.entries.lock();
            let ended = stored.get(&entry.key).filter(|old| has_ended(old));
            standing.extend(ended.map(|old| (old.key.clone(), old.record.clone())));
            if stored
                .get(&entry.key)
                .is_none_or(|old| !has_ended(old) && entry.supersedes(old.moves, old.revision))
            {
                stored.insert(entry.key.clone(), entry.clone());
                if has_ended(entry) {
                    self.stage.note(format_args!(
                        "history has {} on {} as {:?}",
                        entry.key, entry.record.server, entry.record.outcome
                    ));
                    self.stage.checker.lock().ending_stored(entry);
                }
            }
        }
        if self.stage.happens(self.stage.faults().lost_reply) {
            return Err(ArchiveError("the reply was lost".into()));
        }
        Ok(standing)
    }

    async fn announce(&self, key: &str, hold: &HeldRollout) -> Result<(), ArchiveError> {
        self.reach().await?;
        self.holds.lock().entry(key.into()).or_insert(hold.clone());
        Ok(())
    }

    async fn unfinished(&self) -> Result<Vec<(String, Key)>, ArchiveError> {
        self.select(|entry| {
            (!has_ended(entry))
                .then(|| (entry.key.clone(), Key::new("default", &entry.record.server)))
        })
        .await
    }

    async fn entry(&self, key: &str) -> Result<Option<Entry>, ArchiveError> {
        self.reach().await?;
        Ok(self.entries.lock().get(key).cloned())
    }

    async fn ended_since(&self, since: Timestamp, _: usize) -> Result<Vec<Record>, ArchiveError> {
        self.select(|entry| {
            (entry.origin == Origin::Put && entry.record.ended_at >= Some(since))
                .then(|| entry.record.clone())
        })
        .await
    }

    async fn find(&self, name: &Key) -> Result<Option<Record>, ArchiveError> {
        let named = self
            .select(|entry| (entry.record.name() == *name).then(|| entry.record.clone()))
            .await?;
        Ok(named.into_iter().max_by_key(|record| record.started_at))
    }
}
