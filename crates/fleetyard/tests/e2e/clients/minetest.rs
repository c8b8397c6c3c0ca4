//! Debian's Minetest server, as the manual's example runs it.

use std::fs;

use fleetyard_api::kind::Kind;
use rustix::process::Signal;

use crate::support::*;

#[tokio::test]
#[ignore = "needs Minetest: cargo xtask test-clients"]
async fn minetest_keeps_its_map_through_sleep_a_crash_of_fleetyard_and_a_new_template() {
    let mut yard = Yard::on_machine(&["examples/worlds/minetest.yaml"]).await;
    let builder = yard
        .machine()
        .data_dir()
        .join("worlds/default/valley/map/worldmods/builder");
    fs::create_dir_all(&builder).unwrap();
    fs::write(builder.join("init.lua"), include_str!("builder.lua")).unwrap();
    let visit = async |yard: &Yard, stones: u32| {
        let printed = yard.cli(&["world", "wake", "valley"]).await.unwrap();
        let server = yard
            .get::<World>("valley")
            .await
            .unwrap()
            .status
            .holder
            .unwrap()
            .server;
        yard.logged(
            &server,
            &format!("the tower had {stones} stones; Welcome to the valley"),
        )
        .await;
        (printed, server)
    };
    let (address, server) = visit(&yard, 0).await;
    let ann = builder.join("../../ann");
    fs::write(&ann, "").unwrap();
    yard.until(&server, |it: &GameServer| {
        it.status.lists["players"].values == ["ann"]
    })
    .await;
    yard.patch(Kind::World, "valley", json!({"spec": {"sleepAfter": "1s"}}))
        .await;
    fs::remove_file(ann).unwrap();
    yard.world_is("valley", WorldState::Asleep).await;
    yard.patch(Kind::World, "valley", json!({"spec": {"sleepAfter": "1h"}}))
        .await;

    let second = visit(&yard, 1).await;
    yard.machine().stop(Signal::KILL).await;
    yard.restart(&[]).await;
    assert_eq!(visit(&yard, 1).await, second);

    yard.patch(Kind::Fleet, "minetest", version(2)).await;
    yard.cli(&["world", "stop", "valley"]).await.unwrap();
    let (last_address, server) = visit(&yard, 2).await;
    assert_eq!(
        yard.get::<GameServer>(&server)
            .await
            .unwrap()
            .label("version"),
        Some("2")
    );
    assert_eq!(last_address, address);
}
