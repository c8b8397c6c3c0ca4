//! Coins, a small game for a few browser tabs, with all that a studio would put around it.

mod backend;
mod field;
mod game;
mod launch;

use anyhow::Result;
use clap::{Args, Subcommand};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    /// The port of the page. 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 8443)]
    port: u16,
    #[command(subcommand)]
    part: Option<Part>,
}

#[derive(Subcommand)]
enum Part {
    /// Run only the game's server, as a Fleet does
    Game(game::Arguments),
    /// Run only the page and its backend, for a Fleetyard that is running
    Backend(backend::Arguments),
}

pub async fn run(arguments: Arguments) -> Result<()> {
    match arguments.part {
        None => launch::run(arguments.port).await,
        Some(Part::Game(arguments)) => game::run(arguments).await,
        Some(Part::Backend(arguments)) => backend::run(arguments).await,
    }
}
