//! `fleetyard controller`: one replica of Fleetyard in a Kubernetes cluster.

pub mod gsdk_sidecar;
pub mod sidecar;

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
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
use clap::Args;
use fleetyard_api::{Key, ambient::Ambient, status};
use fleetyard_client::{Api, together};
use fleetyard_control::{Controller, Settings};
use fleetyard_gateway::{
    Forwarder, Leader, MultiCluster, allocation_routes, dashboard_routes, management_routes, operator_routes,
    replica_routes, serve_ping, serve_qos,
};
use fleetyard_kubernetes::{
    CertificateSettings, Certificates, Election, FrontProxy, PodRuntime, Rivals, SidecarSettings,
    eviction_routes, webhook_routes,
};
use fleetyard_plan::ports::{PortRange, PortRanges};
use fleetyard_tls::{Chain, serve, serve_plain};
use futures::{FutureExt, StreamExt, future::OptionFuture, stream::FuturesUnordered};
use http::{
    Version,
    header::{AUTHORIZATION, CONNECTION},
};
use k8s_openapi::api::core::v1::ResourceRequirements;
use tokio::{
    net::{TcpListener, UdpSocket},
    signal::unix::{SignalKind, signal},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{
    gates::GateArgument,
    matchmakers::{self, NoServerArgument},
    output::{self, LogArgument},
};

const HTTP_PORT: u16 = 8080;
const WEBHOOK_PORT: u16 = 8081;
const REPLICA_PORT: u16 = 8082;
const PING_PORT: u16 = 8083;
const QOS_PORT: u16 = 8084;
const ALLOCATOR_PORT: u16 = 8443;
const DASHBOARD_PORT: u16 = 9480;
/// The default of the API server's `--request-timeout`.
const KUBERNETES_TIME_LIMIT: Duration = Duration::from_mins(1);
/// How long the requests under way get, once the replica has stopped listening.
const LAST_REQUESTS: Duration = Duration::from_secs(5);

#[derive(Args)]
pub struct Arguments {
    /// The namespace of this Pod, and of Fleetyard's Secrets and Lease
    #[arg(long, env = "POD_NAMESPACE")]
    namespace: String,
    /// The name of this Pod
    #[arg(long, env = "POD_NAME")]
    pod_name: String,
    /// The address at which other replicas reach this one
    #[arg(long, env = "POD_IP")]
    pod_ip: IpAddr,
    /// Host ports for game servers. Repeat it as NAME=A-B for named ranges [default: 7000-8000]
    #[arg(long, value_name = "A-B")]
    port_range: Vec<PortRange>,
    /// Fleetyard's own image, for the sidecar of each game Pod
    #[arg(long, value_name = "IMAGE")]
    sidecar_image: String,
    /// When a node pulls that image
    #[arg(long, value_name = "POLICY", default_value = "IfNotPresent")]
    sidecar_pull_policy: String,
    /// A Secret in each game namespace to pull it with
    #[arg(long, value_name = "NAME")]
    sidecar_pull_secret: Vec<String>,
    /// The sidecar's requests and limits
    #[arg(long, value_name = "JSON", default_value = "{}", value_parser = |text: &str| serde_json::from_str::<ResourceRequirements>(text))]
    sidecar_resources: ResourceRequirements,
    /// The Secret with the certificate of the webhooks and the allocation API
    #[arg(long, value_name = "NAME", default_value = "fleetyard-webhook-tls")]
    webhook_secret: String,
    /// Another DNS name or IP address for the allocator's certificate
    #[arg(long, value_name = "HOST")]
    allocator_host: Vec<String>,
    /// Let the allocator's TLS port serve clients that have no certificate
    #[arg(long)]
    insecure_allow_any_client: bool,
    /// Also allocate for anyone who reaches this port, over plain HTTP and gRPC
    #[arg(long, value_name = "N")]
    insecure_allocate_port: Option<u16>,
    #[command(flatten)]
    no_server: NoServerArgument,
    /// A namespace that gets a Secret with a matchmaker's certificate
    #[arg(long, value_name = "NAME")]
    matchmaker_namespace: Vec<String>,
    /// A DNS name by which browsers reach the dashboard. With none, only `kubectl port-forward` reaches it
    #[arg(long, value_name = "HOST")]
    dashboard_host: Vec<String>,
    /// How long to keep serving after SIGTERM, while traffic moves to other replicas
    #[arg(long, value_name = "N", default_value_t = 15)]
    drain_seconds: u64,
    #[command(flatten)]
    gates: GateArgument,
    #[command(flatten)]
    pub log: LogArgument,
}

struct Replica {
    api: Api,
    controller: Controller,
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
}

pub async fn run(arguments: Arguments) -> Result<()> {
    fleetyard_tls::raise_descriptor_limit();
    let mut terminate = signal(SignalKind::terminate())?;
    let drain = Duration::from_secs(arguments.drain_seconds);
    let replica = Replica::new(connect()?, arguments)?;
    let stop_listening = CancellationToken::new();

    let work_until_told = async {
        let reconcile =
            async || replica.rivals.in_their_absence(async || replica.controller.lead().await).await;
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
        answer_pings().boxed_local(),
        replica.follow().map(|()| bail!("the controller stopped following the cluster")).boxed_local(),
    ]);
    // The first to end ends the rest.
    parts.select_next_some().await
}

