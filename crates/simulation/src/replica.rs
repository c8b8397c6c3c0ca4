//! One replica of the controller, with its gateway.

use std::{net::SocketAddr, sync::Arc};

use fleetyard_api::{Random, features::Features};
use fleetyard_control::{Controller, Settings};
use fleetyard_gateway::{Forwarder, Keys, Leader, MultiCluster, replica_routes};
use fleetyard_plan::ports::PortRanges;
use fleetyard_playfab::Builds;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::{
    archive::Database,
    link::Link,
    nodes::Nodes,
    peers::{Peer, Peers},
    store::until,
    view::View,
};

#[derive(Clone)]
pub struct Replica {
    pub controller: Controller,
    pub gateway: Arc<MultiCluster>,
    pub keys: Keys,
    builds: Arc<Builds>,
    pub link: Arc<Link>,
    pub view: Arc<View>,
    as_leader: Leader,
    peers: Arc<Peers>,
    term: Arc<Mutex<Option<CancellationToken>>>,
}

impl Replica {
    pub fn start(
        number: u8,
        link: Arc<Link>,
        nodes: &Arc<Nodes>,
        peers: &Arc<Peers>,
        history: &Arc<Database>,
        port_ranges: PortRanges,
    ) -> Self {
        let view = View::watch(nodes, &link);
        let random = if link.stage.faults().repeats_dice {
            Random::seeded(1)
        } else {
            link.stage.random.clone()
        };
        let builds = Builds::new(link.stage.clock.clone());
        let settings = Settings {
            owner: builds.clone(),
            archive: history.clone(),
            port_ranges,
            features: Features::ALL,
            record_storage: fleetyard_client::RecordStorage::ConfigMaps,
            clock: link.stage.clock.clone(),
            random,
        };
        let controller = Controller::new(link.api(), view.clone(), settings);
        let address = SocketAddr::from(([192, 0, 2, 100 + number], 8443));
        let (lease, clusters) = (peers.clone(), peers.clone());
        let forwarder = Forwarder::new(controller.clone(), move || {
            lease.holder().filter(|leader| leader.address != address)
        });
        let connect =
            Box::new(move |endpoint: &str, _: &_, _: &_| Ok(clusters.channel_to(endpoint)));
        let gateway = MultiCluster::with(
            link.api(),
            Arc::new(forwarder),
            link.stage.random.clone(),
            connect,
        );
        let peer = Peer {
            routes: replica_routes(controller.clone()),
            stage: link.stage.clone(),
            life: link.life.clone(),
        };
        let (keys, api) = (Keys::new("home", link.stage.clock.clone()), link.api());
        let replica = Self {
            keys: keys.clone(),
            controller: controller.clone(),
            gateway: Arc::new(gateway),
            builds: builds.clone(),
            link,
            view,
            as_leader: Leader {
                address,
                api: peer.api(),
            },
            peers: peers.clone(),
            term: Arc::default(),
        };
        replica.keep_running(replica.link.life.clone(), async move {
            tokio::join!(
                controller.follow(),
                builds.follow(&controller),
                keys.follow(&api)
            );
        });
        replica
    }

    pub fn is_alive(&self) -> bool {
        !self.link.life.is_cancelled()
    }

    pub fn lead(&self) {
        let (mut term, controller) = (self.term.lock(), self.controller.clone());
        let builds = self.builds.clone();
        self.peers.elect(
            self.as_leader.clone(),
            self.link.stage.up_to(self.link.stage.faults().watch_lag),
        );
        if term.is_none() {
            self.keep_running(
                term.insert(self.link.life.child_token()).clone(),
                async move { controller.lead(builds.lead(&controller)).await },
            );
        }
    }

    pub async fn resign(&self) {
        self.term.lock().take().inspect(|term| term.cancel());
        tokio::task::yield_now().await;
        until(&self.link.life, self.controller.finished_leading()).await;
    }

    fn keep_running(
        &self,
        end: CancellationToken,
        work: impl Future<Output = ()> + Send + 'static,
    ) {
        let (stage, task) = (
            self.link.stage.clone(),
            tokio::spawn(async move { until(&end, work).await }),
        );
        tokio::spawn(async move {
            let outcome = task.await;
            stage
                .checker
                .lock()
                .require(matches!(outcome, Ok(None)), || {
                    format!("the controller stopped: {outcome:?}")
                });
        });
    }
}
