//! The matches that ended lately under an id of their caller's, so that a repeated start needs no database.

use std::collections::{BTreeMap, BTreeSet};

use fleetyard_api::{
    Key,
    matches::{Entry, Origin, Record},
};
use jiff::{SignedDuration, Timestamp};

pub const ENDED_FOR: SignedDuration = SignedDuration::from_hours(1);
pub const ENDED_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Ended {
    /// Each is kept as JSON, which is far smaller, with the time that it ended.
    by_name: BTreeMap<Key, (Timestamp, Box<str>)>,
    by_time: BTreeSet<(Timestamp, Key)>,
    bytes: usize,
}

impl Ended {
    pub fn keep(&mut self, entry: &Entry, now: Timestamp) {
        if entry.origin == Origin::Put {
            self.remove(&entry.record.name());
            self.insert(&entry.record, now);
        }
    }

    /// What has ended in this term is later, and stays.
    pub fn recall(&mut self, records: &[Record], now: Timestamp) {
        for record in records.iter().rev() {
            if !self.by_name.contains_key(&record.name()) {
                self.insert(record, now);
            }
        }
    }

    pub fn get(&self, name: &Key) -> Option<Record> {
        serde_json::from_str(&self.by_name.get(name)?.1).ok()
    }

    pub fn forget(&mut self, is_unwanted: impl Fn(&Record) -> bool) {
        let names = self
            .by_name
            .keys()
            .filter(|name| self.get(name).is_some_and(|record| is_unwanted(&record)));
        for name in names.cloned().collect::<Vec<_>>() {
            self.remove(&name);
        }
    }

    fn insert(&mut self, record: &Record, now: Timestamp) {
        let (json, time) = (
            serde_json::to_string(record).unwrap_or_default(),
            record.ended_at.unwrap_or(now),
        );
        self.bytes += json.len();
        self.by_time.insert((time, record.name()));
        self.by_name.insert(record.name(), (time, json.into()));
        while let Some((time, oldest)) = self.by_time.first().cloned()
            && (self.bytes > ENDED_BYTES || now.duration_since(time) > ENDED_FOR)
        {
            self.remove(&oldest);
        }
    }

    fn remove(&mut self, name: &Key) {
        if let Some((time, json)) = self.by_name.remove(name) {
            self.by_time.remove(&(time, name.clone()));
            self.bytes -= json.len();
        }
    }
}
