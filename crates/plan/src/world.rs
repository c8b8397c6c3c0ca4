//! The next step in one World's life.
//!
//! # Flow
//!
//! ```text
//! Asleep ── a server is created ──► it is made the holder ──► it starts ──► it is given its match: Awake
//!    ▲                                                                               │
//!    └── the runtime confirms that it is gone ◄── its ending is noted ◄── it finishes ┘
//! ```
//!
//! # Why the data never has two writers
//!
//! 1. A world's server is started only while the World's status names it as the holder. That write carries the
//!    version that it rests on, so two leaders cannot name two servers.
//! 2. The holder is dropped only after its server has finished, which cannot be undone, and after the runtime
//!    has then confirmed that its processes are gone.
//! 3. A start that lands later than that, from a leader that is behind, opens nothing. Its sidecar reads the
//!    server before it lets the game run, and finds it finished.
//!
//! Each runtime also locks the data itself. That covers a store which was restored, and has forgotten the holder.

pub mod build;
mod ending;
mod report;
pub mod server;

use std::{sync::Arc, time::Duration};

use fleetyard_api::{
    Fleet, GameServer, Holder, Meta, RolloutStatus, State, StatusPort, Wish, World, WorldStatus,
    matches::Match, names, options,
};
use jiff::{RoundMode, Timestamp, TimestampRound, Unit};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use self::build::{Choice, Obstacle};
pub use self::{
    ending::vacated,
    report::{report, waiting},
};
use crate::{
    Mode,
    instance::{Blocker, Instance},
    lifecycle::may_need_starting,
};

/// A server that a World of this name owns.
pub struct Member {
    pub server: Arc<GameServer>,
    pub instance: Option<Instance>,
    /// What keeps it from serving, even if it has no instance yet.
    pub blocker: Option<Blocker>,
}

#[derive(Clone, Copy)]
pub struct Observation<'a> {
    pub world: &'a World,
    pub fleet: Option<(&'a Fleet, &'a RolloutStatus)>,
    /// The holder is among them, unless the API has said that it is gone.
    pub members: &'a [Member],
    /// What the runtime has under the holder's name, whether or not its server is still there.
    pub holders_instance: Option<&'a Instance>,
    /// Whether a world keeps its address and ports while it sleeps.
    pub is_one_machine: bool,
    pub mode: Mode,
    pub now: Timestamp,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    Rest,
    RestUntil(Timestamp),
    /// Give the World its finalizer.
    Guard,
    Create(Box<Choice>),
    Record(Box<WorldStatus>),
    /// Give the holder its match.
    Begin(Arc<GameServer>),
    Write(Arc<GameServer>, Box<GameServer>),
    Delete(Arc<GameServer>),
    /// An operator has vouched that the holder's processes are gone.
    Abandon,
    /// Record this once the runtime has confirmed that they are.
    Vacate(Box<WorldStatus>),
    /// The World is being deleted, and nothing runs on its data. Let it go.
    Finish {
        deletes_data: bool,
    },
}

impl Observation<'_> {
    pub fn holding(&self) -> Option<&Member> {
        let holder = self.world.status.holder.as_ref()?;
        self.members
            .iter()
            .find(|member| member.server.uid() == holder.uid)
    }

    /// Why nothing can tell whether the holder's processes are there, if nothing can.
    fn doubt(&self) -> Option<String> {
        let instance = self.holders_instance?;
        match (&instance.placement, &instance.blocker) {
            (Some(place), _) if !place.reachable => {
                Some(format!("its node {} cannot be reached", place.node))
            }
            (_, Some(Blocker::Stuck(why))) if instance.ending.is_some() && instance.stopping => {
                Some(why.clone())
            }
            _ => None,
        }
    }
}

impl Member {
    fn is_unstarted(&self) -> bool {
        self.instance.is_none() && may_need_starting(&self.server) && !self.server.is_finished()
    }
}

pub fn next_step(seen: &Observation<'_>) -> Step {
    let world = seen.world;
    if !world.is_deleting() && !world.has_finalizer(names::WORLD_FINALIZER) {
        return Step::Guard;
    }
    match &world.status.holder {
        Some(holder) => while_held(holder, seen),
        None => while_vacant(seen),
    }
}

