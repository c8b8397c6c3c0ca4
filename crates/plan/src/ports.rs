//! Host ports: which are booked, by whom, and which to draw next.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    ops::RangeInclusive,
    str::FromStr,
};

use fleetyard_api::{
    Key, Port, PortPolicy, Protocol,
    names::{BUILD_PORT_RANGE, DEFAULT_PORT_RANGE},
};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum RangeError {
    #[error("expected FIRST-LAST or NAME=FIRST-LAST, with ports from 1 to 65535 in rising order")]
    Syntax,
    #[error("the port ranges {0} and {1} overlap or share a name")]
    Clash(PortRange, PortRange),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DrawError {
    #[error("there is no port range named {0:?}")]
    UnknownRange(String),
    #[error("every port of the range {0} is in use")]
    Exhausted(PortRange),
}

#[derive(Clone, Debug, PartialEq)]
pub struct PortRange {
    pub name: String,
    pub ports: RangeInclusive<u16>,
}

impl FromStr for PortRange {
    type Err = RangeError;

    fn from_str(text: &str) -> Result<Self, RangeError> {
        let (name, bounds) = text.split_once('=').unwrap_or((DEFAULT_PORT_RANGE, text));
        let (first, last) = bounds.split_once('-').ok_or(RangeError::Syntax)?;
        match (first.trim().parse(), last.trim().parse()) {
            (Ok(first), Ok(last)) if 0 < first && first <= last && !name.is_empty() => Ok(Self {
                name: name.into(),
                ports: first..=last,
            }),
            _ => Err(RangeError::Syntax),
        }
    }
}

impl fmt::Display for PortRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}={}-{}",
            self.name,
            self.ports.start(),
            self.ports.end()
        )
    }
}

/// Ranges that do not overlap, `default` among them.
#[derive(Clone, Debug)]
pub struct PortRanges(Vec<PortRange>);

impl PortRanges {
    pub fn new(mut ranges: Vec<PortRange>) -> Result<Self, RangeError> {
        if !ranges.iter().any(|range| range.name == DEFAULT_PORT_RANGE) {
            ranges.push(PortRange {
                name: DEFAULT_PORT_RANGE.into(),
                ports: 7000..=8000,
            });
        }
        for (index, a) in ranges.iter().enumerate() {
            let overlaps = |b: &PortRange| {
                a.ports.start() <= b.ports.end() && b.ports.start() <= a.ports.end()
            };
            if let Some(b) = ranges[..index]
                .iter()
                .find(|b| b.name == a.name || overlaps(b))
            {
                return Err(RangeError::Clash(b.clone(), a.clone()));
            }
        }
        Ok(Self(ranges))
    }

    pub fn iter(&self) -> impl Iterator<Item = &PortRange> {
        self.0.iter()
    }
}

/// Whether a number may be booked twice.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sharing {
    /// One machine: each number serves one server.
    Exclusive,
    /// A cluster, whose scheduler keeps equal numbers on different nodes.
    AcrossNodes,
}

/// Orders a range: fewest holders first, then longest untouched, so that a port which has just
/// come back rests while the last match's packets die down.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct PortUse {
    holders: u32,
    touched: u64,
}

/// Bookings are kept by owner, so booking or releasing twice changes nothing.
pub struct PortBook {
    ranges: Vec<(PortRange, BTreeSet<(PortUse, u16)>)>,
    usage: BTreeMap<u16, PortUse>,
    bookings: BTreeMap<Key, Vec<u16>>,
    sharing: Sharing,
    ticks: u64,
}

impl PortBook {
    pub fn new(ranges: &PortRanges, sharing: Sharing) -> Self {
        let queue = |range: &PortRange| {
            range
                .ports
                .clone()
                .map(|port| (PortUse::default(), port))
                .collect()
        };
        let ranges = ranges
            .iter()
            .map(|range| (range.clone(), queue(range)))
            .collect();
        Self {
            ranges,
            usage: BTreeMap::new(),
            bookings: BTreeMap::new(),
            sharing,
            ticks: 0,
        }
    }

