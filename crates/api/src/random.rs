//! Randomness, passed in so that a run can be replayed exactly. None of it is fit for secrets.

use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;

/// Clones draw from one sequence.
#[derive(Clone)]
pub struct Random(Arc<Mutex<Rng>>);

impl Random {
    pub fn system() -> Self {
        Self::seeded(fastrand::u64(..))
    }

    pub fn seeded(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(Rng::with_seed(seed))))
    }

    /// Returns an independent stream of random numbers.
    pub fn rng(&self) -> Rng {
        self.0.lock().fork()
    }

    pub fn uid(&self) -> String {
        uuid::Builder::from_random_bytes(self.rng().u128(..).to_le_bytes())
            .into_uuid()
            .to_string()
    }

    /// What Kubernetes makes of a `generateName`: at most 63 characters, the last five random.
    /// So few that a thousand names hold a pair once in thirty times, and must be checked.
    pub fn generate_name(&self, prefix: &str, is_taken: impl Fn(&str) -> bool) -> String {
        const NO_WORDS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
        let mut rng = self.rng();
        loop {
            let suffix = (0..5).map(|_| char::from(NO_WORDS[rng.usize(..NO_WORDS.len())]));
            let name: String = prefix.chars().take(58).chain(suffix).collect();
            if !is_taken(&name) {
                return name;
            }
        }
    }
}
