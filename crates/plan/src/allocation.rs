//! What an allocation asks of a server, and what it does to it.

use fleetyard_api::{
    AllocationSpec, CounterAction, CounterVerb, GameServer, ListAction, Meta, MetadataPatch, Room,
    ServerSelector, State, StringMap, max_list_capacity, names, options, selector,
};

/// How many request ids a server remembers.
pub const SERVED_REQUESTS_KEPT: usize = 1000;

/// An action that could not be carried out. The allocation stands.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ActionError {
    #[error("the server has no counter {0:?}")]
    NoCounter(String),
    #[error("the server has no list {0:?}")]
    NoList(String),
    #[error("the capacity of list {0:?} cannot be above {limit}", limit = max_list_capacity())]
    ListTooLarge(String),
}

impl ActionError {
    /// The reason of the Event that reports it.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::NoCounter(_) => "CounterActionError",
            Self::NoList(_) | Self::ListTooLarge(_) => "ListActionError",
        }
    }
}

pub fn matches(wanted: &ServerSelector, server: &GameServer) -> bool {
    let within = |value: i64, min: i64, max: i64| min <= value && (max == 0 || value <= max);
    let has_room = |available: i64, room: &Room| within(available, room.min_available, room.max_available);
    let status = &server.status;

    !server.is_deleting()
        && server.state() == wanted.game_server_state.into()
        && selector::matches(&wanted.labels, server.metadata.labels.as_ref())
        && (wanted.players.filter(|room| room.max_available > 0).zip(status.players.as_ref()))
            .is_none_or(|(room, players)| has_room(players.available(), &room))
        && wanted.counters.iter().all(|(key, bounds)| {
            status.counters.get(key).is_some_and(|counter| {
                within(counter.count, bounds.min_count, bounds.max_count)
                    && has_room(counter.available(), &bounds.room)
            })
        })
        && wanted.lists.iter().all(|(key, bounds)| {
            status.lists.get(key).is_some_and(|list| {
                (bounds.contains_value.is_empty() || list.contains(&bounds.contains_value))
                    && has_room(list.as_counter().available(), &bounds.room)
            })
        })
}

/// Allocates `server`. `stamp` marks the write that will store it.
pub fn apply(request: &AllocationSpec, server: &mut GameServer, stamp: &str) -> Vec<ActionError> {
    let earlier = (server.state() == State::Allocated).then(|| server.claim_timeout());
    // A server that went back to Ready must not show its last match's session to the next.
    if server.status.state.replace(State::Allocated) != Some(State::Allocated)
        && let Some(annotations) = &mut server.metadata.annotations
    {
        for key in options::keys_at(options::Place::Session).chain([names::SERVED_REQUESTS]) {
            annotations.remove(key);
        }
    }
    let asked_before =
        server.metadata.annotations.get_or_insert_default().remove_entry(names::CONFIRM_WITHIN);
    request.metadata.apply_to(&mut server.metadata);
    // One session's claim timeout must not cut short the time that another was given.
    if earlier
        .zip(server.claim_timeout())
        .is_some_and(|(earlier, now)| earlier.is_none_or(|earlier| earlier > now))
    {
        let annotations = server.metadata.annotations.get_or_insert_default();
        annotations.remove(names::CONFIRM_WITHIN);
        annotations.extend(asked_before);
    }
    server.metadata.annotations.get_or_insert_default().insert(names::LAST_ALLOCATED.into(), stamp.into());

    let mut errors = Vec::new();
    errors.extend(
        request.counters.iter().filter_map(|(key, action)| act_on_counter(server, key, action).err()),
    );
    errors.extend(request.lists.iter().filter_map(|(key, action)| act_on_list(server, key, action).err()));
    errors
}

/// The digests of the ids of the requests that the server has served.
pub fn served_requests(server: &GameServer) -> impl DoubleEndedIterator<Item = &str> {
    server.annotation(names::SERVED_REQUESTS).unwrap_or_default().split_ascii_whitespace()
}

/// What [`names::SERVED_REQUESTS`] should say once `server` has served one more.
pub fn served_requests_with(server: &GameServer, digest: &str) -> String {
    let is_same_match = server.state() == State::Allocated;
    let kept = served_requests(server).rev().take(if is_same_match { SERVED_REQUESTS_KEPT - 1 } else { 0 });
    let mut digests: Vec<_> = [digest].into_iter().chain(kept).collect();
    digests.reverse();
    digests.join(" ")
}

/// Whether storing both in one write would hide `earlier`'s metadata from the game.
pub fn overwrites(later: &MetadataPatch, earlier: &MetadataPatch) -> bool {
    let clash = |later: &StringMap, earlier: &StringMap| {
        later.iter().any(|(key, value)| earlier.get(key).is_some_and(|other| other != value))
    };
    clash(&later.labels, &earlier.labels) || clash(&later.annotations, &earlier.annotations)
}

