//! Writes the statuses that sum up other objects. The leader decides from what it has in memory, not from these.

use std::time::Duration;

use fleetyard_api::{Fleet, GameServerSet, Key};
use fleetyard_client::Failure;
use fleetyard_plan::rollup;
use tokio::time::{Instant, sleep};

use super::{Pass, until};
use crate::{context::Context, index::Indexed, view::View};

/// Lets the answer to an allocation get through the API server ahead of the statuses that it changes.
const LAG: Duration = Duration::from_millis(10);

pub async fn of_set(context: &Context, key: Key) -> Pass {
    update(context, &key, |view, set: &GameServerSet| {
        let status = rollup::set_status(set, view.index().members(set), view.now);
        (status != set.status).then(|| GameServerSet {
            status,
            ..set.clone()
        })
    })
    .await
}

pub async fn of_fleet(context: &Context, key: Key) -> Pass {
    let began = context.clock.now();
    context.update_index(|index| index.review(&key, began));
    update(context, &key, |view, fleet: &Fleet| {
        let mut status = view.summary(fleet);
        status.conditions.extend(view.progress(fleet).conditions());
        status.rollout = Some(view.index().rollout_of(fleet).clone());
        status.observed_generation = fleet.metadata.generation;
        (status != fleet.status).then(|| Fleet {
            status,
            ..fleet.clone()
        })
    })
    .await?;
    let view = context.view();
    let Some(fleet) = view.index().fleets.get(&key) else {
        return Ok(None);
    };
    let changes = [
        view.progress(fleet).deadline(),
        view.index().next_review(fleet, began),
    ];
    let next = changes
        .into_iter()
        .flatten()
        .filter(|time| *time > began)
        .min();
    Ok(next.map(|time| until(time, view.now)))
}

/// `updated` returns the object with the status that it should have, unless it has that.
pub async fn update<K: Indexed>(
    context: &Context,
    key: &Key,
    updated: impl Fn(&View<'_>, &K) -> Option<K>,
) -> Pass {
    let pending = || {
        let mut view = context.view();
        let old = K::mirror(&mut view.core.index).get(key)?.clone();
        updated(&view, &old).map(|new| (old, new))
    };
    write_status(pending, |(old, new)| async move {
        context.change_status(&*old, &new).await
    })
    .await
}

/// Has `write` store what is `pending`, if anything is, at a pace that spares the API.
///
/// The first change is written after [`LAG`]. Those that follow it wait out a pause and share a write.
/// The slower the API is, the longer is the pause.
pub async fn write_status<T, F>(pending: impl Fn() -> Option<T>, write: impl FnOnce(T) -> F) -> Pass
where
    F: Future<Output = Result<(), Failure>>,
{
    if pending().is_none() {
        return Ok(None);
    }
    sleep(LAG).await;
    if let Some(change) = pending() {
        let began = Instant::now();
        write(change).await?;
        sleep((began.elapsed() * 10).clamp(Duration::from_millis(50), Duration::from_secs(1)))
            .await;
    }
    Ok(None)
}
