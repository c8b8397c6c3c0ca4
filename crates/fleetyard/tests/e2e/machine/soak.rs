//! A long churn, after which nothing may have grown. It measures memory, so it is no part of CI.

use std::{fs, thread::available_parallelism, time::Duration};

use fleetyard_api::kind::Kind;
use futures::future::join_all;
use tokio::time::Instant;

use super::{bytes_under, setting, status_of};
use crate::support::*;

const MEASURES: [&str; 6] = [
    "KiB of memory",
    "descriptors",
    "threads beside Tokio's",
    "ports",
    "KiB on disk",
    "series",
];
const SAMPLES: u32 = 15;

/// Matches that end in every way, a rollout, and a Fleet that comes and goes.
async fn churn(yard: &Yard, round: u32) {
    let play = async |ending: &str| {
        let request = json!({"required": {"matchLabels": {names::FLEET_LABEL: "arena"}}});
        Player::sent_to(
            &yard
                .wait_for(merged(request, option("request-id", &uuid())))
                .await,
        )
        .order(ending)
        .await;
    };
    let passing = async {
        let name = format!("passing-{round}");
        yard.warm(yard.dev_fleet(&name, 3, json!({}))).await;
        yard.keep_buffer(&name, 2, option("forecast", "true")).await;
        for kind in [Kind::FleetAutoscaler, Kind::Fleet] {
            yard.delete(kind, &name, "Background").await;
        }
    };
    tokio::join!(
        join_all(["EXIT", "EXIT", "EXIT", "SHUTDOWN", "CRASH"].map(play)),
        passing
    );
    if round.is_multiple_of(10) {
        yard.patch(Kind::Fleet, "arena", version(round)).await;
    }
}

/// Waits until Tokio has let its spare threads go, and returns how many others there are.
///
/// Its pool for blocking work is as large as its busiest moment, until its threads have been idle for 10 s.
async fn own_threads_at_rest(pid: u32) -> u64 {
    // There is a worker for each core, and work on a timer may keep a thread or two of the pool.
    let most = available_parallelism().unwrap().get() + 2;
    let (_, own) = eventually("the pool's threads to end", async || {
        let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
        let names =
            threads.filter_map(|thread| fs::read_to_string(thread.path().join("comm")).ok());
        let parted: (Vec<_>, Vec<_>) = names.partition(|name| name.starts_with("tokio"));
        when(parted, |(tokios, _)| (1..=most).contains(&tokios.len()))
    })
    .await;
    own.len() as u64
}

async fn measure(yard: &mut Yard) -> [u64; MEASURES.len()] {
    yard.cli(&["rollout", "status", "arena"]).await.unwrap();
    yard.settles("arena", 6, 0).await;
    let instance = yard.machine();
    let (pid, ports) = (
        instance.up().pid(),
        instance.ports.first..instance.spare_port(0),
    );
    let threads = own_threads_at_rest(pid).await;
    let memory = status_of(pid, "RssAnon").unwrap();
    [
        memory.trim_end_matches(" kB").parse().unwrap(),
        fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count() as u64,
        threads,
        ports
            .filter(|port| std::net::UdpSocket::bind(("0.0.0.0", *port)).is_err())
            .count() as u64,
        bytes_under(&instance.data_dir()) / 1024,
        instance.get("/metrics").await.1.lines().count() as u64,
    ]
}

#[tokio::test]
#[ignore = "takes half an hour: cargo xtask soak"]
async fn a_long_churn_leaves_everything_flat() {
    // History is meant to grow up to its bound, so it gets one that the churn soon reaches.
    let mut yard = Yard::on_machine(&["--history-size", "1Mi"]).await;
    yard.warm(yard.fleet("arena", 6, yard.game(&[]))).await;
    yard.keep_buffer("arena", 6, json!({})).await;
    let (began, length) = (
        Instant::now(),
        Duration::from_mins(setting("FLEETYARD_TEST_MINUTES", 30)),
    );

    let (mut samples, mut rounds) = (Vec::new(), 0);
    println!("minutes, matches, {}", MEASURES.join(", "));
    for sample in 1..=SAMPLES {
        while began.elapsed() < length * sample / SAMPLES {
            churn(&yard, rounds).await;
            rounds += 1;
        }
        samples.push(measure(&mut yard).await);
        println!(
            "{}, {}, {:?}",
            began.elapsed().as_secs() / 60,
            5 * rounds,
            samples.last().unwrap()
        );
    }

    // The first third fills what is bounded but starts empty: Events, and the histories of matches and for watches.
    let thirds: Vec<_> = samples.chunks(SAMPLES as usize / 3).collect();
    for (index, measure) in MEASURES.iter().enumerate() {
        let median = |third: usize| {
            let mut values = Vec::from_iter(thirds[third].iter().map(|sample| sample[index]));
            values.sort_unstable();
            values[values.len() / 2]
        };
        let (middle, last) = (median(1), median(2));
        assert!(
            last <= middle + middle / 10,
            "{measure} grew from {middle} to {last}"
        );
    }
}
