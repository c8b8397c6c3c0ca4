//! Fleetyard's own options. They are annotations, which typed Agones clients keep, and are
//! validated like fields.

use std::{fmt, marker::PhantomData, time::Duration};

use jiff::SignedDuration;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use uuid::{Uuid, fmt::Hyphenated};

use crate::{
    GameServer, Health, Meta, StringMap,
    names::{CONFIRM_WITHIN, SDK_PREFIX},
    syntax::is_key,
};

pub const SDK: Setting<SdkKind> = Setting::new("fleetyard.dev/sdk", &[Place::Server]);
pub const TITLE_ID: Setting<String> = Setting::new("fleetyard.dev/title-id", &[Place::Server]);
pub const BUILD_METADATA: Setting<StringMap> =
    Setting::new("fleetyard.dev/build-metadata", &[Place::Server]);
pub const FIRST_HEARTBEAT_TIMEOUT: Setting<Period> =
    Setting::new("fleetyard.dev/first-heartbeat-timeout", &[Place::Server]);
pub const HEARTBEAT_TIMEOUT: Setting<Period> =
    Setting::new("fleetyard.dev/heartbeat-timeout", &[Place::Server]);
pub const IGNORE_REPORTED_HEALTH: Setting<bool> =
    Setting::new("fleetyard.dev/ignore-reported-health", &[Place::Server]);
pub const EVICT_WHEN_IDLE: Setting<bool> =
    Setting::new("fleetyard.dev/evict-when-idle", &[Place::Server]);

pub const LOAD_TIMEOUT: Setting<Period> =
    Setting::new("fleetyard.dev/load-timeout", &[Place::Server]);
pub const RESERVATION_TIMEOUT: Setting<Period> =
    Setting::new("fleetyard.dev/reservation-timeout", &[Place::Server]);

pub const SESSION_ID: Setting<Uuid> = Setting::new(crate::names::SESSION_ID, &[Place::Session]);
pub const SESSION_COOKIE: Setting<String> =
    Setting::new("fleetyard.dev/session-cookie", &[Place::Session]);
pub const INITIAL_PLAYERS: Setting<Vec<String>> =
    Setting::new("fleetyard.dev/initial-players", &[Place::Session]);

pub const REQUEST_ID: Setting<RequestId> =
    Setting::new("fleetyard.dev/request-id", &[Place::Request]);
pub const WAIT: Setting<Wait> = Setting::new("fleetyard.dev/wait", &[Place::Request]);
pub const CLAIM_TIMEOUT: Setting<Period> = Setting::new(
    "fleetyard.dev/claim-timeout",
    &[Place::Request, Place::Server],
);
pub const CLAIM_LABEL: Setting<LabelName> =
    Setting::new("fleetyard.dev/claim-label", &[Place::Server]);

pub const PAUSED: Setting<bool> = Setting::new("fleetyard.dev/paused", &[Place::Fleet]);
pub const PROGRESS_DEADLINE: Setting<Period> =
    Setting::new("fleetyard.dev/progress-deadline", &[Place::Fleet]);

pub const SURGE_WHEN_FULL: Setting<bool> =
    Setting::new("fleetyard.dev/surge-when-full", &[Place::Fleet]);
pub const SLEEP_AFTER: Setting<Delay> = Setting::new("fleetyard.dev/sleep-after", &[Place::Scaler]);
pub const SCALE_DOWN_DELAY: Setting<Delay> =
    Setting::new("fleetyard.dev/scale-down-delay", &[Place::Scaler]);
pub const FORECAST: Setting<bool> = Setting::new("fleetyard.dev/forecast", &[Place::Scaler]);

pub const ALL: &[Rule] = &[
    SDK.rule,
    TITLE_ID.rule,
    BUILD_METADATA.rule,
    FIRST_HEARTBEAT_TIMEOUT.rule,
    HEARTBEAT_TIMEOUT.rule,
    IGNORE_REPORTED_HEALTH.rule,
    EVICT_WHEN_IDLE.rule,
    LOAD_TIMEOUT.rule,
    RESERVATION_TIMEOUT.rule,
    SESSION_ID.rule,
    SESSION_COOKIE.rule,
    INITIAL_PLAYERS.rule,
    REQUEST_ID.rule,
    WAIT.rule,
    CLAIM_TIMEOUT.rule,
    CLAIM_LABEL.rule,
    PAUSED.rule,
    PROGRESS_DEADLINE.rule,
    SURGE_WHEN_FULL.rule,
    SLEEP_AFTER.rule,
    SCALE_DOWN_DELAY.rule,
    FORECAST.rule,
];

impl GameServer {
    pub fn sdk(&self) -> SdkKind {
        SDK.of(&self.metadata).unwrap_or(SdkKind::Agones)
    }

    /// The rules for its health pings. A game with no SDK sends none.
    pub fn ping_rules(&self) -> Health {
        Health {
            disabled: self.spec.health.disabled || self.sdk() == SdkKind::None,
            ..self.spec.health
        }
    }

    /// How long the game has to confirm its allocation, if that is limited.
    pub fn claim_timeout(&self) -> Option<Duration> {
        let asked = self.annotation(CONFIRM_WITHIN).and_then(Period::parse);
        asked
            .or_else(|| CLAIM_TIMEOUT.of(&self.metadata))
            .map(|period| period.0)
    }
}

