//! Results go to standard output, and everything else to standard error.

mod spool;

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use clap::{Args, ValueEnum};
use fleetyard_api::{GameServerSpec, problem::printable};
use fleetyard_gateway::Page;
use jiff::Timestamp;
use serde_json::Value;
use tabwriter::TabWriter;

use self::spool::{STDERR, STDOUT, Spool};

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

static LOGS_AS_JSON: AtomicBool = AtomicBool::new(false);
/// Whether this process serves others, whom a reader of its output must not hold up.
static IS_SERVING: AtomicBool = AtomicBool::new(false);
/// How long a line for a person is waited for, so that the two streams keep their order.
const MOMENT: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum LogFormat {
    #[default]
    Text,
    /// One object a line, on standard error. Nothing else is printed
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Json,
    Yaml,
}

pub fn print(line: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{line}")
}

/// The styles are dropped unless this is a terminal, or if `NO_COLOR` is set.
pub fn print_styled(line: impl Display) -> io::Result<()> {
    writeln!(anstream::stdout(), "{line}")
}

/// Prints a line for a long-running command, which must not die of a closed terminal.
pub fn announce(line: impl Display) {
    if logs_as_json() {
        tracing::info!("{}", line.to_string().trim());
    } else if is_serving() {
        spool(&STDOUT, line);
    } else {
        print(line).ok();
    }
}

pub fn tell(line: impl Display) {
    if is_serving() {
        spool(&STDERR, line);
    } else {
        // It is one write, so that the other stream's lines cannot land in the middle.
        anstream::stderr()
            .write_all(format!("{line}\n").as_bytes())
            .ok();
    }
}

fn spool(stream: &'static Spool, line: impl Display) {
    stream.push(format!("{line}\n").into());
    stream.settle(MOMENT);
}

fn is_serving() -> bool {
    IS_SERVING.load(Ordering::Relaxed)
}

pub fn add_metrics(page: &mut Page) {
    page.count(
        "fleetyard_dropped_log_lines",
        &[],
        STDOUT.dropped() + STDERR.dropped(),
    );
}

/// Gives the last lines their chance, before the process exits.
pub fn finish() {
    [&STDOUT, &STDERR]
        .iter()
        .for_each(|stream| stream.settle(MOMENT * 10));
}

pub fn warn(line: impl Display) {
    if logs_as_json() {
        tracing::warn!("{line}")
    } else {
        tell(format_args!("{DOUBTFUL}warning:{DOUBTFUL:#} {line}"))
    }
}

pub fn error(line: impl Display) {
    if logs_as_json() {
        tracing::error!("{line}")
    } else {
        tell(format_args!("{BAD}error:{BAD:#} {line}"))
    }
}

/// A line that says what is being waited for. It shows only on a terminal, and goes when dropped.
#[derive(Default)]
pub struct StatusLine(String);

impl StatusLine {
    pub fn show(&mut self, text: &str) {
        let mut terminal = io::stderr();
        if self.0 == text || !terminal.is_terminal() {
            return;
        }
        self.0 = text.into();
        if std::env::var("TERM").is_ok_and(|name| name != "dumb") {
            // With wrapping off, a long line can still be overwritten.
            write!(terminal, "\r\x1b[K\x1b[?7l{text}\x1b[?7h").ok();
        } else if !text.is_empty() {
            tell(text);
        }
    }
}

impl Drop for StatusLine {
    fn drop(&mut self) {
        self.show("");
    }
}

/// Prints lines whose cells are divided by tabs, in aligned columns.
pub fn print_table(lines: impl IntoIterator<Item = String>) -> io::Result<()> {
    let mut aligned = TabWriter::new(io::stdout()).padding(2);
    lines
        .into_iter()
        .try_for_each(|line| writeln!(aligned, "{}", line.trim_end_matches('\t')))?;
    aligned.flush()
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

/// Whether the reader has gone, as happens when the output is piped into `head`.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().count() == 1
        && error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Shows Fleetyard's own messages. Failures inside libraries reach us as errors, and are reported once.
pub fn start_logging(log: LogArgument, is_serving: bool) {
    use tracing_subscriber::{filter::Targets, fmt, prelude::*};
    LOGS_AS_JSON.store(log.log_format == LogFormat::Json, Ordering::Relaxed);
    IS_SERVING.store(is_serving, Ordering::Relaxed);
    let lines = fmt::layer()
        .with_target(false)
        .with_writer(|| spool::Writer(&STDERR))
        .log_internal_errors(false);
    tracing_subscriber::registry()
        .with(if logs_as_json() {
            lines.json().flatten_event(true).boxed()
        } else {
            lines.boxed()
        })
        .with(Targets::new().with_target(
            "fleetyard",
            if log.log_debug {
                tracing::Level::DEBUG
            } else {
                tracing::Level::INFO
            },
        ))
        .init();
}

pub fn logs_as_json() -> bool {
    LOGS_AS_JSON.load(Ordering::Relaxed)
}

#[derive(Args, Clone, Copy, Default)]
pub struct LogArgument {
    /// How Fleetyard writes its own log
    #[arg(
        long,
        value_name = "FORMAT",
        env = "FLEETYARD_LOG_FORMAT",
        default_value = "text"
    )]
    pub log_format: LogFormat,
    /// Also log each step of each allocation
    #[arg(long, env = "FLEETYARD_LOG_DEBUG")]
    pub log_debug: bool,
}

/// `word` as a shell would need it.
pub fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty()
        && word
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "/._-+:@".contains(c));
    if is_plain {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

pub fn count(number: usize, singular: &str, plural: &str) -> String {
    format!("{number} {}", if number == 1 { singular } else { plural })
}

/// This program as it was typed, which after `cargo run` is a path into `target`.
pub fn program() -> String {
    quoted(
        &std::env::args_os()
            .next()
            .map_or("fleetyard".into(), |name| name.display().to_string()),
    )
}

/// The image, or the command line of a process.
pub fn game(spec: &GameServerSpec) -> String {
    let Some((_, container)) = spec.game_container() else {
        return String::new();
    };
    let words = [&container.command, &container.args]
        .into_iter()
        .flatten()
        .flatten()
        .map(String::as_str);
    printable(
        &container
            .image
            .clone()
            .unwrap_or_else(|| words.collect::<Vec<_>>().join(" ")),
    )
}

/// Returns the value on one line, and with nothing that a terminal would obey.
pub fn text(value: &Value) -> String {
    let nested = |value: &Value| {
        if value.is_object() {
            format!("({})", text(value))
        } else {
            text(value)
        }
    };
    match value {
        Value::Null => String::new(),
        Value::String(text) => printable(text),
        Value::Array(items) => items.iter().map(nested).collect::<Vec<_>>().join(" "),
        Value::Object(entries) => entries
            .iter()
            .map(|(key, value)| format!("{}={}", printable(key), nested(value)))
            .collect::<Vec<_>>()
            .join(" "),
        other => other.to_string(),
    }
}

/// Returns the value as text, or nothing if there is none.
pub fn shown(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// Returns the time to the second, or nothing if there is none.
pub fn time(time: Option<Timestamp>) -> String {
    shown(time.map(|time| format!("{time:.0}")))
}
