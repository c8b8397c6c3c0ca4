//! The client's end of TLS.

use std::{io, sync::Arc};

use rustls::{
    ClientConfig, ConfigBuilder, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WantsClientCert, WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
};
use tokio::net::TcpStream;
use tokio_rustls::{TlsConnector, client::TlsStream};

use crate::{Credential, TlsError, certificates, provider, trust::is_listed};

#[derive(Clone)]
pub struct Dialer(TlsConnector);

impl Dialer {
    /// Calls over HTTP/2 with a client certificate, as one allocator does another.
    pub fn new(own: &Credential, authorities: &[u8]) -> Result<Self, TlsError> {
        let mut config = trusting(authorities)?.with_client_auth_cert(
            certificates(own.certificate.as_bytes()),
            PrivateKeyDer::from_pem_slice(own.key.as_bytes())?,
        )?;
        config.alpn_protocols = vec![b"h2".into()];
        Ok(Self(Arc::new(config).into()))
    }

    /// The same for one that shows a key instead.
    pub fn without_certificate(authorities: &[u8]) -> Result<Self, TlsError> {
        let mut config = client_config(authorities)?;
        config.alpn_protocols = vec![b"h2".into()];
        Ok(Self(Arc::new(config).into()))
    }

    /// Calls as a player does, with no certificate, and with no protocol agreed.
    pub fn anonymous(authorities: &[u8]) -> Result<Self, TlsError> {
        Ok(Self(Arc::new(client_config(authorities)?).into()))
    }

    pub async fn dial(&self, host: &str, port: u16) -> io::Result<TlsStream<TcpStream>> {
        let stream = TcpStream::connect((host, port)).await?;
        stream.set_nodelay(true)?;
        self.secure(stream, host).await
    }

    /// Shakes hands on a connection whose other end must be `host`.
    pub async fn secure(&self, stream: TcpStream, host: &str) -> io::Result<TlsStream<TcpStream>> {
        self.0
            .connect(
                ServerName::try_from(host.to_owned()).map_err(io::Error::other)?,
                stream,
            )
            .await
    }
}

/// For a client that has no certificate.
pub fn client_config(authorities: &[u8]) -> Result<ClientConfig, TlsError> {
    Ok(trusting(authorities)?.with_no_client_auth())
}

/// With no `authorities`, the public ones are trusted.
fn trusting(authorities: &[u8]) -> Result<ConfigBuilder<ClientConfig, WantsClientCert>, TlsError> {
    let listed = certificates(authorities);
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(
        if authorities.is_empty() {
            webpki_root_certs::TLS_SERVER_ROOT_CERTS
        } else {
            &listed
        }
        .iter()
        .cloned(),
    );
    let usual = WebPkiServerVerifier::builder_with_provider(roots.into(), provider()).build();
    let verifier = Verifier {
        listed,
        usual: usual.map_err(|error| rustls::Error::General(error.to_string()))?,
    };

    Ok(ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier)))
}

/// The usual checks, except that a certificate which is itself listed needs no signature or name.
#[derive(Debug)]
struct Verifier {
    listed: Vec<CertificateDer<'static>>,
    usual: Arc<WebPkiServerVerifier>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if is_listed(&self.listed, own) {
            Ok(ServerCertVerified::assertion())
        } else {
            self.usual.verify_server_cert(own, chain, name, ocsp, now)
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls12_signature(message, own, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls13_signature(message, own, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
