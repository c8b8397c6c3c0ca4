//! Development tasks: `cargo xtask --help`.

mod cluster;
mod dist;
mod endurance;
mod generate;
mod shell;
mod tools;

use anyhow::Result;
use clap::Parser;

use crate::shell::{Run, cargo, command};

const NODE_GAME: &str = "crates/fleetyard/tests/e2e/clients/node";

/// Development tasks. Each installs what it needs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Check formatting and generated files, and lint every language in the repository
    Lint,
    /// Bring the CRDs and the plain-YAML install up to date
    Generate,
    /// Build the static dist/fleetyard and its image, dist/fleetyard-image.tar
    Dist,
    /// Test against kubectl, curl and Agones' SDK for Node.js
    TestClients,
    /// Test on a full disk and under a clock that jumps. Needs root
    TestFaults,
    /// Test on a real Kubernetes cluster, which is made and removed. Needs root
    TestCluster,
    /// A real Kubernetes cluster, sealed in a network namespace. Needs root
    #[command(subcommand)]
    Cluster(cluster::Task),
    #[command(flatten)]
    Endurance(endurance::Task),
}

fn main() -> Result<()> {
    let task = Task::parse();
    std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))?;
    match task {
        Task::Lint => lint(),
        Task::Generate => generate::write(),
        Task::Dist => dist::build(dist::Profile::Release),
        Task::TestClients => {
            tools::install(tools::CLIENTS)?;
            install_node_packages()?;
            cargo("test --locked --test e2e -- --ignored clients::").run()
        }
        Task::TestFaults => {
            tools::install_from_debian("libfaketime mount")?;
            cargo("test --locked --test e2e -- --ignored machine::faults::").run()
        }
        Task::Endurance(task) => endurance::run(task),
        Task::TestCluster => cluster::test_from_scratch(),
        Task::Cluster(task) => cluster::run(task),
    }
}

fn lint() -> Result<()> {
    cargo("fmt --all --check").run()?;
    // A directory of its own, so that it does not lock out a build that runs beside it.
    cargo("clippy --locked --workspace --all-targets --target-dir target/lint -- -D warnings").run()?;
    tools::install(tools::CLIENTS)?;
    command("shellcheck .ci/run").run()?;
    command("helm lint --strict --quiet --kube-version 1.34 charts/fleetyard").run()?;
    generate::check()?;
    install_node_packages()?;
    command("npm exec -- eslint --max-warnings 0 .").current_dir(NODE_GAME).run()
}

fn install_node_packages() -> Result<()> {
    if !tools::is_on_path("npm") {
        tools::install(tools::NODE)?;
    }
    command("npm install --no-package-lock --no-audit --no-fund --loglevel error")
        .current_dir(NODE_GAME)
        .run()
}
