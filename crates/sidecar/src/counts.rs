//! The game's changes to counters, lists and players that are not yet stored.
//!
//! They are kept as changes, not as results, so that they compose with what allocations do meanwhile.

use std::collections::{BTreeMap, BTreeSet};

use fleetyard_api::{Counter, GameServer, List, Meta, Players, max_list_capacity, names};

/// Clients match on these messages.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CountError {
    #[error("counter not found: {0}")]
    NoCounter(String),
    #[error("PlayerTracking not enabled")]
    NoPlayers,
    #[error("players are already at capacity")]
    PlayersFull,
    #[error("list not found: {0}")]
    NoList(String),
    #[error("invalid argument. {0}")]
    Malformed(&'static str),
    #[error("out of range. Capacity must be greater than or equal to 0. Found Capacity: {0}")]
    NegativeCapacity(i64),
    #[error(
        "out of range. Count must be within range [0,Capacity]. Found Count: {0}, Capacity: {1}"
    )]
    CountOutOfRange(i64, i64),
    #[error("out of range. Capacity must be within range [0,{limit}]. Found Capacity: {0}", limit = max_list_capacity())]
    ListCapacity(i64),
    #[error("out of range. No available capacity. Current Capacity: {0}, List Size: {1}")]
    ListFull(i64, usize),
    #[error("already exists. Value: {value} already in List: {list}")]
    Duplicate { list: String, value: String },
    #[error("not found: value {value} not in list {list}")]
    Absent { list: String, value: String },
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct CounterChange {
    pub capacity: Option<i64>,
    pub count: Option<i64>,
    pub difference: i64,
}

#[derive(Default)]
struct ListChange {
    capacity: Option<i64>,
    /// Whether the stored values are all dropped.
    clears: bool,
    removed: BTreeSet<String>,
    added: Vec<String>,
}

#[derive(Default)]
struct Changes {
    counters: BTreeMap<String, CounterChange>,
    lists: BTreeMap<String, ListChange>,
    players: Option<ListChange>,
}

#[derive(Default)]
pub struct Counts {
    /// Changes that a write has carried, and its mark. An increment must not be stored twice, so
    /// they are sent unchanged until the mark shows on the server.
    sent: Option<(String, Changes)>,
    waiting: Changes,
}

impl Counts {
    pub fn is_empty(&self) -> bool {
        self.sent.is_none() && self.waiting.is_empty()
    }

    pub fn counter(&self, server: &GameServer, name: &str) -> Result<Counter, CountError> {
        let mut counter = *server
            .status
            .counters
            .get(name)
            .ok_or_else(|| CountError::NoCounter(name.into()))?;
        for change in self
            .unstored()
            .filter_map(|changes| changes.counters.get(name))
        {
            change.apply(&mut counter);
        }
        Ok(counter)
    }

    pub fn list(&self, server: &GameServer, name: &str) -> Result<List, CountError> {
        let mut list = server
            .status
            .lists
            .get(name)
            .ok_or_else(|| CountError::NoList(name.into()))?
            .clone();
        for change in self
            .unstored()
            .filter_map(|changes| changes.lists.get(name))
        {
            change.apply(&mut list);
        }
        Ok(list)
    }

    /// Takes all of the change or none of it.
    pub fn change_counter(
        &mut self,
        server: &GameServer,
        name: &str,
        change: CounterChange,
    ) -> Result<Counter, CountError> {
        if change == CounterChange::default() {
            return Err(CountError::Malformed(
                "Malformed CounterUpdateRequest: give a count, a capacity or a countDiff",
            ));
        }
        let before = self.counter(server, name)?;
        let capacity = change.capacity.unwrap_or(before.capacity);
        if capacity < 0 {
            return Err(CountError::NegativeCapacity(capacity));
        }
        let start = change.count.unwrap_or(before.count.min(capacity));
        let count = start.saturating_add(change.difference);
        if let Some(wrong) = [start, count]
            .into_iter()
            .find(|count| !(0..=capacity).contains(count))
        {
            return Err(CountError::CountOutOfRange(wrong, capacity));
        }

        let waiting = self.waiting.counters.entry(name.into()).or_default();
        waiting.capacity = change.capacity.or(waiting.capacity);
        if change.count.is_some() || before.count > capacity {
            (waiting.count, waiting.difference) = (Some(count), 0);
        } else {
            waiting.difference = waiting.difference.saturating_add(change.difference);
        }
        Ok(Counter { count, capacity })
    }

    pub fn set_list(
        &mut self,
        server: &GameServer,
        name: &str,
        capacity: Option<i64>,
        values: Option<Vec<String>>,
    ) -> Result<(), CountError> {
        if let Some(wrong) =
            capacity.filter(|capacity| !(0..=max_list_capacity()).contains(capacity))
        {
            return Err(CountError::ListCapacity(wrong));
        }
        let before = self.list(server, name)?;
        let mut after = List {
            capacity: capacity.unwrap_or(before.capacity),
            values: Vec::new(),
        };
        for value in values.as_ref().unwrap_or(&before.values) {
            after.add(value);
        }

        let waiting = self.waiting.lists.entry(name.into()).or_default();
        waiting.capacity = capacity.or(waiting.capacity);
        if values.is_some() {
            *waiting = ListChange {
                capacity: waiting.capacity,
                clears: true,
                removed: BTreeSet::new(),
                added: after.values,
            };
        } else {
            before.values[after.values.len()..]
                .iter()
                .for_each(|cut| waiting.remove(cut));
        }
        Ok(())
    }

