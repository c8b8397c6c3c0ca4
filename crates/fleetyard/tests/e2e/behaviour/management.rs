//! Thundernetes' management API.

use base64::{Engine, engine::general_purpose::STANDARD};
use fleetyard_client::Api;
use http::Method;

use crate::support::*;

/// A client with the rights to manage, and one without.
async fn clients(yard: &Yard) -> [Api; 2] {
    if yard.instance.is_some() {
        return [
            yard.api.clone(),
            Yard::connect(&yard.kubeconfig, |config| {
                config.auth_info = Default::default()
            })
            .await,
        ];
    }
    let namespace = &yard.namespace;
    for words in [
        "create serviceaccount manager".into(),
        format!(
            "create clusterrole {namespace} --verb get,list,create,patch,delete --resource gameserverbuilds,gameservers"
        ),
        format!(
            "create clusterrolebinding {namespace} --clusterrole {namespace} --serviceaccount {namespace}:manager"
        ),
    ] {
        yard.kubectl(&words).await.unwrap();
    }
    let authority = yard
        .kubectl(r"get secret/fleetyard-webhook-tls --namespace agones-system -o jsonpath={.data.ca\.crt}")
        .await
        .unwrap();
    let mut config = kube::Config::new(
        format!(
            "https://{}",
            yard.service_address("agones-controller-service").await
        )
        .parse()
        .unwrap(),
    );
    config.tls_server_name = Some("agones-controller-service.agones-system.svc".into());
    config.root_cert = Some(
        fleetyard_tls::certificates(&STANDARD.decode(authority).unwrap())
            .iter()
            .map(|der| der.to_vec())
            .collect(),
    );
    let holding = async |account: &str| {
        let mut config = config.clone();
        config.auth_info.token = Some(
            yard.kubectl(&format!("create token {account}"))
                .await
                .unwrap()
                .into(),
        );
        Api::connect(config).unwrap()
    };
    let anonymous = Api::connect(config.clone()).unwrap();
    assert_eq!(
        anonymous
            .get_json::<Value>("/api/v1/gameserverbuilds")
            .await
            .unwrap_err()
            .code(),
        Some(401)
    );
    [holding("manager").await, holding("agones-sdk").await]
}

struct Manager {
    yard: Yard,
    api: Api,
    stranger: Api,
}

impl Manager {
    async fn start() -> Self {
        let yard = Yard::start().await;
        let [api, stranger] = clients(&yard).await;
        Self {
            yard,
            api,
            stranger,
        }
    }

    /// A `~` in the path stands for the namespace.
    async fn call(&self, method: Method, path: &str, body: Value) -> Result<Value, String> {
        let path = format!("/api/v1/{}", path.replace('~', &self.yard.namespace));
        self.api
            .call(method, &path, Some(&body))
            .await
            .map_err(|failure| failure.to_string())
    }

    async fn get(&self, path: &str) -> Result<Value, String> {
        self.call(Method::GET, path, Value::Null).await
    }

    async fn lists(&self, path: &str, name: &str) -> bool {
        self.get(path).await.unwrap()["items"]
            .as_array()
            .unwrap()
            .iter()
            .any(|item| item["metadata"]["name"] == name)
    }

    fn build(&self) -> Value {
        let bare = json!({"apiVersion": null, "kind": null, "metadata": {"namespace": self.yard.namespace}});
        merged(self.yard.build("arena", &[], json!({})), bare)
    }

    /// Returns the build's id, and the name of its first server.
    async fn create_build(&self) -> (String, String) {
        let created = self
            .call(Method::POST, "gameserverbuilds", self.build())
            .await
            .unwrap();
        let server = self.yard.stands("arena", 1, 0).await[0].name().into();
        (created["spec"]["buildID"].as_str().unwrap().into(), server)
    }
}

