//! GameServerBuild rules.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::Value;
use uuid::Uuid;

use super::{Review, Rules, game_server, metadata, restart, tls};
use crate::{
    GameServerBuild,
    options::{self, Place, SdkKind, SettingValue},
    problem::{Path, Problem},
};

impl Rules for GameServerBuild {
    /// What an update leaves alone is not checked again, so that a build can always be scaled down.
    fn admit(&mut self, stored: Option<&Self>, review: &mut Review<'_>) {
        let (spec, before, path) = (
            &self.spec,
            stored.map(|stored| &stored.spec),
            Path::new("spec"),
        );
        let about_id = |rule: &str| path.field("buildID").invalid(&spec.build_id, rule);
        match before {
            None => review.require(Uuid::parse(&spec.build_id).is_some(), || {
                about_id("must be a UUID, such as 85ffe8da-c82f-4035-86c5-9d2b5f42d6f6")
            }),
            Some(before) => review.require(before.build_id == spec.build_id, || {
                about_id("cannot change; make another build")
            }),
        }
        if before
            .is_none_or(|before| (before.standing_by, before.max) != (spec.standing_by, spec.max))
        {
            review.require(spec.standing_by <= spec.max, || {
                path.field("standingBy").invalid(
                    spec.standing_by,
                    format!("must be less than or equal to max ({})", spec.max),
                )
            });
        }
        if stored.is_none_or(|stored| stored.server_template() != self.server_template()) {
            check_ports(self, review);
            check_template(self, review);
        }
    }
}

fn check_ports(GameServerBuild { spec, .. }: &GameServerBuild, review: &mut Review<'_>) {
    let pod = spec.template.spec.clone().unwrap_or_default();
    let (mut names, mut sockets) = (BTreeSet::new(), BTreeSet::new());
    for (index, container) in pod.containers.iter().enumerate() {
        let ports = Path::new("spec.template.spec.containers")
            .index(index)
            .field("ports");
        for (index, port) in container.ports.iter().flatten().enumerate() {
            if !spec
                .ports_to_expose
                .iter()
                .any(|number| i32::from(*number) == port.container_port)
            {
                continue;
            }
            let path = ports.index(index);
            match port.name.as_deref().filter(|name| !name.is_empty()) {
                Some(name) => {
                    review.require(names.insert(name), || path.field("name").duplicate(name))
                }
                None => review.refuse(
                    path.field("name")
                        .required("a port in portsToExpose must have a name"),
                ),
            }
            review.require(port.host_port.unwrap_or(0) == 0, || {
                path.field("hostPort")
                    .forbidden("a port in portsToExpose must not have a hostPort; it is given one")
            });
            let protocol = port
                .protocol
                .as_deref()
                .filter(|protocol| !protocol.is_empty())
                .unwrap_or("TCP");
            review.require(["TCP", "UDP"].contains(&protocol), || {
                path.field("protocol").unsupported(protocol, ["TCP", "UDP"])
            });
            review.require(sockets.insert((port.container_port, protocol)), || {
                path.field("containerPort").duplicate(port.container_port)
            });
        }
    }
    for (index, number) in spec.ports_to_expose.iter().enumerate() {
        let problem = Path::new("spec.portsToExpose")
            .index(index)
            .invalid(number, "no container has this containerPort");
        if sockets
            .iter()
            .any(|(declared, _)| *declared == i32::from(*number))
        {
            continue;
        } else if pod.host_network == Some(true) {
            review
                .findings
                .warnings
                .push(format!("{problem}, so it gets no host port"));
        } else {
            review.refuse(problem);
        }
    }
}

