use std::time::Duration;

/// Pauses that double up to a limit.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    first: Duration,
    longest: Duration,
    failures: u32,
}

impl Backoff {
    pub const fn new(first: Duration, longest: Duration) -> Self {
        Self {
            first,
            longest,
            failures: 0,
        }
    }

    /// Counts a failure, and returns how long to pause after it.
    pub fn next_pause(&mut self) -> Duration {
        let pause = self
            .first
            .saturating_mul(1 << self.failures.min(20))
            .min(self.longest);
        self.failures = self.failures.saturating_add(1);
        pause
    }

    /// Returns between half of the next pause and all of it, so that those who failed together do not return together.
    pub fn next_spread_pause(&mut self) -> Duration {
        self.next_pause().mul_f64(0.5 + fastrand::f64() / 2.0)
    }

    pub async fn pause(&mut self) {
        tokio::time::sleep(self.next_pause()).await;
    }

    /// A spread pause, on top of the one that the API asked for.
    pub async fn pause_after(&mut self, retry_after: Duration) {
        tokio::time::sleep(retry_after + self.next_spread_pause()).await;
    }

    pub fn failures(&self) -> u32 {
        self.failures
    }

    pub fn reset(&mut self) {
        self.failures = 0;
    }
}
