//! The certificate that players and the public port are shown.
//!
//! Whatever its source, the last good one is kept in one file of the data directory, which is replaced whole.
//! Sidecars read only that, so they never meet half of a renewal.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use fleetyard_host::{Address, shares_its_folder};
use fleetyard_tls::{PublicCertificate, ServerCertificate, Unusable};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::sleep;

use crate::{
    acme::{Acme, AcmeSettings},
    data_dir::{DataDir, write_secret},
};

const INTERVAL: Duration = Duration::from_secs(1);
const NO_SOURCE: &str =
    "tls-ports needs a certificate; give `up` --acme-email, or --tls-cert and --tls-key";

#[derive(Clone)]
pub enum CertificateSource {
    Files { chain: PathBuf, key: PathBuf },
    Acme(AcmeSettings),
}

impl CertificateSource {
    /// Fails if the files are of no use, or if games that are confined could not be kept from the key. It passes
    /// if the data directory has a certificate from an earlier run, or if this one is only out of date, so
    /// that Fleetyard still comes back to its matches.
    pub fn check(&self, address: &Address, data_dir: &DataDir, confines_games: bool) -> Result<()> {
        if let Self::Files { chain, key } = self
            && last_good(data_dir, address).is_none()
        {
            read_files(chain, key, address)?;
            if let Some(advice) = self.advice(data_dir).filter(|_| confines_games) {
                bail!(advice);
            }
        }
        Ok(())
    }

    /// Why it gives no certificate now, as far as can be told without asking an authority.
    pub fn trouble(&self, address: &Address, data_dir: &DataDir) -> Option<String> {
        match self {
            Self::Files { chain, key } => {
                let error = read_files(chain, key, address).err()?;
                Some(format!("{error:#}"))
            }
            Self::Acme(settings) => {
                Acme::open(settings.clone(), address.clone(), data_dir).last_failure()
            }
        }
    }

    /// What the operator should change for games to be kept from the key for good, if anything.
    pub fn advice(&self, data_dir: &DataDir) -> Option<String> {
        let key = self.operators_key()?;
        (!key.starts_with(data_dir.path()) && shares_its_folder(&key)).then(|| {
            format!(
                "{} shares its folder with other files, so a game that is a process could read a key that \
                 replaces it; give the certificate and its key a folder of their own",
                key.display()
            )
        })
    }

    pub(crate) fn operators_key(&self) -> Option<PathBuf> {
        match self {
            Self::Files { key, .. } => Some(key.clone()),
            Self::Acme(_) => None,
        }
    }
}

enum Supplier {
    Nobody,
    Files { chain: PathBuf, key: PathBuf },
    Acme(Box<Acme>),
}

pub struct PublicTls {
    pub shown: Arc<ServerCertificate>,
    supplier: Supplier,
    address: Address,
    file: PathBuf,
    current: Mutex<Option<Candidate>>,
    /// Why the supplier has nothing better, as it was last logged.
    trouble: Mutex<Option<String>>,
}

/// A certificate for this machine's address, whatever its dates.
struct Candidate {
    certificate: PublicCertificate,
    pem: String,
}

impl PublicTls {
    pub fn open(source: Option<CertificateSource>, address: Address, data_dir: &DataDir) -> Self {
        let current = source.as_ref().and_then(|_| last_good(data_dir, &address));
        let shown = Arc::new(ServerCertificate::default());
        if let Some(current) = &current {
            shown.replace_with_public(&current.certificate);
        }
        Self {
            supplier: match source {
                None => Supplier::Nobody,
                Some(CertificateSource::Files { chain, key }) => Supplier::Files { chain, key },
                Some(CertificateSource::Acme(settings)) => {
                    Supplier::Acme(Acme::open(settings, address.clone(), data_dir).into())
                }
            },
            shown,
            address,
            file: data_dir.public_certificate(),
            current: current.into(),
            trouble: Mutex::default(),
        }
    }

    pub fn certificate(&self) -> Option<PublicCertificate> {
        Some(self.current.lock().as_ref()?.certificate.clone())
    }

