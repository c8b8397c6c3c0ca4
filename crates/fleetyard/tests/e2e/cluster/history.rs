//! Matches with a real PostgreSQL and a webhook, through a change of leader and through outages.

use futures::StreamExt;

use super::*;

async fn upgrade(yard: &Yard, values: &str) {
    helm(&format!(
        "upgrade fleetyard charts/fleetyard --reuse-values --force-conflicts --set-json {values}"
    ))
    .await;
    yard.system("rollout status deployment/fleetyard --timeout 3m")
        .await;
    yard.await_replicas(2).await;
}

/// As a backend should, it repeats the request while Fleetyard's Service has no leader, or a replica that has gone.
async fn start(backend: &Backend, id: &str) -> Value {
    let body = json!({"fleet": "arena", "wait": "3m", "players": ["ann"]}).to_string();
    let attempt = async || {
        when(
            backend
                .try_text(&format!("PUT /matches/{id}"), body.clone())
                .await?,
            |(status, _)| *status == 200,
        )
    };
    eventually(id, attempt).await.1.parse().unwrap()
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn every_match_reaches_postgres_and_the_webhook_whoever_leads() {
    let yard = Yard::in_cluster().await;
    let mut postgres = Postgres::new(&yard.own_address()).await;
    let receiver = Receiver::start(&yard.own_address()).await;
    let secret = format!("history-{:x}", fastrand::u32(..));
    yard.system(&format!(
        "create secret generic {secret} --from-literal url={}",
        postgres.url
    ))
    .await;
    let idle = yard
        .warm(over_tcp_too(yard.fleet("arena", 4, yard.game(&[]))))
        .await;
    let backend = yard.backend("backend", "--role matchmaker").await;
    assert_eq!(backend.get("/matches").await["durable"], false);
    let early = start(&backend, "early").await;
    for path in ["matches", "matches/early"] {
        let read = format!(
            "get --raw /apis/allocation.agones.dev/v1/namespaces/{}/{path}",
            yard.namespace
        );
        let shown = eventually(path, async || {
            when(yard.kubectl(&read).await?, |text| text.contains("ann"))
        })
        .await;
        assert!(!shown.contains("ticket"), "a reader was shown {shown}");
    }
    upgrade(
        &yard,
        &format!(
            "history={}",
            json!({"secretName": secret, "webhooks": [receiver.url]})
        ),
    )
    .await;

    let backend = yard.backend_with(&backend.token).await;
    let game = Player::in_match(&early);
    assert_eq!(
        game.join(&ticket_of(&start(&backend, "early").await, "ann"))
            .await,
        "WELCOME ann"
    );
    game.order("WIN ann").await;
    let ending = receiver.ending_of("early").await;
    assert_eq!(ending.body["data"]["result"]["winner"], "ann");
    assert!(ending.is_signed_with(&yard.cli(&["secret", "show", "webhooks"]).await.unwrap()));

    // The database and the receiver are away, and then the leader is too.
    postgres.stop().await;
    receiver.set_up(false);
    let unheard = start(&backend, "unheard").await;
    Player::in_match(&unheard).sees_match("unheard").await;
    Player::in_match(&unheard).order("WIN ann").await;
    yard.until(
        unheard["server"].as_str().unwrap(),
        GameServer::awaits_history,
    )
    .await;
    yard.gone::<Pod>(unheard["server"].as_str().unwrap()).await;
    let unwatched = start(&backend, "unwatched").await;
    let taken = [&early, &unheard, &unwatched].map(|found| found["server"].as_str().unwrap());
    let free = Player::on(
        idle.iter()
            .find(|server| !taken.contains(&server.name()))
            .unwrap(),
    );
    yard.scale_replicas(0).await;

    Player::in_match(&unwatched).sees_match("unwatched").await;
    Player::in_match(&unwatched).order("WIN bo").await;
    free.order("ALLOCATE").await;
    let own = free.ask("MATCH").await;
    free.order("RESULT 7").await;
    free.order("READY").await;
    postgres.start().await;
    receiver.set_up(true);
    yard.scale_replicas(2).await;

    let own_id = own["id"].as_str().unwrap();
    for (id, result) in [
        ("unheard", json!({"winner": "ann"})),
        ("unwatched", json!({"winner": "bo"})),
        (own_id, json!(7)),
    ] {
        let ended = &receiver.ending_of(id).await.body["data"];
        assert_eq!(
            (&ended["outcome"], &ended["result"]),
            (&json!("completed"), &result),
            "{ended}"
        );
    }
    assert!(
        yard.cli(&["logs", "match/unwatched"])
            .await
            .unwrap()
            .contains("WIN bo")
    );
    assert_eq!(
        postgres
            .query("SELECT count(*) FROM fleetyard_matches WHERE ended > 0")
            .await,
        "4"
    );
    // The Service follows the replicas a moment behind.
    let backend = yard.backend_with(&backend.token).await;
    backend.ended("early").await;
    let events = backend.events("after=0&follow=false").await;
    assert_eq!(events.count().await, 8);
    yard.settles("arena", 4, 0).await;
    upgrade(&yard, r#"history={"secretName":"","webhooks":[]}"#).await;
}
