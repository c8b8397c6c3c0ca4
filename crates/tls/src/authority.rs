//! A certificate authority of our own.

use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType,
    ExtendedKeyUsagePurpose::{ClientAuth, ServerAuth},
    IsCa, Issuer, KeyPair, KeyUsagePurpose,
};

use crate::TlsError;

const AUTHORITY_LIFETIME: Duration = Duration::from_hours(20 * 365 * 24);

/// A certificate and its private key, as PEM.
#[derive(Clone, PartialEq)]
pub struct Credential {
    pub certificate: String,
    pub key: String,
}

/// What a replica needs in order to call another.
#[derive(Clone, PartialEq)]
pub struct PeerIdentity {
    pub own: Credential,
    /// The authority's certificate, as PEM.
    pub authority: String,
}

impl PeerIdentity {
    /// The common name and the host name of every replica.
    pub const NAME: &str = "fleetyard-replica";
}

pub enum Purpose<'a> {
    Client,
    /// A server answers to these DNS names and IP addresses.
    Server(&'a [String]),
    /// A replica uses one certificate for both ends of its connections to other replicas.
    Peer(&'a [String]),
}

pub struct Authority(Issuer<'static, KeyPair>);

impl Authority {
    /// A new authority's own credential.
    pub fn generate() -> Result<Credential, TlsError> {
        // OpenSSL takes a certificate for self-signed if its name is its issuer's, and confuses
        // authorities that share one.
        let name = format!("Fleetyard authority {:08x}", fastrand::u32(..));
        let mut params = params(&name, &[], AUTHORITY_LIFETIME)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages.push(KeyUsagePurpose::KeyCertSign);
        let key = KeyPair::generate()?;
        Ok(Credential {
            certificate: params.self_signed(&key)?.pem(),
            key: key.serialize_pem(),
        })
    }

    pub fn load(credential: &Credential) -> Result<Self, TlsError> {
        Ok(Self(Issuer::from_ca_cert_pem(
            &credential.certificate,
            KeyPair::from_pem(&credential.key)?,
        )?))
    }

    pub fn issue(
        &self,
        name: &str,
        purpose: Purpose<'_>,
        lifetime: Duration,
    ) -> Result<Credential, TlsError> {
        let (hosts, usages) = match purpose {
            Purpose::Client => (&[][..], vec![ClientAuth]),
            Purpose::Server(hosts) => (hosts, vec![ServerAuth]),
            Purpose::Peer(hosts) => (hosts, vec![ClientAuth, ServerAuth]),
        };
        let mut params = params(name, hosts, lifetime)?;
        params.extended_key_usages = usages;
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        Ok(Credential {
            certificate: params.signed_by(&key, &self.0)?.pem(),
            key: key.serialize_pem(),
        })
    }
}

fn params(name: &str, hosts: &[String], lifetime: Duration) -> Result<CertificateParams, TlsError> {
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    params.key_usages.push(KeyUsagePurpose::DigitalSignature);
    // A clock that is set back must lock nobody out.
    params.not_before = SystemTime::UNIX_EPOCH.into();
    params.not_after = (SystemTime::now() + lifetime).into();
    Ok(params)
}
