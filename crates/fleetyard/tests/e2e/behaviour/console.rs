//! The documents that the console reads, at the address that `fleetyard console` gives.

use futures::future::join_all;
use tokio::net::TcpStream;

use crate::support::*;

struct Console {
    address: String,
    token: String,
    /// In a cluster, this is the tunnel.
    _command: Running,
    _scratch: tempfile::TempDir,
}

impl Console {
    /// The key holds only in the yard's namespace.
    async fn open(yard: &Yard, role: &str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let mut command =
            yard.cli_command(&["console", "--no-browser", "--port", "0", "--role", role]);
        let command = Running::spawn(&mut command, scratch.path().join("log"));
        let printed = eventually("the link", async || {
            when(command.output(), |text| text.contains("signs you in"))
        })
        .await;
        let link = printed
            .lines()
            .find_map(|line| line.strip_prefix("http://"));
        let (address, token) = link.unwrap().split_once("/#key=").unwrap();
        Self {
            address: address.into(),
            token: token.into(),
            _command: command,
            _scratch: scratch,
        }
    }

    async fn send(&self, line: &str, token: &str) -> (u16, String) {
        let head = format!("{line}\nAuthorization: Bearer {token}");
        http(TcpStream::connect(&self.address).await.unwrap(), &head, "").await
    }

    /// Waits until the document has the `text`.
    async fn read(&self, document: &str, token: &str, text: &str) -> Value {
        let (_, body) = eventually(document, async || {
            let answer = self
                .send(&format!("GET /console/api/{document}"), token)
                .await;
            when(answer, |(status, body)| {
                *status == 200 && body.contains(text)
            })
        })
        .await;
        body.parse().unwrap()
    }
}

