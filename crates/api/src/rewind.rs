//! What a store that was restored from a backup has forgotten of a server.

use crate::{GameServer, Meta, names};

impl GameServer {
    /// Whether `stored` is an earlier version of this server, from before its match began.
    pub fn is_forgotten_by(&self, stored: &Self) -> bool {
        self.uid() == stored.uid()
            && self.revision() > stored.revision()
            && self.is_busy()
            && !stored.is_finished()
    }

    /// `stored`, in this server's state and with those of its labels and annotations that `may_write` allows.
    pub fn reinstated_on(&self, stored: &Self, may_write: impl Fn(&str) -> bool) -> Self {
        let (mut next, known) = (stored.clone(), self.status.clone());
        let status = &mut next.status;
        (status.state, status.reserved_until) = (known.state, known.reserved_until);
        (status.counters, status.lists, status.players) =
            (known.counters, known.lists, known.players);
        // An earlier turn's terms, progress or ending must not be taken for this one's.
        for key in [
            names::MATCH,
            names::MATCH_PROGRESS,
            names::RUN_ENDED,
            names::RUN_GONE,
        ] {
            next.remove_annotation(key);
        }
        for (known, stored) in [
            (&self.metadata.labels, &mut next.metadata.labels),
            (&self.metadata.annotations, &mut next.metadata.annotations),
        ] {
            for (key, value) in known.iter().flatten().filter(|(key, _)| may_write(key)) {
                stored
                    .get_or_insert_default()
                    .insert(key.clone(), value.clone());
            }
        }
        next
    }
}
