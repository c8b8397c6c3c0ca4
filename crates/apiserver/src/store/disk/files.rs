//! The store's two files. A commit goes to the journal, and one that no longer fits there takes all
//! that the journal holds into the tables. A commit to redb alone is nine scattered writes.

use std::{path::Path, sync::Arc};

use async_trait::async_trait;
use parking_lot::Mutex;

use super::{Batch, Contents, Disk, DiskError, journal::Journal, tables::Tables};

pub struct FileDisk(Arc<Mutex<Files>>);

struct Files {
    tables: Tables,
    journal: Journal,
    /// The sum of the journal's commits.
    recent: Batch,
}

impl FileDisk {
    /// Makes empty tables, unless there are some.
    pub fn create(tables: &Path) -> Result<(), DiskError> {
        Ok(Tables::create(tables)?)
    }

    /// What a new journal's file must hold.
    pub fn blank_journal() -> Vec<u8> {
        Journal::blank()
    }

    /// Fails if either file is missing or damaged.
    pub fn open(tables: &Path, journal: &Path) -> Result<Self, DiskError> {
        let mut tables = Tables::at(tables);
        let (journal, recent) = Journal::open(journal, tables.last_epoch()? + 1)?;
        Ok(Self(Arc::new(Mutex::new(Files { tables, journal, recent }))))
    }
}

#[async_trait]
impl Disk for FileDisk {
    fn load(&mut self) -> Result<Contents, DiskError> {
        let Files { tables, recent, .. } = &mut *self.0.lock();
        Ok(tables.read(recent)?)
    }

    async fn commit(&mut self, batch: Batch) -> Result<(), DiskError> {
        let files = self.0.clone();
        let committed = tokio::task::spawn_blocking(move || files.lock().commit(batch));
        committed.await.map_err(|_| DiskError::Interrupted)?
    }
}

