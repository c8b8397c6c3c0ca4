//! Where matches are put on record.

use std::collections::BTreeMap;

use async_trait::async_trait;
use fleetyard_api::{
    HeldRollout, Key,
    matches::{Entry, Record},
};
use jiff::Timestamp;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ArchiveError(pub String);

/// Only the leader calls this, and never while it holds a lock. Every call ends within a limit of its own.
#[async_trait]
pub trait Archive: Send + Sync {
    /// Stores all of the entries or none. A match's first ending stands, and an entry that does not
    /// supersede what is stored changes nothing, so a call can be repeated. Returns those of the matches that
    /// had an ending already, by their keys.
    async fn store(&self, entries: &[Entry]) -> Result<BTreeMap<String, Record>, ArchiveError>;

    /// Makes the event that tells of a hold, unless one with this key has been made.
    async fn announce(&self, key: &str, hold: &HeldRollout) -> Result<(), ArchiveError>;

    /// Returns the key and the server of each of this installation's matches that has no ending.
    async fn unfinished(&self) -> Result<Vec<(String, Key)>, ArchiveError>;

    async fn entry(&self, key: &str) -> Result<Option<Entry>, ArchiveError>;

    /// Returns the matches with an id of their caller's that have ended since, the oldest first.
    /// It leaves out the oldest if they would take more than `bytes`.
    async fn ended_since(
        &self,
        since: Timestamp,
        bytes: usize,
    ) -> Result<Vec<Record>, ArchiveError>;

    /// Returns the latest match with this namespace and id.
    async fn find(&self, name: &Key) -> Result<Option<Record>, ArchiveError>;
}
