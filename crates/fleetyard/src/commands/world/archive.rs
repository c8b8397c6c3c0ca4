//! `fleetyard world export` and `fleetyard world import`. They work on the data directory, whether or not `up` runs.

use std::{
    fs::{self, File},
    io::{BufWriter, Seek},
    path::PathBuf,
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use fleetyard_api::Key;
use fleetyard_host::{WorldData, WorldLock};
use fleetyard_machine::{DataDir, world_archive, write_secret_from};

use super::world_name;
use crate::{arguments::DataDirArgument, output};

#[derive(Args)]
#[group(id = "archive")]
pub struct Arguments {
    #[arg(value_name = "WORLD", value_parser = world_name)]
    name: String,
    /// The archive. Its entries are the contents of the world's folder
    file: PathBuf,
    /// The world's namespace
    #[arg(short, long, default_value = "default")]
    namespace: String,
    #[command(flatten)]
    data_dir: DataDirArgument,
}

impl Arguments {
    fn locate(&self) -> Result<(DataDir, WorldData)> {
        let data_dir = self.data_dir.resolve()?;
        ensure!(
            data_dir.is_initialized()?,
            "Fleetyard has never run on {data_dir}. In a cluster, use volume snapshots"
        );
        let data = WorldData::of(data_dir.path(), &Key::new(&self.namespace, &self.name));
        Ok((
            data_dir,
            data.with_context(|| {
                format!("{:?} cannot be the name of a namespace", self.namespace)
            })?,
        ))
    }
}

/// While this is held, a join waits.
fn lock(data: &WorldData) -> Result<WorldLock> {
    let Key { namespace, name } = data.world();
    data.try_lock()?.with_context(|| {
        format!("world/{name} is awake, or is being copied; `fleetyard world stop {name} -n {namespace}` puts it to sleep")
    })
}

pub fn export(arguments: &Arguments) -> Result<()> {
    let (
        (data_dir, data),
        Arguments {
            name,
            file,
            namespace,
            ..
        },
    ) = (arguments.locate()?, arguments);
    ensure!(
        data.path().is_dir(),
        "there is no data of a world {name} in namespace {namespace}"
    );
    ensure!(
        !file.exists(),
        "{} exists, and may be the only other copy of a world; choose another name, or remove it",
        file.display()
    );
    let mut archive = tempfile::tempfile_in(data_dir.path())?;
    let lock = lock(&data)?;
    world_archive::pack(&data.path(), BufWriter::new(&archive))
        .context("cannot read the world's data")?;
    drop(lock);
    archive.rewind()?;
    write_secret_from(&std::path::absolute(file)?, archive)
        .with_context(|| format!("cannot write {}", file.display()))?;
    Ok(output::print(format_args!("Wrote {}.", file.display()))?)
}

pub fn import(arguments: &Arguments, replaces: bool) -> Result<()> {
    let ((data_dir, data), Arguments { name, file, .. }) = (arguments.locate()?, arguments);
    ensure!(file.is_file(), "there is no file {}", file.display());
    let lock = lock(&data)?;
    // This removes only a folder that is empty.
    fs::remove_dir(data.path()).ok();
    let has_data = data.path().exists();
    ensure!(
        replaces || !has_data,
        "world/{name} has data already; give --replace to move that aside"
    );
    let old_data = data_dir
        .new_folder_for_replaced()
        .join(data.path_in_data_dir());
    File::open(file)
        .map_err(Into::into)
        .and_then(|mut archive| world_archive::install(&mut archive, &data, &lock, &old_data))
        .with_context(|| format!("cannot import {}, so nothing has changed", file.display()))?;
    if has_data {
        output::print(format_args!(
            "The data that it had is in {}.",
            old_data.display()
        ))?;
    }
    Ok(output::print(format_args!(
        "Imported. A World named {name} starts with this data."
    ))?)
}
