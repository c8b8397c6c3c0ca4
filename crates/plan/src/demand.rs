//! What is asked of a Fleet, as its autoscaler or build sees it.

use std::{collections::VecDeque, time::Duration};

use fleetyard_api::{AllocationSpec, Fleet, GameServer, GameServerSet, State, features::Features, names};
use jiff::Timestamp;

use crate::{allocation, autoscale::Sizing, rollout, set};

/// A server is never assumed to take more requests than this.
const MOST_SEATS: u32 = 128;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Demand {
    pub allocated: u32,
    pub reserved: u32,
    /// The servers that waiting requests need.
    pub waiting: u32,
    /// The buffer that the forecast asks for.
    pub forecast: u32,
    pub is_asleep: bool,
}

impl Demand {
    /// The replicas that leave no server spare.
    pub fn bare(&self) -> u32 {
        self.allocated + self.reserved + self.waiting
    }

    /// A sleeping Fleet keeps no buffer, whatever its minimum.
    pub fn unless_asleep(&self, sizing: Sizing) -> Sizing {
        if self.is_asleep && self.bare() < sizing.replicas {
            Sizing { replicas: self.bare(), limited: false }
        } else {
            sizing
        }
    }
}

/// What a new server of the Fleet will look like once it is Ready.
pub fn prototype(fleet: &Fleet, features: Features) -> GameServer {
    let set: GameServerSet = rollout::new_set(fleet, String::new(), 0);
    let mut server = set::new_member(&set, String::new(), features);
    server.status.state = Some(State::Ready);
    server.spec.template = Default::default();
    server.metadata.labels.get_or_insert_default().remove(names::SET_LABEL);
    server
}

/// How many requests like this one a new server would take.
pub fn seats(request: &AllocationSpec, prototype: &GameServer) -> u32 {
    let (mut server, mut next) = (prototype.clone(), request.clone());
    for taken in 0..MOST_SEATS {
        if !request.ordered_selectors().any(|selector| allocation::matches(selector, &server)) {
            return taken;
        }
        // Other callers add other values.
        next.lists.values_mut().flat_map(|action| &mut action.add_values).for_each(|value| value.push('+'));
        allocation::apply(&next, &mut server, "");
    }
    MOST_SEATS
}

/// The sizes that were wanted lately, which a scale-down delay holds on to.
#[derive(Clone, Debug, Default)]
pub struct Peaks {
    wanted: Option<u32>,
    /// Each with the time at which it stopped being wanted. The sizes fall.
    past: VecDeque<(u32, Timestamp)>,
}

impl Peaks {
    /// `actual` stands in for what was wanted before the first call.
    pub fn record(&mut self, wanted: u32, actual: u32, delay: Duration, now: Timestamp) {
        let before = self.wanted.replace(wanted).unwrap_or(actual);
        self.past.push_back((before, now));
        self.past.retain(|(size, ended)| *size > wanted && is_held(*ended, delay, now));
    }

    pub fn highest(&self, actual: u32, delay: Duration, now: Timestamp) -> u32 {
        let held = self.past.iter().find(|(_, ended)| is_held(*ended, delay, now));
        held.map_or(self.wanted.unwrap_or(actual), |(size, _)| *size)
    }

    pub fn next_release(&self, delay: Duration) -> Option<Timestamp> {
        self.past.front()?.1.checked_add(delay).ok()
    }
}

fn is_held(since: Timestamp, delay: Duration, now: Timestamp) -> bool {
    now.duration_since(since).unsigned_abs() < delay
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;
    use crate::fixtures::at;

    #[test]
    fn a_size_is_held_for_the_delay_after_it_was_last_wanted() {
        let (mut peaks, delay) = (Peaks::default(), Duration::from_secs(60));
        for (second, wanted) in [(0, 5), (10, 8), (20, 6), (30, 2)] {
            peaks.record(wanted, 9, delay, at(second));
        }
        assert_eq!([59, 60, 80, 90].map(|second| peaks.highest(9, delay, at(second))), [9, 8, 6, 2]);
        assert_eq!(peaks.next_release(delay), Some(at(60)));
    }

    #[test]
    fn a_shared_server_seats_as_many_requests_as_it_has_room_for() {
        let spec = json!({"lists": {"players": {"capacity": 6}}, "template": {}});
        let fleet =
            from_value(json!({"metadata": {"name": "arena"}, "spec": {"template": {"spec": spec}}})).unwrap();
        let seats = |request| seats(&from_value(request).unwrap(), &prototype(&fleet, Features::ALL));
        let shared = json!({"gameServerState": "Allocated", "lists": {"players": {"minAvailable": 2}}});
        let of = |fleet| json!({"matchLabels": {names::FLEET_LABEL: fleet}});
        assert_eq!(
            seats(
                json!({"selectors": [shared, of("arena")], "lists": {"players": {"addValues": ["a", "b"]}}})
            ),
            3
        );
        assert_eq!(
            [of("arena"), of("other"), shared].map(|selector| seats(json!({"selectors": [selector]}))),
            [1, 0, 0]
        );
    }
}