    /// Makes `owner` the holder of exactly the host ports among `ports`.
    pub fn book(&mut self, owner: &Key, ports: &[Port]) {
        self.book_numbers(owner, ports.iter().filter_map(Port::on_host).collect());
    }

    pub fn book_numbers(&mut self, owner: &Key, mut numbers: Vec<u16>) {
        numbers.sort_unstable();
        numbers.dedup();
        if self
            .bookings
            .get(owner)
            .map_or(numbers.is_empty(), |held| *held == numbers)
        {
            return;
        }
        for number in self.bookings.remove(owner).unwrap_or_default() {
            self.touch(number, -1);
        }
        for number in &numbers {
            self.touch(*number, 1);
        }
        if !numbers.is_empty() {
            self.bookings.insert(owner.clone(), numbers);
        }
    }

    pub fn is_exclusive(&self) -> bool {
        self.sharing == Sharing::Exclusive
    }

    pub fn is_owner(&self, key: &Key) -> bool {
        self.bookings.contains_key(key)
    }

    /// Draws and books the ports that need it, and splits TCPUDP entries. `is_free` can veto a
    /// number that some other program holds. After an error nothing has changed for `owner`.
    pub fn assign(
        &mut self,
        owner: &Key,
        ports: &[Port],
        is_free: impl Fn(u16) -> bool,
    ) -> Result<Vec<Port>, DrawError> {
        let mut ports = ports.to_vec();
        for index in 0..ports.len() {
            if needs_drawing(&ports[index]) {
                let number = self.draw(&ports[index].range, &ports, &is_free)?;
                let port = &mut ports[index];
                port.host_port = Some(number);
                if port.policy() == PortPolicy::Passthrough {
                    port.container_port = Some(number);
                }
            }
        }
        self.book(owner, &ports);
        Ok(split_protocols(ports))
    }

    /// Whether a drawn port has more holders than there are `nodes`, while its range has a better one.
    pub fn is_overbooked(&self, ports: &[Port], nodes: usize) -> bool {
        ports
            .iter()
            .filter(|port| port.policy().is_drawn())
            .filter_map(Port::on_host)
            .any(|number| {
                let queue = self
                    .ranges
                    .iter()
                    .find(|(range, _)| range.ports.contains(&number))
                    .map(|(_, queue)| queue);
                let best = queue
                    .and_then(BTreeSet::first)
                    .map(|(usage, _)| usage.holders as usize);
                self.usage
                    .get(&number)
                    .is_some_and(|usage| usage.holders as usize > nodes)
                    && best.is_some_and(|best| best < nodes)
            })
    }

    fn draw(
        &self,
        range: &str,
        siblings: &[Port],
        is_free: impl Fn(u16) -> bool,
    ) -> Result<u16, DrawError> {
        let find = |name: &str| self.ranges.iter().find(|(known, _)| known.name == name);
        let named =
            find(range).or_else(|| find(DEFAULT_PORT_RANGE).filter(|_| range == BUILD_PORT_RANGE));
        let (range, queue) = named.ok_or_else(|| DrawError::UnknownRange(range.into()))?;
        queue
            .iter()
            .take_while(|(usage, _)| usage.holders == 0 || self.sharing == Sharing::AcrossNodes)
            .map(|(_, number)| *number)
            .find(|number| {
                !siblings.iter().any(|port| port.on_host() == Some(*number)) && is_free(*number)
            })
            .ok_or_else(|| DrawError::Exhausted(range.clone()))
    }

    fn touch(&mut self, number: u16, change: i32) {
        let Some((_, queue)) = self
            .ranges
            .iter_mut()
            .find(|(range, _)| range.ports.contains(&number))
        else {
            return;
        };
        let usage = self.usage.entry(number).or_default();
        queue.remove(&(*usage, number));
        self.ticks += 1;
        *usage = PortUse {
            holders: usage.holders.saturating_add_signed(change),
            touched: self.ticks,
        };
        queue.insert((*usage, number));
    }
}

