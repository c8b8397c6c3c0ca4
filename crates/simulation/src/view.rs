//! What one replica sees of the nodes.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use fleetyard_api::{GameServer, Key, Meta};
use fleetyard_client::Queue;
use fleetyard_plan::{instance::Instance, ports::Sharing};
use fleetyard_runtime::{Runtime, RuntimeError};
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{link::Link, nodes::Nodes};

/// It lags, as the cache of Pods does.
pub struct View {
    nodes: Arc<Nodes>,
    link: Arc<Link>,
    seen: Mutex<BTreeMap<Key, Instance>>,
    deaths: Mutex<BTreeMap<Key, Instant>>,
    changes: Queue,
}

impl View {
    pub fn watch(nodes: &Arc<Nodes>, link: &Arc<Link>) -> Arc<Self> {
        let view = Arc::new(Self {
            nodes: nodes.clone(),
            link: link.clone(),
            seen: Mutex::default(),
            deaths: Mutex::default(),
            changes: Queue::default(),
        });
        nodes.keys().iter().for_each(|key| view.refresh(key));
        let watcher = view.clone();
        nodes.watch(link.life.clone(), move |key| watcher.refresh(key));
        view
    }

    fn refresh(&self, key: &Key) {
        let (now, mut seen, mut deaths) = (
            self.nodes.instance(key),
            self.seen.lock(),
            self.deaths.lock(),
        );
        if now
            .as_ref()
            .is_some_and(|instance| instance.ending.is_none())
        {
            deaths.remove(key);
        } else {
            deaths.entry(key.clone()).or_insert_with(Instant::now);
        }
        match now {
            Some(instance) => seen.insert(key.clone(), instance),
            None => seen.remove(key),
        };
        self.changes.push(key);
    }

    pub fn knew_dead(&self, key: &Key, before: Instant) -> bool {
        self.deaths
            .lock()
            .get(key)
            .is_some_and(|since| *since < before)
    }

    /// The time that a call to the runtime takes, after which the replica may be dead.
    async fn call(&self) -> Result<(), RuntimeError> {
        let stage = &self.link.stage;
        stage.delay(stage.faults().latency).await;
        let has_failed =
            self.link.life.is_cancelled() || stage.happens(stage.faults().lost_request);
        if has_failed {
            Err(RuntimeError::Passing("injected".into()))
        } else {
            Ok(())
        }
    }
}

#[async_trait]
impl Runtime for View {
    fn changes(&self) -> &Queue {
        &self.changes
    }

    fn keys(&self) -> Vec<Key> {
        self.seen.lock().keys().cloned().collect()
    }

    fn observe(&self, key: &Key) -> Option<Instance> {
        self.seen.lock().get(key).cloned()
    }

    async fn confirm(&self, key: &Key) -> Result<Option<Instance>, RuntimeError> {
        self.call().await.map(|()| self.nodes.instance(key))
    }

    async fn start(&self, server: &GameServer) -> Result<(), RuntimeError> {
        self.call().await?;
        self.nodes.start(server);
        self.refresh(&server.key());
        Ok(())
    }

    async fn stop(&self, key: &Key, owner: &str) -> Result<(), RuntimeError> {
        self.call().await.map(|()| self.nodes.stop(key, owner))
    }

    async fn abandon(&self, key: &Key) -> Result<(), RuntimeError> {
        self.call().await.map(|()| self.nodes.abandon(key))
    }

    async fn delete_volume(&self, _: &Key) -> Result<(), RuntimeError> {
        self.call().await
    }

    async fn protect(&self, key: &Key, is_protected: bool) -> Result<(), RuntimeError> {
        self.call()
            .await
            .map(|()| self.nodes.protect(key, is_protected))
    }

    fn node_count(&self) -> usize {
        self.nodes.count()
    }

    fn port_sharing(&self) -> Sharing {
        if self.nodes.count() == 1 {
            Sharing::Exclusive
        } else {
            Sharing::AcrossNodes
        }
    }
}
