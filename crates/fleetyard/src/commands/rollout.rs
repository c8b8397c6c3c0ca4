//! `fleetyard rollout`.

use std::io::{self, Write};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use fleetyard_api::{
    Fleet, GameServerBuild, Key, Meta, RolloutPhase, RolloutStatus, TemplateFingerprint,
    TemplateRecord,
    kind::Kind,
    options::{Delay, PAUSED, PROMOTED, Promotion, RESTARTED_AT},
    records::{Edition, Templates},
};
use fleetyard_plan::probation::{MATCHES_TO_PROVE, canary_steps, report};
use jiff::{SignedDuration, Timestamp};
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
const SEEN_WITHIN: Delay = Delay(std::time::Duration::from_secs(30));

#[derive(Subcommand)]
pub enum Command {
    /// Wait until every idle server has the present template, through any canary. Fails if the rollout is held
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
    /// Skip the canary's present step. Otherwise accept the template as good, which ends a hold
    Promote {
        #[command(flatten)]
        target: Target,
        /// Skip every step that is left, and do nothing else
        #[arg(help_heading = None, long)]
        full: bool,
    },
    /// Replace every idle server with a new one of the same template
    Restart(Target),
    /// Go back to an earlier template
    Undo {
        #[command(flatten)]
        target: Target,
        /// As `history` numbers them [default: the last good one if this one is held, or else the last that was not rejected]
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
    | Command::Promote { target, .. }
    | Command::Restart(target)
    | Command::Pause(target)
    | Command::Resume(target)
    | Command::History(target)) = &command;
    let name = target.name()?;
    let connection = target.connection.connect().await?;
    let fleet = read(&connection, name).await?;
    ensure!(
        !fleet.is_draining() || matches!(command, Command::History(_)),
        super::is_draining(&fleet)
    );
    ensure!(
        fleet.controller::<GameServerBuild>().is_none()
            || matches!(command, Command::Status { .. } | Command::Promote { .. }),
        "a build has only `status` and `promote`: an edit of its template affects only new servers"
    );

