//! Sets a Fleet's replicas from its autoscaler's policy.
//!
//! The policy is consulted on its interval. A Buffer that is in force also follows every change of
//! the Fleet's servers at once. Any other is consulted early when requests wait or the Fleet sleeps.

mod policies;
mod wasm;

use std::{sync::Arc, time::Duration};

use fleetyard_api::{AutoscalerStatus, BufferPolicy, Fleet, FleetAutoscaler, Key, Meta, PolicyType, State};
use fleetyard_client::{Backoff, Failure};
use fleetyard_plan::{autoscale::Sizing, demand::Demand};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use tokio::time::Instant;

use self::policies::Advisers;
use super::Pass;
use crate::{cache::Cache, context::Context};

const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
const RETRY: Backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(3));

/// What is remembered of an autoscaler while its spec stays the same.
#[derive(Clone)]
pub struct Memory {
    pub generation: Option<i64>,
    /// What its status should say.
    pub status: AutoscalerStatus,
    /// The policy that last answered, if that was a Buffer.
    pub buffer: Option<BufferPolicy>,
    next_consultation: Instant,
    /// When the policy was last consulted, and the [`urgency`] then.
    consulted: Option<(Instant, Urgency)>,
    retry: Backoff,
    advisers: Advisers,
    /// The last warning, which is not repeated.
    complaint: Option<String>,
}

#[derive(Debug, thiserror::Error)]
enum Obstacle {
    #[error("there is no Fleet {0:?}")]
    NoFleet(String),
    #[error("the FleetAutoscaler {0:?} already scales this Fleet")]
    Rival(String),
    #[error("the Fleet is sized by its GameServerBuild")]
    Build,
    /// Clients match on this text.
    #[error("Error calculating desired fleet size on FleetAutoscaler {0}: {1}")]
    Policy(String, policies::Fault),
}

pub async fn pass(context: &Context, key: Key) -> Pass {
    let (autoscaler, mut memory, fleet) = {
        let cache = context.cache.lock();
        let Some(autoscaler) = cache.autoscalers.get(&key).filter(|found| !found.is_deleting()) else {
            return Ok(None);
        };
        (
            autoscaler.clone(),
            cache.memory_of(autoscaler).cloned().unwrap_or_else(|| Memory::new(autoscaler)),
            find_fleet(&cache, autoscaler),
        )
    };
    let sized = match fleet {
        Ok(fleet) if fleet.is_deleting() => return Ok(None),
        Ok(fleet) => size(context, &autoscaler, &fleet, &mut memory).await.map(|sizing| (fleet, sizing)),
        Err(obstacle) => {
            memory.next_consultation = Instant::now();
            Err(obstacle)
        }
    };
    match sized {
        Ok((fleet, Some(sizing))) => apply(context, &autoscaler, &fleet, sizing, &mut memory).await?,
        Ok((_, None)) => {}
        Err(obstacle) => memory.complain(context, &autoscaler, &obstacle),
    }
    memory.status.observed_generation = memory.generation;

    let wait = Some(memory.next_consultation.duration_since(Instant::now())).filter(|wait| !wait.is_zero());
    let mut cache = context.cache.lock();
    if cache.autoscalers.get(&key).is_some() {
        cache.remember_autoscaler(&autoscaler, memory, context);
    }
    Ok(Some(wait.unwrap_or(autoscaler.spec.interval())))
}

fn find_fleet(cache: &Cache, autoscaler: &FleetAutoscaler) -> Result<Arc<Fleet>, Obstacle> {
    let key = autoscaler.key().sibling(&autoscaler.spec.fleet_name);
    let fleet = cache.fleets.get(&key).ok_or_else(|| Obstacle::NoFleet(key.name.to_string()))?;
    match cache.autoscaler_of(&key).filter(|owner| owner.uid() != autoscaler.uid()) {
        Some(rival) => Err(Obstacle::Rival(rival.name().into())),
        None if cache.build_of(fleet).is_some() => Err(Obstacle::Build),
        None => Ok(fleet.clone()),
    }
}

/// The servers that requests wait for, and the size of the Fleet if it sleeps.
type Urgency = (u32, Option<u32>);

fn urgency(demand: &Demand) -> Urgency {
    (demand.waiting, demand.is_asleep.then(|| demand.bare()))
}

