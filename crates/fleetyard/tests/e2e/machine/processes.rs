use std::{fs, net::UdpSocket, os::unix::fs::PermissionsExt};

use fleetyard_api::kind::Kind;
use rustix::process::Signal;

use super::{died, environment, parent_of, script, status_of};
use crate::support::*;

async fn printed(yard: &Yard, name: &str, last_line: &str) -> Vec<String> {
    let log = eventually("the script's output", async || {
        when(yard.cli(&["logs", name]).await?, |log| {
            log.lines().last() == Some(last_line)
        })
    })
    .await;
    log.lines().map(String::from).collect()
}

#[tokio::test]
async fn a_game_gets_its_ports_and_settings_and_nothing_else() {
    let instance = Instance::new();
    let voice = instance.spare_port(5);
    let yard = Yard::with(
        instance,
        &["--port-range", &format!("voice={voice}-{voice}")],
    )
    .await;
    yard.try_create(
        Kind::Secret,
        json!({"metadata": {"name": "keys"}, "stringData": {"token": "$(PATH)"}}),
    )
    .await
    .unwrap();
    let container = json!({
        "args": ["sh", "$(FLEETYARD_PORT_VOICE_CHAT) $(AGONES_SDK_HTTP_PORT)", "$$(NAME); $(UNSET)"],
        "workingDir": "/usr",
        "env": [
            {"name": "NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
            {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "token"}}},
            {"name": "URL", "value": "$(NAME):$(FLEETYARD_PORT)"},
            {"name": "AGONES_SDK_GRPC_PORT", "value": "9357"},
        ],
    });
    let ports = json!({"ports": [{"name": "game", "containerPort": 1}, {"name": "voice-chat", "containerPort": 2, "range": "voice", "protocol": "TCPUDP"}]});
    let spec = merged(
        script(
            &yard,
            r#"echo "$$$$"; echo "$1"; echo "$2"; pwd; echo done; exec sleep 600"#,
            container,
        ),
        ports,
    );
    let server = yard.server("one", spec, State::Scheduled).await;

    let lines = printed(&yard, "one", "done").await;
    let pid: u32 = lines[0].parse().unwrap();
    eventually("the exec", async || {
        when(status_of(pid, "Name").unwrap(), |name| name == "sleep")
    })
    .await;
    let mut variables = eventually("its environment", async || {
        when(environment(pid), |all| !all.is_empty())
    })
    .await;
    assert_eq!(
        lines[1..4],
        [
            format!("{voice} {}", variables["AGONES_SDK_HTTP_PORT"]),
            "$(NAME); $(UNSET)".into(),
            "/usr".into()
        ]
    );
    assert_eq!(
        variables["URL"],
        format!("one:{}", server.status.ports.unwrap()[0].port)
    );
    assert_eq!(variables["TOKEN"], "$(PATH)");
    assert_ne!(variables["AGONES_SDK_GRPC_PORT"], "9357");
    variables.retain(|name, _| {
        !name.starts_with("FLEETYARD_PORT")
            && !name.starts_with("AGONES_SDK")
            && !["PWD", "SHLVL", "_"].contains(&name.as_str())
    });
    assert_eq!(
        variables.into_keys().collect::<Vec<_>>(),
        [
            "FLEETYARD_BIND",
            "FLEETYARD_SDK_URL",
            "FLEETYARD_SERVER_UID",
            "NAME",
            "PATH",
            "TOKEN",
            "URL"
        ]
    );

    eventually("three descriptors", async || {
        when(
            fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count(),
            |count| *count == 3,
        )
    })
    .await;
    assert_eq!(
        status_of(pid, "NSsid").unwrap().split_whitespace().last(),
        Some(&*lines[0])
    );
    assert_eq!(
        (
            status_of(parent_of(pid), "Threads").unwrap().as_str(),
            environment(parent_of(pid)).len()
        ),
        ("1", 0)
    );
}

#[tokio::test]
async fn the_example_game_stays_on_loopback_until_players_are_given_another_address() {
    // This address is on loopback too, but reaches only what listens on every address.
    let answers_elsewhere = |server: &GameServer| {
        let port = server.status.ports.as_ref().unwrap()[0].port;
        std::net::TcpStream::connect(format!("127.0.0.2:{port}")).is_ok()
    };
    let mut yard = Yard::on_machine(&["examples/fleet.yaml"]).await;
    let private = yard.settles("example", 2, 0).await;
    assert!(!private.iter().any(answers_elsewhere));

    yard.machine().stop(Signal::TERM).await;
    yard.restart(&["--address", "192.0.2.7"]).await;
    for server in &private {
        yard.gone::<GameServer>(server.name()).await;
    }
    assert!(
        yard.settles("example", 2, 0)
            .await
            .iter()
            .all(answers_elsewhere)
    );
}

