//! The controller's face to the rest of the program.

use std::{collections::BTreeMap, sync::Arc};

use fleetyard_api::{
    AllocationSpec, AllocationStatus, BufferPolicy, Fleet, FleetAutoscaler, GameServer, GameServerBuild,
    GameServerSet, Key, Meta, Reach, ambient::Ambient, features::Features,
};
use fleetyard_client::{Api, Failure, Mirror, Shelf, together};
use fleetyard_plan::{
    Mode,
    ports::{PortBook, PortRanges},
};
use futures::FutureExt;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore};

use crate::{
    Activity, AllocationError, QueueLoad, Recent, Runtime, Traffic,
    allocator::{self, repeats::Turns},
    cache::Cache,
    context::{Context, Queues},
    events::Recorder,
    eviction, loops, sessions,
};

pub struct Settings {
    pub port_ranges: PortRanges,
    pub features: Features,
    pub shelf: Shelf,
    pub ambient: Ambient,
}

/// Everything in the cache at one moment.
pub struct Snapshot {
    pub servers: Vec<Arc<GameServer>>,
    /// Each with the number of its servers that have its present template.
    pub fleets: Vec<(Arc<Fleet>, u32)>,
    pub autoscalers: Vec<Arc<FleetAutoscaler>>,
    /// The Buffer policy that each autoscaler follows now, which may be part of a Schedule or a Chain.
    pub buffers: BTreeMap<Key, BufferPolicy>,
    pub builds: Vec<Arc<GameServerBuild>>,
    pub nodes: usize,
    pub waiting_requests: usize,
    /// The buffer that each Fleet's forecast asks for.
    pub forecasts: Vec<(Key, u32)>,
    pub activity: Activity,
    pub traffic: Traffic,
    pub queues: Vec<(&'static str, QueueLoad)>,
    pub is_leading: bool,
}

#[derive(Clone)]
pub struct Controller(Arc<Context>);

impl Controller {
    /// Nothing happens until [`Self::follow`] and [`Self::lead`] are run.
    pub fn new(api: Api, runtime: Arc<dyn Runtime>, settings: Settings) -> Self {
        let ports = PortBook::new(&settings.port_ranges, runtime.port_sharing());
        let traffic = Arc::<Mutex<Traffic>>::default();
        let recorder = traffic.clone();
        api.observe(move |exchange| recorder.lock().record(exchange));
        Self(Arc::new_cyclic(|this| Context {
            this: this.clone(),
            turns: Turns::default(),
            log_readers: Semaphore::new(loops::LOG_READERS),
            traffic,
            api,
            runtime,
            cache: Mutex::new(Cache::new(ports, settings.ambient.clone())),
            queues: Queues::default(),
            events: Recorder::new(settings.ambient.clone()),
            ambient: settings.ambient,
            features: settings.features,
            shelf: settings.shelf,
            allocation_slots: Semaphore::new(allocator::MAX_WAITING),
            listed: Notify::new(),
        }))
    }

    /// Keeps the cache current, until dropped. Every replica does this.
    pub async fn follow(&self) {
        let context = &self.0;
        together([
            context.follow::<GameServer>().boxed(),
            context.follow::<GameServerSet>().boxed(),
            context.follow::<Fleet>().boxed(),
            context.follow::<FleetAutoscaler>().boxed(),
            context.follow::<GameServerBuild>().boxed(),
            context.events.deliver(&context.api).boxed(),
        ])
        .await
    }

    /// Resolves once both the API's objects and the runtime's instances have been seen in full.
    pub async fn synced(&self) {
        self.0.runtime.synced().await;
        loop {
            let listed = self.0.listed.notified();
            if self.0.cache.lock().is_synced() {
                return;
            }
            listed.await;
        }
    }

    /// Runs the loops, until dropped. One replica does this, though two would break no promise.
    pub async fn lead(&self) {
        self.synced().await;
        let _leading = Leading::begin(&self.0);
        loops::run(&self.0).await;
    }

    /// Resolves once no write is under way for a request that only the leader may serve. The next
    /// leader must not begin before that, or a repeat could take a second server.
    pub async fn finished_leading(&self) {
        self.0.turns.ended().await;
    }

