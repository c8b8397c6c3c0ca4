//! Where the store's commits go: a redb file, or memory for simulation.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use bytes::Bytes;
use fleetyard_api::Revision;
use parking_lot::Mutex;
use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};

/// JSON objects by `resource/namespace/name`.
const OBJECTS: TableDefinition<&str, &[u8]> = TableDefinition::new("objects");
const NUMBERS: TableDefinition<&str, u64> = TableDefinition::new("numbers");
const REVISION_LIMIT: &str = "revision-limit";
/// Every object is in memory already, so redb's cache serves only the tree's inner pages.
const CACHE_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum DiskError {
    #[error("{0}")]
    Database(Box<redb::Error>),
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

pub struct Batch {
    /// `None` removes the record.
    pub records: Vec<(String, Option<Bytes>)>,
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
        Ok(Contents { objects: records.values().cloned().collect(), revision_limit: *revision_limit })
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

pub struct RedbDisk {
    path: PathBuf,
    /// redb refuses all work after an I/O error, so a failed commit closes it until the next.
    database: Option<Database>,
}

impl RedbDisk {
    /// Makes an empty store, unless there is one.
    pub fn create(path: &Path) -> Result<(), DiskError> {
        let database = Database::create(path).map_err(redb::Error::from)?;
        let transaction = database.begin_write().map_err(redb::Error::from)?;
        transaction.open_table(OBJECTS).map_err(redb::Error::from)?;
        transaction.open_table(NUMBERS).map_err(redb::Error::from)?;
        Ok(transaction.commit().map_err(redb::Error::from)?)
    }

    /// Fails if the file is missing or damaged.
    pub fn open(path: &Path) -> Result<Self, DiskError> {
        Ok(Self { path: path.into(), database: Some(open_database(path)?) })
    }
}

#[async_trait]
impl Disk for RedbDisk {
    fn load(&mut self) -> Result<Contents, DiskError> {
        Ok(read_all(self.database.as_ref().ok_or(DiskError::Interrupted)?)?)
    }

    async fn commit(&mut self, batch: Batch) -> Result<(), DiskError> {
        let (path, database) = (self.path.clone(), self.database.take());
        let committed = tokio::task::spawn_blocking(move || {
            let database = database.map_or_else(|| open_database(&path), Ok)?;
            write_all(&database, &batch).map(|()| database)
        });
        self.database = Some(committed.await.map_err(|_| DiskError::Interrupted)??);
        Ok(())
    }
}

fn open_database(path: &Path) -> Result<Database, redb::Error> {
    Ok(Database::builder().set_cache_size(CACHE_BYTES).set_check_integrity_on_open(true).open(path)?)
}

fn read_all(database: &Database) -> Result<Contents, redb::Error> {
    let transaction = database.begin_read()?;
    let mut contents = Contents::default();
    for record in transaction.open_table(OBJECTS)?.iter()? {
        contents.objects.push(Bytes::copy_from_slice(record?.1.value()));
    }
    contents.revision_limit =
        transaction.open_table(NUMBERS)?.get(REVISION_LIMIT)?.map_or(0, |limit| limit.value());
    Ok(contents)
}

fn write_all(database: &Database, batch: &Batch) -> Result<(), redb::Error> {
    let transaction = database.begin_write()?;
    {
        let mut objects = transaction.open_table(OBJECTS)?;
        for (key, json) in &batch.records {
            match json {
                Some(json) => objects.insert(key.as_str(), json.as_ref())?,
                None => objects.remove(key.as_str())?,
            };
        }
        if let Some(limit) = batch.revision_limit {
            transaction.open_table(NUMBERS)?.insert(REVISION_LIMIT, limit)?;
        }
    }
    Ok(transaction.commit()?)
}
