//! Compares the forecast with fixed buffers on synthetic demand, with 30 s to start a server.
//!
//! `cargo run --release -p fleetyard-plan --example forecast [FIRST_SEED]`
//!
//! Each seed draws a trace's size and shape as well as its arrivals. Tune the forecaster on seeds 0 to 4,
//! so that the default seeds stay a fair test.

use std::{collections::VecDeque, f64::consts::TAU, time::Duration};

use fastrand::Rng;
use fleetyard_api::records::DemandHistory;
use fleetyard_plan::forecast::{Forecaster, servers_for};
use jiff::{SignedDuration, Timestamp};

const STARTUP: usize = 30;
const DAY: usize = 86_400;
/// Three days to learn from, and then three that count.
const WARM_UP: usize = 3 * DAY;
const LENGTH: usize = 6 * DAY;
const SEEDS: u64 = 5;

/// Requests a second, at each second.
type Curve = fn(&mut Rng) -> Vec<f64>;

fn daily_waves(rng: &mut Rng) -> Vec<f64> {
    let (peak, trough, phase) = (0.5 + 2.5 * rng.f64(), 0.05 + 0.15 * rng.f64(), rng.f64());
    let days: Vec<f64> = (0..8).map(|_| 0.85 + 0.3 * rng.f64()).collect();
    let rate = |second: usize| {
        let day = second as f64 / DAY as f64 + phase;
        let wave = (1.0 - (TAU * day).cos()) / 2.0;
        peak * (trough + (1.0 - trough) * wave * days[day as usize])
    };
    (0..LENGTH).map(rate).collect()
}

/// Without warning, demand grows 10 to 30 times within 5 to 20 minutes, and fades over hours.
fn launch_spike(rng: &mut Rng) -> Vec<f64> {
    let (base, height) = (0.1 + 0.2 * rng.f64(), 10.0 + 20.0 * rng.f64());
    let (start, rise) = (
        (WARM_UP + rng.usize(..DAY)) as f64,
        300.0 + 900.0 * rng.f64(),
    );
    let rate = |second: usize| {
        let since = (second as f64 - start).max(0.0);
        base * (1.0
            + (height - 1.0)
                * (since / rise).min(1.0)
                * (-(since - rise).max(0.0) / 14_400.0).exp())
    };
    (0..LENGTH).map(rate).collect()
}

fn flat_line(rng: &mut Rng) -> Vec<f64> {
    vec![0.2 + 1.8 * rng.f64(); LENGTH]
}

fn poisson(rng: &mut Rng, mean: f64) -> u32 {
    let mut product = 1.0;
    (0..)
        .take_while(|_| {
            product *= rng.f64();
            product > (-mean).exp()
        })
        .count() as u32
}

#[derive(Clone, Copy, Default)]
struct Outcome {
    refused: u64,
    ready_hours: f64,
    starting_hours: f64,
}

/// `buffer` is given the second, and the requests served and refused in the one before.
fn simulate(arrivals: &[u32], mut buffer: impl FnMut(usize, u32, u32) -> u32) -> Outcome {
    let (mut outcome, mut ready, mut starting) = (Outcome::default(), 0, VecDeque::<usize>::new());
    let (mut served, mut refused) = (0, 0);
    for (second, asked) in arrivals.iter().enumerate() {
        let wanted = buffer(second, served, refused) as usize;
        ready = ready.min(wanted);
        // Ordered at the end of the last second, on average half a second after the allocation.
        starting.resize(wanted - ready, second + STARTUP - 1);
        while starting.pop_front_if(|due| *due <= second).is_some() {
            ready += 1;
        }
        served = (ready as u32).min(*asked);
        (ready, refused) = (ready - served as usize, asked - served);
        if second >= WARM_UP {
            outcome.refused += u64::from(refused);
            outcome.ready_hours += ready as f64 / 3600.0;
            outcome.starting_hours += (starting.len() as f64 + f64::from(served)) / 3600.0;
        }
    }
    outcome
}

fn forecasting(arrivals: &[u32]) -> Outcome {
    let mut forecaster = Forecaster::new(DemandHistory::default(), Timestamp::UNIX_EPOCH);
    forecaster.note_startup(Duration::from_secs(STARTUP as u64));
    simulate(arrivals, |second, served, refused| {
        (0..served).for_each(|_| forecaster.note_taken());
        (0..refused).for_each(|_| forecaster.note_refused());
        forecaster.advance(Timestamp::UNIX_EPOCH + SignedDuration::from_secs(second as i64));
        forecaster.buffer().max(1)
    })
}

/// The smallest fixed buffer that refuses no more than `refused`.
fn best_fixed(arrivals: &[u32], refused: u64) -> Outcome {
    let sizes: Vec<u32> = (1..1000).collect();
    let size =
        sizes[sizes.partition_point(|size| simulate(arrivals, |_, _, _| *size).refused > refused)];
    simulate(arrivals, |_, _, _| size)
}

fn by_rate(arrivals: &[u32], rate: impl Fn(usize) -> f64) -> Outcome {
    let sizes: Vec<_> = (0..LENGTH)
        .step_by(10)
        .map(|second| servers_for(rate(second + STARTUP) * STARTUP as f64).max(1))
        .collect();
    simulate(arrivals, |second, _, _| sizes[second / 10])
}

fn main() {
    let first = std::env::args()
        .nth(1)
        .and_then(|text| text.parse().ok())
        .unwrap_or(1000);
    println!("| Demand | Buffer | Refused | Ready hours | Starting hours |\n|---|---|---|---|---|");
    for (name, shape) in [
        ("Daily waves", daily_waves as Curve),
        ("Launch spike", launch_spike),
        ("Flat line", flat_line),
    ] {
        let (mut totals, mut requests) = ([Outcome::default(); 4], 0);
        for mut rng in (first..first + SEEDS).map(Rng::with_seed) {
            let rates = shape(&mut rng);
            let arrivals: Vec<_> = rates.iter().map(|rate| poisson(&mut rng, *rate)).collect();
            requests += arrivals[WARM_UP..].iter().sum::<u32>();

            let forecast = forecasting(&arrivals);
            let yesterday = |second: usize| {
                second.checked_sub(DAY + 150).map_or(0.0, |from| {
                    f64::from(arrivals[from..from + 300].iter().sum::<u32>()) / 300.0
                })
            };
            let outcomes = [
                forecast,
                best_fixed(&arrivals, forecast.refused),
                by_rate(&arrivals, yesterday),
                by_rate(&arrivals, |second| rates[second.min(LENGTH - 1)]),
            ];
            for (total, outcome) in totals.iter_mut().zip(outcomes) {
                total.refused += outcome.refused;
                total.ready_hours += outcome.ready_hours;
                total.starting_hours += outcome.starting_hours;
            }
        }
        for (policy, total) in ["Forecast", "Best fixed", "Same as yesterday", "True rate"]
            .iter()
            .zip(totals)
        {
            let share = 100.0 * total.refused as f64 / f64::from(requests);
            println!(
                "| {name} | {policy} | {share:.3}% | {:.0} | {:.0} |",
                total.ready_hours, total.starting_hours
            );
        }
    }
}
