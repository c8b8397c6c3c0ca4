//! `fleetyard controller`: one replica of Fleetyard in a Kubernetes cluster.

mod arguments;
pub mod gsdk_sidecar;
pub mod sidecar;

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::{Context, Result, bail};
use axum::{
    Router,
    extract::Request,
    middleware::{Next, from_fn},
};
use fleetyard_api::{Clock, Key, Random, Reach, status};
use fleetyard_client::{Api, Shelf, together};
use fleetyard_control::{Controller, Settings, Snapshot};
use fleetyard_gateway::{
    Forwarder, Leader, MultiCluster, Page, allocation_routes, dashboard_routes, operator_routes,
    replica_routes, serve_ping,
};
use fleetyard_kubernetes::{
    CertificateSettings, Certificates, Election, FrontProxy, PodRuntime, PodSettings, Release, RemovalTaints,
    Rivals, SidecarSettings, eviction_routes, webhook_routes,
};
use fleetyard_plan::ports::PortRanges;
use fleetyard_playfab::{Builds, management_routes, serve_qos};
use fleetyard_tls::{Chain, serve, serve_plain};
use futures::{FutureExt, StreamExt, future::OptionFuture, stream::FuturesUnordered};
use http::{
    Version,
    header::{AUTHORIZATION, CONNECTION},
};
use tokio::{
    net::{TcpListener, UdpSocket},
    signal::unix::{SignalKind, signal},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

pub use self::arguments::Arguments;
use self::arguments::Ports;
use crate::{
    matchmakers::{self, NoServerArgument},
    output,
};

/// The default of the API server's `--request-timeout`.
const KUBERNETES_TIME_LIMIT: Duration = Duration::from_mins(1);
/// How long the requests under way get, once the replica has stopped listening.
const LAST_REQUESTS: Duration = Duration::from_secs(5);

struct Replica {
    api: Api,
    controller: Controller,
    builds: Arc<Builds>,
    runtime: Arc<PodRuntime>,
    certificates: Arc<Certificates>,
    proxy: Arc<FrontProxy>,
    election: Arc<Election>,
    forwarder: Arc<Forwarder>,
    dashboard_hosts: Vec<String>,
    rivals: Rivals,
    is_ready: Arc<AtomicBool>,
    insecure_allocate_port: Option<u16>,
    no_server: NoServerArgument,
    allows_any_client: bool,
    ports: Ports,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    fleetyard_tls::raise_descriptor_limit();
    let mut terminate = signal(SignalKind::terminate())?;
    let drain = Duration::from_secs(arguments.drain_seconds);
    let replica = Replica::new(connect()?, arguments)?;
    let stop_listening = CancellationToken::new();

    let work_until_told = async {
        let reconcile = async || {
            replica
                .rivals
                .in_their_absence(async || {
                    replica.controller.lead(replica.builds.lead(&replica.controller)).await
                })
                .await
        };
        let campaign = async {
            replica.controller.synced().await;
            replica.election.campaign(reconcile).await;
        };
        tokio::select! {
            () = campaign => {}
            _ = terminate.recv() => {}
        }
        // The Lease goes first. Requests keep coming until every proxy has heard that this Pod is leaving.
        let was_ready = replica.is_ready.swap(false, Ordering::Relaxed);
        timeout(LAST_REQUESTS, replica.controller.finished_leading()).await.ok();
        replica.election.resign().await;
        if was_ready {
            sleep(drain).await;
            stop_listening.cancel();
            sleep(LAST_REQUESTS).await;
        }
    };
    let mut parts = FuturesUnordered::from_iter([
        work_until_told.map(Ok).boxed_local(),
        replica.serve(&stop_listening).boxed_local(),
        replica.answer_probes().boxed_local(),
        replica.show_dashboard().boxed_local(),
        answer_pings(replica.ports).boxed_local(),
        replica.follow().map(|()| bail!("the controller stopped following the cluster")).boxed_local(),
    ]);
    // The first to end ends the rest.
    parts.select_next_some().await
}

async fn answer_pings(ports: Ports) -> Result<()> {
    let http = listen(ports.ping).await?;
    let udp = UdpSocket::bind(http.local_addr()?).await?;
    let qos = UdpSocket::bind((http.local_addr()?.ip(), ports.qos)).await?;
    tokio::join!(serve_ping(http, udp), serve_qos(qos));
    Ok(())
}

fn connect() -> Result<Api> {
    Ok(Api::connect(in_cluster()?)?)
}

fn in_cluster() -> Result<kube::Config> {
    kube::Config::incluster().context("this command runs in a Pod; on one machine, use `fleetyard up`")
}

impl Replica {
    fn new(api: Api, arguments: Arguments) -> Result<Self> {
        let election = Election::new(
            api.clone(),
            Key::new(&arguments.namespace, "fleetyard"),
            &arguments.pod_name,
            SocketAddr::new(arguments.pod_ip, arguments.ports.replicas),
        );
        let sidecar = SidecarSettings {
            image: arguments.sidecar_image,
            pull_policy: arguments.sidecar_pull_policy,
            pull_secrets: arguments.sidecar_pull_secret,
            resources: arguments.sidecar_resources,
            logs_as_json: output::logs_as_json(),
            account: arguments.sdk_account,
        };
        let release = Release { name: arguments.release, namespace: arguments.namespace.clone() };
        let pods = PodSettings { sidecar, removal_taints: RemovalTaints(arguments.removal_taint), release };
        let certificates = CertificateSettings {
            namespace: arguments.namespace,
            webhook_secret: arguments.webhook_secret,
            allocator_hosts: arguments.allocator_host,
            matchmaker_namespaces: arguments.matchmaker_namespace,
            wider_reaches: arguments.matchmaker_reach.into_iter().collect(),
        };
        let runtime = Arc::new(PodRuntime::new(api.clone(), pods, Clock::system()));
        let builds = Builds::new(Clock::system());
        let settings = Settings {
            owner: builds.clone(),
            port_ranges: PortRanges::new(arguments.port_range)?,
            features: arguments.gates.features(),
            shelf: Shelf::FleetRecords,
            clock: Clock::system(),
            random: Random::system(),
        };
        let controller = Controller::new(api.clone(), runtime.clone(), settings);
        let (election, certificates) =
            (Arc::new(election), Arc::new(Certificates::new(api.clone(), certificates)));
        let leader = {
            let (election, certificates) = (election.clone(), certificates.clone());
            move || {
                Some(Leader { address: election.other_leader()?, identity: certificates.peer_identity()? })
            }
        };
        Ok(Self {
            forwarder: Arc::new(Forwarder::new(controller.clone(), leader)),
            dashboard_hosts: arguments.dashboard_host,
            controller,
            builds,
            runtime,
            certificates,
            proxy: Arc::new(FrontProxy::new(api.clone())),
            election,
            rivals: Rivals::new(api.clone()),
            api,
            is_ready: Arc::default(),
            insecure_allocate_port: arguments.insecure_allocate_port,
            no_server: arguments.no_server,
            allows_any_client: arguments.insecure_allow_any_client,
            ports: arguments.ports,
        })
    }

    /// A standby does all of this too, so that it can lead at a moment's notice.
    async fn follow(&self) {
        together([
            self.controller.follow().boxed(),
            self.builds.follow(&self.controller).boxed(),
            self.runtime.follow().boxed(),
            self.certificates.maintain().boxed(),
            self.proxy.follow().boxed(),
            self.election.follow().boxed(),
            self.rivals.follow().boxed(),
        ])
        .await
    }

    /// The caller's token is passed on, over a connection that has no identity of its own.
    fn management_routes(&self) -> Result<Router> {
        let mut config = in_cluster()?;
        config.auth_info = Default::default();
        let anonymous = Api::connect(config)?;
        Ok(management_routes(self.controller.clone(), move |headers| {
            let token = headers.get(AUTHORIZATION).filter(|value| value.as_bytes().starts_with(b"Bearer "));
            let missing =
                || status::unauthorized("this API needs a Kubernetes token, as Authorization: Bearer TOKEN");
            Ok(anonymous.on_behalf_of(token.ok_or_else(missing)?.clone()))
        }))
    }

    async fn answer_probes(&self) -> Result<()> {
        let is_ready = self.is_ready.clone();
        let builds = self.builds.clone();
        let add_metrics = move |snapshot: &Snapshot, page: &mut Page| {
            builds.add_metrics(snapshot, page);
            output::add_metrics(page);
        };
        let routes =
            operator_routes(self.controller.clone(), add_metrics, move || is_ready.load(Ordering::Relaxed));
        serve_plain(listen(self.ports.http).await?, routes, CancellationToken::new()).await;
        Ok(())
    }

    /// It asks for no credentials, so other Pods reach it only if it was given a name.
    async fn show_dashboard(&self) -> Result<()> {
        let listener = match self.dashboard_hosts[..] {
            [] => TcpListener::bind((Ipv4Addr::LOCALHOST, self.ports.dashboard)).await?,
            _ => listen(self.ports.dashboard).await?,
        };
        let routes = dashboard_routes(self.forwarder.clone(), self.dashboard_hosts.clone());
        serve_plain(listener, routes, CancellationToken::new()).await;
        Ok(())
    }

    /// An HTTP/1 client, as the API server is to a webhook, would keep to its connection until that is
    /// closed under its next request. Told in an answer, it moves to another replica and loses nothing.
    fn closing_once_leaving(&self, routes: Router) -> Router {
        let is_ready = self.is_ready.clone();
        routes.layer(from_fn(move |request: Request, next: Next| {
            let must_close = !is_ready.load(Ordering::Relaxed) && request.version() <= Version::HTTP_11;
            next.run(request).map(move |response| (must_close.then_some([(CONNECTION, "close")]), response))
        }))
    }

    /// Listens only once the actual state is known, so no dead server is handed out meanwhile.
    async fn serve(&self, stop: &CancellationToken) -> Result<()> {
        tokio::join!(self.controller.synced(), self.certificates.loaded(), self.proxy.loaded());
        let allocator = Arc::new(MultiCluster::new(self.api.clone(), self.forwarder.clone()));

        let (known, allows_any_client) = (self.certificates.clone(), self.allows_any_client);
        let matchmaker = move |chain: &Chain| {
            if allows_any_client { Some(Reach::Everywhere) } else { known.reach_of(chain) }
        };
        let known = self.certificates.clone();
        let replica = move |chain: &Chain| known.is_replica(chain).then_some(Reach::Everywhere);
        let (proxy, certificates) = (self.proxy.clone(), &self.certificates);
        let for_kubernetes = webhook_routes(self.api.clone(), self.controller.features())
            .merge(eviction_routes(self.controller.clone(), certificates.clone()))
            .merge(self.management_routes()?)
            .merge(proxy.routes(allocation_routes(allocator.clone(), KUBERNETES_TIME_LIMIT)));
        let for_anyone = matchmakers::routes(allocator, &self.no_server);
        let for_matchmakers = trusted_only(for_anyone.clone());
        let for_replicas = trusted_only(replica_routes(self.controller.clone()));
        let [for_kubernetes, for_anyone, for_matchmakers, for_replicas] =
            [for_kubernetes, for_anyone, for_matchmakers, for_replicas]
                .map(|routes| self.closing_once_leaving(routes));

        let (webhook, matchmakers, replicas) = tokio::try_join!(
            listen(self.ports.webhooks),
            listen(self.ports.allocator),
            listen(self.ports.replicas)
        )?;
        let plain = OptionFuture::from(self.insecure_allocate_port.map(listen)).await.transpose()?;
        let plain = OptionFuture::from(plain.map(|listener| serve_plain(listener, for_anyone, stop.clone())));
        self.is_ready.store(true, Ordering::Relaxed);
        tokio::try_join!(
            async { Ok(plain.await) },
            serve(
                webhook,
                certificates.webhook.clone(),
                for_kubernetes,
                move |chain| proxy.identify(chain),
                stop.clone()
            ),
            serve(matchmakers, certificates.allocator.clone(), for_matchmakers, matchmaker, stop.clone()),
            serve(replicas, certificates.replica.clone(), for_replicas, replica, stop.clone()),
        )?;
        Ok(())
    }
}

/// On both IP families where the Pod has both.
async fn listen(port: u16) -> Result<TcpListener> {
    let everywhere = [SocketAddr::from((Ipv6Addr::UNSPECIFIED, port)), (Ipv4Addr::UNSPECIFIED, port).into()];
    TcpListener::bind(&everywhere[..]).await.with_context(|| format!("cannot listen on port {port}"))
}

/// A connection has a reach only if its certificate is good for the port that it came to.
fn trusted_only(routes: Router) -> Router {
    routes.layer(from_fn(async |request: Request, next: Next| match request.extensions().get::<Reach>() {
        Some(_) => next.run(request).await,
        None => status::respond(&status::unauthorized("this port needs a trusted client certificate")),
    }))
}
