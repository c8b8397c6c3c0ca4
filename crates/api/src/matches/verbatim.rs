//! JSON that belongs to a user.

use std::{borrow::Cow, fmt};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use crate::manifest::check_depth;

/// Any JSON, kept as it was written, so that no number loses a digit and no key moves. It is on one line.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Verbatim(Box<RawValue>);

impl Verbatim {
    /// Refuses what is not JSON, or is nested too deeply for others to read.
    pub fn parse(text: &str) -> Result<Self, String> {
        let value: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
        check_depth(&value)?;
        // In JSON a line can end only between tokens.
        let line = text.trim().replace(['\n', '\r'], " ");
        RawValue::from_string(line)
            .map(Self)
            .map_err(|error| error.to_string())
    }

    pub fn of(value: &impl Serialize) -> serde_json::Result<Self> {
        serde_json::value::to_raw_value(value).map(Self)
    }

    /// Returns `text` as a JSON string.
    pub fn string(text: &str) -> Self {
        Self(serde_json::value::to_raw_value(text).unwrap_or_default())
    }

    pub fn json(&self) -> &str {
        self.0.get()
    }

    /// Returns a string's own text, and anything else as JSON.
    pub fn text(&self) -> String {
        serde_json::from_str(self.json()).unwrap_or_else(|_| self.json().into())
    }
}

impl PartialEq for Verbatim {
    fn eq(&self, other: &Self) -> bool {
        self.json() == other.json()
    }
}

/// It shows only its length, so that no log can give it away.
impl fmt::Debug for Verbatim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes of JSON", self.json().len())
    }
}

impl JsonSchema for Verbatim {
    fn schema_name() -> Cow<'static, str> {
        "Json".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({})
    }
}
