//! What is wrong with one field, worded as Kubernetes words it.

use std::fmt;

use serde::Serialize;
use serde_json::json;

/// The way to a field, such as `spec.ports[0].name`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path(String);

/// No valid key is longer. A path is copied for each field below it, so a vast key is cut short.
const LONGEST_STEP: usize = 320;
/// More findings than this help nobody, and a request could have a million.
pub(crate) const MOST_PROBLEMS: usize = 100;

impl Path {
    pub fn new(path: &str) -> Self {
        Self(path.into())
    }

    pub fn field(&self, name: &str) -> Self {
        let dot = if self.0.is_empty() { "" } else { "." };
        Self(
            [
                &self.0,
                dot,
                &name[..name.floor_char_boundary(LONGEST_STEP)],
            ]
            .concat(),
        )
    }

    pub fn index(&self, index: impl fmt::Display) -> Self {
        Self(format!("{}[{index:.LONGEST_STEP$}]", self.0))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn invalid(&self, value: impl Serialize, rule: impl fmt::Display) -> Problem {
        self.problem(
            ProblemKind::Invalid,
            format!("Invalid value: {}: {rule}", shown(value)),
        )
    }

    pub fn required(&self, rule: impl fmt::Display) -> Problem {
        self.problem(ProblemKind::Required, format!("Required value: {rule}"))
    }

    pub fn forbidden(&self, rule: impl fmt::Display) -> Problem {
        self.problem(ProblemKind::Forbidden, format!("Forbidden: {rule}"))
    }

    pub fn duplicate(&self, value: impl Serialize) -> Problem {
        self.problem(
            ProblemKind::Duplicate,
            format!("Duplicate value: {}", shown(value)),
        )
    }

    pub fn too_long(&self, length: usize, limit: usize) -> Problem {
        self.problem(
            ProblemKind::TooLong,
            format!("Too long: may not be more than {limit} bytes (it is {length})"),
        )
    }

    pub fn unsupported(
        &self,
        value: impl Serialize,
        supported: impl IntoIterator<Item: Serialize>,
    ) -> Problem {
        let supported = supported
            .into_iter()
            .map(shown)
            .collect::<Vec<_>>()
            .join(", ");
        let message = format!(
            "Unsupported value: {}: supported values: {supported}",
            shown(value)
        );
        self.problem(ProblemKind::NotSupported, message)
    }

    /// `name` is not among the `known` names here.
    pub fn unknown<'a>(&self, name: &str, known: impl IntoIterator<Item = &'a str>) -> Problem {
        self.problem(
            ProblemKind::Unknown,
            format!("unknown field{}", suggestion(name, known)),
        )
    }

    fn problem(&self, cause: ProblemKind, message: String) -> Problem {
        Problem {
            path: self.clone(),
            cause,
            message,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    Invalid,
    Required,
    Forbidden,
    Duplicate,
    TooLong,
    NotSupported,
    Unknown,
}

impl ProblemKind {
    /// The name that a Kubernetes `Status` gives it.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Invalid | Self::Unknown => "FieldValueInvalid",
            Self::Required => "FieldValueRequired",
            Self::Forbidden => "FieldValueForbidden",
            Self::Duplicate => "FieldValueDuplicate",
            Self::TooLong => "FieldValueTooLong",
            Self::NotSupported => "FieldValueNotSupported",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub path: Path,
    pub cause: ProblemKind,
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", printable(self.path.as_str()), self.message)
    }
}

/// `; did you mean "x"?` if one of `known` is close to `word`, and otherwise nothing.
pub fn suggestion<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let word = format!("{word:.LONGEST_STEP$}").to_lowercase();
    let scored = known
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&word, &name.to_lowercase()), name));
    let nearest = scored
        .filter(|(score, _)| *score > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    nearest
        .map(|(_, name)| format!("; did you mean {name:?}?"))
        .unwrap_or_default()
}

/// `text` with its control characters escaped, so that it cannot steer a terminal or forge a log line.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            safe.extend(character.escape_default())
        } else {
            safe.push(character)
        }
    }
    safe
}

/// A value as JSON, cut short.
fn shown(value: impl Serialize) -> String {
    const LIMIT: usize = 120;
    let text = json!(value).to_string();
    match text.char_indices().nth(LIMIT) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}
