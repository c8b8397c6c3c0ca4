//! A certificate that others have signed, for browsers and backends that know nothing of our authority.

use std::{net::IpAddr, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use rustls::{
    client::verify_server_name,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject},
    server::ParsedCertificate,
    sign::CertifiedKey,
};
use x509_parser::{extensions::GeneralName, parse_x509_certificate, time::ASN1Time};

use crate::provider;

/// Whatever renews a certificate has had many chances by the time that so little is left.
const LAST_PART_OF_LIFE: i32 = 5;
const LONGEST_NOTICE: SignedDuration = SignedDuration::from_hours(14 * 24);
const MOST_LISTED: usize = 5;

/// Why a certificate cannot be served. Each sentence follows the certificate's name.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Unusable {
    #[error("it holds no certificate in PEM, which begins with -----BEGIN CERTIFICATE-----")]
    NoCertificate,
    #[error("its key is not in PEM, or has a passphrase; `openssl pkey` mends either")]
    NoKey,
    #[error("its key is not RSA of 2048 to 4096 bits, ECDSA on P-256 or P-384, or Ed25519")]
    UnknownKey,
    #[error(
        "its key belongs to another certificate; the server's own must come first in the chain"
    )]
    OtherKey,
    #[error("it is not valid until {0}")]
    NotYetValid(Timestamp),
    #[error("it expired at {0}")]
    Expired(Timestamp),
    #[error("it does not cover {host}; its subjectAltName has {}", listed(.names))]
    OtherName { host: String, names: Vec<String> },
}

/// A chain, and the key that goes with it.
#[derive(Clone, Debug)]
pub struct PublicCertificate {
    pub(crate) key: Arc<CertifiedKey>,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
}

impl PublicCertificate {
    /// Both are PEM, and may be the same text.
    pub fn read(chain: &[u8], key: &[u8]) -> Result<Self, Unusable> {
        let [chain, key] = [chain, key].map(|bytes| encoding_rs::UTF_8.decode(bytes).0);
        let chain: Vec<_> = CertificateDer::pem_slice_iter(chain.as_bytes())
            .collect::<Result<_, _>>()
            .map_err(|_| Unusable::NoCertificate)?;
        let (not_before, not_after) = chain
            .first()
            .and_then(validity)
            .ok_or(Unusable::NoCertificate)?;
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).map_err(|_| Unusable::NoKey)?;
        let key = CertifiedKey::from_der(chain, key, &provider()).map_err(|error| match error {
            rustls::Error::InconsistentKeys(_) => Unusable::OtherKey,
            rustls::Error::InvalidCertificate(_) => Unusable::NoCertificate,
            _ => Unusable::UnknownKey,
        })?;
        Ok(Self {
            key: key.into(),
            not_before,
            not_after,
        })
    }

    pub fn check_dates(&self, now: Timestamp) -> Result<(), Unusable> {
        if now < self.not_before {
            Err(Unusable::NotYetValid(self.not_before))
        } else if now > self.not_after {
            Err(Unusable::Expired(self.not_after))
        } else {
            Ok(())
        }
    }

    /// `host` is a DNS name or an IP address.
    pub fn check_name(&self, host: &str) -> Result<(), Unusable> {
        let verify = || {
            let own = ParsedCertificate::try_from(self.key.cert.first()?).ok()?;
            verify_server_name(&own, &ServerName::try_from(host).ok()?).ok()
        };
        verify().ok_or_else(|| Unusable::OtherName {
            host: host.into(),
            names: self
                .key
                .cert
                .first()
                .and_then(alternative_names)
                .unwrap_or_default(),
        })
    }

    pub fn lifetime(&self) -> SignedDuration {
        self.not_after.duration_since(self.not_before)
    }

    /// Whether it should have been renewed by now. The chart's alert has the same rule.
    pub fn is_near_its_end(&self, now: Timestamp) -> bool {
        let notice = (self.lifetime() / LAST_PART_OF_LIFE).min(LONGEST_NOTICE);
        self.not_after.duration_since(now) < notice
    }
}

fn listed(names: &[String]) -> String {
    match names {
        [] => "nothing, and browsers ignore the common name".into(),
        [..] if names.len() > MOST_LISTED => names[..MOST_LISTED].join(", ") + " and more",
        _ => names.join(", "),
    }
}

