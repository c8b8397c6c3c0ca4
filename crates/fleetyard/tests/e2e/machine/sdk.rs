//! The SDK's REST routes, and its behaviour while the API is away.

use futures::StreamExt;
use rustix::process::Signal;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
};

use super::{environment, parent_of};
use crate::support::*;

struct Rest {
    relay: Relay,
    port: String,
    sidecar: u32,
}

impl Rest {
    async fn start(yard: &Yard, spec: Value) -> Self {
        let relay = Relay::new().await;
        let game = relay.around(&[
            env!("CARGO_BIN_EXE_fleetyard"),
            "example-game",
            "--no-ready",
        ]);
        let spec = merged(
            merged(
                yard.game(&[]),
                json!({"template": {"spec": {"containers": [game]}}}),
            ),
            spec,
        );
        let pid = Player::on(&yard.server("one", spec, State::Scheduled).await)
            .joined()
            .await
            .pid()
            .await;
        Self {
            relay,
            port: environment(pid)["AGONES_SDK_HTTP_PORT"].clone(),
            sidecar: parent_of(pid),
        }
    }

    async fn connect(&self) -> TcpStream {
        self.relay.connect(&self.port).await
    }

    async fn call(&self, head: &str, body: &str) -> (u16, Value) {
        let (code, text) = http(self.connect().await, head, body).await;
        (code, serde_json::from_str(&text).unwrap_or_default())
    }

    async fn ok(&self, head: &str, body: &str) {
        assert_eq!(self.call(head, body).await, (200, json!({})), "{head}");
    }
}

