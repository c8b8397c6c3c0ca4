//! `fleetyard secret`.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand, ValueEnum};
use fleetyard_api::{
    Key,
    secrets::{self, CLUSTER_SECRET, Purpose, SecretList},
};
use fleetyard_client::Api;
use fleetyard_machine::write_secret;
use k8s_openapi::{ByteString, api::core::v1::Secret};

use crate::{connection::ConnectionArguments, output};

#[derive(Subcommand)]
pub enum Command {
    /// Print the secrets in force, the newest first
    Show(Which),
    /// Add a new secret. The earlier ones count too, until they are retired
    Rotate(Which),
    /// Drop all but the newest secret
    Retire(Which),
}

#[derive(Args)]
pub struct Which {
    #[arg(value_name = "webhooks|tickets")]
    purpose: PurposeWord,
    #[command(flatten)]
    connection: ConnectionArguments,
}

#[derive(Clone, Copy, ValueEnum)]
enum PurposeWord {
    Webhooks,
    Tickets,
}

/// Where one purpose's secrets are kept.
enum Place {
    File(PathBuf),
    Entry(Box<Api>, Box<Secret>, &'static str),
}

pub async fn run(command: Command) -> Result<()> {
    let (Command::Show(which) | Command::Rotate(which) | Command::Retire(which)) = &command;
    let place = Place::find(which).await?;
    let text = place.read()?;
    text.parse::<SecretList>()
        .context("the secrets cannot be used")?;
    let lines: Vec<_> = text
        .trim_start_matches('\u{feff}')
        .split_whitespace()
        .collect();
    let said = match command {
        Command::Show(_) => lines.join("\n"),
        Command::Rotate(_) => {
            place
                .write(format!("{}{}\n", secrets::generate()?, lines.join("\n")))
                .await?;
            let word = which.purpose.to_possible_value().unwrap_or_default();
            format!(
                "Added a new secret. Once nothing needs the earlier ones, run `fleetyard secret retire {}`.",
                word.get_name()
            )
        }
        Command::Retire(_) => {
            place.write(format!("{}\n", lines[..1].concat())).await?;
            format!(
                "Retired {}.",
                output::count(lines.len() - 1, "secret", "secrets")
            )
        }
    };
    Ok(output::print(said)?)
}

impl Place {
    async fn find(which: &Which) -> Result<Self> {
        let purpose = match which.purpose {
            PurposeWord::Webhooks => Purpose::Webhooks,
            PurposeWord::Tickets => Purpose::Tickets,
        };
        if !which.connection.names_a_kubeconfig() {
            return Ok(Self::File(
                which.connection.data_dir.resolve()?.secret(purpose),
            ));
        }
        let connection = which.connection.connect().await?;
        ensure!(
            !connection.is_one_machine,
            "one machine's secrets are files; run this there, with --data-dir"
        );
        let key = Key::new(&connection.home().await?, CLUSTER_SECRET);
        let secret = connection
            .api
            .get(&key)
            .await?
            .with_context(|| format!("there is no Secret {key} yet"))?;
        Ok(Self::Entry(
            Box::new(connection.api),
            Box::new(secret),
            purpose.file_name(),
        ))
    }

    fn read(&self) -> Result<String> {
        match self {
            Self::File(path) => fs::read_to_string(path).with_context(|| {
                format!("cannot read {}, which `fleetyard up` makes", path.display())
            }),
            Self::Entry(_, secret, name) => {
                let bytes = secret
                    .data
                    .as_ref()
                    .and_then(|data| data.get(*name))
                    .cloned()
                    .unwrap_or_default();
                Ok(String::from_utf8(bytes.0)?)
            }
        }
    }

    async fn write(&self, text: String) -> Result<()> {
        match self {
            Self::File(path) => {
                write_secret(path, text).with_context(|| format!("cannot write {}", path.display()))
            }
            Self::Entry(api, secret, name) => {
                let mut next = secret.clone();
                next.data
                    .get_or_insert_default()
                    .insert((*name).into(), ByteString(text.into()));
                Ok(api.change(&**secret, &next).await.map(drop)?)
            }
        }
    }
}
