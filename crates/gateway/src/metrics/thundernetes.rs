//! The series that Thundernetes' dashboards and alerts use.

use fleetyard_api::{GameServer, GameServerBuild, Meta, State, names};
use fleetyard_control::{BuildActivity, BuildEvent, Snapshot};

use super::Page;
use crate::thundernetes::view;

const COUNTERS: [(&str, BuildEvent); 6] = [
    ("thundernetes_gameservers_created", BuildEvent::Created),
    ("thundernetes_gameservers_sessionended", BuildEvent::Completed),
    ("thundernetes_gameservers_crashed", BuildEvent::Crashed),
    ("thundernetes_gameservers_unhealthy", BuildEvent::Unhealthy),
    ("thundernetes_gameservers_deleted", BuildEvent::ScaledDown),
    ("thundernetes_allocations", BuildEvent::Allocated),
];
/// Shown as gauges, because the encoder would end a counter's name with `_total`.
const BARE_COUNTERS: [(&str, BuildEvent); 4] = [
    ("thundernetes_allocations_retried", BuildEvent::AllocationRetried),
    ("thundernetes_allocations_409", BuildEvent::AllocationRetried),
    ("thundernetes_allocations_429", BuildEvent::NoServer),
    ("thundernetes_allocations_500", BuildEvent::AllocationFailed),
];
const MILLISECONDS: [(&str, BuildEvent); 3] = [
    ("thundernetes_allocations_time_taken_duration", BuildEvent::Allocated),
    ("thundernetes_gameserver_initialization_duration", BuildEvent::Initializing),
    ("thundernetes_gameserver_standing_by_duration", BuildEvent::StandingBy),
];

impl Page {
    pub fn thundernetes(&mut self, snapshot: &Snapshot) {
        snapshot.activity.builds.iter().for_each(|(key, activity)| self.build_activity(&key.name, activity));
        if !snapshot.is_leading || snapshot.builds.is_empty() {
            return;
        }
        snapshot.builds.iter().for_each(|build| self.build(build));
        snapshot
            .servers
            .iter()
            .filter(|server| server.is_of_a_build())
            .for_each(|server| self.build_server(server));
        for (_, load) in snapshot.queues.iter().filter(|(name, _)| *name == "GameServer") {
            self.show("thundernetes_gameserver_reconcile_duration_seconds", &[], &load.seconds_working);
        }
    }

    fn build_activity(&mut self, name: &str, activity: &BuildActivity) {
        let (build, count) =
            ([("BuildName", name)], |event| activity.counts.get(&event).copied().unwrap_or(0));
        COUNTERS.into_iter().for_each(|(metric, event)| self.count(metric, &build, count(event)));
        BARE_COUNTERS.into_iter().for_each(|(metric, event)| self.add(metric, &build, count(event) as i64));
        // It counts claims on servers that had vanished, which are among the retries here.
        self.add("thundernetes_allocations_404", &build, 0);
        for (metric, event) in MILLISECONDS {
            activity.latest.get(&event).inspect(|latest| self.add(metric, &build, **latest));
        }
        self.show("thundernetes_gameserverbuild_reconcile_duration_seconds", &build, &activity.pass_seconds);
    }

    fn build(&mut self, build: &GameServerBuild) {
        let own = [("BuildName", build.name())];
        COUNTERS.into_iter().for_each(|(metric, _)| self.count(metric, &own, 0));
        BARE_COUNTERS.into_iter().for_each(|(metric, _)| self.add(metric, &own, 0));
        let status = &build.status;
        for (state, count) in [
            ("pending", status.current_pending),
            ("initializing", status.current_initializing),
            ("standingby", status.current_standing_by),
            ("active", status.current_active),
        ] {
            self.add(
                "thundernetes_gameservers_current_state_per_build",
                &[("BuildName", build.name()), ("state", state)],
                count,
            );
        }
    }

    fn build_server(&mut self, server: &GameServer) {
        if !view::state(server).is_empty() {
            self.add(
                "thundernetes_gameserver_states",
                &[("name", server.name()), ("state", view::state(server))],
                1,
            );
        }
        if server.state() == State::Allocated {
            let build = ("BuildName", server.label(names::BUILD_NAME_LABEL).unwrap_or_default());
            let own = [build, ("ServerName", server.name()), ("namespace", server.namespace())];
            self.add("thundernetes_connected_players", &own, view::players(server).len() as i64);
        }
    }
}
