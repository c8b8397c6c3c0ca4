//! What one machine can run, checked before a manifest is stored.

use fleetyard_api::{
    GameServerSpec, PortPolicy,
    admission::{Findings, Platform},
    features::Features,
    problem::Path,
};
use serde_json::json;

use crate::{
    Engine, Programs, containers,
    programs::ProgramError,
    spec::{has_image, shares_network, unsupported},
};

const POD_FIELDS: &[&str] = &["containers", "terminationGracePeriodSeconds"];
const CONTAINER_FIELDS: &[&str] = &[
    "name",
    "image",
    "command",
    "args",
    "env",
    "envFrom",
    "resources",
    "workingDir",
];

/// This machine, as a place to run servers.
pub struct HostPlatform {
    pub programs: Programs,
    pub features: Features,
}

impl Platform for HostPlatform {
    fn features(&self) -> Features {
        self.features
    }

    fn check(&self, spec: &GameServerSpec, path: &Path, findings: &mut Findings) {
        let Some((index, game)) = spec.game_container() else {
            return;
        };
        let pod = path.field("template.spec");
        let container = pod.field("containers").index(index);
        for (index, _) in spec
            .ports
            .iter()
            .enumerate()
            .filter(|(_, port)| port.policy() == PortPolicy::None)
        {
            let effect = if shares_network(spec) {
                "only one server at a time can have the port, and the others wait for it"
            } else {
                "the port is not published and no player can reach it"
            };
            let field = path.field("ports").index(index).field("portPolicy");
            findings
                .warnings
                .push(format!("{} is None, so {effect}", field.as_str()));
        }
        if let Some(template) = spec.template.spec.as_ref().filter(|_| has_image(game)) {
            // The manifest is sound, so it is stored, and its servers start once there is an engine.
            let absence = Engine::find()
                .err()
                .map(|error| format!("{}: {error}", container.field("image").as_str()));
            findings.warnings.extend(absence);
            return containers::check::pod(template, &pod, findings);
        }
        match self.programs.find(game) {
            Ok(_) => {}
            Err(error @ ProgramError::NoCommand) => findings
                .problems
                .push(container.field("command").required(error)),
            Err(error @ ProgramError::NoWorkingDirectory) => {
                findings.problems.push(
                    container
                        .field("workingDir")
                        .invalid(&game.working_dir, error),
                );
            }
            Err(error) => findings.problems.push(
                container
                    .field("command")
                    .invalid(game.command.iter().flatten().next(), error),
            ),
        }
        for (index, port) in spec.ports.iter().enumerate() {
            let is_forwarded = matches!(port.policy(), PortPolicy::Dynamic | PortPolicy::Static);
            if is_forwarded && port.container_port != port.host_port {
                findings.warnings.push(format!(
                    "{} has no effect: a process must listen on the port that it is given, $(FLEETYARD_PORT). \
                     If it does, say so with portPolicy: Passthrough",
                    path.field("ports").index(index).field("containerPort").as_str()
                ));
            }
            if port.policy() == PortPolicy::Static && port.host_port.is_none() {
                findings.problems.push(
                    path.field("ports")
                        .index(index)
                        .field("hostPort")
                        .required("a Static port of a process needs one"),
                );
            }
        }

        if game
            .resources
            .as_ref()
            .is_some_and(|resources| resources.limits.is_some())
        {
            findings.warnings.push(format!(
                "{} has no effect on what a process can use; it only counts against what the machine has",
                container.field("resources").as_str()
            ));
        }
        let others = (0..spec.containers().len())
            .filter(|other| *other != index)
            .map(|other| pod.field("containers").index(other));
        let ignored = unsupported(&json!(spec.template.spec), POD_FIELDS, &pod)
            .into_iter()
            .chain(others);
        for field in ignored.chain(unsupported(&json!(game), CONTAINER_FIELDS, &container)) {
            findings.warnings.push(format!(
                "{} has no effect when the game runs as a process",
                field.as_str()
            ));
        }
    }
}
