//! Moves the commits in a journal of data directory format 2 into the store's file.
//!
//! The journal is 2,048 sectors of 512 bytes. Each starts with a checksum and a [`Label`]. Commits follow
//! each other from the first sector, and only those of the epoch after the file's last one count.
//! A disk writes a sector whole or not at all, so a commit that a power cut interrupted only lacks some
//! of its sectors, and that can be told from damage.

use std::{fs, path::Path};

use bytes::{Buf, Bytes};
use prost::Message;

use super::{
    Batch, DiskError, FileDisk,
    file::{self, IS_WHOLE},
};

/// The file holds all that the journal did in the epoch of this number, and before.
const LAST_EPOCH: &str = "last-epoch";
const SECTOR_BYTES: usize = 512;
const SECTORS: usize = 2048;
/// A commit fills whole blocks of the file system.
const SECTORS_IN_BLOCK: usize = 8;
const CHECKSUM_BYTES: usize = 4;
const PAYLOAD_BYTES: usize = SECTOR_BYTES - CHECKSUM_BYTES - 16;

/// Which commit a sector belongs to.
#[derive(Clone, Copy, PartialEq)]
struct Label {
    epoch: u64,
    first_sector: u32,
    bytes: u32,
}

/// A sector whose checksum is right.
#[derive(Clone, Copy)]
struct Sector<'a> {
    label: Label,
    payload: &'a [u8],
}

#[derive(Message)]
struct Commit {
    #[prost(message, repeated, tag = "1")]
    records: Vec<Record>,
    #[prost(uint64, optional, tag = "2")]
    revision_limit: Option<u64>,
}

#[derive(Message)]
struct Record {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(bytes = "bytes", optional, tag = "2")]
    json: Option<Bytes>,
}

/// What a store's file lacks, read from its journal.
pub struct Migration<'a> {
    disk: &'a FileDisk,
    missing: Batch,
}

impl<'a> Migration<'a> {
    /// Reads and checks both files, and changes neither. Returns `None` if the store needs no journal.
    pub fn prepare(disk: &'a FileDisk, journal: &Path) -> Result<Option<Self>, DiskError> {
        let number = |name| disk.with_database(|database| file::number(database, name));
        if number(IS_WHOLE)? == 1 {
            return Ok(None);
        }
        let journal = fs::read(journal).map_err(DiskError::Journal)?;
        Ok(Some(Self {
            disk,
            missing: read(&journal, number(LAST_EPOCH)? + 1)?,
        }))
    }

    /// One transaction stores the commits and marks the file as whole, so this can be cut off anywhere.
    pub fn commit(self) -> Result<(), DiskError> {
        self.disk
            .with_database(|database| file::write(database, &self.missing, &[(IS_WHOLE, 1)]))
    }
}

/// Returns the sum of the journal's commits in `epoch`.
fn read(journal: &[u8], epoch: u64) -> Result<Batch, DiskError> {
    if journal.len() != SECTORS * SECTOR_BYTES {
        return Err(damaged("has the wrong size"));
    }
    let sectors: Vec<_> = journal
        .chunks(SECTOR_BYTES)
        .zip(0..)
        .map(|(bytes, position)| unseal(bytes, position))
        .collect();

    let mut sum = Batch::default();
    let mut end = 0;
    while let Some(bytes) = whole_commit(&sectors[end..], epoch) {
        let commit = Commit::decode(&bytes[..]).map_err(|_| damaged("holds a malformed commit"))?;
        sum.records.extend(
            commit
                .records
                .into_iter()
                .map(|record| (record.key, record.json)),
        );
        sum.revision_limit = commit.revision_limit.or(sum.revision_limit);
        end += sectors_for(bytes.len());
    }
    check_rest(&sectors, end, epoch)?;
    Ok(sum)
}

/// After the last whole commit, `epoch` may have left only the pieces of one more, which starts at `end`.
fn check_rest(sectors: &[Option<Sector<'_>>], end: usize, epoch: u64) -> Result<(), DiskError> {
    let labels = || sectors[end..].iter().flatten().map(|sector| sector.label);
    if labels().any(|label| label.epoch > epoch) {
        return Err(damaged("is newer than the store"));
    }
    let has_later_commit =
        labels().any(|label| label.epoch == epoch && label.first_sector as usize != end);
    // Some disks garble the very block that they are writing when the power goes.
    let mut garbled_blocks: Vec<_> = (end..SECTORS)
        .filter(|position| sectors[*position].is_none())
        .map(|position| position / SECTORS_IN_BLOCK)
        .collect();
    garbled_blocks.dedup();
    if has_later_commit || garbled_blocks.len() > 1 {
        return Err(damaged("is damaged"));
    }
    Ok(())
}

/// The checksum starts from the sector's position, so that a sector in the wrong place is damage too.
fn unseal(bytes: &[u8], position: u32) -> Option<Sector<'_>> {
    let (checksum, mut rest) = bytes.split_at(CHECKSUM_BYTES);
    let mut hasher = crc32fast::Hasher::new_with_initial(position);
    hasher.update(rest);
    if checksum != hasher.finalize().to_le_bytes() {
        return None;
    }
    let label = Label {
        epoch: rest.get_u64_le(),
        first_sector: rest.get_u32_le(),
        bytes: rest.get_u32_le(),
    };
    Some(Sector {
        label,
        payload: rest,
    })
}

/// Returns the commit of `epoch` that the sectors begin with, if none of it is missing.
fn whole_commit(sectors: &[Option<Sector<'_>>], epoch: u64) -> Option<Vec<u8>> {
    let label = sectors
        .first()?
        .filter(|sector| sector.label.epoch == epoch)?
        .label;
    let mut bytes = Vec::new();
    for sector in sectors.get(..sectors_for(label.bytes as usize))? {
        bytes.extend(sector.filter(|sector| sector.label == label)?.payload);
    }
    bytes.truncate(label.bytes as usize);
    Some(bytes)
}

fn sectors_for(bytes: usize) -> usize {
    bytes
        .div_ceil(PAYLOAD_BYTES)
        .max(1)
        .next_multiple_of(SECTORS_IN_BLOCK)
}

fn damaged(how: &str) -> DiskError {
    DiskError::Damaged(format!("the journal {how}"))
}
