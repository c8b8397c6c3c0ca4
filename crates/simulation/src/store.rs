//! The embedded API, which can be killed and started again, on a disk that shows the checker every commit.

use std::sync::Arc;

use async_trait::async_trait;
use axum::Router;
use fleetyard_api::features::Features;
use fleetyard_apiserver::{ApiServer, Batch, Contents, Disk, DiskError, MemoryDisk};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::stage::Stage;

pub struct Store {
    disk: CheckedDisk,
    running: Mutex<(Router, CancellationToken)>,
}

impl Store {
    pub async fn new(stage: Arc<Stage>) -> Self {
        let store = Self {
            disk: CheckedDisk {
                stage,
                memory: MemoryDisk::default(),
            },
            running: Mutex::default(),
        };
        store.restart().prepare().await.unwrap();
        store
    }

    /// Forgets all that is not on the disk, and breaks every call and watch.
    pub fn restart(&self) -> ApiServer {
        let (server, storage) = ApiServer::open(
            self.disk.clone(),
            self.disk.stage.clock.clone(),
            self.disk.stage.random.clone(),
            Arc::new(Features::ALL),
        )
        .unwrap();
        let life = CancellationToken::new();
        spawn_until(&life, storage);
        std::mem::replace(&mut *self.running.lock(), (server.router(), life))
            .1
            .cancel();
        server
    }

    /// A function that puts the disk back as it is now, and restarts the API.
    pub fn back_up(&self) -> impl AsyncFnOnce() {
        let backup = self.restart().snapshot();
        async move || {
            let mut batch = self.restart().snapshot();
            batch.records.values_mut().for_each(|json| *json = None);
            batch.records.extend(backup.records);
            self.disk.memory.clone().commit(batch).await.unwrap();
            self.restart();
        }
    }

    /// The routes, and a token that is cancelled when they stop being served.
    pub fn running(&self) -> (Router, CancellationToken) {
        self.running.lock().clone()
    }
}

/// Unlike `run_until_cancelled`, this takes not one more step after the end.
pub async fn until<T>(end: &CancellationToken, work: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        biased;
        () = end.cancelled() => None,
        outcome = work => Some(outcome),
    }
}

pub fn spawn_until(end: &CancellationToken, work: impl Future<Output = ()> + Send + 'static) {
    let end = end.clone();
    tokio::spawn(async move { until(&end, work).await });
}

#[derive(Clone)]
struct CheckedDisk {
    stage: Arc<Stage>,
    memory: MemoryDisk,
}

#[async_trait]
impl Disk for CheckedDisk {
    fn load(&mut self) -> Result<Contents, DiskError> {
        self.memory.load()
    }

    async fn commit(&mut self, batch: Batch) -> Result<(), DiskError> {
        let faults = self.stage.faults();
        self.stage.delay(faults.latency / 10).await;
        if self.stage.happens(faults.failed_commit) {
            return Err(DiskError::Interrupted);
        }
        for (path, json) in batch
            .records
            .iter()
            .filter(|(path, _)| path.starts_with("gameservers."))
        {
            let server = json
                .as_ref()
                .map(|json| serde_json::from_slice(json).unwrap());
            self.stage
                .checker
                .lock()
                .stored(path.rsplit('/').next().unwrap(), server);
        }
        self.memory.commit(batch).await
    }
}
