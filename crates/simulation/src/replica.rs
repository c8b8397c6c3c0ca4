//! One replica of the controller, and what it sees of the nodes.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use fleetyard_api::{GameServer, Key, Meta, Random, features::Features};
use fleetyard_client::Queue;
use fleetyard_control::{Controller, Settings};
use fleetyard_plan::{
    instance::Instance,
    ports::{PortRanges, Sharing},
};
use fleetyard_playfab::Builds;
use fleetyard_runtime::{Runtime, RuntimeError};
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::{link::Link, nodes::Nodes, store::until};

#[derive(Clone)]
pub struct Replica {
    pub controller: Controller,
    builds: Arc<Builds>,
    pub link: Arc<Link>,
    pub view: Arc<View>,
    term: Arc<Mutex<Option<CancellationToken>>>,
}

impl Replica {
    pub fn start(link: Arc<Link>, nodes: &Arc<Nodes>, port_ranges: PortRanges) -> Self {
        let view = Arc::new(View {
            nodes: nodes.clone(),
            link: link.clone(),
            seen: Mutex::default(),
            deaths: Mutex::default(),
            changes: Queue::default(),
        });
        nodes.keys().iter().for_each(|key| view.refresh(key));
        nodes.views.lock().retain(|view| !view.link.life.is_cancelled());
        nodes.views.lock().push(view.clone());

        let random =
            if link.stage.faults().repeats_dice { Random::seeded(1) } else { link.stage.random.clone() };
        let builds = Builds::new(link.stage.clock.clone());
        let settings = Settings {
            owner: builds.clone(),
            port_ranges,
            features: Features::ALL,
            shelf: fleetyard_client::Shelf::ConfigMaps,
            clock: link.stage.clock.clone(),
            random,
        };
        let controller = Controller::new(link.api(), view.clone(), settings);
        let replica =
            Self { controller: controller.clone(), builds: builds.clone(), link, view, term: Arc::default() };
        replica.keep_running(replica.link.life.clone(), async move {
            tokio::join!(controller.follow(), builds.follow(&controller));
        });
        replica
    }

    pub fn is_alive(&self) -> bool {
        !self.link.life.is_cancelled()
    }

    pub fn lead(&self) {
        let (mut term, controller) = (self.term.lock(), self.controller.clone());
        let builds = self.builds.clone();
        if term.is_none() {
            self.keep_running(term.insert(self.link.life.child_token()).clone(), async move {
                controller.lead(builds.lead(&controller)).await
            });
        }
    }

    pub async fn resign(&self) {
        self.term.lock().take().inspect(|term| term.cancel());
        tokio::task::yield_now().await;
        until(&self.link.life, self.controller.finished_leading()).await;
    }

    fn keep_running(&self, end: CancellationToken, work: impl Future<Output = ()> + Send + 'static) {
        let (stage, task) = (self.link.stage.clone(), tokio::spawn(async move { until(&end, work).await }));
        tokio::spawn(async move {
            let outcome = task.await;
            stage
                .checker
                .lock()
                .require(matches!(outcome, Ok(None)), || format!("the controller stopped: {outcome:?}"));
        });
    }
}

/// It lags, as the cache of Pods does.
pub struct View {
    nodes: Arc<Nodes>,
    link: Arc<Link>,
    seen: Mutex<BTreeMap<Key, Instance>>,
    deaths: Mutex<BTreeMap<Key, Instant>>,
    changes: Queue,
}

impl View {
    pub fn refresh(&self, key: &Key) {
        let (now, mut seen, mut deaths) = (self.nodes.instance(key), self.seen.lock(), self.deaths.lock());
        if now.as_ref().is_some_and(|instance| instance.ending.is_none()) {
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
        self.deaths.lock().get(key).is_some_and(|since| *since < before)
    }

    /// The time that a call to the runtime takes, after which the replica may be dead.
    async fn call(&self) -> Result<(), RuntimeError> {
        let stage = &self.link.stage;
        stage.delay(stage.faults().latency).await;
        let has_failed = self.link.life.is_cancelled() || stage.happens(stage.faults().lost_request);
        if has_failed { Err(RuntimeError::Passing("injected".into())) } else { Ok(()) }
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

    fn node_count(&self) -> usize {
        self.nodes.count()
    }

    fn port_sharing(&self) -> Sharing {
        if self.nodes.count() == 1 { Sharing::Exclusive } else { Sharing::AcrossNodes }
    }
}
