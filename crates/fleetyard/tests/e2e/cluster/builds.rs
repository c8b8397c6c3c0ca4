use fleetyard_api::kind::Kind;

use super::*;

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_builds_pods_share_the_hosts_network_and_are_evictable_only_while_idle() {
    let yard = Yard::in_cluster().await;
    let spec = json!({"standingBy": 2, "max": 2, "template": {"spec": {"hostNetwork": true, "automountServiceAccountToken": false}}});
    let id = yard.create_build(yard.build("arena", &[], spec)).await;
    let server = yard.stands("arena", 2, 0).await.remove(0);
    let (pod, port) = (
        json!(yard.get::<Pod>(server.name()).await),
        server.status.ports.as_ref().unwrap()[0].port,
    );
    assert!((10_000..=12_000).contains(&port));
    assert_eq!(
        pod["spec"]["containers"][0]["ports"][0],
        json!({"name": "game", "containerPort": port, "hostPort": port, "protocol": "UDP"})
    );
    assert_eq!(
        [
            &pod["spec"]["serviceAccountName"],
            &pod["metadata"]["labels"]["BuildID"]
        ],
        ["agones-sdk", &id]
    );

    let matchmaker = yard.matchmaker(&yard.allocator_address().await).await;
    let reply: Value = matchmaker
        .call(
            Method::POST,
            "/api/v1/allocate",
            Some(&json!({"buildID": id, "sessionID": uuid()})),
        )
        .await
        .unwrap();
    let player = Matchmaker::player(&reply.to_string());
    let (active, idle) = (
        player.say("ENV PF_GAMESERVER_NAME").await,
        yard.stands("arena", 1, 1).await.remove(0),
    );
    let evict = async |name: &str, is_safe: &str| {
        yard.until(name, |pod: &Pod| {
            pod.annotation(names::SAFE_TO_EVICT) == Some(is_safe)
                && pod.label("agones.dev/safe-to-evict") == Some(is_safe)
        })
        .await;
        yard.evict(name, Value::Null).await
    };
    yard.kubectl(
        "create poddisruptionbudget matches --selector agones.dev/safe-to-evict=false --max-unavailable 0%",
    )
    .await
    .unwrap();
    assert_eq!(evict(&active, "false").await, Err(Some(429)));
    evict(idle.name(), "true").await.unwrap();
    yard.gone::<GameServer>(idle.name()).await;
    yard.stands("arena", 1, 1).await;
    assert_eq!(
        yard.get::<GameServerBuild>("arena")
            .await
            .unwrap()
            .status
            .crashes_count,
        0
    );
    player.order("still there?").await;
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn an_account_without_rights_is_named_and_any_container_ends_the_game() {
    let yard = Yard::in_cluster().await;
    yard.kubectl("create serviceaccount game").await.unwrap();
    let mut build = yard.build(
        "arena",
        &[],
        json!({"crashesToMarkUnhealthy": 1, "template": {"spec": {"serviceAccountName": "game"}}}),
    );
    let helper = json!({"name": "helper", "image": "localhost/busybox:1", "args": ["sh", "-c", "test -s $GSDK_CONFIG_FILE && exit 7"]});
    build["spec"]["template"]["spec"]["containers"]
        .as_array_mut()
        .unwrap()
        .push(helper);
    yard.try_create(Kind::GameServerBuild, build).await.unwrap();
    let stuck = yard
        .until("arena", |build: &GameServerBuild| {
            build
                .status
                .conditions
                .iter()
                .any(|it| it.reason == "MissingRights")
        })
        .await;

    let remedy = stuck.status.conditions[0]
        .message
        .split_once("kubectl ")
        .unwrap()
        .1;
    yard.kubectl(remedy).await.unwrap();
    yard.until("arena", |build: &GameServerBuild| {
        build
            .status
            .conditions
            .iter()
            .any(|it| it.reason == "TooManyCrashes")
    })
    .await;
    assert_eq!(
        yard.servers_of("arena").await[0].annotation(names::EXIT_CODE),
        Some("7")
    );
}
