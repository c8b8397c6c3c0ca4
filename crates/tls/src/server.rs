//! The server's end of TLS. A port that asks for a client certificate leaves judging it to the caller.

use std::{sync::Arc, time::Duration};

use axum::Router;

use parking_lot::{Mutex, RwLock};
use rustls::{
    DigitallySignedStruct, DistinguishedName, ServerConfig, SignatureScheme,
    client::danger::HandshakeSignatureValid,
    crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, PrivateKeyDer, UnixTime, pem::PemObject},
    server::{
        ClientHello, NoClientAuth, NoServerSessionStorage, ResolvesServerCert,
        danger::{ClientCertVerified, ClientCertVerifier},
    },
    sign::CertifiedKey,
};
use tokio::{
    net::{TcpListener, TcpStream},
    time::{Instant, timeout},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use crate::{
    Chain, Credential, PublicCertificate, TlsError, bodies, connections::Seat, http, provider,
};

/// How long a certificate that is no longer trusted may go on being used on an open connection.
const VERDICT_LIFETIME: Duration = Duration::from_secs(30);

/// The certificate that new connections get.
#[derive(Debug, Default)]
pub struct ServerCertificate(RwLock<Option<Arc<CertifiedKey>>>);

impl ServerCertificate {
    /// After an error, such as a key that does not fit, the earlier certificate stays.
    pub fn replace(&self, credential: &Credential) -> Result<(), TlsError> {
        let chain = CertificateDer::pem_slice_iter(credential.certificate.as_bytes())
            .collect::<Result<_, _>>()?;
        let key = PrivateKeyDer::from_pem_slice(credential.key.as_bytes())?;
        *self.0.write() = Some(Arc::new(CertifiedKey::from_der(chain, key, &provider())?));
        Ok(())
    }

    pub fn replace_with_public(&self, certificate: &PublicCertificate) {
        *self.0.write() = Some(certificate.key.clone());
    }
}

impl ResolvesServerCert for ServerCertificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.read().clone()
    }
}

/// Serves HTTP/1 and HTTP/2 until `stop`, and then until the requests under way are answered.
///
/// `identify` sees each connection's client chain, which may be empty and **has not been verified**.
/// What it returns goes into the extensions of that connection's requests.
pub async fn serve<T: Clone + Send + Sync + 'static>(
    listener: TcpListener,
    certificate: Arc<ServerCertificate>,
    routes: Router,
    identify: impl Fn(&Chain) -> Option<T> + Clone + Send + 'static,
    stop: CancellationToken,
) -> Result<(), TlsError> {
    let clients = Arc::new(AnyKeyHolder(provider().signature_verification_algorithms));
    serve_with(
        listener,
        config(certificate, clients)?,
        routes,
        identify,
        stop,
    )
    .await;
    Ok(())
}

/// The same, but it asks for no client certificate, for which a browser would show a dialog.
pub async fn serve_public(
    listener: TcpListener,
    certificate: Arc<ServerCertificate>,
    routes: Router,
    stop: CancellationToken,
) -> Result<(), TlsError> {
    let config = config(certificate, Arc::new(NoClientAuth))?;
    serve_with(listener, config, routes, |_| None::<()>, stop).await;
    Ok(())
}

/// It agrees on no protocol, since any may follow. It keeps no sessions, as few players connect twice.
pub fn acceptor_for_players(certificate: Arc<ServerCertificate>) -> Result<TlsAcceptor, TlsError> {
    let mut config = config(certificate, Arc::new(NoClientAuth))?;
    config.session_storage = Arc::new(NoServerSessionStorage {});
    config.send_tls13_tickets = 0;
    Ok(Arc::new(config).into())
}

fn config(
    certificate: Arc<ServerCertificate>,
    clients: Arc<dyn ClientCertVerifier>,
) -> Result<ServerConfig, TlsError> {
    Ok(ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(clients)
        .with_cert_resolver(certificate))
}

async fn serve_with<T: Clone + Send + Sync + 'static>(
    listener: TcpListener,
    mut config: ServerConfig,
    routes: Router,
    identify: impl Fn(&Chain) -> Option<T> + Clone + Send + 'static,
    stop: CancellationToken,
) {
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    let (acceptor, routes, stopping) = (
        TlsAcceptor::from(Arc::new(config)),
        bodies::limited(routes),
        stop.clone(),
    );
    http::accept(listener, &stop, move |stream, seat| {
        connection(
            stream,
            seat,
            acceptor.clone(),
            routes.clone(),
            identify.clone(),
            stopping.clone(),
        )
    })
    .await;
}

/// Who is at the other end of a connection. Trust can be withdrawn while the connection stays open.
struct Peer<T> {
    chain: Vec<CertificateDer<'static>>,
    identify: Identify<T>,
    verdict: Option<(Option<T>, Instant)>,
}

type Identify<T> = Box<dyn Fn(&Chain) -> Option<T> + Send>;

impl<T: Clone> Peer<T> {
    fn identity(&mut self) -> Option<T> {
        self.verdict
            .take_if(|(_, reached)| reached.elapsed() > VERDICT_LIFETIME);
        self.verdict
            .get_or_insert_with(|| ((self.identify)(&self.chain), Instant::now()))
            .0
            .clone()
    }
}

async fn connection<T: Clone + Send + Sync + 'static>(
    stream: TcpStream,
    seat: Seat,
    acceptor: TlsAcceptor,
    routes: Router,
    identify: impl Fn(&Chain) -> Option<T> + Clone + Send + 'static,
    stop: CancellationToken,
) {
    let Ok(Ok(stream)) = timeout(http::IDLE_LIMIT, acceptor.accept(stream)).await else {
        return;
    };
    let chain = stream
        .get_ref()
        .1
        .peer_certificates()
        .unwrap_or_default()
        .to_vec();
    let peer = Arc::new(Mutex::new(Peer {
        chain,
        identify: Box::new(identify),
        verdict: None,
    }));
    let introduce = move |request: &mut hyper::Request<_>| {
        if let Some(peer) = peer.lock().identity() {
            request.extensions_mut().insert(peer);
        }
    };
    http::converse(stream, seat, routes, introduce, stop).await;
}

/// Checks only that the client holds the key of the certificate that it presents.
#[derive(Debug)]
struct AnyKeyHolder(WebPkiSupportedAlgorithms);

impl ClientCertVerifier for AnyKeyHolder {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signed, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signed, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
