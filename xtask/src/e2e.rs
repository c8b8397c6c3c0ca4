//! The end-to-end test program, for running where cargo cannot: inside a sandbox.

use std::{env, process::Command};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::shell::{Run, cargo};

pub struct Tests {
    program: String,
    names: Vec<String>,
}

impl Tests {
    pub fn build() -> Result<Self> {
        let listing = cargo("test --locked --test e2e --no-run --message-format json").read()?;
        let messages = listing
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let mut built = messages.filter(|message| message["target"]["name"] == "e2e");
        let program = built.find_map(|message| Some(message["executable"].as_str()?.to_owned()));
        let program = program.context("cargo built no test program")?;
        let listed = Command::new(&program)
            .args(["--list", "--format=terse"])
            .read()?;
        let names = listed
            .lines()
            .filter_map(|line| Some(line.strip_suffix(": test")?.to_owned()))
            .collect();
        Ok(Self { program, names })
    }

    /// `wrapper` takes the test program as its next argument.
    pub fn run(
        &self,
        mut wrapper: Command,
        options: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let names: Vec<_> = self.names.iter().filter(|name| is_wanted(name)).collect();
        if names.is_empty() {
            return Ok(());
        }
        wrapper
            .arg(&self.program)
            .args(options.split_whitespace())
            .arg("--exact")
            .args(names);
        wrapper
            .env("FLEETYARD_TEST_XTASK", env::current_exe()?)
            .run()
    }
}
