//! Where a game listens and who is connected to it, from the kernel's tables.
//!
//! A probe would not do: a UDP port does not answer one, and a game may take a TCP connection for a player.

use std::{fs, net::IpAddr, path::Path};

use fleetyard_api::Protocol;

/// The tables spell the states like this. A UDP socket that is not connected counts as closed.
const TCP_LISTENING: &str = "0A";
const TCP_ESTABLISHED: &str = "01";
const UDP_UNCONNECTED: &str = "07";

/// Returns the addresses at which sockets take players on `port`. `tables` is a `/proc/net`.
pub fn listeners(tables: &Path, port: u16, protocol: Protocol) -> Vec<IpAddr> {
    if protocol == Protocol::Tcp {
        sockets(tables, ["tcp", "tcp6"], port, TCP_LISTENING)
    } else {
        sockets(tables, ["udp", "udp6"], port, UDP_UNCONNECTED)
    }
}

/// How many TCP connections there are to `port`.
pub fn connections(tables: &Path, port: u16) -> usize {
    sockets(tables, ["tcp", "tcp6"], port, TCP_ESTABLISHED).len()
}

fn sockets(tables: &Path, names: [&str; 2], port: u16, state: &str) -> Vec<IpAddr> {
    let ending = format!(":{port:04X}");
    let listener = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, _, found, ..] if found == state => address(local.strip_suffix(&ending)?),
        _ => None,
    };
    names
        .iter()
        .filter_map(|name| fs::read_to_string(tables.join(name)).ok())
        .flat_map(|table| table.lines().filter_map(listener).collect::<Vec<_>>())
        .collect()
}

/// An address is spelt as words of 32 bits, each in the machine's own byte order.
fn address(hex: &str) -> Option<IpAddr> {
    let word = |index: usize| {
        let digits = hex.get(8 * index..8 * (index + 1))?;
        Some(u32::from_str_radix(digits, 16).ok()?.to_ne_bytes())
    };
    if hex.len() == 8 {
        return Some(word(0)?.into());
    }
    let bytes: [u8; 16] = [word(0)?, word(1)?, word(2)?, word(3)?]
        .concat()
        .try_into()
        .ok()?;
    Some(IpAddr::from(bytes).to_canonical())
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream, UdpSocket};

    use super::*;

    #[test]
    fn only_a_socket_that_takes_players_counts() {
        let found = |port, protocol| listeners(Path::new("/proc/net"), port, protocol);
        let own: IpAddr = "127.0.0.7".parse().unwrap();
        let (udp, tcp) = (
            UdpSocket::bind((own, 0)).unwrap(),
            TcpListener::bind((own, 0)).unwrap(),
        );
        let caller = TcpStream::connect(tcp.local_addr().unwrap()).unwrap();
        let caller = caller.local_addr().unwrap();
        assert!(found(udp.local_addr().unwrap().port(), Protocol::Udp).contains(&own));
        assert!(found(tcp.local_addr().unwrap().port(), Protocol::Tcp).contains(&own));
        assert!(!found(caller.port(), Protocol::Tcp).contains(&caller.ip()));
        udp.connect("127.0.0.1:1").unwrap();
        assert!(!found(udp.local_addr().unwrap().port(), Protocol::Udp).contains(&own));
    }

    #[test]
    #[cfg(target_endian = "little")]
    fn loopback_is_known_in_each_of_its_spellings() {
        for (hex, expected) in [
            ("0100007F", "127.0.0.1"),
            ("00000000000000000000000001000000", "::1"),
            ("0000000000000000FFFF00000100007F", "127.0.0.1"),
            ("00000000000000000000000000000000", "::"),
        ] {
            assert_eq!(address(hex), expected.parse().ok());
        }
    }
}
