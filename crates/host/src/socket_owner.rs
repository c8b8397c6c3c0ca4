//! Asks the kernel about the other end of a TCP connection on loopback.

use std::{
    fs, io,
    net::{Ipv4Addr, SocketAddrV4},
};

use rustix::net::{
    AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink, recv, send, socket_with,
};

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const LISTENING: u8 = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Socket {
    /// Zero once every process has closed it.
    pub inode: u64,
    pub uid: u32,
    state: u8,
}

#[derive(Clone, Copy)]
pub enum Lookup {
    /// The kernel is asked for the one socket, which costs it a hash lookup.
    Diagnostics,
    /// A walk over every socket, for a kernel without `inet_diag`.
    Tables,
}

impl Lookup {
    /// The quicker one, if that finds a `listener` that is known to exist.
    pub fn that_finds(listener: SocketAddrV4) -> Self {
        diagnose(listener, SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, 0))
            .map_or(Self::Tables, |_| Self::Diagnostics)
    }

    /// The socket at `caller` that is connected to `callee`.
    pub fn find(self, caller: SocketAddrV4, callee: SocketAddrV4) -> Option<Socket> {
        let found = match self {
            Self::Diagnostics => diagnose(caller, callee).ok(),
            Self::Tables => search_tables(caller, callee),
        };
        // Where there is no connection, the kernel offers a listener on the same port.
        found.filter(|socket| socket.inode != 0 && socket.state != LISTENING)
    }
}

/// The messages are `inet_diag_req_v2` and `inet_diag_msg` of sock_diag(7), each after a netlink header.
fn diagnose(local: SocketAddrV4, remote: SocketAddrV4) -> io::Result<Socket> {
    let header = [
        &72_u32.to_ne_bytes()[..],
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &1_u16.to_ne_bytes(),
        &[0; 8],
    ]
    .concat();
    let (tcp_in_any_state, any_cookie) = ([2, 6, 0, 0, 0xff, 0xff, 0xff, 0xff], [0xff; 8]);
    let ports = [local.port().to_be_bytes(), remote.port().to_be_bytes()].concat();
    let addresses = [
        &local.ip().octets()[..],
        &[0; 12],
        &remote.ip().octets(),
        &[0; 12],
    ]
    .concat();
    let request = [
        &header[..],
        &tcp_in_any_state,
        &ports,
        &addresses,
        &[0; 4],
        &any_cookie,
    ]
    .concat();

    let kernel = socket_with(
        AddressFamily::NETLINK,
        SocketType::DGRAM,
        SocketFlags::CLOEXEC,
        Some(netlink::SOCK_DIAG),
    )?;
    send(&kernel, &request, SendFlags::empty())?;
    let mut reply = [0; 88];
    recv(&kernel, &mut reply, RecvFlags::DONTWAIT)?;
    if reply[4..6] != SOCK_DIAG_BY_FAMILY.to_ne_bytes() {
        return Err(io::ErrorKind::NotFound.into());
    }
    let number =
        |at: usize| u32::from_ne_bytes([reply[at], reply[at + 1], reply[at + 2], reply[at + 3]]);
    Ok(Socket {
        state: reply[17],
        uid: number(80),
        inode: number(84).into(),
    })
}

/// An IPv6 socket's address ends as the IPv4 address that it maps is spelt.
fn search_tables(local: SocketAddrV4, remote: SocketAddrV4) -> Option<Socket> {
    let [local, remote] = [local, remote].map(|end| {
        format!(
            "{:08X}:{:04X}",
            u32::from_ne_bytes(end.ip().octets()),
            end.port()
        )
    });
    let read = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, here, there, state, _, _, _, uid, _, inode, ..]
            if here.ends_with(&local) && there.ends_with(&remote) =>
        {
            Some(Socket {
                inode: inode.parse().ok()?,
                uid: uid.parse().ok()?,
                state: u8::from_str_radix(state, 16).ok()?,
            })
        }
        _ => None,
    };
    ["/proc/net/tcp", "/proc/net/tcp6"]
        .into_iter()
        .find_map(|table| fs::read_to_string(table).ok()?.lines().find_map(read))
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn either_lookup_finds_the_callers_socket_until_it_is_closed() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let callee: SocketAddrV4 = listener.local_addr().unwrap().to_string().parse().unwrap();
        for lookup in [Lookup::that_finds(callee), Lookup::Tables] {
            let client = TcpStream::connect(callee).unwrap();
            let caller = client.local_addr().unwrap().to_string().parse().unwrap();
            let socket = lookup.find(caller, callee).unwrap();
            assert_eq!(socket.inode, rustix::fs::fstat(&client).unwrap().st_ino);
            assert_eq!(socket.uid, rustix::process::geteuid().as_raw());
            drop(client);
            assert_eq!(lookup.find(caller, callee), None);
        }
    }
}