    match command {
        Command::Status { timeout, .. } => status(&connection, &fleet, timeout).await,
        Command::Promote { full, .. } => promote(&connection, &fleet, full).await,
        Command::Restart(_) => restart(&connection, &fleet).await,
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

async fn status(connection: &Connection, fleet: &Fleet, limit: Option<Delay>) -> Result<()> {
    let (waiter, name) = (Waiter::new(&connection.api, limit), fleet.name());
    waiter.seen(&fleet.key()).await?;
    let before = read(connection, name).await?;
    let is_canary = before
        .status
        .rollout
        .as_ref()
        .is_some_and(|rollout| rollout.phase == RolloutPhase::Canary);
    if is_canary {
        print_standing(&before)?;
    }
    let outcome = waiter.rolled_out(&fleet.key()).await;

    let after = read(connection, name).await.unwrap_or(before);
    match &after.status.rollout {
        Some(rollout) if matches!(rollout.phase, RolloutPhase::Held | RolloutPhase::Crashing) => {
            print_standing(&after)?
        }
        Some(rollout)
            if rollout.phase == RolloutPhase::Probation
                && rollout.can_go_back()
                && outcome.is_ok() =>
        {
            let comparison = report::comparison(rollout);
            output::tell(format_args!(
                "It is on probation until {MATCHES_TO_PROVE} matches have gone well. So far {comparison}."
            ));
        }
        _ => {}
    }
    outcome?;
    Ok(output::print(format_args!("fleet/{name} is rolled out"))?)
}

fn print_standing(fleet: &Fleet) -> io::Result<()> {
    let Some(rollout) = &fleet.status.rollout else {
        return Ok(());
    };
    let is_first = rollout.phase == RolloutPhase::Crashing;
    if let Some(line) =
        report::canary_step(fleet, rollout).or(report::verdict(fleet, rollout).filter(|_| is_first))
    {
        output::print(format_args!("fleet/{}: {line}", fleet.name()))?;
    }
    let row = |name: &str, record: &TemplateRecord| {
        format!(
            "{name}\t{}\t{}\t{}\t{}",
            record.matches,
            record.crashes,
            report::crash_rate(record),
            record.idle_deaths
        )
    };
    let rows = [
        "REVISION\tMATCHES\tCRASHED\tCRASH RATE\tDIED IDLE".into(),
        row("present", &rollout.present),
    ];
    output::print_table(
        rows.into_iter()
            .chain(rollout.last_good.iter().map(|good| row("last good", good))),
    )
}

async fn promote(connection: &Connection, fleet: &Fleet, is_full: bool) -> Result<()> {
    // What is promoted must be the template that was applied a moment ago, and not the one before.
    Waiter::new(&connection.api, Some(SEEN_WITHIN))
        .seen(&fleet.key())
        .await?;
    let (name, fleet) = (fleet.name(), read(connection, fleet.name()).await?);
    let rollout = fleet
        .status
        .rollout
        .as_ref()
        .context("the controller has not judged this Fleet; is it of this release?")?;
    let steps = canary_steps(&fleet);
    let done = if is_full {
        steps.len() as u32
    } else {
        rollout.steps_done + 1
    };
    let (steps, outcome) = match (rollout.phase, steps.get(done as usize)) {
        (RolloutPhase::Proven, _) => {
            return Ok(output::print(format_args!(
                "fleet/{name} has nothing to promote"
            ))?);
        }
        (phase, _) if is_full && phase != RolloutPhase::Canary => {
            ensure!(
                phase != RolloutPhase::Held,
                "the template is held; `fleetyard rollout promote {name}`, without --full, accepts it as it is"
            );
            return Ok(output::print(format_args!(
                "fleet/{name} has no step to skip"
            ))?);
        }
        (RolloutPhase::Canary, Some(next)) => (
            Some(done),
            format!(
                "to step {} of {}, with {}% of new matches",
                done + 1,
                steps.len(),
                next.percent
            ),
        ),
        (RolloutPhase::Canary, None) => (
            Some(done),
            "to all new matches, and stays on probation".into(),
        ),
        _ => (None, "as good; it is no longer judged".into()),
    };
    let promotion = Promotion {
        rollout: rollout.id(),
        steps,
    };
    annotate(
        connection,
        &fleet,
        PROMOTED.key(),
        Some(promotion.to_string()),
    )
    .await?;
    Ok(output::print(format_args!(
        "fleet/{name} promoted {outcome}"
    ))?)
}

async fn restart(connection: &Connection, fleet: &Fleet) -> Result<()> {
    let name = fleet.name();
    ensure!(
        !fleet.is_paused(),
        "the rollout is paused; `fleetyard rollout resume {name}` comes first"
    );
    // A restart must be later than the last, whatever the clock of whoever asked for that said.
    let after_last = RESTARTED_AT
        .of(&fleet.metadata)
        .and_then(|last| last.checked_add(SignedDuration::from_millis(1)).ok());
    let time = after_last.unwrap_or_default().max(Timestamp::now());
    annotate(
        connection,
        fleet,
        RESTARTED_AT.key(),
        Some(format!("{time:.3}")),
    )
    .await?;
    Ok(output::print(format_args!("fleet/{name} restarted"))?)
}

async fn annotate(
    connection: &Connection,
    fleet: &Fleet,
    key: &str,
    value: Option<String>,
) -> Result<()> {
    let patch = json!({"metadata": {"annotations": {key: value}}});
    connection.api.patch::<Fleet>(&fleet.key(), &patch).await?;
    Ok(())
}

async fn set_paused(connection: &Connection, fleet: &Fleet, is_paused: bool) -> Result<()> {
    annotate(
        connection,
        fleet,
        PAUSED.key(),
        is_paused.then(|| "true".into()),
    )
    .await?;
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
    let editions = connection.record::<Templates>(&fleet.key()).await?.0;
    let held = fleet
        .status
        .rollout
        .as_ref()
        .filter(|rollout| rollout.phase == RolloutPhase::Held);
    let latest = |fits: &dyn Fn(&Edition) -> bool| {
        editions.iter().rev().find(|edition| fits(edition)).cloned()
    };
    let edition = match revision {
        Some(wanted) => latest(&|edition| edition.revision == wanted),
        None => latest(&|edition| is_last_good(held, edition)).or_else(|| {
            latest(&|edition| {
                TemplateFingerprint::of(&edition.template) != present
                    && !was_rejected(&fleet, edition)
            })
        }),
    };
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

fn was_rejected(fleet: &Fleet, edition: &Edition) -> bool {
    let digest = TemplateFingerprint::of(&edition.template);
    fleet
        .status
        .rollout
        .as_ref()
        .is_some_and(|rollout| rollout.rejected == digest.as_str())
}

fn is_last_good(rollout: Option<&RolloutStatus>, edition: &Edition) -> bool {
    rollout.is_some_and(|rollout| {
        rollout.is_last_good(TemplateFingerprint::of(&edition.template).as_str())
    })
}

async fn print_history(connection: &Connection, fleet: &Fleet) -> Result<()> {
    let mut aligned = TabWriter::new(io::stdout()).padding(3);
    writeln!(aligned, "REVISION\tSINCE\tGAME")?;
    for edition in connection.record::<Templates>(&fleet.key()).await?.0 {
        let mark = if TemplateFingerprint::of(&edition.template)
            == TemplateFingerprint::of(&fleet.spec.template)
        {
            " (present)"
        } else if is_last_good(
            fleet
                .status
                .rollout
                .as_ref()
                .filter(|rollout| rollout.can_go_back()),
            &edition,
        ) {
            " (last good)"
        } else if was_rejected(fleet, &edition) {
            " (rejected)"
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
