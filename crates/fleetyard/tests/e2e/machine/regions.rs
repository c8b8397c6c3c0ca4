//! Several machines as regions.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use fleetyard_api::kind::Kind;
use futures::{StreamExt, future::join_all};
use rustix::process::Signal;

use crate::support::*;

/// Each has that many dev servers.
async fn three(servers: u32, flags: &[&str]) -> [Region; 3] {
    let mut regions = Vec::new();
    for name in ["eu", "us", "cloud"] {
        let region = Region::on_machine(name, flags).await;
        region
            .yard
            .warm(region.yard.dev_fleet("arena", servers, json!({})))
            .await;
        regions.push(region);
    }
    join_up(&regions.iter().collect::<Vec<_>>()).await;
    regions.try_into().ok().unwrap()
}

#[tokio::test]
async fn a_match_is_placed_near_its_players_and_is_one_match_through_every_region() {
    let (eu, ping) = (Region::on_machine("eu", &[]).await, Instance::new());
    let ping_port = ping.spare_port(0).to_string();
    let mut us = Region::on_machine("us", &["--ping-port", &ping_port]).await;
    for region in [&eu, &us] {
        region
            .yard
            .warm(region.yard.fleet("arena", 2, region.yard.game(&[])))
            .await;
    }
    join_up(&[&eu, &us]).await;
    let listed = eu.sees("us", "up").await;
    assert_eq!(
        listed["ping"],
        json!({"udp": format!("127.0.0.1:{ping_port}"), "http": format!("http://127.0.0.1:{ping_port}/")})
    );
    let mut events = eu.backend.events("").await;

    let far = eu.start_near("far", "us").await;
    assert_eq!(
        [&far["region"], &far["placement"]["reason"], &far["caller"]],
        ["us", "latency", "key:backend via key:from-eu"]
    );
    let game = Player::in_match(&far);
    assert!(game.join(&ticket_of(&far, "ann")).await.contains("ann"));
    let (position, first) = events.next().await.unwrap();
    assert_eq!(
        [&first["data"]["id"], &first["data"]["region"]],
        ["far", "us"]
    );
    let here = eu.backend.start("here", json!({})).await;
    assert_eq!(
        [&here["region"], &here["placement"]["reason"]],
        ["eu", "here"]
    );
    for (id, found) in [("far", &far), ("here", &here)] {
        assert_eq!(
            us.backend.start(id, json!({})).await["server"],
            found["server"]
        );
    }

    let seated = eu
        .backend
        .call("POST /matches/far/players", json!({"players": ["bo"]}))
        .await;
    assert!(game.join(&ticket_of(&seated, "bo")).await.contains("bo"));
    let late = json!({"players": ["cy"], "latencies": {"cy": {"eu": 90, "us": 20}}});
    assert_eq!(eu.backend.call("POST /seats", late).await["id"], "far");
    let viewer = eu.yard.backend("viewer", "--role viewer").await;
    assert!(
        !viewer
            .get("/matches/far")
            .await
            .to_string()
            .contains("ticket")
    );
    assert!(
        eu.yard
            .cli(&["logs", "match/far"])
            .await
            .unwrap()
            .contains("Ready")
    );
    assert!(
        eu.yard
            .cli(&["describe", "match/far"])
            .await
            .unwrap()
            .contains("us is best for the worst-off player, who has 10 ms")
    );
    let page = us.backend.get("/matches?limit=1").await;
    assert_eq!(page["items"][0]["id"], "here");
    assert_eq!(
        us.backend
            .search(&format!("cursor={}", page["cursor"].as_str().unwrap()))
            .await,
        ["far"]
    );
    assert_eq!(
        eu.backend.refused("GET /matches/none", Value::Null).await,
        "404 no_such_match"
    );
    eu.backend.call("DELETE /matches/far", Value::Null).await;
    assert_eq!(eu.backend.ended("far").await["outcome"], "stopped");

    // The stream goes on in another region from where it was in this one.
    let rest = us
        .backend
        .events(&format!("after={position}"))
        .await
        .take(2);
    let rest: BTreeSet<_> = rest
        .map(|(_, event)| format!("{} {}", event["type"], event["data"]["id"]))
        .collect()
        .await;
    assert_eq!(
        rest,
        [
            r#""match.ended" "far""#.into(),
            r#""match.started" "here""#.into()
        ]
        .into()
    );
    assert_eq!(
        eu.backend
            .events("after=0&follow=false")
            .await
            .count()
            .await,
        3
    );
    let operator = eu.yard.backend("operator", "--role operator").await;
    assert_eq!(
        operator.call("DELETE /players/bo", Value::Null).await,
        json!({"matches": 0, "unanswered": ["us"]})
    );

    us.yard.machine().stop(Signal::KILL).await;
    eu.sees("us", "down").await;
    assert_eq!(
        eu.backend.get("/matches").await["unanswered"],
        json!(["us"])
    );
    for line in ["GET /matches/far", "PUT /matches/far", "GET /matches/none"] {
        assert_eq!(
            eu.backend.refused(line, near("us")).await,
            "503 region_unavailable"
        );
    }
    assert!(
        eu.yard
            .cli(&["doctor"])
            .await
            .unwrap_err()
            .contains("1 problem")
    );
    us.restart().await;
    eu.sees("us", "up").await;
}

