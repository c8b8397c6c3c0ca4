//! The store's file, which is a redb database.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};

use super::{Batch, Contents, Disk, DiskError};

const OBJECTS: TableDefinition<&str, &[u8]> = TableDefinition::new("objects");
const NUMBERS: TableDefinition<&str, u64> = TableDefinition::new("numbers");
const REVISION_LIMIT: &str = "revision-limit";
/// This number is 1 if the file holds everything. In format 2, the latest commits were in a journal.
pub(super) const IS_WHOLE: &str = "is-whole";
/// Every object is in memory already, so redb's cache serves only the tree's inner pages.
const CACHE_BYTES: usize = 256 << 10;

pub struct FileDisk {
    path: PathBuf,
    /// redb refuses all work after an I/O error, so a failed commit closes it until the next.
    database: Arc<Mutex<Option<Database>>>,
}

impl FileDisk {
    /// Makes an empty store at `path`, unless there is one.
    pub fn create(path: &Path) -> Result<(), DiskError> {
        let database = Database::create(path).map_err(redb::Error::from)?;
        Ok(write(&database, &Batch::default(), &[(IS_WHOLE, 1)])?)
    }

    /// The file is opened, and checked for damage, when it is first used.
    pub fn at(path: &Path) -> Self {
        Self {
            path: path.into(),
            database: Arc::default(),
        }
    }

    pub(super) fn with_database<T>(
        &self,
        work: impl FnOnce(&Database) -> Result<T, redb::Error>,
    ) -> Result<T, DiskError> {
        let mut open = self.database.lock();
        let database = match open.take() {
            Some(database) => database,
            None => Database::builder()
                .set_cache_size(CACHE_BYTES)
                .set_check_integrity_on_open(true)
                .open(&self.path)
                .map_err(redb::Error::from)?,
        };
        let outcome = work(&database)?;
        *open = Some(database);
        Ok(outcome)
    }
}

#[async_trait]
impl Disk for FileDisk {
    fn load(&mut self) -> Result<Contents, DiskError> {
        self.with_database(|database| {
            let mut objects = Vec::new();
            for record in database.begin_read()?.open_table(OBJECTS)?.iter()? {
                objects.push(Bytes::copy_from_slice(record?.1.value()));
            }
            Ok(Contents {
                objects,
                revision_limit: number(database, REVISION_LIMIT)?,
            })
        })
    }

    async fn commit(&mut self, batch: Batch) -> Result<(), DiskError> {
        let disk = Self {
            path: self.path.clone(),
            database: self.database.clone(),
        };
        let commit = move || disk.with_database(|database| write(database, &batch, &[]));
        tokio::task::spawn_blocking(commit)
            .await
            .map_err(|_| DiskError::Interrupted)?
    }
}

/// Stores the batch, and these `numbers`, in one durable transaction.
pub(super) fn write(
    database: &Database,
    batch: &Batch,
    numbers: &[(&str, u64)],
) -> Result<(), redb::Error> {
    let mut transaction = database.begin_write()?;
    // Otherwise redb would take damage to this commit for a power cut, and open at the one before.
    transaction.set_two_phase_commit(true);
    let mut objects = transaction.open_table(OBJECTS)?;
    for (key, json) in &batch.records {
        match json {
            Some(json) => objects.insert(key.as_str(), json.as_ref())?,
            None => objects.remove(key.as_str())?,
        };
    }
    drop(objects);
    for (name, number) in numbers
        .iter()
        .copied()
        .chain(batch.revision_limit.map(|limit| (REVISION_LIMIT, limit)))
    {
        transaction.open_table(NUMBERS)?.insert(name, number)?;
    }
    Ok(transaction.commit()?)
}

/// A number that was never stored is 0.
pub(super) fn number(database: &Database, name: &str) -> Result<u64, redb::Error> {
    Ok(database
        .begin_read()?
        .open_table(NUMBERS)?
        .get(name)?
        .map_or(0, |number| number.value()))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::TempDir;

    use super::*;
    use crate::MemoryDisk;

    const BLOCK: usize = 4096;

    fn new_file() -> (TempDir, PathBuf) {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("store");
        FileDisk::create(&path).unwrap();
        (folder, path)
    }

    fn contents(disk: &mut impl Disk) -> (Vec<Bytes>, u64) {
        let Contents {
            objects,
            revision_limit,
        } = disk.load().unwrap();
        (objects, revision_limit)
    }

    #[tokio::test]
    async fn the_file_holds_what_memory_would_across_restarts() {
        let (_folder, path) = new_file();
        let mut model = MemoryDisk::default();
        for step in 0..40 {
            let size = [1, 470, 3920, 90_000, 0, 17][step % 6];
            let json = (size > 0).then(|| Bytes::from(vec![step as u8; size]));
            let revision_limit = (step % 13 == 1).then_some(step as u64);
            let batch = Batch {
                records: [((step % 5).to_string(), json)].into(),
                revision_limit,
            };
            model.commit(batch.clone()).await.unwrap();
            FileDisk::at(&path).commit(batch).await.unwrap();
            assert!(
                contents(&mut FileDisk::at(&path)) == contents(&mut model),
                "after step {step}"
            );
        }
    }

    #[tokio::test]
    async fn damage_to_the_last_commit_is_refused_after_a_crash() {
        let (_folder, path) = new_file();
        let mut disk = FileDisk::at(&path);
        for letter in ["a", "b"] {
            let records = [(letter.into(), Some(letter.repeat(3 * BLOCK).into()))].into();
            disk.commit(Batch {
                records,
                revision_limit: None,
            })
            .await
            .unwrap();
        }
        let mut crashed = fs::read(&path).unwrap();
        drop(disk);

        fs::write(&path, &crashed).unwrap();
        assert_eq!(contents(&mut FileDisk::at(&path)).0.len(), 2);
        let block = crashed
            .chunks(BLOCK)
            .position(|block| block == [b'b'; BLOCK])
            .unwrap();
        crashed[block * BLOCK] ^= 1;
        fs::write(&path, crashed).unwrap();
        let refusal = FileDisk::at(&path).load().err().unwrap().to_string();
        assert!(refusal.contains("corrupted"), "{refusal}");
    }
}
