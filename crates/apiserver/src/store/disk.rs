//! Where the store's commits go: a file, or memory for simulation.

mod file;
mod migration;

use std::{collections::BTreeMap, io, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use fleetyard_api::Revision;
use parking_lot::Mutex;

pub use self::{file::FileDisk, migration::Migration};

#[derive(Debug, thiserror::Error)]
pub enum DiskError {
    #[error("{0}")]
    Database(Box<redb::Error>),
    #[error("cannot read store.journal: {0}")]
    Journal(io::Error),
    #[error("{0}")]
    Damaged(String),
    #[error("the commit was interrupted")]
    Interrupted,
}

impl From<redb::Error> for DiskError {
    fn from(error: redb::Error) -> Self {
        Self::Database(Box::new(error))
    }
}

#[derive(Default)]
pub struct Contents {
    pub objects: Vec<Bytes>,
    /// No version above this has been handed out.
    pub revision_limit: Revision,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Batch {
    /// JSON objects by `resource/namespace/name`. `None` removes the record.
    pub records: BTreeMap<String, Option<Bytes>>,
    /// `None` leaves it as it is.
    pub revision_limit: Option<Revision>,
}

#[async_trait]
pub trait Disk: Send + 'static {
    fn load(&mut self) -> Result<Contents, DiskError>;

    /// Stores all of the batch durably. After an error it holds either all or none of it.
    async fn commit(&mut self, batch: Batch) -> Result<(), DiskError>;
}

/// Clones share their contents, so one can outlive a simulated crash.
#[derive(Clone, Default)]
pub struct MemoryDisk(Arc<Mutex<(BTreeMap<String, Bytes>, Revision)>>);

#[async_trait]
impl Disk for MemoryDisk {
    fn load(&mut self) -> Result<Contents, DiskError> {
        let (records, revision_limit) = &*self.0.lock();
        Ok(Contents {
            objects: records.values().cloned().collect(),
            revision_limit: *revision_limit,
        })
    }

    async fn commit(&mut self, batch: Batch) -> Result<(), DiskError> {
        let (records, revision_limit) = &mut *self.0.lock();
        for (key, json) in batch.records {
            match json {
                Some(json) => records.insert(key, json),
                None => records.remove(&key),
            };
        }
        *revision_limit = batch.revision_limit.unwrap_or(*revision_limit);
        Ok(())
    }
}
