//! The files that hold the secrets behind tickets and webhooks.

use std::{fs, io, time::Duration};

use anyhow::Result;
use fleetyard_api::secrets::{self, Purpose, Secrets};
use tokio::time::sleep;

use crate::data_dir::{DataDir, write_secret};

const INTERVAL: Duration = Duration::from_secs(1);

/// Reads the secrets, and returns a future that keeps them current. One that is missing is made.
///
/// A failure stops nothing, so that `up` still starts on a full disk. The last good secrets stay.
pub fn follow(data_dir: DataDir, in_force: Secrets) -> impl Future<Output = ()> {
    let mut complaints: [String; Purpose::ALL.len()] = Default::default();
    let mut read_all = move || {
        for (purpose, last) in Purpose::ALL.into_iter().zip(&mut complaints) {
            let complaint = read(&data_dir, purpose, &in_force)
                .err()
                .map(|error| error.to_string())
                .unwrap_or_default();
            if !complaint.is_empty() && complaint != *last {
                tracing::warn!(
                    "cannot use {}: {complaint}",
                    data_dir.secret(purpose).display()
                );
            }
            *last = complaint;
        }
    };
    read_all();
    async move {
        loop {
            sleep(INTERVAL).await;
            read_all();
        }
    }
}

fn read(data_dir: &DataDir, purpose: Purpose, in_force: &Secrets) -> Result<()> {
    let path = data_dir.secret(purpose);
    let text = match fs::read(&path) {
        // An editor may remove the file for a moment, so one is made only at the start.
        Err(error)
            if error.kind() == io::ErrorKind::NotFound && in_force.get(purpose).is_none() =>
        {
            let fresh = secrets::generate()?;
            write_secret(&path, &fresh)?;
            fresh.into()
        }
        other => other?,
    };
    Ok(in_force.set(purpose, &text)?)
}
