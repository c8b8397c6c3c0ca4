//! Who holds a seat, and how that changes.
//!
//! ```text
//! reserve ──► reserved ── admit ──► connected ── leave ──► left
//!                 │                     ▲                   │
//!                 │                     └── admit, if there is room
//!                 └── the reservation lapses ──► left, and the ticket needs a new reservation
//! ```
//!
//! A removed player has left, whatever the game says, and the ticket is void for good.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Match, Player, Presence, Seat, SeatState, limits, stored::size};
use crate::secrets::SecretList;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the match has no room for the whole party")]
pub struct NoRoom;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum NoAdmission {
    #[error("this is no ticket for this match")]
    Unknown,
    #[error("the ticket's reservation has lapsed")]
    Lapsed,
    #[error("the player's seat has gone to another")]
    Full,
}

/// These methods only read.
impl Match {
    /// Everyone who has had a seat, and then those whom the game reported though they had none.
    pub fn players(&self, now: Timestamp) -> Vec<Player> {
        let seated: BTreeSet<_> = self.terms.players.iter().map(|seat| &seat.id).collect();
        let unseated = self
            .progress
            .players
            .iter()
            .filter(|(id, _)| !seated.contains(id))
            .map(|(id, presence)| Player {
                id: id.clone(),
                state: if presence.left_at.is_some() {
                    SeatState::Left
                } else {
                    SeatState::Connected
                },
                connected_at: Some(presence.connected_at),
                left_at: presence.left_at,
                ..Player::default()
            });
        self.terms
            .players
            .iter()
            .map(|seat| self.player(seat, now))
            .chain(unseated)
            .collect()
    }

    pub fn free_seats(&self, now: Timestamp) -> u32 {
        self.capacity()
            .saturating_sub(self.holders(now).len() as u32)
    }

    /// The players who are connected, or whose reservation stands.
    pub fn holders(&self, now: Timestamp) -> BTreeSet<String> {
        self.players(now)
            .into_iter()
            .filter(|player| player.state != SeatState::Left)
            .map(|player| player.id)
            .collect()
    }

    fn player(&self, seat: &Seat, now: Timestamp) -> Player {
        let presence = self.presence(seat);
        let lapses_at = self.lapses_at(seat);
        let is_used = presence.is_some_and(|presence| presence.reservation >= seat.reservation);
        let state = if seat.removed_at.is_some() {
            SeatState::Left
        } else if presence.is_some_and(|presence| presence.left_at.is_none()) {
            SeatState::Connected
        } else if is_used || lapses_at.is_some_and(|end| end <= now) {
            SeatState::Left
        } else {
            SeatState::Reserved
        };
        let left_at = presence
            .and_then(|presence| presence.left_at)
            .or(seat.removed_at);
        Player {
            id: seat.id.clone(),
            state,
            ticket: None,
            reserved_until: lapses_at.filter(|_| state == SeatState::Reserved),
            connected_at: presence.map(|presence| presence.connected_at),
            left_at: left_at.filter(|_| state == SeatState::Left),
        }
    }

    /// What the game reported under a ticket that has been voided since does not count.
    fn presence(&self, seat: &Seat) -> Option<&Presence> {
        self.progress
            .players
            .get(&seat.id)
            .filter(|presence| presence.reservation >= seat.ticket)
    }

    /// Nobody is sent to a match that is starting, so its reservations do not run yet.
    fn lapses_at(&self, seat: &Seat) -> Option<Timestamp> {
        let since = match self.terms.load_within {
            Some(_) => seat.reserved_at.max(self.progress.loaded_at?),
            None => seat.reserved_at,
        };
        since.checked_add(self.reservation_timeout).ok()
    }
}

/// The backend's changes, which touch only the terms.
impl Match {
    /// Seats the whole party or nobody. A player who holds a seat keeps it, and every player keeps a ticket that is not void.
    pub fn reserve(
        &mut self,
        party: &[String],
        secrets: &SecretList,
        now: Timestamp,
    ) -> Result<(), NoRoom> {
        let mut holders = self.holders(now);
        let mut next = self.clone();
        for id in party {
            let is_new = holders.insert(id.clone());
            next.seat_one(id, is_new, secrets, now);
        }
        next.forget_old_seats(&holders);
        let grows = holders.len() > self.holders(now).len();
        if (grows && holders.len() > self.capacity() as usize)
            || size(&next.terms.players) > limits::SEAT_BYTES
        {
            return Err(NoRoom);
        }
        *self = next;
        Ok(())
    }

