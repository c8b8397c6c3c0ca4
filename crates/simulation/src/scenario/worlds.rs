//! What players and operators do to worlds, and what must hold of them once the faults are over.

use std::time::Duration;

use fleetyard_api::{Key, Meta, World, WorldState, kind::Kind};
use fleetyard_control::Order;
use fleetyard_sidecar::Sidecar;
use http::Method;
use serde_json::json;

use super::Scenario;
use crate::{
    game::call,
    site::{Site, wait},
    store::until,
};

/// Nobody ever stops the first, so its matches may end only once they are empty.
const WORLDS: [&str; 3] = ["quiet", "busy", "always"];

impl Site {
    pub async fn world(&self, name: &str) -> Option<World> {
        self.user.get(&Key::new("default", name)).await.ok()?
    }

    async fn add_world(&self, name: &str) {
        let spec = json!({"fleet": "fixed", "sleepAfter": "5s", "notice": "5s", "alwaysAwake": name == "always"});
        let (path, world) = (
            Kind::World.collection_path(Some("default")),
            json!({"metadata": {"name": name}, "spec": spec}),
        );
        self.user
            .call::<World>(Method::POST, &path, Some(&world))
            .await
            .ok();
    }
}

impl Scenario {
    pub(super) async fn add_worlds(site: &Site) {
        for name in WORLDS {
            site.add_world(name).await;
        }
        site.stage.checker.lock().worlds.may_be_stopped =
            WORLDS[1..].iter().map(|name| (*name).into()).collect();
    }

    pub(super) fn act_on_a_world(&mut self) {
        let (site, backend, rng) = (self.site.clone(), self.backend.clone(), &mut self.rng);
        let (name, choice) = (WORLDS[rng.usize(..3)], rng.u8(..12));
        let leader = if self.upheavals.two_leaders {
            rng.usize(..2)
        } else {
            self.leader
        };
        tokio::spawn(async move {
            let Some(world) = site.world(name).await else {
                return site.add_world(name).await;
            };
            let holder = world
                .status
                .holder
                .as_ref()
                .map(|holder| Key::new("default", &holder.server));
            let order = match (choice, holder) {
                (_, Some(server)) if !world.status.release.is_empty() && name != WORLDS[0] => {
                    site.nodes.switch_off(&server);
                    Order::Release
                }
                (0, Some(server)) => return site.nodes.force_out(&server),
                (1..=2, _) if name != WORLDS[0] => Order::Stop,
                (3, _) if name != WORLDS[0] => Order::Restart(None),
                (4, _) if name != WORLDS[0] => Order::Delete { with_data: false },
                _ => {
                    backend
                        .join_world(leader, name, Duration::from_secs(20))
                        .await;
                    return;
                }
            };
            let (replica, key) = (site.replica(leader), world.key());
            site.stage
                .note(format_args!("{name} is given the order {order:?}"));
            until(
                &replica.link.life,
                replica
                    .controller
                    .worlds()
                    .order(&key, order, Duration::ZERO),
            )
            .await;
        });
    }

    /// The player who has just been seated comes and goes, and any other seat lapses.
    async fn visit_and_leave(&self, name: &str) {
        wait(1).await;
        let is_its_own = |game: &Sidecar| {
            game.server().is_busy()
                && game
                    .server()
                    .world()
                    .is_some_and(|world| world.name == name)
        };
        if let Some(game) = self.site.nodes.sidecars().into_iter().find(is_its_own) {
            let player = self.backend.admit_latest(&game).await;
            call(&game, Method::POST, "/leave", json!({"player": player})).await;
            wait(90).await;
        }
    }

    /// Each can be joined, goes to sleep, and goes altogether once it is deleted.
    pub(super) async fn worlds_come_and_go(&self) -> Result<(), String> {
        let site = &self.site;
        // A game that hangs, or whose node was switched off, would never end by itself here.
        for name in WORLDS {
            let holder = site.world(name).await.and_then(|world| world.status.holder);
            holder.inspect(|holder| site.end_match(&holder.server));
        }
        wait(120).await;
        for name in WORLDS {
            site.add_world(name).await;
            if !self
                .backend
                .clone()
                .join_world(self.leader, name, Duration::from_mins(3))
                .await
            {
                return Err(format!(
                    "{name} cannot be joined: {:?}",
                    site.world(name).await
                ));
            }
            if name == WORLDS[0] {
                self.visit_and_leave(name).await;
            }
            site.stage
                .checker
                .lock()
                .worlds
                .may_be_stopped
                .insert(name.into());
            let key = Key::new("default", name);
            let worlds = site.replica(self.leader).controller.worlds();
            let stopped = worlds
                .order(&key, Order::Stop, Duration::from_mins(1))
                .await
                .map_err(|error| error.to_string())?;
            if stopped.world.status.state != WorldState::Asleep {
                return Err(format!("{name} does not sleep: {:?}", stopped.world.status));
            }
            site.write(Method::DELETE, Kind::World, name, json!({}))
                .await;
            wait(5).await;
            if let Some(left) = site.world(name).await {
                return Err(format!("{name} does not go: {left:?}"));
            }
        }
        Ok(())
    }
}