    /// Keeps the certificate current, and reports what [`Self::review`] finds, until dropped.
    pub async fn follow(&self, report: impl Fn(Option<String>)) {
        let review = async {
            loop {
                sleep(INTERVAL).await;
                report(self.review());
            }
        };
        match &self.supplier {
            Supplier::Nobody => std::future::pending().await,
            Supplier::Files { .. } => review.await,
            Supplier::Acme(acme) => tokio::join!(acme.keep_certified(), review).0,
        }
    }

    /// Takes what the supplier has now. Returns why players would not take the certificate, if they would not.
    pub fn review(&self) -> Option<String> {
        let supplied = match &self.supplier {
            Supplier::Nobody => return Some(NO_SOURCE.into()),
            Supplier::Files { chain, key } => {
                read_files(chain, key, &self.address).and_then(|new| {
                    self.adopt(new)
                        .with_context(|| format!("cannot use {}", chain.display()))
                })
            }
            Supplier::Acme(acme) => self.adopt_from(acme),
        };
        let trouble = supplied.err().map(|error| format!("{error:#}"));
        let before = std::mem::replace(&mut *self.trouble.lock(), trouble.clone());
        if let Some(trouble) = trouble.as_ref().filter(|_| trouble != before) {
            tracing::warn!("{trouble}");
        }

        let dates = self
            .certificate()
            .map(|own| own.check_dates(Timestamp::now()));
        match (dates, trouble) {
            (Some(Ok(())), _) => None,
            (_, Some(trouble)) => Some(format!("there is no usable certificate: {trouble}")),
            (_, None) => Some(format!(
                "the certificate for {} is being ordered",
                self.address
            )),
        }
    }

    fn adopt_from(&self, acme: &Acme) -> Result<()> {
        let adopted = acme.issued().map(|pem| {
            self.adopt(Candidate::read(
                pem.as_bytes(),
                pem.as_bytes(),
                &self.address,
            )?)
        });
        acme.last_failure()
            .map_or(Ok(()), |failure| Err(anyhow::Error::msg(failure)))?;
        adopted
            .unwrap_or(Ok(()))
            .context("cannot use the authority's certificate")
    }

    /// A certificate that is out of date never takes the place of another.
    fn adopt(&self, new: Candidate) -> Result<()> {
        let dates = new.certificate.check_dates(Timestamp::now());
        let mut current = self.current.lock();
        if current
            .as_ref()
            .is_none_or(|old| dates.is_ok() && old.pem != new.pem)
        {
            write_secret(&self.file, &new.pem)
                .with_context(|| format!("cannot write {}", self.file.display()))?;
            self.shown.replace_with_public(&new.certificate);
            tracing::info!(
                "the certificate for {} is valid until {}",
                self.address,
                new.certificate.not_after
            );
            *current = Some(new);
        }
        Ok(dates?)
    }
}

impl Candidate {
    fn read(chain: &[u8], key: &[u8], address: &Address) -> Result<Self, Unusable> {
        let certificate = PublicCertificate::read(chain, key)?;
        certificate.check_name(&address.to_string())?;
        let [chain, key] = [chain, key].map(|bytes| encoding_rs::UTF_8.decode(bytes).0);
        // One file may hold both, and its chain must not be sent twice.
        let pem = if chain == key {
            chain.into()
        } else {
            format!("{chain}\n{key}")
        };
        Ok(Self { certificate, pem })
    }
}

fn last_good(data_dir: &DataDir, address: &Address) -> Option<Candidate> {
    let pem = fs::read(data_dir.public_certificate()).ok()?;
    Candidate::read(&pem, &pem, address).ok()
}

fn read_files(chain: &Path, key: &Path, address: &Address) -> Result<Candidate> {
    let read =
        |path: &Path| fs::read(path).with_context(|| format!("cannot read {}", path.display()));
    Candidate::read(&read(chain)?, &read(key)?, address).with_context(|| {
        format!(
            "cannot use {} with the key {}",
            chain.display(),
            key.display()
        )
    })
}
