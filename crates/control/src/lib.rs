//! The controller: a cache of the API, the loops that act on it, and the allocator.
//!
//! Internal to Fleetyard. Loops gather what is known, ask `fleetyard-plan`, and write. So that a
//! run can be replayed, nothing here reads the system clock, iterates a hash map or selects at random.

mod activity;
mod allocator;
mod cache;
mod context;
mod controller;
mod effort;
mod events;
mod eviction;
mod loops;
mod queue;
mod recent;
mod runtime;
mod sessions;

pub use activity::{Activity, BuildActivity, BuildEvent};
pub use allocator::AllocationError;
pub use controller::{Controller, Settings, Snapshot};
pub use effort::{QueueLoad, Traffic};
pub use queue::Queue;
pub use recent::{Decision, Recent, Slot};
pub use runtime::{Runtime, RuntimeError};
