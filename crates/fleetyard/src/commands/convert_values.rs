//! `fleetyard convert-values`: the values of Agones' chart as those of ours.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use fleetyard_api::{manifest, problem::printable};
use serde_json::{Value, json};

use crate::{
    manifests,
    output::{self, Format},
};

#[derive(Args)]
pub struct Arguments {
    /// Agones' values, as `helm get values agones -o yaml` prints them, or - for standard input
    file: PathBuf,
}

/// Agones' name for a value, and ours.
const RENAMED: &[(&str, &str)] = &[
    ("gameservers.namespaces", "gameservers.namespaces"),
    ("gameservers.minPort", "gameservers.minPort"),
    ("gameservers.maxPort", "gameservers.maxPort"),
    (
        "gameservers.additionalPortRanges",
        "gameservers.additionalPortRanges",
    ),
    ("agones.featureGates", "featureGates"),
    (
        "agones.serviceaccount.sdk.name",
        "gameservers.serviceAccount.name",
    ),
    (
        "agones.serviceaccount.sdk.annotations",
        "gameservers.serviceAccount.annotations",
    ),
    (
        "agones.serviceaccount.controller.annotations",
        "serviceAccount.annotations",
    ),
    (
        "agones.metrics.prometheusServiceDiscovery",
        "monitoring.scrapeAnnotations",
    ),
    (
        "agones.metrics.serviceMonitor.enabled",
        "monitoring.serviceMonitor.enabled",
    ),
    (
        "agones.metrics.serviceMonitor.interval",
        "monitoring.serviceMonitor.interval",
    ),
    (
        "agones.metrics.serviceMonitor.additionalLabels",
        "monitoring.serviceMonitor.labels",
    ),
    ("agones.controller.replicas", "replicas"),
    ("agones.controller.resources", "resources"),
    ("agones.controller.nodeSelector", "nodeSelector"),
    ("agones.controller.tolerations", "tolerations"),
    ("agones.controller.affinity", "affinity"),
    (
        "agones.controller.topologySpreadConstraints",
        "topologySpreadConstraints",
    ),
    ("agones.controller.annotations", "podAnnotations"),
    ("agones.controller.labels", "podLabels"),
    ("agones.controller.env", "env"),
    ("agones.extensions.hostNetwork", "hostNetwork"),
    ("agones.extensions.http.port", "ports.http"),
    ("agones.extensions.webhooks.port", "ports.webhooks"),
    ("agones.allocator.disableTLS", "allocator.disableTLS"),
    ("agones.allocator.disableMTLS", "allocator.disableMTLS"),
    (
        "agones.allocator.service.http.unallocatedStatusCode",
        "allocator.unallocatedStatusCode",
    ),
    (
        "agones.allocator.service.http.port",
        "allocator.service.port",
    ),
    (
        "agones.allocator.service.http.nodePort",
        "allocator.service.nodePort",
    ),
    (
        "agones.allocator.service.grpc.port",
        "allocator.service.grpcPort",
    ),
    (
        "agones.allocator.service.grpc.nodePort",
        "allocator.service.grpcNodePort",
    ),
    ("agones.ping.install", "ping.enabled"),
];
/// Agones writes 0 for "none" in these.
const SIDECAR_RESOURCES: [(&str, &str); 4] = [
    ("cpuRequest", "requests.cpu"),
    ("cpuLimit", "limits.cpu"),
    ("memoryRequest", "requests.memory"),
    ("memoryLimit", "limits.memory"),
];
const SERVICES: [&str; 3] = ["allocator.service", "ping.http", "ping.udp"];
const SERVICE_SPEC: [&str; 3] = ["clusterIP", "ipFamilies", "ipFamilyPolicy"];
/// Agones ignores these for a Service of another type, and Kubernetes would refuse them there.
const LOAD_BALANCER_SPEC: [&str; 3] = [
    "externalTrafficPolicy",
    "loadBalancerIP",
    "loadBalancerSourceRanges",
];

