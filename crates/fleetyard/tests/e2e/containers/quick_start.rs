//! The README's commands as they stand. In the engine's sandbox, the default ports are free.

use std::{fs, os::unix::fs::symlink, process::Command};

use crate::support::*;

#[tokio::test]
#[ignore = "needs an engine: cargo xtask test-containers"]
async fn the_quick_start_works_as_written() {
    let readme = fs::read_to_string(format!("{ROOT}/README.md")).unwrap();
    let section = readme
        .split("\n##")
        .find(|section| section.starts_with(" Run it"))
        .unwrap();
    let blocks: Vec<_> = section
        .split("```sh\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
        .collect();
    let [first_terminal, second_terminal, own_game] = blocks[..] else {
        panic!("{blocks:?}")
    };

    // This program stands in for the one that cargo would build, and the example game for the reader's.
    let instance = Instance::new();
    let home = instance.scratch.path();
    fs::create_dir_all(home.join("target/release")).unwrap();
    symlink(
        env!("CARGO_BIN_EXE_fleetyard"),
        home.join("target/release/fleetyard"),
    )
    .unwrap();
    symlink(format!("{ROOT}/examples"), home.join("examples")).unwrap();
    let terminal = |commands: &str| {
        let stand_ins =
            "shopt -s expand_aliases\ncargo() { shift 3; target/release/fleetyard \"$@\"; }\n";
        let commands = commands.replace(
            "registry.example/game:1.0 --port 7777",
            &format!("{IMAGE} -- example-game"),
        );
        let mut bash = Command::new("bash");
        bash.args(["-ec", &format!("{stand_ins}{commands}")])
            .current_dir(home)
            .env("XDG_DATA_HOME", home);
        bash.env_remove("KUBECONFIG")
            .env_remove("FLEETYARD_DATA_DIR");
        bash
    };

    let alias = second_terminal.lines().next().unwrap();
    for (start, fleet) in [
        (first_terminal, "example"),
        (&format!("{alias}\n{own_game}"), "game"),
    ] {
        let mut up = instance.spawn(&mut terminal(start));
        up.printed(&format!("Fleet {fleet} is warm")).await;
        let printed = run(terminal(
            &second_terminal.replace("allocate example", &format!("allocate {fleet}")),
        ))
        .await
        .unwrap();
        assert!(
            printed.contains("ACK: hello\nACK: EXIT\n")
                && printed.ends_with("Fleetyard is down.\n"),
            "{printed}"
        );
        assert!(up.exited().await.success());
    }
}
