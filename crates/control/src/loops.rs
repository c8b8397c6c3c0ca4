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
use fleetyard_client::{Failure, together};
use fleetyard_plan::ports::DrawError;
use futures::{FutureExt, future::BoxFuture};
use jiff::Timestamp;

pub use self::{
    autoscaler::Memory,
    build::RightsCheck,
    outlook::Outlook,
    records::{LOG_READERS, Unrecorded},
};
use crate::{
    Queue, RuntimeError,
    cache::Cached,
    context::Context,
    queue::{Revisit, Setback},
};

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

impl Setback for PassError {
    fn rebuff(&self, failures: u32) -> Option<Duration> {
        /// A connection that breaks once or twice is no outage.
        const MISHAPS: u32 = 3;
        match self {
            Self::Api(failure) if failure.code() == Some(409) => None,
            Self::Api(failure @ Failure::Refused(_)) if !failure.is_stale() => Some(failure.retry_after()),
            Self::Api(failure) | Self::Runtime(RuntimeError::Api(failure))
                if !failure.retry_after().is_zero() =>
            {
                Some(failure.retry_after())
            }
            Self::Api(_) | Self::Runtime(RuntimeError::Passing(_) | RuntimeError::Api(_)) => {
                (failures >= MISHAPS).then_some(Duration::ZERO)
            }
            Self::Runtime(_) | Self::Ports(_) => None,
        }
    }
}

type Pass = Result<Revisit, PassError>;

/// Begins with a pass over everything, which finds whatever happened while nobody was looking.
pub async fn run(context: &Context) {
    let queues = &context.queues;
    let servers_and_instances = || [keys::<GameServer>(context), context.runtime.keys()].concat();
    let autoscalers = || keys::<FleetAutoscaler>(context);
    together([
        work::<GameServerBuild, _>(context, &queues.builds, build::pass),
        work::<GameServerBuild, _>(context, &queues.build_statuses, status::of_build),
        context
            .runtime
            .changes()
            .work("GameServer", CONCURRENCY, servers_and_instances, |key| server::pass(context, key))
            .boxed(),
        // All at once, so that no number of silent webhooks holds up another Fleet.
        queues
            .autoscalers
            .work("FleetAutoscaler", usize::MAX, autoscalers, |key| autoscaler::pass(context, key))
            .boxed(),
        work::<Fleet, _>(context, &queues.fleets, fleet::pass),
        work::<Fleet, _>(context, &queues.outlooks, outlook::pass),
        work::<Fleet, _>(context, &queues.records, records::pass),
        work::<GameServerSet, _>(context, &queues.sets, set::pass),
        work::<GameServerSet, _>(context, &queues.set_statuses, status::of_set),
        work::<Fleet, _>(context, &queues.fleet_statuses, status::of_fleet),
        queues
            .autoscaler_statuses
            .work("FleetAutoscaler", CONCURRENCY, Vec::new, |key| status::of_autoscaler(context, key))
            .boxed(),
    ])
    .await
}

/// The usual loop over the objects of kind `K`.
fn work<'a, K: Cached, F: Future<Output = Pass> + Send + 'a>(
    context: &'a Context,
    queue: &'a Queue,
    pass: fn(&'a Context, Key) -> F,
) -> BoxFuture<'a, ()> {
    queue.work(K::KIND, CONCURRENCY, || keys::<K>(context), move |key| pass(context, key)).boxed()
}

fn keys<K: Cached>(context: &Context) -> Vec<Key> {
    K::mirror(&mut context.cache.lock()).iter().map(|(key, _)| key.clone()).collect()
}

fn until(time: Timestamp, now: Timestamp) -> Duration {
    Duration::try_from(time.duration_since(now)).unwrap_or_default()
}
