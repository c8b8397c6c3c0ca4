//! What was measured, and the table of it.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

/// Both must be 0 in every run.
pub const GIVEN_TWICE: &str = "Servers given twice";
pub const MISCOUNTED: &str = "Seats miscounted";

/// One run's figures, in the order in which they were taken.
#[derive(Default, Serialize, Deserialize)]
pub struct Figures(Vec<(String, f64)>);

impl Figures {
    pub fn note(&mut self, name: &str, value: f64) -> f64 {
        eprintln!("{name}: {}", rounded(value));
        self.0.push((name.into(), value));
        value
    }

    /// Notes p50 and p99, and returns p50, in milliseconds.
    pub fn latency(&mut self, name: &str, samples: &[Duration]) -> f64 {
        let samples: Vec<_> = samples
            .iter()
            .map(|took| took.as_secs_f64() * 1000.0)
            .collect();
        let p50 = self.note(&format!("{name}, p50, ms"), percentile(&samples, 50));
        self.note(&format!("{name}, p99, ms"), percentile(&samples, 99));
        p50
    }
}

/// By nearest rank.
pub fn percentile(samples: &[f64], percent: usize) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted
        .get((sorted.len() * percent).div_ceil(100).saturating_sub(1))
        .copied()
        .unwrap_or(f64::NAN)
}

/// Every run of every contender. It prints as a Markdown table of medians and ranges.
#[derive(Default)]
pub struct Report {
    contenders: Vec<String>,
    rows: Vec<String>,
    runs: Vec<(String, Figures)>,
}

impl Report {
    pub fn add(&mut self, contender: &str, figures: Figures) {
        let enlist = |list: &mut Vec<String>, name: &str| {
            list.extend((!list.iter().any(|known| known == name)).then(|| name.to_owned()));
        };
        enlist(&mut self.contenders, contender);
        figures
            .0
            .iter()
            .for_each(|(name, _)| enlist(&mut self.rows, name));
        self.runs.push((contender.into(), figures));
    }

    pub fn is_sound(&self) -> bool {
        let mut all = self.runs.iter().flat_map(|(_, figures)| &figures.0);
        all.all(|(name, value)| {
            ![GIVEN_TWICE, MISCOUNTED].contains(&name.as_str()) || *value == 0.0
        })
    }

    fn cell(&self, contender: &str, row: &str) -> String {
        let own = self
            .runs
            .iter()
            .filter(|(name, _)| name == contender)
            .flat_map(|(_, figures)| &figures.0);
        let values: Vec<_> = own
            .filter(|(name, _)| name == row)
            .map(|(_, value)| *value)
            .collect();
        match [0, 50, 100].map(|percent| rounded(percentile(&values, percent))) {
            _ if values.is_empty() => String::new(),
            [least, median, most] if least == most => median,
            [least, median, most] => format!("{median} ({least}-{most})"),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "| | {} |\n|---|{}",
            self.contenders.join(" | "),
            "---|".repeat(self.contenders.len())
        )?;
        for row in &self.rows {
            let cells: Vec<_> = self
                .contenders
                .iter()
                .map(|contender| self.cell(contender, row))
                .collect();
            writeln!(f, "| {row} | {} |", cells.join(" | "))?;
        }
        Ok(())
    }
}

/// To three digits, or to a whole number.
fn rounded(value: f64) -> String {
    let decimals = match value.abs() {
        size if size >= 100.0 || size.fract() == 0.0 => 0,
        size if size >= 10.0 => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}