#[tokio::test]
async fn a_drained_region_takes_no_match_from_anyone_and_an_allocation_can_use_regions_too() {
    let [eu, us, cloud] = three(3, &[]).await;
    us.yard.cli(&["region", "drain", "us"]).await.unwrap();
    eu.sees("us", "drained").await;
    for (asked, id) in [(&eu, "a"), (&us, "b")] {
        let found = asked.start_near(id, "us").await;
        assert_eq!(
            [&found["region"], &found["placement"]["reason"]],
            ["cloud", "failover"]
        );
    }
    let selectors = json!([{"matchLabels": {"agones.dev/fleet": "arena"}}]);
    let refused = us
        .yard
        .try_allocate(json!({"selectors": selectors}))
        .await
        .unwrap();
    assert_eq!(refused.game_server_name, "");
    us.yard
        .allocate(json!({"selectors": selectors, "multiClusterSetting": {"enabled": true}}))
        .await;
    eu.yard.settles("arena", 2, 1).await;

    us.yard.cli(&["region", "resume", "us"]).await.unwrap();
    eu.sees("us", "up").await;
    assert_eq!(eu.start_near("c", "us").await["region"], "us");
    assert_eq!(
        cloud.backend.start("d", json!({})).await["placement"]["reason"],
        "cost"
    );
    let capped = merged(near("us"), json!({"maxLatency": 5}));
    assert_eq!(
        eu.backend.refused("PUT /matches/e", capped).await,
        "429 no_server"
    );
    assert_eq!(
        eu.backend
            .refused("PUT /matches/e", json!({"fleet": "none", "wait": "1h"}))
            .await,
        "404 no_such_fleet"
    );
    eu.yard.cli(&["region", "remove", "us"]).await.unwrap();
    assert_eq!(
        eu.backend.refused("PUT /matches/c", near("us")).await,
        "503 region_unavailable"
    );
    assert_eq!(eu.start_near("e", "us").await["region"], "cloud");
}

