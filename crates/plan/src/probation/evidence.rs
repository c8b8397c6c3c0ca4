//! Whether one template fails clearly more often than another.
//!
//! This is Robbins' mixture sequential probability ratio test. The evidence is how much likelier the failures
//! are at some higher rate than at the old one. If the rate has not risen, then by Ville's inequality the chance
//! that the evidence ever reaches [`DECISIVE`] is at most one in that many, however often it is looked at.

const DECISIVE: f64 = 200.0;
/// The higher rates lie at these fractions of the way from the old rate to 100%, and weigh alike.
const RISES: [f64; 4] = [0.05, 0.2, 0.5, 0.95];
/// Fewer failures can have one cause outside the build, however unlikely they look.
const FEWEST_FAILURES: u32 = 3;
/// A template whose first trials all fail is worse by this many, unless the old one failed about half of the time.
const FAILURES_IN_A_ROW: u32 = 5;
const OFTEN: f64 = 0.4;

const ENOUGH_TO_TELL: u32 = 20;
pub const ASSUMED_RATE: f64 = 0.1;
const LOWEST_RATE: f64 = 0.01;
/// A measured rate is taken at the top of its one-sided 95% confidence interval.
const CONFIDENCE: f64 = 1.645;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sample {
    pub trials: u32,
    pub failures: u32,
}

impl Sample {
    pub fn rate(self) -> f64 {
        f64::from(self.failures) / f64::from(self.trials.max(self.failures).max(1))
    }

    /// A few failures are telling too, so that a game which always exits with an error is known for that at once.
    pub fn is_telling(self) -> bool {
        self.trials >= ENOUGH_TO_TELL || self.failures >= FEWEST_FAILURES
    }

    pub fn is_clearly_worse_than(self, old: Self) -> bool {
        let has_only_failed = self.failures >= self.trials.max(FAILURES_IN_A_ROW);
        let is_new_to_fail = !old.is_telling() || old.rate() < OFTEN;
        (has_only_failed && is_new_to_fail)
            || (self.failures >= FEWEST_FAILURES && self.evidence_against(old) >= DECISIVE)
    }

    /// Whether the evidence leans that way at all.
    pub fn looks_worse_than(self, old: Self) -> bool {
        self.failures > 0 && self.evidence_against(old) > 1.0
    }

    fn evidence_against(self, old: Self) -> f64 {
        let old = old.highest_likely_rate();
        let (failures, successes) = (
            f64::from(self.failures),
            f64::from(self.trials.saturating_sub(self.failures)),
        );
        let ratio = |rise: f64| {
            (failures * (1.0 + rise * (1.0 - old) / old).ln() + successes * (1.0 - rise).ln()).exp()
        };
        RISES.map(ratio).iter().sum::<f64>() / RISES.len() as f64
    }

    /// This is Wilson's bound.
    fn highest_likely_rate(self) -> f64 {
        if !self.is_telling() {
            return ASSUMED_RATE;
        }
        let (rate, spread) = (
            self.rate(),
            CONFIDENCE.powi(2) / f64::from(self.trials.max(self.failures)),
        );
        let margin = (spread * rate * (1.0 - rate) + spread.powi(2) / 4.0).sqrt();
        ((rate + spread / 2.0 + margin) / (1.0 + spread)).clamp(LOWEST_RATE, 1.0)
    }
}
