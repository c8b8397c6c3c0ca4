//! A request, with its options taken out of what will be written to the server.

use std::{borrow::Cow, sync::Arc};

use data_encoding::HEXLOWER;
use fleetyard_api::{
    AllocationSpec, GameServer, names,
    options::{self, Place},
};
use fleetyard_plan::allocation::{self, ActionError};
use ring::digest::{SHA256, digest};
use serde_json::json;
use tokio::time::Instant;

use super::{AllocationError, repeats::Turn};

/// Among a million live ids, two share this much of a digest with a chance below one in 10¹².
const DIGEST_BYTES: usize = 10;

/// Which nodes to look on first.
#[derive(Clone, Copy, PartialEq)]
pub enum Nodes {
    AsScheduled,
    /// So that old nodes empty.
    Youngest,
}

pub struct Request {
    pub namespace: String,
    pub spec: AllocationSpec,
    pub nodes: Nodes,
    /// Held for as long as a write for this request may be under way, even if its caller has gone.
    pub turns: Vec<Arc<Turn>>,
    pub(super) digest: Option<String>,
    pub(super) wait: Option<Wait>,
    /// Rises with each request.
    pub(super) arrival: u64,
}

pub(super) struct Wait {
    deadline: Instant,
    /// The same for requests that fit the same servers, and fill them at the same rate.
    pub line: String,
}

impl Request {
    pub fn new(namespace: &str, mut spec: AllocationSpec, nodes: Nodes) -> Self {
        let digest =
            spec.id().map(|id| HEXLOWER.encode(&digest(&SHA256, id.0.as_bytes()).as_ref()[..DIGEST_BYTES]));
        let wait = Some(spec.wait()).filter(|wait| !wait.is_zero()).map(|wait| Wait {
            deadline: Instant::now() + wait,
            line: json!([namespace, spec.ordered_selectors().collect::<Vec<_>>(), spec.counters]).to_string(),
        });

        let annotations = &mut spec.metadata.annotations;
        if let Some(timeout) = annotations.remove(options::CLAIM_TIMEOUT.key()) {
            annotations.insert(names::CONFIRM_WITHIN.into(), timeout);
        }
        for key in options::keys_at(Place::Request) {
            annotations.remove(key);
        }
        Self { namespace: namespace.into(), spec, nodes, turns: Vec::new(), digest, wait, arrival: 0 }
    }

    /// When it stops waiting, if it waits at all.
    pub fn deadline(&self) -> Option<Instant> {
        self.wait.as_ref().map(|wait| wait.deadline)
    }

    pub(super) fn has_time_left(&self) -> bool {
        self.deadline().is_some_and(|deadline| Instant::now() < deadline)
    }

    /// Whether it only asks if its id has a server already, so that "no" is no refusal.
    pub(super) fn is_lookup(&self) -> bool {
        let mut labels = self.spec.selectors.iter().flat_map(|selector| &selector.labels.match_labels);
        labels.any(|labels| labels.contains_key(names::NO_SERVER))
    }

    pub(super) fn needs_leader(&self) -> bool {
        self.wait.is_some() || !self.turns.is_empty()
    }

    pub(super) fn was_served_by(&self, server: &GameServer) -> bool {
        server.is_busy()
            && self
                .digest
                .as_ref()
                .is_some_and(|digest| allocation::served_requests(server).any(|served| served == digest))
    }

    /// Allocates `server`, and marks it with the request's id. After an error it is unchanged.
    pub(super) fn apply(
        &self,
        server: &mut GameServer,
        stamp: &str,
    ) -> Result<Vec<ActionError>, AllocationError> {
        let mut spec = Cow::Borrowed(&self.spec);
        if let Some(digest) = &self.digest {
            let served = allocation::served_requests_with(server, digest);
            spec.to_mut().metadata.annotations.insert(names::SERVED_REQUESTS.into(), served);
        }
        if !spec.metadata.fits(&server.metadata) {
            return Err(AllocationError::TooMuchMetadata);
        }
        Ok(allocation::apply(&spec, server, stamp))
    }
}
