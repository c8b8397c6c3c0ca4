//! A studio's backend, which has only a key.

use futures::{AsyncBufReadExt, Stream, StreamExt, TryStreamExt};
use http::Request;
use kube::Client;

use super::*;

#[derive(Clone)]
pub struct Backend {
    client: Client,
    pub token: String,
    pub namespace: String,
}

impl Yard {
    /// Makes a key, and a backend that has it. `flags` are those of `key create`.
    pub async fn backend(&self, name: &str, flags: &str) -> Backend {
        let words: Vec<_> = ["key", "create", name]
            .into_iter()
            .chain(flags.split(' '))
            .collect();
        let printed = self.cli(&words).await.unwrap();
        self.backend_with(printed.strip_suffix('\n').unwrap()).await
    }

    pub async fn backend_with(&self, token: &str) -> Backend {
        let (address, host, authority) = self.front_door().await;
        let mut config = kube::Config::new(format!("https://{address}").parse().unwrap());
        config.tls_server_name = Some(host);
        config.default_retry = false;
        config.root_cert = Some(
            fleetyard_tls::certificates(authority.as_bytes())
                .iter()
                .map(|der| der.to_vec())
                .collect(),
        );
        Backend {
            client: Client::try_from(config).unwrap(),
            token: token.into(),
            namespace: self.namespace.clone(),
        }
    }

    /// Returns where matchmakers call over TLS, a name that its certificate has, and that certificate's authority.
    pub async fn front_door(&self) -> (String, String, String) {
        if let Some(instance) = &self.instance {
            let printed = instance.up.as_ref().unwrap().output();
            let address = printed
                .split("https://")
                .nth(1)
                .unwrap()
                .split_whitespace()
                .next()
                .unwrap();
            let authority =
                std::fs::read_to_string(instance.data_dir().join("tls/ca.crt")).unwrap();
            return (address.into(), "localhost".into(), authority);
        }
        let key = fleetyard_api::Key::new("agones-system", "allocator-tls-ca");
        let secret: k8s_openapi::api::core::v1::Secret = self.api.get(&key).await.unwrap().unwrap();
        let authority = String::from_utf8(secret.data.unwrap()["tls-ca.crt"].0.clone()).unwrap();
        (
            self.service_address("agones-allocator").await,
            "agones-allocator.agones-system.svc".into(),
            authority,
        )
    }
}

impl Backend {
    /// `line` is the method, and a path that follows the namespace unless it starts with two slashes.
    fn request(&self, line: &str) -> http::request::Builder {
        let (method, path) = line.split_once(' ').unwrap();
        let path = match path.strip_prefix("//") {
            Some(whole) => format!("/{whole}"),
            None => format!("/v1/namespaces/{}{path}", self.namespace),
        };
        Request::builder()
            .method(method)
            .uri(path)
            .header("authorization", format!("Bearer {}", self.token))
    }

    pub async fn try_text(&self, line: &str, body: String) -> Result<(u16, String), String> {
        let exchange = async {
            let response = self
                .client
                .send(self.request(line).body(body.into_bytes().into()).unwrap())
                .await?;
            let (head, body) = response.into_parts();
            Ok::<_, kube::Error>((
                head.status.as_u16(),
                String::from_utf8(body.collect_bytes().await?.into()).unwrap(),
            ))
        };
        tokio::time::timeout(PATIENCE, exchange)
            .await
            .unwrap()
            .map_err(|error| error.to_string())
    }

    pub async fn send(&self, line: &str, body: Value) -> (u16, Value) {
        let body = if body.is_null() {
            String::new()
        } else {
            body.to_string()
        };
        let (status, text) = self.try_text(line, body).await.unwrap();
        (status, serde_json::from_str(&text).unwrap_or(text.into()))
    }

    pub async fn call(&self, line: &str, body: Value) -> Value {
        let (status, answer) = self.send(line, body).await;
        assert_eq!(status, 200, "{line}: {answer}");
        answer
    }

    pub async fn get(&self, path: &str) -> Value {
        self.call(&format!("GET {path}"), Value::Null).await
    }

    /// Returns the status and the code of a request that must fail.
    pub async fn refused(&self, line: &str, body: Value) -> String {
        let (status, problem) = self.send(line, body).await;
        format!(
            "{status} {}",
            problem["code"]
                .as_str()
                .unwrap_or_else(|| panic!("{line}: {problem}"))
        )
    }

    /// Starts a match of the Fleet `arena`. `more` is merged into the request.
    pub async fn start(&self, id: &str, more: Value) -> Value {
        self.call(
            &format!("PUT /matches/{id}"),
            merged(json!({"fleet": "arena", "wait": "3m"}), more),
        )
        .await
    }

    pub async fn until(&self, id: &str, passes: impl Fn(&Value) -> bool) -> Value {
        eventually(id, async || {
            let (_, text) = self
                .try_text(&format!("GET /matches/{id}"), String::new())
                .await?;
            when(text.parse().unwrap_or_default(), &passes)
        })
        .await
    }

    pub async fn ended(&self, id: &str) -> Value {
        self.until(id, |found| found["state"] == "ended").await
    }

    /// Returns the ids that a search finds.
    pub async fn search(&self, query: &str) -> Vec<String> {
        let page = self.get(&format!("/matches?{query}")).await;
        page["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|found| found["id"].as_str().unwrap().into())
            .collect()
    }

    /// Returns each event's id and data, until the stream ends.
    pub async fn events(&self, query: &str) -> impl Stream<Item = (String, Value)> + Unpin + use<> {
        let request = self
            .request(&format!("GET /events?{query}"))
            .body(Vec::new())
            .unwrap();
        let lines = self
            .client
            .request_stream(request)
            .await
            .unwrap()
            .lines()
            .into_stream();
        let events = lines
            .take_while(|line| std::future::ready(line.is_ok()))
            .scan(String::new(), |id, line| {
                let line = line.unwrap();
                *id = line.strip_prefix("id: ").unwrap_or(id).to_owned();
                std::future::ready(Some(
                    line.strip_prefix("data: ")
                        .map(|data| (id.clone(), data.parse().unwrap())),
                ))
            });
        Box::pin(events.filter_map(std::future::ready))
    }
}

pub fn ticket_of(found: &Value, player: &str) -> String {
    let players = found["players"].as_array().unwrap();
    let seat = players.iter().find(|seat| seat["id"] == player).unwrap();
    seat["ticket"]
        .as_str()
        .unwrap_or_else(|| panic!("{player} has no ticket in {found}"))
        .into()
}

/// A match can be too large for a datagram, so its game is asked for it over TCP.
pub fn over_tcp_too(mut fleet: Value) -> Value {
    fleet["spec"]["template"]["spec"]["ports"][0]["protocol"] = "TCPUDP".into();
    fleet
}

impl Player {
    pub fn in_match(found: &Value) -> Self {
        Self::at(
            found["address"].as_str().unwrap(),
            found["ports"][0]["port"].as_u64().unwrap() as u16,
        )
    }

    pub async fn join(&self, ticket: &str) -> String {
        self.say(&format!("JOIN {ticket}")).await
    }

    /// Waits until the game's sidecar has heard of the match with this id, and returns that.
    pub async fn sees_match(&self, id: &str) -> Value {
        eventually("the game to see its match", async || {
            when(
                self.say_over_tcp("MATCH").await.parse().unwrap_or_default(),
                |found: &Value| found["id"] == id,
            )
        })
        .await
    }
}
