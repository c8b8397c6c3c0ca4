//! The bodies of requests, and their rules. Doc comments become the OpenAPI descriptions.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use axum::body::{Body, to_bytes};
use fleetyard_api::{
    ServerSelector, StringMap,
    http_problem::{Code, HttpProblem},
    matches::{Verbatim, limits},
    names,
    options::{SettingValue, Wait},
    syntax::{DNS_NAME_RULE, KEY_RULE, LABEL_VALUE_RULE, is_dns_name, is_key, is_label_value},
};
use fleetyard_plan::regions::{DEFAULT_TOLERANCE, Wishes};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

pub const MOST_BODY_BYTES: usize = 512 << 10;
const MOST_SELECTORS: usize = 16;
const MOST_STEPS: usize = 16;
const LONGEST_KEY: usize = 253;

pub const NAME_PATTERN: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";
pub const PLAYER_PATTERN: &str = r"^[^\x00-\x1f\x7f-\x9f]+$";
const KEY_PATTERN: &str = r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$";
const VALUE_PATTERN: &str = r"^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$";

/// A match to start. It needs `fleet`, `selectors` or both.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(extend(
    "if" = {"required": ["selectors"], "properties": {"selectors": {"type": "array", "minItems": 1}}},
    "else" = {"required": ["fleet"], "properties": {"fleet": {"type": "string"}}},
    "examples" = [{"fleet": "example", "labels": {"mode": "duel"}, "payload": {"map": "dust"}, "players": ["ann", "bo"], "capacity": 4}],
))]
pub struct NewMatch {
    /// The Fleet to take a server from.
    #[schemars(length(max = 63), pattern(NAME_PATTERN))]
    pub fleet: Option<String>,
    /// Conditions on the server's labels. They are tried in order, each within `fleet` if that is given.
    #[schemars(length(max = MOST_SELECTORS))]
    pub selectors: Option<Vec<Selector>>,
    /// What the match can be found by, in history and by late joiners.
    pub labels: Option<Labels>,
    /// What the game is given: any JSON, up to 64 KiB.
    pub payload: Option<Verbatim>,
    /// Each gets a reserved seat and a ticket.
    pub players: Option<Party>,
    /// How many players it holds at once. It is 200 unless given.
    pub capacity: Option<Capacity>,
    /// How long to wait for a server: seconds, or a time such as `30s`. It is 0 unless given, and an hour at most.
    pub wait: Option<WaitFor>,
    /// Milliseconds by player and then by region. They, and the next three, have no effect where there is one region.
    pub latencies: Option<Latencies>,
    /// A region that is at most this much worse for the worst-off player wins if it is cheaper. It is 20 unless given.
    pub latency_tolerance: Option<Milliseconds>,
    /// No region is used in which a player has more than this, or has not measured.
    pub max_latency: Option<Milliseconds>,
    /// What `maxLatency` becomes as the request waits.
    #[schemars(length(max = MOST_STEPS))]
    pub loosen: Option<Vec<Loosening>>,
}

/// Players who are seated together or not at all.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("examples" = [{"players": ["cy", "di"]}]))]
pub struct NewPlayers {
    #[schemars(length(min = 1))]
    pub players: Party,
}

/// Players who are to be seated together in any match that fits.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(extend("examples" = [{"labels": {"mode": "duel"}, "players": ["cy"]}]))]
pub struct LateJoin {
    #[schemars(length(min = 1))]
    pub players: Party,
    /// The match must have all of these.
    pub labels: Option<Labels>,
    /// The match must be on a server of this Fleet.
    #[schemars(length(max = 63), pattern(NAME_PATTERN))]
    pub fleet: Option<String>,
    /// Milliseconds by player and then by region. The regions are searched in the order that a start would try them.
    pub latencies: Option<Latencies>,
    /// No region is searched in which a player has more than this, or has not measured.
    pub max_latency: Option<Milliseconds>,
}

