//! How many matches and players there have been, how long requests waited, and how matches ended.
//!
//! Each reading is added to a slot of every width as it is stored. A chart then reads a few hundred slots,
//! however many matches they stand for. Only this installation's own are read.

use std::collections::BTreeMap;

use fleetyard_api::{Key, Reach, matches::Outcome};
use jiff::Timestamp;
use serde::Deserialize;
use sqlx::{AnyConnection, Row};

use crate::{
    History, HistoryError,
    sql::{insert, sql, values},
};

const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

const INSERT: &str = "INSERT INTO fleetyard_trends VALUES";
const ADD: &str = "ON CONFLICT (installation, width, slot, namespace, fleet, revision, measure) \
    DO UPDATE SET amount = fleetyard_trends.amount + excluded.amount";
const RAISE: &str = "ON CONFLICT (installation, width, slot, namespace, fleet, revision, measure) \
    DO UPDATE SET amount = excluded.amount WHERE excluded.amount > fleetyard_trends.amount";

/// How far back a chart reaches.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub enum Span {
    #[serde(rename = "30m")]
    HalfHour,
    #[default]
    #[serde(rename = "3h")]
    Hours,
    #[serde(rename = "24h")]
    Day,
    #[serde(rename = "7d")]
    Week,
    #[serde(rename = "30d")]
    Month,
}

impl Span {
    /// There is one of these for each width.
    const STORED: [Self; 3] = [Self::Hours, Self::Day, Self::Month];

    fn seconds(self) -> i64 {
        match self {
            Self::HalfHour => 30 * MINUTE,
            Self::Hours => 3 * HOUR,
            Self::Day => DAY,
            Self::Week => 7 * DAY,
            Self::Month => 30 * DAY,
        }
    }

    /// Returns the length of its slots, in seconds.
    pub fn width(self) -> i64 {
        match self {
            Self::HalfHour | Self::Hours => MINUTE,
            Self::Day => 15 * MINUTE,
            Self::Week | Self::Month => 2 * HOUR,
        }
    }

    fn slot_of(self, time: Timestamp) -> i64 {
        time.as_second() - time.as_second().rem_euclid(self.width())
    }

    fn first_slot(self, now: Timestamp) -> i64 {
        self.slot_of(now) + self.width() - self.seconds()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    Started,
    Ended(Outcome),
    /// These two are the most that a Fleet had at once.
    InPlay,
    Players,
    /// This is 1 if those two were counted at all. It is of no Fleet, and holds for every one.
    Counted,
    /// These count the requests that got a server, and those that got none.
    Served,
    Refused,
    /// These are of the requests that were served, in microseconds.
    TotalWait,
    LongestWait,
}

impl Measure {
    fn name(self) -> String {
        match self {
            Self::Ended(outcome) => outcome.to_string(),
            Self::Started => "started".into(),
            Self::InPlay => "in-play".into(),
            Self::Players => "players".into(),
            Self::Counted => "counted".into(),
            Self::Served => "served".into(),
            Self::Refused => "refused".into(),
            Self::TotalWait => "total-wait".into(),
            Self::LongestWait => "longest-wait".into(),
        }
    }

