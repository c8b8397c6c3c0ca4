//! Our queries beside qstat's, on a stock server and on a stand-in for those that Debian lacks.

use std::{fs, process::Command, time::Duration};

use crate::{behaviour::limits::arena, support::*};

/// Returns how many players qstat sees, bots among them.
async fn qstat(protocol: &str, player: &Player) -> Result<String, String> {
    let mut qstat = Command::new("quakestat");
    qstat.args(["-raw", ",", protocol, &player.address]);
    let line = run(qstat).await?;
    line.split(',').nth(5).map(String::from).ok_or(line)
}

#[tokio::test]
#[ignore = "needs OpenArena: cargo xtask test-clients"]
async fn a_stock_server_with_only_a_bot_is_found_empty_and_replaced() {
    let mut yard = Yard::on_machine(&[]).await;
    let yaml = fs::read_to_string(format!("{ROOT}/examples/stock/openarena.yaml")).unwrap();
    let mut fleet: Value = serde_saphyr::from_str(&yaml).unwrap();
    fleet["spec"]["replicas"] = 1.into();
    let template = &mut fleet["spec"]["template"];
    for option in ["end-when-empty", "reservation-timeout"] {
        template["metadata"]["annotations"][format!("fleetyard.dev/{option}")] = "2s".into();
    }
    template["spec"]["health"] = json!({"failureThreshold": 60});
    let game = &mut template["spec"]["template"]["spec"]["containers"][0];
    game["env"] = json!([{"name": "HOME", "value": yard.machine().scratch.path()}]);
    game["args"].as_array_mut().unwrap().extend(
        "+set net_ip 127.0.0.1 +set net_enabled 1 +addbot Sarge"
            .split(' ')
            .map(Value::from),
    );
    let server = yard.warm(fleet).await.remove(0);
    eventually("the bot", async || {
        when(qstat("-q3s", &Player::on(&server)).await?, |count| {
            count == "1"
        })
    })
    .await;

    let backend = yard.backend("backend", "--role matchmaker").await;
    backend.start("m", json!({"fleet": "openarena"})).await;
    let ended = backend.ended("m").await;
    assert_eq!(
        [&ended["outcome"], &ended["playerCount"]],
        [&json!("completed"), &json!(0)],
        "{ended}"
    );
    assert_ne!(
        yard.settles("openarena", 1, 0).await[0].name(),
        server.name()
    );
}

#[tokio::test]
#[ignore = "needs qstat: cargo xtask test-clients"]
async fn a_query_counts_as_qstat_does_and_its_silence_is_a_failure() {
    let try_with = async |query| {
        let mut yard = Yard::on_machine(&[]).await;
        let script = format!("{ROOT}/crates/fleetyard/tests/e2e/clients/stock_server.js");
        let pod = json!({"containers": [{"name": "game", "command": ["node", script]}]});
        let game = merged(
            yard.game(&[]),
            json!({"health": {"periodSeconds": 1, "failureThreshold": 10}, "template": {"spec": pod}}),
        );
        yard.warm(arena(
            &yard,
            game,
            &[("sdk", "none"), ("query", query), ("end-when-empty", "1s")],
        ))
        .await;
        let backend = yard.backend("backend", "--role matchmaker").await;
        let player = Player::in_match(&backend.start("m", json!({})).await);
        let found = backend
            .until("m", |found| found["playerCount"].is_number())
            .await;
        assert_eq!(
            found["playerCount"].to_string(),
            qstat("-a2s", &player).await.unwrap()
        );
        let series = r#"fleetyard_queried_players{fleet_name="arena",namespace="default"} 3"#;
        assert!(yard.machine().get("/metrics").await.1.contains(series));

        player
            .try_say("mute", Duration::from_millis(100))
            .await
            .ok();
        let ended = backend.ended("m").await;
        assert_eq!(
            [&ended["outcome"], &ended["reason"]],
            ["crashed", "the game stopped answering its query"]
        );
    };
    tokio::join!(try_with("a2s"), try_with("minecraft"));
}
