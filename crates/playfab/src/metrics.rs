//! The series that Thundernetes' dashboards and alerts use.

use fleetyard_api::{GameServer, GameServerBuild, Meta, State, names};
use fleetyard_control::Snapshot;
use fleetyard_gateway::Page;

use crate::{
    activity::{BuildActivity, BuildEvent},
    builds::Builds,
    view,
};

const COUNTERS: [(&str, BuildEvent); 6] = [
    ("thundernetes_gameservers_created", BuildEvent::Created),
    (
        "thundernetes_gameservers_sessionended",
        BuildEvent::Completed,
    ),
    ("thundernetes_gameservers_crashed", BuildEvent::Crashed),
    ("thundernetes_gameservers_unhealthy", BuildEvent::Unhealthy),
    ("thundernetes_gameservers_deleted", BuildEvent::ScaledDown),
    ("thundernetes_allocations", BuildEvent::Allocated),
];
/// Shown as gauges, because the encoder would end a counter's name with `_total`.
const BARE_COUNTERS: [(&str, BuildEvent); 4] = [
    (
        "thundernetes_allocations_retried",
        BuildEvent::AllocationRetried,
    ),
    (
        "thundernetes_allocations_409",
        BuildEvent::AllocationRetried,
    ),
    ("thundernetes_allocations_429", BuildEvent::NoServer),
    ("thundernetes_allocations_500", BuildEvent::AllocationFailed),
];
const MILLISECONDS: [(&str, BuildEvent); 3] = [
    (
        "thundernetes_allocations_time_taken_duration",
        BuildEvent::Allocated,
    ),
    (
        "thundernetes_gameserver_initialization_duration",
        BuildEvent::Initializing,
    ),
    (
        "thundernetes_gameserver_standing_by_duration",
        BuildEvent::StandingBy,
    ),
];

impl Builds {
    /// Returns a function that adds the builds' metrics to a page, and then the `others`.
    pub fn metrics_and(
        self: &std::sync::Arc<Self>,
        others: fn(&mut Page),
    ) -> impl Fn(&Snapshot, &mut Page) + Clone + use<> {
        let builds = self.clone();
        move |snapshot, page| {
            builds.add_metrics(snapshot, page);
            others(page);
        }
    }

    fn add_metrics(&self, snapshot: &Snapshot, page: &mut Page) {
        page.queue("GameServerBuild", &self.fleet_queue.load());
        for (key, activity) in self.activity.lock().iter() {
            activity
                .iter()
                .for_each(|activity| add_activity(page, &key.name, activity));
        }
        let builds: Vec<_> = self
            .mirror
            .lock()
            .iter()
            .map(|(_, build)| build.clone())
            .collect();
        if !snapshot.is_leading || builds.is_empty() {
            return;
        }
        builds.iter().for_each(|build| add_build(page, build));
        for server in snapshot
            .servers
            .iter()
            .filter(|server| server.is_of_a_build())
        {
            add_server(page, server);
        }
        for (_, load) in snapshot
            .queues
            .iter()
            .filter(|(name, _)| *name == "GameServer")
        {
            page.show(
                "thundernetes_gameserver_reconcile_duration_seconds",
                &[],
                &load.seconds_working,
            );
        }
    }
}

fn add_activity(page: &mut Page, name: &str, activity: &BuildActivity) {
    let build = [("BuildName", name)];
    let count = |event| activity.counts.get(&event).copied().unwrap_or(0);
    COUNTERS
        .into_iter()
        .for_each(|(metric, event)| page.count(metric, &build, count(event)));
    BARE_COUNTERS
        .into_iter()
        .for_each(|(metric, event)| page.add(metric, &build, count(event) as i64));
    // It counts claims on servers that had vanished, which are among the retries here.
    page.add("thundernetes_allocations_404", &build, 0);
    for (metric, event) in MILLISECONDS {
        activity
            .latest
            .get(&event)
            .inspect(|latest| page.add(metric, &build, **latest));
    }
    page.show(
        "thundernetes_gameserverbuild_reconcile_duration_seconds",
        &build,
        &activity.pass_seconds,
    );
}

fn add_build(page: &mut Page, build: &GameServerBuild) {
    let own = [("BuildName", build.name())];
    COUNTERS
        .into_iter()
        .for_each(|(metric, _)| page.count(metric, &own, 0));
    BARE_COUNTERS
        .into_iter()
        .for_each(|(metric, _)| page.add(metric, &own, 0));
    let status = &build.status;
    for (state, count) in [
        ("pending", status.current_pending),
        ("initializing", status.current_initializing),
        ("standingby", status.current_standing_by),
        ("active", status.current_active),
    ] {
        page.add(
            "thundernetes_gameservers_current_state_per_build",
            &[("BuildName", build.name()), ("state", state)],
            count,
        );
    }
}

fn add_server(page: &mut Page, server: &GameServer) {
    if !view::state(server).is_empty() {
        page.add(
            "thundernetes_gameserver_states",
            &[("name", server.name()), ("state", view::state(server))],
            1,
        );
    }
    if server.state() == State::Allocated {
        let build = (
            "BuildName",
            server.label(names::BUILD_NAME_LABEL).unwrap_or_default(),
        );
        let own = [
            build,
            ("ServerName", server.name()),
            ("namespace", server.namespace()),
        ];
        page.add(
            "thundernetes_connected_players",
            &own,
            view::players(server).len() as i64,
        );
    }
}
