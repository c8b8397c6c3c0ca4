//! What players have built, which the game keeps in memory and saves when it is told to stop.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use parking_lot::Mutex;

use crate::output::announce;

static BUILT: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub struct Save {
    path: PathBuf,
    _lock: File,
}

impl Save {
    /// Like most games, it refuses a world that another has open.
    pub fn open(folder: &Path) -> Result<Self> {
        let lock = File::create(folder.join("session.lock"))
            .context("cannot write to the world's folder")?;
        lock.try_lock().context("another game has the world open")?;
        let path = folder.join("built.txt");
        if path.exists() {
            BUILT
                .lock()
                .extend(fs::read_to_string(&path)?.lines().map(String::from));
        }
        Ok(Self { path, _lock: lock })
    }

    pub fn write(&self) -> Result<()> {
        fs::write(&self.path, BUILT.lock().join("\n"))?;
        announce("Saved the world");
        Ok(())
    }
}

pub fn build(word: &str) -> String {
    BUILT.lock().push(word.into());
    look()
}

pub fn look() -> String {
    format!("BUILT: {}", BUILT.lock().join(" "))
}
