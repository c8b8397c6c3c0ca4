//! Prints the tables that the API sends, in batches whose columns stay aligned.

use anyhow::Result;
use fleetyard_api::{
    Fleet, GameServer, GameServerBuild, Meta, kind::Kind, names, problem::printable,
};
use fleetyard_plan::{
    lifecycle::waiting_for,
    progress::{CRASHING_IN_PLAY, PROGRESSING},
};
use serde::Deserialize;
use serde_json::Value;

use super::{Arguments, Style};
use crate::output::{self, Format, text};

/// A longer cell pushes only the rest of its own row aside.
const WIDEST: usize = 260;

pub struct Rows<'a> {
    kind: Kind,
    arguments: &'a Arguments,
    /// Kubernetes sends these only with the first table of a watch.
    columns: Vec<Value>,
    unprinted: Vec<Value>,
    /// Empty until the heading has been printed.
    widths: Vec<usize>,
    /// Whether the unprinted rows are the last that was seen of their objects.
    pub are_gone: bool,
}

impl<'a> Rows<'a> {
    pub fn new(kind: Kind, arguments: &'a Arguments) -> Self {
        Self {
            kind,
            arguments,
            columns: Vec::new(),
            unprinted: Vec::new(),
            widths: Vec::new(),
            are_gone: false,
        }
    }

    pub fn add(&mut self, mut table: Value) {
        if let Some(columns) = table["columnDefinitions"]
            .as_array_mut()
            .filter(|_| self.columns.is_empty())
        {
            self.columns.append(columns);
        }
        if let Some(rows) = table["rows"].as_array_mut() {
            self.unprinted.append(rows);
        }
    }

    pub fn objects(&self) -> impl Iterator<Item = &Value> {
        self.unprinted.iter().map(|row| &row["object"])
    }

    pub fn flush(&mut self) -> Result<()> {
        let rows = std::mem::take(&mut self.unprinted);
        let mut objects = rows.iter().map(|row| &row["object"]);
        match self.arguments.output {
            Some(Style::Json) => objects.try_for_each(|object| Ok(output::print(object)?)),
            Some(Style::Yaml) => objects.try_for_each(|object| {
                output::print("---")?;
                output::print_as(Format::Yaml, object)
            }),
            Some(Style::Name) => objects.try_for_each(|object| {
                Ok(output::print(format_args!(
                    "{}/{}",
                    self.kind.singular(),
                    text(&object["metadata"]["name"])
                ))?)
            }),
            Some(Style::Wide) | None => self.print_aligned(&rows),
        }
    }

    fn print_aligned(&mut self, rows: &[Value]) -> Result<()> {
        let Some(first) = rows.first() else {
            return Ok(());
        };
        let heading = self.widths.is_empty().then(|| {
            self.cells(first)
                .into_iter()
                .map(|(name, _)| name)
                .collect()
        });
        let values = rows.iter().map(|row| {
            self.cells(row)
                .into_iter()
                .map(|(_, value)| value)
                .collect()
        });
        let lines: Vec<Vec<String>> = heading.into_iter().chain(values).collect();
        for line in &lines {
            self.widths.resize(line.len(), 0);
            for (width, cell) in self.widths.iter_mut().zip(line) {
                *width = cell.chars().count().min(WIDEST).max(*width);
            }
        }
        for line in &lines {
            let padded: String = line
                .iter()
                .zip(&self.widths)
                .map(|(cell, width)| format!("{cell:width$}   "))
                .collect();
            output::print(format_args!(
                "{}{}",
                padded.trim_end(),
                if self.are_gone { "   (deleted)" } else { "" }
            ))?;
        }
        Ok(())
    }

    /// Returns the row's cells, each with the heading of its column.
    fn cells(&self, row: &Value) -> Vec<(String, String)> {
        let (object, is_wide) = (&row["object"], self.arguments.output == Some(Style::Wide));
        let namespace = self
            .arguments
            .all_namespaces
            .then(|| ("NAMESPACE".into(), text(&object["metadata"]["namespace"])));
        let given = self
            .columns
            .iter()
            .enumerate()
            .filter(|(_, column)| is_wide || column["priority"] == 0);
        let given = given.map(|(index, column)| {
            (
                text(&column["name"]).to_uppercase(),
                text(&row["cells"][index]),
            )
        });
        let more = if is_wide {
            wide(self.kind, object)
        } else {
            Vec::new()
        };
        let more = more
            .into_iter()
            .map(|(name, value)| (name.into(), printable(&value)));
        namespace.into_iter().chain(given).chain(more).collect()
    }
}

fn wide(kind: Kind, object: &Value) -> Vec<(&'static str, String)> {
    let message = |kind: &str| text(&condition(object, kind)["message"]);
    match kind {
        Kind::GameServer => {
            let server = GameServer::deserialize(object).unwrap_or_default();
            let reason = server.annotation(names::REASON).map(String::from);
            let reason = reason.or_else(|| Some(format!("waiting for {}", waiting_for(&server)?)));
            let fleet = server.label(names::FLEET_LABEL).unwrap_or_default().into();
            vec![
                ("FLEET", fleet),
                ("GAME", output::game(&server.spec)),
                ("REASON", reason.unwrap_or_default()),
            ]
        }
        Kind::Fleet => {
            let fleet = Fleet::deserialize(object).unwrap_or_default();
            vec![
                ("GAME", output::game(&fleet.spec.template.spec)),
                (
                    "PROGRESS",
                    message(
                        fleet
                            .status
                            .condition(CRASHING_IN_PLAY)
                            .map_or(PROGRESSING, |_| CRASHING_IN_PLAY),
                    ),
                ),
            ]
        }
        Kind::GameServerBuild => {
            let build = GameServerBuild::deserialize(object).unwrap_or_default();
            vec![
                ("GAME", output::game(&build.server_template().spec)),
                ("BUILD ID", build.spec.build_id),
            ]
        }
        Kind::FleetAutoscaler => {
            let fields = [
                ("FLEET", "/spec/fleetName"),
                ("POLICY", "/spec/policy/type"),
                ("DESIRED", "/status/desiredReplicas"),
            ];
            fields
                .map(|(name, pointer)| {
                    (name, object.pointer(pointer).map(text).unwrap_or_default())
                })
                .into()
        }
        _ => vec![("LABELS", text(&object["metadata"]["labels"]))],
    }
}

pub fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    let mut all = object["status"]["conditions"]
        .as_array()
        .into_iter()
        .flatten();
    all.find(|condition| condition["type"] == kind)
        .unwrap_or(&Value::Null)
}
