//! Draws a server's host ports.

use std::collections::BTreeSet;

use fleetyard_api::{Key, Port};
use fleetyard_plan::ports::DrawError;

use crate::context::Context;

/// However a write ends, the ports that stay booked once this is dropped are those of the server in the index.
pub struct Booking<'a> {
    context: &'a Context,
    server: Key,
}

impl<'a> Booking<'a> {
    pub fn new(context: &'a Context, server: Key) -> Self {
        Self { context, server }
    }

    /// Returns `ports` with a number for each that needs one.
    ///
    /// Only a socket tells whether another program holds a number, and none is opened under the lock.
    /// So numbers are booked first, and drawn again if they turn out to be held.
    pub fn draw(&self, ports: &[Port]) -> Result<Vec<Port>, DrawError> {
        let given: BTreeSet<u16> = ports.iter().filter_map(Port::on_host).collect();
        let mut held = BTreeSet::new();
        loop {
            let assigned = self
                .context
                .index()
                .ports
                .assign(&self.server, ports, |number| !held.contains(&number))?;
            let drawn = assigned
                .iter()
                .filter_map(Port::on_host)
                .filter(|number| !given.contains(number));
            let newly_held: Vec<u16> = drawn
                .filter(|number| !self.context.runtime.is_port_free(*number))
                .collect();
            if newly_held.is_empty() {
                return Ok(assigned);
            }
            held.extend(newly_held);
            // The numbers that were free must not count as taken in the next draw.
            self.context.index().book_ports(&self.server);
        }
    }
}

impl Drop for Booking<'_> {
    fn drop(&mut self) {
        self.context.index().book_ports(&self.server);
    }
}
