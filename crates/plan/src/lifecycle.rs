//! The next step in one GameServer's life. Every transition but the sidecar's and the allocator's is here.

use fleetyard_api::{GameServer, Meta, State, StatusPort, gsdk, names, options};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::NodeAddress;

use crate::{
    Mode,
    instance::{Ending, Instance, POD_IP, Placement, Prospect, Run},
    ports,
};

/// A node's address list can flicker. Its servers are withheld meanwhile, and keep their address.
const ADDRESS_SETTLES_IN: SignedDuration = SignedDuration::from_secs(10);

/// A Pod's own address mostly follows within this time, and then one write publishes both.
const POD_IP_FOLLOWS_IN: SignedDuration = SignedDuration::from_secs(10);

/// The reasons recorded when Fleetyard, not the game, ends an idle server.
pub const SCALED_DOWN: &str = "the set no longer needs this server";
pub const GOING_DOWN: &str = "Fleetyard was told to stop its servers";
pub const PORT_TAKEN: &str = "its port was given to another server too";
pub const DRAINED: &str = "its Pod was evicted, or its node cordoned, while it was idle";

/// Whether the server ended through no fault or wish of the game's.
pub fn was_dismissed(server: &GameServer) -> bool {
    matches!(server.annotation(names::REASON), Some(SCALED_DOWN | GOING_DOWN | PORT_TAKEN | DRAINED))
}

pub struct Observation<'a> {
    pub server: Option<&'a GameServer>,
    pub instance: Option<&'a Instance>,
    /// This server is known to have had an instance. A lost one is never started again.
    pub launched: bool,
    pub mode: Mode,
    pub now: Timestamp,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    Rest,
    RestUntil(Timestamp),
    AssignPorts,
    Start,
    Write(Box<GameServer>),
    /// Write this once the runtime has confirmed the evidence at its source.
    Conclude(Box<GameServer>),
    /// Mark the instance as unsafe, or as safe, to evict.
    Protect(bool),
    Delete,
    Stop,
    /// The instance belongs to no server. Stop it once the API has confirmed that.
    StopStray,
}

