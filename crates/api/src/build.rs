//! What a GameServerBuild means in a Fleet's terms.

use std::sync::Arc;

use k8s_openapi::{api::core::v1::PodSpec, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    GameServerBuild, GameServerSpec, List, Meta, Port, PortPolicy, Protocol, StatusPort, StringMap,
    Template, names, options,
};

/// A container port of a build's template. Servers carry these, because the cache drops templates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BuildPort {
    pub name: String,
    /// 0 if it is the same as the host port.
    pub number: u16,
    /// The name of the server's port that exposes it.
    #[serde(rename = "as", skip_serializing_if = "Option::is_none")]
    pub exposed_as: Option<String>,
}

impl BuildPort {
    /// `None` unless these are the annotations of a build's server.
    pub fn all(annotations: &StringMap) -> Option<Vec<Self>> {
        serde_json::from_str(annotations.get(names::BUILD_PORTS)?).ok()
    }

    /// The container port and the host port. The latter is 0 unless it is exposed.
    pub fn numbers(&self, ports: &[StatusPort]) -> (u16, u16) {
        let exposing = ports
            .iter()
            .find(|port| Some(&port.name) == self.exposed_as.as_ref());
        let host = exposing.map_or(0, |port| port.port);
        (if self.number == 0 { host } else { self.number }, host)
    }
}

impl GameServerBuild {
    /// What its Fleet makes servers from.
    pub fn server_template(&self) -> Template {
        let mut pod = Arc::unwrap_or_clone(self.spec.template.clone());
        let (pod_metadata, pod_spec) = (
            pod.metadata.get_or_insert_default(),
            pod.spec.get_or_insert_default(),
        );
        pod_spec.restart_policy = Some("Never".into());
        let (ports, declared) = expose(pod_spec, &self.spec.ports_to_expose);
        let first = pod_spec
            .containers
            .first()
            .map(|container| container.name.clone());
        let container = ports
            .first()
            .and_then(|port| port.container.clone())
            .or(first)
            .unwrap_or_default();

        let labels = StringMap::from([
            (names::BUILD_ID_LABEL.into(), self.spec.build_id.clone()),
            (names::BUILD_NAME_LABEL.into(), self.name().into()),
        ]);
        pod_metadata
            .labels
            .get_or_insert_default()
            .extend(labels.clone());
        let annotations = self.server_annotations(pod_metadata, &declared);
        let metadata = ObjectMeta {
            labels: Some(labels),
            annotations: Some(annotations),
            ..ObjectMeta::default()
        };
        let lists = [(names::PLAYERS_LIST.into(), List::default())].into();
        Template {
            metadata,
            spec: GameServerSpec {
                container,
                ports,
                lists,
                template: pod.into(),
                ..GameServerSpec::default()
            },
        }
    }

    /// The options for servers can stand on the build or on its Pod template. The latter's move here.
    fn server_annotations(&self, pod: &mut ObjectMeta, ports: &[BuildPort]) -> StringMap {
        let mut annotations = StringMap::from([
            (options::SDK.key().into(), "gsdk".into()),
            (options::EVICT_WHEN_IDLE.key().into(), "true".into()),
        ]);
        for key in options::keys_at(options::Place::Server) {
            let on_pod = pod.annotations.as_mut().and_then(|all| all.remove(key));
            let given = on_pod.or_else(|| self.annotation(key).map(String::from));
            annotations.extend(given.map(|value| (key.into(), value)));
        }
        let settings: StringMap = self
            .spec
            .build_metadata
            .iter()
            .map(|entry| (entry.key.clone(), entry.value.clone()))
            .collect();
        annotations.extend([
            (options::TITLE_ID.key().into(), self.spec.title_id.clone()),
            (
                options::BUILD_METADATA.key().into(),
                json!(settings).to_string(),
            ),
            (names::BUILD_PORTS.into(), json!(ports).to_string()),
        ]);
        annotations
    }
}

