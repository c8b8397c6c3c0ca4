//! `fleetyard get`. The API chooses the columns, so they are the ones that kubectl shows.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use fleetyard_api::{kind::Kind, problem::printable};
use http::Method;
use serde_json::{Value, json};
use tabwriter::TabWriter;

use super::kind_and_names;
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
    /// Print whole objects
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
    #[command(flatten)]
    connection: ConnectionArguments,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let wanted = if arguments.what.is_empty() {
        [Kind::GameServerBuild, Kind::Fleet, Kind::GameServer].map(|kind| (kind, Vec::new())).into()
    } else {
        vec![kind_and_names(&arguments.what)?]
    };
    let connection = arguments.connection.connect().await?;
    let paths: Vec<Vec<String>> =
        wanted.iter().map(|(kind, names)| paths(&connection, &arguments, *kind, names)).collect();

    if let Some(format) = arguments.output {
        let mut items = Vec::new();
        for path in paths.iter().flatten() {
            items.extend(objects(&connection, path).await?);
        }
        let is_single = wanted[0].1.len() == 1;
        let document = if is_single {
            items.remove(0)
        } else {
            json!({"apiVersion": "v1", "kind": "List", "items": items})
        };
        return output::print_as(format, &document);
    }

    let mut tables = Vec::new();
    for paths in &paths {
        let mut lines = Vec::new();
        for path in paths {
            let table = lines_of(&connection.api.get_table(path).await?, arguments.all_namespaces);
            lines.extend(table.into_iter().skip(lines.len().min(1)));
        }
        tables.extend((lines.len() > 1).then(|| lines.concat()));
    }
    if tables.is_empty() {
        output::tell(if arguments.all_namespaces {
            "Nothing found.".into()
        } else {
            format!("Nothing found in namespace {}.", connection.namespace)
        });
    }
    let mut aligned = TabWriter::new(io::stdout()).padding(3);
    aligned.write_all(tables.join("\n").as_bytes())?;
    aligned.flush()?;

    for ((kind, _), paths) in wanted.iter().zip(&paths) {
        for path in paths.iter().filter(|_| matches!(kind, Kind::Fleet | Kind::GameServerBuild)) {
            objects(&connection, path).await?.iter().for_each(|object| warn_of_failure(*kind, object));
        }
    }
    Ok(())
}

fn warn_of_failure(kind: Kind, object: &Value) {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    if let Some(failure) = conditions.find(|condition| condition["type"] == "ReplicaFailure") {
        let why = printable(failure["message"].as_str().unwrap_or_default());
        output::tell(format_args!(
            "warning: {} {} cannot start servers: {why}",
            kind.facts().name,
            object["metadata"]["name"]
        ));
    }
}

/// The one object at `path`, or the items of the list there.
async fn objects(connection: &Connection, path: &str) -> Result<Vec<Value>> {
    let reply: Value = connection.api.call(Method::GET, path, None).await?;
    Ok(reply["items"].as_array().cloned().unwrap_or_else(|| vec![reply]))
}

fn paths(connection: &Connection, arguments: &Arguments, kind: Kind, names: &[&str]) -> Vec<String> {
    if !names.is_empty() {
        return names.iter().map(|name| connection.path(kind, name)).collect();
    }
    let collection =
        kind.collection_path(Some(connection.namespace.as_str()).filter(|_| !arguments.all_namespaces));
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(arguments.selector.iter().map(|text| ("labelSelector", text)))
        .finish();
    vec![format!("{collection}?{query}")]
}

/// The heading and then the rows, with tabs between the cells.
fn lines_of(table: &Value, with_namespace: bool) -> Vec<String> {
    let each = |field: &str| table[field].as_array().into_iter().flatten();
    let text = |value: &Value| match value {
        Value::String(text) => printable(text),
        Value::Null => String::new(),
        other => other.to_string(),
    };
    let columns: Vec<_> =
        each("columnDefinitions").enumerate().filter(|(_, column)| column["priority"] == 0).collect();
    let line = |namespace: String, cells: Vec<String>| {
        with_namespace.then_some(namespace).into_iter().chain(cells).collect::<Vec<_>>().join("\t") + "\n"
    };
    let heading = line(
        "NAMESPACE".into(),
        columns.iter().map(|(_, column)| text(&column["name"]).to_uppercase()).collect(),
    );
    let rows = each("rows").map(|row| {
        line(
            text(&row["object"]["metadata"]["namespace"]),
            columns.iter().map(|(index, _)| text(&row["cells"][index])).collect(),
        )
    });
    [heading].into_iter().chain(rows).collect()
}