#[tokio::test]
async fn rest_speaks_agones_json() {
    let yard = Yard::on_machine(&[]).await;
    let sdk = Rest::start(&yard, json!({"counters": {"rooms": {"count": 1}}})).await;
    sdk.ok("POST /health", "{}").await;
    sdk.ok(
        "PUT /metadata/label",
        r#"{"key": "map", "value": "dust", "unknown": 1}"#,
    )
    .await;
    sdk.ok(
        "PUT /metadata/annotation",
        r#"{"key": "note", "value": "two words"}"#,
    )
    .await;
    sdk.ok("POST /ready", "").await;

    let (_, server) = sdk.call("GET /gameserver\nHost: localhost", "").await;
    let (metadata, status) = (&server["object_meta"], &server["status"]);
    assert_eq!(
        (
            &metadata["labels"]["agones.dev/sdk-map"],
            &metadata["deletion_timestamp"]
        ),
        (&json!("dust"), &json!("0"))
    );
    assert_eq!(
        server["spec"],
        json!({"health": {"disabled": false, "period_seconds": 5, "failure_threshold": 60, "initial_delay_seconds": 5}})
    );
    assert_eq!(
        *status,
        json!({
            "state": "Ready", "address": "127.0.0.1", "addresses": [{"type": "ExternalIP", "address": "127.0.0.1"}],
            "ports": [{"name": "game", "port": status["ports"][0]["port"].as_u64()}],
            "players": null, "counters": {"rooms": {"count": "1", "capacity": "1000"}}, "lists": {},
        })
    );

    for (head, body, state) in [
        ("POST /reserve", r#"{"seconds": "600"}"#, State::Reserved),
        ("POST /allocate", "{}", State::Allocated),
    ] {
        sdk.ok(head, body).await;
        assert_eq!(yard.get::<GameServer>("one").await.unwrap().state(), state);
    }
    for (head, body) in [
        ("PUT /metadata/label", r#"{"key": "", "value": "x"}"#),
        ("POST /reserve", "{oops"),
    ] {
        let (code, error) = sdk.call(head, body).await;
        assert_eq!(
            (code, &error["code"], &error["details"]),
            (400, &json!(3), &json!([]))
        );
    }
    for foreign in [
        "Host: example.com",
        "Host: localhost.example.com",
        "Origin: https://example.com",
        "Origin: null",
    ] {
        assert_eq!(
            sdk.call(&format!("POST /shutdown\n{foreign}"), "{}")
                .await
                .0,
            403,
            "{foreign}"
        );
    }
    sdk.ok("POST /shutdown\nOrigin: http://localhost:3000", "{}")
        .await;
    yard.gone::<GameServer>("one").await;
}

#[tokio::test]
async fn the_watch_comes_as_lines_and_as_websocket_frames() {
    let yard = Yard::on_machine(&[]).await;
    let sdk = Rest::start(&yard, json!({})).await;
    let mut chunked = BufReader::new(sdk.connect().await);
    chunked
        .write_all(b"GET /watch/gameserver HTTP/1.1\r\nHost: localhost\r\n\r\n")
        .await
        .unwrap();
    let mut lines = chunked.lines();
    let (mut frames, _) =
        tokio_tungstenite::client_async("ws://localhost/watch/gameserver", sdk.connect().await)
            .await
            .unwrap();

    for (state, then) in [
        ("Scheduled", "POST /ready"),
        ("Ready", "POST /allocate"),
        ("Allocated", "POST /health"),
    ] {
        let mut line = String::new();
        while !line.starts_with('{') {
            line = lines.next_line().await.unwrap().unwrap();
        }
        assert_eq!(
            frames.next().await.unwrap().unwrap().to_text().unwrap(),
            line
        );
        assert_eq!(
            serde_json::from_str::<Value>(&line).unwrap()["result"]["status"]["state"],
            state
        );
        sdk.ok(then, "{}").await;
    }
}

#[tokio::test]
async fn without_the_api_ready_is_queued_and_allocate_fails_honestly() {
    let mut yard = Yard::on_machine(&[]).await;
    let sdk = Rest::start(&yard, json!({})).await;
    yard.machine().stop(Signal::KILL).await;
    assert_eq!(
        sdk.call("POST /allocate\nGrpc-Timeout: 500m", "{}").await.0,
        503
    );
    sdk.ok("POST /ready", "{}").await;
    assert_eq!(
        sdk.call("POST /reserve\nGrpc-Timeout: 500m", "{}").await.0,
        503
    );
    sdk.ok("PUT /metadata/label", r#"{"key": "last", "value": "call"}"#)
        .await;

    yard.restart(&[]).await;
    let server = yard
        .until("one", |server: &GameServer| {
            server.label("agones.dev/sdk-last").is_some()
        })
        .await;
    assert_eq!(
        (server.state(), server.annotation(names::LAST_ALLOCATED)),
        (State::Ready, None)
    );
}

#[tokio::test]
async fn a_queued_ready_does_not_undo_a_newer_allocation() {
    let mut yard = Yard::on_machine(&[]).await;
    let sdk = Rest::start(&yard, json!({})).await;
    sdk.ok("POST /allocate", "{}").await;
    yard.machine().stop(Signal::KILL).await;
    sdk.ok("POST /ready", "{}").await;

    // Holding the sidecar lets a second session land before its retry.
    kill(sdk.sidecar, Signal::STOP);
    yard.restart(&[]).await;
    yard.allocate(json!({"selectors": [{"gameServerState": "Allocated"}]}))
        .await;
    kill(sdk.sidecar, Signal::CONT);

    sdk.ok(
        "PUT /metadata/label",
        r#"{"key": "after", "value": "ready"}"#,
    )
    .await;
    assert_eq!(
        yard.until("one", |server: &GameServer| server
            .label("agones.dev/sdk-after")
            .is_some())
            .await
            .state(),
        State::Allocated
    );
}

#[tokio::test]
async fn counters_and_lists_answer_at_once_and_a_cut_is_reported() {
    let mut yard = Yard::on_machine(&[]).await;
    let sdk = Rest::start(
        &yard,
        json!({"counters": {"rooms": {"capacity": 5}}, "lists": {"players": {"values": ["ann"]}}}),
    )
    .await;
    sdk.ok("POST /allocate", "{}").await;
    yard.machine().stop(Signal::KILL).await;

    let players = |capacity: &str, values: &[&str]| json!({"name": "players", "capacity": capacity, "values": values});
    let error = |message: &str| (500, json!({"code": 2, "message": message, "details": []}));
    for (head, body, reply) in [
        (
            "PATCH /v1beta1/counters/rooms",
            r#"{"countDiff": "4"}"#,
            (200, json!({"name": "rooms", "count": "4", "capacity": "5"})),
        ),
        (
            "GET /v1beta1/counters/halls",
            "",
            error("counter not found: halls"),
        ),
        (
            "POST /v1beta1/lists/players:addValue",
            r#"{"value": "bo"}"#,
            (200, players("1000", &["ann", "bo"])),
        ),
        (
            "PATCH /v1beta1/lists/players",
            r#"{"capacity": 2}"#,
            (200, players("2", &["ann", "bo"])),
        ),
        (
            "PATCH /v1beta1/lists/players?updateMask=capacity",
            r#"{"capacity": 2.0, "values": []}"#,
            (200, players("2", &["ann", "bo"])),
        ),
        (
            "POST /v1beta1/lists/players:addValue",
            r#"{"value": "cy"}"#,
            error("out of range. No available capacity. Current Capacity: 2, List Size: 2"),
        ),
        (
            "POST /v1beta1/lists/players:removeValue",
            r#"{"value": "ann"}"#,
            (200, players("2", &["bo"])),
        ),
        (
            "GET /v1beta1/lists/players",
            "",
            (200, players("2", &["bo"])),
        ),
    ] {
        assert_eq!(sdk.call(head, body).await, reply, "{head} {body}");
    }

    // An allocation takes the room before the sidecar can store the game's four.
    kill(sdk.sidecar, Signal::STOP);
    yard.restart(&[]).await;
    yard.allocate(json!({"required": {"gameServerState": "Allocated"}, "counters": {"rooms": {"action": "Increment", "amount": 3}}})).await;
    kill(sdk.sidecar, Signal::CONT);
    assert!(
        yard.event("one", "CutToCapacity")
            .await
            .ends_with("counter rooms")
    );
    assert!(
        yard.machine()
            .get("/metrics")
            .await
            .1
            .contains("fleetyard_sdk_cut_writes_total 1")
    );
    let status = yard
        .until("one", |server: &GameServer| {
            server.status.lists["players"].values == ["bo"]
        })
        .await
        .status;
    assert_eq!(status.counters["rooms"].count, 5);
}

#[tokio::test]
async fn a_ready_that_races_an_allocation_either_takes_effect_or_fails() {
    let yard = Yard::on_machine(&[]).await;
    let sdk = Rest::start(&yard, json!({})).await;
    sdk.ok("POST /ready", "{}").await;
    for round in 0..30 {
        // The call and the news of the allocation then reach the sidecar together.
        kill(sdk.sidecar, Signal::STOP);
        let mut stream = sdk.connect().await;
        stream
            .write_all(b"POST /ready HTTP/1.0\r\nContent-Length: 0\r\n\r\n")
            .await
            .unwrap();
        yard.allocate(json!({})).await;
        kill(sdk.sidecar, Signal::CONT);
        let answer = BufReader::new(stream)
            .lines()
            .next_line()
            .await
            .unwrap()
            .unwrap();
        let state = yard.get::<GameServer>("one").await.unwrap().state();
        assert!(
            matches!(
                (&answer[9..12], state),
                ("200", State::Ready) | ("409", State::Allocated)
            ),
            "round {round}: {answer}, and the server is {state}"
        );
        sdk.ok("POST /ready", "{}").await;
    }
}

#[tokio::test]
async fn only_the_servers_own_processes_are_served() {
    let yard = Yard::on_machine(&[]).await;
    let sdk = Rest::start(&yard, json!({})).await;
    let relay = Relay::new().await;
    let neighbour =
        json!({"template": {"spec": {"containers": [relay.around(&["sleep", "600"])]}}});
    yard.create(
        fleetyard_api::kind::Kind::GameServer,
        "neighbour",
        neighbour,
    )
    .await;

    let stranger = TcpStream::connect(format!("127.0.0.1:{}", sdk.port))
        .await
        .unwrap();
    for stream in [stranger, relay.connect(&sdk.port).await] {
        let answer = BufReader::new(stream).lines().next_line().await.unwrap();
        assert_eq!(answer.as_deref(), Some("HTTP/1.1 403 Forbidden"));
    }
    // One that hangs up at once leaves no socket to be traced.
    kill(sdk.sidecar, Signal::STOP);
    let mut hasty = TcpStream::connect(format!("127.0.0.1:{}", sdk.port))
        .await
        .unwrap();
    hasty
        .write_all(b"POST /shutdown HTTP/1.0\r\n\r\n")
        .await
        .unwrap();
    drop(hasty);
    kill(sdk.sidecar, Signal::CONT);
    sdk.ok("POST /ready", "").await;
}
