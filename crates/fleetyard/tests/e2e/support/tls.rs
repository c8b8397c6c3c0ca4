//! A Fleetyard that has a certificate for players, and players who check it.

use std::{
    fs, io,
    ops::{Deref, DerefMut},
    path::PathBuf,
    time::Duration,
};

use fleetyard_api::kind::Kind;
use fleetyard_tls::{Authority, Credential, Dialer, Purpose};
use futures::StreamExt;
use http::Method;
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader},
    net::TcpStream,
    time::timeout,
};
use tokio_rustls::client::TlsStream;
use tokio_tungstenite::{
    WebSocketStream, client_async,
    tungstenite::{ClientRequestBuilder, Error, Message},
};

use super::*;

const DAY: Duration = Duration::from_hours(24);

/// Stands for a public authority.
pub struct Issuer(pub Credential);

impl Issuer {
    pub fn new() -> Self {
        Self(Authority::generate().unwrap())
    }

    /// The chain has the authority in it, by which a browser can be told to trust it.
    pub fn issue(&self, names: &[&str], lifetime: Duration) -> Credential {
        let names: Vec<_> = names.iter().map(|name| name.to_string()).collect();
        let authority = Authority::load(&self.0).unwrap();
        let mut own = authority
            .issue("play", Purpose::Server(&names), lifetime)
            .unwrap();
        own.certificate += &self.0.certificate;
        own
    }
}

pub struct TlsYard {
    yard: Yard,
    pub issuer: Issuer,
}

impl Deref for TlsYard {
    type Target = Yard;

    fn deref(&self) -> &Yard {
        &self.yard
    }
}

impl DerefMut for TlsYard {
    fn deref_mut(&mut self) -> &mut Yard {
        &mut self.yard
    }
}

/// Has the sidecar of a Fleet end TLS on its port `game`.
pub fn with_tls(mut fleet: Value, sdk: &str) -> Value {
    let template = &mut fleet["spec"]["template"];
    template["metadata"]["annotations"] =
        json!({"fleetyard.dev/tls-ports": "game", "fleetyard.dev/sdk": sdk});
    template["spec"]["ports"][0]["protocol"] = "TCP".into();
    fleet
}

impl TlsYard {
    pub async fn start() -> Self {
        let yard = Self::with_first_certificate_for(DAY).await;
        if yard.instance.is_none() {
            yard.renew(DAY).await;
        }
        yard
    }

    /// On one machine, it has one that has expired.
    pub async fn without_certificate() -> Self {
        Self::with_first_certificate_for(Duration::ZERO).await
    }

    /// A namespace in the cluster begins with none.
    async fn with_first_certificate_for(lifetime: Duration) -> Self {
        let issuer = Issuer::new();
        if std::env::var_os("FLEETYARD_TEST_KUBECONFIG").is_some() {
            return Self {
                yard: Yard::in_cluster().await,
                issuer,
            };
        }
        let instance = Instance::new();
        fs::create_dir(instance.scratch.path().join("tls")).unwrap();
        let first = issuer.issue(&["localhost"], lifetime);
        let [chain, key] = [
            ("tls/chain.pem", first.certificate),
            ("tls/key.pem", first.key),
        ]
        .map(|(name, pem)| instance.write(name, pem));
        let flags = [
            "--address",
            "localhost",
            "--insecure-allocate-port",
            "0",
            "--public-port",
            "0",
        ];
        let flags = [&flags[..], &["--tls-cert", &chain, "--tls-key", &key]].concat();
        Self {
            yard: Yard::with(instance, &flags).await,
            issuer,
        }
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.instance
            .as_ref()
            .unwrap()
            .scratch
            .path()
            .join("tls")
            .join(name)
    }

    /// Puts a new certificate in place, as certbot or cert-manager would, and returns its chain.
    pub async fn renew(&self, lifetime: Duration) -> String {
        let own = self.issuer.issue(&["localhost", "*.play.test"], lifetime);
        if self.instance.is_none() {
            self.put_secret(&self.namespace, "players-tls", &own).await;
            return own.certificate;
        }
        for (name, pem) in [("key.pem", &own.key), ("chain.pem", &own.certificate)] {
            fs::write(self.file("new.pem"), pem).unwrap();
            fs::rename(self.file("new.pem"), self.file(name)).unwrap();
        }
        own.certificate
    }

    pub async fn put_secret(&self, namespace: &str, name: &str, own: &Credential) {
        let path = Kind::Secret.collection_path(Some(namespace));
        let entries = json!({"tls.crt": own.certificate, "tls.key": own.key});
        let secret =
            json!({"metadata": {"name": name}, "type": "kubernetes.io/tls", "stringData": entries});
        if self
            .api
            .call::<Value>(Method::POST, &path, Some(&secret))
            .await
            .is_err()
        {
            let path = format!("{path}/{name}");
            self.api
                .call::<Value>(Method::PATCH, &path, Some(&secret))
                .await
                .unwrap();
        }
    }