impl Files {
    fn commit(&mut self, batch: Batch) -> Result<(), DiskError> {
        if self.journal.append(&batch).map_err(DiskError::Journal)? {
            self.recent.absorb(batch);
        } else {
            self.tables.write([&self.recent, &batch], self.journal.epoch())?;
            self.recent = Batch::default();
            self.journal.begin_epoch();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, path::PathBuf};

    use bytes::Bytes;
    use tempfile::TempDir;

    use super::*;
    use crate::MemoryDisk;

    const BLOCK: usize = 4096;

    struct Place {
        tables: PathBuf,
        journal: PathBuf,
        _folder: TempDir,
    }

    impl Place {
        fn new() -> Self {
            let folder = TempDir::new().unwrap();
            let [tables, journal] = ["tables", "journal"].map(|name| folder.path().join(name));
            FileDisk::create(&tables).unwrap();
            fs::write(&journal, FileDisk::blank_journal()).unwrap();
            Self { tables, journal, _folder: folder }
        }

        fn open(&self) -> Result<FileDisk, DiskError> {
            FileDisk::open(&self.tables, &self.journal)
        }

        /// Returns the journal as it is afterwards.
        async fn put(&self, key: &str, bytes: usize) -> Vec<u8> {
            let records = [(key.into(), Some(key.repeat(bytes).into()))].into();
            self.open().unwrap().commit(Batch { records, revision_limit: None }).await.unwrap();
            fs::read(&self.journal).unwrap()
        }

        /// The keys that are found if the journal is this, or the refusal.
        fn opened_with(&self, journal: &[u8]) -> String {
            fs::write(&self.journal, journal).unwrap();
            match self.open() {
                Ok(mut disk) => contents(&mut disk).0.iter().map(|json| char::from(json[0])).collect(),
                Err(error) => error.to_string(),
            }
        }
    }

    fn contents(disk: &mut impl Disk) -> (Vec<Bytes>, u64) {
        let Contents { mut objects, revision_limit } = disk.load().unwrap();
        objects.sort();
        (objects, revision_limit)
    }

    fn flipped(journal: &[u8], places: &[usize]) -> Vec<u8> {
        let mut journal = journal.to_vec();
        places.iter().for_each(|place| journal[*place] ^= 1);
        journal
    }

    #[tokio::test]
    async fn the_files_hold_what_memory_would_across_epochs_and_restarts() {
        let (place, mut model) = (Place::new(), MemoryDisk::default());
        let mut disk = place.open().unwrap();
        for step in 0..120 {
            let size = [1, 470, 3920, 90_000, 0, 300_000, 17][step % 7] + usize::from(step == 50) * (2 << 20);
            let json = (size > 0).then(|| Bytes::from(vec![step as u8; size]));
            let records = [((step % 5).to_string(), json)].into_iter().filter(|_| step % 11 > 0).collect();
            let batch = Batch { records, revision_limit: (step % 13 == 1).then_some(step as u64) };
            model.commit(batch.clone()).await.unwrap();
            disk.commit(batch).await.unwrap();
            if step % 3 == 0 {
                drop(disk);
                disk = place.open().unwrap();
                assert!(contents(&mut disk) == contents(&mut model), "after step {step}");
            }
        }
        assert!(disk.0.lock().journal.epoch() > 5);
    }

    #[tokio::test]
    async fn a_power_cut_loses_only_the_commit_under_way() {
        let place = Place::new();
        let (before, after) = (place.put("a", 10).await, place.put("b", 5000).await);
        let mut torn = after.clone();
        for missing in [0..1, 15..16, 1..16, 0..15, 3..9] {
            let lost = BLOCK + missing.start * 512..BLOCK + missing.end * 512;
            torn.copy_from_slice(&after);
            torn[lost.clone()].copy_from_slice(&before[lost]);
            assert_eq!(place.opened_with(&torn), "a", "{missing:?}");
        }

        // Another commit of that size must not be able to fill the gap.
        let later = place.put("c", 5000).await;
        assert!(later[BLOCK + 512..] == torn[BLOCK + 512..]);
        assert_eq!(place.opened_with(&place.put("d", 1).await), "acd");
    }

    #[tokio::test]
    async fn blocks_that_power_cuts_garbled_do_not_add_up_to_damage() {
        let place = Place::new();
        place.put("a", 10).await;
        let mut journal = place.put("b", 5000).await;
        journal[2 * BLOCK..3 * BLOCK].fill(7);
        assert_eq!(place.opened_with(&journal), "a");
        place.put("c", 10).await;
        assert_eq!(place.opened_with(&flipped(&place.put("d", 10).await, &[0])), "ac");
    }

    #[tokio::test]
    async fn damage_is_refused_rather_than_taken_for_the_end() {
        let place = Place::new();
        place.put("a", 10).await;
        place.put("b", 10).await;
        let whole = place.put("c", 10).await;
        let mut swapped = whole.clone();
        swapped[..2 * BLOCK].rotate_left(BLOCK);
        let wiped_tail = [&whole[..BLOCK], &[0; 2 * BLOCK], &whole[3 * BLOCK..]].concat();
        for journal in [
            flipped(&whole, &[0]),
            flipped(&whole, &[BLOCK + 30]),
            flipped(&whole, &[2 * BLOCK - 1]),
            flipped(&whole, &[2 * BLOCK, 3 * BLOCK]),
            vec![0; whole.len()],
            wiped_tail,
            swapped,
        ] {
            assert_eq!(place.opened_with(&journal), "the journal is damaged");
        }
        assert_eq!(place.opened_with(&whole[..3 * BLOCK]), "the journal has the wrong size");
        assert_eq!(place.opened_with(&whole), "abc");
    }

    #[tokio::test]
    async fn damage_to_the_last_commit_of_the_tables_is_refused_after_a_crash() {
        let place = Place::new();
        place.put("a", 2 << 20).await;
        let mut disk = place.open().unwrap();
        let records = [("b".into(), Some(vec![b'b'; 2 << 20].into()))].into();
        disk.commit(Batch { records, revision_limit: None }).await.unwrap();
        let [crashed, journal] = [&place.tables, &place.journal].map(|file| fs::read(file).unwrap());
        drop(disk);

        fs::write(&place.tables, &crashed).unwrap();
        assert_eq!(place.opened_with(&journal), "ab");
        let block = crashed.chunks(BLOCK).position(|block| block == [b'b'; BLOCK]).unwrap();
        fs::write(&place.tables, flipped(&crashed, &[block * BLOCK])).unwrap();
        let refusal = place.opened_with(&journal);
        assert!(refusal.contains("corrupted"), "{refusal}");
    }

    #[tokio::test]
    async fn tables_that_fell_back_a_commit_are_mended_or_refused() {
        let place = Place::new();
        place.put("a", 10).await;
        let earlier = fs::read(&place.tables).unwrap();
        let (untouched, overwritten) = (place.put("b", 2 << 20).await, place.put("c", 10).await);
        fs::write(&place.tables, earlier).unwrap();
        assert_eq!(place.opened_with(&untouched), "a");
        assert_eq!(place.opened_with(&overwritten), "the journal is newer than the store");
    }
}
