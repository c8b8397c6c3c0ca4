//! Reads manifests as people write them, and says where they are wrong.

#[cfg(test)]
mod tests;
mod yaml;

use std::{borrow::Cow, fmt};

use serde_json::Value;

use crate::{
    MAX_DEPTH, MAX_DOCUMENT_BYTES,
    admission::{self, Platform},
    kind::Kind,
    problem::{MOST_PROBLEMS, Problem, printable, suggestion},
};

/// Something wrong with a manifest, and where.
#[derive(Debug, PartialEq)]
pub struct ManifestError {
    pub source: String,
    pub line: Option<u64>,
    pub message: String,
}

impl fmt::Display for ManifestError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(f, "{}{line}: {}", self.source, printable(&self.message))
    }
}

impl std::error::Error for ManifestError {}

/// One object of a manifest, as written.
#[derive(Debug)]
pub struct Document {
    pub kind: Kind,
    pub object: Value,
    pub source: String,
    lines: yaml::Lines,
}

impl Document {
    pub fn name(&self) -> Option<&str> {
        self.object["metadata"]["name"]
            .as_str()
            .filter(|name| !name.is_empty())
    }

    pub fn namespace(&self) -> Option<&str> {
        self.object["metadata"]["namespace"]
            .as_str()
            .filter(|name| !name.is_empty())
    }

    /// Everything that would stop the object from being created at `platform`.
    pub fn errors(&self, platform: &dyn Platform) -> Vec<ManifestError> {
        let findings = admission::admit(self.kind, &mut self.object.clone(), None, platform);
        findings
            .unknown_fields
            .iter()
            .chain(&findings.problems)
            .map(|problem| self.locate(problem))
            .collect()
    }

    /// What would not work as written at `platform`.
    pub fn warnings(&self, platform: &dyn Platform) -> Vec<ManifestError> {
        let findings = admission::admit(self.kind, &mut self.object.clone(), None, platform);
        findings
            .warnings
            .into_iter()
            .map(|warning| self.warning(warning))
            .collect()
    }

    /// A warning starts with the path of its field.
    pub fn warning(&self, text: String) -> ManifestError {
        let line = self
            .lines
            .of(text.split([' ', ':']).next().unwrap_or_default());
        ManifestError {
            source: self.source.clone(),
            line: Some(line),
            message: text,
        }
    }

    /// An error at `field`, or at the nearest field around it that the manifest has.
    pub fn error(&self, field: &str, message: String) -> ManifestError {
        let written = if self.lines.has(&["spec", "podSpec"]) {
            &field.replacen("spec.template.spec", "spec.podSpec", 1)
        } else {
            field
        };
        ManifestError {
            source: self.source.clone(),
            line: Some(self.lines.of(written)),
            message,
        }
    }

    pub fn locate(&self, problem: &Problem) -> ManifestError {
        self.error(problem.path.as_str(), problem.to_string())
    }
}

/// An object of a kind that is Kubernetes' own, or some other program's.
#[derive(Debug)]
pub struct Foreign {
    pub kind: String,
    pub name: String,
    pub source: String,
    pub line: u64,
}

impl Foreign {
    pub fn remark(&self, text: &str) -> ManifestError {
        let message = format!("{} {:?} {text}", self.kind, self.name);
        ManifestError {
            source: self.source.clone(),
            line: Some(self.line),
            message,
        }
    }

    /// Whether `document` cannot work without this object.
    pub fn is_needed_by(&self, document: &Document) -> bool {
        fn refers(value: &Value, field: &str, key: &str, name: &str) -> bool {
            match value {
                Value::Object(fields) => {
                    value[field][key] == name
                        || fields.values().any(|inner| refers(inner, field, key, name))
                }
                Value::Array(items) => items.iter().any(|inner| refers(inner, field, key, name)),
                _ => false,
            }
        }
        match self.kind.as_str() {
            "PersistentVolumeClaim" => refers(
                &document.object,
                "persistentVolumeClaim",
                "claimName",
                &self.name,
            ),
            "Service" => refers(&document.object, "service", "name", &self.name),
            _ => false,
        }
    }
}

#[derive(Debug, Default)]
pub struct Manifest {
    pub documents: Vec<Document>,
    pub foreign: Vec<Foreign>,
    /// What was read in one way, and may have been meant in another.
    pub warnings: Vec<ManifestError>,
}

/// Every object in a YAML or JSON manifest. `source` names it in errors.
pub fn read(source: &str, bytes: &[u8]) -> Result<Manifest, ManifestError> {
    let error = |line, message| ManifestError {
        source: source.into(),
        line,
        message,
    };
    let mut pending = parse(bytes).map_err(|(line, message)| error(line, message))?;
    let mut manifest = Manifest::default();
    for (line, key) in pending
        .iter_mut()
        .flat_map(yaml::Node::drop_repeated_keys)
        .take(MOST_PROBLEMS)
    {
        manifest.warnings.push(error(
            Some(line),
            format!("{key:.100} is given again further down, and the last one wins"),
        ));
    }
    pending.reverse();
    while let Some(mut node) = pending.pop() {
        if let Some(items) = node.take_list_items() {
            pending.extend(items.into_iter().rev());
            continue;
        }
        let (mut object, lines) = node.flatten();
        let Some(kind) =
            identify(&object).map_err(|(field, message)| error(Some(lines.of(field)), message))?
        else {
            let [kind, name] = [&object["kind"], &object["metadata"]["name"]]
                .map(|text| text.as_str().unwrap_or_default().into());
            manifest.foreign.push(Foreign {
                kind,
                name,
                source: source.into(),
                line: lines.of("kind"),
            });
            continue;
        };
        forget_past_life(kind, &mut object);
        if kind == Kind::GameServerBuild {
            admission::build::modernize(&mut object);
        }
        manifest.documents.push(Document {
            kind,
            object,
            source: source.into(),
            lines,
        });
    }
    Ok(manifest)
}

