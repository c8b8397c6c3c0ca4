//! What a [`crate::FleetOwner`] can ask of the controller.

use std::sync::Arc;

use fleetyard_api::{Fleet, GameServerSet, Key, Meta};
use fleetyard_client::{Api, Failure};
use fleetyard_plan::{members::Members, policy::FleetPolicy};
use fleetyard_runtime::Runtime;
use jiff::Timestamp;

use crate::{context::Context, observers::Recorder};

#[derive(Clone)]
pub struct OwnedFleets {
    pub(super) context: Arc<Context>,
}

/// What stands at an owner's key.
pub enum FleetSlot {
    Empty,
    /// A Fleet that is not this owner's has the name.
    Taken,
    Owned {
        fleet: Arc<Fleet>,
        has_template: bool,
    },
}

impl OwnedFleets {
    /// `None` says that the owner is gone. Its Fleet then starts and removes nothing until it is collected.
    pub fn set_policy(&self, key: &Key, policy: Option<FleetPolicy>) {
        self.context
            .update_index(|index| [index.set_policy(key, policy)]);
    }

    pub fn slot(&self, key: &Key) -> FleetSlot {
        let index = self.context.index();
        let Some(fleet) = index.fleets.get(key) else {
            return FleetSlot::Empty;
        };
        match index.policy_of(fleet) {
            Some(policy) => FleetSlot::Owned {
                fleet: fleet.clone(),
                has_template: index.has_template(fleet, &policy.template),
            },
            None => FleetSlot::Taken,
        }
    }

    /// Shows `read` the sets of the owner's Fleet, with their servers. It must not call the controller.
    pub fn with_sets<T>(
        &self,
        key: &Key,
        read: impl FnOnce(Vec<(&GameServerSet, &Members)>) -> T,
    ) -> T {
        let index = self.context.index();
        let fleet = index
            .fleets
            .get(key)
            .filter(|fleet| index.policy_of(fleet).is_some());
        read(
            fleet
                .map(|fleet| index.sets_with_members(fleet))
                .unwrap_or_default(),
        )
    }

    /// Returns the replicas that the owner's policy asks for. The scale-down delay counts from this call.
    pub fn settle_replicas(&self, key: &Key) -> u32 {
        let mut view = self.context.view();
        let index = view.index();
        let Some(fleet) = index
            .fleets
            .get(key)
            .filter(|fleet| index.policy_of(fleet).is_some())
            .cloned()
        else {
            return index
                .policy_at(key)
                .map_or(0, |policy| view.load_of_absent(policy).intended_replicas());
        };
        let wanted = view
            .load(&fleet)
            .buffer_size()
            .map_or(fleet.spec.replicas, |sizing| sizing.replicas);
        self.context.queues.demand.push(&fleet.key());
        view.settle_on(&fleet, wanted)
    }

    pub async fn create(&self, fleet: &Fleet) -> Result<(), Failure> {
        self.context.create(fleet).await
    }

    pub async fn change(&self, old: &Fleet, new: &Fleet) -> Result<(), Failure> {
        self.context.change(old, new).await
    }

    pub fn api(&self) -> &Api {
        &self.context.api
    }

    pub fn runtime(&self) -> &dyn Runtime {
        &*self.context.runtime
    }

    pub fn events(&self) -> &Recorder {
        &self.context.events
    }

    pub fn now(&self) -> Timestamp {
        self.context.clock.now()
    }
}
