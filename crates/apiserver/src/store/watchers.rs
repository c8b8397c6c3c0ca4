//! Who is watching, and the recent changes that a watch can resume from.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use fleetyard_api::{Key, Revision, kind::Kind};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::Stored;

/// How much of a kind's past is kept. Every sidecar resumes a watch of servers; the rest can list again.
const fn history_bytes(kind: Kind) -> usize {
    if matches!(kind, Kind::GameServer) {
        4 << 20
    } else {
        256 << 10
    }
}

/// A watcher that falls this far behind is cut off, and must resume or list again.
const BACKLOG_BYTES: usize = 32 << 20;

pub struct Change {
    pub old: Option<Arc<Stored>>,
    /// After a removal, this is the object's last state.
    pub new: Arc<Stored>,
    pub removed: bool,
}

/// The changes that one watcher has yet to read.
#[derive(Default)]
pub struct Mailbox {
    backlog: Mutex<Backlog>,
    arrived: Notify,
}

#[derive(Default)]
struct Backlog {
    changes: VecDeque<Arc<Change>>,
    bytes: usize,
    is_cut_off: bool,
}

impl Change {
    /// The most that it keeps in memory.
    fn bytes(&self) -> usize {
        self.new.json.len() + self.old.as_ref().map_or(0, |old| old.json.len())
    }
}

impl Mailbox {
    /// `None` once the watcher has been cut off.
    pub async fn next(&self) -> Option<Arc<Change>> {
        loop {
            {
                let mut backlog = self.backlog.lock();
                if let Some(change) = backlog.changes.pop_front() {
                    backlog.bytes -= change.bytes();
                    return Some(change);
                } else if backlog.is_cut_off {
                    return None;
                }
            }
            self.arrived.notified().await;
        }
    }

    /// Whether the watcher has been given every change so far.
    pub fn is_current(&self) -> bool {
        let backlog = self.backlog.lock();
        backlog.changes.is_empty() && !backlog.is_cut_off
    }

    /// Returns false if that cut the watcher off. Its backlog is freed at once, though it may never read again.
    fn deliver(&self, change: Arc<Change>) -> bool {
        let mut backlog = self.backlog.lock();
        backlog.bytes += change.bytes();
        backlog.changes.push_back(change);
        if backlog.bytes > BACKLOG_BYTES {
            *backlog = Backlog {
                is_cut_off: true,
                ..Backlog::default()
            };
        }
        self.arrived.notify_one();
        !backlog.is_cut_off
    }
}

/// One object, or all of a kind.
type Topic = (Kind, Option<Key>);

#[derive(Default)]
pub struct Watchers {
    start: Revision,
    history: BTreeMap<Kind, History>,
    /// Every sidecar watches one object, and must cost nothing when another changes.
    listeners: BTreeMap<Topic, Vec<Arc<Mailbox>>>,
}

#[derive(Default)]
struct History {
    /// The version just before the first change.
    floor: Revision,
    changes: VecDeque<Arc<Change>>,
    bytes: usize,
}

impl Watchers {
    pub fn starting_at(start: Revision) -> Self {
        Self {
            start,
            ..Self::default()
        }
    }

    /// Future changes to one object, or to all of a kind.
    pub fn subscribe(&mut self, kind: Kind, only: Option<Key>) -> Arc<Mailbox> {
        let mailbox = Arc::<Mailbox>::default();
        self.listeners
            .entry((kind, only))
            .or_default()
            .push(mailbox.clone());
        mailbox
    }

    pub fn unsubscribe(&mut self, kind: Kind, only: Option<Key>, mailbox: &Arc<Mailbox>) {
        self.keep((kind, only), |listener| !Arc::ptr_eq(listener, mailbox));
    }

    /// The changes after `revision`, or `None` if some are no longer known.
    pub fn since(&self, kind: Kind, revision: Revision) -> Option<Vec<Arc<Change>>> {
        let Some(History { floor, changes, .. }) = self.history.get(&kind) else {
            return (revision >= self.start).then(Vec::new);
        };
        let first = changes.partition_point(|change| change.new.revision <= revision);
        (revision >= *floor).then(|| changes.range(first..).cloned().collect())
    }

    /// Gives the change to those who watch it, and keeps it for those who will resume.
    pub(super) fn announce(&mut self, change: Arc<Change>) {
        let kind = change.new.kind;
        for only in [None, Some(change.new.key.clone())] {
            self.keep((kind, only), |listener| listener.deliver(change.clone()));
        }
        let history = self.history.entry(kind).or_insert(History {
            floor: self.start,
            ..History::default()
        });
        history.bytes += change.new.json.len();
        history.changes.push_back(change);
        while let Some(dropped) = history
            .changes
            .pop_front_if(|_| history.bytes > history_bytes(kind))
        {
            history.floor = dropped.new.revision;
            history.bytes -= dropped.new.json.len();
        }
    }

    fn keep(&mut self, topic: Topic, wanted: impl FnMut(&Arc<Mailbox>) -> bool) {
        if let Some(listeners) = self.listeners.get_mut(&topic) {
            listeners.retain(wanted);
            if listeners.is_empty() {
                self.listeners.remove(&topic);
            }
        }
    }
}
