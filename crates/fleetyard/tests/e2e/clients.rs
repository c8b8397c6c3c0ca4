//! Other people's clients, unchanged. `cargo xtask test-clients` installs them and runs these.

use std::process::Command;

use fleetyard_api::kind::Kind;

use crate::support::*;

fn kubectl(yard: &Yard, cache: &tempfile::TempDir, words: &str) -> Command {
    let mut command = Command::new("kubectl");
    command.args(words.split(' ')).env("KUBECONFIG", &yard.kubeconfig).env("KUBECACHEDIR", cache.path());
    command.current_dir(ROOT);
    command
}

#[tokio::test]
#[ignore = "needs kubectl: cargo xtask test-clients"]
async fn kubectl_works_with_no_extra_flags() {
    let (mut yard, cache) = (Yard::on_machine(&[]).await, tempfile::tempdir().unwrap());
    let mut watch = kubectl(&yard, &cache, "get gs -w");
    let mut watch = yard.machine().spawn(&mut watch);
    let misspelt = merged(yard.fleet("bad", 1, yard.game(&[])), json!({"spec": {"replica": 1}}));
    let misspelt = yard.machine().write("bad.json", misspelt);
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}}]});
    let list = yard.machine().write("list.json", list);
    let attempt = async |words: &str| run(kubectl(&yard, &cache, words)).await;
    let kubectl =
        async |words: &str| attempt(words).await.unwrap_or_else(|error| panic!("kubectl {words}: {error}"));
    let heading = |table: &str| {
        table
            .lines()
            .find(|line| line.starts_with("NAME"))
            .unwrap()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };

    assert_eq!(kubectl("apply -f examples/fleet.yaml").await, "fleet.agones.dev/example created\n");
    assert_eq!(kubectl("apply -f examples/fleet.yaml").await, "fleet.agones.dev/example unchanged\n");
    kubectl("wait --for=jsonpath={.status.readyReplicas}=2 fleet/example").await;
    assert_eq!(heading(&watch.printed(" Ready ").await), "NAME STATE ADDRESS PORT NODE AGE");
    for kind in ["flt", "gss"] {
        assert_eq!(
            heading(&kubectl(&format!("get {kind}")).await),
            "NAME SCHEDULING DESIRED CURRENT ALLOCATED READY AGE"
        );
    }

    let name =
        kubectl("create -f examples/requests/allocation.yaml -o jsonpath={.status.gameServerName}").await;
    watch.printed("Allocated").await;
    yard.event(&name, "Ready").await;
    let description = kubectl(&format!("describe gs {name}")).await;
    assert!(
        description.contains("Allocated") && description.contains("Waiting for players"),
        "{description}"
    );

    kubectl("scale fleet example --replicas=4").await;
    yard.settles("example", 3, 1).await;
    kubectl(r#"patch fleet example --type merge -p {"spec":{"replicas":3}}"#).await;
    yard.settles("example", 2, 1).await;
    kubectl(r#"patch fleet example --type json -p [{"op":"replace","path":"/spec/replicas","value":2}]"#)
        .await;
    yard.settles("example", 1, 1).await;

    kubectl(&format!("apply -f {list} -f examples/autoscaler.yaml")).await;
    kubectl("create namespace games").await;
    kubectl("create secret generic token -n games --from-literal=key=value").await;
    kubectl("create configmap settings -n games --from-literal=map=dust").await;
    assert_eq!(
        kubectl("get secret/token cm/settings -n games -o jsonpath={..data}").await,
        r#"{"key":"dmFsdWU="} {"map":"dust"}"#
    );
    assert!(kubectl("explain fleet.spec.replicas").await.contains("How many servers"));
    assert!(attempt(&format!("apply -f {misspelt}")).await.unwrap_err().contains("did you mean"));
    assert!(
        attempt("apply --server-side -f examples/fleet.yaml").await.unwrap_err().contains("erver-side apply")
    );

    kubectl(&format!("delete gs {name}")).await;
    assert_eq!(yard.get::<GameServer>(&name).await, None);
    kubectl("delete -f examples/fleet.yaml --cascade=foreground").await;
    assert_eq!(yard.list::<GameServer>("").await, []);
}

#[tokio::test]
#[ignore = "needs Node.js and Agones' SDK for it: cargo xtask test-clients"]
async fn a_game_on_the_official_node_sdk_plays_a_match() {
    let yard = Yard::on_machine(&[]).await;
    let container = json!({
        "name": "game",
        "command": ["node", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/clients/node/game.js")],
    });
    let health = json!({"initialDelaySeconds": 20});
    yard.create(
        Kind::GameServer,
        "node",
        merged(yard.game(&[]), json!({"counters": {"rooms": {}}, "lists": {"players": {}}, "health": health, "template": {"spec": {"containers": [container]}}})),
    )
    .await;

    let answer = yard.allocate(json!({"metadata": {"annotations": {"map": "harbour"}}})).await;
    yard.until("node", |server: &GameServer| server.label("agones.dev/sdk-playing") == Some("harbour")).await;
    let status =
        yard.until("node", |server: &GameServer| server.status.lists["players"].capacity == 8).await.status;
    assert_eq!(
        (status.counters["rooms"].count, &status.lists["players"].values[..]),
        (2, &["ann".to_owned()][..])
    );
    assert_eq!(Player::sent_to(&answer).say("goodbye").await, "goodbye from node");
    yard.gone::<GameServer>("node").await;
    assert_eq!(yard.event("node", "Shutdown").await, "Shutting down");
}

#[tokio::test]
#[ignore = "needs curl: cargo xtask test-clients"]
async fn curl_allocates_with_the_matchmakers_certificate() {
    let mut yard = Yard::on_machine(&["examples"]).await;
    yard.settles("example", 2, 0).await;
    let (tls, printed) = (yard.machine().data_dir().join("tls"), yard.machine().up().output());
    let api = printed.split_whitespace().find(|word| word.starts_with("https://")).unwrap();
    let resource = yard.path(Kind::GameServerAllocation, "");
    for (path, body) in [
        (resource.as_str(), "@examples/requests/allocation.yaml"),
        ("/gameserverallocation", r#"{"namespace": "default"}"#),
    ] {
        let mut curl = Command::new("curl");
        curl.current_dir(ROOT).args([
            "-sS",
            "--noproxy",
            "*",
            "--data-binary",
            body,
            &format!("{api}{path}"),
        ]);
        for (flag, file) in [("--cacert", "ca.crt"), ("--cert", "allocator.crt"), ("--key", "allocator.key")]
        {
            curl.arg(flag).arg(tls.join(file));
        }
        assert!(run(curl).await.unwrap().contains(r#""gameServerName":"example-"#));
    }
}
