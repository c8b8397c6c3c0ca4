//! `fleetyard logs`. One machine answers the same call as Kubernetes: that for a Pod's log.

use std::{
    io::{self, Write},
    pin::pin,
};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use fleetyard_api::{
    GameServer, Key, World, kind::Kind, problem::printable, records::FailedServer,
};
use fleetyard_client::Failure;
use futures::{AsyncBufRead, AsyncBufReadExt};
use http::Request;

use super::{checked_name, matches, misuse};
use crate::{
    connection::{Connection, ConnectionArguments},
    failures, output,
};

#[derive(Args)]
pub struct Arguments {
    /// The game server, as `fleetyard get gs` names it, world/NAME or match/ID. fleet/NAME or build/NAME means the last that failed
    server: String,
    /// Keep printing until the game ends
    #[arg(short, long)]
    follow: bool,
    /// Another of the server's containers than the game's
    #[arg(short, long, value_name = "NAME")]
    container: Option<String>,
    #[command(flatten)]
    connection: ConnectionArguments,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    if let Some(id) = arguments.server.strip_prefix("match/") {
        let is_plain = !arguments.follow && arguments.container.is_none();
        ensure!(
            is_plain,
            misuse(
                "--follow and --container need a game server's name; `describe match/ID` shows it"
            )
        );
        return matches::print_log(&arguments.connection.connect().await?, id).await;
    }
    let (kind, name) = arguments
        .server
        .split_once('/')
        .unwrap_or(("", &arguments.server));
    let (name, connection) = (checked_name(name)?, arguments.connection.connect().await?);
    if matches!(
        Kind::from_word(kind),
        Some(Kind::Fleet | Kind::GameServerBuild)
    ) {
        let last = failures::of_fleet(&connection, name).await?.pop();
        return print_record(
            &last.with_context(|| format!("no failed server of {name:?} is on record"))?,
        );
    }
    let name = &match Kind::from_word(kind) {
        Some(Kind::World) => server_of_world(&connection, name).await?,
        _ => name.into(),
    };
    match open(
        &connection,
        name,
        arguments.container.as_deref(),
        arguments.follow,
    )
    .await
    {
        Ok(log) => copy(log).await,
        Err(error) if arguments.container.is_some() => Err(error),
        Err(error) => print_record(
            &failures::of_server(&connection, name)
                .await
                .unwrap_or_default()
                .ok_or(error)?,
        ),
    }
}

async fn server_of_world(connection: &Connection, name: &str) -> Result<String> {
    let world = connection
        .api
        .get::<World>(&Key::new(&connection.namespace, name))
        .await?;
    let world = world.with_context(|| {
        format!(
            "there is no world {name:?} in namespace {}",
            connection.namespace
        )
    })?;
    let holder = world.status.holder.with_context(|| {
        format!("world/{name} has no server now. `fleetyard matches --world {name}` lists its matches, and `fleetyard logs match/ID` shows the log of one")
    })?;
    Ok(holder.server)
}

async fn open(
    connection: &Connection,
    name: &str,
    container: Option<&str>,
    follow: bool,
) -> Result<impl AsyncBufRead + use<>> {
    let namespace = &connection.namespace;
    let server = connection
        .api
        .get::<GameServer>(&Key::new(namespace, name))
        .await?;
    let server = server
        .ok_or_else(|| anyhow!("there is no GameServer {name:?} in namespace {namespace}"))?;
    let first = server
        .spec
        .template
        .spec
        .iter()
        .flat_map(|pod| pod.init_containers.iter().flatten());
    let declared: Vec<_> = first
        .chain(server.spec.containers())
        .map(|container| container.name.as_str())
        .collect();
    let container = checked_name(container.unwrap_or(&server.spec.container))?;
    // Kubernetes knows of the sidecar too, and gives its own answer.
    ensure!(
        !connection.is_one_machine || declared.contains(&container),
        "it has no container {container:?}, only {}",
        printable(&declared.join(", "))
    );
    let path = format!(
        "/api/v1/namespaces/{namespace}/pods/{name}/log?container={container}&follow={follow}"
    );
    Ok(connection
        .api
        .client()
        .request_stream(Request::get(path).body(Vec::new())?)
        .await
        .map_err(Failure::from)?)
}

async fn copy(log: impl AsyncBufRead) -> Result<()> {
    let (mut log, mut out) = (pin!(log), io::stdout());
    loop {
        let chunk = log.fill_buf().await.context("the log was cut off")?;
        let length = chunk.len();
        if length == 0 {
            return Ok(());
        }
        out.write_all(chunk).and_then(|()| out.flush())?;
        log.consume_unpin(length);
    }
}

fn print_record(failure: &FailedServer) -> Result<()> {
    output::tell(failures::summary(failure));
    let mut out = io::stdout();
    Ok(out
        .write_all(failure.log.as_bytes())
        .and_then(|()| out.flush())?)
}
