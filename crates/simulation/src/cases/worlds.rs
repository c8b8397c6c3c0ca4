//! Worlds that crash, are moved, and meet a bad build.

use fleetyard_api::{Key, RolloutPhase, World, WorldState, names};
use fleetyard_control::Order;

use super::*;
use crate::{backend::Backend, game::call, temper::FATAL};

const THREE_NODES: Size = Size {
    nodes: 3,
    room_on_each: 20,
    ports: 60,
};

struct Worlds {
    site: Site,
    backend: Backend,
}

impl Worlds {
    async fn on(size: Size) -> Self {
        let site = warm(size, 0, json!({})).await;
        let backend = Backend::new(site.clone()).await;
        Self { site, backend }
    }

    async fn add(&self, name: &str, spec: Value) {
        let world =
            json!({"metadata": {"name": name}, "spec": merged(json!({"fleet": "arena"}), spec)});
        self.site.write(Method::POST, Kind::World, "", world).await;
        self.site
            .stage
            .checker
            .lock()
            .worlds
            .may_be_stopped
            .insert(name.into());
    }

    async fn join(&self, name: &str) -> bool {
        self.backend
            .clone()
            .join_world(0, name, Duration::from_secs(30))
            .await
    }

    async fn order(&self, name: &str, order: Order) {
        let worlds = self.site.replica(0).controller.worlds();
        worlds
            .order(&Key::new("default", name), order, Duration::from_mins(1))
            .await
            .unwrap();
    }

    async fn get(&self, name: &str) -> World {
        self.site.world(name).await.unwrap()
    }

    async fn state(&self, name: &str) -> WorldState {
        self.get(name).await.status.state
    }

    async fn server(&self, name: &str) -> GameServer {
        let holder = self.get(name).await.status.holder.unwrap();
        self.site.stage.checker.lock().servers[&holder.server].clone()
    }

    async fn ship(&self, image: &str, temper: &str) {
        let pod = json!({"spec": {"containers": [{"name": "game", "image": image}]}});
        let template = json!({"spec": {"template": {"spec": {"template": pod}}}});
        self.site
            .edit("arena", merged(template, labelled(TEMPER, temper)))
            .await;
        wait(1).await;
    }

    /// Wakes the world, and returns the temper of its template.
    async fn visit(&self, name: &str) -> String {
        assert!(self.join(name).await, "{:?}", self.get(name).await.status);
        let temper = self.server(name).await.label(TEMPER).unwrap().into();
        self.order(name, Order::Stop).await;
        temper
    }

    async fn node_of(&self, name: &str) -> usize {
        self.server(name).await.status.node_name["node-".len()..]
            .parse()
            .unwrap()
    }
}

#[tokio::test(start_paused = true)]
async fn a_sleeping_world_writes_nothing_and_keeps_its_port_from_other_servers() {
    let worlds = Worlds::on(Size {
        ports: 3,
        ..Size::AMPLE
    })
    .await;
    worlds.add("hall", json!({})).await;
    assert!(worlds.join("hall").await);
    let ports = worlds.server("hall").await.status.ports;
    worlds.order("hall", Order::Stop).await;
    wait(60).await;
    let writes = worlds.site.stage.journal.lock().len();
    wait(3600).await;
    assert_eq!(worlds.site.stage.journal.lock().len(), writes);

    worlds.site.start_replica(0).lead();
    worlds.site.scale("arena", 3).await;
    wait(60).await;
    worlds.site.expect(2, 0);
    assert!(worlds.join("hall").await);
    assert_eq!(worlds.server("hall").await.status.ports, ports);
}