pub fn need_assignment(ports: &[Port]) -> bool {
    ports
        .iter()
        .any(|port| needs_drawing(port) || needs_splitting(port))
}

fn needs_drawing(port: &Port) -> bool {
    port.policy().is_drawn() && port.host_port.is_none()
}

fn needs_splitting(port: &Port) -> bool {
    port.protocol == Some(Protocol::TcpUdp) && port.policy() != PortPolicy::None
}

/// The TCP half stays in place. The UDP halves go last, drawn ports before Static ones.
fn split_protocols(mut ports: Vec<Port>) -> Vec<Port> {
    let mut udp = Vec::new();
    for port in ports.iter_mut().filter(|port| needs_splitting(port)) {
        udp.push(Port {
            name: format!("{}-udp", port.name),
            protocol: Some(Protocol::Udp),
            ..port.clone()
        });
        port.name.push_str("-tcp");
        port.protocol = Some(Protocol::Tcp);
    }
    udp.sort_by_key(|port| !port.policy().is_drawn());
    ports.extend(udp);
    ports
}

#[cfg(test)]
mod tests {
    use super::*;

    fn book(sharing: Sharing) -> PortBook {
        PortBook::new(
            &PortRanges::new(vec!["10-12".parse().unwrap()]).unwrap(),
            sharing,
        )
    }

    fn port(policy: PortPolicy) -> Port {
        Port {
            name: "game".into(),
            range: "default".into(),
            port_policy: Some(policy),
            ..Port::default()
        }
    }

    fn draw(book: &mut PortBook, owner: &str) -> Result<u16, DrawError> {
        Ok(book.assign(
            &Key::new("default", owner),
            &[port(PortPolicy::Dynamic)],
            |_| true,
        )?[0]
            .advertised())
    }

    #[test]
    fn a_port_has_one_holder_and_comes_back_once() {
        let mut book = book(Sharing::Exclusive);
        book.book(
            &Key::new("default", "fixed"),
            &[Port {
                host_port: Some(11),
                ..port(PortPolicy::Static)
            }],
        );
        assert_eq!(
            (draw(&mut book, "a"), draw(&mut book, "b")),
            (Ok(10), Ok(12))
        );
        assert!(matches!(draw(&mut book, "c"), Err(DrawError::Exhausted(_))));

        book.book(&Key::new("default", "a"), &[]);
        assert_eq!(draw(&mut book, "c"), Ok(10));
        book.book(&Key::new("default", "a"), &[]);
        assert!(draw(&mut book, "d").is_err());
    }

    #[test]
    fn a_cluster_reuses_numbers_evenly() {
        let mut book = book(Sharing::AcrossNodes);
        let drawn = ["a", "b", "c", "d", "e"].map(|owner| draw(&mut book, owner).unwrap());
        assert_eq!(drawn, [10, 11, 12, 10, 11]);
    }

    #[test]
    fn tcpudp_splits_and_a_vetoed_number_is_skipped() {
        let both = Port {
            protocol: Some(Protocol::TcpUdp),
            ..port(PortPolicy::Passthrough)
        };
        let ports = book(Sharing::Exclusive)
            .assign(&Key::default(), &[both, port(PortPolicy::Dynamic)], |n| {
                n != 10
            })
            .unwrap();
        let summary: Vec<_> = ports
            .iter()
            .map(|port| (port.name.as_str(), port.host_port, port.container_port))
            .collect();
        assert_eq!(
            summary,
            [
                ("game-tcp", Some(11), Some(11)),
                ("game", Some(12), None),
                ("game-udp", Some(11), Some(11))
            ]
        );
        assert!(!need_assignment(&ports));
    }

    #[test]
    fn bad_ranges_are_refused() {
        for text in ["7000", "0-5", "9-8", "1-70000", "=1-2"] {
            assert_eq!(text.parse::<PortRange>(), Err(RangeError::Syntax), "{text}");
        }
        assert!(PortRanges::new(vec!["voice=8000-8100".parse().unwrap()]).is_err());
    }
}
