//! A match: one stretch of one server's being Allocated, whichever front end began it.
//!
//! While it lasts, a match is two annotations of its GameServer. The controller writes its [`Terms`],
//! and the sidecar its [`Progress`]. Each write carries the version that it rests on, which is all that
//! keeps the two from giving away one seat. What is shown of a match, and stored in history, is a [`Record`].

pub mod limits;
mod record;
mod seats;
mod stored;
#[cfg(test)]
mod tests;
mod ticket;
pub mod turns;
mod verbatim;

pub use self::{
    record::{Entry, MatchState, Outcome, Player, Record, RecordPort, SeatState},
    seats::{NoAdmission, NoRoom},
    stored::{Limit, Match, Origin, Presence, Progress, Seat, Terms},
    ticket::{looks_like_ticket, ticket_digest},
    verbatim::Verbatim,
};
