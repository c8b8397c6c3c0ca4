//! Each mistake gives one clear message, and leaves nothing half done.

use std::{fs, net::TcpListener};

use rustix::process::Signal;

use crate::support::*;
use fleetyard_api::kind::Kind;

const GOOD: &str = include_str!("../../../../../examples/fleet.yaml");

#[track_caller]
fn assert_one_message(outcome: Result<String, String>, parts: &[&str]) {
    let message = outcome.unwrap_err();
    assert!(
        message.starts_with("error: ") && message.lines().count() == 1,
        "{message}"
    );
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

/// A sound Fleet, and then one with a mistake.
fn good_then_bad(from: &str, to: &str) -> String {
    format!(
        "{GOOD}---\n{}",
        GOOD.replace("name: example", "name: second")
            .replace(from, to)
    )
}

#[tokio::test]
async fn a_missing_command_or_broken_manifest_applies_nothing() {
    let mistakes = [
        (
            good_then_bad("[fleetyard,", "[no-such-game,"),
            ["bad.yaml:35:", "\"no-such-game\"", "no such program"],
        ),
        (
            good_then_bad("[fleetyard,", "[./README.md,"),
            ["bad.yaml:35:", "README.md", "not an executable"],
        ),
        (
            good_then_bad("replicas: 2", "replica: 2"),
            ["bad.yaml:25:", "spec.replica", "did you mean \"replicas\""],
        ),
        (
            good_then_bad("Passthrough", "Sideways"),
            ["bad.yaml:30:", "\"Sideways\"", "supported values"],
        ),
        (
            good_then_bad("  replicas", "\treplicas"),
            ["bad.yaml:25:", "tabs", ""],
        ),
        (
            good_then_bad("name: second", "name: example"),
            ["bad.yaml:23:", "given twice", ""],
        ),
    ];
    let (fresh, mut running) = (Instance::new(), Yard::on_machine(&[]).await);
    for (manifest, parts) in mistakes {
        assert_one_message(
            run(fresh.up_command(&[&fresh.write("bad.yaml", &manifest)])).await,
            &parts,
        );
        assert!(!fresh.data_dir().exists());

        let file = running.machine().write("bad.yaml", &manifest);
        assert_one_message(running.cli(&["apply", &file]).await, &parts);
        assert_eq!(running.list::<Fleet>("").await, []);
    }
    assert_one_message(
        run(fresh.up_command(&["missing.yaml"])).await,
        &["cannot read missing.yaml"],
    );
    assert_one_message(
        run(fresh.command(&["get"])).await,
        &["is `fleetyard up` running"],
    );
}

#[tokio::test]
async fn a_port_in_use_applies_nothing() {
    let (instance, taken) = (Instance::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = taken.local_addr().unwrap().port().to_string();
    for flag in ["--api-port", "--http-port"] {
        assert_one_message(
            run(instance.up_command(&["examples/fleet.yaml", flag, &port])).await,
            &[&port, flag, "in use"],
        );
    }
    assert_eq!(Yard::with(instance, &[]).await.list::<Fleet>("").await, []);
}

#[tokio::test]
async fn an_unwritable_data_directory_is_named() {
    // Not even root can write here.
    for directory in ["/proc/fleetyard", "/proc/sys", "README.md"] {
        let mut up = fleetyard();
        up.args([
            "up",
            "examples/fleet.yaml",
            "--api-port",
            "0",
            "--http-port",
            "0",
            "--data-dir",
            directory,
        ]);
        assert_one_message(run(up).await, &[directory, "--data-dir"]);
    }
}

#[tokio::test]
async fn a_data_directory_that_is_taken_newer_or_damaged_is_refused_and_left_as_it_is() {
    let mut yard = Yard::on_machine(&[]).await;
    yard.warm(yard.fleet("kept", 0, yard.game(&[]))).await;
    for _ in 0..12 {
        let large =
            json!({"metadata": {"generateName": "large-"}, "data": {"text": "x".repeat(200_000)}});
        yard.try_create(Kind::ConfigMap, large).await.unwrap();
    }
    let instance = yard.machine();
    assert_one_message(run(instance.up_command(&[])).await, &["already running"]);
    instance.stop(Signal::TERM).await;
    assert_one_message(
        run(instance.command(&["get"])).await,
        &["cannot reach", "is `fleetyard up` running"],
    );

    let store = fs::read(instance.data_dir().join("store.redb")).unwrap();
    let flipped = |contents: &[u8]| -> Vec<u8> {
        let flip = |(index, byte): (usize, &u8)| {
            if index % 4096 == 40 && index > 4096 {
                !byte
            } else {
                *byte
            }
        };
        contents.iter().enumerate().map(flip).collect()
    };
    for (file, contents, part) in [
        ("format", &b"4\n"[..], "newer Fleetyard"),
        ("store.redb", b"", "store.redb"),
        ("store.redb", &store[..store.len() / 2], "store.redb"),
        ("store.redb", &flipped(&store), "store.redb"),
    ] {
        let path = instance.data_dir().join(file);
        let original = fs::read(&path).unwrap();
        fs::write(&path, contents).unwrap();
        assert_one_message(run(instance.up_command(&[])).await, &[part]);
        fs::write(&path, original).unwrap();
    }
    // With the format file, and without it.
    for _ in 0..2 {
        let path = instance.data_dir().join("store.redb");
        let aside = instance.scratch.path().join("store.redb");
        fs::rename(&path, &aside).unwrap();
        assert_one_message(
            run(instance.up_command(&[])).await,
            &["store.redb is missing"],
        );
        fs::rename(aside, path).unwrap();
        fs::remove_file(instance.data_dir().join("format")).ok();
    }
    yard.restart(&[]).await;
    assert!(yard.get::<Fleet>("kept").await.is_some());
}
