//! A data directory of each format keeps opening. The fixtures hold no keys, which are made again.

use std::{fs, process::Command};

use fleetyard_api::kind::Kind;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};

use crate::support::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/machine/formats");

#[tokio::test]
async fn every_format_opens_whole() {
    let mut fresh = Yard::on_machine(&[]).await;
    let newest: u32 =
        fs::read_to_string(fresh.machine().data_dir().join("format")).unwrap().trim().parse().unwrap();
    // Each is unpacked over this, as a backup would be over a directory that has been used since.
    fresh.try_create(Kind::ConfigMap, json!({"metadata": {"name": "later"}})).await.unwrap();
    let journal = fs::read(fresh.machine().data_dir().join("store.journal")).unwrap();
    for format in 1..=newest {
        let instance = Instance::new();
        fs::create_dir(instance.data_dir()).unwrap();
        fs::write(instance.data_dir().join("store.journal"), &journal).unwrap();
        let mut unpack = Command::new("tar");
        unpack
            .args(["-xzf", &format!("{FIXTURES}/{format}.tar.gz"), "--no-same-owner", "-C"])
            .arg(instance.data_dir());
        run(unpack).await.unwrap();
        let yard = Yard::with(instance, &[]).await;

        // A match on a dev server, with its seats and the id of its request.
        let answer = yard.try_allocate(option("request-id", "match 7")).await.unwrap();
        assert_eq!((answer.game_server_name.as_str(), answer.counters["seats"].count), ("lobby", 2));
        // A game that exited while Fleetyard was down.
        assert_eq!(yard.reaches("lone", State::Unhealthy).await.annotation(names::EXIT_CODE), Some("7"));
        yard.logged("lone", "now Ready").await;

        assert_eq!(yard.get::<FleetAutoscaler>("example").await.unwrap().spec.fleet_name, "example");
        yard.settles("example", 2, 0).await;
        assert!(yard.cli(&["rollout", "history", "example"]).await.unwrap().contains("2 (present)"));
        assert!(yard.cli(&["describe", "fleet", "example"]).await.unwrap().contains("exit code 3"));
        assert_eq!(yard.get::<GameServerBuild>("example-build").await.unwrap().status.crashes_count, 1);
        assert_eq!(yard.get::<Secret>("greeting").await.unwrap().data.unwrap()["text"].0, b"hello");
        assert!(yard.get::<ConfigMap>("later").await.is_none());
    }
}