/// The one object in the body of a request, in JSON or YAML.
pub fn read_body(bytes: &[u8]) -> Result<Value, String> {
    let value = match serde_json::from_slice::<Value>(bytes) {
        Ok(value) => value,
        Err(_) => {
            match <[yaml::Node; 1]>::try_from(parse(bytes).map_err(|(_, message)| message)?) {
                Ok([mut node]) => match node.drop_repeated_keys().first() {
                    Some((line, key)) => {
                        return Err(format!("line {line}: duplicate key {key:.100}"));
                    }
                    None => node.flatten().0,
                },
                Err(nodes) => {
                    return Err(format!(
                        "the body must hold one object, not {}",
                        nodes.len()
                    ));
                }
            }
        }
    };
    check_depth(&value).map(|()| value)
}

pub fn check_depth(value: &Value) -> Result<(), String> {
    fn fits(value: &Value, levels: usize) -> bool {
        match value {
            Value::Object(fields) => {
                levels > 0 && fields.values().all(|field| fits(field, levels - 1))
            }
            Value::Array(items) => levels > 0 && items.iter().all(|item| fits(item, levels - 1)),
            _ => true,
        }
    }
    if fits(value, MAX_DEPTH) {
        Ok(())
    } else {
        Err(format!("an object may be nested at most {MAX_DEPTH} deep"))
    }
}

fn parse(bytes: &[u8]) -> Result<Vec<yaml::Node>, (Option<u64>, String)> {
    if bytes.len() > MAX_DOCUMENT_BYTES {
        return Err((None, "a manifest may be at most 3 MiB".into()));
    }
    yaml::parse(&decode(bytes)?)
}

/// UTF-8, or whatever a byte order mark announces.
fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, (Option<u64>, String)> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    match text.find(|character| {
        character == '\0' || (malformed && character == char::REPLACEMENT_CHARACTER)
    }) {
        None => Ok(text),
        Some(at) => {
            let line = text[..at].matches('\n').count() as u64 + 1;
            Err((
                Some(line),
                "this is not UTF-8 text; save the file as UTF-8".into(),
            ))
        }
    }
}

/// The object's kind, `None` if that is not ours, or the field at fault and why.
fn identify(object: &Value) -> Result<Option<Kind>, (&'static str, String)> {
    let Some(fields) = object.as_object() else {
        return Err(("", "expected an object with apiVersion and kind".into()));
    };
    let text = |field: &'static str| {
        let misspelt = || suggestion(field, fields.keys().map(String::as_str)).is_empty();
        let hint = || {
            if fields.contains_key(field) || misspelt() {
                ""
            } else {
                "; check its spelling and case"
            }
        };
        object[field]
            .as_str()
            .ok_or_else(|| (field, format!("{field} is missing{}", hint())))
    };
    let (name, api_version) = (text("kind")?, text("apiVersion")?);
    match Kind::ALL.into_iter().find(|kind| kind.facts().name == name) {
        Some(kind) if kind.facts().api_version == api_version => Ok(Some(kind)),
        _ if is_foreign(name, api_version) => Ok(None),
        Some(kind) => Err((
            "apiVersion",
            format!(
                "the apiVersion of a {name} is {:?}, not {api_version:?}",
                kind.facts().api_version
            ),
        )),
        None => {
            let hint = suggestion(name, Kind::ALL.map(|kind| kind.facts().name));
            Err(("kind", format!("Fleetyard has no kind {name:?}{hint}")))
        }
    }
}

/// A slip in one of our own kinds must not pass for somebody else's kind.
fn is_foreign(name: &str, api_version: &str) -> bool {
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    let is_our_group = ["agones", "playfab", "fleetyard"]
        .iter()
        .any(|word| group.to_lowercase().contains(word));
    let resembles = |kind: &Kind| {
        strsim::damerau_levenshtein(
            &format!("{name:.100}").to_lowercase(),
            &kind.facts().name.to_lowercase(),
        ) <= 1
    };
    !is_our_group && (group.contains('.') || !Kind::ALL.iter().any(resembles))
}

/// Drops what an API server added, so that the output of `get -o yaml` can be applied anywhere.
fn forget_past_life(kind: Kind, object: &mut Value) {
    let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) else {
        return;
    };
    let was_stored = metadata.contains_key("uid");
    for field in [
        "uid",
        "resourceVersion",
        "generation",
        "creationTimestamp",
        "managedFields",
        "selfLink",
    ] {
        metadata.remove(field);
    }
    // A new GameServer may be given a state, but that of an earlier run would be false.
    if let Some(fields) = object
        .as_object_mut()
        .filter(|_| was_stored || kind != Kind::GameServer)
    {
        fields.remove("status");
    }
}
