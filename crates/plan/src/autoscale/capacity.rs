//! The Counter and List policies: spare room, summed over a Fleet.

use fleetyard_api::{Amount, CapacityPolicy, Counter, Totals};

use super::{PolicyError, Sizing};
use crate::demand::Demand;

/// A Fleet, as far as one counter or list goes.
pub struct FleetCapacity {
    pub replicas: u32,
    pub totals: Totals,
    /// What a new server brings.
    pub template: Counter,
}

/// `first_to_go` gives the share of each server that may be deleted, in scale-down order. It is called
/// only to shrink. Where the bounds leave no whole number of servers between them, the maximum wins.
pub fn keep_room(
    policy: &CapacityPolicy,
    room: &FleetCapacity,
    first_to_go: impl FnOnce() -> Vec<Counter>,
) -> Result<Sizing, PolicyError> {
    let [min, max, mut capacity, count, allocated, each] = [
        policy.min_capacity,
        policy.max_capacity,
        room.totals.capacity,
        room.totals.count,
        room.totals.allocated_count,
        room.template.capacity,
    ]
    .map(i128::from);
    let (mut replicas, mut spare) = (i128::from(room.replicas), capacity - count);
    let servers_for = |amount: i128, per_server: i128| match per_server {
        1.. => Ok((amount + per_server - 1) / per_server),
        _ => Err(PolicyError::NoRoom(policy.key.clone())),
    };
    let buffer = match Amount::parse(&policy.buffer_size).ok_or(PolicyError::NoBufferSize)? {
        Amount::Count(size) => size.into(),
        // A percentage of nothing is nothing, but an empty Fleet could never be allocated from.
        Amount::Percent(_) if allocated == 0 && each >= min => return Ok(Sizing::new(1, true)),
        Amount::Percent(percent) => {
            servers_for(100 * allocated, (100 - percent).into())? - allocated
        }
    };

    // As in Agones, a Fleet with more than its buffer sheds only what that can spare, even above the maximum.
    let may_cut_buffer = spare <= buffer;
    let mut limited = false;
    for server in if capacity > max || spare > buffer {
        first_to_go()
    } else {
        Vec::new()
    } {
        let (spare_left, capacity_left) = (
            spare - i128::from(server.available()),
            capacity - i128::from(server.capacity),
        );
        let is_needed = spare_left < buffer || capacity_left < min;
        if replicas == 1 || (is_needed && (capacity <= max || !may_cut_buffer)) {
            limited = spare_left >= buffer;
            break;
        }
        (replicas, spare, capacity) = (replicas - 1, spare_left, capacity_left);
    }

    let for_buffer = if spare < buffer {
        servers_for(buffer - spare, room.template.available().into())?
    } else {
        0
    };
    let for_minimum = if capacity < min {
        servers_for(min - capacity, each)?
    } else {
        0
    };
    let allowed = (max - capacity).max(0).checked_div(each).unwrap_or(0);
    // A Fleet is told only a number, so it cannot remove one server and add another in one step.
    let added = if replicas < room.replicas.into() {
        0
    } else {
        for_buffer.max(for_minimum).min(allowed)
    };
    Ok(Sizing::new(
        (replicas + added).max(1),
        limited || added != for_buffer || capacity > max,
    ))
}

/// Raises the answer for requests that wait. Spare room is of no use to one that needs a server of its own.
pub fn with_waiting(
    sizing: Sizing,
    policy: &CapacityPolicy,
    template: Counter,
    demand: &Demand,
) -> Sizing {
    if demand.waiting == 0 {
        return sizing;
    }
    let most = policy
        .max_capacity
        .checked_div(template.capacity)
        .and_then(|most| most.try_into().ok());
    Sizing {
        replicas: sizing
            .replicas
            .max(demand.bare().min(most.unwrap_or(u32::MAX))),
        ..sizing
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

    use super::*;

    /// Servers of capacity 10 with these counts, all of the used ones Allocated.
    fn size(buffer: &str, bounds: [i64; 2], counts: &[i64]) -> (u32, bool) {
        let buffer_size = buffer
            .parse()
            .map_or_else(|_| IntOrString::String(buffer.into()), IntOrString::Int);
        let policy = CapacityPolicy {
            key: "seats".into(),
            buffer_size,
            min_capacity: bounds[0],
            max_capacity: bounds[1],
        };
        let count = counts.iter().sum();
        let totals = Totals {
            count,
            capacity: 10 * counts.len() as i64,
            allocated_count: count,
            ..Totals::default()
        };
        let room = FleetCapacity {
            replicas: counts.len() as u32,
            totals,
            template: Counter {
                count: 0,
                capacity: 10,
            },
        };
        let sizing = keep_room(&policy, &room, || {
            counts
                .iter()
                .map(|count| Counter {
                    count: *count,
                    capacity: 10,
                })
                .collect()
        })
        .unwrap();
        (sizing.replicas, sizing.limited)
    }

    #[test]
    fn room_is_kept_between_the_bounds() {
        assert_eq!(size("15", [0, 100], &[]), (2, false));
        assert_eq!(size("15", [0, 100], &[0, 5]), (2, false));
        assert_eq!(size("15", [0, 100], &[9, 9]), (4, false));
        assert_eq!(size("15", [0, 35], &[9, 9]), (3, true));
        assert_eq!(size("15", [45, 100], &[0, 0]), (5, true));
        assert_eq!(size("15", [0, 100], &[0, 0, 0, 0, 4]), (2, false));
        assert_eq!(size("15", [30, 100], &[0, 0, 0, 0, 4]), (3, true));
        assert_eq!(size("15", [0, 25], &[10, 10, 10, 10]), (2, true));
        assert_eq!(size("8", [0, 10], &[4, 4, 4]), (2, true));
        assert_eq!(size("8", [0, 10], &[4, 4]), (2, true));
        assert_eq!(size("8", [0, 10], &[6, 6]), (1, true));
        assert_eq!(size("50%", [10, 100], &[0, 0]), (1, true));
        assert_eq!(size("50%", [10, 100], &[10, 6]), (4, false));
    }

    #[test]
    fn a_server_in_play_is_not_counted_as_removable() {
        let policy = CapacityPolicy {
            key: "seats".into(),
            buffer_size: IntOrString::Int(80),
            min_capacity: 0,
            max_capacity: 1000,
        };
        let empty = Counter {
            count: 0,
            capacity: 40,
        };
        let totals = Totals {
            count: 38,
            capacity: 120,
            allocated_count: 38,
            allocated_capacity: 40,
        };
        let sizing = keep_room(
            &policy,
            &FleetCapacity {
                replicas: 3,
                totals,
                template: empty,
            },
            || vec![empty; 2],
        );
        assert_eq!(sizing, Ok(Sizing::new(3, false)));
    }
}
