//! What matchmakers and operators call.
//!
//! Internal to Fleetyard. Nothing here authenticates: whoever serves these routes does, and puts a
//! [`Reach`] in the extensions of a matchmaker's request if it is limited.

mod convert;
mod dashboard;
mod forward;
mod metrics;
mod multicluster;
mod operator;
mod options;
mod patience;
mod ping;
mod resource;
mod service;
mod thundernetes;

use async_trait::async_trait;
pub use dashboard::dashboard_routes;
use fleetyard_api::{
    AllocationSpec, AllocationStatus, Reach,
    features::Features,
    status::{self, Refusal},
};
use fleetyard_control::{AllocationError, Controller};
pub use forward::{Forwarder, Leader, replica_routes};
pub use multicluster::MultiCluster;
pub use operator::operator_routes;
pub use ping::{serve_ping, serve_qos};
pub use resource::allocation_routes;
pub use service::{NoServerStatus, service_routes};
pub use thundernetes::{management_routes, session_routes};

/// Something that answers admitted requests: this replica's controller, or the way to another's.
/// After a 503 nothing was done.
#[async_trait]
pub trait Allocator: Send + Sync {
    /// What requests are admitted by.
    fn features(&self) -> Features;

    async fn allocate(&self, namespace: &str, request: AllocationSpec) -> Result<AllocationStatus, Refusal>;

    /// As [`Self::allocate`], for a caller whom no policy may lead to a namespace beyond `reach`.
    async fn allocate_within(
        &self,
        namespace: &str,
        _reach: &Reach,
        request: AllocationSpec,
    ) -> Result<AllocationStatus, Refusal> {
        self.allocate(namespace, request).await
    }

    /// The one server of a build for the session in the request's annotations.
    async fn allocate_session(
        &self,
        build_id: &str,
        reach: &Reach,
        request: AllocationSpec,
    ) -> Result<AllocationStatus, Refusal>;
}

#[async_trait]
impl Allocator for Controller {
    fn features(&self) -> Features {
        Controller::features(self)
    }

    async fn allocate(&self, namespace: &str, request: AllocationSpec) -> Result<AllocationStatus, Refusal> {
        Controller::allocate(self, namespace, request).await.map_err(refusal)
    }

    async fn allocate_session(
        &self,
        build_id: &str,
        reach: &Reach,
        request: AllocationSpec,
    ) -> Result<AllocationStatus, Refusal> {
        Controller::allocate_session(self, build_id, reach, request).await.map_err(refusal)
    }
}

fn refusal(error: AllocationError) -> Refusal {
    match error {
        AllocationError::Overloaded => status::too_many_requests(error),
        AllocationError::TooMuchMetadata => status::unprocessable(error),
        AllocationError::NoBuild(_) => status::refusal(404, "NotFound", error),
        AllocationError::Unreachable(_) | AllocationError::NotLeading => status::unavailable(error),
        AllocationError::Refused(_) | AllocationError::Unsettled(_) => status::internal(error),
    }
}
