//! The history crate against each real database, on a clock that the test moves.

mod charts;
mod deliveries;
mod endings;
mod erasure;
mod placements;
mod pruning;
mod search;

use std::{sync::Arc, time::Duration};

use fleetyard_api::{
    Clock, HeldRollout, HoldReason, Key,
    matches::{Entry, MatchState, Origin, Outcome, Player, Record, RecordPort, Verbatim},
    secrets::{self, Purpose, Secrets},
};
use fleetyard_history::{History, Location, Search, Settings};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use crate::support::{Postgres, Receiver, eventually, when};

const BEGIN: Timestamp = Timestamp::constant(1_800_000_000, 0);

struct Bench {
    location: Location,
    now: Arc<Mutex<Timestamp>>,
}

impl Bench {
    /// Each part of the test has an installation of its own, and a namespace of the same name.
    fn open(&self, installation: &str, most_bytes: u64, receivers: &[&Receiver]) -> History {
        let now = self.now.clone();
        let settings = Settings {
            region: installation.into(),
            location: self.location.clone(),
            keep_for: Duration::from_hours(30 * 24),
            most_bytes,
            receivers: receivers
                .iter()
                .map(|receiver| receiver.url.parse().unwrap())
                .collect(),
            receiver_authorities: None,
        };
        let history = History::new(settings, Clock::new(move || *now.lock())).unwrap();
        history.belong_to(installation);
        history
    }

    fn pass(&self, hours: i64) {
        *self.now.lock() += SignedDuration::from_hours(hours);
    }
}

fn playing(namespace: &str, number: i64) -> Entry {
    let player = |id: String| Player {
        id,
        ..Player::default()
    };
    let record = Record {
        id: format!("m{number}"),
        namespace: namespace.into(),
        state: MatchState::Playing,
        fleet: format!("f{}", number % 2),
        address: "192.0.2.1".into(),
        ports: vec![RecordPort {
            url: None,
            name: "game".into(),
            port: 7000 + number as u16,
        }],
        labels: [("mode".into(), format!("k{}", number % 3))].into(),
        players: vec![player("ann'; --?".into()), player(format!("p{number}"))],
        // Three begin together, so that a page can end among equals.
        started_at: BEGIN + SignedDuration::from_secs(number / 3),
        ..Record::default()
    };
    Entry {
        key: format!("{namespace}-{number:04}"),
        origin: Origin::Put,
        moves: 0,
        revision: 1,
        record,
        log: String::new(),
    }
}

fn ended(mut entry: Entry, outcome: Outcome) -> Entry {
    entry.record.end(
        outcome,
        entry.record.started_at + SignedDuration::from_secs(10),
    );
    entry
}

async fn ids(history: &History, namespace: &str, search: Search) -> Vec<String> {
    let page = history
        .search(
            namespace,
            &Search {
                limit: 200,
                ..search
            },
        )
        .await
        .unwrap();
    page.found
        .into_iter()
        .map(|(_, record)| record.id)
        .collect()
}

async fn while_leading<T>(history: &History, work: impl Future<Output = T>) -> T {
    let secrets = Secrets::default();
    secrets
        .set(Purpose::Webhooks, secrets::generate().unwrap().as_bytes())
        .unwrap();
    tokio::select! {
        () = history.lead(&secrets) => panic!("it stopped leading"),
        outcome = work => outcome,
    }
}

async fn everything(location: Location) -> Bench {
    let bench = Bench {
        location,
        now: Arc::new(Mutex::new(BEGIN)),
    };
    endings::the_first_ending_stands_and_each_event_is_made_once(&bench).await;
    charts::each_match_counts_once_at_every_width(&bench).await;
    charts::a_slot_says_whether_it_was_counted_whatever_the_scope(&bench).await;
    charts::acts_are_listed_by_reach_and_subject_until_they_are_old(&bench).await;
    charts::matches_are_found_by_server_and_node_and_paged_from_the_oldest(&bench).await;
    search::every_condition_narrows_and_pages_miss_nothing(&bench).await;
    erasure::an_erased_player_is_nowhere(&bench).await;
    deliveries::an_event_is_tried_for_a_day_and_stays_in_sight(&bench).await;
    deliveries::a_receiver_that_is_back_need_not_sit_out_its_pauses(&bench).await;
    pruning::undelivered_events_outlast_the_bound_but_not_twice_that(&bench).await;
    pruning::old_matches_go_and_so_do_those_past_the_bound(&bench).await;
    deliveries::a_hold_is_announced_once_and_goes_with_age(&bench).await;
    placements::an_id_is_claimed_for_a_time_and_then_stays_where_it_was_placed(&bench).await;
    bench
}

#[tokio::test]
async fn sqlite_keeps_the_record() {
    let scratch = tempfile::tempdir().unwrap();
    everything(Location::Sqlite(scratch.path().join("a ?#%20.sqlite"))).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: cargo xtask test-postgres"]
async fn postgres_keeps_the_record_and_a_later_schema_is_refused() {
    let postgres = Postgres::new("127.0.0.1").await;
    let bench = everything(Location::Postgres(postgres.url.parse().unwrap())).await;
    postgres
        .query("INSERT INTO fleetyard_migrations VALUES (99, 'later', now(), true, '', 0)")
        .await;
    let refusal = bench
        .open("later", u64::MAX, &[])
        .store(&[playing("later", 0)])
        .await
        .unwrap_err();
    assert!(refusal.to_string().contains("99"), "{refusal}");
}
