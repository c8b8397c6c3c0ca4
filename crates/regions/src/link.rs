//! What one region sends another. Regions are upgraded one by one, so each release must read the last one's.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use fleetyard_api::{
    http_problem::{Code, HttpProblem},
    region::{FleetRoom, Ping, Region},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// The answer as JSON. It stays text on its way, so that a payload keeps its digits.
pub type Reply = Result<String, HttpProblem>;
/// By the name of the Fleet.
pub type Rooms = BTreeMap<String, FleetRoom>;
/// Makes the link to a region, from a namespace and the key for it.
pub type Connect = Box<dyn Fn(&Region, &str, &str) -> Result<Arc<dyn Link>, String> + Send + Sync>;

/// The way to one namespace of another region.
#[async_trait]
pub trait Link: Send + Sync {
    /// The error says why there is no answer. The message may have been acted on, or may yet be.
    /// One that `may_wait` long must not hold up the others.
    async fn send(&self, message: &Message, may_wait: bool) -> Result<Reply, String>;
}

/// None of these makes its receiver send another.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Message {
    /// It is answered with a [`Report`]. Any matchmaker's key can send it under any name, so it changes nothing in its receiver.
    Survey {
        from: String,
    },
    /// It is answered with a [`Knowledge`]. If it `is_start`, the receiver remembers that the id is in use.
    Locate {
        id: String,
        is_start: bool,
    },
    Withdraw {
        id: String,
        attempt: String,
    },
    /// A call of the Matches API, as JSON.
    Call(String),
}

/// What decides whether the receiver's Fleets may sleep while the sender has room.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    pub cost: u32,
    /// What the sender has been told that the receiver costs.
    pub your_cost: u32,
    /// Only a sender that is near enough to serve the same players gives these.
    pub rooms: Option<Rooms>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Report {
    pub name: String,
    pub version: String,
    pub is_drained: bool,
    pub ping: Ping,
    pub rooms: Rooms,
    /// What this region has to tell the one that asked, if it places matches there.
    pub offer: Option<Offer>,
}

/// What a region knows of an id. The later variants outrank the earlier.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Knowledge {
    #[default]
    Nothing,
    /// This region has a match with the id, though perhaps no caller has been told.
    HeldBy(String),
    /// A request is placing it.
    Busy,
    /// A caller has been given the match that this region has.
    GivenIn(String),
}

pub fn json(answer: &impl Serialize) -> Reply {
    serde_json::to_string(answer).map_err(|error| Code::Unavailable.because(error))
}

pub fn read<T: DeserializeOwned>(reply: Reply) -> Result<T, HttpProblem> {
    serde_json::from_str(&reply?)
        .map_err(|error| Code::Unavailable.because(format!("an answer cannot be read: {error}")))
}