/// Returns the match that a party may be seated in now.
pub fn open_match(seen: &Observation<'_>) -> Option<Match> {
    let (
        holder,
        Member {
            server, instance, ..
        },
    ) = seen.world.status.holder.as_ref().zip(seen.holding())?;
    let is_ending = holder.must_stop || seen.world.is_deleting() || server.is_finished();
    let is_there = server.dev_address().is_some()
        || (seen.doubt().is_none() && instance.as_ref().is_some_and(Instance::is_running));
    Match::in_play(server).filter(|found| {
        is_there
            && !is_ending
            && found.terms.world.is_some()
            && found.progress.limit.is_none()
            && !found.is_starting()
    })
}

/// Returns the value that ends the world's wait for an operator, or would if the world were woken now.
pub fn release_value(seen: &Observation<'_>) -> Option<String> {
    let status = &seen.world.status;
    match build::choose(seen) {
        Err(Obstacle::OlderBuild(value)) if status.holder.is_none() => Some(value),
        _ => Some(status.release.clone()).filter(|value| !value.is_empty()),
    }
}

/// Returns the time that is `delay` from `now`. The API keeps whole seconds, so it is rounded up.
pub fn after(delay: Duration, now: Timestamp) -> Time {
    let up = TimestampRound::new()
        .smallest(Unit::Second)
        .mode(RoundMode::Ceil);
    Time(
        now.checked_add(delay)
            .and_then(|time| time.round(up))
            .unwrap_or(now),
    )
}

fn record(world: &World, edit: impl FnOnce(&mut WorldStatus)) -> Step {
    let mut status = world.status.clone();
    edit(&mut status);
    Step::Record(status.into())
}

fn while_vacant(seen: &Observation<'_>) -> Step {
    let world = seen.world;
    let (unstarted, others): (Vec<_>, Vec<_>) = seen
        .members
        .iter()
        .partition(|member| member.is_unstarted());
    // Only a store that was restored has such servers. One of them may have players.
    if let Some(running) = others.iter().find(|member| !member.server.is_finished()) {
        return enrol(world, &running.server);
    }
    if let Some(failed) = others.iter().find(|member| !member.server.is_deleting()) {
        return Step::Delete(failed.server.clone());
    }
    let choice = world.is_wanted().then(|| build::choose(seen));
    if let Some(Member { server, .. }) = unstarted.first() {
        let is_current = |choice: &Choice| server.world_build().as_ref() == Some(&choice.build);
        return match choice {
            Some(Ok(choice)) if is_current(&choice) => enrol(world, server),
            _ => Step::Delete(server.clone()),
        };
    }
    if others.iter().any(|member| member.instance.is_some()) {
        return Step::Rest;
    }
    match choice {
        Some(Ok(choice)) => Step::Create(choice.into()),
        Some(Err(Obstacle::BackOff(time))) => Step::RestUntil(time),
        None if world.is_deleting() && world.has_finalizer(names::WORLD_FINALIZER) => {
            Step::Finish {
                deletes_data: world.dooms_its_data(),
            }
        }
        Some(Err(_)) | None => Step::Rest,
    }
}

fn enrol(world: &World, server: &GameServer) -> Step {
    record(world, |status| {
        status.holder = Some(Holder {
            server: server.name().into(),
            uid: server.uid().into(),
            build: server.world_build(),
            ..Holder::default()
        });
        let ports = server.spec.ports.iter().map(|port| StatusPort {
            name: port.name.clone(),
            port: port.advertised(),
        });
        status.ports = ports.collect();
        status.not_before = None;
    })
}

fn while_held(holder: &Holder, seen: &Observation<'_>) -> Step {
    let (world, holding) = (seen.world, seen.holding());
    let is_released = seen.doubt().is_some()
        && options::RELEASED.of(&world.metadata).as_ref() == Some(&holder.uid);
    if let Some(member) = holding.filter(|member| !member.server.is_finished()) {
        return match is_released || holder.is_over {
            true => Step::Delete(member.server.clone()),
            false => while_live(holder, member, seen),
        };
    }
    // The server's own loop deletes one that has shut down, once it has noted why it did.
    let undeleted = holding
        .map(|member| &member.server)
        .filter(|server| !server.is_deleting());
    let is_unexplained = undeleted
        .is_some_and(|server| server.state() == State::Shutdown && server.cause().is_none());
    if !holder.is_over && !is_unexplained {
        return record(world, |status| ending::note(status, holding, seen));
    }
    match undeleted {
        Some(server) if server.state() != State::Shutdown => Step::Delete(server.clone()),
        _ if !holder.is_over => Step::Rest,
        _ if is_released => Step::Abandon,
        _ if seen.holders_instance.is_some() => Step::Rest,
        _ => Step::Vacate(vacated(&world.status, seen.is_one_machine).into()),
    }
}

