//! A mount namespace in which what is hidden is covered, and all else is as it was.

use std::{
    collections::BTreeSet,
    ffi::{CStr, CString},
    io::{self, Write},
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    path::{Path, PathBuf},
};

use rustix::{
    fs::{Mode, OFlags, chmod, mkdir, open},
    io::Errno,
    mount::{
        MountFlags, MountPropagationFlags, mount, mount_bind, mount_bind_recursive, mount_change,
        mount_remount,
    },
    process::{getegid, geteuid},
    thread::{UnshareFlags, unshare_unsafe},
};

use super::{Confinement, OWN_FOLDERS, Sandbox};

pub struct Mounts {
    /// The files that set up a user namespace, and their contents. Empty if none is needed.
    user_namespace: Vec<(&'static CStr, String)>,
    data_dir: CString,
    /// These folders lead from the data directory down to the game's own in it. Each comes after its parent.
    ways_to_own: Vec<CString>,
    own: Vec<CString>,
    /// Each with whether it is a directory.
    covered: Vec<(CString, bool)>,
    read_only: Vec<CString>,
}

impl Mounts {
    pub fn plan(sandbox: &Sandbox, own_folders: &[PathBuf]) -> io::Result<Self> {
        let text = |path: &Path| CString::new(path.as_os_str().as_bytes());
        let mut user_namespace = Vec::new();
        if sandbox.confinement == Confinement::MountsInUserNamespace {
            let [uid, gid] =
                [geteuid().as_raw(), getegid().as_raw()].map(|id| format!("{id} {id} 1"));
            user_namespace = vec![
                (c"/proc/self/setgroups", "deny".into()),
                (c"/proc/self/uid_map", uid),
                (c"/proc/self/gid_map", gid),
            ];
        }
        let ways: BTreeSet<_> = own_folders
            .iter()
            .flat_map(|own| own.ancestors().take_while(|step| *step != sandbox.data_dir))
            .collect();
        let others = sandbox.engines.iter().chain(&sandbox.escapes);
        Ok(Self {
            user_namespace,
            data_dir: text(&sandbox.data_dir)?,
            ways_to_own: ways.into_iter().map(text).collect::<Result<_, _>>()?,
            own: own_folders
                .iter()
                .map(|own| text(own))
                .collect::<Result<_, _>>()?,
            covered: others
                .map(|path| Ok((text(path)?, path.is_dir())))
                .collect::<io::Result<_>>()?,
            read_only: sandbox
                .read_only
                .iter()
                .map(|path| text(path))
                .collect::<Result<_, _>>()?,
        })
    }

    /// This runs between fork and exec, so it allocates nothing.
    pub fn enter(&self) -> io::Result<()> {
        let user = if self.user_namespace.is_empty() {
            UnshareFlags::empty()
        } else {
            UnshareFlags::NEWUSER
        };
        // SAFETY: the descriptor table stays as it is.
        #[expect(unsafe_code)]
        unsafe { unshare_unsafe(UnshareFlags::NEWNS | user) }?;
        for (file, contents) in &self.user_namespace {
            rustix::io::write(
                open(*file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?,
                contents.as_bytes(),
            )?;
        }
        // The machine's later mounts reach the game, and none of ours reaches the machine.
        mount_change(
            c"/",
            MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC,
        )?;
        for path in &self.read_only {
            unless_gone(mount_bind_recursive(path, path).map(|()| make_read_only(path)))?;
        }
        for (path, is_directory) in &self.covered {
            unless_gone(if *is_directory {
                cover(path, MountFlags::RDONLY)
            } else {
                mount_bind(c"/dev/null", path)
            })?;
        }
        self.cover_data_dir()
    }

    fn cover_data_dir(&self) -> io::Result<()> {
        if self.own.is_empty() {
            return Ok(cover(&self.data_dir, MountFlags::RDONLY)?);
        }
        let mut handles: [Option<OwnedFd>; OWN_FOLDERS] = Default::default();
        for (handle, own) in handles.iter_mut().zip(&self.own) {
            *handle = Some(open(own, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?);
        }
        cover(&self.data_dir, MountFlags::empty())?;
        for step in &self.ways_to_own {
            // The umask must not close the way to a game that runs as another user.
            mkdir(step, Mode::empty()).and_then(|()| chmod(step, Mode::from_raw_mode(0o755)))?;
        }
        for (handle, own) in handles.iter().flatten().zip(&self.own) {
            let mut source = [0; 32];
            write!(&mut source[..], "/proc/self/fd/{}", handle.as_raw_fd())?;
            mount_bind_recursive(
                CStr::from_bytes_until_nul(&source).map_err(|_| Errno::INVAL)?,
                own,
            )?;
        }
        Ok(mount_remount(&self.data_dir, MountFlags::RDONLY, c"")?)
    }
}

fn cover(directory: &CStr, flags: MountFlags) -> Result<(), Errno> {
    mount(c"tmpfs", directory, c"tmpfs", flags, c"mode=755,size=4k")
}

fn unless_gone(outcome: Result<(), Errno>) -> Result<(), Errno> {
    outcome.or_else(|error| {
        if error == Errno::NOENT {
            Ok(())
        } else {
            Err(error)
        }
    })
}

/// With all that is mounted below it. Linux has had this call since 5.12, and before that it does nothing.
fn make_read_only(path: &CStr) {
    let attributes: [u64; 4] = [libc::MOUNT_ATTR_RDONLY, 0, 0, 0];
    // SAFETY: both pointers outlive the call, and the array has the layout of `struct mount_attr`.
    #[expect(unsafe_code)]
    unsafe {
        let (path, size) = (path.as_ptr(), size_of_val(&attributes));
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path,
            libc::AT_RECURSIVE,
            attributes.as_ptr(),
            size,
        );
    }
}
