use std::collections::BTreeSet;

use fleetyard_api::{BuildHealth, kind::Kind};
use futures::future::join_all;

use crate::support::*;

const BUILD: Kind = Kind::GameServerBuild;

#[tokio::test]
async fn standing_by_and_max_are_kept_and_no_match_is_scaled_away() {
    let yard = Yard::start().await;
    let matchmaker = yard.thundernetes().await;
    let id = yard
        .create_build(yard.build("arena", &[], json!({"standingBy": 2, "max": 3})))
        .await;
    let other = yard.create_build(yard.build("other", &[], json!({}))).await;
    yard.stands("arena", 2, 0).await;
    let first = matchmaker.allocate(&id).await;
    yard.stands("arena", 2, 1).await;
    let second = matchmaker.allocate(&id).await;
    yard.stands("arena", 1, 2).await;

    yard.patch(BUILD, "arena", json!({"spec": {"standingBy": 1, "max": 1}}))
        .await;
    yard.stands("arena", 0, 2).await;
    let (code, text) = matchmaker.ask(&id, &uuid()).await;
    assert!(code == 429 && text.starts_with("429 - "), "{text}");

    // The scale subresource may go above max, which still holds.
    yard.patch(BUILD, "arena", json!({"spec": {"max": 3}}))
        .await;
    yard.cli(&["scale", "build", "arena", "--replicas", "9"])
        .await
        .unwrap();
    yard.stands("arena", 1, 2).await;
    assert!(
        yard.cli(&["scale", "arena", "1"])
            .await
            .unwrap_err()
            .contains("sized by its build")
    );
    first.order("EXIT").await;
    yard.stands("arena", 2, 1).await;
    second.order("still there?").await;
    let table = yard.cli(&["get", "gsb", "arena"]).await.unwrap();
    assert_eq!(
        table.split_whitespace().collect::<Vec<_>>(),
        [
            "NAME", "STANDBY", "ACTIVE", "CRASHES", "HEALTH", "arena", "2/9", "1", "Healthy"
        ]
    );

    yard.delete(BUILD, "arena", "Background").await;
    eventually("its servers to go", async || {
        when(yard.servers_of("arena").await.len(), |left| *left == 0)
    })
    .await;
    yard.stands("other", 1, 0).await;
    matchmaker.allocate(&other).await.order("hello").await;
}

#[tokio::test]
async fn fifty_requests_for_one_session_take_one_server() {
    let yard = Yard::start().await;
    let (matchmaker, session) = (yard.thundernetes().await, uuid());
    let id = yard
        .create_build(yard.build("arena", &[], json!({"standingBy": 3, "max": 3})))
        .await;
    yard.stands("arena", 3, 0).await;
    let replies: BTreeSet<_> = join_all((0..50).map(|_| matchmaker.ask(&id, &session)))
        .await
        .into_iter()
        .collect();
    let [(200, reply)] = &Vec::from_iter(replies)[..] else {
        panic!("the replies differ")
    };
    let idle = yard.stands("arena", 2, 1).await;
    let player = Matchmaker::player(reply);
    assert!(
        idle.iter()
            .all(|server| Player::on(server).address != player.address)
    );
    let (address, port) = player.address.split_once(':').unwrap();
    assert_eq!(
        *reply,
        format!(
            "{{\"IPV4Address\":\"{address}\",\"Ports\":\"7654:{port},7654:{port}\",\"SessionID\":\"{session}\"}}\n"
        )
    );

    // The id is free again once its server has gone.
    player.order("EXIT").await;
    yard.stands("arena", 3, 0).await;
    Matchmaker::player(&matchmaker.ask(&id, &session).await.1)
        .order("hello")
        .await;
    yard.stands("arena", 2, 1).await;
}

