//! `fleetyard down`.

use std::{pin::pin, time::Duration};

use anyhow::Result;
use clap::Args;
use fleetyard_machine::{
    Machine, Settings,
    admin::{self, Remaining},
};
use fleetyard_plan::Mode;
use http::Method;
use tokio::time::{Instant, sleep};

use crate::{
    arguments::{DataDirArgument, Remembered},
    connection::Connection,
    output::{announce, count, warn},
};

const POLL: Duration = Duration::from_millis(100);
/// How long a Fleetyard that holds the lock may be unreachable: it may be starting or stopping.
const LONGEST_SILENCE: Duration = Duration::from_secs(15);

#[derive(Args)]
pub struct Arguments {
    /// End the matches in play too
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    data_dir: DataDirArgument,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let data_dir = arguments.data_dir.resolve()?;
    if !data_dir.is_initialized()? {
        announce(format_args!("Fleetyard has never run on {data_dir}."));
        return Ok(());
    }
    let mut progress = Progress::default();
    let mut last_heard = Instant::now();
    let lock = loop {
        if let Some(lock) = data_dir.try_lock()? {
            break lock;
        }
        let ask = async {
            let connection = Connection::to_machine(&data_dir, None).await?;
            anyhow::Ok(
                connection
                    .api
                    .call::<Remaining>(Method::POST, &admin::down_path(arguments.force), None)
                    .await?,
            )
        };
        match ask.await {
            Ok(remaining) => {
                last_heard = Instant::now();
                progress.show(remaining.matches, arguments.force);
            }
            Err(error) if last_heard.elapsed() > LONGEST_SILENCE => return Err(error),
            Err(_) => {}
        }
        sleep(POLL).await;
    };

    // Servers outlive Fleetyard, so even with no `up` running there may be some to stop.
    let remembered = Remembered::default().over_those_of(&data_dir);
    let history = remembered
        .and_then(|flags| flags.history(&data_dir))
        .or_else(|error| {
            // Servers must stop even so.
            warn(format_args!(
                "the last matches go to SQLite, and to no webhook: {error:#}"
            ));
            Remembered::default().history(&data_dir)
        })?;
    let mut machine = Machine::open(
        lock,
        Settings::for_stopping(history, |line| announce(line))?,
    )
    .await?;
    machine.controller.wind_down(if arguments.force {
        Mode::Halt
    } else {
        Mode::Drain
    });
    machine.serve_stopping().await?;
    machine.lead();
    machine.controller.synced().await;
    let mut drained = pin!(machine.drained(|_| true));
    loop {
        tokio::select! {
            drained = &mut drained => return drained.map(|()| announce("Fleetyard is down.")),
            () = sleep(POLL * 5) => progress.show(machine.matches().len(), arguments.force),
        }
    }
}

#[derive(Default)]
struct Progress {
    shown: usize,
}

impl Progress {
    fn show(&mut self, matches: usize, force: bool) {
        if !force && matches > 0 && std::mem::replace(&mut self.shown, matches) != matches {
            announce(format_args!(
                "Waiting for {} to end. `down --force` ends them now.",
                count(matches, "match", "matches")
            ));
        }
    }
}