    fn seat_one(
        &mut self,
        id: &str,
        needs_reservation: bool,
        secrets: &SecretList,
        now: Timestamp,
    ) {
        let terms = &mut self.terms;
        let mut seat = terms.seat(id).cloned().unwrap_or_else(|| Seat {
            id: id.into(),
            reserved_at: now,
            ..Seat::default()
        });
        if needs_reservation {
            terms.reservations += 1;
            seat.reservation = terms.reservations;
            seat.reserved_at = now;
            if seat.removed_at.take().is_some() || seat.digest.is_empty() {
                seat.ticket = seat.reservation;
            }
        }
        // A holder's ticket must go on working, even if the secret that it came from has been retired.
        if terms.ticket(&seat, secrets).is_none() && (needs_reservation || seat.digest.is_empty()) {
            seat.digest = terms.new_digest(&seat, secrets);
        }
        match terms.players.iter_mut().find(|known| known.id == id) {
            Some(known) => *known = seat,
            None => terms.players.push(seat),
        }
    }

    /// A removed player whom the game still shows is kept, or it would count as one who came with no seat.
    fn forget_old_seats(&mut self, holders: &BTreeSet<String>) {
        let is_in_game = |id: &String| {
            self.progress
                .players
                .get(id)
                .is_some_and(|presence| presence.left_at.is_none())
        };
        let mut excess = size(&self.terms.players).saturating_sub(limits::SEAT_BYTES);
        self.terms.players.retain(|seat| {
            let stays = excess == 0 || holders.contains(&seat.id) || is_in_game(&seat.id);
            if !stays {
                excess = excess.saturating_sub(size(seat));
            }
            stays
        });
    }

    /// Frees the player's seat, and voids the ticket. Returns false if the match has no such player.
    pub fn remove(&mut self, player: &str, now: Timestamp) -> bool {
        if self.terms.seat(player).is_none() && self.progress.players.contains_key(player) {
            self.terms.players.push(Seat {
                id: player.into(),
                reserved_at: now,
                ..Seat::default()
            });
        }
        let Some(seat) = self.terms.players.iter_mut().find(|seat| seat.id == player) else {
            return false;
        };
        seat.digest.clear();
        seat.removed_at.get_or_insert(now);
        true
    }
}

/// The game's changes, which touch only the progress.
impl Match {
    /// Lets in the holder of the ticket with this digest, and returns who that is. A repeat changes nothing.
    pub fn admit(&mut self, digest: &str, now: Timestamp) -> Result<String, NoAdmission> {
        let seat = self
            .terms
            .players
            .iter()
            .find(|seat| !seat.digest.is_empty() && seat.digest == digest)
            .ok_or(NoAdmission::Unknown)?;
        let connected = self
            .players(now)
            .iter()
            .filter(|player| player.state == SeatState::Connected)
            .count();
        match self.player(seat, now).state {
            SeatState::Connected => {}
            // A seat can be given twice while the sidecar is cut off from the API, so this is the last word.
            SeatState::Reserved if connected >= self.capacity() as usize => {
                return Err(NoAdmission::Full);
            }
            SeatState::Reserved => {}
            SeatState::Left if self.presence(seat).is_none() => return Err(NoAdmission::Lapsed),
            SeatState::Left if self.free_seats(now) == 0 => return Err(NoAdmission::Full),
            SeatState::Left => {}
        }
        let id = seat.id.clone();
        self.connect(&id, now);
        Ok(id)
    }

    /// Takes the game's word for who is in it. Those whom it has reported before and now leaves out have left.
    pub fn report_players(
        &mut self,
        before: &BTreeSet<String>,
        present: &BTreeSet<String>,
        now: Timestamp,
    ) {
        for id in before.difference(present) {
            self.leave(id, now);
        }
        let holders = self.holders(now);
        for id in present.iter().filter(|id| limits::is_player_id(id)) {
            let seat = self.terms.seat(id);
            let needs_no_room =
                holders.contains(id) || seat.is_some_and(|seat| seat.removed_at.is_some());
            let can_be_kept = seat.is_some()
                || self.progress.players.contains_key(id)
                || size(&self.progress.players) < limits::SEAT_BYTES;
            if needs_no_room || (self.free_seats(now) > 0 && can_be_kept) {
                self.connect(id, now);
            }
        }
    }

    /// Changes nothing unless the player is in the game.
    pub fn leave(&mut self, player: &str, now: Timestamp) {
        if let Some(presence) = self.progress.players.get_mut(player) {
            presence.left_at.get_or_insert(now);
        }
    }

    fn connect(&mut self, player: &str, now: Timestamp) {
        let reservation = self.terms.seat(player).map_or(0, |seat| seat.reservation);
        let arrival = Presence {
            reservation,
            connected_at: now,
            left_at: None,
        };
        let presence = self
            .progress
            .players
            .entry(player.into())
            .or_insert_with(|| arrival.clone());
        if *presence == arrival {
            self.forget_old_presences();
        } else {
            *presence = Presence {
                connected_at: presence.connected_at,
                ..arrival
            };
        }
    }

    /// A player who has left is forgotten only after the seat has been, or the reservation would seem unused.
    fn forget_old_presences(&mut self) {
        if size(&self.progress.players) > limits::SEAT_BYTES / 2 {
            self.progress
                .players
                .retain(|id, presence| presence.left_at.is_none() || self.terms.seat(id).is_some());
        }
    }
}
