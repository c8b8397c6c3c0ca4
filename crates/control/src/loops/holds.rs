//! Tells history of each rollout that is held, for the sake of webhooks.

use std::{collections::BTreeMap, time::Duration};

use fleetyard_api::{Fleet, HeldRollout, Key, Meta};
use fleetyard_plan::progress::hold_of;
use parking_lot::Mutex;

use super::Pass;
use crate::context::Context;

const RETRY: Duration = Duration::from_secs(2);

pub struct HoldLoop<'a> {
    context: &'a Context,
    /// A pass takes its Fleet's state out of here, and puts it back.
    states: Mutex<BTreeMap<Key, FleetState>>,
}

#[derive(Default)]
struct FleetState {
    /// The key of the last hold that was seen.
    last: String,
    /// The holds that history lacks, by their keys. One stays here though it ends meanwhile.
    untold: BTreeMap<String, HeldRollout>,
}

impl<'a> HoldLoop<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self {
            context,
            states: Mutex::default(),
        }
    }

    pub async fn pass(&self, key: Key) -> Pass {
        let mut state = self.states.lock().remove(&key).unwrap_or_default();
        let fleet = self.context.index().fleets.get(&key).cloned();
        if let Some((key, hold)) = fleet
            .as_deref()
            .and_then(keyed_hold)
            .filter(|(key, _)| *key != state.last)
        {
            state.last.clone_from(&key);
            state.untold.insert(key, hold);
        }
        while let Some((key, hold)) = state.untold.first_key_value()
            && self.context.archive.announce(key, hold).await.is_ok()
        {
            state.untold.pop_first();
        }
        let retry = (!state.untold.is_empty()).then_some(RETRY);
        if retry.is_some() || (fleet.is_some() && !state.last.is_empty()) {
            self.states.lock().insert(key, state);
        }
        Ok(retry)
    }
}

/// Every leader gives one hold the same key, so it is announced once.
fn keyed_hold(fleet: &Fleet) -> Option<(String, HeldRollout)> {
    let hold = hold_of(fleet)?;
    Some((
        format!(
            "{}-{}-{}",
            fleet.uid(),
            fleet.status.rollout.as_ref()?.id(),
            hold.reason
        ),
        hold,
    ))
}