/// `None` between consultations, unless a Buffer is in force.
async fn size(
    context: &Context,
    autoscaler: &FleetAutoscaler,
    fleet: &Fleet,
    memory: &mut Memory,
) -> Result<Option<Sizing>, Obstacle> {
    let urgency = urgency(&context.cache.lock().demand(fleet));
    if let Some((time, _)) = memory.consulted.filter(|(_, then)| *then != urgency && memory.buffer.is_none())
    {
        memory.next_consultation = memory.next_consultation.min(time + SHORTEST_INTERVAL);
    }
    if Instant::now() < memory.next_consultation {
        return Ok(memory.buffer.as_ref().and_then(|buffer| context.cache.lock().buffer_size(fleet, buffer)));
    }
    memory.consulted = Some((Instant::now(), urgency));
    let consulted = policies::consult(context, autoscaler, fleet, &mut memory.advisers).await;
    let pause = if consulted.is_ok() { Duration::MAX } else { memory.retry.next_pause() };
    memory.next_consultation = Instant::now() + pause.min(autoscaler.spec.interval());
    memory.buffer = None;

    let answer = consulted.map_err(|fault| Obstacle::Policy(autoscaler.name().into(), fault))?;
    memory.retry.reset();
    let name = answer.as_ref().map(|answer| answer.name.clone()).unwrap_or_default();
    if name.starts_with("Chain") && name != memory.status.last_applied_policy {
        context.events.note(autoscaler, "ChainPolicy", format!("Now following {name}"));
    }
    memory.status.last_applied_policy = name;
    memory.buffer = answer
        .as_ref()
        .filter(|answer| answer.policy.kind == PolicyType::Buffer)
        .and_then(|answer| answer.policy.buffer.clone());
    // Outside its schedule, an autoscaler leaves the Fleet as it is.
    Ok(Some(answer.map_or(Sizing { replicas: fleet.spec.replicas, limited: false }, |answer| answer.sizing)))
}

async fn apply(
    context: &Context,
    autoscaler: &FleetAutoscaler,
    fleet: &Fleet,
    sizing: Sizing,
    memory: &mut Memory,
) -> Result<(), Failure> {
    let to = context.cache.lock().settle_on(fleet, sizing.replicas, context);
    let (name, from, status) = (fleet.name(), fleet.spec.replicas, &mut memory.status);
    if to != from {
        // A slow webhook's answer must not be lost to the status writes that came meanwhile.
        let latest = context.cache.lock().fleets.get(&fleet.key()).cloned();
        let latest = latest
            .as_deref()
            .filter(|latest| latest.uid() == fleet.uid() && latest.spec == fleet.spec)
            .unwrap_or(fleet);
        let mut next = latest.clone();
        next.spec.replicas = to;
        context.change(latest, &next).await.inspect_err(|failure| {
            if !failure.is_stale() {
                context.events.warn(autoscaler, "AutoScalingFleetError", failure.to_string());
            }
        })?;
        context.events.note(
            autoscaler,
            "AutoScalingFleet",
            format!("Scaled Fleet {name} from {from} to {to}"),
        );
        // The API keeps whole seconds, and this must compare equal to what it keeps.
        status.last_scale_time = Timestamp::from_second(context.ambient.now().as_second()).ok().map(Time);
    }
    if sizing.limited && !status.scaling_limited {
        context.events.warn(
            autoscaler,
            "ScalingLimited",
            format!("Scaling Fleet {name} was limited to {to} replicas"),
        );
    }
    status.current_replicas = context.cache.lock().count_in(fleet, |state| state != State::Shutdown);
    (status.desired_replicas, status.able_to_scale, status.scaling_limited) = (to, true, sizing.limited);
    memory.complaint = None;
    Ok(())
}

impl Memory {
    fn new(autoscaler: &FleetAutoscaler) -> Self {
        Self {
            generation: autoscaler.metadata.generation,
            status: autoscaler.status.clone(),
            buffer: None,
            next_consultation: Instant::now(),
            consulted: None,
            retry: RETRY,
            advisers: Advisers::default(),
            complaint: None,
        }
    }

    fn complain(&mut self, context: &Context, autoscaler: &FleetAutoscaler, obstacle: &Obstacle) {
        self.status = AutoscalerStatus {
            last_scale_time: self.status.last_scale_time.take(),
            ..AutoscalerStatus::default()
        };
        if self.complaint.replace(obstacle.to_string()) != self.complaint {
            let reason =
                if matches!(obstacle, Obstacle::NoFleet(_)) { "FailedGetFleet" } else { "FleetAutoscaler" };
            context.events.warn(autoscaler, reason, obstacle.to_string());
        }
    }
}
