//! Counts the periods in which the game sent no ping.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

pub struct Health {
    rules: fleetyard_api::Health,
    pinged: AtomicBool,
}

impl Health {
    pub fn new(rules: fleetyard_api::Health) -> Self {
        Self {
            rules,
            pinged: AtomicBool::new(false),
        }
    }

    pub fn ping(&self) {
        self.pinged.store(true, Ordering::Relaxed);
    }

    /// Resolves, with the reason, once too many periods in a row have been silent.
    ///
    /// Periods are counted rather than time measured, so a machine that was frozen costs the game one.
    pub async fn failure(&self) -> String {
        let fleetyard_api::Health {
            disabled,
            period_seconds,
            failure_threshold,
            ..
        } = self.rules;
        if disabled {
            return std::future::pending().await;
        }
        let mut silent = 0;
        self.pinged.store(false, Ordering::Relaxed);
        while silent < failure_threshold.max(1) {
            tokio::time::sleep(Duration::from_secs(
                period_seconds.max(1).unsigned_abs().into(),
            ))
            .await;
            silent = if self.pinged.swap(false, Ordering::Relaxed) {
                0
            } else {
                silent + 1
            };
        }
        format!("the game sent no health ping for {silent} period(s) of {period_seconds} s")
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{Instant, sleep};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_ping_resets_the_count() {
        let health = Health::new(fleetyard_api::Health {
            period_seconds: 5,
            failure_threshold: 3,
            ..Default::default()
        });
        let began = Instant::now();
        let ping_late = async {
            sleep(Duration::from_secs(14)).await;
            health.ping();
        };
        tokio::join!(health.failure(), ping_late);
        assert_eq!(began.elapsed(), Duration::from_secs(30));
    }
}
