//! What a Pod's sidecar does before its game may open a world's data.

use std::{
    fs::{File, TryLockError},
    path::Path,
    time::Duration,
};

use fleetyard_api::{Meta, names};
use tokio::time::sleep;

use super::Sidecar;

const TRY_AGAIN: Duration = Duration::from_millis(250);

impl Sidecar {
    /// False if the server has finished, because its world may then have gone to another.
    pub fn may_open_world(&self) -> bool {
        !self.server().is_finished()
    }

    /// Waits until no other sidecar has the `folder` locked, and returns the lock.
    ///
    /// Two Pods of one node can mount one claim, and this keeps out a Pod that the API has forgotten. It is a second
    /// guard, so a volume that cannot be locked is used without it.
    pub async fn lock_world(&self, folder: &Path) -> Option<File> {
        loop {
            let attempt = File::open(folder).map_err(TryLockError::Error);
            match attempt.and_then(|file| file.try_lock().map(|()| file)) {
                Ok(file) => {
                    self.say_if_in_use(false);
                    return Some(file);
                }
                Err(TryLockError::WouldBlock) => self.say_if_in_use(true),
                Err(TryLockError::Error(error)) => {
                    tracing::warn!("cannot lock the world's volume: {error}");
                    return None;
                }
            }
            sleep(TRY_AGAIN).await;
        }
    }

    fn say_if_in_use(&self, is_in_use: bool) {
        let is_queued = self
            .0
            .inner
            .lock()
            .edits
            .annotations
            .contains_key(names::DATA_IN_USE);
        if is_queued || is_in_use != (self.server().annotation(names::DATA_IN_USE) == Some("true"))
        {
            let (key, value) = (names::DATA_IN_USE.into(), is_in_use.to_string());
            self.edit_metadata(false, |edits| drop(edits.annotations.insert(key, value)))
                .ok();
        }
    }
}
