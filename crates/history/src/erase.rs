//! Erases a player from the matches that have ended.

use fleetyard_api::matches::{Record, Verbatim};
use serde_json::Value;
use sqlx::Row;

use crate::{
    History, HistoryError,
    search::{player_tag, tags},
    sql::{sql, values},
};

const AT_ONCE: i64 = 100;

impl History {
    /// Returns how many matches named the player. They stay, without anything that holds the player's id.
    pub async fn erase_player(&self, namespace: &str, player: &str) -> Result<u64, HistoryError> {
        let mut erased = 0;
        loop {
            match self.erase_some(namespace, player).await? {
                0 => break,
                count => erased += count,
            }
        }
        self.0
            .database
            .with(|pools| async move { Ok(pools.checkpoint().await?) })
            .await?;
        Ok(erased)
    }

    async fn erase_some(&self, namespace: &str, player: &str) -> Result<u64, HistoryError> {
        self.0.database.with(|pools| async move {
            let installation = self.installation().await;
            let mut writing = pools.write(installation).await?;
            let connection = &mut *writing.transaction;
            let select = "SELECT m.match_key, m.record, m.log FROM fleetyard_tags t CROSS JOIN fleetyard_matches m \
                WHERE t.namespace = ? AND t.tag = ? AND m.match_key = t.match_key AND m.ended > 0 LIMIT ?";
            let rows = sql(select, values![namespace, player_tag(player), AT_ONCE]).rows(connection).await?;
            for row in &rows {
                let (key, log): (String, String) = (row.try_get(0)?, row.try_get(2)?);
                let record: Record = serde_json::from_str(&row.try_get::<String, _>(1)?)?;
                let mut stale_tags = tags(&record);
                let record = without(record, player);
                let kept_tags = tags(&record);
                stale_tags.retain(|tag| !kept_tags.contains(tag));
                stale_tags.push(player_tag(player));

                let log: String = log.split_inclusive('\n').filter(|line| !line.contains(player)).collect();
                let update = "UPDATE fleetyard_matches SET record = ?, log = ? WHERE match_key = ?";
                sql(update, values![serde_json::to_string(&record)?, log, &*key]).run(connection).await?;
                let delete = "DELETE FROM fleetyard_tags WHERE match_key = ? AND tag IN";
                sql(delete, values![key]).list(stale_tags).run(connection).await?;
            }
            writing.commit(installation).await?;
            Ok(rows.len() as u64)
        }).await
    }
}

/// Fleetyard cannot tell which part of a payload or a result is the player's, so one that names the player goes whole.
fn without(mut record: Record, player: &str) -> Record {
    record.players.retain(|other| other.id != player);
    record
        .labels
        .retain(|key, value| !key.contains(player) && !value.contains(player));
    record.payload.take_if(|json| names(json, player));
    record.result.take_if(|json| names(json, player));
    record
}

fn names(json: &Verbatim, player: &str) -> bool {
    // Reading and writing it undoes any escapes of the user's own.
    let plain = serde_json::from_str::<Value>(json.json())
        .unwrap_or_default()
        .to_string();
    let quoted = Value::from(player).to_string();
    json.json().contains(player) || plain.contains(&quoted[1..quoted.len() - 1])
}
