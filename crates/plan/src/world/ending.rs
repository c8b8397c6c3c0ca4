//! What follows from the end of a world's server.

use std::time::Duration;

use fleetyard_api::{
    GameServer, Meta, State, Wish, WorldStatus,
    matches::{Match, Outcome},
    names,
};
use jiff::{SignedDuration, Timestamp};

use super::{Member, Observation, after};
use crate::{matches::outcome, members::born};

pub const LONGEST_PAUSE: Duration = Duration::from_mins(1);
/// After this many failures in a row, a world waits for its next player before it tries again.
const MOST_FAILURES: u32 = 5;
/// A server that has lasted this long begins the count of failures anew.
const LASTED: SignedDuration = SignedDuration::from_mins(10);
/// A crash empties a game too, and its sidecar may note that first.
const JUST_EMPTIED: SignedDuration = SignedDuration::from_secs(10);
/// How many digests of older templates and programs a world remembers.
const OLDER_KEPT: usize = 24;

/// Takes into account how the holder's server has finished. With no `member`, it has gone unseen.
pub fn note(status: &mut WorldStatus, member: Option<&Member>, seen: &Observation<'_>) {
    let Some(holder) = &mut status.holder else {
        return;
    };
    holder.is_over = true;
    let was_asked = holder.must_stop || holder.restarts_at.is_some();
    if member.is_some_and(has_never_run) {
        holder.build = None;
    }
    let server = member.map(|member| &*member.server);
    let has_lasted = server.is_some_and(|server| seen.now.duration_since(born(server)) >= LASTED);
    let failure =
        server.and_then(|server| failure_of(server, seen.world.spec.always_awake && !has_lasted));
    let Some((server, failure)) = server.zip(failure).filter(|_| !was_asked) else {
        (status.failures, status.last_failure) = Default::default();
        return;
    };

    status.failures = if has_lasted {
        1
    } else {
        status
            .failures
            .saturating_add(1)
            .min(i32::MAX.unsigned_abs())
    };
    status.last_failure = format!("{failure:.300}");
    let pause =
        Duration::from_millis(500).saturating_mul(2_u32.saturating_pow(status.failures - 1));
    status.not_before = Some(after(pause.min(LONGEST_PAUSE), seen.now));
    if status.wish != Some(Wish::Sleep) {
        let is_needed = status.wish.is_some() || may_have_had_players(server, seen.now);
        status.wish = (is_needed && status.failures < MOST_FAILURES).then_some(Wish::Wake);
    }
}

/// Returns the status without its holder, whose processes are gone.
pub fn vacated(status: &WorldStatus, keeps_ports: bool) -> WorldStatus {
    let mut next = status.clone();
    if let Some(mut build) = next.holder.take().and_then(|holder| holder.build) {
        let left = next
            .build
            .take()
            .into_iter()
            .flat_map(|last| [last.template, last.program]);
        for digest in std::mem::take(&mut build.follows).into_iter().chain(left) {
            next.older.retain(|older| *older != digest);
            next.older.push(digest);
        }
        next.older
            .retain(|older| *older != build.template && *older != build.program);
        next.older
            .drain(..next.older.len().saturating_sub(OLDER_KEPT));
        next.build = Some(build);
    }
    if !keeps_ports {
        (next.address, next.ports) = Default::default();
    }
    next
}

/// Says why the server has failed, if it has. A game that `must_stay` fails by merely leaving.
fn failure_of(server: &GameServer, must_stay: bool) -> Option<&str> {
    let has_failed = match Match::of(server).map(|found| outcome(&found, server)) {
        Some(Outcome::Crashed | Outcome::Lost | Outcome::Unclaimed) => true,
        Some(Outcome::Stopped | Outcome::Expired) => false,
        Some(Outcome::Completed) => must_stay,
        None => {
            !server.was_dismissed()
                && matches!(
                    server.state(),
                    State::Shutdown | State::Unhealthy | State::Error
                )
        }
    };
    has_failed.then(|| {
        server
            .annotation(names::REASON)
            .unwrap_or("the game ended by itself")
    })
}

/// A game that cannot tell of its players is never known to be empty.
fn may_have_had_players(server: &GameServer, now: Timestamp) -> bool {
    Match::of(server).is_some_and(|Match { progress, .. }| {
        let end = progress.ended_at.unwrap_or(now);
        let is_recent =
            |since| progress.has_had_players && end.duration_since(since) < JUST_EMPTIED;
        progress.empty_since.is_none_or(is_recent)
    })
}

fn has_never_run(
    Member {
        server, instance, ..
    }: &Member,
) -> bool {
    let is_waiting = instance
        .as_ref()
        .is_some_and(|it| it.started.is_none() && it.ending.is_none());
    matches!(server.state(), State::Starting | State::Error)
        || (server.state().is_pending() && is_waiting)
}
