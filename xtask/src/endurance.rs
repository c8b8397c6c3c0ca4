//! The runs that are too long for CI.

use std::fs;

use anyhow::{Context, Result};
use clap::Subcommand;

use crate::{
    shell::{Run, cargo, command},
    tools,
};

/// What cargo-fuzz would pass, less the sanitizer, which needs a nightly compiler.
const COVERAGE: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";
const CORPUS: &str = "target/fuzz-corpus";

#[derive(Subcommand)]
pub enum Task {
    /// Run the simulation on one seed after another
    Simulate {
        #[arg(long, default_value_t = 10)]
        minutes: u32,
        /// Start here [default: at random]
        #[arg(long, value_name = "N")]
        first_seed: Option<u64>,
        /// Replay just this one, and print all that happens in it
        #[arg(long, value_name = "N", conflicts_with_all = ["minutes", "first_seed"])]
        seed: Option<u64>,
    },
    /// Kill Fleetyard 200 times under load, and see that a long churn leaves nothing growing
    Soak {
        #[arg(long, default_value_t = 30)]
        minutes: u32,
    },
    /// Fuzz the parsers with libFuzzer. Needs a C++ compiler
    Fuzz {
        #[arg(long, default_value_t = 10)]
        minutes: u32,
    },
}

pub fn run(task: Task) -> Result<()> {
    match task {
        Task::Simulate {
            minutes,
            first_seed,
            seed,
        } => {
            let settings = [
                ("MINUTES", Some(minutes.into())),
                ("FIRST_SEED", first_seed),
                ("SEED", seed),
            ];
            let given = settings.into_iter().filter_map(|(name, value)| {
                Some((format!("FLEETYARD_{name}"), value?.to_string()))
            });
            cargo("test --locked --profile checked --package fleetyard-simulation -- --ignored --nocapture")
                .envs(given)
                .run()
        }
        Task::Soak { minutes } => {
            tools::install_from_debian(tools::FOR_HISTORY)?;
            cargo("test --locked --test e2e -- --include-ignored --nocapture machine::soak:: kill_9_after_kill_9")
                .envs([("FLEETYARD_TEST_KILLS", "200".into()), ("FLEETYARD_TEST_MINUTES", minutes.to_string())])
                .run()
        }
        Task::Fuzz { minutes } => {
            // With a target named, build scripts are left without the coverage hooks.
            let version = command("rustc -vV").read()?;
            let host = version
                .lines()
                .find_map(|line| line.strip_prefix("host: "))
                .context("rustc named no host")?;
            fs::create_dir_all(CORPUS)?;
            cargo(&format!("run --locked --package fleetyard-fuzz --features libfuzzer-sys --target {host} --target-dir target/fuzz"))
                .args(["--", CORPUS, "crates/fuzz/seeds", "examples", "-timeout=10", "-artifact_prefix=target/"])
                .arg(format!("-max_total_time={}", minutes * 60))
                .env("RUSTFLAGS", COVERAGE)
                .run()
        }
    }
}
