//! `fleetyard get`. The API chooses the columns, so they are the ones that kubectl shows.

mod rows;

use std::{pin::pin, time::Duration};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use fleetyard_api::{kind::Kind, problem::printable};
use fleetyard_client::{AS_TABLE, Backoff, Failure};
use futures::StreamExt;
use http::{Request, header::ACCEPT};
use kube::api::WatchEvent;
use serde_json::{Value, json};

use self::rows::Rows;
use super::{kind_and_names, misuse};
use crate::{
    connection::{Connection, ConnectionArguments},
    output::{self, Format},
};

#[derive(Args)]
pub struct Arguments {
    /// A kind (fleets, builds, gs, gss, fas, events...) and optionally names [default: builds, Fleets and game servers]
    #[arg(value_name = "KIND [NAME]")]
    what: Vec<String>,
    /// Only objects with these labels, such as agones.dev/fleet=example
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// Look in every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Print more columns, only names, or whole objects
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Style>,
    /// Then print every change. With no kind, that of game servers
    #[arg(short, long)]
    watch: bool,
    #[command(flatten)]
    connection: ConnectionArguments,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Style {
    Wide,
    Name,
    Json,
    Yaml,
}

impl Arguments {
    fn format(&self) -> Option<Format> {
        match self.output? {
            Style::Json => Some(Format::Json),
            Style::Yaml => Some(Format::Yaml),
            Style::Wide | Style::Name => None,
        }
    }

    fn collection(&self, connection: &Connection, kind: Kind, name: Option<&str>) -> String {
        let namespace = Some(connection.namespace.as_str()).filter(|_| !self.all_namespaces);
        let query = form_urlencoded::Serializer::new(String::new())
            .append_pair("includeObject", "Object")
            .extend_pairs(self.selector.iter().map(|text| ("labelSelector", text)))
            .extend_pairs(name.map(|name| ("fieldSelector", format!("metadata.name={name}"))))
            .finish();
        format!("{}?{query}", kind.collection_path(namespace))
    }
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let wanted = match &arguments.what[..] {
        [] if arguments.watch => vec![(Kind::GameServer, Vec::new())],
        [] => [
            Kind::GameServerBuild,
            Kind::Fleet,
            Kind::World,
            Kind::GameServer,
        ]
        .map(|kind| (kind, Vec::new()))
        .into(),
        words => vec![kind_and_names(words)?],
    };
    let (kind, names) = &wanted[0];
    ensure!(
        names.is_empty() || arguments.selector.is_none(),
        misuse("give either names or --selector")
    );
    ensure!(
        !arguments.watch || names.len() <= 1,
        misuse("--watch follows one name or a whole kind; for several, use --selector")
    );
    let connection = arguments.connection.connect().await?;
    if arguments.watch {
        return watch(&connection, &arguments, *kind, names.first().copied()).await;
    }

    let mut tables = Vec::new();
    for (kind, names) in &wanted {
        let mut paths: Vec<_> = names
            .iter()
            .map(|name| connection.path(*kind, name) + "?includeObject=Object")
            .collect();
        paths.extend(
            names
                .is_empty()
                .then(|| arguments.collection(&connection, *kind, None)),
        );
        let mut rows = Rows::new(*kind, &arguments);
        for path in paths {
            rows.add(connection.api.get_table(&path).await?);
        }
        tables.extend((rows.objects().count() > 0).then_some(rows));
    }
    if let Some(format) = arguments.format() {
        let mut items: Value = tables.iter().flat_map(Rows::objects).cloned().collect();
        let document = if names.len() == 1 {
            items[0].take()
        } else {
            json!({"apiVersion": "v1", "kind": "List", "items": items})
        };
        return output::print_as(format, &document);
    }
    if tables.is_empty() {
        let place = if arguments.all_namespaces {
            String::new()
        } else {
            format!(" in namespace {}", connection.namespace)
        };
        output::tell(format_args!("Nothing found{place}."));
    }
    let failures: Vec<_> = tables
        .iter()
        .flat_map(Rows::objects)
        .filter_map(failure)
        .collect();
    for (position, rows) in tables.iter_mut().enumerate() {
        if position > 0 && arguments.output != Some(Style::Name) {
            output::print("")?;
        }
        rows.flush()?;
    }
    failures.iter().for_each(output::warn);
    Ok(())
}

/// Goes on through any outage. If changes were missed, it lists everything again.
async fn watch(
    connection: &Connection,
    arguments: &Arguments,
    kind: Kind,
    name: Option<&str>,
) -> Result<()> {
    let (path, mut rows) = (
        arguments.collection(connection, kind, name),
        Rows::new(kind, arguments),
    );
    let mut reached = Some(show(
        &mut rows,
        connection.api.get_table(&path).await?,
        false,
    )?);
    let mut backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(2));
    loop {
        let attempt = async {
            let Some(version) = &reached else {
                reached = Some(show(
                    &mut rows,
                    connection.api.get_table(&path).await?,
                    false,
                )?);
                return Ok(());
            };
            let request = Request::get(format!("{path}&watch=true&resourceVersion={version}"))
                .header(ACCEPT, AS_TABLE);
            let events = connection
                .api
                .client()
                .request_events(request.body(Vec::new())?)
                .await;
            let mut events = pin!(events.map_err(Failure::from)?);
            backoff.reset();
            while let Some(Ok(event)) = events.next().await {
                reached = match event {
                    WatchEvent::Added(table) | WatchEvent::Modified(table) => {
                        Some(show(&mut rows, table, false)?)
                    }
                    WatchEvent::Deleted(table) => Some(show(&mut rows, table, true)?),
                    WatchEvent::Bookmark(_) => continue,
                    WatchEvent::Error(_) => None,
                };
            }
            anyhow::Ok(())
        };
        if let Err(error) = attempt.await {
            match error.downcast_ref::<Failure>().map(Failure::code) {
                Some(None | Some(429)) if backoff.failures() == 3 => {
                    output::warn(format_args!("{error}; still trying"))
                }
                Some(None | Some(429)) => {}
                Some(Some(410)) => reached = None,
                _ => return Err(error),
            }
        }
        backoff.pause().await;
    }
}

/// Returns the table's version.
fn show(rows: &mut Rows<'_>, table: Value, is_gone: bool) -> Result<String> {
    let version = table["metadata"]["resourceVersion"]
        .as_str()
        .unwrap_or_default()
        .into();
    rows.add(table);
    rows.are_gone = is_gone;
    rows.flush().map(|()| version)
}

fn failure(object: &Value) -> Option<String> {
    let kind = object["kind"]
        .as_str()
        .filter(|kind| *kind != Kind::GameServerSet.facts().name)?;
    let why = printable(rows::condition(object, "ReplicaFailure")["message"].as_str()?);
    Some(format!(
        "{kind} {} cannot start servers: {why}",
        object["metadata"]["name"]
    ))
}