#[tokio::test]
async fn a_malformed_request_is_told_why_and_takes_nothing() {
    let yard = Yard::start().await;
    let matchmaker = yard.thundernetes().await;
    // Thundernetes admits this id, which is not of version 4, and then cannot allocate from it.
    let id = yard
        .create_build(yard.build("arena", &[], json!({"buildID": uuid().replace("-4", "-1")})))
        .await;
    let before = yard.stands("arena", 1, 0).await;
    let request = |patch| merged(json!({"buildID": id, "sessionID": uuid()}), patch).to_string();
    for (method, body, code, hint) in [
        ("GET", request(json!({})), 400, "POST"),
        ("POST", "{".into(), 400, "JSON"),
        ("POST", "[]".into(), 400, "object"),
        (
            "POST",
            request(json!({"sessionID": null})),
            400,
            "sessionID",
        ),
        (
            "POST",
            request(json!({"sessionID": uuid().replace('-', "")})),
            400,
            "sessionID",
        ),
        (
            "POST",
            request(json!({"sessionID": uuid().replace("-4", "-1")})),
            400,
            "sessionID",
        ),
        ("POST", request(json!({"buildID": "a,b"})), 400, "buildID"),
        (
            "POST",
            request(json!({"buildID": uuid().replace("-4", "-1")})),
            400,
            "buildID",
        ),
        (
            "POST",
            request(json!({"initialPlayers": [1]})),
            400,
            "initialplayers[0]",
        ),
        (
            "POST",
            request(json!({"sessionCookie": "x".repeat(300_000)})),
            400,
            "250 KiB",
        ),
        ("POST", request(json!({"buildID": uuid()})), 404, "no build"),
    ] {
        let (answered, text) = matchmaker.send(method, &body).await;
        assert!(
            answered == code && text.starts_with(&format!("{code} - ")) && text.contains(hint),
            "{body:.100}: {text}"
        );
    }
    assert_eq!(matchmaker.send("OPTIONS", "").await, (200, String::new()));
    assert_eq!(
        names_of(&yard.stands("arena", 1, 0).await),
        names_of(&before)
    );
    let loosely = json!({"BUILDID": id, "sessionId": uuid(), "initialPlayers": null, "customTags": {"a": "b"}});
    assert_eq!(matchmaker.send("PATCH", &loosely.to_string()).await.0, 200);
}

#[tokio::test]
async fn crashes_are_counted_until_the_build_freezes_and_a_higher_limit_thaws_it() {
    let yard = Yard::start().await;
    let matchmaker = yard.thundernetes().await;
    let id = yard
        .create_build(yard.build(
            "arena",
            &[],
            json!({"standingBy": 2, "max": 2, "crashesToMarkUnhealthy": 2}),
        ))
        .await;
    let crashes = async |count| {
        yard.until("arena", |build: &GameServerBuild| {
            build.status.crashes_count == count
        })
        .await
        .status
    };
    for (command, count) in [("EXIT", 0), ("CRASH", 1)] {
        let server = yard.stands("arena", 2, 0).await.remove(0);
        Player::on(&server).order(command).await;
        yard.gone::<GameServer>(server.name()).await;
        assert_eq!(crashes(count).await.health, Some(BuildHealth::Healthy));
    }

    let before = yard.stands("arena", 2, 0).await;
    Player::on(&before[0]).order("EXIT 3").await;
    let status = crashes(2).await;
    assert_eq!(
        (status.health, status.conditions[0].reason.as_str()),
        (Some(BuildHealth::Unhealthy), "TooManyCrashes")
    );
    let player = matchmaker.allocate(&id).await;
    yard.until("arena", |build: &GameServerBuild| {
        build.status.current_active == 1
    })
    .await;
    assert_eq!(names_of(&yard.servers_of("arena").await), names_of(&before));

    yard.patch(
        BUILD,
        "arena",
        json!({"spec": {"crashesToMarkUnhealthy": null}}),
    )
    .await;
    yard.stands("arena", 1, 1).await;
    assert_eq!(crashes(2).await.health, Some(BuildHealth::Healthy));
    player.order("still there?").await;
}

