//! The two shapes of load.

use std::{cell::Cell, time::Duration};

use anyhow::Result;
use futures::future::try_join_all;
use tokio::time::{Instant, sleep_until};

pub const NO_LIMIT: Duration = Duration::MAX;

/// Makes `count` calls at random moments, `rate` a second on average, whether or not earlier ones
/// have been answered. Returns how long each took.
pub async fn open_loop(
    count: usize,
    rate: f64,
    call: impl AsyncFn(usize) -> Result<()>,
) -> Result<Vec<Duration>> {
    let (mut due, call) = (Instant::now(), &call);
    let calls = (0..count).map(|number| {
        due += Duration::from_secs_f64(-(1.0 - fastrand::f64()).ln() / rate);
        async move {
            // The timer is a millisecond coarse, so the clock starts when the call does.
            sleep_until(due).await;
            timed(call(number)).await
        }
    });
    try_join_all(calls).await
}

/// Sorts out the latencies of `N` kinds of call that took turns.
pub fn in_turns<const N: usize>(all: &[Duration]) -> [Vec<Duration>; N] {
    std::array::from_fn(|first| all[first..].iter().step_by(N).copied().collect())
}

#[derive(Default)]
pub struct Burst {
    /// Of the calls that succeeded.
    pub latencies: Vec<Duration>,
    pub failures: usize,
    pub took: Duration,
}

impl Burst {
    pub fn per_second(&self) -> f64 {
        self.latencies.len() as f64 / self.took.as_secs_f64()
    }

    pub fn add(&mut self, other: Self) {
        self.latencies.extend(other.latencies);
        self.failures += other.failures;
        self.took += other.took;
    }
}

/// Keeps `callers` calls under way until `count` have been made or `limit` has passed.
/// `call` gets the numbers of its caller and of the call.
pub async fn closed_loop(
    callers: usize,
    count: usize,
    limit: Duration,
    call: impl AsyncFn(usize, usize) -> Result<()>,
) -> Burst {
    let (next, began) = (Cell::new(0), Instant::now());
    let caller = async |caller: usize| {
        let mut outcomes = Vec::new();
        while next.get() < count && began.elapsed() < limit {
            outcomes.push(timed(call(caller, next.replace(next.get() + 1))).await);
        }
        outcomes
    };
    let outcomes = futures::future::join_all((0..callers).map(caller)).await;
    let latencies: Vec<_> = outcomes.iter().flatten().flatten().copied().collect();
    if let Some(error) = outcomes
        .iter()
        .flatten()
        .find_map(|outcome| outcome.as_ref().err())
    {
        eprintln!("the first failure: {error:#}");
    }
    Burst {
        failures: next.get() - latencies.len(),
        latencies,
        took: began.elapsed(),
    }
}

pub async fn timed<T>(work: impl Future<Output = Result<T>>) -> Result<Duration> {
    let began = Instant::now();
    work.await.map(|_| began.elapsed())
}
