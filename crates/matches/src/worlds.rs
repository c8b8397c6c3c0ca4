//! The routes of worlds: what they read, and what they answer.

pub mod bodies;
pub mod routes;

use std::time::Duration;

use fleetyard_api::WorldState;
use fleetyard_control::Order;
use serde::{Deserialize, Serialize};

use self::bodies::NewWorld;

/// Each can be repeated, whatever became of it the first time.
#[derive(Clone, Serialize, Deserialize)]
pub enum WorldAction {
    Put {
        name: String,
        body: NewWorld,
    },
    Read {
        name: String,
    },
    List {
        after: String,
        limit: u32,
        fleet: Option<String>,
        state: Option<WorldState>,
    },
    Join {
        name: String,
        players: Vec<String>,
        wait: Duration,
    },
    Order {
        name: String,
        order: Order,
        wait: Duration,
    },
}