fn act_on_counter(server: &mut GameServer, key: &str, action: &CounterAction) -> Result<(), ActionError> {
    let counter = server.status.counters.get_mut(key).ok_or_else(|| ActionError::NoCounter(key.into()))?;
    if let Some(capacity) = action.capacity {
        counter.resize(capacity);
    }
    if let (Some(verb), Some(amount)) = (action.action, action.amount) {
        counter.add(if verb == CounterVerb::Increment { amount } else { amount.saturating_neg() });
    }
    Ok(())
}

fn act_on_list(server: &mut GameServer, key: &str, action: &ListAction) -> Result<(), ActionError> {
    let list = server.status.lists.get_mut(key).ok_or_else(|| ActionError::NoList(key.into()))?;
    if let Some(capacity) = action.capacity.filter(|capacity| *capacity <= max_list_capacity()) {
        list.resize(capacity);
    }
    for value in &action.add_values {
        list.add(value);
    }
    list.values.retain(|value| !action.delete_values.contains(value));
    if action.capacity > Some(max_list_capacity()) {
        Err(ActionError::ListTooLarge(key.into()))
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use fleetyard_api::{Counter, List};
    use serde_json::{from_value, json};

    use super::*;
    use crate::fixtures::placed;

    fn lobby() -> GameServer {
        let mut server = GameServer::clone(&placed("a", State::Ready, "one", 3));
        server
            .status
            .lists
            .insert("players".into(), List { capacity: 3, values: vec!["ann".into(), "bo".into()] });
        server
    }

    #[test]
    fn selector_bounds_are_inclusive_and_a_missing_key_never_matches() {
        let selects = |selector| matches(&from_value(selector).unwrap(), &lobby());
        assert!(selects(json!({"counters": {"seats": {"minAvailable": 3, "minCount": 7, "maxCount": 7}}})));
        assert!(selects(json!({"lists": {"players": {"containsValue": "bo", "maxAvailable": 1}}})));
        assert!(!selects(json!({"counters": {"seats": {"minAvailable": 4}}})));
        assert!(!selects(json!({"counters": {"other": {}}})));
        assert!(!selects(json!({"lists": {"players": {"containsValue": "cy"}}})));
        assert!(!selects(json!({"gameServerState": "Allocated"})));
    }

    #[test]
    fn actions_clamp_in_order_and_a_bad_one_does_not_fail_the_rest() {
        let request = json!({
            "counters": {"seats": {"capacity": 5, "action": "Decrement", "amount": 1}, "other": {"capacity": 1}},
            "lists": {"players": {"addValues": ["bo", "cy", "di"], "deleteValues": ["ann"]}},
        });
        let mut server = lobby();
        assert_eq!(
            apply(&from_value(request).unwrap(), &mut server, "now"),
            [ActionError::NoCounter("other".into())]
        );
        assert_eq!(server.state(), State::Allocated);
        assert_eq!(server.status.counters["seats"], Counter { count: 4, capacity: 5 });
        assert_eq!(server.status.lists["players"].values, ["bo", "cy"]);
    }

    #[test]
    fn a_server_remembers_its_last_requests_until_its_next_match() {
        let mut server = crate::fixtures::server("a", State::Allocated);
        for number in 0..=SERVED_REQUESTS_KEPT {
            let served = served_requests_with(&server, &number.to_string());
            server.metadata.annotations = Some([(names::SERVED_REQUESTS.into(), served)].into());
        }
        assert_eq!((served_requests(&server).next(), served_requests(&server).count()), (Some("1"), 1000));

        server.status.state = Some(State::Ready);
        assert_eq!(served_requests_with(&server, "next"), "next");
        apply(&AllocationSpec::default(), &mut server, "");
        assert_eq!(served_requests(&server).count(), 0);
    }

    #[test]
    fn a_shared_server_keeps_the_most_patient_claim_timeout() {
        for (asked, in_force) in [
            ([Some("10m"), Some("10s")], Some(600)),
            ([Some("10s"), Some("10m")], Some(600)),
            ([None, Some("10s")], None),
            ([Some("10s"), None], None),
        ] {
            let mut server = crate::fixtures::server("one", State::Ready);
            for timeout in asked {
                let mut request = AllocationSpec::default();
                request
                    .metadata
                    .annotations
                    .extend(timeout.map(|timeout| (names::CONFIRM_WITHIN.into(), timeout.into())));
                apply(&request, &mut server, "");
            }
            assert_eq!(server.claim_timeout().map(|timeout| timeout.as_secs()), in_force, "{asked:?}");
        }
    }
}
