//! History, as the controller uses it.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use fleetyard_api::{
    HeldRollout, Key,
    matches::{Entry, Record},
};
use fleetyard_control::{Archive, ArchiveError};
use fleetyard_history::{History, HistoryError};
use jiff::Timestamp;

pub fn archive(history: History) -> Arc<dyn Archive> {
    Arc::new(InHistory(history))
}

struct InHistory(History);

fn explain(error: HistoryError) -> ArchiveError {
    ArchiveError(error.to_string())
}

#[async_trait]
impl Archive for InHistory {
    async fn store(&self, entries: &[Entry]) -> Result<BTreeMap<String, Record>, ArchiveError> {
        self.0.store(entries).await.map_err(explain)
    }

    async fn announce(&self, key: &str, hold: &HeldRollout) -> Result<(), ArchiveError> {
        self.0.announce(key, hold).await.map_err(explain)
    }

    async fn unfinished(&self) -> Result<Vec<(String, Key)>, ArchiveError> {
        self.0.unfinished().await.map_err(explain)
    }

    async fn entry(&self, key: &str) -> Result<Option<Entry>, ArchiveError> {
        self.0.entry(key).await.map_err(explain)
    }

    async fn ended_since(
        &self,
        since: Timestamp,
        bytes: usize,
    ) -> Result<Vec<Record>, ArchiveError> {
        self.0.ended_since(since, bytes).await.map_err(explain)
    }

    async fn find(&self, name: &Key) -> Result<Option<Record>, ArchiveError> {
        self.0.find(name).await.map_err(explain)
    }
}
