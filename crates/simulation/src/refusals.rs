//! Counts the calls that the API refuses, which must die down for each object.

use std::collections::BTreeMap;

use tokio::time::Instant;

/// This allows for a first wave of creations, and for the quick retries with which a back-off begins.
const BURST: u64 = 24;

/// For each client and object, the refusals since the last call that passed.
#[derive(Default)]
pub struct Refusals(BTreeMap<String, Streak>);

struct Streak {
    since: Instant,
    count: u64,
}

impl Refusals {
    /// Returns the length of the streak, or a complaint if that is over a burst and one call a second.
    pub fn refused(&mut self, subject: &str) -> Result<u64, String> {
        let Streak { since, count } = self.0.entry(subject.into()).or_insert(Streak {
            since: Instant::now(),
            count: 0,
        });
        *count += 1;
        let seconds = since.elapsed().as_secs();
        if *count <= BURST + seconds {
            Ok(*count)
        } else {
            Err(format!(
                "{subject} was refused {count} times in {seconds} s"
            ))
        }
    }

    pub fn passed(&mut self, subject: &str) {
        self.0.remove(subject);
    }
}

#[tokio::test(start_paused = true)]
async fn two_calls_a_second_are_too_many_and_one_is_not() {
    for (milliseconds, is_polite) in [(1000, true), (500, false)] {
        let mut refusals = Refusals::default();
        let mut verdicts = Vec::new();
        for _ in 0..100 {
            verdicts.push(refusals.refused("arena"));
            tokio::time::sleep(std::time::Duration::from_millis(milliseconds)).await;
        }
        assert_eq!(verdicts.iter().all(Result::is_ok), is_polite);
    }
}