pub fn next_step(seen: &Observation<'_>) -> Step {
    let stop = |instance: &Instance, step| if instance.stopping { Step::Rest } else { step };
    let server = match (seen.server, seen.instance) {
        (None, None) => return Step::Rest,
        (Some(server), None) => server,
        (Some(server), Some(instance)) if instance.owner == server.uid() => server,
        // A namesake that is still leaving does not hold up a deletion.
        (Some(server), Some(_)) if server.is_deleting() => return release(server),
        (_, Some(stray)) => return stop(stray, Step::StopStray),
    };
    let state = server.state();

    if server.is_deleting() {
        let Some(instance) = seen.instance else { return release(server) };
        return stop(instance, end_of_notice(server, instance, seen.now).map_or(Step::Stop, Step::RestUntil));
    }
    match state {
        State::Shutdown => return Step::Delete,
        _ if !state.is_busy() && server.annotation(names::STRANDED).is_some() => {
            return Step::Write(Box::new(ended(server, State::Shutdown, SCALED_DOWN, seen.now)));
        }
        State::Unhealthy | State::Error => return Step::Rest,
        _ => {}
    }
    if let Some(address) = server.dev_address() {
        return if state.is_pending() || state == State::RequestReady {
            ready_dev_server(server, address)
        } else {
            Step::Rest
        };
    }
    if seen.mode == Mode::Halt || (seen.mode == Mode::Drain && !state.is_busy()) {
        return Step::Write(Box::new(ended(server, State::Shutdown, GOING_DOWN, seen.now)));
    }
    if state == State::PortAllocation
        || (state == State::Creating && ports::need_assignment(&server.spec.ports))
    {
        return Step::AssignPorts;
    }

    let verdict = |state, reason: &str, exit_code: Option<i32>| {
        let mut next = ended(server, state, reason, seen.now);
        if let Some(code) = exit_code {
            annotate(&mut next, names::EXIT_CODE, code.to_string());
        }
        Box::new(next)
    };
    let conclude = |state, reason: &str, exit_code| Step::Conclude(verdict(state, reason, exit_code));
    let lost = |reason: &str, exit_code| {
        let mut next = verdict(State::Unhealthy, reason, exit_code);
        annotate(&mut next, names::LOST, "true".into());
        Step::Conclude(next)
    };
    let Some(instance) = seen.instance else {
        return match state {
            State::Creating | State::Starting if !seen.launched => Step::Start,
            _ => lost("the Pod or process behind it is gone", None),
        };
    };
    match (&instance.ending, instance.placement.as_deref()) {
        (Some(Ending::Completed), _) if state.is_pending() => {
            let mut next =
                verdict(State::Shutdown, "the game exited with code 0 before it was ready", Some(0));
            annotate(&mut next, names::LAST_STATE, state.to_string());
            Step::Conclude(next)
        }
        (Some(Ending::Completed), _) => conclude(State::Shutdown, "the game exited with code 0", Some(0)),
        (Some(Ending::Failed { reason, exit_code }), _) => conclude(State::Unhealthy, reason, *exit_code),
        (Some(Ending::Lost { reason, exit_code }), _) => lost(reason, *exit_code),
        (Some(Ending::NeverStarted { reason }), _) => conclude(State::Error, reason, None),
        // On a dead node it would never finish stopping. A match is left its grace period.
        (None, _) if instance.stopping && !state.is_busy() => lost("its Pod was deleted", None),
        (None, _) if state == State::Creating => Step::Write(Box::new(in_state(server, State::Starting))),
        (None, place) if !state.is_pending() && !instance.run.is_the_ready_one(server) => match &instance.run
        {
            _ if server.annotation(names::READY_CONTAINER_ID).is_some() => {
                conclude(State::Unhealthy, "the game stopped after it had got ready", None)
            }
            Run::Current(id) if place.is_some() => {
                let mut next = server.clone();
                annotate(&mut next, names::READY_CONTAINER_ID, id.clone());
                Step::Conclude(Box::new(next))
            }
            _ => Step::Rest,
        },
        (None, None) => Step::Rest,
        (None, Some(_)) if seen.mode != Mode::Serve => Step::Rest,
        (None, Some(place)) if has_moved(server, place) && !state.is_pending() => {
            lost(&format!("its Pod moved to node {}", place.node), None)
        }
        (None, _) if instance.is_protected == Some(!state.is_busy()) && !instance.stopping => {
            Step::Protect(state.is_busy())
        }
        (None, Some(place)) if let Some(next) = with_notice(server, place, seen.now) => {
            Step::Write(Box::new(next))
        }
        (None, Some(place)) => {
            match (follow_placement(server, place, seen.now), first_heartbeat_due(server, instance)) {
                (Step::Rest, Some(due)) if seen.now < due => Step::RestUntil(due),
                (Step::Rest, Some(_)) => {
                    conclude(State::Unhealthy, "the game sent no first heartbeat in time", None)
                }
                (step, _) => step,
            }
        }
    }
}

/// What must happen before the server's next state, unless that is up to players.
pub fn waiting_for(server: &GameServer) -> Option<String> {
    let finalizers = server.metadata.finalizers.as_deref().unwrap_or_default();
    Some(match server.state() {
        _ if server.is_deleting() && finalizers.iter().any(|name| name == names::FINALIZER) => {
            "the game to stop".into()
        }
        _ if server.is_deleting() => format!("the removal of the finalizers {}", finalizers.join(", ")),
        State::PortAllocation => "a free port".into(),
        State::Creating | State::Starting => "a place to run, or its image".into(),
        State::Scheduled if server.has_no_sdk() => "the game to listen on its first port".into(),
        State::Scheduled if server.has_been_heard() => "the game to report StandingBy".into(),
        State::Scheduled if server.speaks_gsdk() => "the game's first heartbeat".into(),
        State::Scheduled => {
            format!("the game to call the SDK's Ready; if it has no SDK, set {}: none", options::SDK.key())
        }
        State::RequestReady | State::Shutdown => "the controller".into(),
        State::Ready | State::Reserved | State::Allocated | State::Unhealthy | State::Error => return None,
    })
}

/// Counted here, because a Pod's sidecar cannot see when the game's image has arrived.
fn first_heartbeat_due(server: &GameServer, instance: &Instance) -> Option<Timestamp> {
    let allowed = server
        .first_heartbeat_timeout()
        .filter(|_| server.state().is_pending() && !server.has_been_heard())?;
    instance.started?.checked_add(allowed).ok()
}

/// A GSDK game hears `Terminate` with its next heartbeat, and is left a moment to obey.
/// An end that is further off than that means that the API's clock is ahead of ours.
fn end_of_notice(server: &GameServer, instance: &Instance, now: Timestamp) -> Option<Timestamp> {
    let end = server.metadata.deletion_timestamp.as_ref()?.0.checked_add(gsdk::NOTICE).ok()?;
    let is_listening = server.has_been_heard() && instance.ending.is_none();
    (is_listening && now < end && end <= now + gsdk::NOTICE * 2).then_some(end)
}

