//! A backup: a tar archive of a data directory, without what belongs to running servers.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use axum::{Router, body::Body, response::IntoResponse, routing::get};
use fleetyard_api::{Clock, Random, features::Features, status};
use fleetyard_apiserver::{ApiServer, Batch, Disk};

use crate::data_dir::{DataDir, JOURNAL, Lock, STORE, write_secret};

pub const ROUTE: &str = "/fleetyard/v1/backup";
const SETTINGS: &str = "settings.json";
/// In the order in which they are put back. A directory with no store does not open, so one that was
/// restored half-way cannot be taken for whole.
const FILES: [&str; 8] = [
    "tls/ca.crt",
    "tls/ca.key",
    "tls/allocator.crt",
    "tls/allocator.key",
    "tls/sidecar.key",
    SETTINGS,
    "format",
    STORE,
];

pub fn routes(server: ApiServer, data_dir: DataDir) -> Router {
    let serve = async move || match archive(&data_dir, server.snapshot()).await {
        Ok(bytes) => bytes.into_response(),
        Err(error) => status::respond::<Body>(&status::internal(format!("{error:#}"))),
    };
    Router::new().route(ROUTE, get(serve))
}

/// Returns the archive of a data directory on which nothing is running. It reads a copy, so that a
/// backup before an upgrade leaves the directory in the format that it has.
pub async fn archive_at_rest(lock: &Lock) -> Result<Vec<u8>> {
    let copy = tempfile::tempdir_in(lock.path())?;
    for name in ["format", STORE, JOURNAL]
        .into_iter()
        .filter(|name| lock.path().join(name).exists())
    {
        fs::copy(lock.path().join(name), copy.path().join(name))?;
    }
    archive(lock, read_store(&lock.nested(copy.path()))?).await
}

/// The live store's files change as they are read, so the `snapshot` is written to a store of its own.
async fn archive(data_dir: &DataDir, snapshot: Batch) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir_in(data_dir.path())?;
    data_dir
        .nested(scratch.path())
        .open_store()?
        .commit(snapshot)
        .await?;
    let mut archive = tar::Builder::new(Vec::new());
    for name in FILES {
        let sources = [scratch.path().join(name), data_dir.path().join(name)];
        if let Some(bytes) = sources
            .iter()
            .find(|path| path.exists())
            .map(fs::read)
            .transpose()?
        {
            let mut header = tar::Header::new_gnu();
            header.set_size(bytes.len() as u64);
            header.set_mode(0o600);
            header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
            archive.append_data(&mut header, name, &bytes[..])?;
        }
    }
    Ok(archive.into_inner()?)
}

/// Puts the backup in place, once it has been found sound. Returns the folder that holds what it replaced.
///
/// Keys and settings that the directory has are newer, and stay: the backup's may have been revoked since.
pub fn restore(lock: &Lock, file: &Path) -> Result<Option<PathBuf>> {
    let scratch = tempfile::tempdir_in(lock.path())?;
    let unpacked = lock.nested(scratch.path());
    unpack(file, &unpacked)
        .with_context(|| format!("{} is not a whole backup of Fleetyard", file.display()))?;

    let earlier = lock.path().join(format!(
        "replaced-{}",
        jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ")
    ));
    let has_keys = fs::read_dir(lock.tls()).is_ok_and(|mut keys| keys.next().is_some());
    let stays = |name: &str| has_keys && (name.starts_with("tls/") || name == SETTINGS);
    let wanted = FILES.iter().filter(|name| !stays(name));
    for name in wanted
        .clone()
        .rev()
        .chain([&JOURNAL])
        .filter(|name| lock.path().join(name).exists())
    {
        move_file(name, lock.path(), &earlier)?;
    }
    for name in wanted.filter(|name| scratch.path().join(name).exists()) {
        move_file(name, scratch.path(), lock.path())?;
    }
    // This also makes the folders that a new directory lacks, and flushes the renames.
    lock.open_store()?;
    Ok(earlier.exists().then_some(earlier))
}

fn unpack(file: &Path, into: &DataDir) -> Result<()> {
    fs::create_dir(into.tls())?;
    for entry in tar::Archive::new(File::open(file)?).entries()? {
        let (mut entry, mut bytes) = (entry?, Vec::new());
        let Some(name) = FILES
            .iter()
            .find(|name| entry.path().is_ok_and(|path| path == Path::new(name)))
        else {
            continue;
        };
        ensure!(
            entry.read_to_end(&mut bytes)? as u64 == entry.size(),
            "it ends in the middle of {name}"
        );
        write_secret(&into.path().join(name), bytes)?;
    }
    ensure!(
        into.is_initialized()? && into.path().join(STORE).exists(),
        "it holds no store"
    );
    read_store(into).map(drop)
}

fn read_store(data_dir: &DataDir) -> Result<Batch> {
    let (server, _) = ApiServer::open(
        data_dir.open_store()?,
        Clock::system(),
        Random::system(),
        Arc::new(Features::ALL),
    )?;
    Ok(server.snapshot())
}

fn move_file(name: &str, from: &Path, to: &Path) -> io::Result<()> {
    let target = to.join(name);
    target
        .parent()
        .map_or(Ok(()), crate::data_dir::make_directory)?;
    fs::rename(from.join(name), target)
}
