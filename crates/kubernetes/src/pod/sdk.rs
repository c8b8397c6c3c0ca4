//! What joins a Pod's containers to the sidecar, for each SDK.

use fleetyard_api::{GameServer, SdkServer, names};
use k8s_openapi::{api::core::v1::*, apimachinery::pkg::util::intstr::IntOrString};

use super::{add_empty_volume, mount, variable};
use crate::{GSDK_FOLDER, PROBE_PATH, PROBE_PORT};

const GSDK_VOLUME: &str = "gsdkdata";

pub fn wire_agones(server: &GameServer, spec: &mut PodSpec, sidecar: &mut Container) {
    let sdk = server.spec.sdk_server;
    let variables = [
        variable(names::SDK_GRPC_PORT_VARIABLE, sdk.grpc_port.unwrap_or(SdkServer::GRPC_PORT)),
        variable(names::SDK_HTTP_PORT_VARIABLE, sdk.http_port.unwrap_or(SdkServer::HTTP_PORT)),
    ];
    for container in spec.containers.iter_mut().chain(spec.init_containers.iter_mut().flatten()) {
        set_variables(container, &variables);
    }
    sidecar.env.get_or_insert_default().extend(variables);
    for game in spec.containers.iter_mut().filter(|container| container.name == server.spec.container) {
        add_health_probe(server, game);
    }
    let mut probes =
        spec.containers.iter().filter_map(|container| container.liveness_probe.as_ref()?.http_get.as_ref());
    let counts_pings = probes.any(|probe| probe.path.as_deref() == Some(PROBE_PATH));
    sidecar.args = Some(
        ["sidecar"].into_iter().chain(counts_pings.then_some("--count-pings")).map(String::from).collect(),
    );
}

/// The kubelet starts nothing else until the sidecar's startup probe has found the settings written.
/// That probe is a command, so that the sidecar needs no fixed port and `hostNetwork` works.
pub fn wire_gsdk(server: &GameServer, spec: &mut PodSpec, sidecar: &mut Container) {
    let variables =
        server.gsdk_variables(GSDK_FOLDER).map(|(name, value)| variable(name, value.replace('$', "$$")));
    for container in &mut spec.containers {
        set_variables(container, &variables);
        mount(container, GSDK_VOLUME, GSDK_FOLDER, false);
    }
    add_empty_volume(spec, GSDK_VOLUME);
    mount(sidecar, GSDK_VOLUME, GSDK_FOLDER, false);
    sidecar.args = Some(vec!["gsdk-sidecar".into()]);
    sidecar.startup_probe = Some(Probe {
        exec: Some(ExecAction { command: Some(vec!["fleetyard".into(), "await-gsdk-config".into()]) }),
        period_seconds: Some(1),
        timeout_seconds: Some(60),
        failure_threshold: Some(i32::MAX),
        ..Probe::default()
    });
}

/// Ours come first, so that the user's own variables can refer to them.
fn set_variables(container: &mut Container, ours: &[EnvVar]) {
    let own =
        container.env.take().into_iter().flatten().filter(|own| ours.iter().all(|it| it.name != own.name));
    container.env = Some(ours.iter().cloned().chain(own).collect());
}

fn add_health_probe(server: &GameServer, game: &mut Container) {
    let health = server.ping_rules();
    if !health.disabled {
        game.liveness_probe.get_or_insert_with(|| Probe {
            http_get: Some(HTTPGetAction {
                path: Some(PROBE_PATH.into()),
                port: IntOrString::Int(PROBE_PORT.into()),
                ..Default::default()
            }),
            initial_delay_seconds: Some(health.initial_delay_seconds),
            period_seconds: Some(health.period_seconds),
            // A slow answer on a busy node is not a missed ping.
            timeout_seconds: Some(health.period_seconds),
            failure_threshold: Some(health.failure_threshold),
            ..Probe::default()
        });
    }
}
