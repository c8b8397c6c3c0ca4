use std::process::Command;

use fleetyard_api::kind::Kind;

use crate::support::*;

#[tokio::test]
async fn the_readmes_command_warms_a_fleet_that_can_be_played() {
    let readme = include_str!("../../../../../README.md");
    let arguments = readme
        .lines()
        .find_map(|line| line.strip_prefix("cargo run --release -- up "))
        .unwrap();
    let mut yard = Yard::on_machine(&arguments.split_whitespace().collect::<Vec<_>>()).await;
    let printed = yard.machine().up().printed(" down").await;
    assert!(
        printed.contains("Fleet example is warm: 2 Ready"),
        "{printed}"
    );

    // Exactly what it says to type next.
    let mut typed = Command::new("sh");
    typed.args([
        "-c",
        printed
            .lines()
            .find(|line| line.contains(" allocate"))
            .unwrap(),
    ]);
    let player = Player {
        address: run(typed).await.unwrap().trim().into(),
    };
    assert_eq!(player.say("hello").await, "ACK: hello");
    let name = player.view().await["object_meta"]["name"]
        .as_str()
        .unwrap()
        .to_owned();
    yard.settles("example", 1, 1).await;

    player.order("EXIT").await;
    assert!(!names_of(&yard.settles("example", 2, 0).await).contains(&name));

    let mut get = async |path| yard.machine().get(path).await;
    assert_eq!((get("/live").await.0, get("/ready").await.0), (200, 200));
}

/// The workspace has other programs, and `cargo run` refuses to choose among them.
#[tokio::test]
async fn cargo_run_knows_which_program_the_readme_means() {
    let mut describe = Command::new(env!("CARGO"));
    describe.args([
        "metadata",
        "--no-deps",
        "--offline",
        "--format-version",
        "1",
    ]);
    let workspace: Value = serde_json::from_str(&run(describe).await.unwrap()).unwrap();
    let packages = workspace["packages"].as_array().unwrap();
    let defaults: Vec<_> = packages
        .iter()
        .filter_map(|package| package["default_run"].as_str())
        .collect();
    assert_eq!(defaults, ["fleetyard"]);
}

#[tokio::test]
async fn the_command_line_manages_a_fleet() {
    let mut yard = Yard::on_machine(&[]).await;
    assert_eq!(
        yard.cli(&["apply", "examples/fleet.yaml"]).await.unwrap(),
        "fleet/example created\n"
    );
    assert_eq!(
        yard.cli(&["apply", "-f", "examples/fleet.yaml"])
            .await
            .unwrap(),
        "fleet/example unchanged\n"
    );
    yard.cli(&["scale", "example", "3"]).await.unwrap();
    yard.settles("example", 3, 0).await;
    yard.cli(&["scale", "fleet/example", "--replicas", "1"])
        .await
        .unwrap();
    let server = yard.settles("example", 1, 0).await.remove(0);

    let mut command = yard.machine().command(&["logs", "-f", server.name()]);
    let mut following = yard.machine().spawn(&mut command);
    let answer: Value = serde_json::from_str(
        &yard
            .cli(&["allocate", "example", "--label", "map=dust", "-o", "json"])
            .await
            .unwrap(),
    )
    .unwrap();
    assert_eq!(answer["status"]["gameServerName"], server.name());
    assert!(
        yard.cli(&["get", "gs", "-l", "map in (dust)"])
            .await
            .unwrap()
            .contains("Allocated")
    );
    assert!(
        yard.cli(&["allocate"])
            .await
            .unwrap_err()
            .contains("UnAllocated")
    );
    assert!(
        yard.cli(&["allocate", "exampel"])
            .await
            .unwrap_err()
            .contains("no Fleet")
    );
    assert!(
        yard.cli(&["get", "flets"])
            .await
            .unwrap_err()
            .contains("did you mean")
    );
    following.printed("now Allocated").await;

    // What `get` prints can be applied again.
    let saved = yard.cli(&["get", "fleets", "-o", "yaml"]).await.unwrap();
    let saved = yard.machine().write("saved.yaml", saved);
    assert_eq!(
        yard.cli(&["delete", "-f", &saved, "--force"])
            .await
            .unwrap(),
        "fleet/example deleted\n"
    );
    yard.gone::<GameServer>(server.name()).await;
    assert!(following.exited().await.success());
    assert!(
        yard.cli(&["delete", "fleet", "example"])
            .await
            .unwrap_err()
            .contains("not found")
    );
    yard.cli(&["apply", &saved]).await.unwrap();
    yard.settles("example", 1, 0).await;
}

#[tokio::test]
async fn applying_again_leaves_an_autoscaled_count_and_removes_dropped_fields() {
    let mut yard = Yard::on_machine(&["examples/fleet.yaml", "examples/autoscaler.yaml"]).await;
    yard.allocate(json!({})).await;
    let ready = yard.settles("example", 2, 1).await;
    let generation = yard
        .get::<Fleet>("example")
        .await
        .unwrap()
        .metadata
        .generation;
    yard.cli(&["apply", "examples/fleet.yaml"]).await.unwrap();
    assert_eq!(
        yard.get::<Fleet>("example")
            .await
            .unwrap()
            .metadata
            .generation,
        generation
    );
    assert_eq!(
        names_of(&yard.settles("example", 2, 1).await),
        names_of(&ready)
    );
    assert!(
        yard.cli(&["scale", "example", "5"])
            .await
            .unwrap_err()
            .contains("FleetAutoscaler")
    );

    let plain = merged(
        yard.fleet("other", 0, yard.game(&[])),
        json!({"metadata": {"namespace": "new"}}),
    );
    for manifest in [
        merged(plain.clone(), json!({"metadata": {"labels": {"a": "b"}}})),
        plain,
    ] {
        let file = yard.machine().write("other.json", manifest);
        yard.cli(&["apply", &file]).await.unwrap();
    }
    yard.namespace = "new".into();
    assert_eq!(yard.get::<Fleet>("other").await.unwrap().label("a"), None);

    yard.delete(Kind::Namespace, "new", "Background").await;
    eventually("the namespace to go", async || {
        when(
            yard.api
                .get_json::<Value>("/api/v1/namespaces/new")
                .await
                .unwrap(),
            Option::is_none,
        )
    })
    .await;
    assert_eq!(yard.get::<Fleet>("other").await, None);
}

#[tokio::test]
async fn the_examples_of_the_options_work_together() {
    let yard = Yard::on_machine(&["examples/options"]).await;
    yard.settles("on-demand", 0, 0).await;
    let allocate = ["allocate", "-f", "examples/requests/patient.yaml"];
    let address = yard.cli(&allocate).await.unwrap();
    assert_eq!(yard.cli(&allocate).await.unwrap(), address);
    Player {
        address: address.trim().into(),
    }
    .order("LABEL in-play yes")
    .await;
    yard.settles("on-demand", 0, 1).await;
    for fleet in ["guarded", "forecast"] {
        yard.cli(&["rollout", "status", fleet]).await.unwrap();
    }
}
