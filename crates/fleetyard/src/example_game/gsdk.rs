//! The example game on PlayFab's GSDK.

use std::{fs, path::Path, process::ExitCode, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use fleetyard_api::Endpoint;
use fleetyard_client::Webhook;
use serde_json::{Value, json};
use tokio::{sync::watch, time::timeout};

use super::{
    Arguments,
    players::{Rules, Sockets},
};
use crate::output::announce;

#[derive(Clone)]
struct Game {
    config: Arc<Value>,
    report: watch::Sender<Report>,
}

#[derive(Clone, Default)]
struct Report {
    state: &'static str,
    players: Vec<String>,
    session: Value,
    is_sick: bool,
    is_silent: bool,
    stays: bool,
}

pub async fn play(file: &Path, arguments: &Arguments) -> Result<ExitCode> {
    let config: Value = serde_json::from_slice(
        &fs::read(file).with_context(|| format!("cannot read {}", file.display()))?,
    )?;
    let ports = config["gamePorts"]
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(|(_, port)| port.as_str()?.parse().ok());
    let sockets = Sockets::bind(arguments.bind, ports.collect()).await?;
    let state = if arguments.no_ready {
        "Initializing"
    } else {
        "StandingBy"
    };
    let game = Game {
        config: config.into(),
        report: watch::Sender::new(Report {
            state,
            ..Report::default()
        }),
    };
    tokio::select! {
        outcome = sockets.serve(game.clone(), arguments.referee()) => outcome,
        outcome = game.send_heartbeats() => outcome,
    }
}

impl Game {
    /// One each second, and one at once after a change, until the game is told to terminate.
    async fn send_heartbeats(&self) -> Result<ExitCode> {
        let setting = |key: &str| {
            self.config[key]
                .as_str()
                .with_context(|| format!("the config file has no {key}"))
        };
        let url = format!(
            "http://{}/v1/sessionHosts/{}/heartbeats",
            setting("heartbeatEndpoint")?,
            setting("sessionHostId")?
        );
        let agent = Webhook::new(&Endpoint {
            url: Some(url),
            ..Endpoint::default()
        })?;
        let mut changes = self.report.subscribe();
        loop {
            let report = changes.borrow_and_update().clone();
            let heartbeat = json!({
                "CurrentGameState": report.state,
                "CurrentGameHealth": if report.is_sick { "Unhealthy" } else { "Healthy" },
                "CurrentPlayers": report.players.iter().map(|id| json!({"PlayerId": id})).collect::<Value>(),
            });
            let reply = if report.is_silent {
                None
            } else {
                agent.call(&heartbeat).await.ok()
            };
            let reply: Value = reply
                .and_then(|bytes| serde_json::from_slice(&bytes).ok())
                .unwrap_or_default();
            match reply["operation"].as_str() {
                Some("Active") => {
                    announce(format_args!(
                        "Session {} begins",
                        reply["sessionConfig"]["sessionId"]
                    ));
                    self.report.send_modify(|report| {
                        (report.state, report.session) = ("Active", reply["sessionConfig"].clone())
                    });
                }
                Some("Terminate") if report.stays => self
                    .report
                    .send_modify(|report| report.state = "Terminating"),
                Some("Terminate") => {
                    announce("Told to terminate");
                    return Ok(ExitCode::SUCCESS);
                }
                _ => {}
            }
            timeout(Duration::from_secs(1), changes.changed())
                .await
                .ok();
        }
    }
}

impl Rules for Game {
    async fn call(&self, words: &[&str]) -> Result<Option<String>> {
        let until = async |state| {
            anyhow::Ok(
                self.report
                    .subscribe()
                    .wait_for(|report| report.state == state)
                    .await?
                    .clone(),
            )
        };
        match *words {
            ["CONFIG"] => return Ok(Some(self.config.to_string())),
            ["SESSION"] => return Ok(Some(until("Active").await?.session.to_string())),
            ["WAIT"] => return Ok(Some(until("Terminating").await?.state.into())),
            ["READY"] => self
                .report
                .send_modify(|report| report.state = "StandingBy"),
            ["ALLOCATE"] => self.report.send_modify(|report| report.state = "Active"),
            ["SHUTDOWN"] => self
                .report
                .send_modify(|report| report.state = "Terminated"),
            ["CONNECT", id] => self
                .report
                .send_modify(|report| report.players.push(id.into())),
            ["DISCONNECT", id] => self
                .report
                .send_modify(|report| report.players.retain(|player| player != id)),
            ["SICK"] => self.report.send_modify(|report| report.is_sick = true),
            ["UNHEALTHY"] => self.report.send_modify(|report| report.is_silent = true),
            ["STAY"] => self.report.send_modify(|report| report.stays = true),
            _ => {}
        }
        Ok(None)
    }
}
