//! The `fleetyard` program: the command line, and the wiring of everything else.

mod cluster;
mod commands;
mod connection;
mod example_game;
mod failures;
mod gates;
mod machine;
mod manifests;
mod matchmakers;
mod output;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use tokio::runtime::Builder;

use crate::commands::{allocate, apply, check, delete, describe, down, get, logs, rollout, scale, sdk, up};

/// Keeps dedicated game servers warm, hands them to a matchmaker, and never ends a match in play.
#[derive(Parser)]
#[command(name = "fleetyard", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run Fleetyard on this machine, in the foreground
    Up(up::Arguments),
    /// Stop Fleetyard and its servers, once their matches have ended
    Down(down::Arguments),
    /// Create or update the objects in manifests
    Apply(apply::Arguments),
    /// Find the mistakes in manifests, with nothing running
    Check(check::Arguments),
    /// Show Fleets, game servers and other objects
    Get(get::Arguments),
    /// Show one object in full, with its Events and its failed servers
    Describe(describe::Arguments),
    /// Take a Ready server and print its address
    Allocate(allocate::Arguments),
    /// Set the number of servers in a Fleet
    Scale(scale::Arguments),
    /// Follow, pause, resume or undo the change of a Fleet's template
    #[command(subcommand)]
    Rollout(rollout::Command),
    /// Delete objects. This ends their matches
    Delete(delete::Arguments),
    /// Print a game server's output, or the last lines of one that has failed
    Logs(logs::Arguments),
    /// Serve the SDK to a game that you run yourself
    Sdk(sdk::Arguments),
    /// Run the example game, which takes text commands over UDP and TCP
    ExampleGame(example_game::Arguments),
    /// Run the controller in a Kubernetes cluster, as the Helm chart does
    Controller(Box<cluster::Arguments>),
    #[command(hide = true)]
    Sidecar(cluster::sidecar::Arguments),
    #[command(hide = true)]
    GsdkSidecar(cluster::sidecar::Identity),
    #[command(hide = true)]
    AwaitGsdkConfig,
    #[command(hide = true)]
    ProcessSidecar(machine::sidecar::Arguments),
}

fn main() -> ExitCode {
    match run(Cli::parse().command) {
        Ok(code) => code,
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::tell(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> Result<ExitCode> {
    // There are as many sidecars as servers, and each makes do with one thread.
    let is_server = matches!(command, Command::Up(_) | Command::Down(_) | Command::Controller(_));
    let runtime = if is_server { Builder::new_multi_thread() } else { Builder::new_current_thread() }
        .enable_all()
        .build()?;
    output::start_logging();
    runtime.block_on(async {
        match command {
            Command::Up(arguments) => Box::pin(up::run(arguments)).await,
            Command::Down(arguments) => Box::pin(down::run(arguments)).await,
            Command::Apply(arguments) => apply::run(arguments).await,
            Command::Check(arguments) => check::run(&arguments),
            Command::Get(arguments) => get::run(arguments).await,
            Command::Describe(arguments) => describe::run(arguments).await,
            Command::Rollout(command) => rollout::run(command).await,
            Command::Allocate(arguments) => allocate::run(arguments).await,
            Command::Scale(arguments) => scale::run(arguments).await,
            Command::Delete(arguments) => delete::run(arguments).await,
            Command::Logs(arguments) => logs::run(arguments).await,
            Command::Sdk(arguments) => Box::pin(sdk::run(arguments)).await,
            Command::ExampleGame(arguments) => return example_game::run(arguments).await,
            Command::Controller(arguments) => Box::pin(cluster::run(*arguments)).await,
            Command::Sidecar(arguments) => Box::pin(cluster::sidecar::run(arguments)).await,
            Command::GsdkSidecar(identity) => Box::pin(cluster::gsdk_sidecar::run(identity)).await,
            Command::AwaitGsdkConfig => cluster::gsdk_sidecar::await_config().await,
            Command::ProcessSidecar(_) => Box::pin(machine::sidecar::run()).await,
        }
        .map(|()| ExitCode::SUCCESS)
    })
}
