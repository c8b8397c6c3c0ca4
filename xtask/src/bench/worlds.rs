//! What a sleeping world costs, and how long waking one takes.

use std::{
    fs,
    net::{Ipv4Addr, TcpListener, TcpStream},
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use http::Method;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{
    figures::Figures,
    load::{NO_LIMIT, closed_loop},
    subject::game,
    up::{CALLERS, DATA, Up},
};
use crate::shell::command;

const WORLDS: usize = 10_000;
/// Few enough that the machine can run them together.
const AWAKE_AT_ONCE: usize = 8;
const WAKES: usize = 100;
const IDLE: Duration = Duration::from_secs(10);

pub async fn measure(figures: &mut Figures) -> Result<()> {
    let mut up = Up::start(&["--port-range", "11000-22000"])?;
    let (subject, _) = up.connect().await?;
    let mut template = game(None, &[]);
    template["spec"]["ports"] = json!([{"name": "game", "portPolicy": "Passthrough"}]);
    subject.add_fleet("realm", 0, template).await?;
    let call = async |method, number: usize, rest: &str, body: Value| {
        let path = format!("/v1/namespaces/default/worlds/world-{number}{rest}");
        anyhow::Ok(
            subject
                .api
                .call::<Value>(method, &path, Some(&body))
                .await?,
        )
    };
    let join = async |number| {
        call(
            Method::POST,
            number,
            "/players",
            json!({"players": ["ann"]}),
        )
        .await
    };
    let stop = async |number| {
        call(Method::POST, number, "/stop", Value::Null)
            .await
            .map(drop)
    };

    // Each has been played in, so each has data, a port and a match on record.
    let create = async |_, number| {
        call(Method::PUT, number, "", json!({"fleet": "realm"}))
            .await
            .map(drop)
    };
    let visit = async |_, number| join(number).await.and(stop(number).await);
    let created = closed_loop(CALLERS, WORLDS, NO_LIMIT, create).await;
    let visited = closed_loop(AWAKE_AT_ONCE, WORLDS, NO_LIMIT, visit).await;
    ensure!(
        created.failures + visited.failures == 0,
        "not every world could be visited"
    );
    figures.note(
        "10,000 sleeping worlds: private memory, MiB",
        up.private_mib_at_rest().await,
    );
    let written = || fs::metadata(format!("{DATA}/store.redb"))?.modified();
    let before = written()?;
    sleep(IDLE).await;
    ensure!(written()? == before, "sleeping worlds caused a write");

    let (mut wakes, mut own_starts) = (Vec::new(), Vec::new());
    for number in 0..WAKES {
        let began = Instant::now();
        join(number).await?;
        wakes.push(began.elapsed());
        stop(number).await?;
        own_starts.push(own_start()?);
    }
    let wake = figures.latency("A join that wakes one of them", &wakes);
    let own = figures.latency("The game's own start", &own_starts);
    figures.note("Waking beyond the game's own start, ms", wake - own);
    Ok(())
}

/// How long the game takes to listen, with no Fleetyard around it.
fn own_start() -> Result<Duration> {
    let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
    let began = Instant::now();
    let mut game = command(&format!(
        "dist/fleetyard example-game --no-sdk --port {}",
        address.port()
    ));
    let mut game = game.stdout(Stdio::null()).spawn()?;
    while TcpStream::connect(address).is_err() && game.try_wait()?.is_none() {
        std::thread::sleep(Duration::from_micros(100));
    }
    let took = began.elapsed();
    game.kill().and_then(|()| game.wait())?;
    Ok(took)
}
