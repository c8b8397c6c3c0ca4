//! The wall clock and randomness, passed in so that a run can be replayed exactly.

use std::sync::Arc;

use fastrand::Rng;
use jiff::Timestamp;
use parking_lot::Mutex;

#[derive(Clone)]
pub struct Ambient {
    clock: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    random: Arc<Mutex<Rng>>,
}

impl Ambient {
    pub fn system() -> Self {
        Self::new(Timestamp::now, fastrand::u64(..))
    }

    pub fn new(clock: impl Fn() -> Timestamp + Send + Sync + 'static, seed: u64) -> Self {
        Self { clock: Arc::new(clock), random: Arc::new(Mutex::new(Rng::with_seed(seed))) }
    }

    pub fn now(&self) -> Timestamp {
        (self.clock)()
    }

    /// An independent stream of random numbers. Not for secrets.
    pub fn rng(&self) -> Rng {
        self.random.lock().fork()
    }

    pub fn uid(&self) -> String {
        uuid::Builder::from_random_bytes(self.rng().u128(..).to_le_bytes()).into_uuid().to_string()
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
