//! The allocator with an index, and with no API, runtime or task.

use std::{collections::BTreeSet, time::Duration};

use fleetyard_api::{AllocationSpec, Fleet, Request, State, kind::Kind, options::RequestId};
use fleetyard_client::Update;
use fleetyard_plan::{
    instance::{Blocker, Ending, Placement, Run},
    ports::{PortBook, PortRanges, Sharing},
};
use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::{Value, from_value, json};

use super::*;
use crate::index::Indexed;

#[derive(Default)]
struct Machine {
    dead: Mutex<BTreeSet<String>>,
}

impl Instances for Machine {
    fn observe(&self, server: &Key) -> Option<Instance> {
        let placement = Placement {
            node: String::new(),
            address: String::new(),
            addresses: Vec::new(),
            address_since: Timestamp::UNIX_EPOCH,
            reachable: true,
            lacks_pod_ip: false,
            fate: NodeFate::Staying,
        };
        Some(Instance {
            owner: server.name.to_string(),
            placement: Some(placement.into()),
            ending: self
                .dead
                .lock()
                .contains(&*server.name)
                .then_some(Ending::Completed),
            stopping: false,
            run: Run::Only,
            started: None,
            is_protected: None,
            blocker: server
                .name
                .starts_with("adopted")
                .then_some(Blocker::OldSidecar),
        })
    }

    fn node_age(&self, _: &str) -> i64 {
        0
    }
}

struct Bench {
    index: Index,
    allocator: Allocator,
    machine: Arc<Machine>,
    guards: Guards,
    revision: u64,
}

fn key(name: &str) -> Key {
    Key::new("default", name)
}

fn request(spec: Value) -> Request {
    from_value::<AllocationSpec>(spec).unwrap().into()
}

fn patient() -> Request {
    Request {
        wait: Duration::from_hours(1),
        ..Request::default()
    }
}

fn seat() -> Request {
    let free = json!({"seats": {"minAvailable": 1}});
    request(json!({
        "selectors": [{"gameServerState": "Allocated", "counters": free}, {"counters": free}],
        "counters": {"seats": {"action": "Increment", "amount": 1}},
    }))
}

fn with_id(id: &str) -> Request {
    Request {
        id: Some(RequestId(id.into())),
        ..Request::default()
    }
}

/// The server's name, the state without one, or the error. `None` while there is no answer.
fn told(receipt: &mut Receipt) -> Option<String> {
    Some(match receipt.outcome.try_recv().ok()?.answer {
        Ok(status) if status.state == AllocationState::Allocated => status.game_server_name,
        Ok(status) => status.state.to_string(),
        Err(error) => error.to_string(),
    })
}

impl Bench {
    fn with(servers: &[&str]) -> Self {
        let ports = PortBook::new(&PortRanges::new(Vec::new()).unwrap(), Sharing::Exclusive);
        let machine = Arc::<Machine>::default();
        let mut allocator = Allocator::new(
            machine.clone(),
            Features::ALL,
            Clock::system(),
            Random::seeded(1),
        );
        allocator.begin_leading();
        let index = Index::new(ports, Kind::ConfigMap, Features::ALL);
        let mut bench = Self {
            index,
            allocator,
            machine,
            guards: Guards::default(),
            revision: 0,
        };
        servers.iter().for_each(|name| bench.add_server(name));
        bench
    }

    fn store<K: Indexed>(&mut self, mut object: K) {
        self.revision += 1;
        object.metadata_mut().resource_version = Some(self.revision.to_string());
        for transition in self.index.apply(
            |mirror| mirror.apply(Update::Applied(object)),
            Timestamp::UNIX_EPOCH,
        ) {
            self.allocator.follow(&self.index, &transition);
        }
    }

    fn add_server(&mut self, name: &str) {
        let server = json!({
            "metadata": {"namespace": "default", "name": name, "uid": name},
            "spec": {"template": {}},
            "status": {"state": "Ready", "counters": {"seats": {"capacity": 3}}},
        });
        self.store::<GameServer>(from_value(server).unwrap());
    }

    fn submit(&mut self, request: Request) -> Receipt {
        let mut allocation = Allocation::new("default", request);
        if let Some(id) = &allocation.request.id {
            let guard = self
                .guards
                .acquire(IdempotencyKey::of_request("default", id));
            allocation.guards.push(guard.now_or_never().unwrap().into());
        }
        self.allocator.submit(&self.index, allocation)
    }

