//! Sleep, the scale-down delay and the forecast.

use fleetyard_api::{
    Key,
    kind::Kind,
    records::{DemandHistory, Record},
};
use futures::future::join_all;
use k8s_openapi::api::core::v1::ConfigMap;

use crate::support::*;

#[tokio::test]
async fn an_idle_fleet_falls_asleep_and_any_request_wakes_it() {
    let yard = Yard::start().await;
    yard.warm(yard.dev_fleet("arena", 3, json!({}))).await;
    yard.keep_buffer("arena", 3, option("sleep-after", "1s"))
        .await;
    yard.settles("arena", 0, 0).await;
    let asleep = yard.get::<Fleet>("arena").await.unwrap().revision();

    assert_eq!(
        yard.try_allocate(json!({})).await.unwrap().state,
        AllocationState::UnAllocated
    );
    eventually("it to have woken", async || {
        let since = yard
            .watch(
                Kind::Fleet,
                &format!("resourceVersion={asleep}&timeoutSeconds=1"),
            )
            .await;
        when(since, |since| {
            since
                .iter()
                .any(|event| event["object"]["spec"]["replicas"] == 3)
        })
    })
    .await;

    assert_eq!(
        yard.wait_for(json!({})).await.state,
        AllocationState::Allocated
    );
    yard.settles("arena", 0, 1).await;
}

#[tokio::test]
async fn other_policies_sleep_and_wake_too() {
    let yard = Yard::start().await;
    yard.warm(yard.dev_fleet("arena", 2, json!({"counters": {"seats": {"capacity": 10}}})))
        .await;
    let room = json!({"key": "seats", "bufferSize": 5, "maxCapacity": 100});
    let policy = json!({"spec": {"policy": {"type": "Counter", "counter": room, "buffer": null}}});
    yard.keep_buffer("arena", 1, merged(option("sleep-after", "0s"), policy))
        .await;
    yard.settles("arena", 0, 0).await;

    // Each needs a server of its own, though the first leaves all the room that the policy asks for.
    let answers = join_all((0..3).map(|_| yard.wait_for(json!({})))).await;
    assert!(
        answers
            .iter()
            .all(|answer| answer.state == AllocationState::Allocated)
    );
    yard.settles("arena", 0, 3).await;
}

#[tokio::test]
async fn a_scale_down_waits_out_its_delay() {
    let yard = Yard::start().await;
    yard.warm(yard.dev_fleet("arena", 1, json!({}))).await;
    yard.keep_buffer("arena", 1, option("scale-down-delay", "1h"))
        .await;
    let playing = yard.allocate(json!({})).await;
    yard.settles("arena", 1, 1).await;

    yard.delete(Kind::GameServer, &playing.game_server_name, "Background")
        .await;
    yard.settles("arena", 2, 0).await;
    yard.patch(
        Kind::FleetAutoscaler,
        "arena",
        option("scale-down-delay", "3s"),
    )
    .await;
    yard.settles("arena", 1, 0).await;
}

#[tokio::test]
async fn a_forecast_grows_the_buffer_with_demand_and_stores_its_history() {
    let yard = Yard::start().await;
    yard.warm(yard.dev_fleet("arena", 1, json!({}))).await;
    yard.keep_buffer("arena", 1, option("forecast", "true"))
        .await;

    for _ in 0..20 {
        yard.wait_for(json!({})).await;
    }
    yard.until("arena", |fleet: &Fleet| {
        fleet.status.allocated_replicas == 20 && fleet.status.ready_replicas > 1
    })
    .await;
    let name = DemandHistory::key(&Key::new(&yard.namespace, "arena")).name;
    let record = yard
        .until(&name, |map: &ConfigMap| {
            DemandHistory::read(map).slots.iter().sum::<u32>() > 0
        })
        .await;
    assert_eq!(record.controller::<Fleet>().unwrap().name, "arena");

    yard.patch(Kind::FleetAutoscaler, "arena", option("forecast", "false"))
        .await;
    yard.settles("arena", 1, 20).await;
    yard.delete(Kind::Fleet, "arena", "Background").await;
    yard.gone::<ConfigMap>(&name).await;
}