    fn is_peak(self) -> bool {
        matches!(
            self,
            Self::InPlay | Self::Players | Self::Counted | Self::LongestWait
        )
    }
}

/// What has been measured in one slot, or of one revision.
#[derive(Clone, Debug, Default)]
pub struct Amounts(BTreeMap<String, i64>);

impl Amounts {
    pub fn of(&self, measure: Measure) -> i64 {
        self.0.get(&measure.name()).copied().unwrap_or_default()
    }
}

/// What is about to be stored.
#[derive(Default)]
pub struct Readings(BTreeMap<Cell, i64>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Cell {
    width: i64,
    slot: i64,
    fleet: Key,
    revision: String,
    measure: Measure,
}

impl Readings {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Notes that matches and players were counted, so that a Fleet with no reading at this time had none.
    pub fn mark_counted(&mut self, time: Timestamp) {
        self.add(&Key::new("", ""), "", time, Measure::Counted, 1);
    }

    /// The `revision` is the name of a GameServerSet. It is empty for a reading of the whole Fleet.
    pub fn add(
        &mut self,
        fleet: &Key,
        revision: &str,
        time: Timestamp,
        measure: Measure,
        amount: i64,
    ) {
        for span in Span::STORED.into_iter().filter(|_| amount > 0) {
            let cell = Cell {
                width: span.width(),
                slot: span.slot_of(time),
                fleet: fleet.clone(),
                revision: revision.into(),
                measure,
            };
            let held = self.0.entry(cell).or_default();
            *held = if measure.is_peak() {
                amount.max(*held)
            } else {
                amount + *held
            };
        }
    }

    pub(crate) async fn insert(
        &self,
        installation: &str,
        connection: &mut AnyConnection,
    ) -> sqlx::Result<()> {
        for (are_peaks, on_conflict) in [(false, ADD), (true, RAISE)] {
            let cells = self
                .0
                .iter()
                .filter(|(cell, _)| cell.measure.is_peak() == are_peaks);
            let rows = cells.map(|(cell, amount)| {
                let Key { namespace, name } = &cell.fleet;
                values![
                    installation,
                    cell.width,
                    cell.slot,
                    &**namespace,
                    &**name,
                    &*cell.revision,
                    cell.measure.name(),
                    *amount
                ]
            });
            insert(connection, INSERT, rows.collect(), on_conflict).await?;
        }
        Ok(())
    }
}

impl History {
    /// Stores what no match tells. The starts and endings of matches are counted as those are stored.
    pub async fn store_readings(&self, readings: &Readings) -> Result<(), HistoryError> {
        if readings.0.is_empty() {
            return Ok(());
        }
        self.write(|mut writing| async move {
            readings
                .insert(&writing.installation, &mut writing.transaction)
                .await?;
            Ok(writing.commit().await?)
        })
        .await
    }

    /// Returns every slot of the span, by the second at which it begins. The last is not over yet.
    pub async fn trend(
        &self,
        span: Span,
        reach: &Reach,
        fleet: Option<&str>,
    ) -> Result<BTreeMap<i64, Amounts>, HistoryError> {
        let now = self.0.clock.now();
        let select = "SELECT slot, measure, CAST(SUM(amount) AS BIGINT), MAX(amount) FROM fleetyard_trends \
            WHERE installation = ? AND width = ? AND slot >= ?";
        let installation = self.installation().await;
        let in_span = || {
            sql(
                select,
                values![&*installation, span.width(), span.first_slot(now)],
            )
        };
        let of_fleets = in_span()
            .and("AND namespace <> ''", Vec::new())
            .and_within(reach)
            .and_if("AND fleet = ?", fleet);
        let of_no_fleet = in_span().and("AND namespace = '' AND fleet = ''", Vec::new());
        let mut rows = Vec::new();
        for select in [of_fleets, of_no_fleet] {
            rows.extend(
                self.search_rows(select.and("GROUP BY slot, measure", Vec::new()))
                    .await?,
            );
        }

        let all = (span.first_slot(now)..=span.slot_of(now)).step_by(span.width() as usize);
        let mut slots: BTreeMap<_, _> = all.map(|slot| (slot, Amounts::default())).collect();
        for row in rows {
            let measure: String = row.try_get(1)?;
            let column = if measure == Measure::LongestWait.name() {
                3
            } else {
                2
            };
            if let Some(slot) = slots.get_mut(&row.try_get(0)?) {
                slot.0.insert(measure, row.try_get(column)?);
            }
        }
        Ok(slots)
    }

    /// Returns how many matches each of the Fleet's GameServerSets has started, and how they ended.
    pub async fn totals_by_revision(
        &self,
        fleet: &Key,
    ) -> Result<BTreeMap<String, Amounts>, HistoryError> {
        let select = "SELECT revision, measure, CAST(SUM(amount) AS BIGINT) FROM fleetyard_trends \
            WHERE installation = ? AND width = ? AND namespace = ? AND fleet = ? AND revision <> '' GROUP BY revision, measure";
        let own = values![
            self.installation().await,
            Span::Month.width(),
            &*fleet.namespace,
            &*fleet.name
        ];
        let mut revisions = BTreeMap::<String, Amounts>::new();
        for row in self.search_rows(sql(select, own)).await? {
            let amounts = revisions.entry(row.try_get(0)?).or_default();
            amounts.0.insert(row.try_get(1)?, row.try_get(2)?);
        }
        Ok(revisions)
    }

    pub(crate) async fn prune_trends(&self) -> Result<(), HistoryError> {
        let (installation, now) = (self.installation().await, self.0.clock.now());
        let delete =
            "DELETE FROM fleetyard_trends WHERE installation = ? AND width = ? AND slot < ?";
        for span in Span::STORED {
            let old = values![installation, span.width(), span.first_slot(now)];
            self.execute(sql(delete, old)).await?;
        }
        Ok(())
    }
}
