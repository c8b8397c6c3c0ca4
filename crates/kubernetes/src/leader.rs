//! A standby's connection to the leader.

use std::{net::SocketAddr, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use fleetyard_client::Api;
use fleetyard_gateway::Leader;
use fleetyard_tls::PeerIdentity;
use parking_lot::Mutex;

const CONNECT_LIMIT: Duration = Duration::from_secs(1);

/// Keeps its connection for as long as the leader's address and this replica's certificate stay the same.
#[derive(Default)]
pub struct LeaderConnection(Mutex<Option<(PeerIdentity, Leader)>>);

impl LeaderConnection {
    pub fn to(&self, address: SocketAddr, identity: PeerIdentity) -> Option<Leader> {
        let mut kept = self.0.lock();
        if kept
            .as_ref()
            .is_none_or(|(used, leader)| *used != identity || leader.address != address)
        {
            *kept = connect(address, &identity).map(|api| (identity, Leader { address, api }));
        }
        kept.as_ref().map(|(_, leader)| leader.clone())
    }
}

fn connect(address: SocketAddr, identity: &PeerIdentity) -> Option<Api> {
    let mut config = kube::Config::new(format!("https://{address}").parse().ok()?);
    config.root_cert = Some(
        fleetyard_tls::certificates(identity.authority.as_bytes())
            .iter()
            .map(|der| der.to_vec())
            .collect(),
    );
    config.tls_server_name = Some(PeerIdentity::NAME.into());
    config.connect_timeout = Some(CONNECT_LIMIT);
    config.auth_info.client_certificate_data = Some(STANDARD.encode(&identity.own.certificate));
    config.auth_info.client_key_data = Some(STANDARD.encode(&identity.own.key).into());
    Api::connect(config)
        .inspect_err(|error| tracing::error!("cannot call the leader: {error}"))
        .ok()
}
