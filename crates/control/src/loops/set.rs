//! Starts and ends the servers of one GameServerSet.

use std::sync::Arc;

use fleetyard_api::{Fleet, GameServer, GameServerSet, Key, Meta, State};
use fleetyard_client::Failure;
use fleetyard_plan::{
    Mode,
    lifecycle::{self, DRAINED, SCALED_DOWN},
    set::{self, Observation},
};
use futures::future::join_all;
use tokio::time::Instant;

use super::{Pass, PassError, until};
use crate::{cache::Cache, context::Context};

const CREATIONS_AT_ONCE: u32 = 16;

pub async fn pass(context: &Context, key: Key) -> Pass {
    let now = context.ambient.now();
    let (set, plan) = {
        let cache = context.cache.lock();
        let Some(set) = cache.sets.get(&key).cloned() else { return Ok(None) };
        let (members, loads) = (cache.members(&set), &cache.candidates);
        // A set whose Fleet is gone or going is about to be collected.
        let is_orphan = set.controller::<Fleet>().is_some()
            && cache.fleet_of(&set).is_none_or(|fleet| fleet.is_deleting());
        let mode = if is_orphan { Mode::Drain } else { cache.mode };
        let build = cache.fleet_of(&set).and_then(|fleet| cache.build_of(fleet));
        if cache.fleet_of(&set).is_some_and(|fleet| cache.is_frozen(fleet)) {
            return Ok(None);
        }
        let mut plan = set::plan(&Observation {
            build: build.map(|build| &build.status),
            set: &set,
            members,
            intended: intended(&cache, &set),
            is_one_machine: context.runtime.port_sharing() == fleetyard_plan::ports::Sharing::Exclusive,
            loads,
            mode,
            now,
        });
        plan.retire.retain(|server| !cache.forgotten.contains_key(&server.key()));
        (set, plan)
    };

    let (created, retired, marked) = tokio::join!(
        create(context, &set, plan.create),
        retire(context, &set, &plan.retire),
        mark_overflow(context, &set, &plan.mark_overflow),
    );
    let mut cache = context.cache.lock();
    // A name that was taken unseen is no obstacle: the next pass draws another.
    let is_name_taken = matches!(&created, Err(PassError::Api(failure)) if failure.code() == Some(409));
    let refusal = created.as_ref().err().filter(|_| !is_name_taken).map(ToString::to_string);
    if cache.note_refusal(&set, refusal.clone()) {
        cache.wake_set(&key, context);
        refusal.into_iter().for_each(|refusal| context.events.warn(&*set, "FailedCreate", refusal));
    }
    created.and(retired).and(marked)?;
    Ok(plan.wake_at.map(|time| until(time, now)))
}

/// The replicas that the set's Fleet will give it next.
fn intended(cache: &Cache, set: &GameServerSet) -> u32 {
    let Some(fleet) = cache.fleet_of(set) else { return set.spec.replicas };
    let rollout = cache.rollout(fleet);
    rollout
        .old
        .iter()
        .find(|(old, _)| old.uid() == set.uid())
        .map_or(rollout.active_target, |(_, target)| *target)
}

/// Creates in waves, and stops at the first wave with a failure.
async fn create(context: &Context, set: &GameServerSet, count: u32) -> Result<(), PassError> {
    let (mut created, began) = (0, Instant::now());
    let mut outcome = Ok(());
    // After a refusal, one attempt is enough to learn whether it still holds.
    let was_refused = context.cache.lock().members(set).starts.refusal.is_some();
    while created < count && outcome.is_ok() {
        let most = if was_refused { created.max(1) } else { count };
        let wave = most.min(count - created).min(CREATIONS_AT_ONCE);
        for result in join_all((0..wave).map(|_| create_one(context, set))).await {
            created += u32::from(result.is_ok());
            outcome = outcome.and(result);
        }
    }
    if count > 0 {
        let mut cache = context.cache.lock();
        let fleet = cache.fleet_of(set).map_or_else(|| set.key().sibling(""), |fleet| fleet.key());
        cache.ledger.created(fleet, outcome.is_ok(), began.elapsed());
    }
    if created > 0 {
        context.events.note(set, "SuccessfulCreate", format!("Created {created} game server(s)"));
    }
    outcome
}

async fn create_one(context: &Context, set: &GameServerSet) -> Result<(), PassError> {
    let is_taken = |name: &str| {
        let (key, cache) = (Key::new(set.namespace(), name), context.cache.lock());
        cache.servers.get(&key).is_some() || cache.ports.is_owner(&key)
    };
    let name = context.ambient.generate_name(&format!("{}-", set.name()), is_taken);
    let mut server = set::new_member(set, name, context.features);
    let key = server.key();
    let _booking = Booking { context, key: &key };
    if server.dev_address().is_none() {
        let mut cache = context.cache.lock();
        server.spec.ports =
            cache.ports.assign(&key, &server.spec.ports, |port| context.runtime.is_port_free(port))?;
    }
    context.create(&server).await.map_err(|mut failure| {
        // The name is new each time, and the same refusal must not look like news.
        if let Failure::Refused(refusal) = &mut failure {
            refusal.message = refusal.message.replace(server.name(), &format!("{}-*", set.name()));
        }
        failure.into()
    })
}

/// However a creation ends, the ports that stay booked are those of the server in the cache.
struct Booking<'a> {
    context: &'a Context,
    key: &'a Key,
}

impl Drop for Booking<'_> {
    fn drop(&mut self) {
        self.context.cache.lock().book_ports(self.key);
    }
}

/// Each write carries the version that was seen idle, so it loses against an allocation.
async fn retire(
    context: &Context,
    set: &GameServerSet,
    servers: &[Arc<GameServer>],
) -> Result<(), PassError> {
    let now = context.ambient.now();
    let outcomes = join_all(servers.iter().map(|server| async move {
        let reason =
            if context.cache.lock().members(set).is_displaced(&server.key()) { DRAINED } else { SCALED_DOWN };
        context.change(&**server, &lifecycle::ended(server, State::Shutdown, reason, now)).await
    }))
    .await;
    let retired = outcomes.iter().filter(|outcome| outcome.is_ok()).count();
    if retired > 0 {
        context.events.note(set, "SuccessfulDelete", format!("Removed {retired} game server(s)"));
    }
    Ok(outcomes.into_iter().collect::<Result<(), _>>()?)
}

async fn mark_overflow(
    context: &Context,
    set: &GameServerSet,
    servers: &[Arc<GameServer>],
) -> Result<(), PassError> {
    for (server, marks) in servers.iter().zip(set.spec.allocation_overflow.iter().cycle()) {
        let mut next = GameServer::clone(server);
        marks.apply_to(&mut next.metadata);
        context.change(&**server, &next).await?;
    }
    Ok(())
}
