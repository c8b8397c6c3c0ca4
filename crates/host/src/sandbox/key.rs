//! What must be hidden for a game not to read the operator's private key.
//!
//! A renewal mostly writes a new file, which nothing that was laid over the old one covers. So the key's whole
//! folder is hidden, unless a game may need something in it.

use std::{
    fs,
    path::{Path, PathBuf},
};

const CERTIFICATE_ENDINGS: [&str; 5] = ["pem", "crt", "cer", "key", "csr"];

/// The path is canonical. It is `None` if there is no such key.
pub fn place_to_hide(key: &Path) -> Option<PathBuf> {
    let key = key.canonicalize().ok()?;
    let folder = key.parent()?;
    let is_harmless = |path: PathBuf| {
        let ending = path.extension().unwrap_or_default();
        path == key || CERTIFICATE_ENDINGS.iter().any(|known| ending == *known)
    };
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let has_its_own = entries.all(|entry| is_harmless(entry.path()));
    Some(if has_its_own { folder.into() } else { key })
}

/// Whether only the file can be hidden, so that a game which is running could read its successor.
pub fn shares_its_folder(key: &Path) -> bool {
    place_to_hide(key).is_some_and(|place| !place.is_dir())
}
