//! A server's Pod template, in the engine's terms.

use std::{
    collections::BTreeMap,
    net::IpAddr,
    path::{Path, PathBuf},
};

use fleetyard_api::{
    GameServer, Meta, Port, World, admission::Findings, gsdk::LOG_FOLDER, problem, quantity,
};
use fleetyard_runtime::RuntimeError;
use k8s_openapi::{
    api::core::v1::{Container, PodSpec, Volume},
    apimachinery::pkg::api::resource::Quantity,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{HOME_LABEL, Images, SERVER_LABEL, check, logins::Login};
use crate::{
    Engine, ServerDirectory,
    environment::{self, SourceKind, Sources, Variable},
};

/// This is not a DNS label, so no volume of the user's has this name.
const GSDK_LOGS: &str = "gsdk_logs";
const CPU_PERIOD_MICROS: i128 = 100_000;

#[derive(Debug, Serialize, Deserialize)]
pub struct Pod {
    pub engine: Engine,
    /// What the name of each container starts with.
    pub(super) prefix: String,
    pub(super) labels: Value,
    /// The anchor's host name and ports. `None` for the machine's own network.
    pub(super) network: Option<Value>,
    /// The emptyDir volumes, each as the call that creates it.
    pub(super) volumes: Vec<Value>,
    /// What must exist on this machine.
    pub(super) files: Vec<(PathBuf, Entry)>,
    /// They start in this order.
    pub(super) members: Vec<Member>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Entry {
    Directory,
    File { bytes: Vec<u8>, is_executable: bool },
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Member {
    pub name: String,
    pub role: Role,
    pub command: Option<Vec<String>>,
    pub args: Option<Vec<String>>,
    pub environment: Vec<Variable>,
    /// The rest of the call that creates it.
    pub settings: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Role {
    /// It must succeed before the next one starts.
    Init,
    Helper,
    Game,
}

impl Pod {
    /// Fails with [`RuntimeError::Preparing`] until every image is there.
    pub async fn prepare(
        sources: &Sources<'_>,
        images: &Images,
        directory: &ServerDirectory,
        sdk_folder: Option<&Path>,
    ) -> Result<Self, RuntimeError> {
        let (server, mut findings) = (sources.server, Findings::default());
        let spec = server.spec.template.spec.clone().unwrap_or_default();
        // An update to a GameServer is not admitted.
        check::pod(
            &spec,
            &problem::Path::new("spec.template.spec"),
            &mut findings,
        );
        if let Some(problem) = findings.problems.first() {
            return Err(RuntimeError::Refused(problem.to_string()));
        }
        let engine = Engine::find().map_err(|error| RuntimeError::Refused(error.to_string()))?;
        let mut logins = Vec::new();
        for secret in spec.image_pull_secrets.iter().flatten() {
            let entries = sources
                .read(SourceKind::Secret, &secret.name, Some(true))
                .await?;
            logins.extend(Login::all_in(&entries));
        }
        for (container, _) in roles(server, &spec) {
            images.provide(&engine, container, &logins).await?;
        }

        let home = directory
            .path()
            .parent()
            .unwrap_or(directory.path())
            .to_string_lossy();
        let mut pod = Self {
            engine,
            prefix: format!("fleetyard_{:.100}_{:.8}", server.name(), server.uid()),
            labels: json!({SERVER_LABEL: server.uid(), HOME_LABEL: home}),
            network: (spec.host_network != Some(true))
                .then(|| network(server, &spec, sources.loopback)),
            volumes: Vec::new(),
            files: Vec::new(),
            members: Vec::new(),
        };
        let mut origins = BTreeMap::new();
        for volume in spec.volumes.iter().flatten() {
            origins.insert(
                &volume.name,
                pod.add_volume(volume, sources, directory).await?,
            );
        }
        let sdk_mounts = sdk_folder.map(|folder| {
            let mut logs = pod.add_empty_dir(GSDK_LOGS, json!({}));
            logs["Target"] = folder.join(LOG_FOLDER).to_string_lossy().into();
            let folder = folder.to_string_lossy();
            [
                json!({"Type": "bind", "Source": folder, "Target": folder, "ReadOnly": true}),
                logs,
            ]
        });
        let world_mount = sources
            .world_folder
            .map(|folder| json!({"Type": "bind", "Source": folder.to_string_lossy(), "Target": World::MOUNT_PATH}));
        for (container, role) in roles(server, &spec) {
            let mut settings = settings(container, &spec);
            let mounts = pod.add_mounts(container, &origins).into_iter();
            settings["HostConfig"]["Mounts"] = mounts
                .chain(sdk_mounts.iter().flatten().chain(&world_mount).cloned())
                .collect();
            pod.members.push(Member {
                name: container.name.clone(),
                role,
                command: container.command.clone(),
                args: container.args.clone(),
                environment: environment::gather(container, None, sources).await?,
                settings,
            });
        }
        Ok(pod)
    }

    /// Returns what a mount of the volume says of its origin.
    async fn add_volume(
        &mut self,
        volume: &Volume,
        sources: &Sources<'_>,
        directory: &ServerDirectory,
    ) -> Result<Value, RuntimeError> {
        let (store, name, items, optional, mode) =
            match (&volume.host_path, &volume.config_map, &volume.secret) {
                (Some(host), ..) => {
                    match host.type_.as_deref() {
                        None | Some("" | "DirectoryOrCreate") => self
                            .files
                            .push((host.path.clone().into(), Entry::Directory)),
                        Some("FileOrCreate") => self.files.push((
                            host.path.clone().into(),
                            Entry::File {
                                bytes: Vec::new(),
                                is_executable: false,
                            },
                        )),
                        Some(_) => {}
                    }
                    return Ok(json!({"Type": "bind", "Source": host.path}));
                }
                (_, Some(map), _) => (
                    SourceKind::ConfigMap,
                    map.name.clone(),
                    &map.items,
                    map.optional,
                    map.default_mode,
                ),
                (_, _, Some(secret)) => (
                    SourceKind::Secret,
                    secret.secret_name.clone().unwrap_or_default(),
                    &secret.items,
                    secret.optional,
                    secret.default_mode,
                ),
                _ => return Ok(self.add_empty_dir(&volume.name, memory_options(volume))),
            };
        let folder = directory.path().join("volumes").join(&volume.name);
        self.files.push((folder.clone(), Entry::Directory));
        for (key, bytes) in sources.read(store, &name, optional).await? {
            let paths = match items.as_deref().unwrap_or_default() {
                [] => vec![(&key, mode)],
                items => items
                    .iter()
                    .filter(|item| item.key == key)
                    .map(|item| (&item.path, item.mode.or(mode)))
                    .collect(),
            };
            for (path, mode) in paths {
                if !check::is_inside(path) {
                    return Err(RuntimeError::Refused(format!(
                        "the path {path:?} leads out of the volume {}",
                        volume.name
                    )));
                }
                let is_executable = mode.is_some_and(|mode| mode & 0o111 != 0);
                self.files.push((
                    folder.join(path),
                    Entry::File {
                        bytes: bytes.clone(),
                        is_executable,
                    },
                ));
            }
        }
        Ok(json!({"Type": "bind", "Source": folder.to_string_lossy(), "ReadOnly": true}))
    }

    fn add_mounts(
        &mut self,
        container: &Container,
        origins: &BTreeMap<&String, Value>,
    ) -> Vec<Value> {
        let mounts = container
            .volume_mounts
            .iter()
            .flatten()
            .filter_map(|wanted| {
                let mut mount = origins.get(&wanted.name)?.clone();
                if let Some(part) = wanted.sub_path.as_deref().filter(|part| !part.is_empty()) {
                    let source = format!("{}/{part}", mount["Source"].as_str()?);
                    self.files.push((source.clone().into(), Entry::Directory));
                    mount["Source"] = source.into();
                }
                mount["ReadOnly"] =
                    (mount["ReadOnly"] == true || wanted.read_only == Some(true)).into();
                mount["Target"] = wanted.mount_path.as_str().into();
                Some(mount)
            });
        mounts.collect()
    }

    /// The engine keeps it, because only the engine can remove what a container's root has written.
    fn add_empty_dir(&mut self, name: &str, options: Value) -> Value {
        let name = format!("{}_{name}", self.prefix);
        self.volumes
            .push(json!({"Name": name, "Labels": self.labels, "DriverOpts": options}));
        json!({"Type": "volume", "Source": name, "VolumeOptions": {"NoCopy": true}})
    }
}

fn roles<'a>(server: &GameServer, spec: &'a PodSpec) -> Vec<(&'a Container, Role)> {
    let game = server.spec.game_container().map(|(index, _)| index);
    let first = spec.init_containers.iter().flatten().map(|container| {
        (
            container,
            if container.restart_policy.as_deref() == Some("Always") {
                Role::Helper
            } else {
                Role::Init
            },
        )
    });
    let rest = spec.containers.iter().enumerate();
    first
        .chain(rest.map(|(index, container)| {
            (
                container,
                if game == Some(index) {
                    Role::Game
                } else {
                    Role::Helper
                },
            )
        }))
        .collect()
}

/// An engine publishes past the machine's firewall, so ports stay on loopback while players are sent there.
fn network(server: &GameServer, spec: &PodSpec, loopback: Option<IpAddr>) -> Value {
    let host_ip = loopback.map(|address| address.to_string());
    let host_ip = host_ip.as_ref();
    // The sidecar itself listens on a TLS port, and the plain one is not published.
    let is_plain = |port: &&Port| server.tls_ports().all(|secured| secured != *port);
    let ours = server
        .spec
        .ports
        .iter()
        .filter(is_plain)
        .filter_map(|port| {
            let protocols = port.protocol.unwrap_or_default().each();
            let (inside, outside) = (port.container_port?, port.on_host()?);
            Some(protocols.iter().map(move |protocol| {
                (
                    format!("{inside}/{protocol}").to_lowercase(),
                    json!({"HostIp": host_ip, "HostPort": outside.to_string()}),
                )
            }))
        });
    let declared = spec
        .containers
        .iter()
        .flat_map(|container| container.ports.iter().flatten())
        .filter_map(|port| {
            let protocol = port.protocol.as_deref().unwrap_or("TCP").to_lowercase();
            let outside = port.host_port.filter(|port| *port != 0)?.to_string();
            Some((
                format!("{}/{protocol}", port.container_port),
                json!({"HostIp": port.host_ip.as_ref().or(host_ip), "HostPort": outside}),
            ))
        });
    let mut bindings = BTreeMap::<String, Vec<Value>>::new();
    for (inside, outside) in ours
        .flatten()
        .chain(declared.filter(|_| !server.is_of_a_build()))
    {
        bindings.entry(inside).or_default().push(outside);
    }
    let exposed: Map<_, _> = bindings
        .keys()
        .map(|port| (port.clone(), json!({})))
        .collect();
    json!({"Hostname": format!("{:.63}", server.name()), "ExposedPorts": exposed, "HostConfig": {"PortBindings": bindings}})
}

fn settings(container: &Container, spec: &PodSpec) -> Value {
    let (own, shared) = (
        container.security_context.clone().unwrap_or_default(),
        spec.security_context.clone().unwrap_or_default(),
    );
    let group = own
        .run_as_group
        .or(shared.run_as_group)
        .map(|group| format!(":{group}"))
        .unwrap_or_default();
    let capabilities = own.capabilities.unwrap_or_default();

    let resources = container.resources.clone().unwrap_or_default();
    let limit = |name: &str| {
        resources
            .limits
            .as_ref()
            .and_then(|all| amount(all.get(name)?))
    };
    let request = |name: &str| {
        resources
            .requests
            .as_ref()
            .and_then(|all| amount(all.get(name)?))
            .or(limit(name))
    };
    let quota = limit("cpu").map(|nanos| scaled(nanos, CPU_PERIOD_MICROS).max(1000));
    let memory = limit("memory").map(|nanos| scaled(nanos, 1));
    json!({
        "Image": container.image,
        "WorkingDir": container.working_dir,
        "User": own.run_as_user.or(shared.run_as_user).map(|user| format!("{user}{group}")),
        "OpenStdin": container.stdin,
        "HostConfig": {
            "CpuQuota": quota,
            "CpuPeriod": quota.map(|_| CPU_PERIOD_MICROS),
            "CpuShares": request("cpu").map(|nanos| scaled(nanos, 1024).clamp(2, 262_144)),
            "Memory": memory,
            "MemorySwap": memory,
            "Privileged": own.privileged,
            "ReadonlyRootfs": own.read_only_root_filesystem,
            "CapAdd": capabilities.add,
            "CapDrop": capabilities.drop,
            "SecurityOpt": (own.allow_privilege_escalation == Some(false)).then_some(["no-new-privileges"]),
        },
    })
}

fn memory_options(volume: &Volume) -> Value {
    match volume
        .empty_dir
        .as_ref()
        .filter(|dir| dir.medium.as_deref() == Some("Memory"))
    {
        None => json!({}),
        Some(dir) => {
            let size = dir
                .size_limit
                .as_ref()
                .and_then(amount)
                .map(|nanos| format!(",size={}", scaled(nanos, 1)));
            json!({"type": "tmpfs", "device": "tmpfs", "o": format!("mode=777{}", size.unwrap_or_default())})
        }
    }
}

/// Returns the quantity in billionths. Zero means that there is no limit.
fn amount(given: &Quantity) -> Option<i128> {
    quantity::nanos(&given.0).filter(|nanos| *nanos > 0)
}

fn scaled(nanos: i128, per_unit: i128) -> i64 {
    (nanos.saturating_mul(per_unit) / 1_000_000_000)
        .try_into()
        .unwrap_or(i64::MAX)
}
