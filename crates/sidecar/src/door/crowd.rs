//! Bounds on a door's connections, in all and for each address.
//!
//! A newcomer is never refused for the sake of a stranger, or a flood of slow clients would lock players out.
//! A stranger makes way instead, and it comes from the address that has the most.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, btree_map::Entry},
    net::{IpAddr, Ipv6Addr},
    sync::Arc,
};

use parking_lot::Mutex;
use rustix::process::{Resource, getrlimit};
use tokio_util::sync::CancellationToken;

/// One address may have half of the strangers, and a quarter of the players, which is room for a whole match.
const MOST_STRANGERS: u64 = 512;
const MOST_PLAYERS: u64 = 4096;

#[derive(Clone)]
pub struct Crowd(Arc<Mutex<State>>);

struct State {
    most_strangers: usize,
    most_players: usize,
    arrivals: u64,
    strangers: usize,
    players: usize,
    origins: BTreeMap<IpAddr, Origin>,
}

/// The connections from one address.
#[derive(Default)]
struct Origin {
    /// These are in the order of their arrival, each with the token that closes it.
    strangers: BTreeMap<u64, CancellationToken>,
    players: usize,
}

/// One connection's place in the crowd. It begins as a stranger's.
pub struct Place {
    crowd: Crowd,
    origin: IpAddr,
    number: u64,
    evicted: CancellationToken,
    is_admitted: Mutex<bool>,
}

impl Crowd {
    /// A connection takes up to two descriptors, and a quarter of them all are left for the SDK.
    pub fn within_descriptor_limit() -> Self {
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        Self::up_to(
            (descriptors / 8).min(MOST_STRANGERS) as usize,
            (descriptors / 4).min(MOST_PLAYERS) as usize,
        )
    }

    fn up_to(most_strangers: usize, most_players: usize) -> Self {
        Self(Arc::new(Mutex::new(State {
            most_strangers,
            most_players,
            arrivals: 0,
            strangers: 0,
            players: 0,
            origins: BTreeMap::new(),
        })))
    }

    /// `None` if there are too many players, in all or from this address.
    pub fn enter(&self, address: IpAddr) -> Option<Place> {
        let (origin, mut state) = (origin_of(address), self.0.lock());
        let (strangers, players) = state
            .origins
            .get(&origin)
            .map_or((0, 0), |own| (own.strangers.len(), own.players));
        if state.players >= state.most_players || players >= state.most_players / 4 {
            return None;
        }
        if strangers >= state.most_strangers / 2 || state.strangers >= state.most_strangers {
            state.evict_one();
        }
        state.arrivals += 1;
        state.strangers += 1;
        let (number, evicted) = (state.arrivals, CancellationToken::new());
        let own = state.origins.entry(origin).or_default();
        own.strangers.insert(number, evicted.clone());
        Some(Place {
            crowd: self.clone(),
            origin,
            number,
            evicted,
            is_admitted: false.into(),
        })
    }
}

impl State {
    /// Closes the oldest stranger of the address that has the most.
    fn evict_one(&mut self) {
        let oldest = self.origins.iter().filter_map(|(origin, own)| {
            let number = *own.strangers.keys().next()?;
            Some((Reverse(own.strangers.len()), number, *origin))
        });
        if let Some((_, number, origin)) = oldest.min()
            && let Some(evicted) = self.remove_stranger(origin, number)
        {
            evicted.cancel();
        }
    }

    fn remove_stranger(&mut self, origin: IpAddr, number: u64) -> Option<CancellationToken> {
        let token = self.origins.get_mut(&origin)?.strangers.remove(&number)?;
        self.strangers -= 1;
        Some(token)
    }
}

impl Place {
    /// From here on it is a player's, which is never taken away. A repeat changes nothing.
    pub fn admit(&self) {
        let mut state = self.crowd.0.lock();
        if state.remove_stranger(self.origin, self.number).is_some() {
            *self.is_admitted.lock() = true;
            state.players += 1;
            state.origins.entry(self.origin).or_default().players += 1;
        }
    }

    pub async fn unless_evicted<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.evicted.run_until_cancelled(work).await
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let (state, players) = (
            &mut *self.crowd.0.lock(),
            usize::from(*self.is_admitted.lock()),
        );
        state.remove_stranger(self.origin, self.number);
        state.players -= players;
        if let Entry::Occupied(mut own) = state.origins.entry(self.origin) {
            own.get_mut().players -= players;
            if own.get().players == 0 && own.get().strangers.is_empty() {
                own.remove();
            }
        }
    }
}

/// Whoever has one IPv6 address has its whole /64.
fn origin_of(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(_) => address,
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn enter(crowd: &Crowd, address: &str) -> Place {
        crowd.enter(address.parse().unwrap()).unwrap()
    }

    #[test]
    fn a_flood_evicts_only_its_own_kind() {
        let crowd = Crowd::up_to(8, 8);
        let (slow, player) = (enter(&crowd, "192.0.2.1"), enter(&crowd, "2001:db8::1"));
        player.admit();
        let flood: Vec<_> = (0..100)
            .map(|host| enter(&crowd, &format!("2001:db8:0:{}::{host}", host % 2)))
            .collect();
        assert!(!slow.evicted.is_cancelled() && !player.evicted.is_cancelled());
        let left = flood.iter().filter(|place| !place.evicted.is_cancelled());
        assert_eq!(left.count(), 7);
    }

    #[test]
    fn one_address_cannot_take_every_players_place() {
        let crowd = Crowd::up_to(8, 8);
        let hogs = [enter(&crowd, "192.0.2.1"), enter(&crowd, "192.0.2.1")];
        hogs.iter().for_each(Place::admit);
        assert!(crowd.enter("192.0.2.1".parse().unwrap()).is_none());
        enter(&crowd, "192.0.2.2");
    }

    #[test]
    fn the_bounds_hold_and_nothing_is_left_behind() {
        for seed in 0..50 {
            let (mut random, crowd) = (fastrand::Rng::with_seed(seed), Crowd::up_to(8, 16));
            let mut open: Vec<Place> = Vec::new();
            for _ in 0..500 {
                match (random.u8(..4), random.usize(..open.len().max(1))) {
                    (0, some) if !open.is_empty() => drop(open.swap_remove(some)),
                    (1, some) if !open.is_empty() => open[some].admit(),
                    _ => open.extend(crowd.enter([192, 0, 2, random.u8(..5)].into())),
                }
                let live = open.iter().filter(|place| !place.evicted.is_cancelled());
                let (players, strangers): (Vec<_>, Vec<_>) =
                    live.partition(|place| *place.is_admitted.lock());
                let state = crowd.0.lock();
                assert_eq!(
                    (state.players, state.strangers),
                    (players.len(), strangers.len())
                );
                assert!(
                    strangers.len() <= 8 && players.len() <= 16 + 8,
                    "seed {seed}"
                );
                assert!(state.origins.values().all(|own| own.strangers.len() <= 4));
            }
            open.clear();
            assert!(crowd.0.lock().origins.is_empty(), "seed {seed}");
        }
    }
}
