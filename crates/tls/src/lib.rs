//! Making certificates, deciding whom to trust, and serving HTTP with both replaceable while running.
//!
//! Internal to Fleetyard.

mod authority;
mod bodies;
mod client;
mod connections;
mod http;
mod public;
mod server;
mod trust;

pub use authority::{Authority, Credential, PeerIdentity, Purpose};
pub use client::{Dialer, client_config};
pub use connections::raise_descriptor_limit;
pub use http::{listen, serve_plain};
pub use public::{PublicCertificate, Unusable};
pub use server::{ServerCertificate, acceptor_for_players, serve, serve_public};
pub use trust::{Chain, Trust, certificates, expiry};

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("cannot make a certificate")]
    Issue(#[from] rcgen::Error),
    #[error("cannot read the PEM data")]
    Pem(#[from] rustls::pki_types::pem::Error),
    #[error("the certificate or key is unusable")]
    Unusable(#[from] rustls::Error),
}

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but it is what kube links"
)]
fn provider() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}
