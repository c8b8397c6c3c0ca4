//! `fleetyard delete`.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::Args;
use fleetyard_api::{kind::Kind, status};
use http::Method;
use serde_json::{Value, json};

use super::{checked_name, kind_and_names, misuse};
use crate::{connection::ConnectionArguments, manifests, output};

#[derive(Args)]
pub struct Arguments {
    /// A kind (fleet, gs, gss, fas...) and names
    #[arg(
        value_name = "KIND NAME",
        required_unless_present = "filename",
        conflicts_with = "filename"
    )]
    what: Vec<String>,
    /// Delete the objects of these manifests
    #[arg(short, long, value_name = "FILE")]
    filename: Vec<PathBuf>,
    #[command(flatten)]
    connection: ConnectionArguments,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let documents = manifests::read(&arguments.filename)?;
    let mut doomed: Vec<(Kind, Option<&str>, &str)> = Vec::new();
    for document in &documents {
        let Some(name) = document.name() else {
            bail!(document.error(
                "metadata",
                "an object with no name cannot be deleted".into()
            ))
        };
        doomed.push((
            document.kind,
            document.namespace().map(checked_name).transpose()?,
            checked_name(name)?,
        ));
    }
    if documents.is_empty() {
        let (kind, names) = kind_and_names(&arguments.what)?;
        ensure!(
            !names.is_empty(),
            misuse(format!("say which {} to delete", kind.singular()))
        );
        doomed.extend(names.into_iter().map(|name| (kind, None, name)));
    }
    doomed.sort_by_key(|(kind, ..)| std::cmp::Reverse(*kind));

    let connection = arguments.connection.connect().await?;
    let mut missing = Vec::new();
    for (kind, namespace, name) in doomed {
        let path = kind.object_path(namespace.unwrap_or(&connection.namespace), name);
        match connection
            .api
            .call::<Value>(
                Method::DELETE,
                &path,
                Some(&json!({"propagationPolicy": "Background"})),
            )
            .await
        {
            Ok(_) => output::announce(format_args!("{}/{name} deleted", kind.singular())),
            Err(failure) if failure.code() == Some(404) => {
                missing.push(status::not_found(kind, name).message)
            }
            Err(failure) => return Err(failure.into()),
        }
    }
    ensure!(missing.is_empty(), missing.join("; "));
    Ok(())
}
