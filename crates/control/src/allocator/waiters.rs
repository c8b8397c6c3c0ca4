//! Requests that wait for a server, first come first served.

use std::collections::BTreeMap;

use fleetyard_api::{GameServer, Key, Meta};
use fleetyard_plan::allocation;

use super::{Request, Ticket};
use crate::{cache::Cache, context::Context};

/// A Fleet whose new servers would fit a request, and how many such requests each would take.
pub type Home = (Key, u32);

#[derive(Default)]
pub struct Waiters {
    /// Like requests share a line, so that a server is compared with each kind of request only once.
    lines: BTreeMap<String, Line>,
    /// Servers that are claimed for a waiting request, with their Fleets. Until the write lands they
    /// are neither awaited nor Allocated, and a Fleet that keeps no buffer would remove them.
    handovers: BTreeMap<Key, Key>,
    arrivals: u64,
}

struct Line {
    /// By arrival. Never empty.
    tickets: BTreeMap<u64, Ticket>,
    homes: Vec<Home>,
}

impl Waiters {
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn count(&self) -> usize {
        self.lines.values().map(|line| line.tickets.len()).sum()
    }

    /// The length of each line that the Fleet could serve, and that line's homes, best first.
    pub fn lines_for<'a>(&'a self, fleet: &'a Key) -> impl Iterator<Item = (u32, &'a [Home])> {
        let lines = self.lines.values().filter(move |line| line.homes.iter().any(|(home, _)| home == fleet));
        lines.map(|line| (line.tickets.len() as u32, &line.homes[..]))
    }

    pub fn handovers_in<'a>(&'a self, fleet: &'a Key) -> impl Iterator<Item = &'a Key> {
        self.handovers.iter().filter(move |(_, home)| *home == fleet).map(|(server, _)| server)
    }

    pub(super) fn next_arrival(&mut self) -> u64 {
        self.arrivals += 1;
        self.arrivals
    }

    pub(super) fn remove_all(&mut self) -> Vec<Ticket> {
        std::mem::take(&mut self.lines).into_values().flat_map(|line| line.tickets.into_values()).collect()
    }
}

pub(super) fn add(context: &Context, cache: &mut Cache, ticket: Ticket) {
    let request = ticket.request.clone();
    let Some(wait) = &request.wait else { return };
    let mut line = cache
        .waiters
        .lines
        .remove(&wait.line)
        .unwrap_or_else(|| Line { tickets: BTreeMap::new(), homes: cache.homes_of(&request) });
    line.tickets.insert(request.arrival, ticket);
    cache.note_unserved(&request, false, context);
    put_back(context, cache, &wait.line, line);
}

/// `None` if the request is not in line.
pub(super) fn remove(context: &Context, cache: &mut Cache, request: &Request) -> Option<Ticket> {
    let name = &request.wait.as_ref()?.line;
    let mut line = cache.waiters.lines.remove(name)?;
    let ticket = line.tickets.remove(&request.arrival);
    put_back(context, cache, name, line);
    ticket
}

/// The request that has waited longest for a server like this, and the position of its selector.
pub(super) fn remove_first_for(
    context: &Context,
    cache: &mut Cache,
    server: &GameServer,
) -> Option<(Ticket, usize)> {
    let firsts =
        cache.waiters.lines.values().filter_map(|line| Some(&line.tickets.first_key_value()?.1.request));
    let fitting = firsts.filter(|request| request.namespace == server.namespace()).filter_map(|request| {
        Some((
            request,
            request.spec.ordered_selectors().position(|selector| allocation::matches(selector, server))?,
        ))
    });
    let (request, selector) = fitting.min_by_key(|(request, _)| request.arrival)?;
    let (request, key) = (request.clone(), server.key());
    let fleet = server.fleet_key();
    cache.waiters.handovers.insert(key, fleet);
    Some((remove(context, cache, &request)?, selector))
}

pub(super) fn end_handover(context: &Context, cache: &mut Cache, server: &Key) {
    if let Some(fleet) = cache.waiters.handovers.remove(server) {
        cache.wake_family(&fleet, context);
    }
}

/// Must follow when a Fleet comes, goes or gets another template.
pub fn find_homes_again(context: &Context, cache: &mut Cache) {
    for (name, mut line) in std::mem::take(&mut cache.waiters.lines) {
        if let Some(ticket) = line.tickets.values().next() {
            line.homes = cache.homes_of(&ticket.request);
        }
        put_back(context, cache, &name, line);
    }
}

fn put_back(context: &Context, cache: &mut Cache, name: &str, line: Line) {
    line.homes.iter().for_each(|(fleet, _)| cache.wake_family(fleet, context));
    if !line.tickets.is_empty() {
        cache.waiters.lines.insert(name.into(), line);
    }
}