    /// The example's own Fleet, with one server.
    pub fn coins(&self) -> Value {
        let yaml = fs::read_to_string(format!("{ROOT}/examples/browser/fleet.yaml")).unwrap();
        let mut fleet: Value = serde_saphyr::from_str(&yaml).unwrap();
        fleet["spec"]["replicas"] = 1.into();
        if self.instance.is_none() || engine().is_some() {
            fleet["spec"]["template"]["spec"]["template"]["spec"]["containers"][0]["image"] =
                IMAGE.into();
        }
        fleet
    }

    /// Checks that the certificate covers the host in `address`. The cluster's names have their IP address in them.
    pub async fn dial(&self, address: &str) -> io::Result<TlsStream<TcpStream>> {
        let (host, port) = address
            .trim_start_matches("wss://")
            .split_once(':')
            .unwrap();
        let ip = host
            .strip_suffix(".play.test")
            .map_or("127.0.0.1".into(), |ip| ip.replace('-', "."));
        let stream = TcpStream::connect(format!("{ip}:{port}")).await?;
        Dialer::anonymous(self.issuer.0.certificate.as_bytes())
            .unwrap()
            .secure(stream, host)
            .await
    }

    /// Waits until newcomers are shown this `chain`.
    pub async fn shows(&self, address: &str, chain: &str) {
        eventually("the new certificate", async || {
            let stream = self
                .dial(address)
                .await
                .map_err(|error| error.to_string())?;
            let shown = stream.get_ref().1.peer_certificates().unwrap();
            when(
                shown == fleetyard_tls::certificates(chain.as_bytes()),
                |is_new| *is_new,
            )
        })
        .await;
    }

    /// Opens a WebSocket on the match's port, or returns the status that it was refused with.
    pub async fn knock(
        &self,
        found: &Value,
        query: &str,
        headers: &[(&str, &str)],
    ) -> Result<Socket, u16> {
        let url = found["ports"][0]["url"].as_str().unwrap();
        let request = ClientRequestBuilder::new(format!("{url}/{query}").parse().unwrap());
        let request = headers.iter().fold(request, |request, (name, value)| {
            request.with_header(*name, *value)
        });
        match client_async(request, self.dial(url).await.unwrap()).await {
            Ok((socket, _)) => Ok(Socket(socket)),
            Err(Error::Http(response)) => Err(response.status().as_u16()),
            Err(other) => panic!("{other}"),
        }
    }

    pub async fn enter(&self, found: &Value, player: &str) -> Result<Socket, u16> {
        self.knock(found, &format!("?ticket={}", ticket_of(found, player)), &[])
            .await
    }
}

/// A connection to a game of Coins.
pub struct Socket(pub WebSocketStream<TlsStream<TcpStream>>);

impl Socket {
    /// Waits for a frame that has exactly these players.
    pub async fn sees(&mut self, players: &[&str]) {
        let wait = async {
            loop {
                let frame = self.0.next().await.unwrap().unwrap();
                let field: Value = frame.to_text().unwrap().parse().unwrap();
                if field["players"].as_object().unwrap().keys().eq(players) {
                    return;
                }
            }
        };
        timeout(PATIENCE, wait).await.unwrap();
    }

    /// Chases each coin, and returns the frame that names the winner.
    pub async fn plays_to_the_end(mut self) -> Value {
        let play = async {
            loop {
                let frame = self.0.next().await.unwrap().unwrap();
                let field: Value = frame.to_text().unwrap().parse().unwrap();
                if field["winner"].is_string() {
                    return field;
                }
                let goal = Message::text(field["coin"].to_string());
                futures::SinkExt::send(&mut self.0, goal).await.unwrap();
            }
        };
        timeout(PATIENCE, play).await.unwrap()
    }

    pub async fn gets_cut(mut self) {
        let wait = async { while let Some(Ok(Message::Text(_))) = self.0.next().await {} };
        timeout(PATIENCE, wait).await.unwrap();
    }
}

/// One line to the example game, and its reply.
pub async fn say_securely(mut stream: impl AsyncRead + AsyncWrite + Unpin, text: &str) -> String {
    stream
        .write_all(format!("{text}\n").as_bytes())
        .await
        .unwrap();
    let mut lines = BufReader::new(stream).lines();
    timeout(PATIENCE, lines.next_line())
        .await
        .unwrap()
        .unwrap()
        .unwrap()
}
