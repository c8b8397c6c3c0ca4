//! The SDKs that a game can speak. Each is one module, and [`ALL`] lists them.
//!
//! A runtime knows nothing of any one SDK. It gives the game and the sidecar what the [`Sdk`] asks for.

pub mod agones;
mod gsdk;
mod none;

use std::{
    io,
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use axum::Router;
use fleetyard_api::{GameServer, names, options::SdkKind};
use futures::future::LocalBoxFuture;

use crate::sidecar::Sidecar;

pub const ALL: [&dyn Sdk; 3] = [&agones::Agones, &gsdk::Gsdk, &none::NoSdk];

pub fn of(server: &GameServer) -> &'static dyn Sdk {
    ALL.into_iter()
        .find(|sdk| sdk.kind() == server.sdk())
        .unwrap_or(&agones::Agones)
}

/// Returns the variable that tells any game where the routes of its match are.
pub fn url_variable(address: SocketAddr) -> Variable {
    (names::SDK_URL_VARIABLE, format!("http://{address}"))
}

/// The name and the value of a variable of the game's environment.
pub type Variable = (&'static str, String);

pub trait Sdk: Sync {
    fn kind(&self) -> SdkKind;

    /// The ports on which the game expects the sidecar, on its own localhost. 0 stands for any free one.
    /// Where games share a network, each is given free ones instead. The last speaks HTTP, and has the match's routes.
    fn ports(&self, server: &GameServer) -> Vec<u16>;

    /// The variables that hold those ports, in their order. A Pod's sidecar reads them too.
    fn port_variables(&self) -> &'static [&'static str] {
        &[]
    }

    /// What the game must be told, given the `ports` that it got and where it sees the shared `folder`.
    fn variables(&self, _server: &GameServer, ports: &[u16], _folder: &Path) -> Vec<Variable> {
        self.port_variables()
            .iter()
            .copied()
            .zip(ports.iter().map(u16::to_string))
            .collect()
    }

    /// Whether the game reads its settings from a folder that it shares with the sidecar. If so, it must
    /// not start before [`Self::published_addresses`] finds them, and needs no fixed port.
    fn shares_folder(&self) -> bool {
        false
    }

    /// Where the settings in the shared folder tell the game to call, once they are written.
    fn published_addresses(&self, _folder: &Path) -> Option<Vec<SocketAddr>> {
        None
    }

    /// How long a game that has failed is left to hear of that and exit by itself.
    fn notice(&self) -> Duration {
        Duration::ZERO
    }

    /// Makes all that the game needs ready. If a folder is shared, the server has its address by now.
    fn open<'a>(&self, sidecar: &'a Sidecar, game: Game<'a>) -> io::Result<Service<'a>>;
}

/// What a runtime knows of the game.
pub struct Game<'a> {
    /// Where it reaches the sidecar, in the order of [`Sdk::ports`].
    pub addresses: Vec<SocketAddr>,
    /// The shared folder has this path for both of them.
    pub folder: &'a Path,
    /// Whether it listens on its container ports rather than on its host ports.
    pub is_forwarded: bool,
    /// Resolves to `/proc/net` as the game sees it, once that can be read.
    pub socket_tables: LocalBoxFuture<'a, PathBuf>,
    /// Resolves once the game has run for its `initialDelaySeconds`.
    pub warmed_up: LocalBoxFuture<'a, ()>,
}

pub struct Service<'a> {
    /// These are to be served on [`Game::addresses`], in their order.
    pub routes: Vec<Router>,
    /// Watches over the game. If that fails, this queues Unhealthy and resolves to the reason.
    pub failure: LocalBoxFuture<'a, String>,
}
