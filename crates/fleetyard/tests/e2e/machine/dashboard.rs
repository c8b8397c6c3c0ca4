use tokio::net::TcpStream;

use crate::support::*;

#[tokio::test]
async fn the_dashboard_gives_away_no_secret_and_answers_no_foreign_name() {
    let mut yard = Yard::on_machine(&["--http-name", "ops.example"]).await;
    let mut game = yard.game(&[]);
    game["template"]["spec"]["containers"][0]["env"] =
        json!([{"name": "KEY", "value": "secret-value"}]);
    yard.warm(yard.fleet("arena", 1, game)).await;
    let player = Player::sent_to(
        &yard
            .allocate(option("session-cookie", "secret-cookie"))
            .await,
    );
    player.order("secret-output").await;
    let mut overview_with = async |text: &str| {
        eventually(text, async || {
            when(yard.machine().get("/overview.json").await.1, |it| {
                it.contains(text)
            })
        })
        .await
    };
    let playing = overview_with("Allocated").await;
    player.order("CRASH").await;
    for overview in [playing, overview_with("exited with code 1").await] {
        assert!(!overview.contains("secret"), "{overview}");
    }

    let address = yard.machine().http_address().await;
    for (request, host, expected) in [
        ("GET /", "localhost:1", 200),
        ("GET /", "[::1]", 200),
        ("GET /overview.json", "OPS.example:8443", 200),
        ("GET /", "evil.example", 403),
        ("GET /overview.json", "localhost.evil.example", 403),
        ("GET http://evil.example/overview.json", "localhost", 403),
        ("POST /overview.json", "localhost", 405),
        ("GET /metrics", "scraped.example", 200),
    ] {
        let stream = TcpStream::connect(&address).await.unwrap();
        assert_eq!(
            http(stream, &format!("{request}\nHost: {host}"), "")
                .await
                .0,
            expected,
            "{request} {host}"
        );
    }
}

#[tokio::test]
async fn the_charts_alerts_and_panels_use_series_that_exist() {
    let receiver = Receiver::start("127.0.0.1").await;
    let mut yard = TlsYard::start().await;
    yard.machine().stop(rustix::process::Signal::TERM).await;
    yard.restart(&[
        "examples/fleet.yaml",
        "examples/autoscaler.yaml",
        "--webhook",
        &receiver.url,
        "--region",
        "eu",
    ])
    .await;
    let key = yard.backend("other", "--role viewer").await.token;
    let key = yard.machine().write("other.key", key);
    yard.cli(&[
        "region",
        "add",
        "us",
        "--url",
        "https://127.0.0.1:1",
        "--key-file",
        &key,
    ])
    .await
    .unwrap();
    yard.create(
        fleetyard_api::kind::Kind::World,
        "hall",
        json!({"fleet": "example"}),
    )
    .await;
    yard.allocate(json!({})).await;
    yard.settles("example", 2, 1).await;
    let (_, page) = yard.machine().get("/metrics").await;
    for file in ["grafana.json", "alerts.yaml"] {
        let text =
            std::fs::read_to_string(format!("{ROOT}/charts/fleetyard/monitoring/{file}")).unwrap();
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        let series: Vec<_> = words
            .filter(|word| word.starts_with("agones_") || word.starts_with("fleetyard_"))
            .collect();
        assert!(series.len() > 5);
        for name in series {
            assert!(
                page.lines()
                    .any(|line| line.split(['{', ' ']).next() == Some(name)),
                "{file}: {name}"
            );
        }
    }
}