#[tokio::test]
async fn a_stranger_and_a_bad_request_are_refused() {
    let manager = Manager::start().await;
    let build = manager.build();
    let refusal = manager
        .stranger
        .call::<Value>(Method::POST, "/api/v1/gameserverbuilds", Some(&build))
        .await
        .unwrap_err();
    assert!(matches!(refusal.code(), Some(401 | 403)), "{refusal}");

    for (method, path, body, code, hint) in [
        (Method::POST, "gameserverbuilds", json!([]), 400, "object"),
        (
            Method::POST,
            "gameserverbuilds",
            merged(build.clone(), json!({"metadata": {"name": null}})),
            500,
            "name",
        ),
        (
            Method::POST,
            "gameserverbuilds",
            merged(build.clone(), json!({"spec": {"max": 0}})),
            500,
            "standingBy",
        ),
        (
            Method::PATCH,
            "gameserverbuilds/~/arena",
            json!({"standingBy": 2, "max": 1}),
            400,
            "standingBy > max",
        ),
        (
            Method::PATCH,
            "gameserverbuilds/~/arena",
            json!({"standingBy": 2}),
            400,
            "max must",
        ),
        (
            Method::GET,
            "gameserverbuilds/~/arena",
            Value::Null,
            404,
            "not found",
        ),
        (
            Method::DELETE,
            "gameserverbuilds/~/arena",
            Value::Null,
            404,
            "not found",
        ),
        (
            Method::GET,
            "gameservers/~/none",
            Value::Null,
            404,
            "not found",
        ),
        (
            Method::GET,
            "gameserverbuilds/~/..%2Fsecrets",
            Value::Null,
            404,
            "not found",
        ),
    ] {
        let text = manager.call(method, path, body).await.unwrap_err();
        assert!(
            text.starts_with(&code.to_string())
                && text.contains(r#"{"error":"#)
                && text.contains(hint),
            "{path}: {text}"
        );
    }
}

#[tokio::test]
async fn a_build_is_created_listed_scaled_and_deleted() {
    let manager = Manager::start().await;
    let (_, name) = manager.create_build().await;
    assert!(manager.lists("gameserverbuilds", "arena").await);
    assert!(manager.lists("gameservers", &name).await);
    assert_eq!(
        manager
            .get("gameserverbuilds/elsewhere/arena/gameservers")
            .await
            .unwrap()["items"],
        json!([])
    );

    let sizes = json!({"standingBy": 2, "max": 6});
    assert_eq!(
        manager
            .call(Method::PATCH, "gameserverbuilds/~/arena", sizes)
            .await
            .unwrap()["spec"]["max"],
        6
    );
    manager.yard.stands("arena", 2, 0).await;
    manager
        .call(Method::DELETE, "gameserverbuilds/~/arena", Value::Null)
        .await
        .unwrap();
    manager.yard.gone::<Fleet>("arena").await;
}

#[tokio::test]
async fn a_session_shows_its_players_and_can_be_deleted() {
    let manager = Manager::start().await;
    let (yard, get) = (&manager.yard, async |path: &str| manager.get(path).await);
    let (build, name) = manager.create_build().await;
    assert!(
        get(&format!("gameserverdetails/~/{name}"))
            .await
            .unwrap_err()
            .starts_with("404")
    );

    let player = yard.thundernetes().await.allocate(&build).await;
    let session = player.ask("SESSION").await;
    player.order("CONNECT ann").await;
    let players = json!({"connectedPlayersCount": 1, "connectedPlayers": ["ann"]});
    eventually("the player", async || {
        when(
            get("gameserverbuilds/~/arena/gameserverdetails").await?,
            |list| list["items"][0]["spec"] == players,
        )
    })
    .await;
    assert_eq!(
        get(&format!("gameserverdetails/~/{name}")).await.unwrap()["spec"],
        players
    );
    let status = get(&format!("gameservers/~/{name}")).await.unwrap()["status"].take();
    assert_eq!(
        [
            &status["state"],
            &status["health"],
            &status["publicIP"],
            &status["sessionID"]
        ],
        [
            &json!("Active"),
            &json!("Healthy"),
            &json!(yard.own_address()),
            &session["sessionId"]
        ]
    );
    assert!(
        [
            "nodeName",
            "ports",
            "ReachedStandingByOn",
            "ReachedActiveOn"
        ]
        .iter()
        .all(|field| status[field].is_string()),
        "{status}"
    );

    manager
        .call(
            Method::DELETE,
            &format!("gameservers/~/{name}"),
            Value::Null,
        )
        .await
        .unwrap();
    assert!(
        !manager
            .lists("gameserverbuilds/~/arena/gameservers", &name)
            .await
    );
}
