//! GameServer rules. Clients match on the order of causes and on the capitalised messages.

use std::net::IpAddr;

use k8s_openapi::{
    api::core::v1::ResourceRequirements, apimachinery::pkg::apis::meta::v1::ObjectMeta,
};

use super::{Review, Rules, metadata, tls};
use crate::{
    GameServer, GameServerSpec, PortPolicy, Protocol,
    defaults::default_server,
    names,
    options::{self, SdkKind},
    problem::Path,
    quantity, syntax,
};

impl Rules for GameServer {
    /// An update meets only the schema, because the lifecycle rewrites ports in the spec.
    fn admit(&mut self, stored: Option<&Self>, review: &mut Review<'_>) {
        if let Some(stored) = stored {
            tls::check_update(&stored.metadata, &self.metadata, review);
            return review.require(
                stored.dev_address().is_some() == self.dev_address().is_some(),
                || {
                    Path::new("metadata.annotations")
                        .invalid(names::DEV_ADDRESS, metadata::DEV_RULE)
                },
            );
        }
        default_server(self, review.platform.features());
        let path = Path::new("spec");
        match self.dev_address() {
            Some(address) => check_dev_server(&self.spec, address, &path, review),
            None => {
                check_spec(&self.spec, &path, review);
                check_readiness(&self.metadata, &self.spec, &path, review);
                let annotations = Path::new("metadata.annotations");
                tls::check(&self.metadata, &annotations, &self.spec, &path, review);
                review.consult_platform(&self.spec, &path);
            }
        }
    }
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
            path.field("hostPort").required(format!(
                "a server with {} names its ports",
                names::DEV_ADDRESS
            ))
        });
        review.require(port.policy() == PortPolicy::Static, || {
            path.field("portPolicy").required(format!(
                "PortPolicy must be Static (it is {})",
                port.policy()
            ))
        });
    }
}

pub(super) fn check_readiness(
    metadata: &ObjectMeta,
    spec: &GameServerSpec,
    path: &Path,
    review: &mut Review<'_>,
) {
    review.require(
        options::SDK.of(metadata) != Some(SdkKind::None) || !spec.ports.is_empty(),
        || {
            path.field("ports")
                .required("a game with no SDK is Ready once it listens on its first port")
        },
    );
    check_query(metadata, spec, path, review);
}

pub(super) fn check_query(
    metadata: &ObjectMeta,
    spec: &GameServerSpec,
    path: &Path,
    review: &mut Review<'_>,
) {
    let Some(query) = options::QUERY.of(metadata) else {
        return;
    };
    let needed = query.kind.protocol();
    let protocol = query.port_among(&spec.ports).and_then(|port| port.protocol);
    review.require(
        [Some(needed), Some(Protocol::TcpUdp)].contains(&protocol),
        || {
            let port = query.port.map_or("the first port".into(), |name| {
                format!("a port named {name:?}")
            });
            path.field("ports").required(format!(
                "{} needs {port} to have protocol: {needed}",
                options::QUERY.key()
            ))
        },
    );
}

/// Checks a defaulted spec.
pub(super) fn check_spec(spec: &GameServerSpec, path: &Path, review: &mut Review<'_>) {
    let has_container = |name: &str| {
        spec.containers()
            .iter()
            .any(|container| container.name == name)
    };

    review.require(
        spec.players.is_none() || review.platform.features().player_tracking,
        || {
            path.field("players")
                .forbidden("Value cannot be set unless feature flag PlayerTracking is enabled")
        },
    );
    review.require(
        !spec.container.is_empty() || spec.containers().len() <= 1,
        || {
            path.field("container").required(
                "Container is required when using multiple containers in the pod template",
            )
        },
    );
    review.require(has_container(&spec.container), || {
        let rule = format!(
            "Could not find a container named {}",
            spec.container.escape_default()
        );
        path.field("container").invalid(&spec.container, rule)
    });
    for (index, port) in spec.ports.iter().enumerate() {
        let path = path.field("ports").index(index);
        match (port.policy(), port.container_port) {
            (PortPolicy::Dynamic | PortPolicy::Static, None) => review.refuse(
                path.field("containerPort")
                    .required("ContainerPort must be defined for Dynamic and Static PortPolicies"),
            ),
            (PortPolicy::Passthrough, Some(given)) => {
                review.refuse(path.field("containerPort").required(format!(
                    "ContainerPort cannot be specified with Passthrough PortPolicy (it is {given})"
                )))
            }
            _ => {}
        }
        if let Some(given) = port.host_port.filter(|_| port.policy().is_drawn()) {
            review.refuse(path.field("hostPort").forbidden(format!(
                "HostPort cannot be specified with a Dynamic or Passthrough PortPolicy (it is {given})"
            )));
        }
        if let Some(name) = port
            .container
            .as_ref()
            .filter(|_| !spec.container.is_empty())
        {
            review.require(
                spec.lasting_containers()
                    .any(|container| container.name == *name),
                || {
                    let rule =
                        "Container must be empty or the name of a container in the pod template";
                    path.field("container").invalid(name, rule)
                },
            );
        }
    }
    for (index, container) in spec.containers().iter().enumerate() {
        let path = path.field("template.spec.containers").index(index);
        review.require(syntax::is_dns_label(&container.name), || {
            path.field("name")
                .invalid(&container.name, syntax::DNS_LABEL_RULE)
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
    for (side, quantities) in [
        ("limits", &resources.limits),
        ("requests", &resources.requests),
    ] {
        for (name, given) in quantities.iter().flatten() {
            let field = path.field(side);
            let Some(amount) = quantity::nanos(&given.0) else {
                review.refuse(
                    field
                        .index(name)
                        .invalid(given, "must be a quantity, such as 500m or 64Mi"),
                );
                continue;
            };
            review.require(amount >= 0, || {
                field
                    .index(name)
                    .invalid(given, "must be greater than or equal to 0")
            });
            if let Some(limit) = resources
                .limits
                .as_ref()
                .and_then(|limits| limits.get(name))
            {
                review.require(
                    quantity::nanos(&limit.0).is_none_or(|limit| amount <= limit),
                    || {
                        field.invalid(
                            given,
                            format!("must be less than or equal to {name} limit of {}", limit.0),
                        )
                    },
                );
            }
        }
    }
}