pub fn run(Arguments { file }: &Arguments) -> Result<()> {
    let read = || {
        let bytes = manifests::contents(file)?;
        // Helm prints `null` for a release that was given no values.
        let theirs = if [&b""[..], b"null"].contains(&bytes.trim_ascii()) {
            Ok(json!({}))
        } else {
            manifest::read_body(&bytes)
        };
        let theirs = theirs.map_err(|problem| anyhow!(problem))?;
        ensure!(theirs.is_object(), "values are a mapping");
        Ok(theirs)
    };
    let mut values = Conversion {
        theirs: read().with_context(|| format!("cannot read {}", file.display()))?,
        ours: json!({}),
    };
    values.carry_all();
    for name in leaves(&values.theirs, "") {
        output::warn(format_args!("not carried over: {}", printable(&name)));
    }
    output::print_as(Format::Yaml, &values.ours)
}

/// A value that has been carried over is no longer among `theirs`.
struct Conversion {
    theirs: Value,
    ours: Value,
}

impl Conversion {
    fn carry_all(&mut self) {
        RENAMED.iter().for_each(|(from, to)| self.carry(from, to));
        for (from, to) in SIDECAR_RESOURCES {
            let amount = self
                .take(&format!("agones.image.sdk.{from}"))
                .filter(|amount| *amount != 0 && *amount != "0");
            self.set(&format!("sidecar.resources.{to}"), amount);
        }
        for service in SERVICES {
            for (from, to) in [
                ("serviceType", "type"),
                ("annotations", "annotations"),
                ("port", "port"),
                ("nodePort", "nodePort"),
            ] {
                self.carry(
                    &format!("agones.{service}.{from}"),
                    &format!("{service}.{to}"),
                );
            }
            let kind = self.ours.pointer(&pointer(&format!("{service}.type")));
            let is_balanced = kind.is_none_or(|kind| kind == "LoadBalancer");
            for field in SERVICE_SPEC
                .iter()
                .chain(LOAD_BALANCER_SPEC.iter().filter(|_| is_balanced))
            {
                self.carry(
                    &format!("agones.{service}.{field}"),
                    &format!("{service}.spec.{field}"),
                );
            }
        }
        // Each port is 443 in Agones unless it is given, and ours has no second one unless it is given.
        let service = &self.ours["allocator"]["service"];
        let has_grpc = self.theirs["agones"]["allocator"]["service"]["grpc"]["enabled"] != false;
        if has_grpc && !service["port"].is_null() && service["grpcPort"].is_null() {
            self.set("allocator.service.grpcPort", Some(443.into()));
        }
        // Our chart takes no smaller limit, because a GSDK game's players need that much room.
        if self.theirs["gameservers"]["lists"]["maxItems"]
            .as_u64()
            .is_some_and(|most| most >= 1000)
        {
            self.carry("gameservers.lists.maxItems", "gameservers.lists.maxItems");
        }
        let secret = self.take("agones.image.controller.pullSecret");
        self.set("image.pullSecrets", secret.map(|name| json!([name])));
        // A class that Agones did not create is the user's own. Otherwise our chart brings one too.
        let class = self
            .take("agones.priorityClassName")
            .unwrap_or("agones-system".into());
        let is_the_users = self.take("agones.createPriorityClass") == Some(false.into());
        self.set("priorityClassName", is_the_users.then_some(class));
    }

    fn carry(&mut self, from: &str, to: &str) {
        let value = self.take(from);
        self.set(to, value);
    }

    fn take(&mut self, name: &str) -> Option<Value> {
        let value = self.theirs.pointer_mut(&pointer(name))?.take();
        (!value.is_null() && value != "").then_some(value)
    }

    fn set(&mut self, name: &str, value: Option<Value>) {
        if let Some(value) = value {
            *name
                .split('.')
                .fold(&mut self.ours, |parent, step| &mut parent[step]) = value;
        }
    }
}

fn pointer(name: &str) -> String {
    format!("/{}", name.replace('.', "/"))
}

/// The names of all that is set in `value`.
fn leaves(value: &Value, name: &str) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, inner)| leaves(inner, format!("{name}.{key}").trim_start_matches('.')))
            .collect(),
        _ => vec![name.into()],
    }
}
