//! The certificate that a door shows, which follows its files.

use std::{fs, io, path::PathBuf, sync::Arc, time::Duration};

use fleetyard_tls::{PublicCertificate, ServerCertificate, acceptor_for_players};
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_rustls::TlsAcceptor;

/// The files are read when a player comes, so an idle server never wakes for them. They are read no more often than this.
const READ_INTERVAL: Duration = Duration::from_secs(1);

/// Both hold PEM, and may be one file.
pub struct CertificateFiles {
    pub chain: PathBuf,
    pub key: PathBuf,
}

pub struct Certificate {
    files: CertificateFiles,
    shown: Arc<ServerCertificate>,
    acceptor: TlsAcceptor,
    read_at: Mutex<Instant>,
}

impl Certificate {
    pub fn open(files: CertificateFiles) -> io::Result<Self> {
        let shown = Arc::new(ServerCertificate::default());
        let first = files.read().map_err(|error| {
            io::Error::other(format!("its sidecar cannot use the certificate: {error}"))
        })?;
        shown.replace_with_public(&first);
        Ok(Self {
            acceptor: acceptor_for_players(shown.clone()).map_err(io::Error::other)?,
            files,
            shown,
            read_at: Instant::now().into(),
        })
    }

    /// If the files have been spoilt, the last good certificate stays.
    pub fn acceptor(&self) -> &TlsAcceptor {
        let mut read_at = self.read_at.lock();
        if read_at.elapsed() >= READ_INTERVAL {
            *read_at = Instant::now();
            if let Ok(latest) = self.files.read() {
                self.shown.replace_with_public(&latest);
            }
        }
        &self.acceptor
    }
}

impl CertificateFiles {
    fn read(&self) -> io::Result<PublicCertificate> {
        PublicCertificate::read(&fs::read(&self.chain)?, &fs::read(&self.key)?)
            .map_err(io::Error::other)
    }
}
