//! `fleetyard backup` and `fleetyard restore`.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, ensure};
use clap::Args;
use fleetyard_machine::{backup, write_secret};

use crate::{arguments::DataDirArgument, connection::Connection, output};

#[derive(Args)]
pub struct Arguments {
    /// The backup, which is a tar archive and holds Fleetyard's keys
    file: PathBuf,
    #[command(flatten)]
    data_dir: DataDirArgument,
}

pub async fn back_up(Arguments { file, data_dir }: Arguments) -> Result<()> {
    let data_dir = data_dir.resolve()?;
    ensure!(
        data_dir.is_initialized()?,
        "Fleetyard has never run on {data_dir}"
    );
    ensure!(
        !file.exists() || file.is_file(),
        "{} is not a regular file",
        file.display()
    );
    let archive = match data_dir.try_lock()? {
        Some(lock) => backup::archive_at_rest(&lock).await?,
        None => {
            let api = Connection::to_machine(&data_dir, None)
                .await?
                .api
                .waiting(Duration::from_mins(5));
            api.get_bytes(backup::ROUTE).await?
        }
    };
    write_secret(&std::path::absolute(&file)?, archive)
        .with_context(|| format!("cannot write {}", file.display()))?;
    Ok(output::print(format_args!(
        "Wrote {}. It holds Fleetyard's keys, so keep it where no game can read it.",
        file.display()
    ))?)
}

pub fn restore(Arguments { file, data_dir }: Arguments) -> Result<()> {
    let data_dir = data_dir.resolve()?;
    ensure!(file.is_file(), "there is no file {}", file.display());
    let lock = data_dir.try_lock()?.with_context(|| {
        format!(
            "Fleetyard is running on {data_dir}; stop `up` with SIGTERM first, which ends no match"
        )
    })?;
    if let Some(earlier) = backup::restore(&lock, &file)? {
        output::print(format_args!(
            "The store that the backup replaced is in {}.",
            earlier.display()
        ))?;
    }
    Ok(output::print(
        "Restored. The next `up` adopts the servers that are running.",
    )?)
}
