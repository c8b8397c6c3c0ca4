//! The status of sets and Fleets, from their members.

use std::collections::BTreeMap;

use fleetyard_api::{
    FleetStatus, GameServerSet, Meta, PlayerTotals, SetStatus, State, Totals, names,
};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

use crate::members::{Members, Sums};

const REPLICA_FAILURE: &str = "ReplicaFailure";

pub fn set_status(set: &GameServerSet, members: &Members, now: Timestamp) -> SetStatus {
    SetStatus {
        summary: summarize(&[(set, members)], &set.status.summary, now),
        shutdown_replicas: members.count(State::Shutdown),
        has_served: members.starts.has_succeeded,
    }
}

/// The sum over `sets`. A condition that `previous` already had keeps its time.
pub fn summarize(
    sets: &[(&GameServerSet, &Members)],
    previous: &FleetStatus,
    now: Timestamp,
) -> FleetStatus {
    let mut status = FleetStatus::default();
    for (set, members) in sets {
        status.replicas += members.count_where(|state| state != State::Shutdown);
        status.ready_replicas += members.count(State::Ready);
        status.reserved_replicas += members.count(State::Reserved);
        status.allocated_replicas += members.count(State::Allocated);

        let template = &set.spec.template.spec;
        add_totals(
            &mut status.counters,
            template.counters.keys(),
            &members.counters,
        );
        add_totals(&mut status.lists, template.lists.keys(), &members.lists);
        if template.players.is_some() || members.players.servers > 0 {
            let PlayerTotals { count, capacity } = status.players.get_or_insert_default();
            add(count, members.players.count);
            add(capacity, members.players.capacity);
        }
    }
    if let Some((reason, message)) = sets.iter().find_map(|(set, members)| failure(set, members)) {
        status
            .conditions
            .push(replica_failure(reason, message, &previous.conditions, now));
    }
    status
}

pub fn replica_failure(
    reason: &str,
    message: &str,
    previous: &[Condition],
    now: Timestamp,
) -> Condition {
    condition(
        REPLICA_FAILURE,
        ("True", reason, message.into()),
        previous,
        now,
    )
}

/// It keeps the time that it has in `previous`, unless its status has changed.
pub(crate) fn condition(
    kind: &str,
    (status, reason, message): (&str, &str, String),
    previous: &[Condition],
    now: Timestamp,
) -> Condition {
    let earlier = previous
        .iter()
        .find(|condition| condition.type_ == kind && condition.status == status);
    Condition {
        type_: kind.into(),
        status: status.into(),
        reason: reason.into(),
        message,
        last_transition_time: earlier.map_or(Time(now), |condition| {
            condition.last_transition_time.clone()
        }),
        observed_generation: None,
    }
}

/// Why the set is short of working servers, if it is failing to start them or must withhold them.
pub fn failure<'a>(set: &GameServerSet, members: &'a Members) -> Option<(&'static str, &'a str)> {
    if let Some(why) = members.why_uncertified() {
        return Some(("NoCertificate", why));
    }
    let working = members.count_where(|state| state == State::Ready || state.is_busy());
    if working >= set.spec.replicas {
        return None;
    }
    let error = members
        .in_state(State::Error)
        .find_map(|server| server.annotation(names::REASON));
    let failed_start = error.or(members
        .starts
        .is_probing()
        .then(|| members.starts.last_failure()));
    let refusal = members
        .starts
        .refusal
        .as_ref()
        .map(|blocker| ("FailedCreate", blocker.message()));
    refusal.or(failed_start.map(|message| ("FailedStart", message)))
}

fn add_totals<'a>(
    totals: &mut BTreeMap<String, Totals>,
    declared: impl Iterator<Item = &'a String>,
    sums: &BTreeMap<String, Sums>,
) {
    for key in declared {
        totals.entry(key.clone()).or_default();
    }
    for (key, sums) in sums {
        let total = totals.entry(key.clone()).or_default();
        add(&mut total.count, sums.count);
        add(&mut total.capacity, sums.capacity);
        add(&mut total.allocated_count, sums.allocated_count);
        add(&mut total.allocated_capacity, sums.allocated_capacity);
    }
}

fn add(total: &mut i64, amount: i128) {
    *total = i64::try_from(i128::from(*total) + amount).unwrap_or(i64::MAX);
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use fleetyard_api::Counter;

    use super::*;
    use crate::fixtures::{at, placed};

    #[test]
    fn totals_saturate_and_recover_exactly() {
        let mut vast = Arc::unwrap_or_clone(placed("c", State::Ready, "one", 0));
        vast.status.counters.insert(
            "seats".into(),
            Counter {
                count: 0,
                capacity: i64::MAX,
            },
        );
        let vast = Arc::new(vast);
        let (set, mut members) = (GameServerSet::default(), Members::new());
        for server in [
            &placed("a", State::Allocated, "one", 4),
            &placed("b", State::Shutdown, "one", 1),
            &vast,
        ] {
            members.update(&server.key(), None, Some(server), at(0));
        }
        let status = set_status(&set, &members, at(0));
        assert_eq!((status.summary.replicas, status.shutdown_replicas), (2, 1));
        assert_eq!(status.summary.counters["seats"].capacity, i64::MAX);

        members.update(&vast.key(), Some(&vast), None, at(0));
        let seats = set_status(&set, &members, at(0)).summary.counters["seats"];
        assert_eq!(
            seats,
            Totals {
                count: 6,
                capacity: 10,
                allocated_count: 6,
                allocated_capacity: 10
            }
        );
    }
}
