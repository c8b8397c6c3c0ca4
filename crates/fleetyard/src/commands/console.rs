//! `fleetyard console`.

mod browser;
mod tunnel;

use std::{
    env,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
};

use anyhow::{Result, ensure};
use clap::Args;
use fleetyard_api::{AccessKey, AccessKeySpec, Key, Meta, Role};
use fleetyard_client::Scope;
use fleetyard_machine::admin::CONSOLE_ADDRESS;
use http::Method;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use self::tunnel::Tunnel;
use super::key;
use crate::{
    connection::{Connection, ConnectionArguments},
    output,
};

/// The names of the keys that this makes begin so. It deletes those that have expired.
const PREFIX: &str = "console-";
const LONGEST_USER: usize = 32;

#[derive(Args)]
pub struct Arguments {
    /// viewer or operator
    #[arg(long, value_parser = key::role, default_value = "operator")]
    role: Role,
    /// How long you stay signed in
    #[arg(long, value_name = "TIME", value_parser = key::expiry, default_value = "12h")]
    expires: Timestamp,
    /// Only print the link
    #[arg(long)]
    no_browser: bool,
    /// For a cluster, the port of this machine that leads to it. 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 9480)]
    port: u16,
    #[command(flatten)]
    connection: ConnectionArguments,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let connection = arguments.connection.connect().await?;
    let tunnel = match connection.is_one_machine {
        true => None,
        false => Some(Tunnel::open(&connection, arguments.port).await?),
    };
    let address = match &tunnel {
        Some(tunnel) => tunnel.address()?,
        None => on_loopback(
            connection
                .api
                .call(Method::GET, CONSOLE_ADDRESS, None)
                .await?,
        )?,
    };

    // With --namespace the key holds only there, which needs fewer rights in a cluster.
    let all_namespaces = !arguments.connection.names_a_namespace();
    let namespace = if all_namespaces {
        connection.home().await?
    } else {
        connection.namespace.clone()
    };
    let name = Key::new(&namespace, &key_name());
    let spec = AccessKeySpec {
        role: arguments.role,
        all_namespaces,
        expires: Some(Time(arguments.expires)),
        ..AccessKeySpec::default()
    };
    delete_expired(&connection, &namespace).await;
    let token = key::make(&connection, &name, spec).await?;

    let link = format!("http://{address}/#key={}", token.0);
    output::print(&link)?;
    output::tell(format_args!(
        "That link signs you in as the {} {}, until {:.0}. Keep it to yourself.",
        arguments.role, name.name, arguments.expires
    ));
    let opening = async {
        if arguments.no_browser || browser::open(link).await.is_err() {
            let port = address.port();
            output::tell(format_args!(
                "To open it on another computer, first run there: ssh -L {port}:{address} THIS-MACHINE"
            ));
        }
    };
    let Some(tunnel) = tunnel else {
        opening.await;
        return Ok(());
    };
    output::tell("It works for as long as this runs. Ctrl-C ends it.");
    tokio::join!(opening, tunnel.serve()).1
}

/// The console's port has no TLS, and so takes a key only on loopback.
fn on_loopback(mut address: SocketAddr) -> Result<SocketAddr> {
    match address {
        SocketAddr::V4(_) if address.ip().is_unspecified() => {
            address.set_ip(Ipv4Addr::LOCALHOST.into())
        }
        SocketAddr::V6(_) if address.ip().is_unspecified() => {
            address.set_ip(Ipv6Addr::LOCALHOST.into())
        }
        _ => {}
    }
    ensure!(
        address.ip().is_loopback(),
        "the console listens only on {address}, where a key would travel without TLS; sign in at the --public-port, or give `up` another --http-bind"
    );
    Ok(address)
}

/// The name says who it is, because that is what the list of who did what shows.
fn key_name() -> String {
    let user = ["SUDO_USER", "USER", "LOGNAME"]
        .into_iter()
        .find_map(|name| env::var(name).ok())
        .unwrap_or_default();
    let letters: String = user
        .to_lowercase()
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .take(LONGEST_USER)
        .collect();
    let user = if letters.is_empty() { "user" } else { &letters };
    format!("{PREFIX}{user}-{:06x}", fastrand::u32(..1 << 24))
}

/// Whoever may not list or delete keys leaves that to the next who may.
async fn delete_expired(connection: &Connection, namespace: &str) {
    let scope = Scope {
        namespace: namespace.into(),
        ..Scope::default()
    };
    let (keys, _) = connection
        .api
        .list::<AccessKey>(&scope, |_| {})
        .await
        .unwrap_or_default();
    for key in keys
        .iter()
        .filter(|key| key.name().starts_with(PREFIX) && key.has_expired(Timestamp::now()))
    {
        connection.api.delete(key).await.ok();
    }
}
