//! Creates, sizes and removes the sets of one Fleet.

use fleetyard_api::{Fleet, GameServer, GameServerSet, Key, Meta, SetSpec, names};
use fleetyard_client::Scope;
use fleetyard_plan::rollout;

use super::{Pass, PassError};
use crate::context::Context;

pub async fn pass(context: &Context, key: Key) -> Pass {
    let (fleet, rollout) = {
        let view = context.view();
        let Some(fleet) = view
            .index()
            .fleets
            .get(&key)
            .filter(|fleet| !fleet.is_deleting())
        else {
            return Ok(None);
        };
        (fleet.clone(), view.rollout(fleet))
    };

    match &rollout.active {
        Some(set) => {
            let spec = rollout::active_spec(&fleet, &set.spec, rollout.active_target);
            update(context, &fleet, set, spec).await?;
        }
        None => create(context, &fleet, rollout.active_target).await?,
    }
    for old in rollout.old.iter().filter(|old| !old.set.is_deleting()) {
        if old.is_spent {
            delete(context, &fleet, &old.set).await?;
        } else {
            let allocation_overflow = fleet.spec.allocation_overflow.clone();
            let spec = SetSpec {
                replicas: old.target,
                allocation_overflow,
                ..old.set.spec.clone()
            };
            update(context, &fleet, &old.set, spec).await?;
        }
    }
    Ok(None)
}

async fn create(context: &Context, fleet: &Fleet, replicas: u32) -> Result<(), PassError> {
    // The index can show a Fleet's sets being collected before it shows that the Fleet was deleted.
    if context
        .refresh(fleet)
        .await?
        .is_none_or(|now| now.revision() != fleet.revision())
    {
        return Ok(());
    }
    let is_taken = |name: &str| {
        context
            .index()
            .sets
            .get(&fleet.key().sibling(name))
            .is_some()
    };
    let name = context
        .random
        .generate_name(&format!("{}-", fleet.name()), is_taken);
    let set = rollout::new_set(fleet, name, replicas);
    context.create(&set).await.inspect_err(|failure| {
        context.events.warn(
            fleet,
            "FailedCreate",
            format!("Cannot create a GameServerSet: {failure}"),
        );
    })?;
    context.events.note(
        fleet,
        "CreatingGameServerSet",
        format!("Created GameServerSet {}", set.name()),
    );
    Ok(())
}

async fn update(
    context: &Context,
    fleet: &Fleet,
    set: &GameServerSet,
    spec: SetSpec,
) -> Result<(), PassError> {
    if spec == set.spec {
        return Ok(());
    }
    let (name, from, to) = (set.name(), set.spec.replicas, spec.replicas);
    context
        .change(
            set,
            &GameServerSet {
                spec,
                ..set.clone()
            },
        )
        .await?;
    if from == to {
        context.events.note(
            fleet,
            "UpdatingGameServerSet",
            format!("Updated GameServerSet {name}"),
        );
    } else {
        context.events.note(
            fleet,
            "ScalingGameServerSet",
            format!("Scaled GameServerSet {name} from {from} to {to}"),
        );
    }
    Ok(())
}

/// Deleting a set takes its servers with it, so the API itself must say that there are none.
async fn delete(context: &Context, fleet: &Fleet, set: &GameServerSet) -> Result<(), PassError> {
    let labels = format!("{}={}", names::SET_LABEL, set.name());
    let scope = Scope {
        namespace: set.namespace().into(),
        labels,
        ..Scope::default()
    };
    let (servers, _) = context.api.list::<GameServer>(&scope, |_| {}).await?;
    if !servers.iter().any(|server| {
        server
            .controller::<GameServerSet>()
            .is_some_and(|owner| owner.uid == set.uid())
    }) {
        context.delete(set).await?;
        context.events.note(
            fleet,
            "DeletingGameServerSet",
            format!("Deleted GameServerSet {}", set.name()),
        );
    }
    Ok(())
}
