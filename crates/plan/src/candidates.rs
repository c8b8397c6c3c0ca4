//! The Ready and Allocated servers, indexed so that choosing one does not scan the rest.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use fastrand::Rng;
use fleetyard_api::{
    AllocationSpec, GameServer, Key, Meta, Players, Scheduling, ServerSelector, State, names,
};

use crate::{allocation::matches, order::by_priorities};

/// The servers of one namespace and state that carry one label, or all of them. It is a hash:
/// a collision only adds candidates, and each is checked against the selector anyway.
type Pool = u64;
type Node = Arc<str>;

/// A random choice is made among this many neighbours, which evens out the gaps between hashes.
const SAMPLE: usize = 16;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Load {
    allocated: u32,
    ready: u32,
}

#[derive(Default)]
pub struct Candidates {
    servers: BTreeMap<Key, Arc<GameServer>>,
    sizes: BTreeMap<Pool, u32>,
    by_node: BTreeSet<(Pool, Node, Key)>,
    shuffled: BTreeMap<(Pool, u64), Key>,
    loads: BTreeMap<Node, Load>,
    fullest_first: BTreeSet<(Reverse<Load>, Node)>,
}

impl Candidates {
    /// Replaces what is known of `key`.
    pub fn put(&mut self, key: &Key, server: Option<&Arc<GameServer>>) {
        let new = server.filter(|server| {
            !server.is_deleting()
                && matches!(server.state(), State::Ready | State::Allocated)
                // A world is joined by its name alone.
                && server.label(names::WORLD_LABEL).is_none()
        });
        let old = match new {
            Some(new) => self.servers.insert(key.clone(), new.clone()),
            None => self.servers.remove(key),
        };
        if old.as_deref().map(position) == new.map(|new| position(new)) {
            return;
        }
        if let Some(old) = old {
            self.index(key, &old, -1);
        }
        if let Some(new) = new {
            self.index(key, new, 1);
        }
    }

    pub fn get(&self, key: &Key) -> Option<&Arc<GameServer>> {
        self.servers.get(key)
    }

    /// Ready and Allocated servers on the node, of any Fleet.
    pub fn servers_on(&self, node: &str) -> u32 {
        self.loads
            .get(node)
            .map_or(0, |load| load.allocated + load.ready)
    }

    /// The best `usable` server of the first selector that has one, and that selector's position.
    /// With `node_age`, that is one on the youngest node.
    pub fn choose(
        &self,
        namespace: &str,
        request: &AllocationSpec,
        rng: &mut Rng,
        node_age: Option<&dyn Fn(&str) -> i64>,
        usable: impl Fn(&Key, &GameServer) -> bool,
    ) -> Option<(usize, &Arc<GameServer>)> {
        request
            .ordered_selectors()
            .enumerate()
            .find_map(|(position, selector)| {
                let pool = self.smallest_pool(namespace, selector)?;
                let eligible = |key: &Key| {
                    let server = self.servers.get(key)?;
                    (*key.namespace == *namespace
                        && matches(selector, server)
                        && usable(key, server))
                    .then_some(server)
                };
                if let Some(age) = node_age {
                    let firsts = self
                        .fullest_first
                        .iter()
                        .filter_map(|(_, node)| self.on_node(pool, node).find_map(eligible));
                    return Some((
                        position,
                        firsts.min_by_key(|server| age(&server.status.node_name))?,
                    ));
                }
                let server = match request.scheduling {
                    Scheduling::Packed => self.packed(pool, request, eligible),
                    Scheduling::Distributed if request.priorities.is_empty() => {
                        self.random(pool, rng, eligible)
                    }
                    Scheduling::Distributed => {
                        best(request, self.starting_at(pool, 0).filter_map(eligible))
                    }
                };
                Some((position, server?))
            })
    }

    fn smallest_pool(&self, namespace: &str, selector: &ServerSelector) -> Option<Pool> {
        let labels = selector.labels.match_labels.iter().flatten();
        let sized = pools(namespace, selector.game_server_state.into(), labels)
            .map(|pool| (self.sizes.get(&pool), pool));
        sized.min().and_then(|(size, pool)| size.and(Some(pool)))
    }