#[tokio::test(start_paused = true)]
async fn a_crashed_world_starts_again_only_if_it_had_players() {
    let worlds = Worlds::on(Size::AMPLE).await;
    worlds.add("hall", json!({})).await;
    for is_left_first in [false, true] {
        assert!(worlds.join("hall").await);
        wait(1).await;
        let game = worlds.site.nodes.sidecars().remove(0);
        let player = worlds.backend.admit_latest(&game).await.unwrap();
        if is_left_first {
            call(&game, Method::POST, "/leave", json!({"player": player}))
                .await
                .unwrap();
        }
        wait(30).await;
        worlds.site.nodes.crash(&game.server().key());
        wait(60).await;
        let wanted = if is_left_first {
            WorldState::Asleep
        } else {
            WorldState::Awake
        };
        assert_eq!(worlds.state("hall").await, wanted);
    }
    assert_eq!(
        worlds.get("hall").await.status.message,
        "it last failed: it crashed"
    );
    assert_eq!(worlds.site.verdict(), Ok(()));
}

#[tokio::test(start_paused = true)]
async fn a_world_that_cannot_start_backs_off_and_gives_up_unless_it_is_always_awake() {
    for (always_awake, starts) in [(false, 5..=5), (true, 55..=70)] {
        let worlds = Worlds::on(Size::AMPLE).await;
        worlds.ship("game:1", "crashes").await;
        worlds
            .add("hall", json!({"alwaysAwake": always_awake}))
            .await;
        worlds.order("hall", Order::Wake).await;
        wait(3600).await;
        assert!(
            starts.contains(&worlds.site.created()),
            "{}",
            worlds.site.created()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_world_on_a_lost_node_waits_until_it_is_released() {
    let worlds = Worlds::on(THREE_NODES).await;
    worlds.add("hall", json!({})).await;
    assert!(worlds.join("hall").await);
    let (first, node) = (worlds.server("hall").await, worlds.node_of("hall").await);
    worlds
        .site
        .nodes
        .edit_node(node, |node| node.is_reachable = false);
    worlds.site.nodes.force_out(&first.key());
    wait(3600).await;
    assert!(!worlds.join("hall").await);
    let message = worlds.get("hall").await.status.message;
    assert!(
        message.contains("cannot be reached") && message.contains("world release hall"),
        "{message}"
    );

    worlds.site.nodes.switch_off(&first.key());
    worlds.order("hall", Order::Release).await;
    assert!(worlds.join("hall").await);
    assert_ne!(worlds.node_of("hall").await, node);
    assert_eq!(worlds.site.verdict(), Ok(()));
}

#[tokio::test(start_paused = true)]
async fn a_drain_moves_a_world_that_is_always_awake_after_notice_and_leaves_any_other() {
    let worlds = Worlds::on(THREE_NODES).await;
    for (name, always_awake) in [("town", true), ("hall", false)] {
        worlds.add(name, json!({"alwaysAwake": always_awake})).await;
        assert!(worlds.join(name).await);
        let (first, node) = (worlds.server(name).await, worlds.node_of(name).await);
        let cordon = |is_cordoned| {
            worlds
                .site
                .nodes
                .edit_node(node, |node| node.is_cordoned = is_cordoned)
        };
        let has_notice = async || {
            worlds
                .server(name)
                .await
                .annotation(names::STOPS_AT)
                .is_some()
        };
        cordon(true);
        wait(50).await;
        assert_eq!(has_notice().await, always_awake);
        cordon(false);
        wait(50).await;
        assert!(!has_notice().await && worlds.server(name).await.uid() == first.uid());

        cordon(true);
        wait(120).await;
        assert_eq!(worlds.state(name).await, WorldState::Awake);
        assert_eq!(worlds.node_of(name).await != node, always_awake);
        cordon(false);
    }
}

#[tokio::test(start_paused = true)]
async fn a_bad_build_is_held_by_its_worlds_and_none_goes_back_by_itself() {
    let worlds = Worlds::on(Size::AMPLE).await;
    worlds.ship("game:1", "fine").await;
    for name in ["early", "late"] {
        worlds.add(name, json!({})).await;
        assert_eq!(worlds.visit(name).await, "fine");
    }
    worlds.ship("game:2", FATAL).await;
    worlds.order("early", Order::Wake).await;
    wait(600).await;
    assert_eq!(
        worlds
            .site
            .fleet("arena")
            .await
            .status
            .rollout
            .unwrap()
            .phase,
        RolloutPhase::Held
    );
    assert_eq!(
        [worlds.visit("early").await, worlds.visit("late").await],
        [FATAL, "fine"]
    );

    worlds.ship("game:1", "fine").await;
    assert!(!worlds.join("early").await);
    assert!(
        worlds
            .get("early")
            .await
            .status
            .message
            .contains("has gone back")
    );
    assert_eq!(worlds.visit("late").await, "fine");
    worlds.order("early", Order::Release).await;
    assert_eq!(worlds.visit("early").await, "fine");
    // It is no step back to take the same program with other settings.
    worlds.ship("game:1", "other").await;
    assert_eq!(worlds.visit("early").await, "other");
    worlds.ship("game:1", "fine").await;
    assert_eq!(worlds.visit("early").await, "fine");
}

#[tokio::test(start_paused = true)]
async fn a_world_does_not_go_back_to_a_program_that_it_never_ran_and_can_be_released_asleep() {
    let worlds = Worlds::on(Size::AMPLE).await;
    for image in ["game:1", "game:2", "game:3"] {
        worlds.ship(image, "fine").await;
    }
    for name in ["released", "other"] {
        worlds.add(name, json!({})).await;
        worlds.visit(name).await;
    }
    worlds.ship("game:1", "fine").await;
    worlds.order("released", Order::Release).await;
    worlds.site.scale("arena", 1).await;
    assert_eq!(
        [worlds.join("released").await, worlds.join("other").await],
        [true, false]
    );
}

#[tokio::test(start_paused = true)]
async fn a_world_that_never_ran_a_build_goes_back_from_it_freely() {
    let worlds = Worlds::on(Size::AMPLE).await;
    worlds.ship("game:1", "fine").await;
    worlds.add("hall", json!({})).await;
    worlds.visit("hall").await;
    *worlds.site.nodes.places_only.lock() = Some("fine");
    worlds.ship("game:2", "unplaceable").await;
    assert!(!worlds.join("hall").await);
    assert_eq!(worlds.get("hall").await.status.message, "no node has room");
    worlds.ship("game:1", "fine").await;
    assert_eq!(worlds.visit("hall").await, "fine");
}

#[tokio::test(start_paused = true)]
async fn a_canary_gives_its_share_of_the_worlds_the_new_template() {
    let worlds = Worlds::on(Size::AMPLE).await;
    worlds.ship("game:1", "fine").await;
    worlds.add("first", json!({})).await;
    worlds.visit("first").await;
    worlds
        .site
        .edit("arena", option("canary", "25%:1000"))
        .await;
    worlds.ship("game:2", "new").await;
    let mut on_new = 0;
    for name in (0..80).map(|number| format!("hall-{number}")) {
        worlds.add(&name, json!({})).await;
        on_new += usize::from(worlds.visit(&name).await == "new");
    }
    assert!((10..=30).contains(&on_new), "{on_new}");
}

#[tokio::test(start_paused = true)]
async fn a_start_that_lands_after_the_next_holder_opens_nothing() {
    let worlds = Worlds::on(THREE_NODES).await;
    worlds.add("hall", json!({})).await;
    assert!(worlds.join("hall").await);
    let first = worlds.server("hall").await;
    // Its object stays for the sake of history, so a sidecar can still read it.
    worlds.site.stage.faults.lock().history_is_away = true;
    worlds.order("hall", Order::Stop).await;
    assert!(worlds.join("hall").await);
    worlds.site.replica(0).resign().await;
    worlds.site.nodes.start(&first);
    wait(60).await;
    assert_eq!(worlds.site.verdict(), Ok(()));
}
