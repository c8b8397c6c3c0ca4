//! What a world's status says to people.

use fleetyard_api::{Meta, WorldState, WorldStatus, names};

use super::{
    Member, Observation,
    build::{self, Obstacle},
    open_match,
};
use crate::{instance::Blocker, lifecycle::waiting_for};

/// Returns the world's status, with its state, message and address as they are now.
pub fn report(seen: &Observation<'_>) -> WorldStatus {
    let world = seen.world;
    let mut status = WorldStatus {
        release: String::new(),
        observed_generation: world.metadata.generation,
        ..world.status.clone()
    };
    if let Some(Member { server, .. }) = seen
        .holding()
        .filter(|member| !member.server.status.address.is_empty())
    {
        status.address.clone_from(&server.status.address);
    }
    match (&world.status.holder, seen.doubt()) {
        (Some(holder), Some(doubt)) => {
            status.release.clone_from(&holder.uid);
            let advice = release_command(seen);
            waiting(
                status,
                format!(
                    "{doubt}, so its game may still be writing to its data. Once you are sure that it is not, run {advice}"
                ),
            )
        }
        (Some(_), None) => while_held(status, seen),
        (None, _) => while_vacant(status, seen),
    }
}

pub fn waiting(status: WorldStatus, message: String) -> WorldStatus {
    in_state(status, WorldState::Waiting, message)
}

fn in_state(status: WorldStatus, state: WorldState, message: String) -> WorldStatus {
    WorldStatus {
        state,
        message,
        ..status
    }
}

fn while_held(status: WorldStatus, seen: &Observation<'_>) -> WorldStatus {
    let stopping = |status| {
        in_state(
            status,
            WorldState::Stopping,
            "its game has its grace period to save".into(),
        )
    };
    let Some(Member {
        server,
        instance,
        blocker,
    }) = seen.holding().filter(|member| !member.server.is_finished())
    else {
        return stopping(status);
    };
    if open_match(seen).is_some() {
        let notice = server
            .annotation(names::STOPS_AT)
            .map(|time| format!("it restarts at {time}"));
        in_state(status, WorldState::Awake, notice.unwrap_or_default())
    } else if status
        .holder
        .as_ref()
        .is_some_and(|holder| holder.must_stop)
        || instance
            .as_ref()
            .is_some_and(|instance| !instance.is_running())
    {
        stopping(status)
    } else if server.annotation(names::DATA_IN_USE) == Some("true") {
        let node = &server.status.node_name;
        waiting(
            status,
            format!(
                "another process has its data locked; stop whatever else uses its claim on the node {node}"
            ),
        )
    } else if let Some(blocker) = blocker
        .as_ref()
        .filter(|blocker| **blocker != Blocker::Cordoned)
    {
        waiting(status, blocker.message().into())
    } else {
        let awaited = waiting_for(server).map(|what| format!("its server is waiting for {what}"));
        in_state(status, WorldState::Waking, awaited.unwrap_or_default())
    }
}

fn while_vacant(mut status: WorldStatus, seen: &Observation<'_>) -> WorldStatus {
    let (fleet, failure) = (&seen.world.spec.fleet, status.last_failure.clone());
    if !seen.world.is_wanted() {
        let message = (!failure.is_empty()).then(|| format!("it last failed: {failure}"));
        return in_state(status, WorldState::Asleep, message.unwrap_or_default());
    }
    let message = match build::choose(seen) {
        Ok(_) | Err(Obstacle::Behind) => {
            return in_state(status, WorldState::Waking, String::new());
        }
        Err(Obstacle::GoingDown) => "Fleetyard is going down".into(),
        Err(Obstacle::NoFleet) => format!("there is no Fleet {fleet:?}"),
        Err(Obstacle::BackOff(time)) => {
            format!("it starts again at {time}, after a failure: {failure}")
        }
        Err(Obstacle::OlderBuild(release)) => {
            status.release = release;
            format!(
                "the Fleet {fleet:?} has gone back to a build that may not be able to read its data. Ship a newer one, or run {}",
                release_command(seen)
            )
        }
    };
    waiting(status, message)
}

fn release_command(seen: &Observation<'_>) -> String {
    format!(
        "`fleetyard world release {} -n {}`",
        seen.world.name(),
        seen.world.namespace()
    )
}
