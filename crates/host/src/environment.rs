//! A game's environment, and `$(NAME)` in it and in its arguments.

use std::{
    collections::BTreeMap,
    net::{IpAddr, Ipv4Addr},
    path::Path,
};

use fleetyard_api::{GameServer, Key, Meta, StringMap, World, names, ports::port_variables};
use fleetyard_client::{Api, Failure};
use fleetyard_runtime::RuntimeError;
use k8s_openapi::{
    ByteString,
    api::core::v1::{ConfigMap, Container, EnvVarSource, Secret},
};
use serde::{Deserialize, Serialize};

/// Holds the server's uid. It also marks the game's processes, should their sidecar be killed.
pub const MARKER: &str = "FLEETYARD_SERVER_UID";

#[derive(Debug, Serialize, Deserialize)]
pub struct Variable {
    name: String,
    value: String,
    /// Whether `$(NAME)` in the value refers to other variables.
    expands: bool,
}

impl Variable {
    fn literal(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            value: value.into(),
            expands: false,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum EnvironmentError {
    #[error("cannot read a Secret or ConfigMap: {0}")]
    Api(#[from] Failure),
    #[error("it needs {0}, which does not exist")]
    Missing(String),
    #[error("the source of the variable {0:?} is not available on one machine")]
    Unsupported(String),
}

impl From<EnvironmentError> for RuntimeError {
    fn from(error: EnvironmentError) -> Self {
        match error {
            EnvironmentError::Unsupported(_) => Self::Refused(error.to_string()),
            _ => Self::Passing(error.to_string()),
        }
    }
}

pub struct Sources<'a> {
    pub api: &'a Api,
    pub server: &'a GameServer,
    pub node: &'a str,
    pub address: &'a str,
    /// The players' address, if it is on loopback.
    pub loopback: Option<IpAddr>,
    /// Where this machine has the data of the server's world.
    pub world_folder: Option<&'a Path>,
}

#[derive(Clone, Copy, Debug)]
pub enum SourceKind {
    Secret,
    ConfigMap,
}

/// Everything but the SDK's own variables, which the sidecar adds. Only a process has a `search_path`.
pub async fn gather(
    container: &Container,
    search_path: Option<&str>,
    sources: &Sources<'_>,
) -> Result<Vec<Variable>, EnvironmentError> {
    let spec = &sources.server.spec;
    let has_host_network = spec
        .template
        .spec
        .as_ref()
        .is_some_and(|pod| pod.host_network == Some(true));
    let is_forwarded = search_path.is_none() && !has_host_network;
    let mut own = port_variables(&spec.ports, |port| port.inside(is_forwarded));
    own.push((MARKER.into(), sources.server.uid().into()));
    if !is_forwarded {
        own.push((names::BIND_VARIABLE.into(), sources.bind().to_string()));
    }
    if let Some(folder) = sources.world_folder {
        let seen_as = search_path.map_or(World::MOUNT_PATH.into(), |_| folder.to_string_lossy());
        own.push((names::WORLD_DIR_VARIABLE.into(), seen_as.into()));
    }
    let ours = || {
        own.iter()
            .map(|(name, value)| Variable::literal(name, value))
    };

    // Ours come first so that the user's can refer to them, and last so that they are not replaced.
    let mut variables: Vec<Variable> = ours()
        .chain(search_path.map(|path| Variable::literal("PATH", path)))
        .collect();
    for source in container.env_from.iter().flatten() {
        let secret = source
            .secret_ref
            .iter()
            .map(|from| (SourceKind::Secret, &from.name, from.optional));
        for (store, name, optional) in secret.chain(
            source
                .config_map_ref
                .iter()
                .map(|from| (SourceKind::ConfigMap, &from.name, from.optional)),
        ) {
            let prefix = source.prefix.as_deref().unwrap_or_default();
            let entries = sources.read(store, name, optional).await?;
            variables.extend(entries.into_iter().map(|(key, value)| {
                Variable::literal(format!("{prefix}{key}"), String::from_utf8_lossy(&value))
            }));
        }
    }
    for variable in container.env.iter().flatten() {
        let name = variable.name.clone();
        match &variable.value_from {
            None => variables.push(Variable {
                name,
                value: variable.value.clone().unwrap_or_default(),
                expands: true,
            }),
            Some(source) => variables.extend(
                sources
                    .value(&name, source)
                    .await?
                    .map(|value| Variable::literal(name, value)),
            ),
        }
    }
    variables.extend(ours());
    Ok(variables)
}

/// The final environment. The `fixed` variables can be referred to, but not replaced.
pub fn resolve(variables: &[Variable], fixed: &StringMap) -> StringMap {
    let mut environment = fixed.clone();
    for Variable {
        name,
        value,
        expands,
    } in variables
        .iter()
        .filter(|variable| !fixed.contains_key(&variable.name))
    {
        environment.insert(
            name.clone(),
            if *expands {
                expand(value, &environment)
            } else {
                value.clone()
            },
        );
    }
    environment
}

/// Expands `$(NAME)` as Kubernetes does: `$$` is a dollar sign, and a name that is not set stays as written.
pub fn expand(text: &str, environment: &StringMap) -> String {
    let (mut expanded, mut rest) = (String::new(), text);
    // Variables can double one another. Linux starts no program with a value of even this length.
    while let Some((before, after)) = rest.split_once('$').filter(|_| expanded.len() < 1 << 18) {
        expanded.push_str(before);
        let reference = after
            .strip_prefix('(')
            .and_then(|inner| inner.split_once(')'));
        rest = match reference.and_then(|(name, after)| Some((environment.get(name)?, after))) {
            Some((value, after)) => {
                expanded.push_str(value);
                after
            }
            None => {
                expanded.push('$');
                after.strip_prefix('$').unwrap_or(after)
            }
        };
    }
    expanded + rest
}

/// Undoes [`expand`] in an error that may quote a command, because reasons are shown without credentials.
pub fn conceal(text: String, environment: &StringMap) -> String {
    let mut telling: Vec<_> = environment
        .iter()
        .filter(|(_, value)| value.len() > 4)
        .collect();
    telling.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
    telling.into_iter().fold(text, |text, (name, value)| {
        text.replace(value, &format!("$({name})"))
    })
}

impl Sources<'_> {
    /// A sidecar reaches its game at 127.0.0.1, so that is the only single address that will do.
    fn bind(&self) -> IpAddr {
        self.loopback
            .filter(|ip| *ip == Ipv4Addr::LOCALHOST)
            .unwrap_or(Ipv4Addr::UNSPECIFIED.into())
    }

    async fn value(
        &self,
        variable: &str,
        source: &EnvVarSource,
    ) -> Result<Option<String>, EnvironmentError> {
        let (store, name, key, optional) =
            match (&source.secret_key_ref, &source.config_map_key_ref) {
                (Some(from), _) => (SourceKind::Secret, &from.name, &from.key, from.optional),
                (_, Some(from)) => (SourceKind::ConfigMap, &from.name, &from.key, from.optional),
                _ => {
                    let value = source
                        .field_ref
                        .as_ref()
                        .and_then(|field| self.field(&field.field_path));
                    return value
                        .map(|value| Some(value.into()))
                        .ok_or_else(|| EnvironmentError::Unsupported(variable.into()));
                }
            };
        match self.read(store, name, optional).await?.remove(key) {
            None if optional != Some(true) => Err(EnvironmentError::Missing(format!(
                "the key {key:?} of {store:?} {name:?}"
            ))),
            value => Ok(value.map(|bytes| String::from_utf8_lossy(&bytes).into())),
        }
    }

    fn field(&self, path: &str) -> Option<&str> {
        let pod = self.server.spec.template.metadata.as_ref();
        let entry = |field: &str| {
            path.strip_prefix(field)?
                .strip_prefix("['")?
                .strip_suffix("']")
        };
        let (map, key) = match path {
            "metadata.name" => return Some(self.server.name()),
            "metadata.namespace" => return Some(self.server.namespace()),
            "metadata.uid" => return Some(self.server.uid()),
            "spec.nodeName" => return Some(self.node),
            "status.hostIP" | "status.podIP" => return Some(self.address),
            _ => match entry("metadata.labels") {
                Some(key) => (pod.and_then(|pod| pod.labels.as_ref()), key),
                None => (
                    pod.and_then(|pod| pod.annotations.as_ref()),
                    entry("metadata.annotations")?,
                ),
            },
        };
        Some(map.and_then(|map| map.get(key)).map_or("", String::as_str))
    }

    pub async fn read(
        &self,
        store: SourceKind,
        name: &str,
        optional: Option<bool>,
    ) -> Result<BTreeMap<String, Vec<u8>>, EnvironmentError> {
        let key = Key::new(self.server.namespace(), name);
        let bytes = |entries: Option<BTreeMap<String, ByteString>>| {
            entries
                .into_iter()
                .flatten()
                .map(|(key, bytes)| (key, bytes.0))
        };
        let found = match store {
            SourceKind::ConfigMap => self.api.get::<ConfigMap>(&key).await?.map(|map| {
                let texts = map
                    .data
                    .into_iter()
                    .flatten()
                    .map(|(key, text)| (key, text.into_bytes()));
                texts.chain(bytes(map.binary_data)).collect()
            }),
            SourceKind::Secret => self
                .api
                .get::<Secret>(&key)
                .await?
                .map(|secret| bytes(secret.data).collect()),
        };
        found
            .or(optional
                .filter(|optional| *optional)
                .map(|_| BTreeMap::new()))
            .ok_or_else(|| EnvironmentError::Missing(format!("{store:?} {name:?}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_expand_as_in_kubernetes() {
        let environment = StringMap::from([("A".into(), "$(B)".into()), ("B".into(), "2".into())]);
        for (text, expected) in [
            ("-p=$(B)$(B)", "-p=22"),
            ("$(A)", "$(B)"),
            ("$$(B)", "$(B)"),
            ("$$$(B)", "$2"),
            ("$(C) $B $( $", "$(C) $B $( $"),
        ] {
            assert_eq!(expand(text, &environment), expected);
        }
    }
}
