//! Allocation across clusters, each of which is a site of its own.

use std::{collections::BTreeSet, time::Duration};

use fleetyard_api::{AllocationState, AllocationStatus, Request, State, kind::Kind};
use fleetyard_gateway::{Allocator, NoServerStatus, service_routes};
use http::Method;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{checker::TICKET, peers::Peer, site::*, stage::Faults};

/// Returns a site with no servers, and the two to which its policies lead, the preferred one first.
async fn linked() -> (Site, [Site; 2]) {
    let home = Site::new(1, Size::AMPLE).await;
    let others = [
        Site::new(2, Size::AMPLE).await,
        Site::new(3, Size::AMPLE).await,
    ];
    home.write(
        Method::POST,
        Kind::Secret,
        "",
        json!({"metadata": {"name": "client"}}),
    )
    .await;
    for (priority, (name, other)) in ["near", "far"].iter().zip(&others).enumerate() {
        other.add_fleet("arena", 100, json!({})).await;
        let replica = other.replica(0);
        let routes = service_routes(replica.gateway, NoServerStatus::default());
        let peer = Peer {
            routes,
            stage: other.stage.clone(),
            life: replica.link.life.clone(),
        };
        home.peers.clusters.lock().insert(name.to_string(), peer);
        let connection = json!({"clusterName": name, "allocationEndpoints": [name], "namespace": "default", "secretName": "client"});
        let spec = json!({"priority": priority, "weight": 1, "connectionInfo": connection});
        let policy = json!({"metadata": {"name": name}, "spec": spec});
        home.write(Method::POST, Kind::GameServerAllocationPolicy, "", policy)
            .await;
    }
    wait(60).await;
    (home, others)
}

async fn ask(home: &Site, request: Value) -> Option<AllocationStatus> {
    let spec = serde_json::from_value::<fleetyard_api::AllocationSpec>(merged(
        request,
        json!({"multiClusterSetting": {"enabled": true}}),
    ));
    let answer = home
        .replica(0)
        .gateway
        .allocate(Request::from(spec.unwrap()).in_namespace("default"))
        .await;
    answer
        .ok()
        .filter(|answer| answer.state == AllocationState::Allocated)
}

#[tokio::test(start_paused = true)]
async fn a_cluster_that_is_down_delays_one_request_and_not_the_next() {
    let (home, [near, far]) = linked().await;
    near.replica(0).link.life.cancel();
    for (ticket, most) in [("first", 5), ("second", 1)] {
        let began = Instant::now();
        assert_eq!(
            ask(&home, whole("arena", ticket)).await.unwrap().source,
            "far"
        );
        assert!(
            began.elapsed() < Duration::from_secs(most),
            "{ticket} took {:?}",
            began.elapsed()
        );
    }
    assert_eq!(
        [near, far].map(|site| site.names(State::Allocated).len()),
        [0, 2]
    );
}

#[tokio::test(start_paused = true)]
async fn over_a_lossy_network_each_answer_is_stored_where_it_says_and_no_server_is_given_twice() {
    let (home, others) = linked().await;
    let lossy = Faults {
        latency: Duration::from_millis(300),
        lost_request: 0.1,
        lost_reply: 0.1,
        ..Faults::default()
    };
    others.iter().for_each(|site| site.inject(lossy));
    let mut given = BTreeSet::new();
    for ticket in (0..60).map(|number| format!("ticket-{number}")) {
        let Some(answer) = ask(&home, whole("arena", &ticket)).await else {
            continue;
        };
        let checker = others[usize::from(answer.source == "far")]
            .stage
            .checker
            .lock();
        let stored = checker.servers[&answer.game_server_name]
            .metadata
            .annotations
            .as_ref()
            .unwrap();
        assert_eq!(stored[TICKET], ticket);
        assert!(given.insert((answer.source, answer.game_server_name)));
    }
    let sources: BTreeSet<_> = given.iter().map(|(source, _)| source).collect();
    assert!(given.len() > 40 && sources.len() == 2, "{given:?}");
    assert_eq!(others.map(|site| site.verdict()), [Ok(()), Ok(())]);
}

#[tokio::test(start_paused = true)]
async fn a_repeat_finds_its_match_in_the_second_cluster_though_the_first_has_room_again() {
    let (home, [near, _far]) = linked().await;
    near.scale("arena", 0).await;
    wait(30).await;
    let request = merged(whole("arena", "match"), option("request-id", "match"));
    let first = ask(&home, request.clone()).await.unwrap();
    near.scale("arena", 5).await;
    wait(30).await;
    let second = ask(&home, request).await.unwrap();
    assert_eq!(
        (first.source.as_str(), first.game_server_name),
        ("far", second.game_server_name)
    );
    near.expect(5, 0);
}
