//! Writes the statuses that sum up other objects. Only the removal of a build's crashed
//! servers waits for one.

use std::{sync::Arc, time::Duration};

use fleetyard_api::{Fleet, FleetAutoscaler, GameServerBuild, GameServerSet, Key};
use fleetyard_plan::rollup;
use tokio::time::{Instant, sleep};

use super::{Pass, until};
use crate::{
    cache::{Cache, Cached},
    context::Context,
};

/// Lets the answer to an allocation get through the API server ahead of the statuses that it changes.
const LAG: Duration = Duration::from_millis(10);

pub async fn of_set(context: &Context, key: Key) -> Pass {
    write(context, &key, |cache, set: &GameServerSet| {
        let status = rollup::set_status(set, cache.members(set), context.ambient.now());
        (status != set.status).then(|| GameServerSet { status, ..set.clone() })
    })
    .await
}

pub async fn of_fleet(context: &Context, key: Key) -> Pass {
    let began = context.ambient.now();
    write(context, &key, |cache, fleet: &Fleet| {
        let status = cache.fleet_status(fleet);
        (status != fleet.status).then(|| Fleet { status, ..fleet.clone() })
    })
    .await?;
    let cache = context.cache.lock();
    let deadline = cache.fleets.get(&key).and_then(|fleet| cache.progress_deadline(fleet));
    Ok(deadline.filter(|deadline| *deadline > began).map(|deadline| until(deadline, context.ambient.now())))
}

pub async fn of_build(context: &Context, key: Key) -> Pass {
    write(context, &key, |cache, build: &GameServerBuild| {
        let status = cache.observe_build(build).status(cache.obstacle_of(build), context.ambient.now());
        (status != build.status).then(|| GameServerBuild { status, ..build.clone() })
    })
    .await
}

pub async fn of_autoscaler(context: &Context, key: Key) -> Pass {
    write(context, &key, |cache, autoscaler: &FleetAutoscaler| {
        let status = &cache.memory_of(autoscaler)?.status;
        (*status != autoscaler.status)
            .then(|| FleetAutoscaler { status: status.clone(), ..autoscaler.clone() })
    })
    .await
}

/// The first change is written after [`LAG`]. Those that follow it wait out a pause and share a write;
/// the slower the API, the longer the pause.
async fn write<K: Cached>(context: &Context, key: &Key, updated: impl Fn(&Cache, &K) -> Option<K>) -> Pass {
    let change = || {
        let mut cache = context.cache.lock();
        let old: Option<Arc<K>> = K::mirror(&mut cache).get(key).cloned();
        old.and_then(|old| Some((updated(&cache, &old)?, old)))
    };
    if change().is_none() {
        return Ok(None);
    }
    sleep(LAG).await;
    if let Some((new, old)) = change() {
        let began = Instant::now();
        context.change_status(&*old, &new).await?;
        sleep((began.elapsed() * 10).clamp(Duration::from_millis(50), Duration::from_secs(1))).await;
    }
    Ok(None)
}
