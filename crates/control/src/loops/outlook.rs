//! Follows what changes a Fleet's size as time passes: sleep, the scale-down delay and the forecast.

use std::time::Duration;

use fleetyard_api::{Fleet, Key, Meta, options, records::DemandHistory};
use fleetyard_client::Failure;
use fleetyard_plan::forecast::{Forecaster, TICK_SECONDS};
use tokio::time::Instant;

use super::{Pass, records, until};
use crate::context::Context;

const HISTORY_IS_STORED_EVERY: Duration = Duration::from_mins(1);
/// A Fleet's share of the waiting requests depends on other Fleets, whose changes do not wake it.
const SHARES_ARE_CHECKED_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Outlook {
    /// What the Fleet's scaler was last woken for: sleep, waiting requests, the forecast and the delay.
    announced: (bool, u32, u32, u32),
    stored: DemandHistory,
    stored_at: Option<Instant>,
}

pub async fn pass(context: &Context, key: Key) -> Pass {
    let (fleet, forecasts) = {
        let cache = context.cache.lock();
        let Some(fleet) = cache.fleets.get(&key).filter(|fleet| !fleet.is_deleting()) else {
            return Ok(None);
        };
        (fleet.clone(), cache.scaler_of(fleet).and_then(|scaler| options::FORECAST.of(scaler)) == Some(true))
    };
    // A history that cannot be read must not keep the Fleet from waking.
    let forecast = if forecasts { advance_forecast(context, &fleet).await } else { Ok(()) };

    let (cache, now) = (&mut *context.cache.lock(), context.ambient.now());
    if let Some(usage) = cache.usage.get_mut(&key).filter(|_| !forecasts) {
        usage.forecaster = None;
    }
    if cache.scaler_of(&fleet).is_none() {
        return Ok(None);
    }
    let demand = cache.demand(&fleet);
    let outlook = (demand.is_asleep, demand.waiting, demand.forecast, cache.delayed(&fleet, 0));
    if cache
        .usage
        .get_mut(&key)
        .is_some_and(|usage| std::mem::replace(&mut usage.outlook.announced, outlook) != outlook)
    {
        cache.wake_family(&key, context);
    }
    forecast?;

    let turns = cache
        .turning_points(&fleet)
        .into_iter()
        .flatten()
        .filter(|time| *time > now)
        .map(|time| until(time, now));
    let tick = forecasts.then(|| {
        Duration::from_secs((TICK_SECONDS - now.as_second().rem_euclid(TICK_SECONDS)).unsigned_abs())
    });
    Ok(turns.chain(tick).chain(cache.waiters.lines_for(&key).next().map(|_| SHARES_ARE_CHECKED_EVERY)).min())
}

async fn advance_forecast(context: &Context, fleet: &Fleet) -> Result<(), Failure> {
    let key = fleet.key();
    if context.cache.lock().usage.get(&key).is_some_and(|usage| usage.forecaster.is_none()) {
        let history: DemandHistory = records::read(context, fleet).await?;
        if let Some(usage) = context.cache.lock().usage.get_mut(&key) {
            usage.outlook.stored = history.clone();
            usage.forecaster = Some(Forecaster::new(history, context.ambient.now()));
        }
    }

    let due = context.cache.lock().usage.get_mut(&key).and_then(|usage| {
        let (forecaster, outlook) = (usage.forecaster.as_mut()?, &mut usage.outlook);
        forecaster.advance(context.ambient.now());
        // The first requests are stored at once: a history of none would start the Fleet cold.
        let is_first = outlook.stored.slots.is_empty() && !forecaster.history().slots.is_empty();
        let is_rested =
            is_first || outlook.stored_at.is_none_or(|time| time.elapsed() >= HISTORY_IS_STORED_EVERY);
        (is_rested && *forecaster.history() != outlook.stored).then(|| forecaster.history().clone())
    });
    if let Some(history) = due {
        records::edit(context, fleet, |stored| *stored = history.clone()).await?;
        if let Some(usage) = context.cache.lock().usage.get_mut(&key) {
            (usage.outlook.stored, usage.outlook.stored_at) = (history, Some(Instant::now()));
        }
    }
    Ok(())
}
