//! Input that is too large, and clients that are too slow.

use std::process::Command;

use fleetyard_api::kind::Kind;
use futures::{AsyncReadExt, future::join_all};
use tokio::{io::AsyncWriteExt, net::TcpStream};

use crate::support::*;

const HEAD: &str = "apiVersion: agones.dev/v1\nkind: Fleet\nmetadata: {name: a}\n";

fn many(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(",")
}

/// Each is small or within the size limit, and would take gigabytes if it were followed blindly.
fn hostile_manifests() -> Vec<(String, &'static str)> {
    let levels = (1..30).map(|level| {
        format!(
            "a{level}: &a{level} [{}]\n",
            many(9, |_| format!("*a{}", level - 1))
        )
    });
    let (long, in_template) = ("k".repeat(1 << 20), |spec: String| {
        format!("{HEAD}spec: {{template: {{spec: {{{spec}}}}}}}")
    });
    vec![
        ("x".repeat((3 << 20) + 1), "3 MiB"),
        (format!("{HEAD}spec: {}", "[".repeat(1 << 20)), ""),
        (
            format!("{HEAD}a0: &a0 x\n{}", levels.collect::<String>()),
            "",
        ),
        (
            format!("{HEAD}a: &a {long}\nb: [{}]", many(5000, |_| "*a".into())),
            "",
        ),
        (
            in_template(format!(
                "counters: {{? {long} : {{{}}}}}",
                many(3000, |number| format!("f{number}: 1"))
            )),
            "unknown field",
        ),
        (
            in_template(format!("ports: [{}]", many(20_000, |_| "1".into()))),
            "must be a mapping",
        ),
        (
            format!("{HEAD}spec: {{replicas: 100001, template: {{}}}}"),
            "less than or equal to 100000",
        ),
    ]
}

#[tokio::test]
async fn input_past_the_limits_is_refused_within_a_cap_on_memory() {
    let mut yard = Yard::on_machine(&[]).await;
    for (number, (manifest, reason)) in hostile_manifests()
        .into_iter()
        .chain([(String::new(), "3 MiB")])
        .enumerate()
    {
        let file = if manifest.is_empty() {
            "/dev/zero".into()
        } else {
            yard.machine().write("hostile.yaml", &manifest)
        };
        let mut capped = Command::new("sh");
        capped.args([
            "-c",
            r#"ulimit -d 300000 && exec "$0" check "$1""#,
            env!("CARGO_BIN_EXE_fleetyard"),
            &file,
        ]);
        let said = run(capped).await.unwrap_err();
        assert!(
            said.starts_with("error: ") && said.contains(reason) && said.len() < 100_000,
            "{number}: {said:.500}"
        );

        let request = http::Request::post(yard.path(Kind::Fleet, ""))
            .body(manifest.into_bytes())
            .unwrap();
        yard.api.client().request_text(request).await.unwrap_err();
    }
    yard.warm(yard.dev_fleet("arena", 1, json!({}))).await;
}

