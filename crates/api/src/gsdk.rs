//! What the controller, the runtimes and the sidecar must agree on about a game that uses PlayFab's GSDK.

use std::{net::IpAddr, time::Duration};

use k8s_openapi::api::core::v1::NodeAddress;

use crate::{
    GameServer, Meta, names,
    options::{self, SdkKind},
};

/// The environment variable that tells the game where its configuration is.
pub const CONFIG_VARIABLE: &str = "GSDK_CONFIG_FILE";

/// These paths lie within the folder that the game and its sidecar share.
pub const CONFIG_FILE: &str = "Config/gsdkConfig.json";
pub const LOG_FOLDER: &str = "GameLogs/";

/// How long a game has to hear `Terminate` and leave by itself, before it gets SIGTERM.
pub const NOTICE: Duration = Duration::from_secs(5);

impl GameServer {
    pub fn is_of_a_build(&self) -> bool {
        self.annotation(names::BUILD_PORTS).is_some()
    }

    /// Whether a heartbeat is on record.
    pub fn has_been_heard(&self) -> bool {
        [names::INITIALIZING_SINCE, names::STANDING_BY_SINCE]
            .iter()
            .any(|key| self.annotation(key).is_some())
    }

    /// How long the game may take to send its first heartbeat, if that is limited.
    pub fn first_heartbeat_timeout(&self) -> Option<Duration> {
        let given = options::FIRST_HEARTBEAT_TIMEOUT.of(&self.metadata);
        (self.sdk() == SdkKind::Gsdk && !self.spec.health.disabled)
            .then(|| given.map_or(Duration::from_mins(1), |it| it.0))
    }
}

/// The node's most public IP address, IPv4 if it has one. PlayFab's clients expect no DNS name, so they get
/// one only from a machine that was given nothing else.
pub fn public_ip(addresses: &[NodeAddress]) -> &str {
    let rank = |entry: &NodeAddress| {
        let kind = ["ExternalIP", "InternalIP"]
            .iter()
            .position(|kind| *kind == entry.type_)?;
        Some((kind, entry.address.parse::<IpAddr>().ok()?.is_ipv6()))
    };
    let ranked = addresses
        .iter()
        .filter_map(|entry| Some((rank(entry)?, entry)));
    ranked
        .min_by_key(|(rank, _)| *rank)
        .map(|(_, entry)| entry)
        .or(addresses.iter().find(|entry| entry.type_ == "ExternalDNS"))
        .map_or("", |entry| &entry.address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_public_address_is_a_name_only_for_want_of_any_other() {
        let all = [
            ("ExternalDNS", "a.example"),
            ("InternalIP", "10.0.0.1"),
            ("ExternalIP", "2001:db8::1"),
            ("ExternalIP", "192.0.2.1"),
        ]
        .map(|(kind, address)| NodeAddress {
            type_: kind.into(),
            address: address.into(),
        });
        assert_eq!(
            [public_ip(&all), public_ip(&all[..2]), public_ip(&all[..1])],
            ["192.0.2.1", "10.0.0.1", "a.example"]
        );
    }
}
