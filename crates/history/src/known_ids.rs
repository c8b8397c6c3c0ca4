//! Says without a query that an id is new, which nearly every id of a match that is being started is.
//!
//! It is a Bloom filter of a fixed size, so it may take a new id for an old one, and never the reverse. That
//! holds only while this process makes every write, so PostgreSQL has none.

use std::time::Duration;

use fastbloom::BloomFilter;
use fleetyard_api::Key;
use parking_lot::Mutex;
use sqlx::Row;
use tokio::time::sleep;

use crate::{
    History, HistoryError, Location,
    sql::{sql, values},
};

/// With a million matches on record, one new id in 35 then costs a query.
const BITS: usize = 8 << 20;
const HASHES: u32 = 3;
/// A filter cannot forget the matches that were pruned, so it is made anew.
const LIFETIME: Duration = Duration::from_hours(24);
const RETRY: Duration = Duration::from_mins(1);
const AT_ONCE: i64 = 2000;
const PAUSE: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct KnownIds(Mutex<Filter>);

#[derive(Default)]
enum Filter {
    #[default]
    None,
    Filling(BloomFilter),
    Whole(BloomFilter),
}

impl KnownIds {
    /// Must follow each attempt to store matches, so that a filter which is being filled misses none.
    pub fn add(&self, names: impl Iterator<Item = Key>) {
        if let Filter::Filling(filter) | Filter::Whole(filter) = &mut *self.0.lock() {
            for name in names {
                filter.insert(&name.to_string());
            }
        }
    }

    pub fn rules_out(&self, name: &Key) -> bool {
        matches!(&*self.0.lock(), Filter::Whole(filter) if !filter.contains(&name.to_string()))
    }
}

impl History {
    pub(crate) async fn keep_ids_known(&self) {
        if !matches!(self.0.database.location, Location::Sqlite(_)) {
            return;
        }
        loop {
            let pause = self.read_ids().await.map_or(RETRY, |()| LIFETIME);
            sleep(pause).await;
        }
    }

    async fn read_ids(&self) -> Result<(), HistoryError> {
        let known = &self.0.known_ids;
        *known.0.lock() = Filter::Filling(BloomFilter::with_num_bits(BITS).hashes(HASHES));
        let mut after = Some(Key::default());
        while let Some(last) = after {
            let select = "SELECT namespace, id FROM fleetyard_matches WHERE (namespace, id) > (?, ?) ORDER BY namespace, id LIMIT ?";
            let rows = self
                .select(sql(select, values![&*last.namespace, &*last.name, AT_ONCE]))
                .await?;
            let names = rows
                .iter()
                .map(|row| {
                    Ok(Key::new(
                        &row.try_get::<String, _>(0)?,
                        &row.try_get::<String, _>(1)?,
                    ))
                })
                .collect::<sqlx::Result<Vec<_>>>()?;
            after = names.last().cloned();
            known.add(names.into_iter());
            sleep(PAUSE).await;
        }
        let filter = &mut *known.0.lock();
        if let Filter::Filling(filled) = std::mem::take(filter) {
            *filter = Filter::Whole(filled);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use fleetyard_api::{
        Clock,
        matches::{Entry, Record},
    };

    use super::*;
    use crate::Settings;

    fn entry(number: i64) -> Entry {
        Entry {
            key: number.to_string(),
            origin: Default::default(),
            moves: 0,
            revision: 1,
            record: Record {
                namespace: (number % 3).to_string(),
                id: number.to_string(),
                ..Record::default()
            },
            log: String::new(),
        }
    }

    #[tokio::test]
    async fn no_id_is_ruled_out_that_was_stored_before_the_filling_during_it_or_after() {
        let settings = Settings {
            region: "eu".into(),
            location: Location::Memory,
            keep_for: Duration::MAX,
            most_bytes: u64::MAX,
            receivers: Vec::new(),
            receiver_authorities: None,
        };
        let history = History::new(settings, Clock::system()).unwrap();
        history.belong_to("here");
        let entries: Vec<_> = (0..AT_ONCE + 200).map(entry).collect();
        let is_ruled_out = |entry: &Entry| history.0.known_ids.rules_out(&entry.record.name());
        history.store(&entries[100..]).await.unwrap();
        assert!(!is_ruled_out(&entry(-1)));
        tokio::try_join!(history.read_ids(), history.store(&entries[50..100])).unwrap();
        history.store(&entries[..50]).await.unwrap();
        assert!(!entries.iter().any(is_ruled_out));
        assert!(is_ruled_out(&entry(-1)));
    }
}
