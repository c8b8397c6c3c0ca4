//! The wire behaviour of PlayFab's seven clients, played against a real sidecar whose game only sleeps.

use std::{fs, time::Duration};

use fleetyard_api::kind::Kind;
use futures::future::join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

struct Client {
    name: &'static str,
    method: &'static str,
    path: &'static str,
    /// With `STATE` and `PLAYERS` to fill in.
    heartbeat: &'static str,
    no_players: &'static str,
    player_key: &'static str,
    /// The last that it reports after Terminate.
    farewell: &'static str,
}

const PASCAL: &str =
    r#"{"CurrentGameState":"STATE","CurrentGameHealth":"Healthy","CurrentPlayers":PLAYERS}"#;
const CSHARP: Client = Client {
    name: "csharp",
    method: "PATCH",
    path: "",
    heartbeat: PASCAL,
    no_players: "[]",
    player_key: "PlayerId",
    farewell: "Terminating",
};
const CLIENTS: [Client; 7] = [
    CSHARP,
    Client {
        name: "cpp",
        no_players: "null",
        ..CSHARP
    },
    Client {
        name: "unreal",
        heartbeat: "{\r\n\t\"CurrentGameState\": \"STATE\",\r\n\t\"CurrentGameHealth\": \"Healthy\",\r\n\t\"CurrentPlayers\": PLAYERS\r\n}",
        ..CSHARP
    },
    Client {
        name: "java",
        heartbeat: r#"{"currentGameState":"STATE","currentPlayers":PLAYERS}"#,
        no_players: "",
        player_key: "playerId",
        farewell: "Terminated",
        ..CSHARP
    },
    Client {
        name: "unity",
        method: "POST",
        path: "/heartbeats",
        heartbeat: r#"{"CurrentGameState":"STATE","CurrentGameHealth":"","CurrentPlayers":PLAYERS}"#,
        player_key: "playerId",
        farewell: "Terminated",
        ..CSHARP
    },
    Client {
        name: "go",
        method: "POST",
        path: "/heartbeats",
        no_players: "null",
        ..CSHARP
    },
    Client {
        name: "godot",
        method: "POST",
        path: "/heartbeats",
        ..CSHARP
    },
];

struct Agent {
    relay: Relay,
    endpoint: String,
    server: String,
}

impl Agent {
    async fn of_new_server(yard: &Yard, name: &str, options: Value) -> Self {
        let patience = json!({"fleetyard.dev/sdk": "gsdk", "fleetyard.dev/heartbeat-timeout": "1h", "fleetyard.dev/first-heartbeat-timeout": "1h"});
        let relay = Relay::new().await;
        let spec = json!({"lists": {"players": {}}, "template": {"spec": {"containers": [relay.around(&["sleep", "600"])]}}});
        let metadata = json!({"name": name, "labels": {"client": name}, "annotations": merged(patience, options)});
        let created = yard
            .try_create(
                Kind::GameServer,
                json!({"metadata": metadata, "spec": spec}),
            )
            .await
            .unwrap();
        let folder = yard
            .instance
            .as_ref()
            .unwrap()
            .data_dir()
            .join("servers")
            .join(created["metadata"]["uid"].as_str().unwrap());
        let read = async || {
            fs::read(folder.join("gsdk/Config/gsdkConfig.json")).map_err(|error| error.to_string())
        };
        let config: Value =
            serde_json::from_slice(&eventually("the config file", read).await).unwrap();
        assert_eq!(
            [&config["buildMetadata"], &config["gamePorts"]],
            [&json!({}); 2]
        );
        Self {
            relay,
            endpoint: config["heartbeatEndpoint"].as_str().unwrap().into(),
            server: name.into(),
        }
    }

    /// Holds every reply to what the strictest client needs.
    async fn send(&self, method: &str, path: &str, body: &str) -> (u16, Value) {
        let mut stream = self
            .relay
            .connect(self.endpoint.split_once(':').unwrap().1)
            .await;
        let head = format!(
            "{method} {path} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\nContent-Length: {}",
            self.endpoint,
            body.len()
        );
        stream
            .write_all(format!("{head}\r\n\r\n{body}").as_bytes())
            .await
            .unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).await.unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        assert!(
            body.is_ascii()
                && head
                    .lines()
                    .any(|line| line == format!("content-length: {}", body.len())),
            "{reply}"
        );
        (
            head[9..12].parse().unwrap(),
            serde_json::from_str(body).unwrap_or_default(),
        )
    }

    async fn beat(&self, client: &Client, state: &str, players: &[&str]) -> Value {
        let list = players
            .iter()
            .map(|id| json!({client.player_key: id}))
            .collect::<Value>()
            .to_string();
        let body = client.heartbeat.replace("STATE", state).replace(
            "PLAYERS",
            if players.is_empty() {
                client.no_players
            } else {
                &list
            },
        );
        let path = format!("/v1/sessionHosts/{}{}", self.server, client.path);
        let (code, reply) = self
            .send(
                client.method,
                &path,
                &body.replace(r#","currentPlayers":}"#, "}"),
            )
            .await;
        assert_eq!(
            (code, &reply["nextHeartbeatIntervalMs"]),
            (200, &json!(1000)),
            "{}: {reply}",
            client.name
        );
        assert!(!reply.to_string().contains("null"), "{reply}");
        reply
    }

    /// Reports `state` until there is an order.
    async fn order(&self, client: &Client, state: &str) -> Value {
        eventually("an order", async || {
            when(self.beat(client, state, &[]).await, |reply| {
                reply["operation"] != "Continue"
            })
        })
        .await
    }
}

