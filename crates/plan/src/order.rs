//! The orders in which servers are preferred.

use std::{cmp::Ordering, sync::Arc};

use fleetyard_api::{GameServer, Meta, Order, Priority, Scheduling, SetSpec, State};

/// The first priority that tells the two apart decides. Having the key comes before lacking it.
pub fn by_priorities(priorities: &[Priority], a: &GameServer, b: &GameServer) -> Ordering {
    let compare = |priority: &Priority| {
        let room = |GameServer { status, .. }: &GameServer| {
            priority
                .kind
                .read(&priority.key, &status.counters, &status.lists)
                .map(|found| found.available())
        };
        match (room(a), room(b)) {
            (Some(a), Some(b)) if priority.order == Some(Order::Descending) => b.cmp(&a),
            (Some(a), Some(b)) => a.cmp(&b),
            (a, b) => b.is_some().cmp(&a.is_some()),
        }
    };
    priorities
        .iter()
        .map(compare)
        .find(|ordering| ordering.is_ne())
        .unwrap_or(Ordering::Equal)
}

/// The first `count` of `servers` that a scale-down would take.
pub fn first_to_go<'a>(
    servers: impl Iterator<Item = &'a Arc<GameServer>>,
    count: usize,
    spec: &SetSpec,
    servers_on: impl Fn(&str) -> u32,
) -> Vec<Arc<GameServer>> {
    let packed = spec.scheduling == Some(Scheduling::Packed);
    let ranked = servers.map(|server| {
        let node = server.status.node_name.as_str();
        let emptiest_node = packed.then(|| (!node.is_empty(), servers_on(node), node));
        let oldest = server
            .metadata
            .creation_timestamp
            .as_ref()
            .filter(|_| !packed);
        let progress = (server.state() == State::Ready, server.has_been_heard());
        ((emptiest_node, progress), (oldest, server.name()), server)
    });
    let mut ranked: Vec<_> = ranked.collect();
    let compare = |a: &(_, _, &Arc<GameServer>), b: &(_, _, &Arc<GameServer>)| {
        Ord::cmp(&a.0, &b.0)
            .then_with(|| by_priorities(&spec.priorities, a.2, b.2))
            .then(Ord::cmp(&a.1, &b.1))
    };
    if count < ranked.len() {
        ranked.select_nth_unstable_by(count, compare);
        ranked.truncate(count);
    }
    ranked.sort_unstable_by(compare);
    ranked
        .into_iter()
        .map(|(_, _, server)| server.clone())
        .collect()
}

#[cfg(test)]
mod tests {
    use fleetyard_api::Measure;
    use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

    use super::*;
    use crate::{
        candidates::Candidates,
        fixtures::{at, placed},
    };

    fn order(
        servers: &[Arc<GameServer>],
        scheduling: Scheduling,
        priorities: Vec<Priority>,
    ) -> String {
        let mut loads = Candidates::default();
        servers
            .iter()
            .for_each(|server| loads.put(&server.key(), Some(server)));
        let spec = SetSpec {
            scheduling: Some(scheduling),
            priorities,
            ..SetSpec::default()
        };
        first_to_go(servers.iter(), servers.len() - 1, &spec, |node| {
            loads.servers_on(node)
        })
        .iter()
        .map(|server| server.name())
        .collect()
    }

    #[test]
    fn packed_takes_the_unplaced_then_empties_the_emptiest_node() {
        let servers = [
            placed("a", State::Ready, "full", 1),
            placed("b", State::Ready, "full", 9),
            placed("c", State::Ready, "sparse", 1),
            placed("d", State::Scheduled, "sparse", 1),
            placed("e", State::Starting, "", 1),
        ];
        assert_eq!(order(&servers, Scheduling::Packed, vec![]), "edca");
        let most_room = Priority {
            kind: Measure::Counter,
            key: "seats".into(),
            order: Some(Order::Descending),
        };
        assert_eq!(order(&servers, Scheduling::Packed, vec![most_room]), "edcb");
    }

    #[test]
    fn distributed_takes_the_unready_then_the_oldest() {
        let born = |name, state, second| {
            let mut server = Arc::unwrap_or_clone(placed(name, state, "one", 1));
            server.metadata.creation_timestamp = Some(Time(at(second)));
            Arc::new(server)
        };
        let servers = [
            born("a", State::Ready, 5),
            born("b", State::Ready, 1),
            born("c", State::Scheduled, 9),
        ];
        assert_eq!(order(&servers, Scheduling::Distributed, vec![]), "cb");
    }
}
