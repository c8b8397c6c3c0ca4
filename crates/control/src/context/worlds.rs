//! Gathers what `fleetyard-plan` needs to know of a World.

use std::sync::Arc;

use fleetyard_api::{Fleet, GameServer, Key, Meta, RolloutStatus, World};
use fleetyard_plan::{
    Mode,
    instance::Instance,
    ports::Sharing,
    world::{Member, Observation},
};
use jiff::Timestamp;

use super::Context;
use crate::view::Core;

/// One World and all around it, at one moment. It holds no lock.
pub struct WorldView {
    pub world: Arc<World>,
    pub fleet: Option<(Arc<Fleet>, RolloutStatus)>,
    pub members: Vec<Member>,
    /// Whether the store has forgotten the match of one of its servers, and has yet to be told.
    pub is_rewound: bool,
    holders_instance: Option<Instance>,
    is_one_machine: bool,
    mode: Mode,
    now: Timestamp,
}

impl WorldView {
    pub fn observation(&self) -> Observation<'_> {
        Observation {
            world: &self.world,
            fleet: self
                .fleet
                .as_ref()
                .map(|(fleet, rollout)| (&**fleet, rollout)),
            members: &self.members,
            holders_instance: self.holders_instance.as_ref(),
            is_one_machine: self.is_one_machine,
            mode: self.mode,
            now: self.now,
        }
    }

    pub fn holder(&self) -> Option<Key> {
        let holder = self.world.status.holder.as_ref()?;
        Some(Key::new(self.world.namespace(), &holder.server))
    }
}

impl Context {
    pub fn world_view(&self, key: &Key) -> Option<WorldView> {
        let Core { index, allocator } = &*self.core.lock();
        let world = index.worlds.get(key)?;
        let fleet = index.fleets.get(&world.fleet_key());
        let member = |server: &Arc<GameServer>| Member {
            instance: self.runtime.observe(&server.key()),
            blocker: index.world_blocker(&server.key()).cloned(),
            server: server.clone(),
        };
        let holder = world
            .status
            .holder
            .as_ref()
            .map(|holder| key.sibling(&holder.server));
        // A holder that has lost its owner reference still has the data.
        let disowned = holder
            .as_ref()
            .and_then(|key| index.servers.get(key))
            .filter(|server| server.world().is_none());
        Some(WorldView {
            world: world.clone(),
            fleet: fleet.map(|fleet| (fleet.clone(), index.rollout_of(fleet).clone())),
            members: index
                .servers_of_world(key)
                .chain(disowned)
                .map(member)
                .collect(),
            is_rewound: index
                .servers_of_world(key)
                .any(|server| index.forgotten(&server.key()).is_some()),
            holders_instance: holder.and_then(|key| self.runtime.observe(&key)),
            is_one_machine: self.runtime.port_sharing() == Sharing::Exclusive,
            mode: allocator.mode(),
            now: self.clock.now(),
        })
    }

    pub fn wake_world(&self, world: &Key) {
        self.queues.worlds.push(world);
        self.world_news.signal(world);
    }
}
