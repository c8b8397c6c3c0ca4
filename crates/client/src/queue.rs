//! A work queue of keys: each is held once, worked on by one pass at a time, and retried with back-off.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    fmt::Display,
    time::Duration,
};

use fleetyard_api::Key;
use futures::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use parking_lot::Mutex;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use tokio::{
    sync::Notify,
    time::{Instant, sleep_until},
};

use crate::Backoff;

const RETRY: Backoff = Backoff::new(Duration::from_millis(5), Duration::from_secs(5));
/// With its spread, this keeps a key that is refused to under one attempt a second.
const COOL_DOWN: Backoff = Backoff::new(Duration::from_millis(2500), Duration::from_secs(5));
/// Conflicts are routine. Only a key that keeps failing is worth a warning.
const WARN_AFTER: u32 = 6;

/// Keys that are pushed while nobody works the queue are dropped, so a standby's queues stay empty.
#[derive(Default)]
pub struct Queue {
    inbox: Mutex<Option<Inbox>>,
    arrived: Notify,
    load: Mutex<QueueLoad>,
}

#[derive(Default)]
struct Inbox {
    waiting: VecDeque<(Key, Instant)>,
    /// Keys that are waiting, or that must go round again after their current pass.
    wanted: BTreeSet<Key>,
    running: BTreeSet<Key>,
}

/// How much work a queue has, and has done.
#[derive(Clone)]
pub struct QueueLoad {
    pub depth: usize,
    pub passes: u64,
    pub retries: u64,
    pub seconds_waiting: Histogram,
    pub seconds_working: Histogram,
}

impl Default for QueueLoad {
    fn default() -> Self {
        Self {
            depth: 0,
            passes: 0,
            retries: 0,
            seconds_waiting: short_seconds(),
            seconds_working: short_seconds(),
        }
    }
}

/// Returns a histogram with buckets from 1 ms to 16 s.
pub fn short_seconds() -> Histogram {
    Histogram::new(exponential_buckets(0.001, 2.0, 15))
}

/// What a pass asks for: nothing, or another pass after a while.
pub type Revisit = Option<Duration>;

/// Why a pass failed.
pub trait PassFailure: Display {
    /// If the next attempt would most likely fail as this one did, and at someone else's cost: how long
    /// they asked to be left alone. No push cuts the pause short then. `failures` came before this one.
    fn cool_down(&self, failures: u32) -> Option<Duration>;
}

/// A key whose last pass failed.
struct Failing {
    retry: Backoff,
    cool_down: Backoff,
    not_before: Instant,
}

impl Failing {
    fn new() -> Self {
        Self {
            retry: RETRY,
            cool_down: COOL_DOWN,
            not_before: Instant::now(),
        }
    }

    fn next_pause(&mut self, failure: &impl PassFailure) -> Duration {
        let asked = failure.cool_down(self.retry.failures());
        let routine = self.retry.next_spread_pause();
        let Some(asked) = asked else { return routine };
        let pause = asked.max(self.cool_down.next_spread_pause());
        self.not_before = Instant::now() + pause;
        pause
    }
}

impl Queue {
    pub fn push(&self, key: &Key) {
        if let Some(inbox) = &mut *self.inbox.lock()
            && inbox.wanted.insert(key.clone())
            && !inbox.running.contains(key)
        {
            inbox.waiting.push_back((key.clone(), Instant::now()));
            self.arrived.notify_one();
        }
    }

    /// Works the queue until dropped. `initial` is read once no push can be missed.
    pub async fn work<'a, E: PassFailure>(
        &self,
        name: &str,
        concurrency: usize,
        initial: &(dyn Fn() -> Vec<Key> + Sync),
        pass: &(dyn Fn(Key) -> BoxFuture<'a, Result<Revisit, E>> + Sync),
    ) {
        *self.inbox.lock() = Some(Inbox::default());
        let _close = Close(self);
        initial().iter().for_each(|key| self.push(key));

        let mut passes = FuturesUnordered::new();
        let mut timers = Timers::default();
        let mut failing = BTreeMap::<Key, Failing>::new();
        loop {
            while passes.len() < concurrency
                && let Some(key) = self.begin()
            {
                // Its timer is still set, and brings it back.
                if failing
                    .get(&key)
                    .is_some_and(|failing| Instant::now() < failing.not_before)
                {
                    self.finish(key);
                    continue;
                }
                timers.cancel(&key);
                let began = Instant::now();
                passes.push(pass(key.clone()).map(move |outcome| (key, outcome, began)));
            }
            tokio::select! {
                biased;
                Some((key, outcome, began)) = passes.next() => {
                    self.count_pass(began, outcome.is_err());
                    if outcome.is_ok() {
                        failing.remove(&key);
                    }
                    let revisit = outcome.unwrap_or_else(|error| {
                        let failing = failing.entry(key.clone()).or_insert_with(Failing::new);
                        if failing.retry.failures() % 60 == WARN_AFTER {
                            tracing::warn!("{name} {key}: {error}");
                        }
                        Some(failing.next_pause(&error))
                    });
                    if let Some(delay) = revisit {
                        timers.set(key.clone(), delay);
                    }
                    self.finish(key);
                }
                key = timers.next() => self.push(&key),
                () = self.arrived.notified() => {}
            }
        }
    }

