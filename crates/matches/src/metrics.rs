//! The series of matches, seats, worlds, regions, history and webhooks. Only the leader has them, so a sum counts nothing twice.

use fleetyard_api::{
    Meta,
    matches::{Match, MatchState, SeatState},
};
use fleetyard_control::Snapshot;
use fleetyard_gateway::Page;
use fleetyard_regions::{RegionState, Regions};

use crate::leader::Leader;

pub fn add(leader: &Leader, snapshot: &Snapshot, page: &mut Page) {
    let Some((tally, backlog)) = leader.matches.tally() else {
        return;
    };
    for (fleet, ended) in &tally.fleets {
        let labels = [
            ("fleet_name", &*fleet.name),
            ("namespace", &*fleet.namespace),
        ];
        page.show("fleetyard_match_duration_seconds", &labels, &ended.seconds);
        for (outcome, count) in &ended.outcomes {
            page.count(
                "fleetyard_matches_ended",
                &[labels[0], labels[1], ("outcome", &outcome.to_string())],
                *count,
            );
        }
    }
    add_live(leader, snapshot, page);
    add_regions(&leader.regions, page);
    for world in &snapshot.worlds {
        let state = world.status.state.to_string().to_lowercase();
        let labels = [
            ("fleet_name", &*world.spec.fleet),
            ("namespace", world.namespace()),
            ("state", &state),
        ];
        page.add("fleetyard_worlds", &labels, 1);
    }
    page.add("fleetyard_history_unstored_endings", &[], backlog as i64);
    page.count("fleetyard_history_dropped_endings", &[], tally.dropped);
    for (receiver, tally) in leader.history.receivers() {
        page.add(
            "fleetyard_webhook_undelivered",
            &[("receiver", receiver)],
            tally.waiting,
        );
        page.count(
            "fleetyard_webhook_abandoned",
            &[("receiver", receiver)],
            tally.given_up,
        );
        for (result, count) in [("delivered", tally.delivered), ("failed", tally.failed)] {
            page.count(
                "fleetyard_webhook_attempts",
                &[("receiver", receiver), ("result", result)],
                count,
            );
        }
    }
}

fn add_regions(regions: &Regions, page: &mut Page) {
    for (namespace, all) in regions.all() {
        for region in all.iter().filter(|region| !region.here) {
            let labels = [("namespace", &*namespace), ("region", &*region.name)];
            page.add(
                "fleetyard_region_up",
                &labels,
                region.state != RegionState::Down,
            );
        }
    }
    for ((region, reason), count) in regions.tally() {
        let labels = [
            ("namespace", &*region.namespace),
            ("region", &*region.name),
            ("reason", &reason.to_string()),
        ];
        page.count("fleetyard_matches_placed", &labels, count);
    }
}

fn add_live(leader: &Leader, snapshot: &Snapshot, page: &mut Page) {
    let now = leader.controller.clock().now();
    for server in snapshot.servers.iter().filter(|server| server.is_busy()) {
        let Some(found) = Match::in_play(server) else {
            continue;
        };
        let fleet = server.fleet_key();
        if let Some(count) = found.progress.player_count {
            let labels = [
                ("fleet_name", &*fleet.name),
                ("namespace", server.namespace()),
            ];
            page.add("fleetyard_queried_players", &labels, count);
        }
        let mut add = |name, state: String, amount: usize| {
            page.add(
                name,
                &[
                    ("fleet_name", &fleet.name),
                    ("namespace", server.namespace()),
                    ("state", &state),
                ],
                amount as i64,
            );
        };
        let state = if found.is_starting() {
            MatchState::Starting
        } else {
            MatchState::Playing
        };
        add("fleetyard_matches", state.to_string(), 1);
        let players = found.players(now);
        for state in [SeatState::Reserved, SeatState::Connected] {
            add(
                "fleetyard_seats",
                state.to_string(),
                players
                    .iter()
                    .filter(|player| player.state == state)
                    .count(),
            );
        }
    }
}