fn while_live(holder: &Holder, member: &Member, seen: &Observation<'_>) -> Step {
    let (world, server) = (seen.world, &member.server);
    let stops_at = stops_at(holder, member, seen);
    let is_due = stops_at.is_some_and(|time| time <= seen.now || !server.is_busy());
    // A game that calls Ready again has ended its match, and a world has one for each time that it wakes.
    let has_had_its_match = !server.is_busy() && server.annotation(names::LAST_ALLOCATED).is_some();
    if holder.must_stop
        || world.is_deleting()
        || is_due
        || has_had_its_match
        || is_superseded(holder, member, seen)
    {
        return Step::Delete(server.clone());
    }
    if server.state() == State::Ready && can_begin(member, seen) {
        return Step::Begin(server.clone());
    }
    let next = server::in_step_with(server, world, stops_at, seen.fleet.map(|(fleet, _)| fleet));
    if next != **server {
        return Step::Write(server.clone(), next.into());
    }
    if seen.mode != Mode::Serve && world.spec.always_awake && holder.restarts_at.is_none() {
        let restarts_at = Some(after(world.notice(), seen.now));
        return record(world, |status| {
            status.holder = Some(Holder {
                restarts_at,
                ..holder.clone()
            })
        });
    }
    if world.status.wish == Some(Wish::Wake)
        && holder.restarts_at.is_none()
        && open_match(seen).is_some()
    {
        return record(world, |status| status.wish = None);
    }
    stops_at.map_or(Step::Rest, Step::RestUntil)
}

/// A node that is being drained is no reason to wait, because the world has nowhere else to be until it stops.
fn can_begin(
    Member {
        server, instance, ..
    }: &Member,
    seen: &Observation<'_>,
) -> bool {
    let is_usable = |instance: &Instance| {
        instance.is_running()
            && instance.run.is_the_ready_one(server)
            && !matches!(instance.blocker, Some(Blocker::NoCertificate(_)))
    };
    seen.mode == Mode::Serve
        && (server.dev_address().is_some() || instance.as_ref().is_some_and(is_usable))
}

/// Whether the server cannot start, and its Fleet has another template by now.
fn is_superseded(
    holder: &Holder,
    Member {
        server, instance, ..
    }: &Member,
    seen: &Observation<'_>,
) -> bool {
    let is_stuck = server.state().is_pending()
        && instance
            .as_ref()
            .is_none_or(|instance| instance.started.is_none());
    let is_other = |choice: Choice| {
        holder
            .build
            .as_ref()
            .is_none_or(|build| build.template != choice.build.template)
    };
    is_stuck && build::choose(seen).is_ok_and(is_other)
}

/// When the notice runs out, of a restart or of a drain. Only a world that is always awake is moved by force.
fn stops_at(
    holder: &Holder,
    Member {
        server, instance, ..
    }: &Member,
    seen: &Observation<'_>,
) -> Option<Timestamp> {
    let pod = seen
        .fleet
        .and_then(|(fleet, _)| fleet.spec.template.spec.template.spec.as_ref());
    let can_move = instance
        .as_ref()
        .is_some_and(|instance| instance.blocker == Some(Blocker::Cordoned))
        && pod.is_none_or(|pod| pod.node_name.is_none());
    let moves_at = server
        .annotation(names::NODE_DRAINING)
        .filter(|_| seen.world.spec.always_awake && can_move)
        .and_then(|since| Some(after(seen.world.notice(), since.parse().ok()?).0));
    let restarts_at = holder.restarts_at.as_ref().map(|time| time.0);
    restarts_at.into_iter().chain(moves_at).min()
}
