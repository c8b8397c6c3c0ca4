//! The records that failed servers leave, as commands read and show them.

use anyhow::Result;
use fleetyard_api::{
    Key,
    problem::printable,
    records::{FailedServer, Failures, Record},
};

use crate::connection::Connection;

/// Returns the Fleet's failed servers, oldest first.
pub async fn of_fleet(connection: &Connection, fleet: &str) -> Result<Vec<FailedServer>> {
    Ok(connection
        .record::<Failures>(&Key::new(&connection.namespace, fleet))
        .await?
        .0)
}

pub async fn of_server(connection: &Connection, name: &str) -> Result<Option<FailedServer>> {
    let stored = connection
        .record_storage()
        .list::<Failures>(&connection.api, &connection.namespace)
        .await?;
    Ok(stored
        .iter()
        .flat_map(|map| Failures::read(map).0)
        .find(|failure| failure.name == name))
}

/// What happened, in one line.
pub fn summary(
    FailedServer {
        name,
        time,
        node,
        last_state,
        reason,
        exit_code,
        ..
    }: &FailedServer,
) -> String {
    let place = if node.is_empty() {
        String::new()
    } else {
        format!(" on node {node}")
    };
    let code = exit_code
        .map(|code| format!(" (exit code {})", explained(code)))
        .unwrap_or_default();
    printable(&format!(
        "{name} failed at {:.0}{place}, while {last_state}{code}: {reason}",
        time.0
    ))
}

/// A container's runtime reports a signal only as a code above 128.
pub fn explained(code: i32) -> String {
    match code {
        129..=192 => format!("{code}, signal {}", code - 128),
        _ => code.to_string(),
    }
}
