//! The data directory: its layout, its lock and its format version.

use std::{
    env, fmt,
    fs::{self, DirBuilder, File, OpenOptions, TryLockError},
    io::{self, Read},
    mem::ManuallyDrop,
    ops::Deref,
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use fleetyard_api::secrets::Purpose;
use fleetyard_apiserver::{FileDisk, Migration};
use fleetyard_host::SERVERS;
use rustix::process::geteuid;

/// Where the systemd unit keeps it.
const SERVICES: &str = "/var/lib/fleetyard";
/// Raised by any change that an earlier release could not read.
const FORMAT: u32 = 3;
/// The first format that was released.
const OLDEST_FORMAT: u32 = 2;
const FORMAT_FILE: &str = "format";
pub(crate) const STORE: &str = "store.redb";
/// In format 2, this file held the store's latest commits.
pub(crate) const JOURNAL: &str = "store.journal";
pub(crate) const PUBLIC_CERTIFICATE: &str = "tls/public.pem";
pub(crate) const ACME_RECORD: &str = "tls/acme.json";
pub(crate) const SETTINGS: &str = "settings.json";
pub(crate) const HISTORY: &str = "history.sqlite";

#[derive(Clone)]
pub struct DataDir(PathBuf);

impl fmt::Display for DataDir {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}

impl DataDir {
    /// Finds the directory for a command that writes to it. Unless it is `given`, the service's is refused to other
    /// users, because the service could not use the files that they would leave.
    pub fn locate(given: Option<&Path>) -> Result<Self> {
        let found = Self::locate_to_call(given)?;
        if let Some(owner) = found.foreign_owner().filter(|_| given.is_none()) {
            let sudo = if owner == 0 {
                "sudo"
            } else {
                "sudo -u fleetyard"
            };
            bail!(
                "{found} belongs to the service's user; put `{sudo}` before this command, or give --data-dir"
            );
        }
        Ok(found)
    }

    /// The one to run in. Beside the service, a user other than root gets a Fleetyard of their own.
    pub fn locate_to_run(given: Option<&Path>) -> Result<Self> {
        match Self::locate(given) {
            Err(_) if given.is_none() && !geteuid().is_root() => Self::of_this_user(),
            found => found,
        }
    }

    /// The one whose API to call: that which was `given`, or else the user's own, or else the service's.
    pub fn locate_to_call(given: Option<&Path>) -> Result<Self> {
        if let Some(path) = given {
            return Ok(Self(std::path::absolute(path)?));
        }
        let own = Self::of_this_user();
        // An `up` that failed to start leaves a folder with only a lock in it.
        let is_in_use = own
            .as_ref()
            .is_ok_and(|own| own.0.join(FORMAT_FILE).exists());
        if !is_in_use && Path::new(SERVICES).exists() {
            return Ok(Self(SERVICES.into()));
        }
        own
    }

    fn of_this_user() -> Result<Self> {
        let shared = env::var_os("XDG_DATA_HOME")
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
            .or_else(|| Some(env::home_dir()?.join(".local/share")))
            .context("there is no home directory; give --data-dir")?;
        Ok(Self(std::path::absolute(shared.join("fleetyard"))?))
    }

    /// The service's user, if this is the service's directory and that is not who runs this program.
    fn foreign_owner(&self) -> Option<u32> {
        let owner = fs::metadata(&self.0).ok()?.uid();
        (self.is_the_services() && owner != geteuid().as_raw()).then_some(owner)
    }

    pub fn is_the_services(&self) -> bool {
        self.0 == Path::new(SERVICES)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// A folder inside this one, to be laid out as a data directory of its own.
    pub fn nested(&self, folder: &Path) -> Self {
        Self(self.0.join(folder))
    }

    pub fn settings(&self) -> PathBuf {
        self.0.join(SETTINGS)
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.0.join("kubeconfig")
    }

    pub fn history(&self) -> PathBuf {
        self.0.join(HISTORY)
    }

    pub fn secret(&self, purpose: Purpose) -> PathBuf {
        self.0.join(purpose.file_name())
    }

    pub fn tls(&self) -> PathBuf {
        self.0.join("tls")
    }

    /// The last good certificate for players, with its key. Sidecars read it.
    pub fn public_certificate(&self) -> PathBuf {
        self.0.join(PUBLIC_CERTIFICATE)
    }

    pub fn servers(&self) -> PathBuf {
        self.0.join(SERVERS)
    }

    /// Returns a path for what a restore or an import replaces. Nothing is there yet.
    pub fn new_folder_for_replaced(&self) -> PathBuf {
        let now = jiff::Timestamp::now();
        self.0
            .join(format!("replaced-{}", now.strftime("%Y%m%dT%H%M%S%.3fZ")))
    }

    /// The socket is in a directory of its own, so that a container can be given it and nothing else.
    pub fn socket(&self) -> PathBuf {
        self.0.join("run/api.sock")
    }

    /// Fails if the directory is of a format that this release cannot read.
    pub fn is_initialized(&self) -> Result<bool> {
        Ok(self.format()?.is_some())
    }

    fn format(&self) -> Result<Option<u32>> {
        let path = self.0.join(FORMAT_FILE);
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other.with_context(|| self.unusable())?,
        };
        match text.trim().parse::<u32>() {
            Ok(known @ OLDEST_FORMAT..=FORMAT) => Ok(Some(known)),
            Ok(newer) if newer > FORMAT => bail!(
                "{self} has format {newer}, from a newer Fleetyard; this one reads format {FORMAT}. Upgrade, or give another --data-dir"
            ),
            _ => bail!(
                "{} should hold a format from {OLDEST_FORMAT} to {FORMAT}, but holds {text:.40?}",
                path.display()
            ),
        }
    }

    pub fn is_locked(&self) -> bool {
        File::open(self.0.join("lock")).is_ok_and(|file| file.try_lock_shared().is_err())
    }

    pub fn lock(&self) -> Result<Lock> {
        self.try_lock()?.with_context(|| {
            format!("Fleetyard is already running on {self}; stop it, or give another --data-dir")
        })
    }

    /// `None` if another process holds the lock.
    pub fn try_lock(&self) -> Result<Option<Lock>> {
        self.is_initialized()?;
        let file = make_directory(&self.0)
            .and_then(|()| owner_only().open(self.0.join("lock")))
            .with_context(|| self.unusable())?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock {
                directory: self.clone(),
                _file: ManuallyDrop::new(file),
            })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(|| self.unusable()),
        }
    }

    fn unusable(&self) -> String {
        format!("cannot use {self} as the data directory (choose another with --data-dir)")
    }
}