/// A build's template is at `spec.template`, as a GameServer's is, so the paths are the same.
fn check_template(build: &GameServerBuild, review: &mut Review<'_>) {
    let (mut template, path) = (build.server_template(), Path::new("spec"));
    if let Some(given) = &build.spec.template.metadata {
        metadata::check_object(
            given,
            &path.field("template.metadata"),
            &[Place::Server],
            review,
        );
    }
    metadata::check_size(
        &template.metadata.annotations.clone().unwrap_or_default(),
        &path.field("buildMetadata"),
        review,
    );

    restart::check(&template.metadata, &template.spec, &path, review);
    let annotations = Path::new("metadata.annotations");
    tls::check(
        &template.metadata,
        &annotations,
        &template.spec,
        &path,
        review,
    );

    game_server::check_query(&template.metadata, &template.spec, &path, review);

    // The ports have been checked, and on one machine they are not without effect.
    template.spec.ports.clear();
    let pod = Arc::make_mut(&mut template.spec.template);
    pod.metadata = None;
    let pod = pod.spec.get_or_insert_default();
    pod.restart_policy = None;
    pod.containers
        .iter_mut()
        .for_each(|container| container.ports = None);
    if pod.containers.is_empty() {
        return review.refuse(
            path.field("template.spec.containers")
                .required("a build needs a container"),
        );
    }
    review.require(
        pod.host_network != Some(true)
            || options::SDK.of(&template.metadata) == Some(SdkKind::Gsdk),
        || {
            path.field("template.spec.hostNetwork")
                .forbidden("Agones' SDK has fixed ports, which the servers of a node would share")
        },
    );
    if pod
        .node_selector
        .iter()
        .flatten()
        .any(|(key, value)| key == "kubernetes.io/os" && value == "windows")
    {
        review.findings.warnings.push(
            "spec.template.spec.nodeSelector: Fleetyard's sidecar does not run on Windows nodes"
                .into(),
        );
    }
    crate::defaults::default_spec(&mut template.spec);
    game_server::check_spec(&template.spec, &path, review);
    review.consult_platform(&template.spec, &path);
}

/// What to change in a build that was written for an early Thundernetes. Kubernetes drops `podSpec`
/// before anything can see it, so a missing template gets the same advice.
pub(super) fn outdated_shape(build: &Value) -> Option<Problem> {
    const ADVICE: &str = "`fleetyard apply` makes this change for you";
    let spec = build["spec"].as_object()?;
    if spec.get("template").is_none_or(Value::is_null) {
        let rule = format!("if the build has a podSpec, move that to template.spec; {ADVICE}");
        return Some(Path::new("spec.template").required(rule));
    }
    let (index, entry) = spec
        .get("portsToExpose")?
        .as_array()?
        .iter()
        .enumerate()
        .find(|(_, entry)| entry.is_object())?;
    let rule = match named_port(build, entry) {
        Some(number) => format!("write the number {number} instead; {ADVICE}"),
        // Kubernetes empties the entry too.
        None if entry.as_object()?.is_empty() => {
            format!("write the number of the containerPort instead; {ADVICE}")
        }
        None => {
            "must be the number of a containerPort; no container has a port of this name".into()
        }
    };
    Some(
        Path::new("spec.portsToExpose")
            .index(index)
            .invalid(entry, rule),
    )
}

/// Rewrites the early shapes. What cannot be rewritten is left for admission to refuse.
pub(crate) fn modernize(build: &mut Value) {
    let Some(spec) = build.get_mut("spec").and_then(Value::as_object_mut) else {
        return;
    };
    if !spec.contains_key("template")
        && let Some(pod) = spec.remove("podSpec")
    {
        spec.insert("template".into(), serde_json::json!({"spec": pod}));
    }
    let Some(entries) = build["spec"]["portsToExpose"].as_array() else {
        return;
    };
    let numbers = entries
        .iter()
        .map(|entry| named_port(build, entry).unwrap_or(entry).clone());
    build["spec"]["portsToExpose"] = numbers.collect();
}

/// The port that `{containerName, portName}` means. The port's name is enough if only one has it.
fn named_port<'a>(build: &'a Value, entry: &Value) -> Option<&'a Value> {
    let each = |list: &'a Value| list.as_array().into_iter().flatten();
    let name = entry["portName"].as_str()?;
    let found: Vec<_> = each(&build["spec"]["template"]["spec"]["containers"])
        .filter_map(|container| {
            Some((
                container,
                each(&container["ports"]).find(|port| port["name"] == name)?,
            ))
        })
        .collect();
    let (_, port) = found
        .iter()
        .find(|(container, _)| found.len() == 1 || container["name"] == entry["containerName"])?;
    port.get("containerPort")
}

/// The one rule that needs other objects: those of the new build's namespace.
pub fn check_unique<'a>(
    build: &Value,
    mut others: impl Iterator<Item = &'a Value>,
) -> Option<Problem> {
    let id = &build["spec"]["buildID"];
    let holder = others.find(|other| {
        other["spec"]["buildID"] == *id
            && other["metadata"]["name"] != build["metadata"]["name"]
            && other["metadata"]["deletionTimestamp"].is_null()
    })?;
    let rule = format!(
        "the build {} in this namespace has the same buildID",
        holder["metadata"]["name"]
    );
    Some(Path::new("spec.buildID").invalid(id, rule))
}
