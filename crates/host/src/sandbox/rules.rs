//! What Landlock and seccomp forbid. A process under Landlock can trace nothing outside its own rules.

use std::{
    fs, io,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::fs::FileTypeExt,
    },
    path::{Path, PathBuf},
};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

use super::Sandbox;

pub struct Rules {
    ruleset: Option<OwnedFd>,
    filter: Option<BpfProgram>,
}

impl Rules {
    /// Forbids nothing on a kernel that cannot.
    pub fn on_signals() -> io::Result<Self> {
        let ruleset = || Ruleset::default().scope(Scope::Signal)?.create();
        let ruleset = can_scope_signals()
            .then(ruleset)
            .transpose()
            .map_err(io::Error::other)?;
        Ok(Self {
            ruleset: ruleset.and_then(Into::into),
            filter: None,
        })
    }

    /// Landlock can only allow, so this allows all that lies beside the way to each hidden path.
    pub fn on_files(sandbox: &Sandbox, own_folders: &[PathBuf]) -> io::Result<Self> {
        let mut allowed = own_folders.to_vec();
        gather_all_but(
            Path::new("/"),
            &sandbox.hidden().collect::<Vec<_>>(),
            &mut allowed,
        );
        // Listing stays free, or the game could not list the directories above the hidden ones.
        let guarded = AccessFs::from_all(ABI::V3) & !AccessFs::ReadDir;
        let build = || -> Result<_, RulesetError> {
            let ruleset = Ruleset::default()
                .handle_access(guarded)?
                .scope(Scope::Signal)?
                .create()?;
            ruleset.add_rules(path_beneath_rules(&allowed, guarded))
        };
        let ruleset: Option<OwnedFd> = build().map_err(io::Error::other)?.into();
        // Landlock does not guard the connecting to a socket.
        let filter = sandbox
            .engines
            .iter()
            .any(|path| holds_usable_socket(path))
            .then(no_unix_sockets);
        Ok(Self {
            ruleset: Some(ruleset.ok_or(io::ErrorKind::Unsupported)?),
            filter: filter.transpose().map_err(io::Error::other)?,
        })
    }

    /// Allocates nothing. The process must have given up new privileges.
    pub fn enforce(&self) -> io::Result<()> {
        if let Some(ruleset) = &self.ruleset {
            // SAFETY: the call takes only numbers.
            #[expect(unsafe_code)]
            if unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) }
                != 0
            {
                return Err(io::Error::last_os_error());
            }
        }
        self.filter.iter().try_for_each(|filter| {
            seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())
        })
    }
}

pub fn can_scope_signals() -> bool {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .scope(Scope::Signal)
        .is_ok()
}

/// A link is left out, because what it leads to is judged by its own path.
fn gather_all_but(directory: &Path, hidden: &[&PathBuf], allowed: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        let path = entry.path();
        if hidden.contains(&&path) || entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
            continue;
        } else if hidden.iter().any(|hidden| hidden.starts_with(&path)) {
            gather_all_but(&path, hidden, allowed);
        } else {
            allowed.push(path);
        }
    }
}

fn holds_usable_socket(path: &Path) -> bool {
    let inside = fs::read_dir(path)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    inside.chain([path.into()]).any(|path| {
        path.metadata()
            .is_ok_and(|file| file.file_type().is_socket())
            && rustix::fs::access(&path, rustix::fs::Access::WRITE_OK).is_ok()
    })
}

/// Socket pairs stay allowed. io_uring could make a socket unseen, and so could the x32 form of each call.
fn no_unix_sockets() -> Result<BpfProgram, BackendError> {
    const X32: i64 = 0x4000_0000;
    let is_unix = SeccompCondition::new(
        0,
        SeccompCmpArgLen::Dword,
        SeccompCmpOp::Eq,
        libc::AF_UNIX as u64,
    )?;
    let calls = [
        (libc::SYS_socket, vec![SeccompRule::new(vec![is_unix])?]),
        (libc::SYS_io_uring_setup, Vec::new()),
    ];
    let rules = calls
        .into_iter()
        .flat_map(|(call, rules)| [(call | X32, rules.clone()), (call, rules)]);
    let refuse = SeccompAction::Errno(libc::EACCES as u32);
    SeccompFilter::new(
        rules.collect(),
        SeccompAction::Allow,
        refuse,
        std::env::consts::ARCH.try_into()?,
    )?
    .try_into()
}
