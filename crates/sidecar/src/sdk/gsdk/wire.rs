//! Heartbeats and their replies, in the one form that all of PlayFab's clients can read.

use std::fmt::Write;

use fleetyard_api::{
    GameServer, Meta, State, StringMap,
    matches::{Match, Origin, Verbatim},
    names,
    options::{self, SettingValue},
};
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

/// Keys are in lower case, for [`fleetyard_api::caseless`].
#[derive(Deserialize)]
pub struct Heartbeat {
    #[serde(rename = "currentgamestate")]
    pub state: GameState,
    #[serde(rename = "currentgamehealth", default)]
    pub health: GameHealth,
    #[serde(rename = "currentplayers", default)]
    pub players: Vec<Player>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum GameState {
    Invalid,
    Initializing,
    StandingBy,
    Active,
    Terminating,
    Terminated,
    Quarantined,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub enum GameHealth {
    #[default]
    #[serde(alias = "")]
    Healthy,
    Unhealthy,
}

#[derive(Deserialize)]
pub struct Player {
    #[serde(rename = "playerid", default)]
    pub id: String,
}

/// Java cannot start without the interval. No key may be null, or C++ skips the operation.
pub fn carry_on() -> Value {
    json!({"operation": "Continue", "nextHeartbeatIntervalMs": 1000})
}

/// Each order is given only until the game reports that it has obeyed: a second Active ends Unity's heartbeats.
pub fn reply(reported: GameState, server: &GameServer) -> Value {
    let mut reply = carry_on();
    if server.is_finished() || server.is_between_runs() || server.is_ending_its_run() {
        if !matches!(reported, GameState::Terminating | GameState::Terminated) {
            reply["operation"] = "Terminate".into();
        }
    } else if server.state() == State::Allocated {
        reply["sessionConfig"] = session(server);
        if let Some(time) = server
            .annotation(names::STOPS_AT)
            .or(server.annotation(names::NODE_DRAINING))
        {
            reply["nextScheduledMaintenanceUtc"] = time.into();
        }
        if reported == GameState::StandingBy {
            reply["operation"] = "Active".into();
        }
    }
    reply
}

/// The id must be a UUID, so an allocation that names no session gives the server's own, or after a restart the match's.
fn session(server: &GameServer) -> Value {
    let metadata = &server.metadata;
    let id = options::SESSION_ID
        .of(metadata)
        .and(server.annotation(options::SESSION_ID.key()));
    let later = Match::of(server).filter(|_| server.run() > 0);
    let own = later
        .as_ref()
        .map_or(server.uid(), |found| &found.terms.key);
    let mut session = json!({
        "sessionId": id.unwrap_or(own),
        "sessionCookie": options::SESSION_COOKIE.of(metadata).unwrap_or_default(),
        "initialPlayers": options::INITIAL_PLAYERS.of(metadata).unwrap_or_default(),
    });
    if let Some(Match { terms, .. }) =
        Match::of(server).filter(|found| found.terms.origin != Origin::Allocation)
    {
        let invited = terms
            .players
            .iter()
            .filter(|seat| seat.removed_at.is_none());
        session["initialPlayers"] = invited.map(|seat| seat.id.as_str()).collect();
        session["sessionCookie"] = terms
            .payload
            .as_ref()
            .map(Verbatim::text)
            .unwrap_or_default()
            .into();
        session["sessionId"] = if Uuid::parse(&terms.id).is_some() {
            terms.id
        } else {
            terms.key
        }
        .into();
    }
    // What an Agones matchmaker tells its game. Keys with a prefix are some tool's.
    let settings: StringMap = metadata
        .annotations
        .clone()
        .into_iter()
        .flatten()
        .filter(|(key, _)| !key.contains('/'))
        .collect();
    if !settings.is_empty() {
        session["metadata"] = json!(settings);
    }
    session
}

/// Unreal drops a reply that has more bytes than characters.
pub fn ascii(value: &Value) -> String {
    let mut text = String::new();
    for unit in value.to_string().encode_utf16() {
        match u8::try_from(unit).ok().filter(u8::is_ascii) {
            Some(byte) => text.push(byte.into()),
            None => drop(write!(text, "\\u{unit:04x}")),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_game_in_play_hears_of_its_nodes_removal_as_maintenance() {
        let mut server = GameServer::default();
        server.status.state = Some(State::Allocated);
        assert!(
            reply(GameState::Active, &server)
                .get("nextScheduledMaintenanceUtc")
                .is_none()
        );
        let since = "2026-01-02T03:04:05Z";
        server.metadata.annotations = Some([(names::NODE_DRAINING.into(), since.into())].into());
        assert_eq!(
            reply(GameState::Active, &server)["nextScheduledMaintenanceUtc"],
            since
        );
    }
}
