//! Results go to standard output, and everything else to standard error.

use std::{
    fmt::Display,
    io::{self, Write},
};

use anyhow::Result;
use clap::ValueEnum;
use serde_json::Value;

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Json,
    Yaml,
}

pub fn print(line: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{line}")
}

/// For a long-running command, which must not die of a closed terminal.
pub fn announce(line: impl Display) {
    print(line).ok();
}

pub fn tell(line: impl Display) {
    writeln!(io::stderr(), "{line}").ok();
}

pub fn print_as(format: Format, value: &Value) -> Result<()> {
    Ok(match format {
        Format::Json => print(serde_json::to_string_pretty(value)?),
        Format::Yaml => print(yaml(value)?.trim_end()),
    }?)
}

/// Long values stay on one line, where `grep` finds them.
pub fn yaml(value: &Value) -> Result<String> {
    Ok(serde_saphyr::to_string_with_options(
        value,
        serde_saphyr::ser_options! { prefer_block_scalars: false },
    )?)
}

/// As when the output was piped into `head`.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().count() == 1
        && error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Shows Fleetyard's own messages. Failures inside libraries reach us as errors, and are reported once.
pub fn start_logging() {
    use tracing_subscriber::{filter::Targets, fmt, prelude::*};
    let lines = fmt::layer().with_target(false).with_writer(io::stderr).log_internal_errors(false);
    tracing_subscriber::registry()
        .with(lines)
        .with(Targets::new().with_target("fleetyard", tracing::Level::INFO))
        .init();
}

/// `word` as a shell would need it.
pub fn quoted(word: &str) -> String {
    let is_plain =
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+:@".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

pub fn count(number: usize, singular: &str, plural: &str) -> String {
    format!("{number} {}", if number == 1 { singular } else { plural })
}
