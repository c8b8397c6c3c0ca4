//! The workload for Kubernetes. It uses only what Agones defines, so it is the same for any contender.

mod crowd;
mod pods;
mod turnover;

use std::path::Path;

use anyhow::Result;
use fleetyard_client::Scope;
use k8s_openapi::api::core::v1::Pod;

use super::{figures::Figures, processes::Processes, subject::Subject};
use crate::cluster::simulator;

const SYSTEM: &str = "agones-system";

pub async fn measure(kubeconfig: &Path, game_image: &str, only: &str) -> Result<Figures> {
    let (subject, mut figures) = (Subject::connect(kubeconfig).await?, Figures::default());
    if "turnover".contains(only) {
        turnover::measure(&subject, game_image, &mut figures).await?;
    }
    if "pods".contains(only) {
        pods::measure(&subject, game_image, &mut figures).await?;
    }
    if "crowd".contains(only) {
        tokio::select! {
            measured = crowd::measure(&subject, game_image, &mut figures) => measured?,
            () = simulator::serve(&subject.api) => {}
        }
    }
    Ok(figures)
}

/// The processes of the containers that are `wanted`, by name. `None` unless they are on this machine.
async fn processes(
    subject: &Subject,
    scope: Scope,
    wanted: impl Fn(&str) -> bool,
) -> Result<Option<Processes>> {
    let (pods, _) = subject.api.list::<Pod>(&scope, |_| {}).await?;
    let statuses = pods.iter().flat_map(|pod| &pod.status);
    let containers = statuses
        .flat_map(|pod| [&pod.init_container_statuses, &pod.container_statuses])
        .flatten();
    let ids = containers
        .flatten()
        .filter(|container| wanted(&container.name));
    let ids = ids.filter_map(|container| {
        Some(
            container
                .container_id
                .as_ref()?
                .split_once("://")?
                .1
                .to_owned(),
        )
    });
    Ok(
        Some(Processes::in_containers(&ids.collect::<Vec<_>>()))
            .filter(|found| !found.0.is_empty()),
    )
}
