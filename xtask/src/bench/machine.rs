//! The workload for one machine.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Lines},
    os::unix::fs::FileExt,
    process::{Child, ChildStdout, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use fleetyard_api::{Meta, names::DEV_ADDRESS};
use fleetyard_tls::{Credential, Dialer};
use futures::FutureExt;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{
    callers::{Callers, Given, for_server},
    figures::{Figures, GIVEN_TWICE},
    load::{closed_loop, in_turns, open_loop, timed},
    processes::Processes,
    subject::{Subject, game},
};
use crate::shell::{Run, command};

/// On the disk of the checkout, because `/tmp` may be memory.
const DATA: &str = "target/bench-data";
const CALLERS: usize = 64;
const LIGHT: usize = 300;
/// Memory is read once the process has had this long to give back what it freed.
const REST: Duration = Duration::from_secs(5);
const NO_LIMIT: Duration = Duration::MAX;

pub async fn measure(only: &str) -> Result<Figures> {
    let mut figures = Figures::default();
    if "start".contains(only) {
        let (began, mut up) = (Instant::now(), Up::start(&["examples/fleet.yaml"])?);
        up.printed("is warm")?;
        figures.note(
            "Start to a warm example Fleet, s",
            began.elapsed().as_secs_f64(),
        );
    }
    if "processes".contains(only) {
        processes(&mut figures).await?;
    }
    if "burst".contains(only) {
        burst(&mut figures).await?;
    }
    let mut smaller = None;
    for servers in [1, 1000, 10_000, 100_000]
        .into_iter()
        .filter(|_| "growth".contains(only))
    {
        let memory = growth(servers, &mut figures).await?;
        if let Some((fewer, less)) = smaller.replace((servers, memory)) {
            let each = (memory - less) * 1024.0 / (servers - fewer) as f64;
            figures.note(
                &format!("From {fewer} to {servers} servers: KiB for each one more"),
                each,
            );
        }
    }
    Ok(figures)
}

async fn processes(figures: &mut Figures) -> Result<()> {
    const SERVERS: usize = 500;
    let mut up = Up::start(&[])?;
    let (subject, _) = up.connect().await?;
    let took = timed(subject.warm("games", SERVERS, game(None, &[]))).await?;
    figures.note("0 to 500 Ready processes, s", took.as_secs_f64());
    let sidecars = Processes::children_of(up.child.id());
    figures.note(
        "Sidecar: private memory, MiB",
        sidecars.private_mib() / SERVERS as f64,
    );
    figures.note("Sidecar: threads", sidecars.threads() / SERVERS as f64);
    Ok(())
}

async fn burst(figures: &mut Figures) -> Result<()> {
    let mut up = Up::start(&[])?;
    let ((subject, callers), request, given) =
        (up.connect().await?, for_server("dev")?, Given::default());
    subject.warm("dev", 20_000, dev_server()).await?;
    light_load(&callers, &given, figures).await?;

    let burst = callers
        .burst(&request, 20_000 - LIGHT, NO_LIMIT, &given)
        .await;
    ensure!(burst.failures == 0, "{} allocations failed", burst.failures);
    figures.note(
        "Allocations a second, 64 callers, 20,000 servers",
        burst.per_second(),
    );
    figures.latency("Allocation in that burst", &burst.latencies);
    figures.note(GIVEN_TWICE, given.take_repeats());
    Ok(())
}

/// Allocations take turns with their two floors, so that all meet the same noise, and the same idle cores.
async fn light_load(callers: &Callers, given: &Given, figures: &mut Figures) -> Result<()> {
    let (file, request) = (File::create(format!("{DATA}/flushed"))?, for_server("dev")?);
    file.write_all_at(&[0; 1 << 20], 0)
        .and_then(|()| file.sync_all())?;
    let call = async |number: usize| match number % 3 {
        0 => Ok(file
            .write_all_at(&[1; 4096], number as u64 % 256 * 4096)
            .and_then(|()| file.sync_data())?),
        1 => callers.greet(0).await,
        _ => callers.allocate(0, &request, given).await,
    };
    let [flushes, greetings, allocations] = in_turns(&open_loop(3 * LIGHT, 50.0, call).await?);
    let flush = figures.latency("One disk flush", &flushes);
    figures.latency("A call that does nothing", &greetings);
    let latency = figures.latency("Allocation at light load", &allocations);
    figures.note("Allocation beyond one flush, ms", latency - flush);
    Ok(())
}

/// Returns the private memory, in MiB.
async fn growth(servers: usize, figures: &mut Figures) -> Result<f64> {
    const CALLS: usize = 1000;
    let mut up = Up::start(&[])?;
    let ((subject, callers), given) = (up.connect().await?, Given::default());
    let process = Processes(vec![up.child.id()]);
    let at_rest = async || sleep(REST).map(|()| process.private_mib()).await;
    let empty = at_rest().await;
    subject.warm("dev", servers, dev_server()).await?;
    let memory = figures.note(
        &format!("At {servers} servers: private memory, MiB"),
        at_rest().await,
    );
    // One server shows only what the first Fleet costs.
    if servers < CALLS {
        return Ok(memory);
    }
    figures.note(
        &format!("At {servers} servers: KiB a server"),
        (memory - empty) * 1024.0 / servers as f64,
    );

    let mut keys: Vec<_> = subject
        .servers("dev")
        .await?
        .iter()
        .map(Meta::key)
        .collect();
    fastrand::shuffle(&mut keys);
    let request = for_server("dev")?;
    let events = closed_loop(CALLERS, CALLS, NO_LIMIT, async |_, number| {
        subject.touch(&keys[number]).await
    });
    let allocations = callers.burst(&request, CALLS, NO_LIMIT, &given);
    for (what, work) in [
        ("an event", events.boxed_local()),
        ("an allocation", allocations.boxed_local()),
    ] {
        let before = process.cpu_seconds();
        ensure!(work.await.failures == 0, "{what} failed");
        // What follows from the last calls belongs to them.
        sleep(Duration::from_millis(300)).await;
        let micros = (process.cpu_seconds() - before) * 1e6 / CALLS as f64;
        figures.note(&format!("At {servers} servers: CPU for {what}, µs"), micros);
    }
    figures.note(GIVEN_TWICE, given.take_repeats());
    Ok(memory)
}

fn dev_server() -> Value {
    let mut template = game(None, &[]);
    template["metadata"] = json!({"annotations": {DEV_ADDRESS: "192.0.2.1"}});
    template["spec"]["ports"] =
        json!([{"name": "game", "portPolicy": "Static", "containerPort": 1, "hostPort": 1}]);
    template
}

/// `fleetyard up` on a new data directory. It and its games are ended when this is dropped.
struct Up {
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Up {
    fn start(files: &[&str]) -> Result<Self> {
        let mut up = command(&format!(
            "dist/fleetyard up --data-dir {DATA} --api-port 0 --http-port 0"
        ));
        let mut child = up
            .args(files)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let output = BufReader::new(child.stdout.take().context("no output")?).lines();
        Ok(Self { child, output })
    }

    fn printed(&mut self, text: &str) -> Result<String> {
        let line = self
            .output
            .by_ref()
            .map_while(Result::ok)
            .find(|line| line.contains(text));
        line.with_context(|| format!("`fleetyard up` ended before it printed {text:?}"))
    }

    async fn connect(&mut self) -> Result<(Subject, Callers)> {
        let port = self
            .printed("https://")?
            .rsplit(':')
            .next()
            .unwrap_or_default()
            .parse()?;
        let read = |name: &str| fs::read_to_string(format!("{DATA}/tls/{name}"));
        let own = Credential {
            certificate: read("allocator.crt")?,
            key: read("allocator.key")?,
        };
        let dialer = Dialer::new(&own, read("ca.crt")?.as_bytes())?;
        let subject = Subject::connect(format!("{DATA}/kubeconfig").as_ref()).await?;
        Ok((
            subject,
            Callers::connect(CALLERS, &dialer, "127.0.0.1", port).await?,
        ))
    }
}

impl Drop for Up {
    fn drop(&mut self) {
        let has_games = !Processes::children_of(self.child.id()).0.is_empty();
        if has_games {
            command(&format!("dist/fleetyard down --force --data-dir {DATA}"))
                .read()
                .ok();
        }
        self.child.kill().and_then(|()| self.child.wait()).ok();
        fs::remove_dir_all(DATA).ok();
    }
}
