//! Game servers as processes on this machine.
//!
//! Internal to Fleetyard. Each server gets a sidecar process, which is the game's parent and
//! outlives the controller. [`ProcessRuntime`] is the controller's side and [`Game`] the sidecar's;
//! they share only a [`Launch`] and the files of a [`ServerDirectory`].

mod directory;
mod environment;
mod game;
mod launch;
mod log;
mod process;
mod runtime;
mod site;

pub use directory::ServerDirectory;
pub use environment::expand;
pub use game::Game;
pub use launch::{Launch, Programs, User};
pub use runtime::{ProcessRuntime, Settings};
pub use site::Machine;

/// The signal that tells a sidecar to stop its game. It is not SIGTERM, so that a `pkill fleetyard`
/// meant for the controller ends no match.
pub const STOP_SIGNAL: rustix::process::Signal = rustix::process::Signal::USR1;
