//! Defaults and rules for what users write. The embedded API, the Kubernetes webhook and the
//! manifest reader all call [`admit`], so they cannot disagree.

pub mod allocation;
mod autoscaler;
pub mod build;
mod built_in;
mod fleet;
pub mod game_server;
pub mod metadata;
mod restart;
#[cfg(test)]
mod tests;
mod tls;
mod world;

use k8s_openapi::api::core::v1::{ConfigMap, Event, Namespace, Secret};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    AccessKey, Fleet, FleetAutoscaler, GameServer, GameServerAllocation,
    GameServerAllocationPolicy, GameServerBuild, GameServerSet, GameServerSpec, Meta, World,
    conform::conform,
    features::Features,
    kind::Kind,
    problem::{MOST_PROBLEMS, Path, Problem, ProblemKind},
    status::{self, Refusal},
};

/// What admission found.
#[derive(Debug, Default)]
pub struct Findings {
    /// Any one of these refuses the object.
    pub problems: Vec<Problem>,
    /// Fields that were removed. The caller decides whether that refuses the object.
    pub unknown_fields: Vec<Problem>,
    /// What will not work as written.
    pub warnings: Vec<String>,
}

impl Findings {
    /// The warnings for a request, or its refusal. `field_validation` is the query parameter that
    /// says what an unknown field is: `Strict` a refusal, `Ignore` nothing, and otherwise a warning.
    pub fn judge(
        mut self,
        kind: Kind,
        name: &str,
        field_validation: &str,
    ) -> Result<Vec<String>, Refusal> {
        let unknown = self.unknown_fields.iter().map(Problem::to_string);
        match field_validation {
            "Strict" if !self.unknown_fields.is_empty() => {
                let list = unknown.collect::<Vec<_>>().join(", ");
                return Err(status::bad_request(format!(
                    "strict decoding error: {list}"
                )));
            }
            "Ignore" => {}
            _ => self.warnings.extend(unknown),
        }
        if self.problems.is_empty() {
            Ok(self.warnings)
        } else {
            Err(status::invalid(kind, name, &self.problems))
        }
    }
}

/// The rules of the place where servers will run.
pub trait Platform: Send + Sync {
    fn features(&self) -> Features;

    /// Checks the defaulted spec of a server that is not a dev server. `path` leads to it.
    fn check(&self, spec: &GameServerSpec, path: &Path, findings: &mut Findings);
}

/// A platform with no rules of its own.
impl Platform for Features {
    fn features(&self) -> Features {
        *self
    }

    fn check(&self, _: &GameServerSpec, _: &Path, _: &mut Findings) {}
}

/// Defaults `object` in place and validates it. `stored` is the object that it would replace.
pub fn admit(
    kind: Kind,
    object: &mut Value,
    stored: Option<&Value>,
    platform: &dyn Platform,
) -> Findings {
    if let Some(problem) = build::outdated_shape(object).filter(|_| kind == Kind::GameServerBuild) {
        return Findings {
            problems: vec![problem],
            ..Findings::default()
        };
    }
    let mut review = Review::begin(kind, object, platform);
    if review.findings.problems.is_empty() {
        let admit_typed = match kind {
            Kind::Namespace => Review::admit::<Namespace>,
            Kind::Secret => Review::admit::<Secret>,
            Kind::ConfigMap => Review::admit::<ConfigMap>,
            Kind::Key => Review::admit::<AccessKey>,
            Kind::World => Review::admit::<World>,
            Kind::Event => Review::admit::<Event>,
            Kind::GameServer => Review::admit::<GameServer>,
            Kind::GameServerSet => Review::admit::<GameServerSet>,
            Kind::Fleet => Review::admit::<Fleet>,
            Kind::FleetAutoscaler => Review::admit::<FleetAutoscaler>,
            Kind::GameServerBuild => Review::admit::<GameServerBuild>,
            Kind::GameServerAllocationPolicy => Review::admit::<GameServerAllocationPolicy>,
            Kind::GameServerAllocation => Review::admit::<GameServerAllocation>,
        };
        admit_typed(&mut review, object, stored);
    }
    review.findings
}