/// Conditions on a server's labels, as in Kubernetes. All of them must hold.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Selector {
    match_labels: Option<Labels>,
    #[schemars(length(max = limits::LABELS))]
    match_expressions: Option<Vec<Expression>>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend(
    "if" = {"properties": {"operator": {"enum": ["In", "NotIn"]}}},
    "then" = {"required": ["values"], "properties": {"values": {"type": "array", "minItems": 1}}},
    "else" = {"properties": {"values": {"maxItems": 0}}},
))]
struct Expression {
    #[schemars(length(max = LONGEST_KEY), pattern(KEY_PATTERN))]
    key: String,
    operator: Operator,
    /// `In` and `NotIn` need some, and the others take none.
    values: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Labels(pub StringMap);

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Party(pub Vec<String>);

type Latencies = BTreeMap<String, BTreeMap<String, Milliseconds>>;

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Loosening {
    /// How long the request has waited by then.
    after: WaitFor,
    max_latency: Milliseconds,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Milliseconds(f64);

impl TryFrom<f64> for Milliseconds {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        (number >= 0.0)
            .then_some(Self(number))
            .ok_or("must be 0 or more; leave out a region that was not reached")
    }
}

/// In JSON, `4.0` is a whole number too.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Capacity(pub u32);

impl TryFrom<Value> for Capacity {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let number = value.as_f64().unwrap_or_default();
        let is_in_range = number.fract() == 0.0 && (1.0..=limits::PLAYERS.into()).contains(&number);
        is_in_range
            .then_some(Self(number as u32))
            .ok_or_else(|| format!("must be a whole number from 1 to {}", limits::PLAYERS))
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "f64")]
pub struct WaitFor(pub Duration);

impl TryFrom<Value> for WaitFor {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let wait = match &value {
            Value::String(text) => Wait::parse(text).map(|wait| wait.0),
            other => other
                .as_f64()
                .filter(|seconds| (0.0..=3600.0).contains(seconds))
                .map(|seconds| Duration::from_secs_f64(seconds.abs())),
        };
        wait.map(Self)
            .ok_or_else(|| format!("must be seconds from 0 to 3600, or {}", Wait::EXPECTED))
    }
}

impl From<WaitFor> for f64 {
    fn from(wait: WaitFor) -> Self {
        wait.0.as_secs_f64()
    }
}

