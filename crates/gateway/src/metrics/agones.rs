//! The series that Agones' dashboards and alerts use.

use std::collections::BTreeMap;

use fleetyard_api::{
    Amount, BufferPolicy, Fleet, FleetAutoscaler, GameServer, Meta, State, names,
    syntax::is_label_value,
};
use fleetyard_client::QueueLoad;
use fleetyard_control::{Activity, Snapshot};
use prometheus_client::metrics::histogram::Histogram;

use super::Page;

impl Page {
    pub(super) fn agones(&mut self, snapshot: &Snapshot) {
        self.activity(&snapshot.activity);
        self.own_work(snapshot);
        // Dashboards add up all replicas, so only one of them may report the state.
        if snapshot.is_leading {
            snapshot
                .servers
                .iter()
                .for_each(|server| self.server(server));
            snapshot
                .fleets
                .iter()
                .for_each(|(fleet, current)| self.fleet(fleet, *current));
            for autoscaler in &snapshot.autoscalers {
                self.autoscaler(autoscaler, snapshot.buffers.get(&autoscaler.key()));
            }
            self.nodes(snapshot);
        }
    }

    fn server(&mut self, server: &GameServer) {
        let (fleet, namespace) = (
            (
                "fleet_name",
                server.label(names::FLEET_LABEL).unwrap_or_default(),
            ),
            ("namespace", server.namespace()),
        );
        self.add(
            "agones_gameservers_count",
            &[fleet, namespace, ("type", &server.state().to_string())],
            1,
        );
        if let Some(players) = &server.status.players {
            let own = [fleet, ("name", server.name()), namespace];
            self.add(
                "agones_gameserver_player_connected_total",
                &own,
                players.count,
            );
            self.add(
                "agones_gameserver_player_capacity_total",
                &own,
                players.available(),
            );
        }
    }

    /// `current` is how many of its servers have its present template.
    fn fleet(&mut self, fleet: &Fleet, current: u32) {
        let (name, namespace, status) = (
            ("name", fleet.name()),
            ("namespace", fleet.namespace()),
            &fleet.status,
        );
        let own = [("fleet_name", fleet.name()), namespace];
        self.count(
            "agones_gameservers_allocations",
            &own,
            status.allocations.unsigned_abs(),
        );
        // A series that is absent until something happens would break a rate or an alert after a restart.
        for state in State::ALL.iter().map(State::to_string) {
            let of_state = [own[0], namespace, ("type", &state)];
            self.add("agones_gameservers_count", &of_state, 0);
            self.count("agones_gameservers", &of_state, 0);
        }
        for (metric, kind, count) in [
            (
                "agones_fleets_replicas_count",
                "desired",
                fleet.spec.replicas,
            ),
            ("agones_fleets_replicas_count", "total", status.replicas),
            (
                "agones_fleets_replicas_count",
                "ready",
                status.ready_replicas,
            ),
            (
                "agones_fleets_replicas_count",
                "reserved",
                status.reserved_replicas,
            ),
            (
                "agones_fleets_replicas_count",
                "allocated",
                status.allocated_replicas,
            ),
            ("agones_fleet_rollout_percent", "current_replicas", current),
            (
                "agones_fleet_rollout_percent",
                "desired_replicas",
                fleet.spec.replicas,
            ),
        ] {
            self.add(metric, &[name, namespace, ("type", kind)], count);
        }
        for (metric, label, all) in [
            ("agones_fleet_counters", "counter", &status.counters),
            ("agones_fleet_lists", "list", &status.lists),
        ] {
            for (key, totals) in all.iter().filter(|(key, _)| is_label_value(key)) {
                let kinds = [
                    "total_count",
                    "total_capacity",
                    "allocated_count",
                    "allocated_capacity",
                ];
                for (kind, amount) in kinds.into_iter().zip([
                    totals.count,
                    totals.capacity,
                    totals.allocated_count,
                    totals.allocated_capacity,
                ]) {
                    self.add(
                        metric,
                        &[(label, key), name, namespace, ("type", kind)],
                        amount,
                    );
                }
            }
        }
    }

