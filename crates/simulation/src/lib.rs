//! The real loops, allocator, gateway, sidecar and embedded API, on a paused clock with simulated nodes.
//!
//! All that happens follows from one seed, so a failure replays exactly. `cargo xtask simulate` runs
//! many seeds, or one with its writes shown.
#![cfg(test)]

mod archive;
mod backend;
mod cases;
mod checker;
mod clusters;
mod costs;
mod game;
mod link;
mod nodes;
mod peers;
mod recoveries;
mod refusals;
mod regions;
mod replica;
mod scenario;
mod seeds;
mod site;
mod stage;
mod store;
mod temper;
mod view;
