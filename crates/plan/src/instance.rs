//! What a runtime knows of the Pod or process behind a GameServer.

use std::sync::Arc;

use fleetyard_api::{GameServer, Meta, Request, names};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::NodeAddress;

#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    /// The uid of the GameServer that it was started for. A namesake has another.
    pub owner: String,
    /// Absent until it has a node and an address.
    pub placement: Option<Arc<Placement>>,
    pub ending: Option<Ending>,
    /// It has been told to stop, and will disappear.
    pub stopping: bool,
    pub run: Run,
    /// When the game itself started, which is after its image arrived.
    pub started: Option<Timestamp>,
    /// Whether it is marked as unsafe to evict. `None` unless the mark follows the server's state.
    pub is_protected: Option<bool>,
    pub blocker: Option<Blocker>,
}

impl Instance {
    /// Whether its game has neither ended nor been told to, as far as is known.
    pub fn is_running(&self) -> bool {
        self.ending.is_none() && !self.stopping
    }
}

/// What keeps a server from serving. The text is for people, and no decision reads it.
#[derive(Clone, Debug, PartialEq)]
pub enum Blocker {
    /// Others hold what it needs: a node, a port or a quota.
    NoRoom(String),
    /// It cannot start for another reason, as when its image cannot be pulled.
    Stuck(String),
    /// The API failed to answer for it, which says nothing against its template.
    Unanswered(String),
    /// Its node is being drained.
    Cordoned,
    /// Its sidecar is Agones' or an earlier release's, and knows nothing of tickets and results.
    OldSidecar,
    /// It has TLS ports, and no certificate that players would take. Its replacement would have none either.
    NoCertificate(String),
}

impl Blocker {
    pub fn message(&self) -> &str {
        match self {
            Self::NoRoom(message)
            | Self::Stuck(message)
            | Self::Unanswered(message)
            | Self::NoCertificate(message) => message,
            Self::Cordoned => "its node is being drained",
            Self::OldSidecar => "its sidecar predates the Matches API",
        }
    }
}

/// A Pod may restart its game in place. That is harmless before Ready, and the end of the server after.
#[derive(Clone, Debug, PartialEq)]
pub enum Run {
    /// The game is never restarted.
    Only,
    /// The id of the container that is running now.
    Current(String),
    Between,
}

impl Run {
    /// Whether this is the run in which `server` got ready.
    pub fn is_the_ready_one(&self, server: &GameServer) -> bool {
        match self {
            Self::Only => true,
            Self::Current(id) => server.annotation(names::READY_CONTAINER_ID) == Some(id),
            Self::Between => false,
        }
    }
}

/// The type of a Pod's own address.
pub const POD_IP: &str = "PodIP";

#[derive(Clone, Debug, PartialEq)]
pub struct Placement {
    pub node: String,
    pub address: String,
    pub addresses: Vec<NodeAddress>,
    /// When the node's address last changed.
    pub address_since: Timestamp,
    /// False while the node is NotReady.
    pub reachable: bool,
    /// A Pod has a node some time before it has an address of its own.
    pub lacks_pod_ip: bool,
    pub fate: NodeFate,
}

/// What is to become of a node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum NodeFate {
    #[default]
    Staying,
    /// It may be removed, so its servers are the last choice.
    InDoubt,
    /// It is being drained or removed, and a game in play is told so.
    Going,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    /// The game exited with code 0.
    Completed,
    Failed {
        reason: String,
        exit_code: Option<i32>,
    },
    /// Its Pod, node or sidecar was taken from it.
    Lost {
        reason: String,
        exit_code: Option<i32>,
    },
    NeverStarted {
        reason: String,
    },
}

impl Ending {
    pub fn exit_code(&self) -> Option<i32> {
        match self {
            Self::Completed => Some(0),
            Self::Failed { exit_code, .. } | Self::Lost { exit_code, .. } => *exit_code,
            Self::NeverStarted { .. } => None,
        }
    }
}

/// Whether players may be sent to `server`: they would find it, as far as is known, and it is to stay.
pub fn can_take_players(server: &GameServer, instance: Option<&Instance>) -> bool {
    server.dev_address().is_some()
        || instance.is_some_and(|instance| {
            let in_place = instance.placement.as_ref().is_some_and(|place| {
                place.reachable
                    && place.node == server.status.node_name
                    && place.address == server.status.address
            });
            in_place
                && instance.owner == server.uid()
                && instance.is_running()
                && !matches!(
                    instance.blocker,
                    Some(Blocker::Cordoned | Blocker::NoCertificate(_))
                )
                && instance.run.is_the_ready_one(server)
        })
}

/// Whether the instance can do what the request needs of it. Only the Matches API needs anything special.
pub fn can_host(request: &Request, instance: Option<&Instance>) -> bool {
    request.terms.is_none()
        || instance.is_none_or(|instance| instance.blocker != Some(Blocker::OldSidecar))
}