fn has_moved(server: &GameServer, place: &Placement) -> bool {
    !server.status.node_name.is_empty() && server.status.node_name != place.node
}

/// The server with word that its node is going, or without that once it is not. `None` if it knows.
fn with_notice(server: &GameServer, place: &Placement, now: Timestamp) -> Option<GameServer> {
    let (is_going, is_told) =
        (place.prospect == Prospect::Going, server.annotation(names::NODE_DRAINING).is_some());
    if is_going == is_told || (is_going && !server.is_busy()) {
        return None;
    }
    let mut next = server.clone();
    if is_going {
        annotate(&mut next, names::NODE_DRAINING, format!("{now:.0}"));
    } else {
        next.metadata.annotations.get_or_insert_default().remove(names::NODE_DRAINING);
    }
    Some(next)
}

/// Publishes the address, and takes the steps that waited for it.
fn follow_placement(server: &GameServer, place: &Placement, now: Timestamp) -> Step {
    let state = match server.state() {
        State::Starting => State::Scheduled,
        State::RequestReady => State::Ready,
        other => other,
    };
    let born = server.metadata.creation_timestamp.as_ref().map_or(Timestamp::UNIX_EPOCH, |time| time.0);
    let pod_ip_due = born.saturating_add(POD_IP_FOLLOWS_IN).unwrap_or(born);
    if place.lacks_pod_ip
        && server.state() == State::Starting
        && now < pod_ip_due
        && born <= now + POD_IP_FOLLOWS_IN
    {
        return Step::RestUntil(pod_ip_due);
    }
    let has_pod_ip = |addresses: &[NodeAddress]| addresses.iter().any(|address| address.type_ == POD_IP);
    let has_got_pod_ip =
        has_pod_ip(&place.addresses) && !server.status.addresses.as_deref().is_some_and(has_pod_ip);
    let settled_at = place.address_since + ADDRESS_SETTLES_IN;
    let is_outdated = server.status.address != place.address;
    let publish = server.status.address.is_empty()
        || has_moved(server, place)
        || if is_outdated { now >= settled_at } else { has_got_pod_ip };
    if !publish && state == server.state() {
        return if is_outdated { Step::RestUntil(settled_at) } else { Step::Rest };
    }
    let mut next = in_state(server, state);
    if publish {
        publish_address(&mut next, &place.node, &place.address, place.addresses.clone());
    }
    Step::Write(Box::new(next))
}

fn ready_dev_server(server: &GameServer, address: &str) -> Step {
    let mut next = in_state(server, State::Ready);
    publish_address(
        &mut next,
        address,
        address,
        vec![NodeAddress { address: address.into(), type_: "InternalIP".into() }],
    );
    Step::Write(Box::new(next))
}

fn publish_address(server: &mut GameServer, node: &str, address: &str, addresses: Vec<NodeAddress>) {
    let ports =
        server.spec.ports.iter().map(|port| StatusPort { name: port.name.clone(), port: port.advertised() });
    server.status.ports = Some(ports.collect());
    server.status.node_name = node.into();
    server.status.address = address.into();
    server.status.addresses = Some(addresses);
}

fn release(server: &GameServer) -> Step {
    let mut next = server.clone();
    if let Some(finalizers) = &mut next.metadata.finalizers {
        finalizers.retain(|finalizer| finalizer != names::FINALIZER && finalizer != names::LEGACY_FINALIZER);
    }
    if next.metadata.finalizers == server.metadata.finalizers {
        Step::Rest
    } else {
        Step::Write(Box::new(next))
    }
}

pub fn in_state(server: &GameServer, state: State) -> GameServer {
    let mut next = server.clone();
    next.status.state = Some(state);
    next
}

/// The server in a final `state`. One that has already failed keeps its first reason.
pub fn ended(server: &GameServer, state: State, reason: &str, now: Timestamp) -> GameServer {
    let mut next = in_state(server, state);
    if !server.is_finished() {
        annotate(&mut next, names::REASON, reason.into());
    }
    let has_failed =
        [state, server.state()].iter().any(|state| matches!(state, State::Unhealthy | State::Error));
    if has_failed && server.annotation(names::LAST_STATE).is_none() {
        annotate(&mut next, names::LAST_STATE, server.state().to_string());
    }
    if state == State::Error {
        annotate(&mut next, names::ERRORED_AT, format!("{now:.0}"));
    }
    next
}

