//! GameServer defaults and rules. Clients match on the order of causes and on the capitalised messages.

use std::net::IpAddr;

use k8s_openapi::{api::core::v1::ResourceRequirements, apimachinery::pkg::apis::meta::v1::ObjectMeta};

use super::{Review, Rules, metadata};
use crate::{
    Eviction, EvictionSafe, GameServer, GameServerSpec, Players, PortPolicy, SdkServer, State,
    features::Features,
    names,
    options::{self, SdkKind},
    problem::Path,
    quantity,
};

impl Rules for GameServer {
    /// An update meets only the schema, because the lifecycle rewrites ports in the spec.
    fn admit(&mut self, stored: Option<&Self>, review: &mut Review<'_>) {
        if let Some(stored) = stored {
            return review.require(stored.dev_address().is_some() == self.dev_address().is_some(), || {
                Path::new("metadata.annotations").invalid(names::DEV_ADDRESS, metadata::DEV_RULE)
            });
        }
        default_server(self, review.site.features());
        let path = Path::new("spec");
        match self.dev_address() {
            Some(address) => check_dev_server(&self.spec, address, &path, review),
            None => {
                check_spec(&self.spec, &path, review);
                check_readiness(&self.metadata, &self.spec, &path, review);
                review.consult_site(&self.spec, &path);
            }
        }
    }
}

/// Gives a new server its defaults, finalizer and first status.
pub fn default_server(server: &mut GameServer, features: Features) {
    let annotations = server.metadata.annotations.get_or_insert_default();
    annotations.insert(names::SDK_VERSION.into(), names::AGONES_VERSION.into());
    let finalizers = server.metadata.finalizers.get_or_insert_default();
    if !finalizers.iter().any(|finalizer| finalizer == names::FINALIZER) {
        finalizers.push(names::FINALIZER.into());
    }

    let GameServer { spec, status, .. } = server;
    default_spec(spec);
    let draws_ports = spec.ports.iter().any(|port| port.policy().is_drawn());
    status.state.get_or_insert(if draws_ports { State::PortAllocation } else { State::Creating });
    if features.player_tracking {
        status.players.get_or_insert_with(Players::default).capacity =
            spec.players.unwrap_or_default().initial_capacity;
    }
    if !spec.counters.is_empty() {
        status.counters.clone_from(&spec.counters);
    }
    if !spec.lists.is_empty() {
        status.lists.clone_from(&spec.lists);
    }
    let pod_annotations = spec.template.metadata.as_ref().and_then(|metadata| metadata.annotations.as_ref());
    let opted_in =
        pod_annotations.and_then(|all| all.get(names::SAFE_TO_EVICT)).is_some_and(|value| value == "true");
    status.eviction =
        if opted_in { Some(Eviction { safe: Some(EvictionSafe::Always) }) } else { spec.eviction };
    status.immutable_replicas = Some(1);
}

pub fn default_spec(spec: &mut GameServerSpec) {
    if let [sole] = spec.containers() {
        spec.container = sole.name.clone();
    }
    for port in &mut spec.ports {
        if port.range.is_empty() {
            port.range = names::DEFAULT_PORT_RANGE.into();
        }
        port.port_policy.get_or_insert_default();
        port.protocol.get_or_insert_default();
        if port.container.as_ref().is_none_or(String::is_empty) {
            port.container = Some(spec.container.clone());
        }
    }
    let health = &mut spec.health;
    if !health.disabled {
        for (field, default) in [
            (&mut health.period_seconds, 5),
            (&mut health.failure_threshold, 3),
            (&mut health.initial_delay_seconds, 5),
        ] {
            if *field <= 0 {
                *field = default;
            }
        }
    }
    spec.scheduling.get_or_insert_default();
    spec.sdk_server.log_level.get_or_insert_default();
    spec.sdk_server.grpc_port.get_or_insert(SdkServer::GRPC_PORT);
    spec.sdk_server.http_port.get_or_insert(SdkServer::HTTP_PORT);
    spec.eviction.get_or_insert_default().safe.get_or_insert_default();
    spec.immutable_replicas = Some(1);
}