/// Gives a type a schema that is written out wherever it is used.
macro_rules! schema {
    ($type:ident, $schema:tt) => {
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn inline_schema() -> bool {
                true
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

schema!(Labels, {
    "type": "object",
    "maxProperties": limits::LABELS,
    "propertyNames": {"pattern": KEY_PATTERN, "maxLength": LONGEST_KEY},
    "additionalProperties": {"type": "string", "pattern": VALUE_PATTERN},
});
schema!(Party, {
    "type": "array",
    "maxItems": limits::PLAYERS,
    "uniqueItems": true,
    "items": {"type": "string", "minLength": 1, "maxLength": limits::ID_CHARACTERS, "pattern": PLAYER_PATTERN},
});
schema!(Capacity, {"type": "integer", "minimum": 1, "maximum": limits::PLAYERS});
schema!(Milliseconds, {"type": "number", "minimum": 0});
schema!(WaitFor, {
    "type": ["number", "string"],
    "minimum": 0,
    "maximum": 3600,
    "pattern": "^([0-9]{1,3}m?s|[1-5]?[0-9]m|1h)$",
});

pub fn invalid(field: &str, rule: impl std::fmt::Display) -> HttpProblem {
    Code::InvalidRequest.because(format!("{field}: {rule}"))
}

pub fn require(holds: bool, field: &str, rule: impl std::fmt::Display) -> Result<(), HttpProblem> {
    if holds {
        Ok(())
    } else {
        Err(invalid(field, rule))
    }
}

/// Reads a body as JSON, whatever its content type says.
pub async fn read<T: DeserializeOwned>(body: Body) -> Result<T, HttpProblem> {
    let too_large = |_| {
        Code::TooLarge.because(format!(
            "a request may be at most {} KiB",
            MOST_BODY_BYTES >> 10
        ))
    };
    let bytes = to_bytes(body, MOST_BODY_BYTES).await.map_err(too_large)?;
    // Windows' tools put a byte order mark in front of a file.
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let shape: Value = serde_json::from_slice(bytes)
        .map_err(|error| invalid("the body", format!("it must be JSON: {error}")))?;
    // serde would also take a list for the fields of an object, in their order.
    let selectors = || shape["selectors"].as_array().into_iter().flatten();
    let expressions = selectors()
        .filter_map(|selector| selector["matchExpressions"].as_array())
        .flatten();
    require(shape.is_object(), "the body", "it must be a JSON object")?;
    let mut steps = shape["loosen"].as_array().into_iter().flatten();
    require(
        steps.all(Value::is_object),
        "loosen",
        "each step must be an object",
    )?;
    require(
        selectors().chain(expressions).all(Value::is_object),
        "selectors",
        "each, and each of its expressions, must be an object",
    )?;
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(bytes)).map_err(
        |error| {
            invalid(
                &format!("{:.200}", error.path().to_string()),
                format!("{:.300}", error.inner().to_string()),
            )
        },
    )
}

impl NewMatch {
    pub fn checked(mut self) -> Result<Self, HttpProblem> {
        let selectors = self.selectors.as_deref().unwrap_or_default();
        require(
            self.fleet.is_some() || !selectors.is_empty(),
            "fleet",
            "name a Fleet, or give selectors",
        )?;
        require(
            selectors.len() <= MOST_SELECTORS,
            "selectors",
            format!("there may be at most {MOST_SELECTORS}"),
        )?;
        selectors.iter().try_for_each(Selector::check)?;
        let steps = self.loosen.as_ref().map_or(0, Vec::len);
        require(
            steps <= MOST_STEPS,
            "loosen",
            format!("there may be at most {MOST_STEPS} steps"),
        )?;
        check_fleet(self.fleet.as_deref())?;
        check_labels("labels", self.labels.as_ref())?;
        check_party(self.players.as_ref().map_or(&[], |party| &party.0), 0)?;
        if let Some(payload) = &mut self.payload {
            if payload.json().len() > limits::PAYLOAD_BYTES {
                return Err(Code::TooLarge.because(format!(
                    "payload: it may be at most {} KiB",
                    limits::PAYLOAD_BYTES >> 10
                )));
            }
            *payload =
                Verbatim::parse(payload.json()).map_err(|cause| invalid("payload", cause))?;
        }
        Ok(self)
    }

    pub fn wishes(&self) -> Wishes {
        let mut wishes = wishes(self.latencies.as_ref(), self.max_latency);
        let steps = self.loosen.iter().flatten();
        wishes
            .caps
            .extend(steps.map(|step| (step.after.0, step.max_latency.0)));
        wishes.tolerance = self
            .latency_tolerance
            .map_or(wishes.tolerance, |given| given.0);
        wishes
    }

    pub fn server_selectors(&self) -> Vec<ServerSelector> {
        let given = self
            .selectors
            .clone()
            .filter(|selectors| !selectors.is_empty());
        let in_fleet = |selector: Selector| selector.within(self.fleet.as_deref());
        given
            .unwrap_or_else(|| vec![Selector::default()])
            .into_iter()
            .map(in_fleet)
            .collect()
    }
}

impl NewPlayers {
    pub fn checked(self) -> Result<Self, HttpProblem> {
        check_party(&self.players.0, 1).map(|()| self)
    }
}

fn wishes(latencies: Option<&Latencies>, cap: Option<Milliseconds>) -> Wishes {
    let of_player = |regions: &BTreeMap<String, Milliseconds>| {
        regions
            .iter()
            .map(|(name, time)| (name.clone(), time.0))
            .collect()
    };
    let players = latencies.into_iter().flatten();
    Wishes {
        latencies: players
            .map(|(player, regions)| (player.clone(), of_player(regions)))
            .collect(),
        tolerance: DEFAULT_TOLERANCE,
        caps: cap.map(|cap| (Duration::ZERO, cap.0)).into_iter().collect(),
    }
}

impl LateJoin {
    pub fn wishes(&self) -> Wishes {
        wishes(self.latencies.as_ref(), self.max_latency)
    }

    pub fn checked(self) -> Result<Self, HttpProblem> {
        check_fleet(self.fleet.as_deref())?;
        check_labels("labels", self.labels.as_ref())?;
        check_party(&self.players.0, 1).map(|()| self)
    }
}

impl Selector {
    fn check(&self) -> Result<(), HttpProblem> {
        const FIELD: &str = "selectors.matchExpressions";
        check_labels("selectors.matchLabels", self.match_labels.as_ref())?;
        let expressions = self.match_expressions.as_deref().unwrap_or_default();
        require(
            expressions.len() <= limits::LABELS,
            FIELD,
            format!("there may be at most {}", limits::LABELS),
        )?;
        for Expression {
            key,
            operator,
            values,
        } in expressions
        {
            require(is_key(key) && key.len() <= LONGEST_KEY, FIELD, KEY_RULE)?;
            let has_values = values.as_ref().is_some_and(|values| !values.is_empty());
            let needs_values = matches!(operator, Operator::In | Operator::NotIn);
            require(
                has_values == needs_values,
                FIELD,
                "In and NotIn need values, and the others take none",
            )?;
        }
        Ok(())
    }

    fn within(self, fleet: Option<&str>) -> ServerSelector {
        let mut labels = self.match_labels.unwrap_or_default().0;
        let requirement = |Expression {
                               key,
                               operator,
                               values,
                           }| LabelSelectorRequirement {
            key,
            operator: format!("{operator:?}"),
            values,
        };
        let mut expressions: Vec<_> = self
            .match_expressions
            .into_iter()
            .flatten()
            .map(requirement)
            .collect();
        // A selector that names another Fleet must fit no server, so its label is kept as an expression.
        if let Some(other) =
            fleet.and_then(|fleet| labels.insert(names::FLEET_LABEL.into(), fleet.into()))
        {
            expressions.push(requirement(Expression {
                key: names::FLEET_LABEL.into(),
                operator: Operator::In,
                values: Some(vec![other]),
            }));
        }
        ServerSelector {
            labels: LabelSelector {
                match_labels: Some(labels),
                match_expressions: Some(expressions),
            },
            ..ServerSelector::default()
        }
    }
}

pub fn check_fleet(name: Option<&str>) -> Result<(), HttpProblem> {
    require(
        name.is_none_or(|name| name.len() <= 63 && is_dns_name(name)),
        "fleet",
        DNS_NAME_RULE,
    )
}

pub fn check_labels(field: &str, labels: Option<&Labels>) -> Result<(), HttpProblem> {
    let Some(Labels(labels)) = labels else {
        return Ok(());
    };
    require(
        labels.len() <= limits::LABELS,
        field,
        format!("there may be at most {}", limits::LABELS),
    )?;
    for (key, value) in labels {
        let field = format!("{field}[{:.70}]", json!(key).to_string());
        require(is_key(key) && key.len() <= LONGEST_KEY, &field, KEY_RULE)?;
        require(is_label_value(value), &field, LABEL_VALUE_RULE)?;
    }
    Ok(())
}

pub fn check_party(party: &[String], fewest: usize) -> Result<(), HttpProblem> {
    let is_in_range = (fewest..=limits::PLAYERS as usize).contains(&party.len());
    require(
        is_in_range,
        "players",
        format!("there must be from {fewest} to {}", limits::PLAYERS),
    )?;
    require(
        party.iter().all(|id| limits::is_player_id(id)),
        "players",
        limits::PLAYER_ID_RULE,
    )?;
    require(
        BTreeSet::from_iter(party).len() == party.len(),
        "players",
        "one of them is named twice",
    )
}