/// They are spelt as for OpenSSL, because an address that is given as a DNS name does not count.
fn alternative_names(certificate: &CertificateDer<'_>) -> Option<Vec<String>> {
    let (_, parsed) = parse_x509_certificate(certificate).ok()?;
    let spell = |name: &GeneralName<'_>| match *name {
        GeneralName::DNSName(name) => Some(format!("DNS:{}", name.escape_default())),
        GeneralName::IPAddress(bytes) => {
            let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
            let address = v4.or(<[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()?;
            Some(format!("IP:{address}"))
        }
        _ => None,
    };
    let names = &parsed.subject_alternative_name().ok()??.value.general_names;
    Some(names.iter().filter_map(spell).collect())
}

fn validity(certificate: &CertificateDer<'_>) -> Option<(Timestamp, Timestamp)> {
    let (_, parsed) = parse_x509_certificate(certificate).ok()?;
    // A certificate that never ends has the last second of the year 9999, which is past jiff's range.
    let time = |time: ASN1Time| Timestamp::from_second(time.timestamp()).unwrap_or(Timestamp::MAX);
    let validity = parsed.validity();
    Some((time(validity.not_before), time(validity.not_after)))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{Authority, Credential, Purpose};

    fn issue(host: &str) -> Credential {
        let authority = Authority::load(&Authority::generate().unwrap()).unwrap();
        let purpose = Purpose::Server(&[host.into()]);
        authority
            .issue("play", purpose, Duration::from_hours(24))
            .unwrap()
    }

    fn read(chain: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Result<PublicCertificate, Unusable> {
        PublicCertificate::read(chain.as_ref(), key.as_ref())
    }

    #[test]
    fn a_pair_is_read_however_it_was_saved() {
        let Credential { certificate, key } = issue("play.example");
        let both = format!("Bag Attributes\n{key}\n{certificate}");
        let from_windows = format!("\u{feff}{}", certificate.replace('\n', "\r\n"));
        let wide: Vec<_> = from_windows
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        for pair in [
            read(&both, &both),
            read(&from_windows, &key),
            read(wide, &key),
            read(certificate.trim(), key.trim()),
        ] {
            assert_eq!(pair.unwrap().check_name("play.example"), Ok(()));
        }
    }

    #[test]
    fn each_mistake_is_named() {
        let (Credential { certificate, key }, other) = (issue("a.example"), issue("b.example"));
        let locked = key.replace("PRIVATE", "ENCRYPTED PRIVATE");
        for (pair, mistake) in [
            (read(&key, &certificate), Unusable::NoCertificate),
            (read(&certificate[..200], &key), Unusable::NoCertificate),
            (read(&certificate, locked), Unusable::NoKey),
            (read(&certificate, &other.key), Unusable::OtherKey),
            (
                read(other.certificate + &certificate, &key),
                Unusable::OtherKey,
            ),
        ] {
            assert_eq!(pair.unwrap_err(), mistake);
        }
    }

    #[test]
    fn names_are_matched_as_a_browser_does() {
        for (name, host, is_covered) in [
            ("*.play.example", "192-0-2-1.play.example", true),
            ("*.play.example", "a.b.play.example", false),
            ("*.play.example", "play.example", false),
            ("192.0.2.1", "192.0.2.1", true),
            ("2001:db8::1", "2001:db8:0::1", true),
            ("localhost", "127.0.0.1", false),
        ] {
            let Credential { certificate, key } = issue(name);
            let outcome = read(certificate, key).unwrap().check_name(host);
            assert_eq!(outcome.is_ok(), is_covered, "{name} {host}");
        }
    }

    #[test]
    fn the_end_is_near_in_proportion_to_the_lifetime() {
        let Credential { certificate, key } = issue("a.example");
        let day = |days: i64| Timestamp::from_second(days * 86_400).unwrap();
        for (lifetime, calm, near) in [(6, 4, 5), (90, 75, 77), (365, 350, 352)] {
            let own = PublicCertificate {
                not_before: day(0),
                not_after: day(lifetime),
                ..read(&certificate, &key).unwrap()
            };
            assert!(!own.is_near_its_end(day(calm)) && own.is_near_its_end(day(near)));
            assert_eq!(own.check_dates(day(near)), Ok(()));
            assert!(
                own.check_dates(day(-1)).is_err() && own.check_dates(day(lifetime + 1)).is_err()
            );
        }
    }
}
