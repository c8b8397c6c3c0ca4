//! The reconcile loops. Each pass looks at one object's present state, never at what woke it.

mod autoscaler;
mod build;
mod fleet;
mod outlook;
mod records;
mod server;
mod set;
mod status;

use std::time::Duration;

use fleetyard_api::{Fleet, FleetAutoscaler, GameServer, GameServerBuild, GameServerSet, Key};
use fleetyard_client::Failure;
use fleetyard_plan::ports::DrawError;
use jiff::Timestamp;

pub use self::{
    autoscaler::Memory,
    build::RightsCheck,
    outlook::Outlook,
    records::{LOG_READERS, Unrecorded},
};
use crate::{RuntimeError, cache::Cached, context::Context, queue::Revisit};

/// How many objects of one kind are worked on at once.
const CONCURRENCY: usize = 32;

#[derive(Debug, thiserror::Error)]
enum PassError {
    #[error(transparent)]
    Api(#[from] Failure),
    #[error(transparent)]
    Runtime(#[from] RuntimeError),
    #[error(transparent)]
    Ports(#[from] DrawError),
}

type Pass = Result<Revisit, PassError>;

/// Begins with a pass over everything, which finds whatever happened while nobody was looking.
pub async fn run(context: &Context) {
    let queues = &context.queues;
    let servers_and_instances = || [keys::<GameServer>(context), context.runtime.keys()].concat();
    let sets = || keys::<GameServerSet>(context);
    let fleets = || keys::<Fleet>(context);
    let autoscalers = || keys::<FleetAutoscaler>(context);
    let builds = || keys::<GameServerBuild>(context);
    tokio::join!(
        queues.builds.work("GameServerBuild", CONCURRENCY, builds, |key| build::pass(context, key)),
        queues
            .build_statuses
            .work("GameServerBuild", CONCURRENCY, builds, |key| status::of_build(context, key)),
        context
            .runtime
            .changes()
            .work("GameServer", CONCURRENCY, servers_and_instances, |key| server::pass(context, key)),
        // All at once, so that no number of silent webhooks holds up another Fleet.
        queues
            .autoscalers
            .work("FleetAutoscaler", usize::MAX, autoscalers, |key| autoscaler::pass(context, key)),
        queues.fleets.work("Fleet", CONCURRENCY, fleets, |key| fleet::pass(context, key)),
        queues.outlooks.work("Fleet", CONCURRENCY, fleets, |key| outlook::pass(context, key)),
        queues.records.work("Fleet", CONCURRENCY, fleets, |key| records::pass(context, key)),
        queues.sets.work("GameServerSet", CONCURRENCY, sets, |key| set::pass(context, key)),
        queues.set_statuses.work("GameServerSet", CONCURRENCY, sets, |key| status::of_set(context, key)),
        queues.fleet_statuses.work("Fleet", CONCURRENCY, fleets, |key| status::of_fleet(context, key)),
        queues
            .autoscaler_statuses
            .work("FleetAutoscaler", CONCURRENCY, Vec::new, |key| status::of_autoscaler(context, key)),
    );
}

fn keys<K: Cached>(context: &Context) -> Vec<Key> {
    K::mirror(&mut context.cache.lock()).iter().map(|(key, _)| key.clone()).collect()
}

fn until(time: Timestamp, now: Timestamp) -> Duration {
    Duration::try_from(time.duration_since(now)).unwrap_or_default()
}