#[tokio::test]
async fn an_edit_reaches_only_new_servers() {
    let yard = Yard::start().await;
    let map = |name: &str| json!({"buildMetadata": [{"key": "map", "value": name}]});
    let map_of = async |server: &GameServer| {
        Player::on(server).ask("CONFIG").await["buildMetadata"]["map"].clone()
    };
    yard.create_build(yard.build("arena", &[], map("dust")))
        .await;
    let old = yard.stands("arena", 1, 0).await.remove(0);
    yard.patch(
        BUILD,
        "arena",
        json!({"spec": merged(map("mirage"), json!({"standingBy": 2}))}),
    )
    .await;
    let (kept, new): (Vec<_>, Vec<_>) = yard
        .stands("arena", 2, 0)
        .await
        .into_iter()
        .partition(|server| server.name() == old.name());
    assert_eq!(
        [map_of(&kept[0]).await, map_of(&new[0]).await],
        ["dust", "mirage"]
    );

    Player::on(&old).order("EXIT").await;
    yard.gone::<GameServer>(old.name()).await;
    for server in yard.stands("arena", 2, 0).await {
        assert_eq!(map_of(&server).await, "mirage");
    }
}

#[tokio::test]
async fn a_bad_build_is_refused_by_field_and_an_early_one_is_converted() {
    let yard = Yard::start().await;
    let build = |name, spec| yard.build(name, &[], merged(json!({"standingBy": 0}), spec));
    let taken = yard.create_build(build("first", json!({}))).await;
    let with_port = |port: Value| {
        let mut build = build("bad", json!({}));
        build["spec"]["template"]["spec"]["containers"][0]["ports"] =
            json!([merged(json!({"containerPort": 7654}), port)]);
        build
    };
    let by_name = build(
        "early",
        json!({"portsToExpose": [{"containerName": "game", "portName": "game"}]}),
    );
    let pod_spec = merged(
        by_name.clone(),
        json!({"spec": {"template": null, "podSpec": by_name["spec"]["template"]["spec"]}}),
    );
    for (bad, hint) in [
        (build("bad", json!({"standingBy": 5})), "spec.standingBy"),
        (build("bad", json!({"buildID": "one"})), "must be a UUID"),
        (
            build("bad", json!({"buildID": taken})),
            r#"the build "first""#,
        ),
        (build("bad", json!({"titleID": ""})), "spec.titleID"),
        (
            build("bad", json!({"portsToExpose": [80]})),
            "spec.portsToExpose[0]",
        ),
        (with_port(json!({})), "ports[0].name"),
        (
            with_port(json!({"name": "game", "hostPort": 1})),
            "ports[0].hostPort",
        ),
        (
            merged(
                build("bad", json!({})),
                json!({"metadata": {"annotations": {"fleetyard.dev/skd": "agones"}}}),
            ),
            r#"did you mean "fleetyard.dev/sdk""#,
        ),
        (
            by_name,
            if yard.instance.is_some() {
                "write the number 7654"
            } else {
                "write the number of"
            },
        ),
        (pod_spec.clone(), "move that to template.spec"),
    ] {
        let refusal = yard.try_create(BUILD, bad).await.unwrap_err();
        assert!(
            refusal.code() == Some(422) && refusal.to_string().contains(hint),
            "{hint}: {refusal}"
        );
    }
    let change = json!({"spec": {"buildID": uuid()}});
    let refusal = yard
        .api
        .call::<Value>(
            http::Method::PATCH,
            &yard.path(BUILD, "first"),
            Some(&change),
        )
        .await
        .unwrap_err();
    assert!(refusal.to_string().contains("cannot change"), "{refusal}");

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, pod_spec.to_string()).unwrap();
    yard.cli(&["apply", file.path().to_str().unwrap()])
        .await
        .unwrap();
    assert_eq!(
        yard.get::<GameServerBuild>("early")
            .await
            .unwrap()
            .spec
            .ports_to_expose,
        [7654]
    );
}

#[tokio::test]
async fn a_build_leaves_alone_a_fleet_that_has_its_name() {
    let yard = Yard::start().await;
    let theirs = yard.warm(yard.dev_fleet("arena", 2, json!({}))).await;
    yard.create_build(yard.build("arena", &[], json!({}))).await;
    yard.until("arena", |build: &GameServerBuild| {
        build
            .status
            .conditions
            .iter()
            .any(|it| it.reason == "FleetNameTaken")
    })
    .await;
    assert_eq!(
        names_of(&yard.settles("arena", 2, 0).await),
        names_of(&theirs)
    );
    yard.delete(Kind::Fleet, "arena", "Background").await;
    yard.until("arena", |build: &GameServerBuild| {
        build.status.current_standing_by == 1 && build.status.conditions.is_empty()
    })
    .await;
}
