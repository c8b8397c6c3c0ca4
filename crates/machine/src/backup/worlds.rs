//! The worlds in a backup. Each is one entry, `worlds/NAMESPACE/NAME.tar`, in the form that an import takes.

use std::{
    fs::File,
    io::{self, BufWriter, Seek, SeekFrom},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use fleetyard_api::Key;
use fleetyard_host::WorldData;

use super::append_file;
use crate::{
    data_dir::DataDir,
    world_archive::{self, Stamps},
};

/// How often a world that is awake is copied, in the hope that its game writes nothing meanwhile.
const PASSES: usize = 5;
/// A tar archive ends in two empty blocks.
const TRAILER: i64 = 1024;

/// The worlds that a backup does not hold as they are.
#[derive(Default)]
pub struct Shortfall {
    /// They changed during each pass.
    pub torn: Vec<Key>,
    pub left_out: Vec<(Key, io::Error)>,
}

/// Adds every world that can be read to the `backup`.
pub fn add_worlds(mut backup: &File, data_dir: &DataDir) -> Result<Shortfall> {
    backup.seek(SeekFrom::End(-TRAILER))?;
    let (mut archive, mut shortfall) = (tar::Builder::new(backup), Shortfall::default());
    for data in WorldData::all_in(data_dir.path())? {
        let copy = tempfile::tempfile_in(data_dir.path())?;
        match copy_world(&data, &copy) {
            Ok(true) => {}
            Ok(false) => shortfall.torn.push(data.world().clone()),
            Err(_) if !data.path().exists() => continue,
            Err(error) => {
                shortfall.left_out.push((data.world().clone(), error));
                continue;
            }
        }
        append_file(
            &mut archive,
            &data.path_in_data_dir().with_extension("tar"),
            copy,
        )?;
    }
    archive.into_inner()?.rewind()?;
    Ok(shortfall)
}

/// Returns whether the copy shows the world at one moment. One that is asleep is kept so until it has been copied.
fn copy_world(data: &WorldData, mut copy: &File) -> io::Result<bool> {
    let lock = data.try_lock()?;
    for _ in 0..PASSES {
        copy.set_len(0).and_then(|()| copy.rewind())?;
        let before = world_archive::pack(&data.path(), BufWriter::new(copy))?;
        if lock.is_some() || before == Stamps::of(&data.path())? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns the world that an entry of this name holds, as `data_dir` would have it.
pub(super) fn world_in(name: &Path, data_dir: &DataDir) -> Option<WorldData> {
    let (namespace, world) = name
        .to_str()?
        .strip_prefix("worlds/")?
        .strip_suffix(".tar")?
        .split_once('/')?;
    WorldData::of(data_dir.path(), &Key::new(namespace, world))
}

/// Unpacks one world into a data directory that has none of its name.
pub(super) fn unpack_world(
    mut entry: tar::Entry<'_, File>,
    data: &WorldData,
    scratch: &Path,
) -> Result<()> {
    let mut copy = tempfile::tempfile_in(scratch)?;
    let length = io::copy(&mut entry, &mut copy)?;
    ensure!(
        length == entry.size(),
        "it ends in the middle of the world {}",
        data.world()
    );
    let lock = data.try_lock()?.context("it holds a world twice")?;
    world_archive::install(&mut copy, data, &lock, &scratch.join("twice"))
}
