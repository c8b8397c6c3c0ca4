//! The rules of Coins: steer your disc to the coin before the others do. The first with ten coins wins.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

/// The field is one unit wide and high.
const SPEED_PER_SECOND: f32 = 0.55;
const REACH: f32 = 0.045;
const COINS_TO_WIN: u32 = 10;

type Point = [f32; 2];

#[derive(Serialize)]
pub struct Field {
    coin: Point,
    players: BTreeMap<String, Disc>,
    winner: Option<String>,
}

#[derive(Serialize)]
struct Disc {
    at: Point,
    score: u32,
    /// Where the player wants to go.
    #[serde(skip)]
    goal: Point,
    /// A player who comes back can be here twice for a moment.
    #[serde(skip)]
    connections: u32,
}

impl Field {
    pub fn new() -> Self {
        Self {
            coin: anywhere(),
            players: BTreeMap::new(),
            winner: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.players.is_empty()
    }

    /// Returns the winner and the scores, once there is a winner.
    pub fn result(&self) -> Option<Value> {
        let winner = self.winner.as_ref()?;
        let scores = self
            .players
            .iter()
            .map(|(player, disc)| (player, disc.score));
        Some(json!({"winner": winner, "scores": Value::from_iter(scores)}))
    }

    pub fn join(&mut self, player: &str) {
        let at = anywhere();
        let new = Disc {
            at,
            score: 0,
            goal: at,
            connections: 0,
        };
        self.players.entry(player.into()).or_insert(new).connections += 1;
    }

    pub fn leave(&mut self, player: &str) {
        if let Some(disc) = self.players.get_mut(player) {
            disc.connections -= 1;
        }
        self.players.retain(|_, disc| disc.connections > 0);
    }

    pub fn steer(&mut self, player: &str, goal: Point) {
        if let Some(disc) = self.players.get_mut(player) {
            disc.goal = goal.map(|part| part.clamp(0.0, 1.0));
        }
    }

    pub fn advance(&mut self, seconds: f32) {
        for (player, disc) in &mut self.players {
            let part = (SPEED_PER_SECOND * seconds / distance(disc.at, disc.goal)).min(1.0);
            disc.at = [0, 1].map(|axis| disc.at[axis] + (disc.goal[axis] - disc.at[axis]) * part);
            if distance(disc.at, self.coin) < REACH {
                disc.score += 1;
                self.coin = anywhere();
            }
            if disc.score == COINS_TO_WIN {
                self.winner = Some(player.clone());
                return;
            }
        }
    }
}

fn anywhere() -> Point {
    [(); 2].map(|()| 0.08 + 0.84 * fastrand::f32())
}

fn distance(from: Point, to: Point) -> f32 {
    (to[0] - from[0]).hypot(to[1] - from[1])
}