/// A number that a container declares for both protocols gets one host port.
fn expose(pod: &PodSpec, wanted: &[u16]) -> (Vec<Port>, Vec<BuildPort>) {
    let is_on_host = pod.host_network == Some(true);
    let (mut ports, mut declared) = (Vec::new(), Vec::new());
    for container in &pod.containers {
        let all = container.ports.as_deref().unwrap_or_default();
        for (index, port) in all.iter().enumerate() {
            let (name, number) = (
                port.name.clone().unwrap_or_default(),
                port.container_port.try_into().unwrap_or(0),
            );
            if !wanted.contains(&number) {
                declared.push(BuildPort {
                    name,
                    number,
                    exposed_as: None,
                });
                continue;
            }
            let protocol = if port.protocol.as_deref() == Some("UDP") {
                Protocol::Udp
            } else {
                Protocol::Tcp
            };
            let twin = (0..all.len())
                .find(|other| *other != index && all[*other].container_port == port.container_port);
            let exposed_as = twin.map_or(name.clone(), |twin| {
                let first = all[twin.min(index)].name.as_deref().unwrap_or_default();
                format!("{first}-{}", protocol.to_string().to_lowercase())
            });
            if twin.is_none_or(|twin| index < twin) {
                ports.push(Port {
                    name: name.clone(),
                    range: names::BUILD_PORT_RANGE.into(),
                    port_policy: Some(if is_on_host {
                        PortPolicy::Passthrough
                    } else {
                        PortPolicy::Dynamic
                    }),
                    container: Some(container.name.clone()),
                    container_port: (!is_on_host).then_some(number),
                    host_port: None,
                    protocol: Some(twin.map_or(protocol, |_| Protocol::TcpUdp)),
                });
            }
            declared.push(BuildPort {
                name,
                number: if is_on_host { 0 } else { number },
                exposed_as: Some(exposed_as),
            });
        }
    }
    (ports, declared)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn template(host_network: bool) -> Template {
        let text = format!(
            "{{metadata: {{name: b, annotations: {{fleetyard.dev/heartbeat-timeout: 9s, other: x}}}},
            spec: {{titleID: t, buildID: i, standingBy: 1, max: 1, portsToExpose: [80, 7777],
              buildMetadata: [{{key: 'a,b', value: old}}, {{key: 'a,b', value: 'c?d'}}],
              template: {{spec: {{hostNetwork: {host_network}, containers: [
                {{name: agent, ports: [{{containerPort: 9090}}]}},
                {{name: game, ports: [{{name: play, containerPort: 7777, protocol: UDP}}, {{name: web, containerPort: 80}},
                  {{name: rcon, containerPort: 7777}}]}}]}}}}}}}}"
        );
        serde_saphyr::from_str::<GameServerBuild>(&text)
            .unwrap()
            .server_template()
    }

    fn pairs(template: &Template) -> Vec<(u16, u16)> {
        let drawn = [("play-tcp", 1), ("web", 2), ("play-udp", 1)].map(|(name, port)| StatusPort {
            name: name.into(),
            port,
        });
        let declared = BuildPort::all(template.metadata.annotations.as_ref().unwrap()).unwrap();
        declared.iter().map(|port| port.numbers(&drawn)).collect()
    }

    #[test]
    fn every_container_port_is_reported_in_its_order() {
        let template = template(false);
        let ports: Vec<_> = template
            .spec
            .ports
            .iter()
            .map(|port| (port.name.as_str(), port.protocol.unwrap()))
            .collect();
        assert_eq!(ports, [("play", Protocol::TcpUdp), ("web", Protocol::Tcp)]);
        assert_eq!(template.spec.container, "game");
        assert_eq!(pairs(&template), [(9090, 0), (7777, 1), (80, 2), (7777, 1)]);
        assert_eq!(
            pairs(&self::template(true)),
            [(9090, 0), (1, 1), (2, 2), (1, 1)]
        );
    }

    #[test]
    fn metadata_and_options_reach_the_servers() {
        let metadata = template(false).metadata;
        assert_eq!(
            options::BUILD_METADATA.of(&metadata).unwrap(),
            [("a,b".into(), "c?d".into())].into()
        );
        assert_eq!(
            options::HEARTBEAT_TIMEOUT
                .of(&metadata)
                .unwrap()
                .0
                .as_secs(),
            9
        );
        assert!(!metadata.annotations.unwrap().contains_key("other"));
    }
}
