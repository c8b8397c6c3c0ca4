//! The flags of `fleetyard controller`, which the chart gives.

use std::net::IpAddr;

use anyhow::{Context, Result};
use clap::Args;
use fleetyard_api::{Reach, names};
use fleetyard_plan::ports::PortRange;
use k8s_openapi::api::core::v1::ResourceRequirements;

use crate::{gates::GateArgument, matchmakers::NoServerArgument, output::LogArgument};

#[derive(Args)]
pub struct Arguments {
    /// The namespace of this Pod, and of Fleetyard's Secrets and Lease
    #[arg(long, env = "POD_NAMESPACE")]
    pub namespace: String,
    /// The name of this Pod
    #[arg(long, env = "POD_NAME")]
    pub pod_name: String,
    /// The address at which other replicas reach this one
    #[arg(long, env = "POD_IP")]
    pub pod_ip: IpAddr,
    /// Host ports for game servers. Repeat it as NAME=A-B for named ranges [default: 7000-8000]
    #[arg(long, value_name = "A-B")]
    pub port_range: Vec<PortRange>,
    /// Fleetyard's own image, for the sidecar of each game Pod
    #[arg(long, value_name = "IMAGE")]
    pub sidecar_image: String,
    /// When a node pulls that image
    #[arg(long, value_name = "POLICY", default_value = "IfNotPresent")]
    pub sidecar_pull_policy: String,
    /// A Secret in each game namespace to pull it with
    #[arg(long, value_name = "NAME")]
    pub sidecar_pull_secret: Vec<String>,
    /// The sidecar's requests and limits
    #[arg(long, value_name = "JSON", default_value = "{}", value_parser = |text: &str| serde_json::from_str::<ResourceRequirements>(text))]
    pub sidecar_resources: ResourceRequirements,
    /// The Secret with the certificate of the webhooks and the allocation API
    #[arg(long, value_name = "NAME", default_value = "fleetyard-webhook-tls")]
    pub webhook_secret: String,
    /// Another DNS name or IP address for the allocator's certificate
    #[arg(long, value_name = "HOST")]
    pub allocator_host: Vec<String>,
    /// Let the allocator's TLS port serve clients that have no certificate
    #[arg(long)]
    pub insecure_allow_any_client: bool,
    /// Also allocate for anyone who reaches this port, over plain HTTP and gRPC
    #[arg(long, value_name = "N")]
    pub insecure_allocate_port: Option<u16>,
    #[command(flatten)]
    pub no_server: NoServerArgument,
    /// A namespace that gets a Secret with a matchmaker's certificate
    #[arg(long, value_name = "NAME")]
    pub matchmaker_namespace: Vec<String>,
    /// Where else a namespace's certificate may allocate: NAMESPACE=* or NAMESPACE=A,B
    #[arg(long, value_name = "NAME=REACH", value_parser = named_reach)]
    pub matchmaker_reach: Vec<(String, Reach)>,
    /// The service account of a game Pod that names none
    #[arg(long, value_name = "NAME", default_value = names::SDK_ACCOUNT)]
    pub sdk_account: String,
    /// The key of another taint that announces a node's removal
    #[arg(long, value_name = "KEY")]
    pub removal_taint: Vec<String>,
    /// The name of the Helm release
    #[arg(long, value_name = "NAME", default_value = "fleetyard")]
    pub release: String,
    #[command(flatten)]
    pub ports: Ports,
    /// A DNS name by which browsers reach the dashboard. With none, only `kubectl port-forward` reaches it
    #[arg(long, value_name = "HOST")]
    pub dashboard_host: Vec<String>,
    /// How long to keep serving after SIGTERM, while traffic moves to other replicas
    #[arg(long, value_name = "N", default_value_t = 15)]
    pub drain_seconds: u64,
    #[command(flatten)]
    pub gates: GateArgument,
    #[command(flatten)]
    pub log: LogArgument,
}

#[derive(Args, Clone, Copy)]
pub struct Ports {
    /// The port of the probes and /metrics
    #[arg(long = "http-port", value_name = "N", default_value_t = 8080)]
    pub http: u16,
    /// The port that the API server calls
    #[arg(long = "webhooks-port", value_name = "N", default_value_t = 8081)]
    pub webhooks: u16,
    /// The port that other replicas call
    #[arg(long = "replicas-port", value_name = "N", default_value_t = 8082)]
    pub replicas: u16,
    /// The port of the latency probes
    #[arg(long = "ping-port", value_name = "N", default_value_t = 8083)]
    pub ping: u16,
    /// The port of PlayFab's QoS probes
    #[arg(long = "qos-port", value_name = "N", default_value_t = 8084)]
    pub qos: u16,
    /// The port of the allocator service
    #[arg(long = "allocator-port", value_name = "N", default_value_t = 8443)]
    pub allocator: u16,
    /// The port of the dashboard
    #[arg(long = "dashboard-port", value_name = "N", default_value_t = 9480)]
    pub dashboard: u16,
}

fn named_reach(text: &str) -> Result<(String, Reach)> {
    let (namespace, reach) = text.split_once('=').context("expected NAMESPACE=REACH")?;
    Ok((namespace.into(), reach.parse()?))
}
