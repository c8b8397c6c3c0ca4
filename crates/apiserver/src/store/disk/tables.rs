//! The redb file, which holds everything but what is still in the journal.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};

use super::{Batch, Contents, journal::Epoch};

const OBJECTS: TableDefinition<&str, &[u8]> = TableDefinition::new("objects");
const NUMBERS: TableDefinition<&str, u64> = TableDefinition::new("numbers");
const REVISION_LIMIT: &str = "revision-limit";
/// The tables hold all that the journal did in this epoch and before.
const LAST_EPOCH: &str = "last-epoch";
/// Every object is in memory already, so redb's cache serves only the tree's inner pages.
const CACHE_BYTES: usize = 256 << 10;

pub struct Tables {
    path: PathBuf,
    /// redb refuses all work after an I/O error, so a failed write closes it until the next.
    database: Option<Database>,
}

impl Tables {
    pub fn create(path: &Path) -> Result<(), redb::Error> {
        let database = Database::create(path)?;
        let transaction = database.begin_write()?;
        transaction.open_table(OBJECTS)?;
        transaction.open_table(NUMBERS)?;
        Ok(transaction.commit()?)
    }

    pub fn at(path: &Path) -> Self {
        Self { path: path.into(), database: None }
    }

    pub fn last_epoch(&mut self) -> Result<Epoch, redb::Error> {
        self.with(|database| number(database, LAST_EPOCH))
    }

    /// As they would be after `recent`.
    pub fn read(&mut self, recent: &Batch) -> Result<Contents, redb::Error> {
        self.with(|database| {
            let mut objects = Vec::new();
            for record in database.begin_read()?.open_table(OBJECTS)?.iter()? {
                let (key, json) = record?;
                if !recent.records.contains_key(key.value()) {
                    objects.push(Bytes::copy_from_slice(json.value()));
                }
            }
            objects.extend(recent.records.values().flatten().cloned());
            let revision_limit =
                recent.revision_limit.map_or_else(|| number(database, REVISION_LIMIT), Ok)?;
            Ok(Contents { objects, revision_limit })
        })
    }

    /// Stores the batches, in their order, as the end of `epoch`.
    pub fn write(&mut self, batches: [&Batch; 2], epoch: Epoch) -> Result<(), redb::Error> {
        self.with(|database| {
            let mut transaction = database.begin_write()?;
            // Otherwise redb would take damage to this commit for a power cut.
            transaction.set_two_phase_commit(true);
            {
                let (mut objects, mut numbers) =
                    (transaction.open_table(OBJECTS)?, transaction.open_table(NUMBERS)?);
                for (key, json) in batches.iter().flat_map(|batch| &batch.records) {
                    match json {
                        Some(json) => objects.insert(key.as_str(), json.as_ref())?,
                        None => objects.remove(key.as_str())?,
                    };
                }
                for limit in batches.iter().filter_map(|batch| batch.revision_limit) {
                    numbers.insert(REVISION_LIMIT, limit)?;
                }
                numbers.insert(LAST_EPOCH, epoch)?;
            }
            Ok(transaction.commit()?)
        })
    }

    fn with<T>(&mut self, work: impl FnOnce(&Database) -> Result<T, redb::Error>) -> Result<T, redb::Error> {
        let open = || {
            Database::builder().set_cache_size(CACHE_BYTES).set_check_integrity_on_open(true).open(&self.path)
        };
        let database = self.database.take().map_or_else(open, Ok)?;
        let outcome = work(&database)?;
        self.database = Some(database);
        Ok(outcome)
    }
}

fn number(database: &Database, name: &str) -> Result<u64, redb::Error> {
    Ok(database.begin_read()?.open_table(NUMBERS)?.get(name)?.map_or(0, |number| number.value()))
}
