//! Where players find this machine.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr},
    str::FromStr,
};

use fleetyard_api::syntax::is_dns_name;

#[derive(Clone, Debug, PartialEq)]
pub enum Address {
    Ip(IpAddr),
    Name(String),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum AddressError {
    #[error("players cannot connect to it; give the machine's own address")]
    Unspecified,
    #[error(
        "expected an IP address, or a DNS name such as play.example.com, with no scheme or port"
    )]
    Syntax,
}

impl Address {
    /// The address that ports are opened on, if only this machine is to reach them.
    pub fn loopback(&self) -> Option<IpAddr> {
        match self {
            Self::Ip(ip) => ip.is_loopback().then_some(*ip),
            Self::Name(name) => (name == "localhost" || name.ends_with(".localhost"))
                .then_some(Ipv4Addr::LOCALHOST.into()),
        }
    }

    pub fn is_loopback(&self) -> bool {
        self.loopback().is_some()
    }
}

impl Default for Address {
    fn default() -> Self {
        Self::Ip(Ipv4Addr::LOCALHOST.into())
    }
}

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let name = text.trim_end_matches('.').to_ascii_lowercase();
        // No top-level domain is a number, so such a name is a mistyped address.
        let ends_in_number = name
            .rsplit('.')
            .take(1)
            .any(|last| last.parse::<u64>().is_ok());
        match text.parse::<IpAddr>() {
            Ok(ip) if ip.is_unspecified() => Err(AddressError::Unspecified),
            Ok(ip) => Ok(Self::Ip(ip)),
            Err(_) if is_dns_name(&name) && !ends_in_number => Ok(Self::Name(name)),
            Err(_) => Err(AddressError::Syntax),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ip(ip) => ip.fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistyped_address_is_not_taken_for_a_name() {
        assert_eq!(
            "Play.Example.".parse(),
            Ok(Address::Name("play.example".into()))
        );
        for text in [
            "192.0.2.256",
            "192.0.2",
            "wss://play.example",
            "play.example:443",
            "",
        ] {
            assert_eq!(text.parse::<Address>(), Err(AddressError::Syntax), "{text}");
        }
    }
}
