//! A data directory of each released format keeps opening. The fixtures hold no keys, which are made again.
//!
//! `2.tar.gz` was left by `kill -9` of the release 23ae877, with its latest commits still in its journal.

use std::{fs, path::PathBuf, process::Command};

use k8s_openapi::api::core::v1::Secret;

use crate::support::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/machine/formats");
const JOURNAL: &str = "store.journal";
const BLOCK: usize = 4096;

async fn unpacked(format: u32) -> Instance {
    let instance = Instance::new();
    fs::create_dir(instance.data_dir()).unwrap();
    unpack(format, &instance, &[]).await;
    instance
}

/// Unpacks the `files` of the fixture, or all of them.
async fn unpack(format: u32, instance: &Instance, files: &[&str]) {
    let mut tar = Command::new("tar");
    tar.args([
        "-xzf",
        &format!("{FIXTURES}/{format}.tar.gz"),
        "--no-same-owner",
        "-C",
    ]);
    tar.arg(instance.data_dir()).args(files);
    run(tar).await.unwrap();
}

fn file(instance: &Instance, name: &str) -> PathBuf {
    instance.data_dir().join(name)
}

async fn back_up(instance: &Instance) -> String {
    let archive = instance
        .scratch
        .path()
        .join("backup.tar")
        .display()
        .to_string();
    run(instance.command(&["backup", &archive])).await.unwrap();
    archive
}

/// Migrates the store, and starts nothing.
async fn migrate(instance: &Instance) {
    run(instance.command(&["restore", &back_up(instance).await]))
        .await
        .unwrap();
    assert!(!file(instance, JOURNAL).exists());
}

async fn assert_opens_whole(instance: Instance) {
    let mut yard = Yard::with(instance, &[]).await;
    assert_eq!(
        fs::read_to_string(file(yard.machine(), "format")).unwrap(),
        "3\n"
    );
    assert!(!file(yard.machine(), JOURNAL).exists());

    // A match on a dev server, with its seats and the id of its request.
    let answer = yard
        .try_allocate(option("request-id", "match 7"))
        .await
        .unwrap();
    assert_eq!(
        (
            answer.game_server_name.as_str(),
            answer.counters["seats"].count
        ),
        ("lobby", 2)
    );
    // A game that exited while Fleetyard was down.
    assert_eq!(
        yard.reaches("lone", State::Unhealthy)
            .await
            .annotation(names::EXIT_CODE),
        Some("7")
    );
    yard.logged("lone", "now Ready").await;

    assert_eq!(
        yard.get::<FleetAutoscaler>("example")
            .await
            .unwrap()
            .spec
            .fleet_name,
        "example"
    );
    yard.settles("example", 2, 0).await;
    assert!(
        yard.cli(&["rollout", "history", "example"])
            .await
            .unwrap()
            .contains("2 (present)")
    );
    assert!(
        yard.cli(&["describe", "fleet", "example"])
            .await
            .unwrap()
            .contains("exit code 3")
    );
    assert_eq!(
        yard.get::<GameServerBuild>("example-build")
            .await
            .unwrap()
            .status
            .crashes_count,
        1
    );
    // The journal has these: one was changed, and the other deleted.
    assert_eq!(
        yard.get::<Secret>("greeting").await.unwrap().data.unwrap()["text"].0,
        b"hello"
    );
    assert!(yard.get::<Secret>("deleted").await.is_none());
}

#[tokio::test]
async fn every_format_opens_whole() {
    for format in [2, 3] {
        assert_opens_whole(unpacked(format).await).await;
    }
}

#[tokio::test]
async fn a_backup_before_the_upgrade_leaves_the_directory_to_the_last_release() {
    let instance = unpacked(2).await;
    let read =
        || ["format", "store.redb", JOURNAL].map(|name| fs::read(file(&instance, name)).unwrap());
    let before = read();
    back_up(&instance).await;
    assert!(read() == before);
}

#[tokio::test]
async fn a_migration_that_was_cut_off_after_raising_the_format_is_finished() {
    let instance = unpacked(2).await;
    fs::write(file(&instance, "format"), "3\n").unwrap();
    assert_opens_whole(instance).await;
}

#[tokio::test]
async fn a_migration_that_was_cut_off_before_removing_the_journal_is_finished() {
    let instance = unpacked(2).await;
    migrate(&instance).await;
    unpack(2, &instance, &[JOURNAL]).await;
    assert_opens_whole(instance).await;
}

#[tokio::test]
async fn the_store_of_an_old_copy_is_migrated_again() {
    let instance = unpacked(2).await;
    migrate(&instance).await;
    unpack(2, &instance, &["store.redb", JOURNAL]).await;
    assert_opens_whole(instance).await;
}

/// The offset of the first block that the journal's present epoch has not reached.
fn end_of(journal: &[u8]) -> usize {
    let epoch = |block: &[u8]| block[4..12].to_vec();
    journal
        .chunks(BLOCK)
        .position(|block| epoch(block) != epoch(journal))
        .unwrap()
        * BLOCK
}

#[tokio::test]
async fn a_power_cut_during_the_journals_last_commit_loses_nothing_before_it() {
    let instance = unpacked(2).await;
    let mut journal = fs::read(file(&instance, JOURNAL)).unwrap();
    let end = end_of(&journal);
    journal[end - BLOCK + 512..end].fill(7);
    fs::write(file(&instance, JOURNAL), journal).unwrap();
    assert_opens_whole(instance).await;
}

#[tokio::test]
async fn a_damaged_or_missing_journal_is_refused_and_the_last_release_can_still_be_used() {
    let instance = unpacked(2).await;
    let path = file(&instance, JOURNAL);
    let whole = fs::read(&path).unwrap();
    let mut flipped = whole.clone();
    flipped[30] ^= 1;
    let mut swapped = whole.clone();
    swapped[..2 * BLOCK].rotate_left(BLOCK);
    for (journal, cause) in [
        (Some(flipped), "the journal is damaged"),
        (Some(swapped), "the journal is damaged"),
        (Some(vec![0; whole.len()]), "the journal is damaged"),
        (
            Some(whole[..3 * BLOCK].to_vec()),
            "the journal has the wrong size",
        ),
        (None, "cannot read store.journal"),
    ] {
        journal
            .map_or_else(|| fs::remove_file(&path), |bytes| fs::write(&path, bytes))
            .unwrap();
        let refusal = run(instance.up_command(&[])).await.unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
        assert_eq!(
            fs::read_to_string(file(&instance, "format")).unwrap(),
            "2\n"
        );
    }
    fs::write(&path, whole).unwrap();
    assert_opens_whole(instance).await;
}