#[tokio::test]
async fn a_region_that_is_added_wrongly_says_why_it_gets_nothing() {
    let (eu, us) = (
        Region::on_machine("eu", &[]).await,
        Region::on_machine("us", &[]).await,
    );
    let viewer = us.yard.backend("viewer", "--role viewer").await.token;
    for (name, other, token, cause) in [
        (
            "asia",
            &us.yard,
            &us.backend.token,
            r#"it calls itself "us""#,
        ),
        (
            "mirror",
            &eu.yard,
            &eu.backend.token,
            r#"it calls itself "eu""#,
        ),
        ("us", &us.yard, &viewer, "this needs the role matchmaker"),
        (
            "stranger",
            &us.yard,
            &eu.backend.token,
            "this key is not known",
        ),
    ] {
        let warning = eu.add_with(name, other, token, 0).await;
        assert!(warning.contains(cause), "{name}: {warning}");
    }
    assert_eq!(eu.add(&us, 0).await, "");
    assert!(
        eu.add_with("us", &us.yard, &viewer, 0)
            .await
            .contains("needs the role")
    );
    for (words, cause) in [
        ("add new", "needs --url and --key-file"),
        ("add new --url http://127.0.0.1:1", "plain HTTP"),
        (
            "add new --url https://127.0.0.1:1 --key-file /dev/null",
            "does not hold a key",
        ),
        ("add local", "is not `local`"),
        ("remove eu", "is this region"),
        ("drain none", "there is no region none"),
    ] {
        let words: Vec<_> = ["region"].into_iter().chain(words.split(' ')).collect();
        let refusal = eu.yard.cli(&words).await.unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
    let unnamed = Yard::on_machine(&[])
        .await
        .cli(&["region", "drain", "us"])
        .await;
    assert!(unnamed.unwrap_err().contains("--region NAME"));
}

#[tokio::test]
async fn a_region_that_answers_late_has_its_server_released() {
    let [eu, mut us, _cloud] = three(2, &[]).await;
    us.yard.machine().up().signal(Signal::STOP);
    assert_eq!(eu.start_near("m", "us").await["region"], "cloud");
    us.yard.machine().up().signal(Signal::CONT);
    eu.sees("us", "up").await;
    us.yard.settles("arena", 2, 0).await;
    assert_eq!(us.start_near("m", "us").await["region"], "cloud");
    assert_eq!(eu.backend.search("id=m").await, ["m"]);
}

#[tokio::test]
async fn a_costlier_region_wakes_before_the_cheap_one_is_full_and_sleeps_again() {
    let (eu, cloud) = (
        Region::on_machine("eu", &[]).await,
        Region::on_machine("cloud", &[]).await,
    );
    eu.yard.warm(eu.yard.dev_fleet("arena", 4, json!({}))).await;
    join_up(&[&eu, &cloud]).await;
    cloud
        .yard
        .try_create(Kind::Fleet, cloud.yard.dev_fleet("arena", 0, json!({})))
        .await
        .unwrap();
    cloud
        .yard
        .keep_buffer("arena", 2, option("sleep-after", "1s"))
        .await;
    cloud.yard.sized("arena", 0).await;
    for id in ["a", "b"] {
        assert_eq!(eu.backend.start(id, json!({})).await["region"], "eu");
    }
    cloud.yard.settles("arena", 2, 0).await;
    eu.backend.call("DELETE /matches/a", Value::Null).await;
    cloud.yard.sized("arena", 0).await;
}

/// Returns the region and the server of each id, as its caller was told. The region `us` is killed meanwhile.
async fn start_many_while_one_dies(regions: &mut [Region; 3]) -> Vec<(String, Value)> {
    const CALLERS: usize = 4;
    let (backends, begun) = (
        regions.each_ref().map(|region| region.backend.clone()),
        AtomicUsize::new(0),
    );
    let caller = async |_| {
        let mut given = Vec::new();
        while let number @ ..60 = begun.fetch_add(1, Relaxed) {
            let (id, mut asked) = (format!("m{number}"), number);
            let found = eventually(&id, async || {
                asked += 1;
                let (_, text) = backends[asked % 3]
                    .try_text(&format!("PUT /matches/{id}"), near("us").to_string())
                    .await?;
                when(text.parse().unwrap_or_default(), |found: &Value| {
                    found["state"] == "playing"
                })
            });
            given.push((id.clone(), found.await));
        }
        given
    };
    let [_, us, _] = regions;
    let outage = async {
        eventually("some matches", async || {
            when(begun.load(Relaxed), |begun| *begun > 20)
        })
        .await;
        us.yard.machine().stop(Signal::KILL).await;
        eventually("the rest to begin", async || {
            when(begun.load(Relaxed), |begun| *begun > 40)
        })
        .await;
        us.restart().await;
    };
    let (given, ()) = tokio::join!(join_all((0..CALLERS).map(caller)), outage);
    given.concat()
}

async fn no_retried_request_fails_and_each_keeps_its_match(flags: &[&str]) {
    let mut regions = three(64, flags).await;
    let given = start_many_while_one_dies(&mut regions).await;
    let used: BTreeSet<_> = given
        .iter()
        .map(|(_, found)| found["region"].as_str().unwrap())
        .collect();
    assert!(
        given.len() == 60 && used.contains("us") && used.contains("cloud"),
        "{used:?}"
    );
    for region in &regions {
        region.sees("us", "up").await;
    }
    for (id, found) in &given {
        let again = regions[0].start_near(id, "us").await;
        assert_eq!(
            [&again["server"], &again["players"][0]["ticket"]],
            [&found["server"], &found["players"][0]["ticket"]]
        );
    }
    assert_eq!(regions[2].backend.search("id=m0").await, ["m0"]);
}

#[tokio::test]
async fn a_region_is_killed_under_load() {
    no_retried_request_fails_and_each_keeps_its_match(&[]).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: cargo xtask test-postgres"]
async fn a_region_that_shares_postgres_is_killed_under_load() {
    let postgres = Postgres::new("127.0.0.1").await;
    no_retried_request_fails_and_each_keeps_its_match(&["--history", &postgres.url]).await;
}