#[tokio::test]
async fn nothing_that_a_game_started_outlives_it() {
    let yard = Yard::on_machine(&[]).await;
    let stubborn = r#"trap '' TERM; setsid sleep 600 & echo $!; echo "$$$$"; echo done; wait"#;
    for ending in ["deleted", "sidecar-killed"] {
        yard.server(ending, script(&yard, stubborn, json!({})), State::Scheduled)
            .await;
        let lines = printed(&yard, ending, "done").await;
        let (child, game) = (lines[0].parse().unwrap(), lines[1].parse().unwrap());
        if ending == "deleted" {
            yard.delete(Kind::GameServer, ending, "Background").await;
            yard.gone::<GameServer>(ending).await;
        } else {
            kill(parent_of(game), Signal::KILL);
            assert!(
                yard.reaches(ending, State::Unhealthy)
                    .await
                    .annotation(names::REASON)
                    .unwrap()
                    .contains("sidecar")
            );
        }
        tokio::join!(died(game), died(child));
    }
}

#[tokio::test]
async fn ports_are_never_shared_and_all_come_back() {
    let instance = Instance::new();
    let first = instance.ports.first;
    let foreign = UdpSocket::bind(("0.0.0.0", first)).unwrap();
    let yard = Yard::with(
        instance,
        &["--port-range", &format!("{first}-{}", first + 3)],
    )
    .await;
    yard.try_create(Kind::Fleet, yard.fleet("arena", 5, yard.game(&[])))
        .await
        .unwrap();
    let ports = async |ready| {
        let mut ports: Vec<_> = yard
            .settles("arena", ready, 0)
            .await
            .iter()
            .map(|server| server.spec.ports[0].advertised() - first)
            .collect();
        ports.sort_unstable();
        ports
    };
    assert_eq!(ports(3).await, [1, 2, 3]);
    let fleet = yard
        .until("arena", |fleet: &Fleet| replica_failure(fleet).is_some())
        .await;
    assert!(
        replica_failure(&fleet)
            .unwrap()
            .contains("every port of the range")
    );

    drop(foreign);
    yard.patch(Kind::Fleet, "arena", json!({"spec": {"replicas": 0}}))
        .await;
    yard.settles("arena", 0, 0).await;
    yard.patch(Kind::Fleet, "arena", json!({"spec": {"replicas": 4}}))
        .await;
    assert_eq!(ports(4).await, [0, 1, 2, 3]);
}

#[tokio::test]
async fn a_server_gets_the_last_two_ports_beside_one_that_another_program_holds() {
    let instance = Instance::new();
    let first = instance.ports.first;
    let _foreign = UdpSocket::bind(("0.0.0.0", first)).unwrap();
    let yard = Yard::with(
        instance,
        &["--port-range", &format!("{first}-{}", first + 2)],
    )
    .await;
    let ports = ["game", "voice"].map(|name| json!({"name": name, "portPolicy": "Passthrough"}));
    let server = yard
        .server(
            "both",
            merged(yard.game(&[]), json!({"ports": ports})),
            State::Ready,
        )
        .await;
    assert!(
        server
            .spec
            .ports
            .iter()
            .all(|port| port.advertised() > first)
    );
}

#[tokio::test]
async fn a_second_server_waits_for_a_static_port() {
    let yard = Yard::on_machine(&[]).await;
    let spec = merged(
        yard.game(&[]),
        json!({"ports": [{"portPolicy": "Static", "containerPort": 1, "hostPort": yard.spare_port()}]}),
    );
    let first = yard.server("first", spec.clone(), State::Ready).await;
    yard.create(Kind::GameServer, "second", spec).await;
    assert!(
        yard.event("second", "Creating")
            .await
            .contains("in use by GameServer default/first")
    );
    Player::on(&first).order("EXIT").await;
    yard.reaches("second", State::Ready).await;
}

#[tokio::test]
async fn a_program_that_cannot_be_run_is_an_error_that_says_why() {
    let mut yard = Yard::on_machine(&[]).await;
    let program = yard.machine().write("game", "#!/no/such/interpreter\n");
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    for (name, container, reason) in [
        ("script", json!({"command": [program]}), "cannot run"),
        (
            "image",
            json!({"image": "game:1"}),
            "is Docker or Podman running?",
        ),
    ] {
        let server = yard
            .server(name, script(&yard, "", container), State::Error)
            .await;
        assert!(
            server.annotation(names::REASON).unwrap().contains(reason),
            "{server:?}"
        );
    }
}

#[tokio::test]
async fn game_user_needs_root_and_keeps_a_game_from_the_keys() {
    let instance = Instance::new();
    if !rustix::process::geteuid().is_root() {
        return assert!(
            run(instance.up_command(&["--game-user", "0:0"]))
                .await
                .unwrap_err()
                .contains("needs Fleetyard to run as root")
        );
    }
    let kubeconfig = instance.data_dir().join("kubeconfig");
    fs::set_permissions(instance.scratch.path(), fs::Permissions::from_mode(0o755)).unwrap();
    let yard = Yard::with(instance, &["--game-user", "54321:54322"]).await;
    let spec = script(
        &yard,
        r#"id -u; id -G; cat "$0"; echo done; exec sleep 600"#,
        json!({"args": [kubeconfig]}),
    );
    yard.server("one", spec, State::Scheduled).await;
    let lines = printed(&yard, "one", "done").await;
    assert!(
        lines[..2] == ["54321", "54322"] && lines[2].starts_with("cat: "),
        "{lines:?}"
    );
}