    pub fn load(&self) -> QueueLoad {
        let depth = self
            .inbox
            .lock()
            .as_ref()
            .map_or(0, |inbox| inbox.waiting.len());
        QueueLoad {
            depth,
            ..self.load.lock().clone()
        }
    }

    fn count_pass(&self, began: Instant, has_failed: bool) {
        let mut load = self.load.lock();
        load.passes += 1;
        load.retries += u64::from(has_failed);
        load.seconds_working.observe(began.elapsed().as_secs_f64());
    }

    fn begin(&self) -> Option<Key> {
        let mut inbox = self.inbox.lock();
        let inbox = inbox.as_mut()?;
        let (key, since) = inbox.waiting.pop_front()?;
        self.load
            .lock()
            .seconds_waiting
            .observe(since.elapsed().as_secs_f64());
        inbox.wanted.remove(&key);
        inbox.running.insert(key.clone());
        Some(key)
    }

    fn finish(&self, key: Key) {
        if let Some(inbox) = &mut *self.inbox.lock() {
            inbox.running.remove(&key);
            if inbox.wanted.contains(&key) {
                inbox.waiting.push_back((key, Instant::now()));
            }
        }
    }
}

struct Close<'a>(&'a Queue);

impl Drop for Close<'_> {
    fn drop(&mut self) {
        *self.0.inbox.lock() = None;
    }
}

/// Keeps at most one timer for each key.
#[derive(Default)]
struct Timers {
    by_key: BTreeMap<Key, Instant>,
    by_time: BTreeSet<(Instant, Key)>,
}

impl Timers {
    fn set(&mut self, key: Key, delay: Duration) {
        let due = Instant::now() + delay.min(Duration::from_hours(24));
        self.by_key.insert(key.clone(), due);
        self.by_time.insert((due, key));
    }

    fn cancel(&mut self, key: &Key) {
        if let Some(due) = self.by_key.remove(key) {
            self.by_time.remove(&(due, key.clone()));
        }
    }

    async fn next(&mut self) -> Key {
        let Some((due, key)) = self.by_time.first().cloned() else {
            return std::future::pending().await;
        };
        sleep_until(due).await;
        self.cancel(&key);
        key
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{sleep, timeout};

    use super::*;

    impl PassFailure for &str {
        fn cool_down(&self, _: u32) -> Option<Duration> {
            (*self == "refused").then_some(Duration::ZERO)
        }
    }

    #[tokio::test(start_paused = true)]
    async fn no_push_cuts_short_the_pause_after_a_refusal() {
        let (queue, passes) = (Queue::default(), Mutex::new(0));
        let pass = |_| {
            *passes.lock() += 1;
            std::future::ready(Err("refused")).boxed()
        };
        let pester = async {
            for _ in 0..6000 {
                queue.push(&Key::default());
                sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::select! { () = queue.work("test", 4, &Vec::new, &pass) => {} () = pester => {} }
        assert!(
            (12..=26).contains(&*passes.lock()),
            "{passes:?} in a minute"
        );
    }

    #[tokio::test(start_paused = true)]
    async fn pushes_during_a_pass_fold_into_one_more_and_failures_back_off() {
        let (queue, began, passes) = (Queue::default(), Instant::now(), Mutex::new(Vec::new()));
        let pass = |key| {
            let (queue, passes) = (&queue, &passes);
            passes.lock().push(began.elapsed().as_millis());
            async move {
                let number = passes.lock().len();
                if number == 1 {
                    (0..3).for_each(|_| queue.push(&key));
                    sleep(Duration::from_millis(100)).await;
                }
                if (2..5).contains(&number) {
                    Err("failed")
                } else {
                    Ok(None)
                }
            }
            .boxed()
        };
        timeout(
            Duration::from_secs(60),
            queue.work("test", 4, &|| vec![Key::default()], &pass),
        )
        .await
        .unwrap_err();
        let passes = passes.lock().clone();
        assert_eq!((&passes[..2], passes.len()), (&[0, 100][..], 5));
        for (pair, longest) in passes[1..].windows(2).zip([5, 10, 20]) {
            assert!(
                (longest / 2..=longest + 1).contains(&(pair[1] - pair[0])),
                "{passes:?}"
            );
        }

        queue.push(&Key::default());
        assert!(queue.inbox.lock().is_none());
    }
}
