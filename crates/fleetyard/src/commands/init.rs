//! `fleetyard init`.

use std::{fs::File, io::Write, path::PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use fleetyard_api::{
    options::SDK,
    syntax::{DNS_LABEL_RULE, is_dns_label},
};
use serde_json::json;

use super::misuse;
use crate::output::{self, quoted};

#[derive(Args)]
#[command(
    after_help = "With neither an image nor a command, the Fleet runs the example game.

Examples:
  fleetyard init --image registry.example/game:1.0 --port 7777
  fleetyard init --sdk none -- ./server --port '$(FLEETYARD_PORT)'"
)]
pub struct Arguments {
    /// Where to write it, or - for standard output
    #[arg(default_value = "fleet.yaml")]
    file: PathBuf,
    /// The Fleet's name
    #[arg(long, default_value = "game")]
    name: String,
    /// Run the game from this image, rather than as a process
    #[arg(long)]
    image: Option<String>,
    /// The port that the game listens on inside its container
    #[arg(long, value_name = "N", default_value = "7654", requires = "image")]
    port: std::num::NonZeroU16,
    /// What players speak to that port
    #[arg(long, default_value = "UDP", value_parser = ["UDP", "TCP", "TCPUDP"], ignore_case = true)]
    protocol: String,
    /// What the game speaks. With none, it is Ready once it listens
    #[arg(long, default_value = "agones", value_parser = ["agones", "gsdk", "none"])]
    sdk: String,
    /// The game's command line. With an image, the arguments of its entry point
    #[arg(last = true)]
    command: Vec<String>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    ensure!(
        is_dns_label(&arguments.name),
        misuse(format!("--name {DNS_LABEL_RULE}"))
    );
    let (manifest, path) = (manifest(arguments), arguments.file.display().to_string());
    if path == "-" {
        return Ok(output::print(manifest.trim_end())?);
    }
    File::create_new(&arguments.file)
        .and_then(|mut file| file.write_all(manifest.as_bytes()))
        .with_context(|| format!("cannot write {path} (give another name, or - to print it)"))?;
    output::tell(format_args!(
        "Wrote {path}. Next: {} up {}",
        output::program(),
        quoted(&path)
    ));
    Ok(())
}

/// What the user gave is written as JSON, which YAML reads as it is.
fn manifest(
    Arguments {
        name,
        image,
        port,
        protocol,
        sdk,
        command,
        ..
    }: &Arguments,
) -> String {
    let example = ["fleetyard", "example-game", "--port", "$(FLEETYARD_PORT)"]
        .map(String::from)
        .to_vec();
    let words = |words: &[String]| {
        words
            .iter()
            .map(|word| json!(word).to_string())
            .collect::<Vec<_>>()
            .join(", ")
    };
    let (port, game) = match image {
        Some(image) => (
            format!("containerPort: {port} # Players get a host port that leads here."),
            format!(
                "image: {}\n              args: [{}]",
                json!(image),
                words(command)
            ),
        ),
        None => (
            "portPolicy: Passthrough # The game must listen on $(FLEETYARD_PORT).".into(),
            format!(
                "command: [{}]",
                words(if command.is_empty() {
                    &example
                } else {
                    command
                })
            ),
        ),
    };
    let options = match sdk.as_str() {
        "agones" => String::new(),
        other => format!(
            "\n    metadata:\n      annotations:\n        {}: {other}",
            SDK.key()
        ),
    };
    let (name, protocol) = (json!(name), protocol.to_uppercase());
    format!(
        "\
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: {name}
spec:
  template:{options}
    spec:
      ports:
        - name: game
          protocol: {protocol}
          {port}
      template:
        spec:
          containers:
            - name: game
              {game}
---
# Keeps some servers Ready, however many are in a match.
apiVersion: autoscaling.agones.dev/v1
kind: FleetAutoscaler
metadata:
  name: {name}
spec:
  fleetName: {name}
  policy:
    type: Buffer
    buffer:
      bufferSize: 2
      maxReplicas: 10
"
    )
}
