//! The test cluster's keys. Every component acts as the administrator; Pods have real accounts.

use std::{fs, time::Duration};

use anyhow::Result;
use fleetyard_tls::{Authority, Credential, Purpose};
use serde_json::json;

use super::{NODE_IP, path};

const LIFETIME: Duration = Duration::from_hours(30 * 24);

pub fn write() -> Result<()> {
    let (cluster, proxy) = (Authority::generate()?, Authority::generate()?);
    let hosts = [NODE_IP, "10.96.0.1", "127.0.0.1", "kubernetes.default.svc"].map(String::from);
    save(
        "apiserver",
        &Authority::load(&cluster)?.issue("apiserver", Purpose::Server(&hosts), LIFETIME)?,
    )?;
    save(
        "kubelet-client",
        &Authority::load(&cluster)?.issue("apiserver", Purpose::Client, LIFETIME)?,
    )?;
    save(
        "proxy",
        &Authority::load(&proxy)?.issue("front-proxy", Purpose::Client, LIFETIME)?,
    )?;
    save("ca", &cluster)?;
    save("proxy-ca", &proxy)?;

    let signer = rcgen::KeyPair::generate()?;
    fs::write(path("accounts.key"), signer.serialize_pem())?;
    fs::write(path("accounts.pub"), signer.public_key_pem())?;

    let token = format!("{:032x}", fastrand::u128(..));
    fs::write(
        path("tokens.csv"),
        format!("{token},admin,admin,system:masters\n"),
    )?;
    let kubeconfig = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "test",
        "clusters": [{"name": "test", "cluster": {"server": format!("https://{NODE_IP}:6443"), "certificate-authority": path("ca.crt")}}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
    });
    Ok(fs::write(path("kubeconfig"), kubeconfig.to_string())?)
}

fn save(name: &str, credential: &Credential) -> Result<()> {
    fs::write(path(&format!("{name}.crt")), &credential.certificate)?;
    Ok(fs::write(path(&format!("{name}.key")), &credential.key)?)
}
