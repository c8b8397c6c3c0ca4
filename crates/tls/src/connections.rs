//! A bound on each port's connections, so that strangers cannot use up the process's descriptors.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio_util::sync::CancellationToken;

/// No process has more than eight ports, so half of the descriptors are left whatever happens on them.
const SHARE: u64 = 16;
const MOST: u64 = 16_384;

/// Takes all the descriptors that the process may have.
pub fn raise_descriptor_limit() {
    let files = getrlimit(Resource::Nofile);
    setrlimit(
        Resource::Nofile,
        Rlimit {
            current: files.maximum,
            ..files
        },
    )
    .ok();
}

/// The connections of one port.
#[derive(Clone)]
pub(crate) struct Connections(Arc<Mutex<State>>);

struct State {
    limit: usize,
    arrivals: u64,
    /// These are in the order of their arrival, each with the token that closes it.
    open: BTreeMap<u64, CancellationToken>,
    /// Those that have sent no request, or were last refused for who they are.
    strangers: BTreeSet<u64>,
}

/// One connection's place among them.
pub(crate) struct Seat {
    all: Connections,
    number: u64,
    pub evicted: CancellationToken,
}

impl Connections {
    pub fn new() -> Self {
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        Self::up_to((descriptors / SHARE).clamp(8, MOST) as usize)
    }

    pub fn up_to(limit: usize) -> Self {
        Self(Arc::new(Mutex::new(State {
            limit,
            arrivals: 0,
            open: BTreeMap::new(),
            strangers: BTreeSet::new(),
        })))
    }

    /// When the port is full, the oldest stranger makes way. With none, the newcomer gets no seat.
    pub fn admit(&self) -> Option<Seat> {
        let mut state = self.0.lock();
        if state.open.len() >= state.limit {
            let oldest = state.strangers.pop_first()?;
            state.open.remove(&oldest)?.cancel();
        }
        state.arrivals += 1;
        let seat = Seat {
            all: self.clone(),
            number: state.arrivals,
            evicted: CancellationToken::new(),
        };
        state.open.insert(seat.number, seat.evicted.clone());
        state.strangers.insert(seat.number);
        Some(seat)
    }
}

impl Seat {
    pub fn set_stranger(&self, is_stranger: bool) {
        let mut state = self.all.0.lock();
        if is_stranger && state.open.contains_key(&self.number) {
            state.strangers.insert(self.number);
        } else {
            state.strangers.remove(&self.number);
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut state = self.all.0.lock();
        state.open.remove(&self.number);
        state.strangers.remove(&self.number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_port_sheds_strangers_and_never_a_client() {
        let port = Connections::up_to(2);
        let (client, stranger) = (port.admit().unwrap(), port.admit().unwrap());
        client.set_stranger(false);
        let newcomer = port.admit().unwrap();
        assert!(stranger.evicted.is_cancelled() && !client.evicted.is_cancelled());
        newcomer.set_stranger(false);
        assert!(port.admit().is_none());
        drop(client);
        assert!(port.admit().is_some());
    }
}