/// The keys of the options that may stand at `place`.
pub fn keys_at(place: Place) -> impl Iterator<Item = &'static str> {
    ALL.iter()
        .filter(move |rule| rule.places.contains(&place))
        .map(|rule| rule.key)
}

/// Whose annotations an option is read from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Server,
    /// A server's too, but put there by the allocation that starts a match.
    Session,
    /// An allocation's. These are not copied to the server.
    Request,
    Fleet,
    /// That of whatever sets a Fleet's replicas.
    Scaler,
}

impl Place {
    pub fn description(self) -> &'static str {
        match self {
            Self::Server => "a GameServer, a Fleet's spec.template.metadata, or a GameServerBuild",
            Self::Session => "an allocation's spec.metadata",
            Self::Request => "an allocation",
            Self::Fleet => "a Fleet's own metadata",
            Self::Scaler => "a FleetAutoscaler or a GameServerBuild",
        }
    }
}

pub struct Setting<T> {
    rule: Rule,
    value: PhantomData<T>,
}

/// What admission needs to know of a [`Setting`].
pub struct Rule {
    pub key: &'static str,
    pub places: &'static [Place],
    pub expected: &'static str,
    pub accepts: fn(&str) -> bool,
}

impl<T: SettingValue> Setting<T> {
    const fn new(key: &'static str, places: &'static [Place]) -> Self {
        let rule = Rule {
            key,
            places,
            expected: T::EXPECTED,
            accepts: |text| T::parse(text).is_some(),
        };
        Self {
            rule,
            value: PhantomData,
        }
    }

    pub const fn key(&self) -> &'static str {
        self.rule.key
    }

    /// A value that got past admission though it is malformed counts as absent.
    pub fn of(&self, metadata: &ObjectMeta) -> Option<T> {
        self.among(metadata.annotations.as_ref()?)
    }

    pub fn among(&self, annotations: &StringMap) -> Option<T> {
        T::parse(annotations.get(self.key())?)
    }
}

pub trait SettingValue: Sized {
    const EXPECTED: &'static str;
    fn parse(text: &str) -> Option<Self>;
}

/// What the game speaks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SdkKind {
    Agones,
    Gsdk,
    /// It is Ready once it listens, and healthy while it runs.
    None,
}

impl SettingValue for SdkKind {
    const EXPECTED: &str = "agones, gsdk or none";

    fn parse(text: &str) -> Option<Self> {
        match text {
            "agones" => Some(Self::Agones),
            "gsdk" => Some(Self::Gsdk),
            "none" => Some(Self::None),
            _ => None,
        }
    }
}

/// A time that is not zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period(pub Duration);

impl SettingValue for Period {
    const EXPECTED: &str = "a time from 1s to 8760h, such as 30s or 1h30m";
    fn parse(text: &str) -> Option<Self> {
        Delay::parse(text)
            .filter(|delay| delay.0 >= Duration::from_secs(1))
            .map(|delay| Self(delay.0))
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:#}",
            SignedDuration::try_from(self.0).unwrap_or(SignedDuration::MAX)
        )
    }
}

/// A time that may be zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Delay(pub Duration);

impl SettingValue for Delay {
    const EXPECTED: &str = "a time from 0s to 8760h, such as 30s or 1h30m";

    fn parse(text: &str) -> Option<Self> {
        let length = Duration::try_from(text.parse::<SignedDuration>().ok()?).ok()?;
        (length <= Duration::from_hours(8760)).then_some(Self(length))
    }
}

/// How long a request may queue for a server.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wait(pub Duration);

impl SettingValue for Wait {
    const EXPECTED: &str = "a time from 0s to 1h, such as 500ms or 30s";

    fn parse(text: &str) -> Option<Self> {
        Delay::parse(text)
            .filter(|delay| delay.0 <= Duration::from_hours(1))
            .map(|delay| Self(delay.0))
    }
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct RequestId(pub String);

impl SettingValue for RequestId {
    const EXPECTED: &str = "from 1 to 255 bytes long";

    fn parse(text: &str) -> Option<Self> {
        (1..=255).contains(&text.len()).then(|| Self(text.into()))
    }
}

/// A key as a game passes it to the SDK's SetLabel.
#[derive(Clone, Debug, PartialEq)]
pub struct LabelName(pub String);

impl SettingValue for LabelName {
    const EXPECTED: &str = "a key as the game passes it to SetLabel, without agones.dev/sdk-";

    fn parse(text: &str) -> Option<Self> {
        (is_key(text) && is_key(&format!("{SDK_PREFIX}{text}"))).then(|| Self(text.into()))
    }
}

impl SettingValue for bool {
    const EXPECTED: &str = r#""true" or "false""#;
    fn parse(text: &str) -> Option<Self> {
        text.parse().ok()
    }
}

impl SettingValue for String {
    const EXPECTED: &str = "text";
    fn parse(text: &str) -> Option<Self> {
        Some(text.into())
    }
}

impl SettingValue for Uuid {
    const EXPECTED: &str = "a UUID with hyphens";
    fn parse(text: &str) -> Option<Self> {
        text.parse().ok().map(Hyphenated::into_uuid)
    }
}

impl SettingValue for StringMap {
    const EXPECTED: &str = r#"a JSON object of strings, such as {"map": "dust"}"#;
    fn parse(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }
}

impl SettingValue for Vec<String> {
    const EXPECTED: &str = r#"a JSON list of strings, such as ["ann", "bo"]"#;
    fn parse(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }
}
