//! A game's output, within a bound.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    os::unix::fs::MetadataExt,
    time::Duration,
};

use futures::{Stream, stream};

use crate::ServerDirectory;

/// When the current file reaches this size it replaces the previous one.
const FILE_BYTES: u64 = 4 << 20;
const CURRENT: &str = "game.log";
const PREVIOUS: &str = "game.log.1";

pub struct Log {
    directory: ServerDirectory,
    file: File,
    written: u64,
}

impl Log {
    pub fn create(directory: &ServerDirectory) -> io::Result<Self> {
        Ok(Self {
            directory: directory.clone(),
            file: File::create(directory.path().join(CURRENT))?,
            written: 0,
        })
    }

    /// On a full disk the output is lost, and the match goes on.
    pub fn append(&mut self, bytes: &[u8]) {
        if self.written >= FILE_BYTES {
            let path = self.directory.path();
            match fs::rename(path.join(CURRENT), path.join(PREVIOUS))
                .and_then(|()| Self::create(&self.directory))
            {
                Ok(fresh) => *self = fresh,
                Err(_) => return,
            }
        }
        self.written += bytes.len() as u64;
        self.file.write_all(bytes).ok();
    }
}

/// The last line that the game printed, cut short.
pub fn last_line(directory: &ServerDirectory) -> Option<String> {
    String::from_utf8_lossy(&tail(directory, 300))
        .lines()
        .rfind(|line| !line.trim().is_empty())
        .map(String::from)
}

/// The last bytes of the output.
pub fn tail(directory: &ServerDirectory, length: usize) -> Vec<u8> {
    let end_of = |name: &str, length: usize| {
        let (mut file, mut bytes) = (File::open(directory.path().join(name)).ok()?, Vec::new());
        file.seek(SeekFrom::End(-(length as i64))).ok();
        file.take(length as u64).read_to_end(&mut bytes).ok().map(|_| bytes)
    };
    let current = end_of(CURRENT, length).unwrap_or_default();
    [end_of(PREVIOUS, length - current.len()).unwrap_or_default(), current].concat()
}

/// All the output that is kept, and then whatever follows for as long as `is_growing`.
pub fn read<F: Fn() -> bool + Send>(
    directory: ServerDirectory,
    is_growing: F,
) -> impl Stream<Item = io::Result<Vec<u8>>> + Send {
    let file = [PREVIOUS, CURRENT].into_iter().find_map(|name| File::open(directory.path().join(name)).ok());
    stream::try_unfold((directory, file, is_growing), |(directory, mut file, is_growing)| async move {
        let mut chunk = Vec::new();
        loop {
            // Both are looked at before reading, so that nothing written in between is skipped.
            let (may_grow, current) = (is_growing(), File::open(directory.path().join(CURRENT)).ok());
            if let Some(file) = &mut file
                && file.take(64 << 10).read_to_end(&mut chunk)? > 0
            {
                break;
            }
            let inode = |file: &Option<File>| file.as_ref()?.metadata().ok().map(|metadata| metadata.ino());
            if current.is_some() && inode(&current) != inode(&file) {
                file = current;
            } else if may_grow {
                tokio::time::sleep(Duration::from_millis(100)).await;
            } else {
                return Ok(None);
            }
        }
        Ok(Some((chunk, (directory, file, is_growing))))
    })
}

#[cfg(test)]
mod tests {
    use futures::TryStreamExt;

    use super::*;

    #[tokio::test]
    async fn a_flood_keeps_the_newest_output_within_the_bound() {
        let scratch = tempfile::tempdir().unwrap();
        let directory = ServerDirectory::new(scratch.path().into());
        let mut log = Log::create(&directory).unwrap();
        (0..20).for_each(|_| log.append(&vec![b'x'; 1 << 20]));
        log.append(b"\nlast words\n");

        assert_eq!(last_line(&directory).unwrap(), "last words");
        let kept = read(directory, || false).try_concat().await.unwrap();
        assert_eq!(kept.len(), (4 << 20) + 12);
        assert!(kept.ends_with(b"x\nlast words\n"));
    }
}
