//! Lets an idle server's Pod be evicted without a window in which the server could be allocated.

use fleetyard_api::{Key, State, options};
use fleetyard_client::Failure;
use fleetyard_plan::lifecycle::{self, DRAINED};

use crate::context::Context;

/// A server that changes this often is asked about again later.
const ATTEMPTS: u32 = 5;

pub async fn release(context: &Context, key: &Key, is_dry_run: bool) -> Result<bool, Failure> {
    let known = context.cache.lock().servers.get(key).cloned();
    let Some(known) = known.filter(|server| {
        server.dev_address().is_none() && options::EVICT_WHEN_IDLE.of(&server.metadata) == Some(true)
    }) else {
        return Ok(true);
    };
    for _ in 0..ATTEMPTS {
        let Some(server) = context.refresh(&*known).await?.filter(|server| !server.is_finished()) else {
            return Ok(true);
        };
        let is_busy = server.is_busy()
            || known.is_forgotten_by(&server)
            || context.cache.lock().forgotten.contains_key(key);
        if is_busy || is_dry_run {
            return Ok(!is_busy);
        }
        match context
            .change(&server, &lifecycle::ended(&server, State::Shutdown, DRAINED, context.ambient.now()))
            .await
        {
            Err(failure) if failure.is_stale() => {}
            outcome => return outcome.map(|()| true),
        }
    }
    Ok(false)
}