/// The right to change a data directory.
pub struct Lock {
    directory: DataDir,
    /// It is kept until the process exits, which is after the store has closed.
    _file: ManuallyDrop<File>,
}

impl Deref for Lock {
    type Target = DataDir;

    fn deref(&self) -> &DataDir {
        &self.directory
    }
}

impl DataDir {
    /// Opens the store of a directory that nobody else can be using.
    ///
    /// Lays the directory out if it is new, or brings it up to this format. Once it has a format file
    /// or keys, a missing store is damage, and never a reason to start afresh.
    pub(crate) fn open_store(&self) -> Result<FileDisk> {
        let format = self.format()?;
        let store = self.0.join(STORE);
        let is_new = format.is_none() && !self.tls().join("ca.crt").exists();
        ensure!(
            is_new || store.exists(),
            "{}: {} is missing",
            self.damaged(),
            store.display()
        );
        self.lay_out().with_context(|| self.unusable())?;

        let disk = FileDisk::at(&store);
        let journal = self.0.join(JOURNAL);
        let migration = Migration::prepare(&disk, &journal).with_context(|| self.damaged())?;
        // The format comes first, so that no earlier release adds to a journal that has been taken in.
        if format != Some(FORMAT) {
            write_secret(&self.0.join(FORMAT_FILE), format!("{FORMAT}\n"))
                .with_context(|| self.unusable())?;
        }
        if let Some(migration) = migration {
            migration.commit().with_context(|| self.unusable())?;
        }
        if journal.exists() {
            fs::remove_file(&journal).with_context(|| self.unusable())?;
        }
        // An earlier run may have been killed just short of this.
        File::open(&self.0)
            .and_then(|folder| folder.sync_all())
            .with_context(|| self.unusable())?;
        Ok(disk)
    }

    /// Makes the folders and the store, where they are missing.
    fn lay_out(&self) -> Result<()> {
        for folder in ["tls", SERVERS, "run"] {
            make_directory(&self.0.join(folder))?;
        }
        let store = self.0.join(STORE);
        if !store.exists() {
            // It gets its name only once it is whole.
            let partial = store.with_added_extension("new");
            owner_only().truncate(true).open(&partial)?;
            FileDisk::create(&partial)?;
            fs::rename(partial, store)?;
            File::open(&self.0)?.sync_all()?;
        }
        Ok(())
    }

    pub fn damaged(&self) -> String {
        format!("cannot open {STORE} in {self} (if it is damaged, restore a backup)")
    }
}

/// Replaces the file whole and durably, readable by its owner alone.
pub fn write_secret(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    write_secret_from(path, contents.as_ref())
}

/// The same, for contents that may be too large to hold in memory.
pub fn write_secret_from(path: &Path, mut contents: impl Read) -> io::Result<()> {
    let partial = path.with_added_extension("new");
    // A file or a link that is there already would keep its owner and its mode.
    fs::remove_file(&partial).ok();
    let mut file = owner_only().create_new(true).open(&partial)?;
    io::copy(&mut contents, &mut file)?;
    file.sync_all()?;
    fs::rename(partial, path)?;
    path.parent()
        .map_or(Ok(()), |parent| File::open(parent)?.sync_all())
}

fn owner_only() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).create(true).mode(0o600);
    options
}

fn make_directory(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}
