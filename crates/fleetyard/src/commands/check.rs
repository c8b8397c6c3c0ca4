//! `fleetyard check`: what `apply` would say of manifests, with nothing running.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use fleetyard_api::{admission::Platform, kind::Kind};
use fleetyard_host::{HostPlatform, Programs};
use fleetyard_kubernetes::Cluster;

use crate::{
    arguments::GateArgument,
    manifests,
    output::{self, count},
};

#[derive(Args)]
pub struct Arguments {
    /// Manifests, directories of them, or - for standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Check them for a cluster, not for this machine
    #[arg(long)]
    kubernetes: bool,
    #[command(flatten)]
    gates: GateArgument,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (manifest, features) = (
        manifests::read_all(&arguments.files)?,
        arguments.gates.features(),
    );
    let mut documents = if arguments.kubernetes {
        manifest.documents
    } else {
        manifests::for_one_machine(manifest)?
    };
    let platform: &dyn Platform = if arguments.kubernetes {
        &Cluster(features)
    } else {
        &HostPlatform {
            programs: Programs::of_this_process()?,
            features,
        }
    };
    for warning in documents
        .iter()
        .flat_map(|document| document.warnings(platform))
    {
        output::warn(format_args!("{warning}"));
    }

    // Requests are never applied, but are just as worth checking.
    let total = documents.len();
    let requests: Vec<_> = documents
        .extract_if(.., |document| document.kind == Kind::GameServerAllocation)
        .collect();
    let mut errors = manifests::errors(&documents, "default", platform);
    errors.extend(requests.iter().flat_map(|request| request.errors(platform)));
    manifests::refuse(&errors)?;
    Ok(output::print(format_args!(
        "{} valid",
        count(total, "object is", "objects are")
    ))?)
}
