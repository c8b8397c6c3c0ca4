//! `fleetyard rollout`.

use std::io::{self, Write};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use fleetyard_api::{
    Fleet, GameServerBuild, Key, Meta, TemplateFingerprint,
    kind::Kind,
    options::{Delay, PAUSED},
    records::Templates,
};
use serde_json::json;
use tabwriter::TabWriter;

use super::{checked_name, kind_and_names, misuse};
use crate::{
    connection::{Connection, ConnectionArguments},
    output,
    waiting::{Waiter, time_limit},
};

/// The Fleet's status and its autoscaler write to it too.
const ATTEMPTS: u32 = 20;

#[derive(Subcommand)]
pub enum Command {
    /// Wait until every idle server has the present template. Fails if the rollout is held
    Status {
        #[command(flatten)]
        target: Target,
        /// Give up after this long, such as 5m
        #[arg(help_heading = None, long, value_name = "TIME", value_parser = time_limit)]
        timeout: Option<Delay>,
    },
    /// Replace no more servers. The Fleet still scales
    Pause(Target),
    /// Go on with a paused rollout
    Resume(Target),
    /// Go back to an earlier template
    Undo {
        #[command(flatten)]
        target: Target,
        /// As `history` numbers them [default: the one before]
        #[arg(help_heading = None, long, value_name = "N")]
        to_revision: Option<u64>,
    },
    /// List the templates that `undo` can go back to
    History(Target),
}

#[derive(Args)]
pub struct Target {
    /// NAME or fleet/NAME
    #[arg(value_name = "FLEET", required = true, num_args = 1..=2)]
    words: Vec<String>,
    #[command(flatten)]
    connection: ConnectionArguments,
}

pub async fn run(command: Command) -> Result<()> {
    let (Command::Status { target, .. }
    | Command::Undo { target, .. }
    | Command::Pause(target)
    | Command::Resume(target)
    | Command::History(target)) = &command;
    let name = target.name()?;
    let connection = target.connection.connect().await?;
    let fleet = read(&connection, name).await?;
    ensure!(
        fleet.controller::<GameServerBuild>().is_none(),
        "a build has no rollouts: an edit of its template affects only new servers"
    );

    match command {
        Command::Status { timeout: limit, .. } => {
            Waiter::new(&connection.api, limit)
                .rolled_out(&fleet.key())
                .await?;
            Ok(output::print(format_args!(
                "fleet/{} is rolled out",
                fleet.name()
            ))?)
        }
        Command::Pause(_) => set_paused(&connection, &fleet, true).await,
        Command::Resume(_) => set_paused(&connection, &fleet, false).await,
        Command::Undo { to_revision, .. } => undo(&connection, fleet, to_revision).await,
        Command::History(_) => print_history(&connection, &fleet).await,
    }
}

impl Target {
    fn name(&self) -> Result<&str> {
        match &self.words[..] {
            [name] if !name.contains('/') => checked_name(name),
            words => match kind_and_names(words)? {
                (Kind::Fleet | Kind::GameServerBuild, names) if names.len() == 1 => Ok(names[0]),
                _ => bail!(misuse("name one Fleet")),
            },
        }
    }
}

async fn read(connection: &Connection, name: &str) -> Result<Fleet> {
    let found = connection
        .api
        .get(&Key::new(&connection.namespace, name))
        .await?;
    found.with_context(|| {
        format!(
            "there is no Fleet {name:?} in namespace {}",
            connection.namespace
        )
    })
}

async fn set_paused(connection: &Connection, fleet: &Fleet, is_paused: bool) -> Result<()> {
    let patch = json!({"metadata": {"annotations": {PAUSED.key(): is_paused.then_some("true")}}});
    connection.api.patch::<Fleet>(&fleet.key(), &patch).await?;
    Ok(output::print(format_args!(
        "fleet/{} {}",
        fleet.name(),
        if is_paused { "paused" } else { "resumed" }
    ))?)
}

async fn undo(connection: &Connection, mut fleet: Fleet, revision: Option<u64>) -> Result<()> {
    let (name, present) = (
        fleet.name().to_owned(),
        TemplateFingerprint::of(&fleet.spec.template),
    );
    let mut editions = connection
        .record::<Templates>(&fleet.key())
        .await?
        .0
        .into_iter()
        .rev();
    let edition = editions.find(|edition| {
        revision.map_or_else(
            || TemplateFingerprint::of(&edition.template) != present,
            |wanted| edition.revision == wanted,
        )
    });
    let edition = edition.with_context(|| {
        format!("no such earlier template is on record; see `fleetyard rollout history {name}`")
    })?;

    for _ in 0..ATTEMPTS {
        let mut next = fleet.clone();
        next.spec.template = edition.template.clone();
        match connection.api.change(&fleet, &next).await {
            Ok(_) => {
                return Ok(output::print(format_args!(
                    "fleet/{name} rolled back to revision {}",
                    edition.revision
                ))?);
            }
            Err(failure) if failure.is_stale() => fleet = read(connection, &name).await?,
            Err(failure) => return Err(failure.into()),
        }
        ensure!(
            TemplateFingerprint::of(&fleet.spec.template) == present,
            "someone else has just changed the template; nothing was undone"
        );
    }
    bail!("the Fleet kept changing; try again")
}

async fn print_history(connection: &Connection, fleet: &Fleet) -> Result<()> {
    let mut aligned = TabWriter::new(io::stdout()).padding(3);
    writeln!(aligned, "REVISION\tSINCE\tGAME")?;
    for edition in connection.record::<Templates>(&fleet.key()).await?.0 {
        let mark = if TemplateFingerprint::of(&edition.template)
            == TemplateFingerprint::of(&fleet.spec.template)
        {
            " (present)"
        } else {
            ""
        };
        writeln!(
            aligned,
            "{}{mark}\t{:.0}\t{}",
            edition.revision,
            edition.since.0,
            output::game(&edition.template.spec)
        )?;
    }
    Ok(aligned.flush()?)
}
