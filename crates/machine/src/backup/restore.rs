//! Puts a backup back.
//!
//! What the directory has of keys, secrets, settings, history and worlds is newer than the backup's, and stays.

use std::{
    fs::{self, DirBuilder, File},
    io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use fleetyard_api::{AccessKey, Key, Meta, kind::Kind, secrets::Purpose};
use fleetyard_apiserver::{Batch, Disk};
use fleetyard_host::WorldData;

use super::{
    FILES, SETTINGS, read_store, read_store_at_rest,
    worlds::{unpack_world, world_in},
};
use crate::data_dir::{DataDir, HISTORY, JOURNAL, Lock, STORE, write_secret_from};

/// SQLite's own files beside the database. They must never meet another database of the same name.
const HISTORY_LOGS: [&str; 2] = ["history.sqlite-wal", "history.sqlite-shm"];

pub struct Restored {
    /// The folder that holds what the backup replaced.
    pub replaced: Option<PathBuf>,
    /// The Keys that only the backup had. They may have been revoked since it was made.
    pub suspended: Vec<Key>,
    /// The worlds of the backup that have data here already, which stays.
    pub kept_worlds: Vec<Key>,
}

/// Changes nothing until the backup has been found sound.
pub async fn restore(lock: &Lock, file: &Path) -> Result<Restored> {
    let scratch = tempfile::tempdir_in(lock.path())?;
    let unpacked = lock.nested(scratch.path());
    let mut kept_worlds = Vec::new();
    let store = unpack(file, &unpacked, lock, &mut kept_worlds)
        .await
        .with_context(|| format!("{} is not a whole backup of Fleetyard", file.display()))?;
    let suspended = settle_keys(lock, &unpacked, store).await?;

    for world in WorldData::all_in(unpacked.path())? {
        let name = world.path_in_data_dir();
        move_file(&name.to_string_lossy(), unpacked.path(), lock.path())?;
    }

    let keeps_history =
        lock.history().exists() && fleetyard_history::is_sound(&lock.history()).await;
    if keeps_history && unpacked.history().exists() {
        fleetyard_history::merge_sqlite(&unpacked.history(), &lock.history())
            .await
            .context("cannot add the backup's matches to history")?;
    }
    let has_keys = fs::read_dir(lock.tls()).is_ok_and(|mut keys| keys.next().is_some());
    let own_secrets: Vec<_> = Purpose::ALL
        .into_iter()
        .filter(|purpose| lock.secret(*purpose).exists())
        .map(Purpose::file_name)
        .collect();
    let stays = |name: &str| match name {
        _ if name.starts_with(HISTORY) => keeps_history,
        _ if name.ends_with(".secret") => own_secrets.contains(&name),
        _ => has_keys && (name.starts_with("tls/") || name == SETTINGS),
    };

    let earlier = lock.new_folder_for_replaced();
    let outgoing = FILES.iter().rev().chain(&HISTORY_LOGS).chain([&JOURNAL]);
    for name in outgoing.filter(|name| !stays(name) && lock.path().join(name).exists()) {
        move_file(name, lock.path(), &earlier)?;
    }
    for name in FILES
        .iter()
        .filter(|name| !stays(name) && scratch.path().join(name).exists())
    {
        move_file(name, scratch.path(), lock.path())?;
    }
    // This also makes the folders that a new directory lacks, and flushes the renames.
    lock.open_store()?;
    Ok(Restored {
        replaced: earlier.exists().then_some(earlier),
        suspended,
        kept_worlds,
    })
}

/// Returns what the backup's store holds. The worlds that `own` has data of are only noted.
async fn unpack(
    file: &Path,
    into: &DataDir,
    own: &DataDir,
    kept_worlds: &mut Vec<Key>,
) -> Result<Batch> {
    fs::create_dir(into.tls())?;
    for entry in tar::Archive::new(File::open(file)?).entries()? {
        let entry = entry?;
        if let Some((ours, unpacked)) =
            world_in(&entry.path()?, own).zip(world_in(&entry.path()?, into))
        {
            match ours.path().exists() {
                true => kept_worlds.push(ours.world().clone()),
                false => unpack_world(entry, &unpacked, into.path())?,
            }
            continue;
        }
        let Some(name) = FILES
            .iter()
            .find(|name| entry.path().is_ok_and(|path| path == Path::new(name)))
        else {
            continue;
        };
        let (path, size) = (into.path().join(name), entry.size());
        write_secret_from(&path, entry)?;
        ensure!(
            fs::metadata(path)?.len() == size,
            "it ends in the middle of {name}"
        );
    }
    ensure!(
        into.is_initialized()? && into.path().join(STORE).exists(),
        "it holds no store"
    );
    ensure!(
        !into.history().exists() || fleetyard_history::is_sound(&into.history()).await,
        "its history is damaged"
    );
    read_store(into)
}

/// Gives the unpacked store the directory's own Keys, as far as those can be read, and suspends the rest.
async fn settle_keys(lock: &Lock, unpacked: &DataDir, backup: Batch) -> Result<Vec<Key>> {
    let prefix = format!("{}/", Kind::Key.resource());
    let mut changes = read_store_at_rest(lock).unwrap_or_default();
    changes.records.retain(|name, _| name.starts_with(&prefix));
    changes.revision_limit = None;
    let mut suspended = Vec::new();
    for (name, json) in backup.records {
        if name.starts_with(&prefix) && !changes.records.contains_key(&name) {
            let mut key: AccessKey = serde_json::from_slice(&json.unwrap_or_default())?;
            key.spec.suspended = true;
            suspended.push(key.key());
            changes
                .records
                .insert(name, Some(serde_json::to_vec(&key)?.into()));
        }
    }
    unpacked.open_store()?.commit(changes).await?;
    Ok(suspended)
}

fn move_file(name: &str, from: &Path, to: &Path) -> io::Result<()> {
    let target = to.join(name);
    let way = target.parent().unwrap_or(to);
    DirBuilder::new().recursive(true).mode(0o700).create(way)?;
    fs::rename(from.join(name), target)
}