#[tokio::test]
async fn every_client_goes_through_a_match() {
    let (yard, carry_on) = (
        Yard::on_machine(&[]).await,
        json!({"operation": "Continue", "nextHeartbeatIntervalMs": 1000}),
    );
    let play = async |client: &Client| {
        let agent = Agent::of_new_server(&yard, client.name, json!({})).await;
        if client.name != "go" {
            let info = format!("/v1/metrics/{}/gsdkinfo", client.name);
            assert_eq!(
                agent
                    .send("POST", &info, r#"{"Flavor":"any","Version":"1"}"#)
                    .await
                    .0,
                200
            );
            assert_eq!(agent.beat(client, "Initializing", &[]).await, carry_on);
        }
        assert_eq!(agent.beat(client, "StandingBy", &[]).await, carry_on);
        let (id, selector) = (uuid(), json!({"matchLabels": {"client": client.name}}));
        let session =
            json!({"fleetyard.dev/session-id": id, "fleetyard.dev/session-cookie": "é🎮"});
        yard.allocate(json!({"selectors": [selector], "metadata": {"annotations": session}}))
            .await;

        let reply = agent.order(client, "StandingBy").await;
        assert_eq!(reply["operation"], "Active");
        assert_eq!(
            reply["sessionConfig"],
            json!({"sessionId": id, "sessionCookie": "é🎮", "initialPlayers": []})
        );
        // Unreal acts on a reply one tick late, and must not undo its allocation meanwhile.
        assert_eq!(agent.beat(client, "StandingBy", &[]).await, reply);
        for players in [&["ann", "bo"][..], &[]] {
            assert_eq!(
                agent.beat(client, "Active", players).await["operation"],
                "Continue"
            );
            let server = yard
                .until(client.name, |server: &GameServer| {
                    server.status.lists["players"].values == players
                })
                .await;
            assert_eq!(server.state(), State::Allocated);
        }

        yard.delete(Kind::GameServer, client.name, "Background")
            .await;
        assert_eq!(
            agent.order(client, "Active").await["operation"],
            "Terminate"
        );
        assert_eq!(agent.beat(client, client.farewell, &[]).await, carry_on);
        yard.gone::<GameServer>(client.name).await;
    };
    tokio::time::timeout(Duration::from_mins(10), join_all(CLIENTS.iter().map(play)))
        .await
        .unwrap();
}

#[tokio::test]
async fn a_malformed_or_stray_heartbeat_harms_nothing() {
    let yard = Yard::on_machine(&[]).await;
    let agent = Agent::of_new_server(
        &yard,
        "one",
        json!({"fleetyard.dev/ignore-reported-health": "true"}),
    )
    .await;
    for (body, hint) in [
        ("", "not JSON"),
        ("[]", "object"),
        ("{}", "currentgamestate"),
        (r#"{"CurrentGameState": ""}"#, "StandingBy"),
        (
            r#"{"CurrentGameState": "Terminated", "CurrentGameHealth": "Poorly"}"#,
            "Unhealthy",
        ),
        (
            r#"{"CurrentGameState": "Active", "CurrentPlayers": 2}"#,
            "currentplayers",
        ),
    ] {
        let (code, reply) = agent.send("PATCH", "/v1/sessionHosts/one", body).await;
        assert!(
            code == 400 && reply["error"].as_str().unwrap().contains(hint),
            "{body}: {reply}"
        );
    }
    assert_eq!(
        agent
            .send(
                "PATCH",
                "/v1/sessionHosts/other",
                r#"{"CurrentGameState": "Terminated"}"#
            )
            .await
            .1["operation"],
        "Continue"
    );

    // As C#, Go and Godot report with no health callback.
    agent
        .send(
            "POST",
            "/v1/sessionHosts/one",
            r#"{"CurrentGameState": "StandingBy", "CurrentGameHealth": "Unhealthy"}"#,
        )
        .await;
    yard.reaches("one", State::Ready).await;
    agent.beat(&CSHARP, "Terminated", &[]).await;
    yard.gone::<GameServer>("one").await;
}