    fn autoscaler(&mut self, autoscaler: &FleetAutoscaler, buffer: Option<&BufferPolicy>) {
        let own = [
            ("fleet_name", autoscaler.spec.fleet_name.as_str()),
            ("name", autoscaler.name()),
            ("namespace", autoscaler.namespace()),
        ];
        let status = &autoscaler.status;
        self.add(
            "agones_fleet_autoscalers_able_to_scale",
            &own,
            status.able_to_scale,
        );
        self.add(
            "agones_fleet_autoscalers_limited",
            &own,
            status.scaling_limited,
        );
        self.add(
            "agones_fleet_autoscalers_current_replicas_count",
            &own,
            status.current_replicas,
        );
        self.add(
            "agones_fleet_autoscalers_desired_replicas_count",
            &own,
            status.desired_replicas,
        );

        let Some(buffer) = buffer else { return };
        let of_type = |kind| [&own[..], &[("type", kind)]].concat();
        self.add(
            "agones_fleet_autoscalers_buffer_limits",
            &of_type("min"),
            buffer.min_replicas,
        );
        self.add(
            "agones_fleet_autoscalers_buffer_limits",
            &of_type("max"),
            buffer.max_replicas,
        );
        match Amount::parse(&buffer.buffer_size) {
            Some(Amount::Count(size)) => self.add(
                "agones_fleet_autoscalers_buffer_size",
                &of_type("count"),
                size,
            ),
            Some(Amount::Percent(size)) => self.add(
                "agones_fleet_autoscalers_buffer_size",
                &of_type("percentage"),
                size,
            ),
            None => {}
        }
    }

    fn nodes(&mut self, snapshot: &Snapshot) {
        let mut servers_by_node = BTreeMap::<&str, u32>::new();
        for server in snapshot
            .servers
            .iter()
            .filter(|server| !server.status.node_name.is_empty() && server.dev_address().is_none())
        {
            *servers_by_node.entry(&server.status.node_name).or_default() += 1;
        }
        let empty = snapshot.nodes.saturating_sub(servers_by_node.len());
        self.add("agones_nodes_count", &[("empty", "true")], empty as i64);
        self.add(
            "agones_nodes_count",
            &[("empty", "false")],
            servers_by_node.len() as i64,
        );

        let spread = Histogram::new(
            (0..=16)
                .chain([32])
                .chain((40..=120).step_by(10))
                .map(f64::from),
        );
        servers_by_node
            .into_values()
            .chain(std::iter::repeat_n(0, empty))
            .for_each(|count| spread.observe(count.into()));
        self.show("agones_gameservers_node_count", &[], &spread);
    }

    fn own_work(
        &mut self,
        Snapshot {
            traffic, queues, ..
        }: &Snapshot,
    ) {
        for ((verb, code), count) in &traffic.calls {
            self.count(
                "agones_k8s_client_http_request",
                &[("status_code", &code.to_string()), ("verb", verb)],
                *count,
            );
        }
        for ((verb, endpoint), seconds) in &traffic.seconds {
            self.show(
                "agones_k8s_client_http_request_duration_seconds",
                &[("endpoint", endpoint), ("verb", verb)],
                seconds,
            );
        }
        queues
            .iter()
            .for_each(|(name, load)| self.queue(name, load));
    }

    pub fn queue(&mut self, name: &str, load: &QueueLoad) {
        let queue = [("queue_name", name)];
        self.add(
            "agones_k8s_client_workqueue_depth",
            &queue,
            load.depth as i64,
        );
        self.count("agones_k8s_client_workqueue_items", &queue, load.passes);
        self.count("agones_k8s_client_workqueue_retries", &queue, load.retries);
        self.show(
            "agones_k8s_client_workqueue_latency_seconds",
            &queue,
            &load.seconds_waiting,
        );
        self.show(
            "agones_k8s_client_workqueue_work_duration_seconds",
            &queue,
            &load.seconds_working,
        );
    }

    fn activity(&mut self, activity: &Activity) {
        for (key, activity) in &activity.fleets {
            let (fleet, namespace) = (("fleet_name", &*key.name), ("namespace", &*key.namespace));
            for (state, count) in &activity.entered {
                self.count(
                    "agones_gameservers",
                    &[fleet, namespace, ("type", &state.to_string())],
                    *count,
                );
            }
            for (is_whole, seconds) in &activity.creations {
                let outcome = ("type", if *is_whole { "success" } else { "error" });
                self.show(
                    "agones_gameserver_creation_duration",
                    &[fleet, namespace, outcome],
                    seconds,
                );
            }
            for (state, seconds) in &activity.seconds_in {
                self.show(
                    "agones_gameserver_state_duration",
                    &[fleet, namespace, ("type", &state.to_string())],
                    seconds,
                );
            }
            for ((outcome, scheduling), [seconds, attempts]) in &activity.allocations {
                let scheduling = scheduling.to_string();
                let local = [
                    ("cluster_name", "none"),
                    fleet,
                    ("is_multicluster", "false"),
                    namespace,
                ];
                let all = [
                    &local[..],
                    &[("scheduling_strategy", &scheduling), ("status", outcome)],
                ]
                .concat();
                self.show(
                    "agones_gameserver_allocations_duration_seconds",
                    &all,
                    seconds,
                );
                self.show("agones_gameserver_allocations_retry_total", &all, attempts);
            }
        }
    }
}
