use std::sync::Arc;

use fleetyard_api::{Counter, GameServer, State};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

pub fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

pub fn server(name: &str, state: State) -> GameServer {
    let mut server = GameServer::default();
    server.metadata.name = Some(name.into());
    server.metadata.namespace = Some("default".into());
    server.metadata.uid = Some(format!("uid-{name}"));
    server.metadata.creation_timestamp = Some(Time(at(0)));
    server.status.state = Some(state);
    server
}

/// A server on `node` whose `seats` counter has `room` left.
pub fn placed(name: &str, state: State, node: &str, room: i64) -> Arc<GameServer> {
    let mut server = server(name, state);
    server.status.node_name = node.into();
    server.status.counters.insert(
        "seats".into(),
        Counter {
            count: 10 - room,
            capacity: 10,
        },
    );
    Arc::new(server)
}
