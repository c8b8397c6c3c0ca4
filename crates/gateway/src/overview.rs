//! What the dashboard shows. It is served without credentials, so each field is named here:
//! no spec, annotation or log is passed on whole.

use std::{cmp::Reverse, collections::BTreeMap};

use fleetyard_api::{
    Fleet, GameServer, GameServerBuild, Meta, State, names, records::FailedServer,
};
use fleetyard_control::{Controller, Decision, Recent, Slot, Snapshot};
use fleetyard_plan::progress::PROGRESSING;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The page stays quick because no list is longer.
const MOST_ROWS: usize = 100;

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Search {
    /// Words that a server's name, namespace, state, node or labels must all hold.
    search: String,
}

type Census = BTreeMap<State, u32>;

pub fn of(controller: &Controller, Search { search }: &Search) -> Value {
    let snapshot = controller.snapshot();
    let recent = controller.recent();
    let now = controller.clock().now();
    let (mut all, mut by_fleet, mut by_node) = (
        Census::new(),
        BTreeMap::<_, Census>::new(),
        BTreeMap::<_, Census>::new(),
    );
    for server in &snapshot.servers {
        let fleet = (
            server.namespace(),
            server.label(names::FLEET_LABEL).unwrap_or_default(),
        );
        for census in [
            &mut all,
            by_fleet.entry(fleet).or_default(),
            by_node.entry(&server.status.node_name).or_default(),
        ] {
            *census.entry(server.effective_state()).or_default() += 1;
        }
    }

    let mut fleets: Vec<_> = snapshot.fleets.iter().collect();
    fleets.sort_by_key(|(fleet, _)| {
        fleet
            .status
            .condition(PROGRESSING)
            .is_none_or(|it| it.status != "False")
    });
    let mut nodes: Vec<_> = by_node.iter().collect();
    nodes.sort_by_key(|(_, census)| Reverse(census.values().sum::<u32>()));
    let words: Vec<_> = search
        .to_lowercase()
        .split_whitespace()
        .take(8)
        .map(String::from)
        .collect();
    let servers: Vec<_> = snapshot
        .servers
        .iter()
        .filter(|server| holds(server, &words))
        .collect();

    json!({
        "version": env!("CARGO_PKG_VERSION"),
        "isLeading": snapshot.is_leading,
        "waiting": snapshot.waiting_requests,
        "census": all,
        "fleets": list(fleets.into_iter(), |(found, current)| {
            fleet(found, *current, by_fleet.get(&(found.namespace(), found.name())), &snapshot)
        }),
        "nodes": list(nodes.into_iter(), |(name, census)| json!({"name": name, "census": census})),
        "servers": list(servers.into_iter(), |found| server(found)),
        "decisions": list(recent.decisions.iter().rev(), decision),
        "failures": list(recent.failures.iter().rev(), |(fleet, server)| failure(&fleet.name, server)),
        "timeline": timeline(&recent, Slot::number_at(now)),
    })
}

fn list<T>(items: impl ExactSizeIterator<Item = T>, row: impl Fn(T) -> Value) -> Value {
    json!({"count": items.len(), "rows": items.take(MOST_ROWS).map(row).collect::<Value>()})
}

fn holds(server: &GameServer, words: &[String]) -> bool {
    if words.is_empty() {
        return true;
    }
    let labels = server
        .metadata
        .labels
        .iter()
        .flatten()
        .map(|(key, value)| format!(" {key}={value}"));
    let text = format!(
        "{} {} {} {}",
        server.key(),
        server.effective_state(),
        server.status.node_name,
        labels.collect::<String>()
    );
    let text = text.to_lowercase() + " ";
    // A whole label must match whole, or one Fleet would find the servers of another with a longer name.
    words.iter().all(|word| {
        text.contains(&if word.contains('=') {
            format!("{word} ")
        } else {
            word.clone()
        })
    })
}

fn fleet(fleet: &Fleet, current: u32, census: Option<&Census>, snapshot: &Snapshot) -> Value {
    let mut autoscalers = snapshot.autoscalers.iter();
    let autoscaler = autoscalers
        .find(|it| it.namespace() == fleet.namespace() && it.spec.fleet_name == fleet.name());
    let scaler = autoscaler.map(
        |it| match (it.status.able_to_scale, it.status.scaling_limited) {
            (false, _) => format!("{}, unable to scale", it.spec.policy.single.basic.kind),
            (_, true) => format!("{}, at its limit", it.spec.policy.single.basic.kind),
            _ => it.spec.policy.single.basic.kind.to_string(),
        },
    );
    json!({
        "namespace": fleet.namespace(),
        "name": fleet.name(),
        "desired": fleet.spec.replicas,
        "upToDate": current,
        "census": census.cloned().unwrap_or_default(),
        "scaler": fleet.controller::<GameServerBuild>().map(|_| "Build".into()).or(scaler),
        "progress": fleet.status.condition(PROGRESSING).map(|it| json!({"status": it.status, "reason": it.reason, "message": it.message})),
    })
}

fn server(server: &GameServer) -> Value {
    let mut labels = server.metadata.labels.clone().unwrap_or_default();
    labels.retain(|key, _| key != names::SET_LABEL && key != names::FLEET_LABEL);
    json!({
        "namespace": server.namespace(),
        "name": server.name(),
        "state": server.effective_state(),
        "node": server.status.node_name,
        "address": server.status.address,
        "port": server.status.ports.iter().flatten().next().map(|port| port.port),
        "created": server.metadata.creation_timestamp,
        "labels": labels,
    })
}

fn decision(
    Decision {
        time,
        fleet,
        from,
        to,
        demand,
    }: &Decision,
) -> Value {
    let causes = [
        (demand.allocated + demand.reserved, "in use"),
        (demand.waiting, "waited for"),
        (demand.forecast, "forecast"),
    ];
    let causes = causes
        .iter()
        .enumerate()
        .filter(|(position, (count, _))| *position == 0 || *count > 0);
    let causes = causes
        .map(|(_, (count, what))| format!("{count} {what}"))
        .chain(demand.is_asleep.then(|| "asleep".into()));
    json!({"time": time, "fleet": &*fleet.name, "from": from, "to": to, "demand": causes.collect::<Vec<_>>().join(", ")})
}

fn failure(
    fleet: &str,
    FailedServer {
        name,
        time,
        node,
        last_state,
        reason,
        ..
    }: &FailedServer,
) -> Value {
    json!({"time": time, "fleet": fleet, "name": name, "node": node, "lastState": last_state, "reason": reason})
}

/// Up to the last slot that is over.
fn timeline(recent: &Recent, present: i64) -> Value {
    let point = |number: i64| {
        let slot = recent.slots.iter().find(|slot| slot.number == number);
        let rate =
            |count: fn(&Slot) -> u32| f64::from(slot.map_or(0, count)) / Slot::SECONDS as f64;
        let millis = |share: f64| slot.map(|slot| slot.latency(share).as_secs_f64() * 1000.0);
        json!({
            "time": number * Slot::SECONDS,
            "allocated": rate(|slot| slot.allocated),
            "refused": rate(|slot| slot.refused),
            "failed": rate(|slot| slot.failed),
            "p50": millis(0.5),
            "p99": millis(0.99),
        })
    };
    (present - Slot::SHOWN..present).map(point).collect()
}
