//! The way to a game's loopback, which for a container on one machine is not the sidecar's own.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    os::fd::OwnedFd,
    sync::Arc,
};

use futures::future::BoxFuture;
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with, sockopt};
use tokio::net::{TcpSocket, TcpStream, UdpSocket};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SocketKind {
    Tcp,
    Tcp6,
    Udp,
}

impl SocketKind {
    /// Each is at the position of its own number.
    pub const ALL: [Self; 3] = [Self::Tcp, Self::Tcp6, Self::Udp];

    /// Makes one in the network of this process.
    pub fn make(self) -> io::Result<OwnedFd> {
        let (family, kind) = self.parameters();
        Ok(socket_with(
            family,
            kind,
            SocketFlags::NONBLOCK | SocketFlags::CLOEXEC,
            None,
        )?)
    }

    pub fn is_that_of(self, socket: &OwnedFd) -> io::Result<bool> {
        Ok((
            sockopt::socket_domain(socket)?,
            sockopt::socket_type(socket)?,
        ) == self.parameters())
    }

    fn parameters(self) -> (AddressFamily, SocketType) {
        match self {
            Self::Tcp => (AddressFamily::INET, SocketType::STREAM),
            Self::Tcp6 => (AddressFamily::INET6, SocketType::STREAM),
            Self::Udp => (AddressFamily::INET, SocketType::DGRAM),
        }
    }
}

/// Makes sockets in another network.
pub trait SocketSource: Send + Sync {
    fn socket(&self, kind: SocketKind) -> BoxFuture<'_, io::Result<OwnedFd>>;
}

/// By default the game has the sidecar's own network.
#[derive(Clone, Default)]
pub struct GameNetwork(Option<Arc<dyn SocketSource>>);

impl GameNetwork {
    pub fn through(source: Arc<dyn SocketSource>) -> Self {
        Self(Some(source))
    }

    /// To some games `localhost` is the one address, and to some the other.
    pub(crate) async fn connect(&self, port: u16) -> io::Result<TcpStream> {
        let dial = async |kind, address: SocketAddr| {
            TcpSocket::from_std_stream(self.socket(kind).await?.into())
                .connect(address)
                .await
        };
        match dial(SocketKind::Tcp, (Ipv4Addr::LOCALHOST, port).into()).await {
            Err(_) => dial(SocketKind::Tcp6, (Ipv6Addr::LOCALHOST, port).into()).await,
            connected => connected,
        }
    }

    /// Returns a socket that hears only from that port.
    pub(crate) async fn connect_udp(&self, port: u16) -> io::Result<UdpSocket> {
        let socket = UdpSocket::from_std(self.socket(SocketKind::Udp).await?.into())?;
        socket.connect((Ipv4Addr::LOCALHOST, port)).await?;
        Ok(socket)
    }

    async fn socket(&self, kind: SocketKind) -> io::Result<OwnedFd> {
        match &self.0 {
            Some(source) => source.socket(kind).await,
            None => kind.make(),
        }
    }
}