#[tokio::test]
async fn without_a_key_no_document_has_a_secret_and_with_one_none_has_a_ticket() {
    let yard = Yard::start().await;
    let mut game = yard.game(&[]);
    game["template"]["spec"]["containers"][0]["env"] =
        json!([{"name": "KEY", "value": "secret-value"}]);
    yard.warm(over_tcp_too(yard.fleet("arena", 1, game))).await;
    let backend = yard.backend("backend", "--role matchmaker").await;
    let found = backend
        .start(
            "secret-id",
            json!({"players": ["secret-player"], "payload": "secret-payload"}),
        )
        .await;
    let player = Player::in_match(&found);
    player.say("secret-output").await;

    let console = Console::open(&yard, "operator").await;
    let (namespace, server) = (&yard.namespace, found["server"].as_str().unwrap());
    let about =
        |document: &str, name: &str| format!("{document}?namespace={namespace}&name={name}");
    let of_the_fleet = |document: &str| format!("{document}?namespace={namespace}&fleet=arena");
    let open = [
        "overview".into(),
        of_the_fleet("trends"),
        of_the_fleet("fleets"),
        about("fleet", "arena"),
        about("revisions", "arena"),
        of_the_fleet("decisions"),
        of_the_fleet("failures"),
        of_the_fleet("servers"),
        about("server", server),
        "nodes".into(),
    ];
    let closed = [
        (about("server-log", server), "secret-output"),
        (of_the_fleet("matches"), "secret-id"),
        (about("match", "secret-id"), "secret-payload"),
        (about("match-log", "secret-id"), "secret-output"),
        ("traces?q=secret-player".into(), "secret-id"),
        ("worlds".into(), ""),
        ("regions".into(), ""),
        ("activity".into(), ""),
        ("webhooks".into(), ""),
    ];
    let look_without_a_key = async |document: &String| {
        let shown = console.read(document, "", "").await.to_string();
        assert!(!shown.contains("secret"), "{document}: {shown}");
    };
    let look_with_one = async |(document, text): &(String, &str)| {
        let (status, _) = console
            .send(&format!("GET /console/api/{document}"), "")
            .await;
        assert_eq!(status, 401, "{document}");
        let shown = console
            .read(document, &console.token, text)
            .await
            .to_string();
        let ticket = ticket_of(&found, "secret-player");
        assert!(
            !shown.contains(&ticket) && !shown.contains("secret-value"),
            "{document}: {shown}"
        );
    };
    // A connection through a cluster's tunnel takes a second to close.
    let look_at_all = async || {
        tokio::join!(
            join_all(open.iter().map(look_without_a_key)),
            join_all(closed.iter().map(look_with_one))
        );
    };
    let address = format!(
        "{}:{}",
        found["address"].as_str().unwrap(),
        found["ports"][0]["port"]
    );
    let at_the_address = console
        .read(
            &format!("servers?namespace={namespace}&q={address}"),
            "",
            "Allocated",
        )
        .await;
    assert_eq!(
        (&at_the_address["count"], &at_the_address["rows"][0]["name"]),
        (&json!(1), &json!(server))
    );
    look_at_all().await;

    player.order("CRASH").await;
    backend.ended("secret-id").await;
    console
        .read(&of_the_fleet("failures"), "", r#""exitCode":1"#)
        .await;
    console
        .read(&of_the_fleet("trends"), "", r#""crashed":1"#)
        .await;
    look_at_all().await;
}

#[tokio::test]
async fn the_charts_tell_a_time_with_no_match_from_one_when_fleetyard_was_down() {
    let yard = Yard::start().await;
    let console = Console::open(&yard, "viewer").await;
    let document = format!("trends?namespace={}&span=30d", yard.namespace);
    let trends = console.read(&document, "", r#""inPlay":0"#).await;
    let month_ago = &trends["points"][0];
    assert_eq!(month_ago["started"], 0);
    assert!(
        month_ago["inPlay"].is_null() && month_ago["players"].is_null(),
        "{month_ago}"
    );
}

#[tokio::test]
async fn a_key_sees_and_does_only_what_its_role_and_namespace_allow() {
    let yard = Yard::start().await;
    yard.warm(yard.dev_fleet("arena", 30, json!({}))).await;
    let (viewer, operator) = (
        Console::open(&yard, "viewer").await,
        Console::open(&yard, "operator").await,
    );
    let pause = format!("POST /v1/namespaces/{}/fleets/arena/pause", yard.namespace);
    for (console, line, status) in [
        (&viewer, "GET /console/api/webhooks", 403),
        (&viewer, &pause, 403),
        (&operator, "GET /console/api/servers?namespace=other", 403),
        (&operator, "GET /console/api/matches?player=a%00b", 400),
        (&operator, "GET /console/api/trends?span=never", 400),
        (&operator, &pause, 200),
    ] {
        let (got, body) = console.send(line, &console.token).await;
        assert_eq!(got, status, "{line}: {body}");
    }
    let acts = viewer.read("activity", &viewer.token, "paused").await;
    let name = operator.token.split('_').nth(2).unwrap();
    assert_eq!(
        (&acts[0]["caller"], &acts[0]["name"]),
        (&json!(format!("key:{name}")), &json!("arena"))
    );
    let overview = viewer
        .read("overview", &viewer.token, r#""ready":30"#)
        .await;
    assert_eq!(
        (&overview["namespaces"], &overview["timeline"]),
        (&json!([yard.namespace]), &Value::Null)
    );

    let names_on = async |query: &str| {
        let page = viewer
            .read(&format!("servers?{query}"), &viewer.token, "")
            .await;
        Vec::from_iter(
            page["rows"]
                .as_array()
                .unwrap()
                .iter()
                .map(|row| row["name"].as_str().unwrap().to_owned()),
        )
    };
    // A page past the end is the last.
    let descending = [
        names_on("sort=-name").await,
        names_on("sort=-name&page=9").await,
    ]
    .concat();
    assert_eq!(
        descending,
        Vec::from_iter(
            names_of(&yard.list::<GameServer>("").await)
                .into_iter()
                .rev()
        )
    );
}