/// Admits an allocation request, which is acted on and never stored.
pub fn admit_allocation(
    mut object: Value,
    platform: &dyn Platform,
) -> (GameServerAllocation, Findings) {
    allocation::fill_null_labels(&mut object);
    let mut review = Review::begin(Kind::GameServerAllocation, &mut object, platform);
    let conditions = review
        .findings
        .unknown_fields
        .extract_if(.., |field| allocation::may_narrow(field.path.as_str()));
    review.findings.problems.extend(conditions);
    let mut allocation: Option<GameServerAllocation> = review
        .findings
        .problems
        .is_empty()
        .then(|| review.read(&object, true))
        .flatten();
    allocation
        .iter_mut()
        .for_each(|allocation| allocation.admit(None, &mut review));
    (allocation.unwrap_or_default(), review.findings)
}

/// The part of admission that differs by kind.
trait Rules: Meta + PartialEq + Clone + Serialize + DeserializeOwned {
    fn admit(&mut self, _stored: Option<&Self>, _review: &mut Review<'_>) {}
}

impl Rules for AccessKey {}

struct Review<'a> {
    kind: Kind,
    platform: &'a dyn Platform,
    findings: Findings,
}

impl<'a> Review<'a> {
    /// Holds the object to its schema.
    fn begin(kind: Kind, object: &mut Value, platform: &'a dyn Platform) -> Self {
        let (unknown_fields, problems) = conform(object, kind.compiled_schema())
            .into_iter()
            .partition(|problem| problem.cause == ProblemKind::Unknown);
        Self {
            kind,
            platform,
            findings: Findings {
                problems,
                unknown_fields,
                warnings: Vec::new(),
            },
        }
    }

    /// The object as its type, with its metadata checked.
    fn read<K: Rules>(&mut self, object: &Value, is_new: bool) -> Option<K> {
        let typed: K = match serde_path_to_error::deserialize(object) {
            Ok(typed) => typed,
            Err(error) => {
                let path = Path::new(&error.path().to_string());
                let pointer = format!(
                    "/{}",
                    path.as_str().replace(['.', '['], "/").replace(']', "")
                );
                self.refuse(path.invalid(object.pointer(&pointer), error.inner()));
                return None;
            }
        };
        if is_new && self.kind.is_stored() {
            metadata::check_name(self.kind, typed.metadata(), self);
        }
        metadata::check_object(
            typed.metadata(),
            &Path::new("metadata"),
            metadata::places(self.kind),
            self,
        );
        Some(typed)
    }

    fn admit<K: Rules>(&mut self, object: &mut Value, stored: Option<&Value>) {
        let stored = stored.and_then(|stored| K::deserialize(stored).ok());
        let Some(mut typed) = self.read::<K>(object, stored.is_none()) else {
            return;
        };
        let before = typed.clone();
        typed.admit(stored.as_ref(), self);
        // Rewriting an update that needs no defaults would raise its generation for nothing.
        if (stored.is_none() && self.kind.is_stored()) || typed != before {
            *object = json!(typed);
        }
    }

    /// The platform sees only specs that are otherwise sound.
    fn consult_platform(&mut self, spec: &GameServerSpec, path: &Path) {
        if self.findings.problems.is_empty() {
            self.platform.check(spec, path, &mut self.findings);
        }
    }

    fn refuse(&mut self, problem: Problem) {
        if self.findings.problems.len() < MOST_PROBLEMS {
            self.findings.problems.push(problem);
        }
    }

    /// Refuses with `problem` unless the `rule` holds.
    fn require(&mut self, rule: bool, problem: impl FnOnce() -> Problem) {
        if !rule && self.findings.problems.len() < MOST_PROBLEMS {
            self.refuse(problem());
        }
    }
}
