//! Which Pods can run as containers on one machine.

use std::path::{Component, Path as FilePath};

use fleetyard_api::{
    admission::Findings,
    problem::Path,
    syntax::{DNS_LABEL_RULE, is_dns_label},
};
use k8s_openapi::api::core::v1::{Container, PodSpec, Volume};
use serde_json::json;

use crate::spec::unsupported;

const POD: &[&str] = &[
    "containers",
    "hostNetwork",
    "imagePullSecrets",
    "initContainers",
    "securityContext",
    "terminationGracePeriodSeconds",
    "volumes",
];
const POD_SECURITY: &[&str] = &["runAsGroup", "runAsUser"];
const CONTAINER: &[&str] = &[
    "args",
    "command",
    "env",
    "envFrom",
    "image",
    "imagePullPolicy",
    "name",
    "ports",
    "resources",
    "restartPolicy",
    "securityContext",
    "stdin",
    "volumeMounts",
    "workingDir",
];
const SECURITY: &[&str] = &[
    "allowPrivilegeEscalation",
    "capabilities",
    "privileged",
    "readOnlyRootFilesystem",
    "runAsGroup",
    "runAsUser",
];
const RESOURCES: &[&str] = &["cpu", "memory"];
const MOUNT: &[&str] = &["mountPath", "name", "readOnly", "subPath"];
const VOLUMES: &[&str] = &["configMap", "emptyDir", "hostPath", "secret"];

/// Names that pass go into paths and URLs as they are.
pub fn pod(pod: &PodSpec, path: &Path, findings: &mut Findings) {
    let mut ignored = unsupported(&json!(pod), POD, path);
    ignored.extend(unsupported(
        &json!(pod.security_context),
        POD_SECURITY,
        &path.field("securityContext"),
    ));
    let volumes = pod.volumes.as_deref().unwrap_or_default();
    for (index, volume) in volumes.iter().enumerate() {
        let (path, problems) = (path.field("volumes").index(index), &mut findings.problems);
        problems.extend(
            (!is_dns_label(&volume.name))
                .then(|| path.field("name").invalid(&volume.name, DNS_LABEL_RULE)),
        );
        for kind in unsupported(&json!(volume), &[VOLUMES, &["name"]].concat(), &path) {
            problems.push(kind.forbidden(format!(
                "one machine has only these volumes: {}",
                VOLUMES.join(", ")
            )));
        }
        if let Some(host) = volume
            .host_path
            .as_ref()
            .filter(|host| !host.path.starts_with('/'))
        {
            problems.push(
                path.field("hostPath.path")
                    .invalid(&host.path, "must be an absolute path"),
            );
        }
    }

    let mut names = Vec::new();
    for (field, containers) in [
        (
            "initContainers",
            pod.init_containers.as_deref().unwrap_or_default(),
        ),
        ("containers", &pod.containers),
    ] {
        for (index, one) in containers.iter().enumerate() {
            let path = path.field(field).index(index);
            if !is_dns_label(&one.name) || names.contains(&&one.name) {
                findings.problems.push(
                    path.field("name")
                        .invalid(&one.name, format!("must be unique, and {DNS_LABEL_RULE}")),
                );
            }
            names.push(&one.name);
            ignored.extend(container(one, volumes, &path, findings));
            let (own, shared) = (json!(one.security_context), json!(pod.security_context));
            let is_given = |field: &str| !own[field].is_null() || !shared[field].is_null();
            if is_given("runAsGroup") && !is_given("runAsUser") {
                findings.warnings.push(format!(
                    "{}: runAsGroup has no effect here without runAsUser",
                    path.as_str()
                ));
            }
        }
    }
    findings.warnings.extend(
        ignored
            .iter()
            .map(|field| format!("{} has no effect on one machine", field.as_str())),
    );
}

/// Returns the fields that have no effect.
fn container(
    container: &Container,
    volumes: &[Volume],
    path: &Path,
    findings: &mut Findings,
) -> Vec<Path> {
    let problems = &mut findings.problems;
    match container.image.as_deref().unwrap_or_default() {
        "" => problems.push(
            path.field("image")
                .required("the game has an image, so every container needs one"),
        ),
        image
            if !is_inside(image)
                || !image
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "._/:@-".contains(c)) =>
        {
            problems.push(path.field("image").invalid(
                image,
                "must name an image, such as registry.example/game:1.2",
            ));
        }
        _ => {}
    }

    let fields = json!(container);
    let mut ignored = unsupported(&fields, CONTAINER, path);
    ignored.extend(unsupported(
        &fields["securityContext"],
        SECURITY,
        &path.field("securityContext"),
    ));
    for side in ["limits", "requests"] {
        ignored.extend(unsupported(
            &fields["resources"][side],
            RESOURCES,
            &path.field("resources").field(side),
        ));
    }
    for (index, mount) in container.volume_mounts.iter().flatten().enumerate() {
        let path = path.field("volumeMounts").index(index);
        ignored.extend(unsupported(&json!(mount), MOUNT, &path));
        let part = mount.sub_path.as_deref().filter(|part| !part.is_empty());
        match (
            volumes.iter().find(|volume| volume.name == mount.name),
            part,
        ) {
            (None, _) => problems.push(
                path.field("name")
                    .invalid(&mount.name, "there is no such volume"),
            ),
            (Some(volume), Some(_)) if is_empty_dir(volume) => {
                problems.push(
                    path.field("subPath")
                        .forbidden("on one machine an emptyDir is mounted whole"),
                );
            }
            (_, Some(part)) if !is_inside(part) => {
                problems.push(
                    path.field("subPath")
                        .invalid(part, "must be a relative path with no '..'"),
                );
            }
            _ => {}
        }
    }
    ignored
}

/// Whether the volume is an emptyDir. As in Kubernetes, one that names no source is.
fn is_empty_dir(volume: &Volume) -> bool {
    volume.host_path.is_none() && volume.config_map.is_none() && volume.secret.is_none()
}

pub(super) fn is_inside(path: &str) -> bool {
    FilePath::new(path)
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}
