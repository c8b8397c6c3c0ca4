//! A small Kubernetes API for one machine: Fleetyard's kinds, Namespaces, Secrets, ConfigMaps and Events.
//!
//! Internal to Fleetyard. It does not listen or authenticate. Whoever serves [`ApiServer::router`]
//! puts an [`Identity`] in each request's extensions; a request with none is refused.

mod access;
mod backup;
mod collector;
mod discovery;
mod filter;
mod identity;
mod protobuf;
mod read;
mod reply;
mod request;
mod routes;
mod scale;
mod store;
mod table;
mod write;

use std::sync::Arc;

pub use access::restrict;
use axum::{
    Router,
    body::{Body, to_bytes},
    extract::State,
};
use bytes::Bytes;
use fleetyard_api::{Clock, Random, Revision, admission::Platform};
use http::{Request, Response};
pub use identity::Identity;
pub use store::disk::{Batch, Contents, Disk, DiskError, FileDisk, MemoryDisk, Migration};

use crate::store::Store;

#[derive(Clone)]
pub struct ApiServer {
    store: Store,
    clock: Clock,
    random: Random,
    platform: Arc<dyn Platform>,
}

impl ApiServer {
    /// Serves what is on the `disk`. Writes wait until the returned future is being run.
    pub fn open(
        mut disk: impl Disk,
        clock: Clock,
        random: Random,
        platform: Arc<dyn Platform>,
    ) -> Result<(Self, impl Future<Output = ()> + Send), DiskError> {
        let mut contents = disk.load()?;
        // A store that was restored from a backup must not hand out the versions of its lost future again.
        let now = Revision::try_from(clock.now().as_microsecond()).unwrap_or(0);
        contents.revision_limit = contents.revision_limit.max(now);
        let (store, committer) = Store::open(contents, disk)?;
        let server = Self {
            store,
            clock,
            random,
            platform,
        };
        let collector = collector::run(server.clone());
        Ok((server, async move {
            tokio::join!(committer.run(), collector);
        }))
    }

    /// Creates the `default` namespace, unless it exists.
    pub async fn prepare(&self) -> Result<(), fleetyard_api::status::Refusal> {
        write::ensure_namespace(self, "default").await
    }

    pub fn router(&self) -> Router {
        Router::new()
            .fallback(routes::handle)
            .with_state(self.clone())
    }

    /// What the router would answer to anything but a watch.
    pub async fn answer(self, identity: Identity, mut request: Request<Bytes>) -> Response<Bytes> {
        request.extensions_mut().insert(identity);
        let (head, body) = routes::handle(State(self), request.map(Body::from))
            .await
            .into_parts();
        // The body is in memory already, so reading it cannot fail.
        Response::from_parts(head, to_bytes(body, usize::MAX).await.unwrap_or_default())
    }
}
