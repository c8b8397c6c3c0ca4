//! What a request asks for.

use axum::extract::Query;
use fleetyard_api::{
    Key, Revision,
    kind::Kind,
    status::{self, Refusal},
};
use http::{header::ACCEPT, request::Parts};
use serde::Deserialize;

use crate::Identity;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Part {
    #[default]
    Whole,
    Status,
    Scale,
}

pub struct Call {
    pub identity: Identity,
    pub kind: Kind,
    /// The name is empty for a collection, and the namespace for one across all namespaces.
    pub key: Key,
    pub part: Part,
    pub options: Options,
    pub wants_table: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Options {
    pub watch: String,
    pub label_selector: String,
    pub field_selector: String,
    pub resource_version: String,
    pub timeout_seconds: Option<u64>,
    pub allow_watch_bookmarks: bool,
    pub send_initial_events: bool,
    pub include_object: String,
    pub dry_run: Option<String>,
    pub field_validation: String,
    pub propagation_policy: Option<String>,
}

impl Options {
    pub fn is_watch(&self) -> bool {
        matches!(self.watch.as_str(), "true" | "1")
    }

    /// The version to watch from. `None` starts with the present state.
    pub fn resume_from(&self) -> Result<Option<Revision>, Refusal> {
        match self.resource_version.as_str() {
            _ if self.send_initial_events => Ok(None),
            "" | "0" => Ok(None),
            text => text
                .parse()
                .map(Some)
                .map_err(|_| status::bad_request(format!("{text:?} is not a resourceVersion"))),
        }
    }
}

impl Call {
    /// The API server acting for itself.
    pub fn internal(kind: Kind, key: Key) -> Self {
        Self {
            identity: Identity::Controller,
            kind,
            key,
            part: Part::Whole,
            options: Options::default(),
            wants_table: false,
        }
    }

    pub fn parse(head: &Parts, identity: Identity) -> Result<Self, Refusal> {
        let (kind, key, part) = locate(head.uri.path()).ok_or_else(status::no_such_route)?;
        let Query(options) =
            Query::<Options>::try_from_uri(&head.uri).map_err(status::bad_request)?;
        let accepted = head
            .headers
            .get(ACCEPT)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default();
        Ok(Self {
            identity,
            kind,
            key,
            part,
            options,
            wants_table: part == Part::Whole && accepted.contains("as=Table"),
        })
    }

    pub fn is_collection(&self) -> bool {
        self.key.name.is_empty()
    }

    pub fn is_dry_run(&self) -> bool {
        self.options.dry_run.is_some()
    }
}

fn locate(path: &str) -> Option<(Kind, Key, Part)> {
    let segments: Vec<&str> = path.trim_matches('/').split('/').collect();
    let (group, version, rest) = match segments.as_slice() {
        ["api", "v1", rest @ ..] => ("", "v1", rest),
        ["apis", group, version, rest @ ..] => (*group, *version, rest),
        _ => return None,
    };
    let (namespace, plural, rest) = match rest {
        ["namespaces", namespace, plural, rest @ ..] => (*namespace, *plural, rest),
        [plural, rest @ ..] => ("", *plural, rest),
        [] => return None,
    };
    let kind = Kind::ALL.into_iter().find(|kind| {
        (
            kind.facts().group,
            kind.facts().version,
            kind.facts().plural,
        ) == (group, version, plural)
    })?;
    let (name, part) = match rest {
        [] => ("", Part::Whole),
        [name] => (*name, Part::Whole),
        [name, "status"] if kind.facts().has_status_subresource => (*name, Part::Status),
        [name, "scale"] if kind.facts().scale.is_some() => (*name, Part::Scale),
        _ => return None,
    };
    let well_placed = if kind.is_namespaced() {
        name.is_empty() || !namespace.is_empty()
    } else {
        namespace.is_empty()
    };
    (well_placed && kind.is_stored()).then(|| (kind, Key::new(namespace, name), part))
}
