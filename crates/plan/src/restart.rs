//! A fresh game in the same Pod, for a server with `restart-in-place`.
//!
//! ```text
//! Allocated ── the sidecar ends the match ──► Scheduled, between runs ── the sidecar sees the game's processes gone
//!     ▲                                                                                   │
//!     └── Ready ◄── the sidecar starts afresh, and so does the game ◄── here: the next run, as the template has it
//! ```
//!
//! The server is never finished on the way, so its set starts no other. While it is between runs it is idle, and a
//! scale-down or a drain may take it like any that is starting.

use fleetyard_api::{
    Cause, GameServer, GameServerSet, GameServerStatus, Meta, State, features::Features, names,
    options::MATCHES_PER_POD,
};
use jiff::Timestamp;

use crate::{lifecycle::dismissed, set::new_member};

/// Whatever a game leaves behind in its container adds up, so no Pod lasts for ever.
const USUAL_MATCHES_PER_POD: u32 = 100;

/// Returns the server as new, or else shut down. `set` is its own, if that still has a template which is to serve.
pub fn next_run(
    server: &GameServer,
    set: Option<&GameServerSet>,
    features: Features,
    now: Timestamp,
) -> GameServer {
    let run = server.run().saturating_add(1);
    let most = MATCHES_PER_POD
        .of(&server.metadata)
        .map_or(USUAL_MATCHES_PER_POD, Into::into);
    let Some(set) = set.filter(|set| run < most && !set.is_deleting()) else {
        return dismissed(server, Cause::ScaledDown, now);
    };
    let (fresh, mut next) = (
        new_member(set, server.name().into(), features),
        server.clone(),
    );
    (next.metadata.labels, next.metadata.annotations) =
        (fresh.metadata.labels, fresh.metadata.annotations);
    next.annotate(names::RUN, run.to_string());
    next.annotate(names::RUN_BEGAN, now.to_string());
    // History may not have them yet. No SDK shows them.
    if let Some(ended) = server.annotation(names::ENDED_MATCHES) {
        next.annotate(names::ENDED_MATCHES, ended.into());
    }
    next.status = GameServerStatus {
        state: Some(State::Scheduled),
        address: next.status.address,
        addresses: next.status.addresses,
        ports: next.status.ports,
        node_name: next.status.node_name,
        ..fresh.status
    };
    next
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn the_next_run_keeps_its_place_and_nothing_of_its_match_until_the_pod_is_worn_out() {
        let metadata =
            json!({"labels": {"mode": "duel"}, "annotations": {MATCHES_PER_POD.key(): "2"}});
        let spec = json!({"counters": {"seats": {"capacity": 4}}, "template": {}});
        let set = json!({"metadata": {"name": "arena-1"}, "spec": {"replicas": 1, "template": {"metadata": metadata, "spec": spec}}});
        let set: GameServerSet = from_value(set).unwrap();
        let mut fresh = new_member(&set, "a".into(), Features::ALL);
        (fresh.status.state, fresh.status.address) = (Some(State::Scheduled), "192.0.2.1".into());
        fresh.annotate(names::ENDED_MATCHES, "{}".into());
        let mut used = fresh.clone();
        for key in [
            names::SERVED_REQUESTS,
            names::LAST_ALLOCATED,
            names::RUN_ENDED,
            names::RUN_GONE,
            "agones.dev/sdk-map",
        ] {
            used.annotate(key, "x".into());
        }
        used.metadata
            .labels
            .get_or_insert_default()
            .insert("mode".into(), "changed".into());
        used.status
            .counters
            .values_mut()
            .for_each(|counter| counter.count = 3);

        let after = |server, set| next_run(server, set, Features::ALL, Timestamp::UNIX_EPOCH);
        let second = after(&used, Some(&set));
        fresh.annotate(names::RUN, "1".into());
        fresh.annotate(names::RUN_BEGAN, Timestamp::UNIX_EPOCH.to_string());
        assert_eq!(second, fresh);
        assert!(after(&second, Some(&set)).was_dismissed() && after(&used, None).was_dismissed());
    }
}