    pub fn add_value(
        &mut self,
        server: &GameServer,
        name: &str,
        value: String,
    ) -> Result<List, CountError> {
        let list = self.list(server, name)?;
        if list.as_counter().available() <= 0 {
            return Err(CountError::ListFull(list.capacity, list.values.len()));
        }
        if list.contains(&value) {
            return Err(CountError::Duplicate {
                list: name.into(),
                value,
            });
        }
        self.waiting
            .lists
            .entry(name.into())
            .or_default()
            .added
            .push(value);
        self.list(server, name)
    }

    pub fn remove_value(
        &mut self,
        server: &GameServer,
        name: &str,
        value: String,
    ) -> Result<List, CountError> {
        if !self.list(server, name)?.contains(&value) {
            return Err(CountError::Absent {
                list: name.into(),
                value,
            });
        }
        self.waiting
            .lists
            .entry(name.into())
            .or_default()
            .remove(&value);
        self.list(server, name)
    }

    pub fn players(&self, server: &GameServer) -> Result<List, CountError> {
        let mut players = server.status.players.clone().ok_or(CountError::NoPlayers)?;
        self.unstored()
            .filter_map(|changes| changes.players.as_ref())
            .for_each(|change| change.apply_to_players(&mut players));
        Ok(List {
            capacity: players.capacity,
            values: players.ids,
        })
    }

    /// Returns whether the player is new.
    pub fn connect(&mut self, server: &GameServer, id: String) -> Result<bool, CountError> {
        match self.players(server)? {
            players if players.contains(&id) => return Ok(false),
            players if players.as_counter().available() <= 0 => {
                return Err(CountError::PlayersFull);
            }
            _ => self.waiting.players.get_or_insert_default().added.push(id),
        }
        Ok(true)
    }

    /// Returns whether the player was there.
    pub fn disconnect(&mut self, server: &GameServer, id: &str) -> Result<bool, CountError> {
        let was_there = self.players(server)?.contains(id);
        if was_there {
            self.waiting.players.get_or_insert_default().remove(id);
        }
        Ok(was_there)
    }

    pub fn set_player_capacity(
        &mut self,
        server: &GameServer,
        capacity: i64,
    ) -> Result<(), CountError> {
        self.players(server)?;
        if capacity < 0 {
            return Err(CountError::NegativeCapacity(capacity));
        }
        self.waiting.players.get_or_insert_default().capacity = Some(capacity);
        Ok(())
    }

    /// Puts the waiting changes into a server that no API has to store.
    pub fn drain_into(&mut self, server: &mut GameServer) {
        std::mem::take(&mut self.waiting).apply(server);
    }

    /// Puts the oldest unstored changes into `next`, with a mark, and a note of what did not fit.
    pub fn send_with(&mut self, next: &mut GameServer, new_mark: impl FnOnce() -> String) {
        if self.is_empty() {
            return;
        }
        let (mark, changes) = self
            .sent
            .get_or_insert_with(|| (new_mark(), std::mem::take(&mut self.waiting)));
        let cut = changes.apply(next);
        let annotations = next.metadata.annotations.get_or_insert_default();
        annotations.insert(names::COUNTS_WRITE_ID.into(), mark.clone());
        if cut.is_empty() {
            annotations.remove(names::COUNTS_CUT);
        } else {
            annotations.insert(names::COUNTS_CUT.into(), cut.join(", "));
        }
    }

    /// Must see every new version of the server before anything is projected on it.
    pub fn observe(&mut self, server: &GameServer) {
        self.sent
            .take_if(|(mark, _)| server.annotation(names::COUNTS_WRITE_ID) == Some(mark));
    }

    /// Gives up on changes that the API will not take.
    pub fn abandon_sent(&mut self) {
        self.sent = None;
    }

    fn unstored(&self) -> impl Iterator<Item = &Changes> {
        self.sent
            .iter()
            .map(|(_, changes)| changes)
            .chain([&self.waiting])
    }
}

impl Changes {
    /// Returns the counters and lists in which a change did not fit.
    fn apply(&self, GameServer { status, .. }: &mut GameServer) -> Vec<String> {
        if let Some((change, players)) = self.players.as_ref().zip(status.players.as_mut()) {
            change.apply_to_players(players);
        }
        let counters = self.counters.iter().filter(|(name, change)| {
            status
                .counters
                .get_mut(*name)
                .is_some_and(|counter| !change.apply(counter))
        });
        let lists = self.lists.iter().filter(|(name, change)| {
            status
                .lists
                .get_mut(*name)
                .is_some_and(|list| !change.apply(list))
        });
        counters
            .map(|(name, _)| format!("counter {name}"))
            .chain(lists.map(|(name, _)| format!("list {name}")))
            .collect()
    }

