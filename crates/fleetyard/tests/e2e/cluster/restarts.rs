//! Restarts in place, with a real kubelet.

use fleetyard_api::kind::Kind;

use super::*;

/// The Fleet `arena`, whose servers have these `options` too.
fn restarting(yard: &Yard, game: Value, options: &[(&str, &str)]) -> Value {
    let options = options.iter().chain(&[("restart-in-place", "true")]);
    options.fold(yard.fleet("arena", 1, game), |fleet, (name, value)| {
        merged(fleet, json!({"spec": {"template": option(name, value)}}))
    })
}

impl Yard {
    async fn ready_for_run(&self, name: &str, run: u32) -> GameServer {
        self.until(name, |server: &GameServer| {
            server.run() == run && server.state() == State::Ready
        })
        .await
    }
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_pod_plays_match_after_match_and_each_finds_nothing_of_the_last() {
    let yard = Yard::in_cluster().await;
    let game = merged(
        yard.game(&[]),
        json!({"counters": {"seats": {"capacity": 4}}}),
    );
    let first = yard
        .warm(restarting(&yard, game, &[("matches-per-pod", "3")]))
        .await
        .remove(0);
    let (name, backend) = (
        first.name(),
        yard.backend("backend", "--role matchmaker").await,
    );
    // The kubelet gives no log until it has seen the container run, and whole matches can pass before that.
    yard.kubectl(&format!(
        "wait pod/{name} --for condition=Ready --timeout 3m"
    ))
    .await
    .unwrap();
    let pod = yard.get::<Pod>(name).await.unwrap();

    let one = backend
        .start("one", json!({"players": ["ann"], "payload": "secret-map"}))
        .await;
    let game = Player::in_match(&one);
    game.join(&ticket_of(&one, "ann")).await;
    game.order("LABEL from-one x").await;
    game.say("WIN ann").await;
    let ended = backend.ended("one").await;
    assert_eq!(
        [&ended["outcome"], &ended["result"]["winner"]],
        ["completed", "ann"]
    );
    let again = yard.ready_for_run(name, 1).await;
    assert_eq!(
        (&again.metadata.labels, &again.status),
        (&first.metadata.labels, &first.status)
    );
    let view = game.view().await.to_string();
    assert!(
        !view.contains("secret-map")
            && !view.contains("from-one")
            && !view.contains("last-allocated"),
        "{view}"
    );

    let two = backend.start("two", json!({"players": ["ann"]})).await;
    assert_eq!(
        [&two["server"], &two["ports"]],
        [&one["server"], &one["ports"]]
    );
    assert!(!game.join(&ticket_of(&one, "ann")).await.contains("WELCOME"));
    assert_eq!(backend.start("one", json!({})).await["state"], "ended");
    game.say("EXIT").await;
    assert_eq!(backend.ended("two").await["outcome"], "completed");
    yard.ready_for_run(name, 2).await;
    assert_eq!(yard.get::<Pod>(name).await.unwrap().uid(), pod.uid());
    let log = eventually("its log", async || {
        when(backend.get("/matches/two/log").await.to_string(), |log| {
            log.contains("EXIT")
        })
    })
    .await;
    assert!(!log.contains("from-one"), "{log}");

    backend.start("three", json!({})).await;
    game.say("SHUTDOWN").await;
    assert_eq!(backend.ended("three").await["outcome"], "completed");
    yard.gone::<Pod>(name).await;

    let four = backend.start("four", json!({})).await;
    Player::in_match(&four)
        .try_say("CRASH", std::time::Duration::from_secs(1))
        .await
        .ok();
    let crashed = backend.ended("four").await;
    assert_eq!(
        (&crashed["outcome"], crashed["exitCode"].as_i64() > Some(0)),
        (&json!("crashed"), true)
    );
    yard.gone::<Pod>(four["server"].as_str().unwrap()).await;

    let evicted = backend.start("evicted", json!({})).await;
    yard.kubectl(&format!(
        "delete pod {}",
        evicted["server"].as_str().unwrap()
    ))
    .await
    .unwrap();
    assert_eq!(backend.ended("evicted").await["outcome"], "lost");

    let five = backend.start("five", json!({})).await;
    yard.patch(Kind::Fleet, "arena", version(2)).await;
    Player::in_match(&five).say("SHUTDOWN").await;
    yard.gone::<Pod>(five["server"].as_str().unwrap()).await;
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_stock_game_and_a_gsdk_game_are_restarted_at_their_limit() {
    for (sdk, flags) in [("none", &["--no-sdk"][..]), ("gsdk", &[])] {
        let yard = Yard::in_cluster().await;
        let fleet = restarting(
            &yard,
            yard.game(flags),
            &[("sdk", sdk), ("max-duration", "2s")],
        );
        let first = yard.warm(fleet).await.remove(0);
        let backend = yard.backend("backend", "--role matchmaker").await;
        for run in [1, 2] {
            let id = format!("m{run}");
            assert_eq!(backend.start(&id, json!({})).await["server"], first.name());
            assert_eq!(backend.ended(&id).await["outcome"], "expired");
            yard.ready_for_run(first.name(), run).await;
        }
    }
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_template_that_cannot_restart_in_place_is_refused() {
    let yard = Yard::in_cluster().await;
    for (pod, cause) in [
        (
            json!({"containers": [{"name": "game", "image": IMAGE}]}),
            "must give its command",
        ),
        (
            json!({"shareProcessNamespace": true}),
            "processes of its own",
        ),
        (json!({"restartPolicy": "Always"}), "must be Never"),
    ] {
        let game = merged(yard.game(&[]), json!({"template": {"spec": pod}}));
        let refusal = yard
            .try_create(Kind::Fleet, restarting(&yard, game, &[]))
            .await
            .unwrap_err();
        assert!(refusal.to_string().contains(cause), "{refusal}");
    }
}

#[tokio::test]
#[ignore = "needs a cluster: cargo xtask test-cluster"]
async fn a_game_of_any_user_restarts_under_restricted_pod_security() {
    let yard = Yard::in_cluster().await;
    let enforce = format!(
        "label namespace {} pod-security.kubernetes.io/enforce=restricted",
        yard.namespace
    );
    yard.kubectl(&enforce).await.unwrap();
    // That standard allows no host port.
    let mut game = merged(
        yard.game(&[]),
        json!({"ports": [{"portPolicy": "None", "containerPort": 7654}]}),
    );
    game["template"]["spec"]["containers"][0]["securityContext"] = json!({
        "runAsUser": 4242, "runAsNonRoot": true, "allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true,
        "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"},
    });
    let first = yard
        .warm(restarting(&yard, game, &[("max-duration", "1s")]))
        .await
        .remove(0);
    yard.allocate(json!({})).await;
    yard.ready_for_run(first.name(), 1).await;
}
