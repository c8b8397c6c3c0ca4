//! A world's data keeps to one writer on one machine, whatever is killed or restored.

use std::{fs, process::Command};

use fleetyard_api::kind::Kind;
use rustix::process::Signal;

use super::{died, parent_of};
use crate::support::*;

/// The example game, started by a shell that does not `exec` it.
fn scripted(yard: &Yard, script: &str) -> Value {
    let script = format!(
        "game='{} example-game'; {script}",
        env!("CARGO_BIN_EXE_fleetyard")
    );
    let container = json!({"name": "game", "command": ["sh", "-c", script.replace('$', "$$")]});
    merged(
        yard.game(&[]),
        json!({"template": {"spec": {"containers": [container]}}}),
    )
}

#[tokio::test]
async fn a_world_plays_on_through_a_crash_of_fleetyard_and_saves_through_another() {
    let mut yard = Yard::on_machine(&[]).await;
    let mut operator = yard
        .realm(scripted(&yard, "$game --save-time 2; true"))
        .await;
    yard.add_world(&operator, "hall", json!({})).await;
    let game = operator.visit("hall").await;
    game.say("BUILD tower").await;
    let pid = game.pid().await;
    for is_saving in [false, true] {
        if is_saving {
            operator
                .call("POST /worlds/hall/stop?wait=0s", Value::Null)
                .await;
            yard.world_is("hall", WorldState::Stopping).await;
        }
        yard.machine().stop(Signal::KILL).await;
        yard.restart(&[]).await;
        operator = yard.backend_with(&operator.token).await;
        let again = operator.visit("hall").await;
        assert_eq!(
            (&again.address, again.pid().await != pid),
            (&game.address, is_saving)
        );
        assert_eq!(again.say("LOOK").await, "BUILT: tower");
    }
}

#[tokio::test]
async fn a_process_that_outlives_its_sidecar_unseen_keeps_the_world_waiting() {
    let yard = Yard::on_machine(&[]).await;
    let straggler = "[ -e $FLEETYARD_WORLD_DIR/pid ] || { env -i setsid sleep 600 & echo $! >$FLEETYARD_WORLD_DIR/pid; }; exec $game";
    let operator = yard
        .realm(scripted(
            &yard,
            &straggler.replace("$FLEETYARD_WORLD_DIR", "\"$FLEETYARD_WORLD_DIR\""),
        ))
        .await;
    yard.add_world(&operator, "hall", json!({})).await;
    let game = operator.visit("hall").await.pid().await;
    let folder = yard
        .instance
        .as_ref()
        .unwrap()
        .data_dir()
        .join("worlds/default/hall");
    let straggler = fs::read_to_string(folder.join("pid"))
        .unwrap()
        .trim()
        .parse()
        .unwrap();

    kill(parent_of(game), Signal::KILL);
    died(game).await;
    yard.until("hall", |world: &World| {
        world.status.message.contains("a process of its last game")
    })
    .await;
    let (status, problem) = operator
        .send(
            "POST /worlds/hall/players",
            json!({"players": ["bo"], "wait": 0}),
        )
        .await;
    assert_eq!((status, &problem["code"]), (503, &json!("world_not_awake")));
    kill(straggler, Signal::KILL);
    assert_ne!(operator.visit("hall").await.pid().await, game);
}

#[tokio::test]
async fn a_restored_backup_starts_no_second_server_on_a_world() {
    let mut yard = Yard::on_machine(&[]).await;
    let operator = yard.realm(yard.game(&[])).await;
    yard.add_world(&operator, "slept", json!({})).await;
    yard.add_world(&operator, "moved-on", json!({})).await;
    operator.visit("moved-on").await;
    let file = yard.machine().write("backup.tar", "");
    run(yard.machine().command(&["backup", &file]))
        .await
        .unwrap();

    operator.put_to_sleep("moved-on").await;
    yard.add_world(&operator, "new", json!({})).await;
    let mut games = Vec::new();
    for name in ["slept", "moved-on", "new"] {
        let game = operator.visit(name).await;
        game.order("AWAIT Allocated").await;
        game.say("BUILD tower").await;
        games.push(game.pid().await);
    }
    yard.machine().stop(Signal::TERM).await;
    run(yard.machine().command(&["restore", &file]))
        .await
        .unwrap();
    yard.restart(&[]).await;
    let operator = yard.backend_with(&operator.token).await;
    assert_eq!(
        [
            operator.visit("slept").await.pid().await,
            operator.visit("moved-on").await.pid().await
        ],
        games[..2]
    );

    // The backup has no such World, so its server has no owner.
    yard.add_world(&operator, "new", json!({"alwaysAwake": true}))
        .await;
    let message = yard
        .world_is("new", WorldState::Waiting)
        .await
        .status
        .message;
    let stranded = message
        .strip_prefix("the GameServer ")
        .unwrap()
        .split(' ')
        .next()
        .unwrap();
    yard.delete(Kind::GameServer, stranded, "Background").await;
    assert_eq!(
        operator.visit("new").await.say("LOOK").await,
        "BUILT: tower"
    );
}

#[tokio::test]
async fn a_game_sees_its_own_world_alone_and_owns_it_as_the_game_user() {
    let is_root = rustix::process::geteuid().is_root();
    let instance = Instance::new();
    let mut open = Command::new("chmod");
    open.arg("755").arg(instance.scratch.path());
    run(open).await.unwrap();
    let yard = Yard::with(
        instance,
        if is_root {
            &["--game-user", "nobody"]
        } else {
            &[]
        },
    )
    .await;
    let script = r#"cd "$FLEETYARD_WORLD_DIR" && echo mine >own && echo "saw:" $(cat own ../*/own ../../../tls/ca.key 2>/dev/null) "end"; sleep 600"#;
    let pod = json!({"containers": [{"name": "game", "command": ["sh", "-c", script.replace('$', "$$")]}]});
    let operator = yard
        .realm(merged(yard.game(&[]), json!({"template": {"spec": pod}})))
        .await;
    for name in ["first", "second"] {
        yard.add_world(&operator, name, json!({"alwaysAwake": true}))
            .await;
        let world = yard
            .until(name, |world: &World| world.status.holder.is_some())
            .await;
        yard.logged(&world.status.holder.unwrap().server, "saw: mine mine end")
            .await;
    }
}

#[tokio::test]
async fn down_gives_a_world_that_is_always_awake_notice_and_up_wakes_it_again() {
    let mut yard = Yard::on_machine(&[]).await;
    let operator = yard.realm(yard.game(&[])).await;
    yard.create(
        Kind::World,
        "town",
        json!({"fleet": "realm", "alwaysAwake": true, "notice": "1s"}),
    )
    .await;
    operator.visit("town").await.say("BUILD tower").await;
    run(yard.machine().command(&["down"])).await.unwrap();
    yard.machine().up().exited().await;
    yard.restart(&[]).await;
    let world = yard.world_is("town", WorldState::Awake).await.status;
    assert_eq!(
        Player::at(&world.address, world.ports[0].port)
            .say("LOOK")
            .await,
        "BUILT: tower"
    );
}
