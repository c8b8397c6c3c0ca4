//! Keeps the Fleet of one GameServerBuild in line with it.

use std::{sync::Arc, time::Duration};

use fleetyard_api::{Fleet, GameServerBuild, Key, Meta, State};
use fleetyard_plan::build;
use tokio::time::Instant;

use super::{Pass, PassError};
use crate::context::Context;

const RIGHTS_ARE_CHECKED_EVERY: Duration = Duration::from_secs(10);

/// What was last found out about a build's service account.
pub struct RightsCheck {
    pub missing: Option<String>,
    at: Instant,
}

pub async fn pass(context: &Context, key: Key) -> Pass {
    let began = Instant::now();
    let Some(build) = context.cache.lock().builds.get(&key).filter(|build| !build.is_deleting()).cloned()
    else {
        return Ok(None);
    };
    let outcome = keep_fleet(context, &build).await;
    context
        .cache
        .lock()
        .note_build(&key, |activity| activity.pass_seconds.observe(began.elapsed().as_secs_f64()));
    outcome?;
    check_rights(context, &build).await
}

async fn keep_fleet(context: &Context, build: &GameServerBuild) -> Result<(), PassError> {
    let (found, replicas, is_current) = {
        let mut cache = context.cache.lock();
        let found: Option<Arc<Fleet>> = cache.fleets.get(&build.key()).cloned();
        let is_current = found.as_ref().is_some_and(|fleet| cache.has_template_of(fleet, build));
        let wanted = cache.build_size(build);
        let own = found.as_ref().filter(|fleet| cache.build_of(fleet).is_some());
        let replicas = own.map_or(wanted, |fleet| cache.settle_on(fleet, wanted, context));
        (found, replicas, is_current)
    };
    let Some(fleet) = found else {
        // The cache can show the Fleet being collected before it shows that the build was deleted.
        if context.refresh(build).await?.is_some_and(|now| now.revision() == build.revision()) {
            context.create(&build::new_fleet(build, replicas)).await.inspect_err(|failure| {
                context.events.warn(build, "FailedCreate", format!("Cannot create its Fleet: {failure}"));
            })?;
        }
        return Ok(());
    };
    let is_ours = fleet.controller::<GameServerBuild>().is_some_and(|owner| owner.uid == build.uid());
    if is_ours && !fleet.is_deleting() && (!is_current || fleet.spec.replicas != replicas) {
        let mut next = Fleet::clone(&fleet);
        next.spec.replicas = replicas;
        if !is_current {
            next.spec.template = build.server_template();
        }
        context.change(&*fleet, &next).await?;
    }
    Ok(())
}

/// Thundernetes' games need no rights, so their accounts often have none. That shows only as servers
/// that stay pending, and is looked into only while there are some.
async fn check_rights(context: &Context, build: &GameServerBuild) -> Pass {
    let key = build.key();
    {
        let cache = context.cache.lock();
        let last = cache.rights_checks.get(&key);
        let is_waiting =
            cache.observe_build(build).count(|state| state.is_pending() || state == State::Error) > 0;
        if !is_waiting && last.is_none_or(|last| last.missing.is_none()) {
            return Ok(None);
        }
        if let Some(wait) = last.and_then(|last| RIGHTS_ARE_CHECKED_EVERY.checked_sub(last.at.elapsed())) {
            return Ok(Some(wait + Duration::from_millis(1)));
        }
    }
    let named =
        build.spec.template.spec.iter().flat_map(|pod| [&pod.service_account_name, &pod.service_account]);
    let account = named.flatten().find(|name| !name.is_empty()).map(String::as_str);
    let missing = context.runtime.missing_rights(&key.namespace, account).await?;
    let mut cache = context.cache.lock();
    if cache.builds.get(&key).is_some() {
        cache.rights_checks.insert(key.clone(), RightsCheck { missing, at: Instant::now() });
        context.queues.build_statuses.push(&key);
    }
    Ok(Some(RIGHTS_ARE_CHECKED_EVERY))
}