    fn step(&mut self, name: &str, outcome: Option<WriteOutcome>) -> Option<Write> {
        self.allocator.step(&self.index, &key(name), outcome)
    }

    /// Stores every write of the claim, and returns how many there were.
    fn write_all(&mut self, name: &str) -> usize {
        let mut outcome = None;
        let mut count = 0;
        while let Some(write) = self.step(name, outcome) {
            self.store(GameServer::clone(&write.next));
            outcome = Some(WriteOutcome::Stored);
            count += 1;
        }
        count
    }

    fn is_guarded(&self) -> bool {
        self.guards.released().now_or_never().is_none()
    }
}

#[test]
fn two_requests_never_claim_one_ready_server_and_none_is_answered_before_its_write() {
    let mut bench = Bench::with(&["a", "b"]);
    let mut receipts = [(); 3].map(|()| bench.submit(Request::default()));
    assert_eq!(
        bench.allocator.take_effects()[..2],
        [Effect::Claimed(key("a")), Effect::Claimed(key("b"))]
    );
    assert_eq!(
        receipts.each_mut().map(told),
        [None, None, Some("UnAllocated".into())]
    );
    assert_eq!([bench.write_all("a"), bench.write_all("b")], [1, 1]);
    assert_eq!(
        [0, 1].map(|position| told(&mut receipts[position]).unwrap()),
        ["a", "b"]
    );
}

#[test]
fn requests_for_seats_share_a_write_and_overbook_nothing() {
    let mut bench = Bench::with(&["a"]);
    let mut receipts = [(); 4].map(|()| bench.submit(seat()));
    assert_eq!(bench.write_all("a"), 1);
    assert_eq!(
        receipts.each_mut().map(|receipt| told(receipt).unwrap()),
        ["a", "a", "a", "UnAllocated"]
    );
    assert_eq!(
        bench.index.servers.get(&key("a")).unwrap().status.counters["seats"].count,
        3
    );
}

#[test]
fn requests_that_set_one_label_differently_get_a_write_each() {
    let mut bench = Bench::with(&["a"]);
    let _receipts = ["dust", "sand"].map(|map| {
        let mut request = seat();
        request
            .spec
            .metadata
            .labels
            .insert("map".into(), map.into());
        bench.submit(request)
    });
    assert_eq!(bench.write_all("a"), 2);
}

#[test]
fn a_request_that_loses_a_race_takes_another_server() {
    let mut bench = Bench::with(&["a", "b"]);
    let mut receipt = bench.submit(Request::default());
    let mut retired = GameServer::clone(&bench.step("a", None).unwrap().base);
    retired.status.state = Some(State::Shutdown);
    bench.store(retired);
    assert!(bench.step("a", Some(WriteOutcome::Raced)).is_none());
    bench.write_all("b");
    let outcome = receipt.outcome.try_recv().unwrap();
    assert_eq!(
        (
            outcome.answer.unwrap().game_server_name.as_str(),
            outcome.attempts
        ),
        ("b", 2)
    );
}

#[test]
fn a_request_that_keeps_losing_is_told_so() {
    let mut bench = Bench::with(&["a"]);
    let mut receipt = bench.submit(Request::default());
    for _ in 0..MAX_ATTEMPTS {
        bench.step("a", None).unwrap();
        bench.step("a", Some(WriteOutcome::Raced));
    }
    assert_eq!(told(&mut receipt).unwrap(), "Contention");
}

#[test]
fn a_server_that_dies_before_or_after_it_is_chosen_is_not_written() {
    let mut bench = Bench::with(&["a", "b", "c"]);
    bench.machine.dead.lock().insert("a".into());
    let mut receipt = bench.submit(Request::default());
    bench.machine.dead.lock().insert("b".into());
    assert_eq!(["a", "b", "c"].map(|name| bench.write_all(name)), [0, 0, 1]);
    assert_eq!(told(&mut receipt).unwrap(), "c");
}

#[test]
fn waiters_are_served_in_their_order_and_no_newcomer_passes_them() {
    let mut bench = Bench::with(&[]);
    let [mut first, mut leaving, mut last] = [(); 3].map(|()| bench.submit(patient()));
    bench
        .allocator
        .stop_waiting(leaving.place.as_ref().unwrap());
    assert_eq!(told(&mut leaving).unwrap(), "UnAllocated");
    for (name, waiter) in [("y", &mut first), ("x", &mut last)] {
        bench.add_server(name);
        assert_eq!(
            told(&mut bench.submit(Request::default())).unwrap(),
            "UnAllocated"
        );
        bench.write_all(name);
        assert_eq!(told(waiter).unwrap(), name);
    }
}