fn check_dev_server(spec: &GameServerSpec, address: &str, path: &Path, review: &mut Review<'_>) {
    review.require(address.parse::<IpAddr>().is_ok(), || {
        Path::new("metadata.annotations")
            .field(names::DEV_ADDRESS)
            .invalid(address, "must be a valid IP address")
    });
    for (index, port) in spec.ports.iter().enumerate() {
        let path = path.field("ports").index(index);
        review.require(port.host_port.is_some(), || {
            path.field("hostPort").required(format!("a server with {} names its ports", names::DEV_ADDRESS))
        });
        review.require(port.policy() == PortPolicy::Static, || {
            path.field("portPolicy").required(format!("PortPolicy must be Static (it is {})", port.policy()))
        });
    }
}

pub(super) fn check_readiness(
    metadata: &ObjectMeta,
    spec: &GameServerSpec,
    path: &Path,
    review: &mut Review<'_>,
) {
    review.require(options::SDK.of(metadata) != Some(SdkKind::None) || !spec.ports.is_empty(), || {
        path.field("ports").required("a game with no SDK is Ready once it listens on its first port")
    });
}

/// Checks a defaulted spec.
pub(super) fn check_spec(spec: &GameServerSpec, path: &Path, review: &mut Review<'_>) {
    let has_container = |name: &str| spec.containers().iter().any(|container| container.name == name);

    review.require(spec.players.is_none() || review.site.features().player_tracking, || {
        path.field("players").forbidden("Value cannot be set unless feature flag PlayerTracking is enabled")
    });
    review.require(!spec.container.is_empty() || spec.containers().len() <= 1, || {
        path.field("container")
            .required("Container is required when using multiple containers in the pod template")
    });
    review.require(has_container(&spec.container), || {
        let rule = format!("Could not find a container named {}", spec.container.escape_default());
        path.field("container").invalid(&spec.container, rule)
    });
    for (index, port) in spec.ports.iter().enumerate() {
        let path = path.field("ports").index(index);
        match (port.policy(), port.container_port) {
            (PortPolicy::Dynamic | PortPolicy::Static, None) => review.refuse(
                path.field("containerPort")
                    .required("ContainerPort must be defined for Dynamic and Static PortPolicies"),
            ),
            (PortPolicy::Passthrough, Some(given)) => review.refuse(path.field("containerPort").required(
                format!("ContainerPort cannot be specified with Passthrough PortPolicy (it is {given})"),
            )),
            _ => {}
        }
        if let Some(given) = port.host_port.filter(|_| port.policy().is_drawn()) {
            review.refuse(path.field("hostPort").forbidden(format!(
                "HostPort cannot be specified with a Dynamic or Passthrough PortPolicy (it is {given})"
            )));
        }
        if let Some(name) = port.container.as_ref().filter(|_| !spec.container.is_empty()) {
            review.require(spec.lasting_containers().any(|container| container.name == *name), || {
                let rule = "Container must be empty or the name of a container in the pod template";
                path.field("container").invalid(name, rule)
            });
        }
    }
    for (index, container) in spec.containers().iter().enumerate() {
        let path = path.field("template.spec.containers").index(index);
        review.require(metadata::is_dns_label(&container.name), || {
            path.field("name").invalid(&container.name, metadata::DNS_LABEL_RULE)
        });
        if let Some(resources) = &container.resources {
            check_resources(resources, &path.field("resources"), review);
        }
    }
    if let Some(pod_metadata) = &spec.template.metadata {
        metadata::check_object(pod_metadata, &path.field("template.metadata"), &[], review);
    }
}

fn check_resources(resources: &ResourceRequirements, path: &Path, review: &mut Review<'_>) {
    for (side, quantities) in [("limits", &resources.limits), ("requests", &resources.requests)] {
        for (name, given) in quantities.iter().flatten() {
            let field = path.field(side);
            let Some(amount) = quantity::nanos(&given.0) else {
                review.refuse(field.index(name).invalid(given, "must be a quantity, such as 500m or 64Mi"));
                continue;
            };
            review.require(amount >= 0, || {
                field.index(name).invalid(given, "must be greater than or equal to 0")
            });
            if let Some(limit) = resources.limits.as_ref().and_then(|limits| limits.get(name)) {
                review.require(quantity::nanos(&limit.0).is_none_or(|limit| amount <= limit), || {
                    field.invalid(given, format!("must be less than or equal to {name} limit of {}", limit.0))
                });
            }
        }
    }
}
