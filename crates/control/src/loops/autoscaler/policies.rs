//! Consults an autoscaler's policies, gathering what each needs to know.

use fleetyard_api::{
    BasicPolicy, CapacityPolicy, Fleet, FleetAutoscaler, FleetStatus, Measure, PolicyType, SetSpec,
    State,
};
use fleetyard_plan::{
    autoscale::{self, FleetCapacity, PolicyError, Sizing},
    order, rollout,
    sizing::ScalingOptions,
};
use fleetyard_policies::{HostError, Hosts};

use crate::{context::Context, view::View};

#[derive(Debug, thiserror::Error)]
pub enum ConsultError {
    #[error(transparent)]
    Policy(#[from] PolicyError),
    #[error(transparent)]
    Host(#[from] HostError),
}

pub struct Answer<'a> {
    pub name: String,
    pub policy: &'a BasicPolicy,
    pub sizing: Sizing,
}

/// Returns the first answer, or the last error. With no policy in force there is neither.
pub async fn consult<'a>(
    context: &Context,
    autoscaler: &'a FleetAutoscaler,
    fleet: &Fleet,
    hosts: &mut Hosts,
) -> Result<Option<Answer<'a>>, ConsultError> {
    let can_sleep = ScalingOptions::of(&autoscaler.metadata)
        .sleep_after
        .is_some();
    let mut last_error = None;
    for (name, policy) in autoscale::applicable(&autoscaler.spec.policy, context.clock.now()) {
        match ask(context, policy, fleet, hosts).await {
            Ok(sizing) if policy.kind == PolicyType::Buffer => {
                return Ok(Some(Answer {
                    name,
                    policy,
                    sizing,
                }));
            }
            Ok(sizing) => {
                let sizing =
                    autoscale::with_sleep(sizing, &context.view().demand(fleet), can_sleep);
                return Ok(Some(Answer {
                    name,
                    policy,
                    sizing,
                }));
            }
            Err(error) => last_error = Some(error),
        }
    }
    last_error.map_or(Ok(None), Err)
}

async fn ask(
    context: &Context,
    policy: &BasicPolicy,
    fleet: &Fleet,
    hosts: &mut Hosts,
) -> Result<Sizing, ConsultError> {
    // A webhook or plug-in knows nothing of waiting requests, so it is shown their servers as Allocated.
    let status = || {
        let view = context.view();
        let status = view.summary(fleet);
        FleetStatus {
            allocated_replicas: status.allocated_replicas + view.demand(fleet).waiting,
            ..status
        }
    };
    let advice = match policy {
        BasicPolicy {
            kind: PolicyType::Webhook,
            webhook: Some(endpoint),
            ..
        } => hosts.ask_webhook(endpoint, fleet, &status()).await?,
        BasicPolicy {
            kind: PolicyType::Wasm,
            wasm: Some(plugin),
            ..
        } => hosts.ask_plugin(plugin, fleet, &status()).await?,
        _ => return Ok(calculate(&context.view(), policy, fleet)?),
    };
    Ok(Sizing::new(
        advice.unwrap_or(fleet.spec.replicas).into(),
        false,
    ))
}

fn calculate(view: &View<'_>, policy: &BasicPolicy, fleet: &Fleet) -> Result<Sizing, PolicyError> {
    match policy {
        BasicPolicy {
            kind: PolicyType::Buffer,
            buffer: Some(buffer),
            ..
        } => autoscale::keep_buffer(buffer, &view.demand(fleet)),
        BasicPolicy {
            kind: PolicyType::Counter,
            counter: Some(policy),
            ..
        } => keep_room(view, fleet, policy, Measure::Counter),
        BasicPolicy {
            kind: PolicyType::List,
            list: Some(policy),
            ..
        } => keep_room(view, fleet, policy, Measure::List),
        other => Err(PolicyError::NoSettings(other.kind)),
    }
}

fn keep_room(
    view: &View<'_>,
    fleet: &Fleet,
    policy: &CapacityPolicy,
    measure: Measure,
) -> Result<Sizing, PolicyError> {
    let key = &policy.key;
    let spec = &fleet.spec.template.spec;
    let template = measure
        .read(key, &spec.counters, &spec.lists)
        .ok_or_else(|| PolicyError::NoSuchKey(key.clone()))?;
    let status = view.summary(fleet);
    let totals = if measure == Measure::Counter {
        &status.counters
    } else {
        &status.lists
    };
    let capacity = FleetCapacity {
        replicas: status.replicas,
        totals: totals.get(key).copied().unwrap_or_default(),
        template,
    };

    let first_to_go = || {
        let index = view.index();
        let removable = State::ALL
            .iter()
            .filter(|state| **state != State::Shutdown && !state.is_busy());
        let servers = removable.flat_map(|state| {
            index
                .sets_of(fleet)
                .flat_map(|set| index.members(set).in_state(*state))
        });
        let order = rollout::active_spec(fleet, &SetSpec::default(), 0);
        order::first_to_go(servers, usize::MAX, &order, |node| {
            view.core.allocator.candidates().servers_on(node)
        })
        .iter()
        .filter_map(|server| measure.read(key, &server.status.counters, &server.status.lists))
        .collect()
    };
    let sizing = autoscale::keep_room(policy, &capacity, first_to_go)?;
    Ok(autoscale::with_waiting(
        sizing,
        policy,
        template,
        &view.demand(fleet),
    ))
}
