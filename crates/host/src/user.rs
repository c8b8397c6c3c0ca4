//! The account that games run as.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct User {
    pub uid: u32,
    pub gid: u32,
}

#[derive(Debug, thiserror::Error)]
#[error("expected a name from /etc/passwd, or UID:GID")]
pub struct UnknownUser;

impl FromStr for User {
    type Err = UnknownUser;

    /// Reads `/etc/passwd` itself, because a static binary has no name service.
    fn from_str(text: &str) -> Result<Self, UnknownUser> {
        let accounts = std::fs::read_to_string("/etc/passwd").unwrap_or_default();
        let listed =
            accounts
                .lines()
                .find_map(|line| match line.split(':').collect::<Vec<_>>()[..] {
                    [name, _, uid, gid, ..] if name == text || uid == text => Some((uid, gid)),
                    _ => None,
                });
        let (uid, gid) = listed.or(text.split_once(':')).unwrap_or((text, text));
        uid.parse()
            .and_then(|uid| {
                Ok(Self {
                    uid,
                    gid: gid.parse()?,
                })
            })
            .map_err(|_| UnknownUser)
    }
}