    /// Nodes with the most Allocated, then the most Ready. Priorities and names only break ties.
    fn packed<'a>(
        &'a self,
        pool: Pool,
        request: &AllocationSpec,
        eligible: impl Fn(&Key) -> Option<&'a Arc<GameServer>>,
    ) -> Option<&'a Arc<GameServer>> {
        // A node's servers are in name order, so without priorities its first match is its best.
        let per_node = if request.priorities.is_empty() && !packs_players(request) {
            1
        } else {
            usize::MAX
        };
        let mut found: Option<(Reverse<Load>, &Arc<GameServer>)> = None;
        for (load, node) in &self.fullest_first {
            if found.is_some_and(|(best_load, _)| best_load != *load) {
                break;
            }
            let here = self.on_node(pool, node).filter_map(&eligible);
            found = best(
                request,
                here.take(per_node).chain(found.map(|(_, server)| server)),
            )
            .map(|server| (*load, server));
        }
        found.map(|(_, server)| server)
    }

    fn on_node<'a>(&'a self, pool: Pool, node: &'a Node) -> impl Iterator<Item = &'a Key> {
        let from_here = self.by_node.range((pool, node.clone(), Key::default())..);
        from_here
            .take_while(move |entry| entry.0 == pool && entry.1 == *node)
            .map(|entry| &entry.2)
    }

    fn random<'a>(
        &'a self,
        pool: Pool,
        rng: &mut Rng,
        eligible: impl Fn(&Key) -> Option<&'a Arc<GameServer>>,
    ) -> Option<&'a Arc<GameServer>> {
        let sample: Vec<_> = self
            .starting_at(pool, rng.u64(..))
            .filter_map(eligible)
            .take(SAMPLE)
            .collect();
        rng.choice(sample)
    }

    /// The whole pool, once round from `start`.
    fn starting_at(&self, pool: Pool, start: u64) -> impl Iterator<Item = &Key> {
        let rest = self.shuffled.range((pool, start)..=(pool, u64::MAX));
        rest.chain(self.shuffled.range((pool, 0)..(pool, start)))
            .map(|(_, key)| key)
    }

    fn index(&mut self, key: &Key, server: &GameServer, change: i32) {
        let (node, place) = (self.weigh_node(server, change), hash(key));
        for pool in pools(
            &key.namespace,
            server.state(),
            server.metadata.labels.iter().flatten(),
        ) {
            let size = self.sizes.entry(pool).or_default();
            *size = size.saturating_add_signed(change);
            if *size == 0 {
                self.sizes.remove(&pool);
            }
            let (placed, shuffled) = ((pool, node.clone(), key.clone()), (pool, place));
            if change > 0 {
                self.by_node.insert(placed);
                self.shuffled.insert(shuffled, key.clone());
            } else {
                self.by_node.remove(&placed);
                self.shuffled.remove(&shuffled);
            }
        }
    }

    fn weigh_node(&mut self, server: &GameServer, change: i32) -> Node {
        let name = server.status.node_name.as_str();
        let (node, mut load) = self
            .loads
            .remove_entry(name)
            .unwrap_or_else(|| (name.into(), Load::default()));
        self.fullest_first.remove(&(Reverse(load), node.clone()));
        let count = if server.state() == State::Allocated {
            &mut load.allocated
        } else {
            &mut load.ready
        };
        *count = count.saturating_add_signed(change);
        if load != Load::default() {
            self.loads.insert(node.clone(), load);
            self.fullest_first.insert((Reverse(load), node.clone()));
        }
        node
    }
}

/// All that decides where a server stands in the indexes.
fn position(server: &GameServer) -> impl PartialEq + '_ {
    (
        server.state(),
        &server.status.node_name,
        &server.metadata.labels,
    )
}

fn best<'a>(
    request: &AllocationSpec,
    servers: impl Iterator<Item = &'a Arc<GameServer>>,
) -> Option<&'a Arc<GameServer>> {
    let places = |server: &GameServer| {
        server
            .status
            .players
            .as_ref()
            .filter(|_| packs_players(request))
            .map(Players::available)
    };
    servers.min_by(|a, b| {
        places(a)
            .cmp(&places(b))
            .then_with(|| by_priorities(&request.priorities, a, b))
            .then_with(|| a.name().cmp(b.name()))
    })
}

/// Whether the server with the fewest free places for players comes first.
fn packs_players(request: &AllocationSpec) -> bool {
    request.scheduling == Scheduling::Packed
        && request
            .ordered_selectors()
            .any(|selector| selector.players.is_some())
}

