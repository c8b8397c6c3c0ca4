//! Label and field selectors of a list or watch.

use fleetyard_api::{
    Key,
    kind::Kind,
    selector,
    status::{self, Refusal},
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use crate::{request::Call, store::Stored};

const NAME: &str = "metadata.name";
const NAMESPACE: &str = "metadata.namespace";

pub struct Filter {
    kind: Kind,
    labels: LabelSelector,
    fields: Vec<FieldRule>,
}

struct FieldRule {
    path: String,
    value: String,
    equal: bool,
}

impl Filter {
    pub fn parse(call: &Call) -> Result<Self, Refusal> {
        let labels = selector::parse(&call.options.label_selector).map_err(status::bad_request)?;
        let terms = call
            .options
            .field_selector
            .split(',')
            .filter(|term| !term.is_empty());
        let mut fields = terms
            .map(|term| FieldRule::parse(call.kind, term))
            .collect::<Result<Vec<_>, _>>()?;
        // The path's own limits go first, so that they are the ones that `only` finds.
        for (path, value) in [(NAME, &call.key.name), (NAMESPACE, &call.key.namespace)] {
            if !value.is_empty() {
                fields.insert(
                    0,
                    FieldRule {
                        path: path.into(),
                        value: value.to_string(),
                        equal: true,
                    },
                );
            }
        }
        Ok(Self {
            kind: call.kind,
            labels,
            fields,
        })
    }

    /// The one object that can pass, if the filter names one.
    pub fn only(&self) -> Option<Key> {
        let required = |path: &str| {
            self.fields
                .iter()
                .find(|rule| rule.equal && rule.path == path)
                .map(|rule| &rule.value)
        };
        Some(Key::new(
            if self.kind.is_namespaced() {
                required(NAMESPACE)?
            } else {
                ""
            },
            required(NAME)?,
        ))
    }

    pub fn passes(&self, stored: &Stored) -> bool {
        selector::matches(&self.labels, stored.meta.labels.as_ref())
            && self.fields.iter().all(|rule| rule.passes(stored))
    }
}

impl FieldRule {
    fn parse(kind: Kind, term: &str) -> Result<Self, Refusal> {
        let malformed =
            || status::bad_request(format!("cannot parse {term:?} as a field selector"));
        let (path, value) = term.split_once('=').ok_or_else(malformed)?;
        let (path, equal) = path
            .strip_suffix('!')
            .map_or((path, true), |path| (path, false));
        let is_event_field = path.starts_with("involvedObject.") || path == "reason";
        let supported = [NAME, NAMESPACE].contains(&path)
            || (kind == Kind::Event && is_event_field)
            || (kind == Kind::GameServer && ["status.state", "status.nodeName"].contains(&path))
            || (matches!(kind, Kind::Event | Kind::Secret) && path == "type");
        if !supported {
            return Err(status::bad_request(format!(
                "field label not supported: {path}"
            )));
        }
        Ok(Self {
            path: path.into(),
            value: value.trim_start_matches('=').into(),
            equal,
        })
    }

    fn passes(&self, stored: &Stored) -> bool {
        let is_equal = match self.path.as_str() {
            NAME => *stored.key.name == self.value,
            NAMESPACE => *stored.key.namespace == self.value,
            path => {
                crate::table::lookup(&stored.value(), path)
                    .as_str()
                    .unwrap_or_default()
                    == self.value
            }
        };
        is_equal == self.equal
    }
}