async fn answer_pings() -> Result<()> {
    let http = listen(PING_PORT).await?;
    let udp = UdpSocket::bind(http.local_addr()?).await?;
    let qos = UdpSocket::bind((http.local_addr()?.ip(), QOS_PORT)).await?;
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
        let Arguments { namespace, pod_name, pod_ip, .. } = &arguments;
        let election = Election::new(
            api.clone(),
            Key::new(namespace, "fleetyard"),
            pod_name,
            SocketAddr::new(*pod_ip, REPLICA_PORT),
        );
        let sidecar = SidecarSettings {
            image: arguments.sidecar_image,
            pull_policy: arguments.sidecar_pull_policy,
            pull_secrets: arguments.sidecar_pull_secret,
            resources: arguments.sidecar_resources,
            logs_as_json: output::logs_as_json(),
        };
        let certificates = CertificateSettings {
            namespace: arguments.namespace,
            webhook_secret: arguments.webhook_secret,
            allocator_hosts: arguments.allocator_host,
            matchmaker_namespaces: arguments.matchmaker_namespace,
        };
        let ambient = Ambient::system();
        let runtime = Arc::new(PodRuntime::new(api.clone(), sidecar, ambient.clone()));
        let settings = Settings {
            port_ranges: PortRanges::new(arguments.port_range)?,
            features: arguments.gates.features(),
            ambient,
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
        })
    }

    /// A standby does all of this too, so that it can lead at a moment's notice.
    async fn follow(&self) {
        together([
            self.controller.follow().boxed(),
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
        let routes = operator_routes(self.controller.clone(), output::dropped_lines, move || {
            is_ready.load(Ordering::Relaxed)
        });
        serve_plain(listen(HTTP_PORT).await?, routes, CancellationToken::new()).await;
        Ok(())
    }

    /// It asks for no credentials, so other Pods reach it only if it was given a name.
    async fn show_dashboard(&self) -> Result<()> {
        let listener = match self.dashboard_hosts[..] {
            [] => TcpListener::bind((Ipv4Addr::LOCALHOST, DASHBOARD_PORT)).await?,
            _ => listen(DASHBOARD_PORT).await?,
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

        let check = |is_trusted: fn(&Certificates, &Chain) -> bool| {
            let certificates = self.certificates.clone();
            move |chain: &Chain| is_trusted(&certificates, chain).then_some(Trusted)
        };
        let (proxy, certificates) = (self.proxy.clone(), &self.certificates);
        let for_kubernetes = webhook_routes(self.api.clone(), self.controller.features())
            .merge(eviction_routes(self.controller.clone(), certificates.clone()))
            .merge(self.management_routes()?)
            .merge(proxy.routes(allocation_routes(allocator.clone(), KUBERNETES_TIME_LIMIT)));
        let for_anyone = matchmakers::routes(allocator, &self.no_server);
        let for_matchmakers =
            if self.allows_any_client { for_anyone.clone() } else { trusted_only(for_anyone.clone()) };
        let for_replicas = trusted_only(replica_routes(self.controller.clone()));
        let [for_kubernetes, for_anyone, for_matchmakers, for_replicas] =
            [for_kubernetes, for_anyone, for_matchmakers, for_replicas]
                .map(|routes| self.closing_once_leaving(routes));

        let (webhook, matchmakers, replicas) =
            tokio::try_join!(listen(WEBHOOK_PORT), listen(ALLOCATOR_PORT), listen(REPLICA_PORT))?;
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
            serve(
                matchmakers,
                certificates.allocator.clone(),
                for_matchmakers,
                check(Certificates::is_matchmaker),
                stop.clone()
            ),
            serve(
                replicas,
                certificates.replica.clone(),
                for_replicas,
                check(Certificates::is_replica),
                stop.clone()
            ),
        )?;
        Ok(())
    }
}

/// On both IP families where the Pod has both.
async fn listen(port: u16) -> Result<TcpListener> {
    let everywhere = [SocketAddr::from((Ipv6Addr::UNSPECIFIED, port)), (Ipv4Addr::UNSPECIFIED, port).into()];
    TcpListener::bind(&everywhere[..]).await.with_context(|| format!("cannot listen on port {port}"))
}

/// Marks a connection whose certificate is good for the port that it came to.
#[derive(Clone)]
struct Trusted;

fn trusted_only(routes: Router) -> Router {
    routes.layer(from_fn(async |request: Request, next: Next| match request.extensions().get::<Trusted>() {
        Some(Trusted) => next.run(request).await,
        None => status::respond(&status::unauthorized("this port needs a trusted client certificate")),
    }))
}
