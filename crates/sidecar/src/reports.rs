//! What the game has reported of its match, from when it is told so until that is stored.
//!
//! Players must get in while the API is away, so the sidecar has the last word and the store follows.
//! While the API answers, an admission is decided in the write that stores it, so that it cannot race the backend.

use fleetyard_api::{
    GameServer,
    matches::{Match, Progress},
};
use jiff::Timestamp;

#[derive(Default)]
pub struct Reports {
    /// The match's progress, if that is ahead of the store.
    unstored: Option<Progress>,
    reports_made: u64,
    /// The digests of the tickets whose holders are waiting to be let in.
    pub asking: Vec<String>,
    /// How often a caller has asked for the sidecar and the store to agree, and how many of those have been served.
    syncs_asked: u64,
    syncs_done: u64,
}

/// What one write carries.
#[derive(Clone, Copy)]
pub struct Carried {
    syncs_asked: u64,
    reports_made: u64,
}

impl Reports {
    /// Returns the server's latest match, with all that the game has been told of it.
    pub fn latest(&self, server: &GameServer) -> Option<Match> {
        let mut found = Match::of(server)?;
        if let Some(unstored) = self
            .unstored
            .as_ref()
            .filter(|unstored| unstored.key == found.terms.key)
        {
            found.progress = unstored.clone();
        }
        Some(found)
    }

    /// Lets `report` change the match's progress. Returns what it does, and whether that was news.
    pub fn report<T>(
        &mut self,
        mut found: Match,
        report: impl FnOnce(&mut Match) -> T,
    ) -> (T, bool) {
        let before = found.progress.clone();
        let outcome = report(&mut found);
        let is_news = found.progress != before;
        if is_news {
            found.progress.version += 1;
            self.reports_made += 1;
            self.unstored = Some(found.progress);
        }
        (outcome, is_news)
    }

    pub fn unstored(&self) -> Option<&Progress> {
        self.unstored.as_ref()
    }

    /// Returns the number to give to [`Self::has_synced`].
    pub fn ask_for_sync(&mut self) -> u64 {
        self.syncs_asked += 1;
        self.syncs_asked
    }

    pub fn has_synced(&self, number: u64) -> bool {
        self.syncs_done >= number
    }

    /// Whether a player is waiting to be let in, or the store has yet to hear that the game has loaded.
    pub fn is_urgent(&self, server: &GameServer) -> bool {
        let has_loaded = self
            .unstored
            .as_ref()
            .is_some_and(|progress| progress.loaded_at.is_some());
        !self.asking.is_empty()
            || (has_loaded && Match::in_play(server).is_some_and(|stored| stored.is_starting()))
    }

    pub fn needs_sync(&self) -> bool {
        self.unstored.is_some() || self.syncs_done < self.syncs_asked
    }

    /// Returns `server` with the reports, and with those who are asking let in as far as it has room for them.
    pub fn applied_to(&self, server: &GameServer, now: Timestamp) -> (GameServer, Carried) {
        let mut next = server.clone();
        let carried = Carried {
            syncs_asked: self.syncs_asked,
            reports_made: self.reports_made,
        };
        if (self.unstored.is_some() || !self.asking.is_empty())
            && let Some(mut found) = self.latest(server)
        {
            let before = found.progress.clone();
            for digest in self.asking.iter().filter(|_| server.is_busy()) {
                found.admit(digest, now).ok();
            }
            if found.progress != before
                || self
                    .unstored
                    .as_ref()
                    .is_some_and(|unstored| unstored.key == before.key)
            {
                found.progress.store_on(&mut next);
            }
        }
        (next, carried)
    }

    /// Notes that a write has stored what it `carried`, or that a read has shown it to be there.
    pub fn settle(&mut self, carried: Carried) {
        self.syncs_done = self.syncs_done.max(carried.syncs_asked);
        self.unstored
            .take_if(|_| self.reports_made == carried.reports_made);
    }
}
