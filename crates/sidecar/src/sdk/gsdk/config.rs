//! The folder that a GSDK game shares with its sidecar, and the settings in it.

use std::{
    fs::{self, Permissions},
    io,
    net::SocketAddr,
    os::unix::fs::PermissionsExt,
    path::Path,
};

use fleetyard_api::{
    GameServer, Meta, StringMap,
    build::BuildPort,
    gsdk::{CONFIG_FILE, LOG_FOLDER, public_ip},
    options,
};
use serde_json::{Value, json};

use super::wire::ascii;
use crate::sidecar::Sidecar;

const CERTIFICATE_FOLDER: &str = "GameCertificates";
const SHARED_CONTENT_FOLDER: &str = "GameSharedContent";

/// The shared folder, which has the same path for the game as for the sidecar.
pub struct Folder<'a>(pub &'a Path);

impl Folder<'_> {
    /// The file appears last, and whole. The server must have its address.
    pub fn prepare(
        &self,
        sidecar: &Sidecar,
        endpoint: SocketAddr,
        is_forwarded: bool,
    ) -> io::Result<()> {
        let file = self.0.join(CONFIG_FILE);
        // The game may run as any user. What holds this folder keeps the others out.
        for (folder, mode) in [
            ("Config", 0o755),
            (LOG_FOLDER, 0o777),
            (CERTIFICATE_FOLDER, 0o777),
            (SHARED_CONTENT_FOLDER, 0o777),
        ] {
            fs::create_dir_all(self.0.join(folder))?;
            fs::set_permissions(self.0.join(folder), Permissions::from_mode(mode))?;
        }
        let partial = file.with_extension("new");
        fs::write(
            &partial,
            ascii(&self.settings(sidecar, endpoint, is_forwarded)),
        )?;
        fs::set_permissions(&partial, Permissions::from_mode(0o644))?;
        fs::rename(partial, file)
    }

    /// Where the game was told to send its heartbeats, once the folder is prepared.
    pub fn endpoint(&self) -> Option<SocketAddr> {
        let settings: Value =
            serde_json::from_slice(&fs::read(self.0.join(CONFIG_FILE)).ok()?).ok()?;
        settings["heartbeatEndpoint"].as_str()?.parse().ok()
    }

    fn settings(&self, sidecar: &Sidecar, endpoint: SocketAddr, is_forwarded: bool) -> Value {
        let server = sidecar.server();
        let domain = if server.has_tls() {
            &server.status.address
        } else {
            "NOT_APPLICABLE"
        };
        let (ports, path) = (ports(sidecar, &server, is_forwarded), |folder: &str| {
            self.0.join(folder).display().to_string()
        });
        let listening: StringMap = ports
            .iter()
            .map(|(name, inside, _)| (name.clone(), inside.to_string()))
            .collect();
        let ports = ports.iter().map(|(name, inside, outside)| json!({"name": name, "serverListeningPort": inside, "clientConnectionPort": outside}));
        let mut connection = json!({"gamePortsConfiguration": ports.collect::<Value>()});
        let mut settings = json!({
            "heartbeatEndpoint": endpoint.to_string(),
            "sessionHostId": server.name(),
            "vmId": server.status.node_name,
            "logFolder": path(LOG_FOLDER),
            "certificateFolder": path(CERTIFICATE_FOLDER),
            "sharedContentFolder": path(SHARED_CONTENT_FOLDER),
            "buildMetadata": options::BUILD_METADATA.of(&server.metadata).unwrap_or_default(),
            "gamePorts": listening,
            "serverInstanceNumber": 0,
            "fullyQualifiedDomainName": domain,
        });
        // Each of these is the only one that some client reads.
        let address = public_ip(server.status.addresses.as_deref().unwrap_or_default());
        for spelling in ["publicIpV4Address", "publicIpV4Adress", "IpV4Address"] {
            (settings[spelling], connection[spelling]) = (address.into(), address.into());
        }
        settings["gameServerConnectionInfo"] = connection;
        settings
    }
}

/// Each exposed port's name, the number to listen on, and the one that players connect to.
fn ports(sidecar: &Sidecar, server: &GameServer, is_forwarded: bool) -> Vec<(String, u16, u16)> {
    let of_build = server
        .metadata
        .annotations
        .as_ref()
        .and_then(BuildPort::all);
    let pairs: Vec<_> = match of_build {
        Some(declared) => {
            let drawn = server.status.ports.as_deref().unwrap_or_default();
            declared
                .iter()
                .map(|port| (port.name.clone(), port.numbers(drawn)))
                .collect()
        }
        None => server
            .spec
            .ports
            .iter()
            .map(|port| {
                (
                    port.name.clone(),
                    (port.container_port.unwrap_or(0), port.advertised()),
                )
            })
            .collect(),
    };
    let exposed = pairs.into_iter().filter(|(_, (_, outside))| *outside != 0);
    exposed
        .map(|(name, (inside, outside))| {
            let usual = if is_forwarded { inside } else { outside };
            let listening = sidecar.private_port(&name).unwrap_or(usual);
            (name, listening, outside)
        })
        .collect()
}