#[tokio::test]
async fn stalled_clients_hold_up_nobody_and_a_stalled_watcher_is_cut_off() {
    let mut yard = Yard::on_machine(&["--insecure-allocate-port", "0"]).await;
    yard.warm(yard.dev_fleet("arena", 1, json!({}))).await;
    let api = yard
        .machine()
        .up()
        .output()
        .split("https://")
        .nth(1)
        .unwrap()
        .lines()
        .next()
        .unwrap()
        .to_owned();
    let Matchmaker(plain) = yard.thundernetes().await;
    let stall = async |(address, sent): (&String, &str)| {
        let mut stream = TcpStream::connect(address).await.unwrap();
        stream.write_all(sent.as_bytes()).await.unwrap();
        stream
    };
    let half_a_body =
        "POST /gameserverallocation HTTP/1.1\r\nHost: a\r\nContent-Length: 900\r\n\r\n{";
    let _stalled = join_all(
        [(&api, ""), (&plain, "POST /"), (&plain, half_a_body)]
            .repeat(30)
            .into_iter()
            .map(stall),
    )
    .await;

    yard.try_create(
        Kind::ConfigMap,
        json!({"metadata": {"name": "large"}, "data": {"filler": "x".repeat(900_000)}}),
    )
    .await
    .unwrap();
    let watch = http::Request::get(format!("{}?watch=true", yard.path(Kind::ConfigMap, "")))
        .body(Vec::new())
        .unwrap();
    let unread = Yard::connect(&yard.kubeconfig, |_| {})
        .await
        .client()
        .request_stream(watch)
        .await
        .unwrap();
    for number in 0..40 {
        yard.patch(
            Kind::ConfigMap,
            "large",
            json!({"data": {"number": number.to_string()}}),
        )
        .await;
    }
    assert_eq!(
        yard.try_allocate(json!({})).await.unwrap().state,
        AllocationState::Allocated
    );

    let mut events = String::new();
    tokio::time::timeout(PATIENCE, std::pin::pin!(unread).read_to_string(&mut events))
        .await
        .unwrap()
        .unwrap();
    assert!(events.lines().count() < 40);
}

#[tokio::test]
async fn a_log_that_nobody_reads_holds_up_nothing_and_its_losses_are_counted() {
    let mut instance = Instance::new();
    let pipe = instance.scratch.path().join("log");
    rustix::fs::mkfifoat(rustix::fs::CWD, &pipe, rustix::fs::Mode::RWXU).unwrap();
    let _unread = std::fs::File::options()
        .read(true)
        .write(true)
        .open(&pipe)
        .unwrap();
    let running = instance.spawn(&mut under_shell(
        &format!("exec \"$@\" 2>{pipe:?}"),
        &instance.up_command(&[]),
    ));
    instance.up.insert(running).printed("Kubeconfig").await;
    let mut yard = Yard::on(instance).await;

    // Each of these is a long warning.
    let long = "x".repeat(240);
    let policy = json!({"type": "Buffer", "buffer": {"bufferSize": 1, "maxReplicas": 1}});
    for round in 0.. {
        for number in 0..100 {
            let name = format!("{long}-{round}-{number}");
            yard.create(
                Kind::FleetAutoscaler,
                &name,
                json!({"fleetName": format!("{round}-{number}"), "policy": policy}),
            )
            .await;
        }
        let page = yard.machine().get("/metrics").await.1;
        assert!(page.contains("fleetyard_dropped_log_lines_total") && round < 100);
        if !page.contains("fleetyard_dropped_log_lines_total 0") {
            break;
        }
    }
    yard.server("one", yard.game(&[]), State::Ready).await;
    yard.allocate(json!({})).await;
    yard.machine().stop(rustix::process::Signal::TERM).await;
}

#[tokio::test]
async fn strangers_on_every_port_cannot_use_up_the_descriptors() {
    let mut instance = Instance::new();
    let up = instance.up_command(&["--insecure-allocate-port", "0"]);
    let running = instance.spawn(&mut under_shell("ulimit -n 200 && exec \"$@\"", &up));
    let printed = instance.up.insert(running).printed("Kubeconfig").await;
    let mut held = Vec::new();
    for address in printed
        .split("://")
        .skip(1)
        .map(|rest| rest.split(['/', ' ', '\n']).next().unwrap())
    {
        for _ in 0..100 {
            held.push(TcpStream::connect(address).await.unwrap());
        }
    }
    let mut yard = Yard::on(instance).await;
    yard.server("one", yard.game(&[]), State::Ready).await;
    yard.allocate(json!({})).await;
    let descriptors = std::fs::read_dir(format!("/proc/{}/fd", yard.machine().up().pid()))
        .unwrap()
        .count();
    assert!(descriptors < 100, "{descriptors}");
}

fn under_shell(script: &str, command: &Command) -> Command {
    let mut shell = Command::new("sh");
    shell
        .args(["-c", script, "sh"])
        .arg(command.get_program())
        .args(command.get_args());
    shell
}