#[test]
fn a_fleet_is_asked_for_a_waiters_server_until_the_write_has_landed() {
    let mut bench = Bench::with(&[]);
    let _receipt = bench.submit(patient());
    let fleet = json!({"metadata": {"namespace": "default", "name": "arena"}, "spec": {"template": {"spec": {"template": {}}}}});
    bench.store::<Fleet>(from_value(fleet).unwrap());
    assert!(
        bench
            .allocator
            .take_effects()
            .contains(&Effect::WaitingChanged(key("arena")))
    );
    assert_eq!(
        bench.allocator.waiters().lists_for(&key("arena")).count(),
        1
    );

    bench.add_server("a");
    assert_eq!(bench.allocator.waiters().handovers_in(&key("")).count(), 1);
    bench.write_all("a");
    assert_eq!(bench.allocator.waiters().handovers_in(&key("")).count(), 0);
}

#[test]
fn only_a_request_that_may_wait_outlasts_an_unreachable_api() {
    for (request, answer) in [
        (
            Request::default(),
            Some("the API cannot be reached: away".into()),
        ),
        (patient(), None),
    ] {
        let mut bench = Bench::with(&["a"]);
        let mut receipt = bench.submit(request);
        bench.step("a", None).unwrap();
        bench.step("a", Some(WriteOutcome::Unreachable("away".into())));
        assert_eq!(told(&mut receipt), answer);
    }
}

#[test]
fn a_repeat_gets_its_server_for_as_long_as_that_lives() {
    let mut bench = Bench::with(&["a", "b"]);
    let _first = bench.submit(with_id("match"));
    bench.write_all("a");
    assert_eq!(told(&mut bench.submit(with_id("match"))).unwrap(), "a");
    bench.machine.dead.lock().insert("a".into());
    let mut late = bench.submit(with_id("match"));
    bench.write_all("b");
    assert_eq!(told(&mut late).unwrap(), "b");
}

#[test]
fn an_id_stays_guarded_after_its_caller_has_gone_and_an_unsettled_write_is_doubted() {
    let mut bench = Bench::with(&["a"]);
    let scope = IdScope::Namespace("default".into());
    let read = bench.allocator.holders().unverified(&scope).unwrap();
    bench.allocator.holders().verify(read);

    let receipt = bench.submit(with_id("match"));
    bench.step("a", None).unwrap();
    drop(receipt);
    assert!(bench.is_guarded() && bench.allocator.holders().unverified(&scope).is_none());
    bench.step("a", Some(WriteOutcome::Unsettled("timeout".into())));
    assert!(!bench.is_guarded() && bench.allocator.holders().unverified(&scope).is_some());
}

#[test]
fn a_request_that_is_abandoned_before_its_write_takes_no_server() {
    let mut bench = Bench::with(&["a"]);
    drop(bench.submit(Request::default()));
    assert_eq!(bench.write_all("a"), 0);
    assert_eq!(
        bench.allocator.candidates().get(&key("a")).unwrap().state(),
        State::Ready
    );
}

#[test]
fn waiters_are_dismissed_when_the_replica_stops_leading_or_serving() {
    let mut bench = Bench::with(&[]);
    let mut receipt = bench.submit(patient());
    bench.allocator.stop_leading(&bench.index);
    assert_eq!(
        told(&mut receipt).unwrap(),
        AllocationError::NotLeading.to_string()
    );

    bench.allocator.begin_leading();
    let mut receipt = bench.submit(patient());
    bench.allocator.wind_down(&bench.index, Mode::Drain);
    assert_eq!(told(&mut receipt).unwrap(), "UnAllocated");
}

#[test]
fn a_server_with_an_old_sidecar_serves_all_but_the_matches_api() {
    let mut bench = Bench::with(&["adopted-1"]);
    let mut start = bench.submit(Request {
        terms: Some(Arc::default()),
        ..patient()
    });
    let mut plain = [(); 2].map(|()| bench.submit(patient()));
    for name in ["adopted-2", "new"] {
        bench.add_server(name);
    }
    assert_eq!(
        ["adopted-1", "adopted-2", "new"].map(|name| bench.write_all(name)),
        [1; 3]
    );
    assert_eq!(
        plain.each_mut().map(|receipt| told(receipt).unwrap()),
        ["adopted-1", "adopted-2"]
    );
    assert_eq!(told(&mut start).unwrap(), "new");
}
