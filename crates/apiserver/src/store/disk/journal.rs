//! A file of fixed size that makes a commit durable with one write in one place.
//!
//! Commits follow each other from its start, and each epoch overwrites the one before. Every sector has
//! a checksum of its own. A disk writes a sector whole or not at all, so after a power cut a commit
//! only lacks some of its sectors, and that can be told from damage.

use std::{
    fs::File,
    io::{self, Read},
    os::unix::fs::FileExt,
    path::Path,
};

use bytes::{Buf, BufMut, Bytes};
use prost::Message;
use rustix::fs::{Advice, fadvise};

use super::{Batch, DiskError};

pub type Epoch = u64;

const SECTOR: usize = 512;
const SECTORS: usize = 2048;
/// A commit fills whole blocks of the file system, so that writing it never touches an earlier one.
const SECTORS_IN_BLOCK: usize = 8;
/// What a sector holds besides its checksum and its [`Label`].
const ROOM: usize = SECTOR - 20;

/// Which commit a sector belongs to.
#[derive(Clone, Copy, Default, PartialEq)]
struct Label {
    epoch: Epoch,
    first_sector: u32,
    bytes: u32,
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

pub struct Journal {
    file: File,
    epoch: Epoch,
    next_sector: usize,
}

impl Journal {
    /// The contents of a new file.
    pub fn blank() -> Vec<u8> {
        seal(Label::default(), &[], SECTORS)
    }

    /// With the sum of what was committed in `epoch`.
    pub fn open(path: &Path, epoch: Epoch) -> Result<(Self, Batch), DiskError> {
        let (file, contents) = read_from_disk(path).map_err(DiskError::Journal)?;
        if contents.len() != SECTORS * SECTOR {
            return Err(damaged("has the wrong size"));
        }
        let sectors: Vec<_> = contents.chunks(SECTOR).zip(0..).map(unseal).collect();

        let (mut sum, mut next_sector) = (Batch::default(), 0);
        while let Some(bytes) = whole_commit(&sectors, next_sector, epoch) {
            let commit = Commit::decode(&bytes[..]).map_err(|_| damaged("holds a malformed commit"))?;
            let records = commit.records.into_iter().map(|record| (record.key, record.json)).collect();
            sum.absorb(Batch { records, revision_limit: commit.revision_limit });
            next_sector += sectors_for(bytes.len());
        }

        let rest = &sectors[next_sector..];
        let mut unread = rest.iter().flatten().map(|(label, _)| label).filter(|label| label.epoch >= epoch);
        if unread.clone().any(|label| label.epoch > epoch) {
            return Err(damaged("is newer than the store"));
        }
        let bad: Vec<_> = (next_sector..SECTORS).filter(|position| sectors[*position].is_none()).collect();
        // Some disks garble the very block that they are writing when the power goes.
        let is_one_block =
            bad.iter().all(|position| position / SECTORS_IN_BLOCK == bad[0] / SECTORS_IN_BLOCK);
        if !is_one_block || unread.clone().any(|label| label.first_sector as usize != next_sector) {
            return Err(damaged("is damaged"));
        }
        for position in bad {
            let blank = Label { first_sector: position as u32, ..Label::default() };
            write(&file, blank, &[], 1).map_err(DiskError::Journal)?;
        }
        if unread.next().is_some() {
            // What is left of the last commit could be mistaken for part of the next.
            next_sector = SECTORS;
        }
        Ok((Self { file, epoch, next_sector }, sum))
    }

    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    /// Returns false if this epoch has no room for the batch. After that or an error, it has none for any.
    pub fn append(&mut self, batch: &Batch) -> io::Result<bool> {
        let records = batch.records.iter().map(|(key, json)| Record { key: key.clone(), json: json.clone() });
        let commit = Commit { records: records.collect(), revision_limit: batch.revision_limit };
        let (first, length) = (std::mem::replace(&mut self.next_sector, SECTORS), commit.encoded_len());
        let count = sectors_for(length);
        if first + count > SECTORS {
            return Ok(false);
        }
        let label = Label { epoch: self.epoch, first_sector: first as u32, bytes: length as u32 };
        write(&self.file, label, &commit.encode_to_vec(), count)?;
        self.next_sector = first + count;
        Ok(true)
    }

    /// For when all that it holds is durable elsewhere.
    pub fn begin_epoch(&mut self) {
        (self.epoch, self.next_sector) = (self.epoch + 1, 0);
    }
}

/// The page cache can hold a commit that the disk does not: one that was cut short, or whose flush failed.
fn read_from_disk(path: &Path) -> io::Result<(File, Vec<u8>)> {
    let (mut file, mut contents) = (File::options().read(true).write(true).open(path)?, Vec::new());
    file.sync_data()?;
    fadvise(&file, 0, None, Advice::DontNeed)?;
    file.read_to_end(&mut contents)?;
    Ok((file, contents))
}

fn write(file: &File, label: Label, bytes: &[u8], count: usize) -> io::Result<()> {
    file.write_all_at(&seal(label, bytes, count), u64::from(label.first_sector) * SECTOR as u64)?;
    file.sync_data()
}

fn damaged(how: &str) -> DiskError {
    DiskError::Damaged(format!("the journal {how}"))
}

fn sectors_for(bytes: usize) -> usize {
    bytes.div_ceil(ROOM).max(1).next_multiple_of(SECTORS_IN_BLOCK)
}

/// It starts from the sector's position, so that a sector in the wrong place is damage too.
fn checksum(position: u32, contents: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new_with_initial(position);
    hasher.update(contents);
    hasher.finalize().to_le_bytes()
}

/// Spreads `bytes` over `count` sectors.
fn seal(label: Label, bytes: &[u8], count: usize) -> Vec<u8> {
    let (mut sectors, mut pieces) = (vec![0; count * SECTOR], bytes.chunks(ROOM));
    for (sector, position) in sectors.chunks_mut(SECTOR).zip(label.first_sector..) {
        let (sum, contents) = sector.split_at_mut(4);
        let mut unwritten = &mut *contents;
        unwritten.put_u64_le(label.epoch);
        unwritten.put_u32_le(label.first_sector);
        unwritten.put_u32_le(label.bytes);
        unwritten.put_slice(pieces.next().unwrap_or_default());
        sum.copy_from_slice(&checksum(position, contents));
    }
    sectors
}

fn unseal((sector, position): (&[u8], u32)) -> Option<(Label, &[u8])> {
    let (sum, mut contents) = sector.split_at(4);
    (sum == checksum(position, contents)).then(|| {
        let (epoch, first_sector, bytes) =
            (contents.get_u64_le(), contents.get_u32_le(), contents.get_u32_le());
        (Label { epoch, first_sector, bytes }, contents)
    })
}

/// The bytes of the commit of `epoch` that starts at the sector `first`, if none of them is missing.
fn whole_commit(sectors: &[Option<(Label, &[u8])>], first: usize, epoch: Epoch) -> Option<Vec<u8>> {
    let (label, _) = (*sectors.get(first)?).filter(|(label, _)| label.epoch == epoch)?;
    let own = sectors.get(first..first + sectors_for(label.bytes as usize))?;
    let pieces = own.iter().map(|sector| Some(sector.filter(|(its, _)| *its == label)?.1));
    let mut bytes = pieces.collect::<Option<Vec<_>>>()?.concat();
    bytes.truncate(label.bytes as usize);
    Some(bytes)
}