fn annotate(server: &mut GameServer, key: &str, value: String) {
    server.metadata.annotations.get_or_insert_default().insert(key.into(), value);
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::{
        fixtures::{at, server},
        instance::can_take_players,
    };

    fn running(node: &str, address: &str) -> Instance {
        let place = Placement {
            node: node.into(),
            address: address.into(),
            addresses: Vec::new(),
            address_since: at(100),
            reachable: true,
            lacks_pod_ip: false,
            prospect: Prospect::Staying,
        };
        Instance {
            owner: "uid-a".into(),
            placement: Some(Arc::new(place)),
            ending: None,
            stopping: false,
            run: Run::Only,
            started: Some(at(100)),
            is_protected: None,
            hindrance: None,
        }
    }

    fn addressed(state: State) -> GameServer {
        let mut server = server("a", state);
        publish_address(&mut server, "one", "192.0.2.1", Vec::new());
        server
    }

    fn seen<'a>(server: &'a GameServer, instance: Option<&'a Instance>) -> Observation<'a> {
        Observation { server: Some(server), instance, launched: false, mode: Mode::Serve, now: at(101) }
    }

    fn written(seen: &Observation<'_>) -> GameServer {
        match next_step(seen) {
            Step::Write(next) | Step::Conclude(next) => *next,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn a_lost_instance_is_never_started_again() {
        let starting = server("a", State::Starting);
        assert_eq!(next_step(&seen(&starting, None)), Step::Start);
        assert_eq!(
            written(&Observation { launched: true, ..seen(&starting, None) }).state(),
            State::Unhealthy
        );
        assert!(matches!(next_step(&seen(&addressed(State::Allocated), None)), Step::Conclude(_)));
    }

    #[test]
    fn an_early_ready_gets_its_address_in_the_same_write() {
        let next = written(&seen(&server("a", State::RequestReady), Some(&running("one", "192.0.2.1"))));
        assert_eq!((next.state(), next.status.address.as_str()), (State::Ready, "192.0.2.1"));
    }

    #[test]
    fn a_changed_address_withholds_the_server_and_is_adopted_once_it_has_settled() {
        let (playing, instance) = (addressed(State::Allocated), running("one", "192.0.2.2"));
        assert!(!can_take_players(&playing, Some(&instance)));
        assert_eq!(next_step(&seen(&playing, Some(&instance))), Step::RestUntil(at(110)));
        let next = written(&Observation { now: at(110), ..seen(&playing, Some(&instance)) });
        assert_eq!(next.state(), State::Allocated);
        assert!(can_take_players(&next, Some(&instance)));
    }

    #[test]
    fn a_move_is_fatal_only_after_ready() {
        let moved = running("two", "192.0.2.2");
        assert_eq!(written(&seen(&addressed(State::Scheduled), Some(&moved))).status.node_name, "two");
        assert_eq!(written(&seen(&addressed(State::Ready), Some(&moved))).state(), State::Unhealthy);
    }

    #[test]
    fn a_restart_in_place_is_fatal_only_after_ready() {
        let with = |run| Instance { run, ..running("one", "192.0.2.1") };
        let (first, second) = (with(Run::Current("first".into())), with(Run::Current("second".into())));
        for state in [State::Scheduled, State::RequestReady] {
            assert_eq!(next_step(&seen(&addressed(state), Some(&with(Run::Between)))), Step::Rest);
        }
        let noted = written(&seen(&addressed(State::RequestReady), Some(&first)));
        let ready = written(&seen(&noted, Some(&first)));
        assert!(ready.state() == State::Ready && can_take_players(&ready, Some(&first)));
        for later in [second, with(Run::Between)] {
            assert!(!can_take_players(&ready, Some(&later)));
            assert_eq!(written(&seen(&ready, Some(&later))).state(), State::Unhealthy);
        }
    }

    #[test]
    fn an_idle_server_whose_pod_is_stopping_is_replaced_at_once() {
        let stopping = Instance { stopping: true, ..running("one", "192.0.2.1") };
        assert_eq!(written(&seen(&addressed(State::Ready), Some(&stopping))).state(), State::Unhealthy);
        assert_eq!(next_step(&seen(&addressed(State::Allocated), Some(&stopping))), Step::Rest);
    }

    #[test]
    fn a_drain_spares_busy_servers_and_a_halt_does_not() {
        let instance = running("one", "192.0.2.1");
        for state in [State::Allocated, State::Reserved] {
            let busy = addressed(state);
            assert_eq!(
                next_step(&Observation { mode: Mode::Drain, ..seen(&busy, Some(&instance)) }),
                Step::Rest
            );
            assert_eq!(
                written(&Observation { mode: Mode::Halt, ..seen(&busy, Some(&instance)) }).state(),
                State::Shutdown
            );
        }
    }

    #[test]
    fn the_instance_of_a_namesake_is_not_adopted() {
        let stray = Instance { owner: "earlier".into(), ..running("one", "192.0.2.1") };
        assert_eq!(next_step(&seen(&server("a", State::Starting), Some(&stray))), Step::StopStray);
    }

    fn gsdk_server(state: State) -> GameServer {
        let mut server = addressed(state);
        annotate(&mut server, options::SDK.key(), "gsdk".into());
        server
    }

    #[test]
    fn the_first_heartbeat_is_awaited_from_the_games_start_and_not_the_pods() {
        let (mut server, running) = (gsdk_server(State::Scheduled), running("one", "192.0.2.1"));
        assert_eq!(step(&server, &Instance { started: None, ..running.clone() }, 9999), Step::Rest);
        assert_eq!(step(&server, &running, 159), Step::RestUntil(at(160)));
        assert!(
            matches!(step(&server, &running, 160), Step::Conclude(next) if next.state() == State::Unhealthy)
        );
        annotate(&mut server, names::INITIALIZING_SINCE, String::new());
        assert_eq!(step(&server, &running, 9999), Step::Rest);
    }

    #[test]
    fn a_gsdk_game_that_is_listening_gets_notice_of_its_stop() {
        let (mut server, running) = (gsdk_server(State::Ready), running("one", "192.0.2.1"));
        server.metadata.deletion_timestamp =
            Some(k8s_openapi::apimachinery::pkg::apis::meta::v1::Time(at(100)));
        assert_eq!(next_step(&seen(&server, Some(&running))), Step::Stop);
        annotate(&mut server, names::STANDING_BY_SINCE, String::new());
        assert_eq!(next_step(&seen(&server, Some(&running))), Step::RestUntil(at(105)));
        assert_eq!(next_step(&Observation { now: at(105), ..seen(&server, Some(&running)) }), Step::Stop);
        let exited = Instance { ending: Some(Ending::Completed), ..running };
        assert_eq!(next_step(&seen(&server, Some(&exited))), Step::Stop);
    }

    fn step(server: &GameServer, instance: &Instance, second: i64) -> Step {
        next_step(&Observation {
            server: Some(server),
            instance: Some(instance),
            launched: true,
            mode: Mode::Serve,
            now: at(second),
        })
    }

    fn placed(edit: impl FnOnce(&mut Placement)) -> Instance {
        let mut instance = running("one", "192.0.2.1");
        edit(Arc::make_mut(instance.placement.as_mut().unwrap()));
        instance
    }

    #[test]
    fn the_address_does_not_wait_long_for_the_pods_own() {
        let mut server = server("a", State::Starting);
        server.metadata.creation_timestamp =
            Some(k8s_openapi::apimachinery::pkg::apis::meta::v1::Time(at(100)));
        let early = placed(|place| place.lacks_pod_ip = true);
        assert_eq!(step(&server, &early, 101), Step::RestUntil(at(110)));
        let Step::Write(scheduled) = step(&server, &early, 110) else { unreachable!() };
        assert_eq!((scheduled.state(), scheduled.status.address.as_str()), (State::Scheduled, "192.0.2.1"));

        let whole = placed(|place| {
            place.addresses.push(NodeAddress { address: "10.0.0.2".into(), type_: POD_IP.into() })
        });
        let Step::Write(completed) = step(&scheduled, &whole, 120) else { unreachable!() };
        assert_eq!(completed.status.addresses.as_ref().unwrap().len(), 1);
        assert_eq!(step(&completed, &whole, 120), Step::Rest);
    }

    #[test]
    fn a_game_in_play_is_told_while_its_node_is_going() {
        let going = placed(|place| place.prospect = Prospect::Going);
        assert_eq!(step(&addressed(State::Ready), &going, 200), Step::Rest);
        let Step::Write(told) = step(&addressed(State::Allocated), &going, 200) else { unreachable!() };
        assert!(told.annotation(names::NODE_DRAINING).is_some());
        assert_eq!(step(&told, &going, 300), Step::Rest);
        let Step::Write(relieved) = step(&told, &placed(|_| {}), 300) else { unreachable!() };
        assert_eq!(relieved.annotation(names::NODE_DRAINING), None);
    }
}