fn pools<'a>(
    namespace: &'a str,
    state: State,
    labels: impl Iterator<Item = (&'a String, &'a String)>,
) -> impl Iterator<Item = Pool> {
    labels
        .map(Some)
        .chain([None])
        .map(move |label| hash((namespace, state, label)))
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use serde_json::{Value, from_value, json};

    use super::*;
    use crate::fixtures::placed;

    fn index(servers: impl IntoIterator<Item = Arc<GameServer>>) -> Candidates {
        let mut candidates = Candidates::default();
        servers
            .into_iter()
            .for_each(|server| candidates.put(&server.key(), Some(&server)));
        candidates
    }

    fn cluster() -> Candidates {
        index([
            placed("a", State::Ready, "idle", 1),
            placed("b", State::Ready, "idle", 2),
            placed("c", State::Ready, "idle", 9),
            placed("d", State::Ready, "busy", 3),
            placed("e", State::Ready, "busy", 5),
            placed("f", State::Allocated, "busy", 1),
            placed("g", State::Reserved, "busy", 10),
        ])
    }

    fn choose(candidates: &Candidates, request: Value, seed: u64) -> Option<String> {
        let chosen = candidates.choose(
            "default",
            &from_value(request).unwrap(),
            &mut Rng::with_seed(seed),
            None,
            |_, _| true,
        );
        chosen.map(|(_, server)| server.name().into())
    }

    #[test]
    fn priorities_break_ties_when_packed_and_rule_when_distributed() {
        let most_room = json!([{"type": "Counter", "key": "seats", "order": "Descending"}]);
        assert_eq!(choose(&cluster(), json!({}), 0).unwrap(), "d");
        assert_eq!(
            choose(&cluster(), json!({"priorities": most_room}), 0).unwrap(),
            "e"
        );
        assert_eq!(
            choose(
                &cluster(),
                json!({"priorities": most_room, "scheduling": "Distributed"}),
                0
            )
            .unwrap(),
            "c"
        );
    }

    #[test]
    fn the_first_selector_with_a_match_wins() {
        let (nothing, in_use) = (
            json!({"matchLabels": {"map": "none"}}),
            json!({"gameServerState": "Allocated"}),
        );
        assert_eq!(
            choose(&cluster(), json!({"selectors": [nothing, in_use, {}]}), 0).unwrap(),
            "f"
        );
        assert_eq!(
            choose(
                &cluster(),
                json!({"preferred": [nothing], "required": in_use}),
                0
            )
            .unwrap(),
            "f"
        );
        assert_eq!(choose(&cluster(), json!({"selectors": [nothing]}), 0), None);
    }

    #[test]
    fn a_choice_takes_in_every_change() {
        let mut candidates = cluster();
        for server in ["a", "a", "b"].map(|name| placed(name, State::Allocated, "idle", 1)) {
            candidates.put(&server.key(), Some(&server));
        }
        assert_eq!(
            choose(&candidates, json!({}), 0).unwrap(),
            "c",
            "its node is now the fullest"
        );
        let in_use =
            json!({"selectors": [{"gameServerState": "Allocated"}], "scheduling": "Distributed"});
        let chosen: BTreeSet<_> = (0..100)
            .filter_map(|seed| choose(&candidates, in_use.clone(), seed))
            .collect();
        assert_eq!(chosen.into_iter().collect::<String>(), "abf");
    }

    #[test]
    fn distributed_reaches_every_ready_server() {
        let chosen: BTreeSet<_> = (0..100)
            .filter_map(|seed| choose(&cluster(), json!({"scheduling": "Distributed"}), seed))
            .collect();
        assert_eq!(chosen.into_iter().collect::<String>(), "abcde");
    }

    #[test]
    fn a_choice_looks_at_one_server_however_many_there_are_and_removal_leaves_nothing() {
        let servers: Vec<_> = (0..5000)
            .map(|number| placed(&format!("s{number}"), State::Ready, "one", 1))
            .collect();
        let (mut candidates, looks) = (index(servers.clone()), Cell::new(0));
        let usable = |_: &Key, _: &GameServer| looks.replace(looks.get() + 1) < u32::MAX;
        assert!(
            candidates
                .choose(
                    "default",
                    &AllocationSpec::default(),
                    &mut Rng::with_seed(0),
                    None,
                    usable
                )
                .is_some()
        );
        assert_eq!(looks.get(), 1);

        servers
            .iter()
            .for_each(|server| candidates.put(&server.key(), None));
        let Candidates {
            servers,
            sizes,
            by_node,
            shuffled,
            loads,
            fullest_first,
        } = candidates;
        assert_eq!(
            servers.len()
                + sizes.len()
                + by_node.len()
                + shuffled.len()
                + loads.len()
                + fullest_first.len(),
            0
        );
    }

    #[test]
    fn the_youngest_node_outranks_the_fullest() {
        let request = AllocationSpec::default();
        let first = |age: &dyn Fn(&str) -> i64| {
            cluster()
                .choose(
                    "default",
                    &request,
                    &mut Rng::with_seed(0),
                    Some(age),
                    |_, _| true,
                )
                .unwrap()
                .1
                .name()
                .to_owned()
        };
        assert_eq!(
            [first(&|node| (node == "busy").into()), first(&|_| 0)],
            ["a", "d"]
        );
    }
}
