//! Reads events. Of a match's events only the order is stored: what they say is read from the match.

use std::time::Duration;

use fleetyard_api::matches::{MatchState, Record, Verbatim};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::{Row, any::AnyRow};
use tokio::time::{Instant, timeout_at};

use crate::{
    History, HistoryError,
    sql::{sql, values},
};

const EVENTS_AT_ONCE: i64 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum EventType {
    #[serde(rename = "match.started")]
    Started,
    #[serde(rename = "match.ended")]
    Ended,
    #[serde(rename = "rollout.held")]
    RolloutHeld,
}

impl EventType {
    pub fn name(self) -> &'static str {
        match self {
            Self::Started => "match.started",
            Self::Ended => "match.ended",
            Self::RolloutHeld => "rollout.held",
        }
    }

    pub(crate) fn read(row: &AnyRow, column: &str) -> Result<Self, HistoryError> {
        Ok(serde_json::from_value(
            row.try_get::<String, _>(column)?.into(),
        )?)
    }
}

/// The body of a webhook, and the data of a server-sent event.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{Data}Event")]
pub struct Event<Data = Verbatim> {
    pub r#type: EventType,
    /// When it happened.
    pub timestamp: Timestamp,
    /// What it happened to. A match has no tickets here.
    pub data: Data,
}

impl Event {
    /// The row has the event's `number`, `type` and `data`, and the `record` of its match if it has one.
    pub(crate) fn read(row: &AnyRow) -> Result<Self, HistoryError> {
        let kind = EventType::read(row, "type")?;
        if kind == EventType::RolloutHeld {
            return Ok(Self {
                r#type: kind,
                timestamp: Timestamp::from_microsecond(row.try_get("number")?).unwrap_or_default(),
                data: serde_json::from_str(&row.try_get::<String, _>("data")?)?,
            });
        }
        let mut record: Record = serde_json::from_str(&row.try_get::<String, _>("record")?)?;
        if kind == EventType::Started {
            record = Record {
                state: MatchState::Playing,
                ended_at: None,
                outcome: None,
                reason: None,
                exit_code: None,
                result: None,
                ..record
            };
        }
        Ok(Self {
            r#type: kind,
            timestamp: record.ended_at.unwrap_or(record.started_at),
            data: Verbatim::of(&record)?,
        })
    }
}

impl History {
    /// Returns the number after which the next event will come.
    pub async fn last_event(&self) -> Result<i64, HistoryError> {
        let select = "SELECT last_event FROM fleetyard_installations WHERE id = ?";
        let rows = self
            .select(sql(select, values![self.installation().await]))
            .await?;
        Ok(rows.first().map_or(Ok(0), |row| row.try_get(0))?)
    }

    /// Returns the namespace's next events with their numbers, waiting up to `wait` for one. The number
    /// beside them is the one to go on from, which passes over other namespaces' events.
    pub async fn events_after(
        &self,
        namespace: &str,
        mut after: i64,
        wait: Duration,
    ) -> Result<(Vec<(i64, Event)>, i64), HistoryError> {
        let select = "SELECT e.number, e.type, e.data, COALESCE(m.record, '') AS record \
            FROM fleetyard_events e LEFT JOIN fleetyard_matches m ON m.match_key = e.match_key \
            WHERE e.installation = ? AND e.number > ? AND e.namespace = ? ORDER BY e.number LIMIT ?";
        let (deadline, mut news) = (Instant::now() + wait, self.0.new_events.subscribe());
        loop {
            let passed = self.last_event().await?;
            let rows = self
                .select(sql(
                    select,
                    values![self.installation().await, after, namespace, EVENTS_AT_ONCE],
                ))
                .await?;
            let read = |row: &AnyRow| Ok::<_, HistoryError>((row.try_get(0)?, Event::read(row)?));
            let events: Vec<(i64, Event)> = rows.iter().map(read).collect::<Result<_, _>>()?;
            after = events
                .last()
                .map_or(after.max(passed), |(number, _)| *number);
            if !events.is_empty() || timeout_at(deadline, news.changed()).await.is_err() {
                return Ok((events, after));
            }
        }
    }
}
