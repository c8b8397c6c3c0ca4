//! What placing a match in another region costs, beside starting it here.

use std::{
    fs,
    net::Ipv4Addr,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, channel::mpsc};
use http::Method;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    time::{sleep, sleep_until},
};

use super::{
    figures::Figures,
    up::{DATA, Up, dev_server},
};
use crate::shell::{Run, command};

const FAR_DATA: &str = "target/bench-data-far";
const EACH_WAY: Duration = Duration::from_millis(40);
const STARTS: usize = 200;
/// A region that has just been added is asked about every id for 15 seconds.
const SETTLING: Duration = Duration::from_secs(16);

pub async fn measure(figures: &mut Figures) -> Result<()> {
    let (mut here, mut far) = (
        Up::start(&["--region", "here"])?,
        Up::start_in(FAR_DATA, &["--region", "far"])?,
    );
    let ((subject, _), (far_subject, _)) = (here.connect().await?, far.connect().await?);
    for subject in [&subject, &far_subject] {
        subject.warm("arena", 2 * STARTS, dev_server()).await?;
    }
    let start = async |id: String, region: &str| {
        let (path, began) = (
            format!("/v1/namespaces/default/matches/{id}"),
            Instant::now(),
        );
        let body =
            json!({"fleet": "arena", "players": ["ann"], "latencies": {"ann": {region: 10}}});
        let found: Value = subject.api.call(Method::PUT, &path, Some(&body)).await?;
        ensure!(
            found["region"] == region,
            "{id} went to {}",
            found["region"]
        );
        Ok(began.elapsed())
    };
    let alone =
        futures::stream::iter(0..STARTS).then(|number| start(format!("alone-{number}"), "here"));
    figures.latency(
        "A start with no other region",
        &alone.try_collect::<Vec<_>>().await?,
    );

    let cable = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let url = format!("https://{}", cable.local_addr()?);
    let cable = tokio::spawn(delay_connections(cable, far.port));
    let key = command(&format!(
        "dist/fleetyard key create here --role matchmaker --data-dir {FAR_DATA}"
    ))
    .read()?;
    fs::write(format!("{FAR_DATA}/key"), key)?;
    let mut add = command(&format!(
        "dist/fleetyard region add far --url {url} --key-file {FAR_DATA}/key --ca-file {FAR_DATA}/tls/ca.crt --data-dir {DATA}"
    ));
    tokio::task::spawn_blocking(move || add.read()).await??;
    sleep(SETTLING).await;

    let (mut local, mut placed) = (Vec::new(), Vec::new());
    for number in 0..STARTS {
        local.push(start(format!("local-{number}"), "here").await?);
        placed.push(start(format!("placed-{number}"), "far").await?);
    }
    let list: Value = subject
        .api
        .call(Method::GET, "/v1/namespaces/default/regions", None)
        .await?;
    cable.abort();
    let trip = figures.note(
        "The round trip to the other region, ms",
        list["items"][1]["latency"].as_f64().unwrap_or(f64::NAN),
    );
    let local = figures.latency("A start that stays here", &local);
    let placed = figures.latency("A start that is placed there", &placed);
    figures.note("Placing, in round trips", (placed - local) / trip);
    Ok(())
}

async fn delay_connections(listener: TcpListener, port: u16) -> Result<()> {
    loop {
        let (near, far) = (
            listener.accept().await?.0,
            TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?,
        );
        near.set_nodelay(true).and(far.set_nodelay(true))?;
        let ((from_near, to_near), (from_far, to_far)) = (near.into_split(), far.into_split());
        tokio::spawn(delay(from_near, to_far));
        tokio::spawn(delay(from_far, to_near));
    }
}

async fn delay(mut from: OwnedReadHalf, mut to: OwnedWriteHalf) -> Result<()> {
    let (sender, mut under_way) = mpsc::unbounded();
    let take = async move {
        let mut bytes = Vec::with_capacity(1 << 16);
        while from.read_buf(&mut bytes).await? > 0 {
            sender.unbounded_send((tokio::time::Instant::now() + EACH_WAY, bytes.split_off(0)))?;
        }
        anyhow::Ok(())
    };
    let deliver = async {
        while let Some((due, bytes)) = under_way.next().await {
            sleep_until(due).await;
            to.write_all(&bytes).await?;
        }
        anyhow::Ok(())
    };
    tokio::try_join!(take, deliver).map(drop)
}
