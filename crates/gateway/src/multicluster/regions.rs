//! The policies that `fleetyard region add` makes, as a multi-cluster allocation uses them.

use fleetyard_api::{GameServerAllocationPolicy, region::Region};
use tonic::{Request, Status, metadata::AsciiMetadataValue, service::Interceptor};

/// Shows a region's key with each call, if there is one.
#[derive(Clone)]
pub struct RegionKey(Option<AsciiMetadataValue>);

impl RegionKey {
    pub fn new(token: &str) -> Self {
        let token = Some(token.trim()).filter(|token| !token.is_empty());
        Self(token.and_then(|token| format!("Bearer {token}").parse().ok()))
    }
}

impl Interceptor for RegionKey {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(value) = &self.0 {
            request
                .metadata_mut()
                .insert("authorization", value.clone());
        }
        Ok(request)
    }
}

/// Drops the regions that are drained. A list of regions alone need not name this one, which then comes first.
pub fn adapt(policies: &mut Vec<GameServerAllocationPolicy>, namespace: &str) {
    let names_only_others = |policy: &GameServerAllocationPolicy| {
        Region::of(policy).is_some_and(|region| region.endpoint.is_some())
    };
    if !policies.is_empty() && policies.iter().all(names_only_others) {
        policies.push(Region::default().written_on(Default::default(), namespace));
    }
    policies.retain(|policy| {
        Region::of(policy).is_none_or(|region| !region.is_drained || region.endpoint.is_none())
    });
}
