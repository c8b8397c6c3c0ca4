//! How games are run on this machine.

use std::{net::IpAddr, ops::RangeInclusive, path::PathBuf};

use fleetyard_api::GameServer;

use crate::{Confinement, Programs, Resources, User};

pub struct Settings {
    /// What games must not see.
    pub data_dir: PathBuf,
    /// Holds a directory for each server.
    pub directory: PathBuf,
    pub api_socket: PathBuf,
    /// Makes the credential of one server's sidecar.
    pub issue_token: Box<dyn Fn(&GameServer) -> String + Send + Sync>,
    pub programs: Programs,
    pub address: IpAddr,
    pub game_user: Option<User>,
    pub confinement: Confinement,
    pub allocatable: Resources,
    pub game_ports: Vec<RangeInclusive<u16>>,
}
