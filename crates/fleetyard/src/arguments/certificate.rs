//! The flags of `up` that say where the certificate for players comes from.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use fleetyard_host::Address;
use fleetyard_machine::{AcmeSettings, CertificateSource, LETS_ENCRYPT};
use serde::{Deserialize, Serialize};

const NONE: &str = "none";

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct CertificateArguments {
    /// A certificate for --address, with its chain, for games' TLS ports. `none` forgets it
    #[arg(long, value_name = "FILE", value_parser = file_or_none, conflicts_with = "acme_email")]
    tls_cert: Option<PathBuf>,
    /// Its private key. Both are read again when they change
    #[arg(long, value_name = "FILE", value_parser = file_or_none, requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Get and renew that certificate from Let's Encrypt, and agree to its terms. `none` forgets it
    #[arg(long, value_name = "EMAIL", value_parser = email_or_none)]
    acme_email: Option<String>,
    /// The directory of another ACME authority. `none` goes back to Let's Encrypt
    #[arg(long, value_name = "URL", value_parser = directory_or_none)]
    acme_directory: Option<String>,
    /// The authorities of that directory's own certificate, if not the public ones. `none` goes back to those
    #[arg(long, value_name = "FILE", value_parser = file_or_none)]
    acme_ca_file: Option<PathBuf>,
    /// Where the authority's requests for port 80 arrive [default: 80]
    #[arg(long, value_name = "N")]
    acme_port: Option<u16>,
}

impl CertificateArguments {
    /// The remembered flags that these take the place of. A certificate has one source.
    pub fn displaced(&self) -> &'static [&'static str] {
        match (&self.tls_cert, &self.acme_email) {
            (Some(_), _) => &["tls-key", "acme-email"],
            (None, Some(email)) if email != NONE => &["tls-cert", "tls-key"],
            _ => &[],
        }
    }

    pub fn source(&self, address: &Address) -> Result<Option<CertificateSource>> {
        if let Some(chain) = given_file(&self.tls_cert) {
            let key = given_file(&self.tls_key).context("--tls-cert needs --tls-key")?;
            let (chain, key) = (chain.into(), key.into());
            return Ok(Some(CertificateSource::Files { chain, key }));
        }
        let given = |text: &Option<String>| text.clone().filter(|text| text != NONE);
        let Some(email) = given(&self.acme_email) else {
            return Ok(None);
        };
        let directory = given(&self.acme_directory);
        ensure!(
            directory.is_some() || !address.is_loopback(),
            "Let's Encrypt cannot certify {address}; give the --address that players reach"
        );
        Ok(Some(CertificateSource::Acme(AcmeSettings {
            email,
            directory: directory.unwrap_or(LETS_ENCRYPT.into()),
            authorities: read_given(&self.acme_ca_file, "--acme-ca-file")?,
            port: self.acme_port.unwrap_or(80),
        })))
    }
}

/// A path is remembered as an absolute one, so the word `none` cannot be taken for one.
pub fn file_or_none(text: &str) -> io::Result<PathBuf> {
    if text == NONE {
        Ok(text.into())
    } else {
        std::path::absolute(text)
    }
}

fn given_file(path: &Option<PathBuf>) -> Option<&Path> {
    path.as_deref().filter(|path| path.is_absolute())
}

/// Reads the file that `flag` has named, if it has.
pub fn read_given(path: &Option<PathBuf>, flag: &str) -> Result<Option<Vec<u8>>> {
    let read = |path: &Path| {
        fs::read(path).with_context(|| format!("cannot read {} (see {flag})", path.display()))
    };
    given_file(path).map(read).transpose()
}

fn email_or_none(text: &str) -> Result<String> {
    let is_email = text.contains('@') && !text.contains([' ', ',', ':']);
    ensure!(
        is_email || text == NONE,
        "expected one address, such as ops@example.com"
    );
    Ok(text.into())
}

fn directory_or_none(text: &str) -> Result<String> {
    let is_url = text
        .parse::<http::Uri>()
        .is_ok_and(|url| url.scheme_str() == Some("https"));
    ensure!(
        is_url || text == NONE,
        "expected a URL that starts with https://"
    );
    Ok(text.into())
}
