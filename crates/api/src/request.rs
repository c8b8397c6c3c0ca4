//! An allocation as it travels from a front end to the write.
//!
//! On the wire its options are annotations. They are parsed here, once.

use std::{sync::Arc, time::Duration};

use crate::{
    AllocationSpec, Caller, GameServer, GameServerAllocation, Meta, Reach, ServerSelector,
    matches::Terms,
    names,
    options::{self, Period, Place, RequestId},
};

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub target: Target,
    /// The namespaces in which its caller may allocate.
    pub reach: Reach,
    /// What to choose and what to write. Its metadata holds none of the options below.
    pub spec: AllocationSpec,
    /// A repeat with the same id gets the same server, for as long as its match lasts.
    pub id: Option<RequestId>,
    /// How long it may queue for a server.
    pub wait: Duration,
    /// How long the game has to confirm the allocation.
    pub claim_timeout: Option<Period>,
    /// Whether it only asks if its id has a server already, so that "no" is no refusal.
    pub is_lookup: bool,
    /// The name of its [`Caller`], if that is known.
    pub caller: String,
    /// The match that it begins, if the Matches API made it.
    pub terms: Option<Arc<Terms>>,
}

/// Where a request looks for its server.
#[derive(Clone, Debug)]
pub enum Target {
    Namespace(String),
    /// The Fleets of a [`Session`]'s group, in whichever namespaces they are.
    Group(String),
}

impl Default for Target {
    fn default() -> Self {
        Self::Namespace(String::new())
    }
}

/// All requests for one session get the same server.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Session<'a> {
    /// The id is unique among the servers that have this as their [`Session::GROUP_LABEL`].
    pub group: &'a str,
    pub id: &'a str,
}

impl<'a> Session<'a> {
    pub const GROUP_LABEL: &'static str = names::BUILD_ID_LABEL;

    pub fn of(server: &'a GameServer) -> Option<Self> {
        Some(Self {
            group: server.label(Self::GROUP_LABEL)?,
            id: server.annotation(options::SESSION_ID.key())?,
        })
    }
}

impl GameServerAllocation {
    /// Options on the object itself outrank those in `spec.metadata`.
    pub fn request(&self) -> Request {
        let mut spec = self.spec.clone();
        for key in options::keys_at(Place::Request) {
            spec.metadata
                .annotations
                .extend(self.annotation(key).map(|value| (key.into(), value.into())));
        }
        Request::from(spec)
    }
}

impl From<AllocationSpec> for Request {
    fn from(mut spec: AllocationSpec) -> Self {
        let annotations = &mut spec.metadata.annotations;
        let id = options::REQUEST_ID.among(annotations);
        let wait = options::WAIT
            .among(annotations)
            .map_or(Duration::ZERO, |wait| wait.0);
        let claim_timeout = options::CLAIM_TIMEOUT.among(annotations);
        for key in options::keys_at(Place::Request) {
            annotations.remove(key);
        }
        let mut labels = spec
            .selectors
            .iter()
            .flat_map(|selector| &selector.labels.match_labels);
        let is_lookup = labels.any(|labels| labels.contains_key(names::NO_SERVER));
        Self {
            spec,
            id,
            wait,
            claim_timeout,
            is_lookup,
            ..Self::default()
        }
    }
}

impl Request {
    /// Returns the form in which another replica or cluster is asked.
    pub fn to_wire(&self) -> AllocationSpec {
        let wait = (!self.wait.is_zero()).then(|| format!("{}ms", self.wait.as_millis()));
        let given = [
            (options::REQUEST_ID.key(), self.id.clone().map(|id| id.0)),
            (options::WAIT.key(), wait),
            (
                options::CLAIM_TIMEOUT.key(),
                self.claim_timeout.map(|period| period.to_string()),
            ),
        ];
        let mut spec = self.spec.clone();
        spec.metadata.annotations.extend(
            given
                .into_iter()
                .filter_map(|(key, value)| Some((key.into(), value?))),
        );
        spec
    }

    /// Returns the request that gets a server only if this one's id already has one.
    ///
    /// Its selector fits no server, so a cluster that knows nothing of ids allocates nothing.
    pub fn lookup(&self) -> Self {
        let mut nothing = ServerSelector::default();
        nothing.labels.match_labels = Some([(names::NO_SERVER.into(), "true".into())].into());
        let spec = AllocationSpec {
            selectors: vec![nothing],
            ..AllocationSpec::default()
        };
        Self {
            spec,
            id: self.id.clone(),
            is_lookup: true,
            ..Self::default()
        }
    }

    pub fn in_namespace(self, namespace: &str) -> Self {
        Self {
            target: Target::Namespace(namespace.into()),
            ..self
        }
    }

    /// With no `caller`, it came to a port that is open to all.
    pub fn made_by(self, caller: Option<&Caller>) -> Self {
        match caller {
            Some(caller) => Self {
                caller: caller.name.clone(),
                reach: caller.reach.clone(),
                ..self
            },
            None => self,
        }
    }

    pub fn limit_wait(&mut self, longest: Duration) {
        self.wait = self.wait.min(longest);
    }

    /// Ids are unique, and waiting is fair, only among the requests that one replica serves.
    pub fn needs_leader(&self) -> bool {
        self.id.is_some() || !self.wait.is_zero() || matches!(self.target, Target::Group(_))
    }

    /// The id of its session, which is written to the server for the game to read.
    pub fn session_id(&self) -> Option<&str> {
        self.spec
            .metadata
            .annotations
            .get(options::SESSION_ID.key())
            .map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn options_leave_the_metadata_and_survive_the_wire() {
        let annotations = json!({
            "fleetyard.dev/request-id": "match 7", "fleetyard.dev/wait": "1m", "fleetyard.dev/claim-timeout": "90s", "map": "dust",
        });
        let spec: AllocationSpec =
            from_value(json!({"metadata": {"annotations": annotations}})).unwrap();
        let first = Request::from(spec);
        for request in [Request::from(first.to_wire()), first] {
            assert_eq!(
                Vec::from_iter(request.spec.metadata.annotations.keys()),
                ["map"]
            );
            assert_eq!(request.id, Some(RequestId("match 7".into())));
            assert_eq!(
                (
                    request.wait.as_secs(),
                    request.claim_timeout.unwrap().0.as_secs()
                ),
                (60, 90)
            );
            assert!(!request.is_lookup && Request::from(request.lookup().to_wire()).is_lookup);
        }
    }
}