    /// Finds a server for `request`, which has passed admission. An answer of Allocated is stored.
    pub async fn allocate(
        &self,
        namespace: &str,
        request: AllocationSpec,
    ) -> Result<AllocationStatus, AllocationError> {
        self.synced().await;
        allocator::allocate(&self.0, namespace, request).await
    }

    /// The server of the build that has the session in the request's annotations, or else a new one for it.
    pub async fn allocate_session(
        &self,
        build_id: &str,
        reach: &Reach,
        request: AllocationSpec,
    ) -> Result<AllocationStatus, AllocationError> {
        self.synced().await;
        sessions::allocate(&self.0, build_id, reach, request).await
    }

    /// Whether the Pod at `key` may be evicted. Unless it is a dry run, a yes holds from then on.
    pub async fn release(&self, key: &Key, is_dry_run: bool) -> Result<bool, Failure> {
        eviction::release(&self.0, key, is_dry_run).await
    }

    /// In whole days.
    pub fn node_age(&self, node: &str) -> i64 {
        self.0.node_age(node)
    }

    /// Moves on to `mode`, unless the controller is already past it.
    pub fn wind_down(&self, mode: Mode) {
        let mut cache = self.0.cache.lock();
        if mode > cache.mode {
            cache.mode = mode;
            allocator::dismiss_waiters(&self.0, &mut cache);
            cache.servers.iter().for_each(|(key, _)| self.0.runtime.changes().push(key));
        }
    }

    /// Whether the API's objects have been seen in full.
    pub fn is_synced(&self) -> bool {
        self.0.cache.lock().is_synced()
    }

    /// The replicas that the Fleet has, or that its autoscaler is about to give it.
    pub fn intended_replicas(&self, fleet: &Fleet) -> u32 {
        self.0.cache.lock().intended_replicas(fleet)
    }

    pub fn features(&self) -> Features {
        self.0.features
    }

    pub fn mode(&self) -> Mode {
        self.0.cache.lock().mode
    }

    /// With the time now.
    pub fn recent(&self) -> (Recent, Timestamp) {
        (self.0.cache.lock().recent.clone(), self.0.ambient.now())
    }

    pub fn snapshot(&self) -> Snapshot {
        fn all<K: Meta>(mirror: &Mirror<K>) -> Vec<Arc<K>> {
            mirror.iter().map(|(_, object)| object.clone()).collect()
        }
        let cache = self.0.cache.lock();
        let current = |fleet: &Fleet| cache.active_set(fleet).map_or(0, |set| cache.members(set).live());
        let queues = [
            ("GameServer", self.0.runtime.changes()),
            ("GameServerSet", &self.0.queues.sets),
            ("GameServerBuild", &self.0.queues.builds),
            ("Fleet", &self.0.queues.fleets),
            ("FleetAutoscaler", &self.0.queues.autoscalers),
        ];
        Snapshot {
            traffic: self.0.traffic.lock().clone(),
            queues: queues.map(|(name, queue)| (name, queue.load())).into(),
            servers: all(&cache.servers),
            fleets: cache.fleets.iter().map(|(_, fleet)| (fleet.clone(), current(fleet))).collect(),
            autoscalers: all(&cache.autoscalers),
            buffers: (cache.autoscalers.iter())
                .filter_map(|(key, autoscaler)| {
                    Some((key.clone(), cache.buffer_in_force(autoscaler)?.clone()))
                })
                .collect(),
            builds: all(&cache.builds),
            nodes: self.0.runtime.node_count(),
            waiting_requests: cache.waiters.count(),
            forecasts: cache
                .usage
                .iter()
                .filter_map(|(key, usage)| Some((key.clone(), usage.forecaster.as_ref()?.buffer())))
                .collect(),
            activity: cache.ledger.activity.clone(),
            is_leading: cache.is_leading,
        }
    }
}

struct Leading<'a>(&'a Context);

impl<'a> Leading<'a> {
    fn begin(context: &'a Context) -> Self {
        context.cache.lock().begin_leading();
        Self(context)
    }
}

impl Drop for Leading<'_> {
    fn drop(&mut self) {
        self.0.cache.lock().stop_leading(self.0);
    }
}
