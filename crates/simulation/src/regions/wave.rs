//! A wave of players over a cheap region and a costly one.

use std::f64::consts::PI;

use tokio::time::{Instant, sleep};

use super::*;
use crate::store::spawn_until;

const MATCH_SECONDS: u64 = 600;
/// How many matches are played at once at the top of the wave, and how many of them the cheap region holds.
const PEAK: f64 = 60.0;
const CHEAP_SERVERS: u32 = 45;
const BUFFER: u32 = 5;

#[derive(Debug, Default)]
struct Figures {
    requests: u32,
    refused: u32,
    in_costly: u32,
    /// In the cheap region, and in the costly one.
    idle_hours: [f64; 2],
    left_awake: usize,
}

/// With equal costs nothing sleeps, so that is a fixed buffer in both. The cheap region is asked, and is tried first either way.
async fn ride(hours: u64, costs: [u32; 2]) -> Figures {
    let globe = Globe::new(1, &costs, false).await;
    for (site, most) in globe.0.sites.iter().zip([CHEAP_SERVERS, 200]) {
        site.add_fleet("arena", 0, json!({})).await;
        site.keep_buffer("arena", BUFFER, most, json!({})).await;
    }
    wait(120).await;
    let (mut figures, mut rng, began) = (
        Figures::default(),
        fastrand::Rng::with_seed(1),
        Instant::now(),
    );
    for second in 0..hours * 3600 {
        let height = (PI * second as f64 / (hours * 3600) as f64).sin().powi(2);
        if rng.f64() < height * PEAK / MATCH_SECONDS as f64 {
            figures.requests += 1;
            match globe
                .ask("eu", &format!("match-{second}"), wishes(json!({})), 0)
                .await
            {
                Ok(found) => {
                    figures.in_costly += u32::from(found.region != "eu");
                    let site = globe.site(&found.region).clone();
                    spawn_until(&site.replica(0).link.life, async move {
                        wait(MATCH_SECONDS).await;
                        site.end_match(&found.server);
                    });
                }
                Err(_) => figures.refused += 1,
            }
        }
        for (hours, site) in figures
            .idle_hours
            .iter_mut()
            .zip(&globe.0.sites)
            .filter(|_| second % 10 == 0)
        {
            let [ready, _, starting] = site.census("arena");
            *hours += (ready + starting) as f64 * 10.0 / 3600.0;
        }
        sleep((began + Duration::from_secs(second + 1)).duration_since(Instant::now())).await;
    }
    wait(MATCH_SECONDS + 60).await;
    figures.left_awake = globe.site("us").servers("arena").len();
    globe.dissolve();
    figures
}

#[tokio::test(start_paused = true)]
async fn the_costly_region_sleeps_until_the_cheap_one_is_nearly_full_and_nobody_is_refused() {
    let figures = ride(1, [1, 5]).await;
    assert!(
        figures.in_costly > 0 && figures.idle_hours[1] < f64::from(BUFFER) * 0.6,
        "{figures:?}"
    );
    assert_eq!((figures.refused, figures.left_awake), (0, 0));
}

#[tokio::test(start_paused = true)]
#[ignore = "a benchmark: cargo test --release --lib -- --ignored --nocapture a_day"]
async fn a_day_beside_a_fixed_buffer_in_both() {
    let [bursting, fixed] = [ride(24, [1, 5]).await, ride(24, [1, 1]).await];
    println!("Bursting: {bursting:.1?}\nA fixed buffer in both: {fixed:.1?}");
    assert!(bursting.idle_hours[1] < fixed.idle_hours[1]);
}
