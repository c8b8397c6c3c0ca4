//! The events of matches. Only their order is stored: what they say is read from the match.

use std::time::Duration;

use fleetyard_api::matches::{MatchState, Record};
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
}

impl EventType {
    pub fn name(self) -> &'static str {
        match self {
            Self::Started => "match.started",
            Self::Ended => "match.ended",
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
pub struct Event {
    pub r#type: EventType,
    /// When it happened.
    pub timestamp: Timestamp,
    /// The match, without tickets.
    pub data: Record,
}

impl Event {
    /// The row has the columns `type` and `record`.
    pub(crate) fn read(row: &AnyRow) -> Result<Self, HistoryError> {
        let kind = EventType::read(row, "type")?;
        let record: Record = serde_json::from_str(&row.try_get::<String, _>("record")?)?;
        let data = match kind {
            EventType::Ended => record,
            EventType::Started => Record {
                state: MatchState::Playing,
                ended_at: None,
                outcome: None,
                reason: None,
                exit_code: None,
                result: None,
                ..record
            },
        };
        Ok(Self {
            r#type: kind,
            timestamp: data.ended_at.unwrap_or(data.started_at),
            data,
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
        let select = "SELECT e.number, e.type, m.record FROM fleetyard_events e CROSS JOIN fleetyard_matches m \
            WHERE e.installation = ? AND e.number > ? AND e.namespace = ? AND m.match_key = e.match_key ORDER BY e.number LIMIT ?";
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
