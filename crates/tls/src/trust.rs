//! Whether a client's certificate is one of ours, and whose it is.

use std::sync::Arc;

use rustls::{
    RootCertStore,
    pki_types::{CertificateDer, UnixTime, pem::PemObject},
    server::{WebPkiClientVerifier, danger::ClientCertVerifier},
};

use crate::provider;

/// What a client presented, its own certificate first. It has proved that it holds that key.
pub type Chain = [CertificateDer<'static>];

/// The certificates in `pem`. Anything else in it is skipped.
pub fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).flatten().collect()
}

/// When the first certificate in `pem` ends, in seconds since 1970.
pub fn expiry(pem: &[u8]) -> Option<i64> {
    Some(
        x509_parser::parse_x509_certificate(certificates(pem).first()?)
            .ok()?
            .1
            .validity()
            .not_after
            .timestamp(),
    )
}

/// Many peers present a self-signed authority as their own certificate, which webpki would refuse.
pub(crate) fn is_listed(listed: &Chain, own: &CertificateDer<'_>) -> bool {
    let is_current = || {
        x509_parser::parse_x509_certificate(own)
            .is_ok_and(|(_, parsed)| parsed.validity().is_valid())
    };
    listed.iter().any(|known| known == own) && is_current()
}

/// Trusts nobody by default.
#[derive(Clone, Default)]
pub struct Trust {
    listed: Vec<CertificateDer<'static>>,
    verifier: Option<Arc<dyn ClientCertVerifier>>,
}

impl Trust {
    /// Trusts the certificates in `pem`, and those that they have signed.
    pub fn new(pem: &[u8]) -> Self {
        let listed = certificates(pem);
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(listed.iter().cloned());
        Self {
            listed,
            verifier: WebPkiClientVerifier::builder_with_provider(roots.into(), provider())
                .build()
                .ok(),
        }
    }

    /// The client's common name, if it is trusted.
    pub fn identify(&self, chain: &Chain) -> Option<String> {
        let (own, intermediates) = chain.split_first()?;
        let (_, parsed) = x509_parser::parse_x509_certificate(own).ok()?;
        if !is_listed(&self.listed, own) {
            self.verifier
                .as_ref()?
                .verify_client_cert(own, intermediates, UnixTime::now())
                .ok()?;
        }
        let name = parsed
            .subject()
            .iter_common_name()
            .find_map(|name| name.as_str().ok());
        Some(name.unwrap_or_default().into())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{Authority, Credential, Purpose};

    #[test]
    fn only_our_clients_and_exact_matches_are_trusted() {
        let (ours, theirs) = (
            Authority::generate().unwrap(),
            Authority::generate().unwrap(),
        );
        let issue = |by, purpose| {
            Authority::load(by)
                .unwrap()
                .issue("ann", purpose, Duration::from_secs(600))
                .unwrap()
        };
        let identify = |client: &Credential| {
            let chain = [CertificateDer::from_pem_slice(client.certificate.as_bytes()).unwrap()];
            Trust::new(ours.certificate.as_bytes()).identify(&chain)
        };
        assert_eq!(
            identify(&issue(&ours, Purpose::Client)).as_deref(),
            Some("ann")
        );
        assert!(identify(&ours).is_some());
        assert_eq!(identify(&issue(&ours, Purpose::Server(&[]))), None);
        assert_eq!(identify(&issue(&theirs, Purpose::Client)), None);
        assert_eq!(Trust::default().identify(&[]), None);
    }
}