    fn is_empty(&self) -> bool {
        self.counters.is_empty() && self.lists.is_empty() && self.players.is_none()
    }
}

impl CounterChange {
    /// Returns whether all of it fitted.
    fn apply(&self, counter: &mut Counter) -> bool {
        counter.capacity = self.capacity.unwrap_or(counter.capacity);
        counter.count = self.count.unwrap_or(counter.count);
        counter.add(self.difference)
    }
}

impl ListChange {
    /// Only the game writes its players, and a smaller capacity throws none of them out.
    fn apply_to_players(&self, players: &mut Players) {
        players.capacity = self.capacity.unwrap_or(players.capacity);
        players.ids.retain(|id| !self.removed.contains(id));
        players.ids.extend(self.added.iter().cloned());
        players.count = players.ids.len() as i64;
    }

    fn remove(&mut self, value: &str) {
        // A value that was never stored needs no removing, so players who come and go cost nothing.
        match self.added.iter().position(|added| added == value) {
            Some(position) => drop(self.added.remove(position)),
            None => self.removed.extend([value.into()]),
        }
    }

    /// Returns whether all of it fitted.
    fn apply(&self, list: &mut List) -> bool {
        list.values
            .retain(|value| !self.clears && !self.removed.contains(value));
        let kept = list.values.len();
        list.resize(self.capacity.unwrap_or(list.capacity));
        let was_cut = list.values.len() < kept;
        self.added.iter().filter(|value| !list.add(value)).count() == 0 && !was_cut
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn server(count: i64, values: &[&str]) -> GameServer {
        let mut server = GameServer::default();
        server.status.counters.insert(
            "rooms".into(),
            Counter {
                count,
                capacity: 10,
            },
        );
        server.status.lists.insert(
            "players".into(),
            List {
                capacity: 3,
                values: values.iter().map(|value| (*value).into()).collect(),
            },
        );
        server
    }

    fn by(difference: i64) -> CounterChange {
        CounterChange {
            difference,
            ..CounterChange::default()
        }
    }

    fn written(counts: &mut Counts, mut server: GameServer, mark: &str) -> GameServer {
        counts.send_with(&mut server, || mark.into());
        server
    }

    #[test]
    fn changes_compose_with_an_allocation_and_what_is_cut_is_named() {
        let (mut counts, before) = (Counts::default(), server(1, &["ann"]));
        counts.change_counter(&before, "rooms", by(4)).unwrap();
        for name in ["bo", "cy"] {
            counts.add_value(&before, "players", name.into()).unwrap();
        }
        let after = written(&mut counts, server(3, &["ann", "di"]), "1");
        assert_eq!(
            (
                after.status.counters["rooms"].count,
                after.status.lists["players"].values.join(" ")
            ),
            (7, "ann di bo".into())
        );
        assert_eq!(after.annotation(names::COUNTS_CUT), Some("list players"));
    }

    #[test]
    fn an_increment_whose_reply_was_lost_counts_once() {
        let (mut counts, before) = (Counts::default(), server(0, &[]));
        counts.change_counter(&before, "rooms", by(1)).unwrap();
        let landed = written(&mut counts, before.clone(), "1");
        assert_eq!(
            counts
                .change_counter(&before, "rooms", by(2))
                .unwrap()
                .count,
            3
        );
        assert_eq!(
            written(&mut counts, before, "2"),
            landed,
            "a retry is the same write"
        );

        counts.observe(&landed);
        assert_eq!(counts.counter(&landed, "rooms").unwrap().count, 3);
        let last = written(&mut counts, landed, "3");
        counts.observe(&last);
        assert_eq!(
            (last.status.counters["rooms"].count, counts.is_empty()),
            (3, true)
        );
    }

    #[test]
    fn what_is_stored_is_what_the_game_was_shown() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let (mut counts, before) = (Counts::default(), server(5, &["a", "b"]));
            let mut told = before.status.counters["rooms"];
            for _ in 0..8 {
                let [capacity, count] =
                    [(); 2].map(|()| Some(rng.i64(-1..12)).filter(|_| rng.u8(..3) == 0));
                told = counts
                    .change_counter(
                        &before,
                        "rooms",
                        CounterChange {
                            capacity,
                            count,
                            difference: rng.i64(-4..4),
                        },
                    )
                    .unwrap_or(told);
                let value = rng.char('a'..='e').to_string();
                match rng.u8(..6) {
                    0 => counts
                        .set_list(
                            &before,
                            "players",
                            Some(rng.i64(0..5)),
                            rng.bool().then(|| vec![value.clone(), value]),
                        )
                        .unwrap(),
                    1 | 2 => drop(
                        counts
                            .remove_value(&before, "players", value.clone())
                            .inspect(|list| assert!(!list.contains(&value))),
                    ),
                    _ => drop(
                        counts
                            .add_value(&before, "players", value.clone())
                            .inspect(|list| assert!(list.contains(&value))),
                    ),
                }
            }
            let after = written(&mut counts, before, "1");
            assert_eq!(
                (
                    after.status.counters["rooms"],
                    after.annotation(names::COUNTS_CUT)
                ),
                (told, None)
            );
        }
    }
}
