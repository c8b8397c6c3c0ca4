//! Removes containers and volumes. They are found by their labels, so none depends on a record.

use std::{path::Path, time::Duration};

use futures::future::join_all;
use http::Method;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{ANCHOR_LABEL, HOME_LABEL, SERVER_LABEL};
use crate::engine::{Engine, EngineError, query};

/// All of one server's. What still runs gets its grace period, and keeps its network meanwhile.
pub async fn remove(engine: &Engine, uid: &str, grace_seconds: u64) -> Result<(), EngineError> {
    let (containers, volumes) = labelled(engine, SERVER_LABEL, uid).await?;
    let (anchors, members): (Vec<_>, Vec<_>) = containers
        .iter()
        .partition(|it| it["Labels"][ANCHOR_LABEL] == "true");
    let path = |container: &Value| {
        format!(
            "/containers/{}",
            container["Id"].as_str().unwrap_or_default()
        )
    };
    let stop = async |container: &Value| {
        let path = format!("{}/stop?t={grace_seconds}", path(container));
        timeout(
            Duration::from_secs(grace_seconds + 10),
            engine.call_patiently(Method::POST, &path, None),
        )
        .await
    };
    join_all(
        members
            .iter()
            .copied()
            .filter(|it| it["State"] == "running")
            .map(stop),
    )
    .await;

    let containers = members
        .into_iter()
        .chain(anchors)
        .map(|container| format!("{}?force=true&v=true", path(container)));
    let volumes = volumes
        .iter()
        .map(|volume| format!("/volumes/{}", volume["Name"].as_str().unwrap_or_default()));
    for path in containers.chain(volumes).collect::<Vec<_>>() {
        match engine.call(Method::DELETE, &path, None).await {
            Err(error) if !error.is_not_found() => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

/// Those of the servers that no longer have a directory in `home`, as after a power cut.
pub async fn remove_strays(engine: &Engine, home: &Path) -> Result<(), EngineError> {
    let (containers, volumes) = labelled(engine, HOME_LABEL, &home.to_string_lossy()).await?;
    for found in containers.iter().chain(&volumes) {
        if let Some(uid) = found["Labels"][SERVER_LABEL].as_str()
            && matches!(home.join(uid).try_exists(), Ok(false))
        {
            remove(engine, uid, 0).await?;
        }
    }
    Ok(())
}

async fn labelled(
    engine: &Engine,
    label: &str,
    value: &str,
) -> Result<(Vec<Value>, Vec<Value>), EngineError> {
    let filter = query(&[(
        "filters",
        &json!({"label": [format!("{label}={value}")]}).to_string(),
    )]);
    let containers = engine
        .call(
            Method::GET,
            &format!("/containers/json?all=true&{filter}"),
            None,
        )
        .await?;
    let volumes = engine
        .call(Method::GET, &format!("/volumes?{filter}"), None)
        .await?;
    // What is removed must not rest on how an engine reads a filter.
    let ours = |all: &Value| {
        all.as_array()
            .into_iter()
            .flatten()
            .filter(|it| it["Labels"][label] == value)
            .cloned()
            .collect()
    };
    Ok((ours(&containers), ours(&volumes["Volumes"])))
}
