//! The three identities of one machine: certificates for the administrator and the matchmaker,
//! and a token for each sidecar.

use std::{
    fs, io,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    path::Path,
    sync::Arc,
    time::Duration,
};

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};
use fleetyard_api::{GameServer, Key, Meta};
use fleetyard_apiserver::Identity;
use fleetyard_tls::{Authority, Chain, Credential, Purpose, ServerCertificate, Trust};
use ring::{hmac, rand};
use serde_json::json;

use crate::data_dir::{DataDir, write_secret};

const ADMINISTRATOR: &str = "fleetyard-admin";
const MATCHMAKER: &str = "fleetyard-allocator";
const LIFETIME: Duration = Duration::from_hours(10 * 365 * 24);

pub struct Credentials {
    authority: Authority,
    authority_pem: String,
    pub tokens: Tokens,
}

impl Credentials {
    /// Makes whatever is missing. Removing `ca.crt` therefore revokes every certificate.
    pub fn load(data_dir: &DataDir) -> Result<Self> {
        let folder = data_dir.tls();
        let own = match read_pair(&folder, "ca")? {
            Some(own) => own,
            None => {
                fs::remove_file(folder.join("allocator.crt")).ok();
                write_pair(&folder, "ca", Authority::generate()?)?
            }
        };
        let authority = Authority::load(&own)?;
        if read_pair(&folder, "allocator")?.is_none() {
            write_pair(
                &folder,
                "allocator",
                authority.issue(MATCHMAKER, Purpose::Client, LIFETIME)?,
            )?;
        }
        Ok(Self {
            authority,
            authority_pem: own.certificate,
            tokens: Tokens::load(&folder.join("sidecar.key"))?,
        })
    }

    /// Writes the kubeconfig for an API at `address`, and returns the certificate to serve it with.
    pub fn publish(
        &self,
        data_dir: &DataDir,
        mut address: SocketAddr,
        mut names: Vec<String>,
    ) -> Result<Arc<ServerCertificate>> {
        if address.ip().is_unspecified() {
            address.set_ip(IpAddr::V4(Ipv4Addr::LOCALHOST));
        }
        names.extend([
            "localhost".into(),
            "127.0.0.1".into(),
            "::1".into(),
            address.ip().to_string(),
        ]);
        let certificate = Arc::new(ServerCertificate::default());
        certificate.replace(&self.authority.issue(
            "fleetyard",
            Purpose::Server(&names),
            LIFETIME,
        )?)?;

        let user = self
            .authority
            .issue(ADMINISTRATOR, Purpose::Client, LIFETIME)?;
        let cluster = json!({"server": format!("https://{address}"), "certificate-authority-data": STANDARD.encode(&self.authority_pem)});
        let user = json!({"client-certificate-data": STANDARD.encode(user.certificate), "client-key-data": STANDARD.encode(user.key)});
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "fleetyard",
            "clusters": [{"name": "fleetyard", "cluster": cluster}],
            "users": [{"name": ADMINISTRATOR, "user": user}],
            "contexts": [{"name": "fleetyard", "context": {"cluster": "fleetyard", "user": ADMINISTRATOR, "namespace": "default"}}],
        });
        // Long values stay on one line.
        let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
        write_secret(
            &data_dir.kubeconfig(),
            serde_saphyr::to_string_with_options(&kubeconfig, options)?,
        )?;
        Ok(certificate)
    }

    pub fn identifier(&self) -> impl Fn(&Chain) -> Option<Identity> + Clone + Send + use<> {
        let trust = Arc::new(Trust::new(self.authority_pem.as_bytes()));
        move |chain| match trust.identify(chain)?.as_str() {
            ADMINISTRATOR => Some(Identity::Administrator),
            MATCHMAKER => Some(Identity::Matchmaker),
            _ => None,
        }
    }
}

/// A token is `namespace/name/uid/signature`, so nothing needs to be stored for it.
#[derive(Clone)]
pub struct Tokens(hmac::Key);

impl Tokens {
    fn load(path: &Path) -> Result<Self> {
        if !path.try_exists()? {
            let secret: [u8; 32] = rand::generate(&rand::SystemRandom::new())
                .map_err(|_| io::Error::other("no randomness"))?
                .expose();
            write_secret(path, secret)?;
        }
        let secret = fs::read(path)?;
        anyhow::ensure!(secret.len() == 32, "{} is damaged", path.display());
        Ok(Self(hmac::Key::new(hmac::HMAC_SHA256, &secret)))
    }

    pub fn issue(&self, server: &GameServer) -> String {
        let claim = format!("{}/{}", server.key(), server.uid());
        let signature = STANDARD.encode(hmac::sign(&self.0, claim.as_bytes()));
        format!("{claim}/{signature}")
    }

    pub fn identify(&self, token: &str) -> Option<Identity> {
        let [namespace, name, uid, signature] = token.splitn(4, '/').collect::<Vec<_>>()[..] else {
            return None;
        };
        hmac::verify(
            &self.0,
            format!("{namespace}/{name}/{uid}").as_bytes(),
            &STANDARD.decode(signature).ok()?,
        )
        .ok()?;
        Some(Identity::Sidecar {
            server: Key::new(namespace, name),
            uid: uid.into(),
        })
    }
}

fn read_pair(folder: &Path, name: &str) -> io::Result<Option<Credential>> {
    let read = |ending: &str| fs::read_to_string(folder.join(name).with_extension(ending));
    match read("crt") {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        certificate => Ok(Some(Credential {
            certificate: certificate?,
            key: read("key")?,
        })),
    }
}

/// The certificate comes last, so a pair that has one is whole.
fn write_pair(folder: &Path, name: &str, credential: Credential) -> io::Result<Credential> {
    write_secret(&folder.join(name).with_extension("key"), &credential.key)?;
    write_secret(
        &folder.join(name).with_extension("crt"),
        &credential.certificate,
    )?;
    Ok(credential)
}
