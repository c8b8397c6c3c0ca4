//! Gives a Pod's sidecar what it needs to end TLS. The game's containers get no part of the certificate.

use fleetyard_api::{GameServer, ports::port_variables};
use k8s_openapi::api::core::v1::*;

use super::{mount, sdk::set_variables, variable};
use crate::TLS_FOLDER;

const TLS_VOLUME: &str = "fleetyard-tls";

pub fn wire(server: &GameServer, secret: &str, spec: &mut PodSpec, sidecar: &mut Container) {
    spec.volumes.get_or_insert_default().push(Volume {
        name: TLS_VOLUME.into(),
        secret: Some(SecretVolumeSource {
            secret_name: Some(secret.into()),
            ..Default::default()
        }),
        ..Default::default()
    });
    mount(sidecar, TLS_VOLUME, TLS_FOLDER, true);

    let variables: Vec<_> = port_variables(&server.spec.ports, |port| port.inside(true))
        .into_iter()
        .map(|(name, value)| variable(&name, value))
        .collect();
    for container in &mut spec.containers {
        set_variables(container, &variables);
    }
}
