//! Carries out the next step of one GameServer's life.

use std::time::Duration;

use fleetyard_api::{GameServer, GameServerSet, Key, Meta, State};
use fleetyard_plan::{
    instance::Hindrance,
    lifecycle::{self, Observation, PORT_TAKEN, Step},
    ports::DrawError,
};

use tokio::time::Instant;

use super::{Pass, PassError, records, until};
use crate::{RuntimeError, allocator, context::Context};

const TURN: Duration = Duration::from_secs(3);

pub async fn pass(context: &Context, key: Key) -> Pass {
    let (server, forgotten, launched, mode) = {
        let mut cache = context.cache.lock();
        // What the runtime knows may have made it usable.
        allocator::offer(context, &mut cache, &key);
        (
            cache.servers.get(&key).cloned(),
            cache.forgotten.get(&key).cloned(),
            cache.launched.contains(&key),
            cache.mode,
        )
    };
    let (server, now) = (server.as_deref(), context.ambient.now());
    if let Some((known, stored)) = forgotten.zip(server) {
        context.change(stored, &known.reinstated_on(stored, |_| true)).await?;
        context.cache.lock().forgotten.remove(&key);
        return Ok(None);
    }
    let decide = |instance: &Option<_>| {
        lifecycle::next_step(&Observation { server, instance: instance.as_ref(), launched, mode, now })
    };

    let mut instance = context.runtime.observe(&key);
    let mut step = decide(&instance);
    if matches!(step, Step::Conclude(_)) {
        instance = context.runtime.confirm(&key).await?;
        step = decide(&instance);
    }
    if let Some(server) = server.filter(|_| step != Step::Start) {
        context.cache.lock().note_hindrance(
            server,
            instance.as_ref().and_then(|instance| instance.hindrance.clone()),
            context,
        );
    }
    let lacks_room =
        instance.as_ref().is_some_and(|instance| matches!(instance.hindrance, Some(Hindrance::NoRoom(_))));
    let owner = instance.as_ref().map_or("", |instance| &instance.owner);

    match (step, server) {
        (Step::RestUntil(time), _) => return Ok(Some(until(time, now))),
        (Step::Stop, _) => context.runtime.stop(&key, owner).await?,
        (Step::Protect(is_protected), _) => context.runtime.protect(&key, is_protected).await?,
        (Step::StopStray, _) => {
            if context.api.get::<GameServer>(&key).await?.is_none_or(|server| server.uid() != owner) {
                context.runtime.stop(&key, owner).await?;
            }
        }
        (Step::AssignPorts, Some(server)) => assign_ports(context, server).await?,
        (Step::Start, Some(server)) => return start(context, server).await,
        (Step::Write(mut next) | Step::Conclude(mut next), Some(server)) => {
            // Kubernetes notes who wrote each field, which slows every write, until it is given this
            // empty entry. The notes are for server-side apply, and nobody applies a set's servers.
            if server.state() == State::Starting && server.controller::<GameServerSet>().is_some() {
                next.metadata.managed_fields = Some(vec![Default::default()]);
            }
            context.change(server, &next).await?
        }
        (Step::Delete, Some(server)) => {
            records::note_failure(context, server).await;
            context.delete(server).await?;
        }
        (Step::Rest, Some(server)) if lacks_room => return make_way(context, server).await,
        (Step::Rest, _) | (_, None) => {}
    }
    Ok(None)
}

/// Two leaders, or one whose write landed late, can draw the same port. The server that is left
/// waiting for it gives way to a new one.
async fn make_way(context: &Context, server: &GameServer) -> Pass {
    let is_replaceable = server.state().is_pending() && server.controller::<GameServerSet>().is_some();
    if is_replaceable
        && context.cache.lock().ports.is_overbooked(&server.spec.ports, context.runtime.node_count())
    {
        context
            .change(server, &lifecycle::ended(server, State::Shutdown, PORT_TAKEN, context.ambient.now()))
            .await?;
    }
    Ok(is_replaceable.then_some(Duration::from_secs(10)))
}

async fn assign_ports(context: &Context, server: &GameServer) -> Result<(), PassError> {
    let key = server.key();
    let assigned = {
        let mut cache = context.cache.lock();
        // A booking for a server that has left the cache would never be released.
        if cache.servers.get(&key).is_none_or(|held| held.revision() != server.revision()) {
            return Ok(());
        }
        cache.ports.assign(&key, &server.spec.ports, |port| context.runtime.is_port_free(port))
    };
    match assigned {
        Ok(ports) => {
            let mut next = lifecycle::in_state(server, State::Creating);
            next.spec.ports = ports;
            Ok(context.change(server, &next).await?)
        }
        Err(error @ DrawError::UnknownRange(_)) => fail(context, server, &error.to_string()).await,
        Err(error @ DrawError::Exhausted(_)) => {
            context.events.warn(server, "PortAllocation", error.to_string());
            Err(error.into())
        }
    }
}

/// What keeps one server from starting mostly keeps its siblings too, so one at a time finds out whether
/// it still does. Returns how long this one must wait.
fn take_turn(context: &Context, set: &Key) -> Option<Duration> {
    let (mut cache, now) = (context.cache.lock(), Instant::now());
    let next = cache.start_turns.get_mut(set)?;
    if *next <= now {
        *next = now + TURN;
        return None;
    }
    // By chance, so that a server with a fault of its own does not take every turn.
    Some(*next - now + TURN.mul_f64(context.ambient.rng().f64() / 2.0))
}

async fn start(context: &Context, server: &GameServer) -> Pass {
    let set = server.controller::<GameServerSet>().map(|owner| server.key().sibling(&owner.name));
    if let Some(wait) = set.as_ref().and_then(|set| take_turn(context, set)) {
        return Ok(Some(wait));
    }
    let outcome = context.runtime.start(server).await;
    if let Some(set) = set {
        let mut cache = context.cache.lock();
        if matches!(outcome, Err(RuntimeError::Passing(_) | RuntimeError::Api(_)))
            && cache.sets.get(&set).is_some()
        {
            cache.start_turns.insert(set, Instant::now() + TURN);
        } else {
            cache.start_turns.remove(&set);
        }
    }
    match outcome {
        Ok(()) => {
            let (key, mut cache) = (server.key(), context.cache.lock());
            if cache
                .servers
                .get(&key)
                .is_some_and(|held| held.uid() == server.uid() && held.state() == server.state())
            {
                cache.launched.insert(key);
            }
            Ok(None)
        }
        Err(RuntimeError::Refused(reason)) => fail(context, server, &reason).await.map(|()| None),
        Err(RuntimeError::Preparing(progress)) => {
            context.cache.lock().note_hindrance(server, Some(Hindrance::Stuck(progress)), context);
            Ok(Some(Duration::from_millis(250)))
        }
        Err(passing) => {
            context.events.warn(server, "Creating", passing.to_string());
            let hindrance =
                if matches!(passing, RuntimeError::NoRoom(_)) { Hindrance::NoRoom } else { Hindrance::Stuck };
            context.cache.lock().note_hindrance(server, Some(hindrance(passing.to_string())), context);
            Err(passing.into())
        }
    }
}

async fn fail(context: &Context, server: &GameServer, reason: &str) -> Result<(), PassError> {
    Ok(context.change(server, &lifecycle::ended(server, State::Error, reason, context.ambient.now())).await?)
}
