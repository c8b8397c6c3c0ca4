//! Where matches are kept, under which region's name, for how long, and who hears of them.

use std::{ffi::OsStr, fmt::Display, str::FromStr, time::Duration};

use clap::{Arg, Args, Command, builder::TypedValueParser, error::ErrorKind};
use fleetyard_api::{quantity, region};
use fleetyard_history::{Location, PostgresUrl, ReceiverUrl, Settings};
use serde::{Deserialize, Serialize};

use super::as_typed::AsTyped;

const DEFAULT_DAYS: u16 = 30;
const DEFAULT_BYTES: u64 = 4 << 30;

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct HistoryArguments {
    /// The name of this region, which its matches are marked with. `none` takes it back
    #[arg(long, value_name = "NAME")]
    region: Option<AsTyped<OrNone<RegionName>>>,
    /// Keep matches in this PostgreSQL. `none` goes back to the default: SQLite on one machine, memory in a cluster
    #[arg(
        long,
        value_name = "URL",
        env = "FLEETYARD_HISTORY",
        hide_env_values = true,
        value_parser = Unquoted(str::parse::<AsTyped<OrNone<PostgresUrl>>>)
    )]
    history: Option<AsTyped<OrNone<PostgresUrl>>>,
    /// How long matches are kept [default: 30]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=36_500))]
    history_days: Option<u16>,
    /// How much they may take, after which the oldest go early [default: 4Gi]
    #[arg(long, value_name = "BYTES")]
    history_size: Option<AsTyped<Size>>,
    /// Send match.started, match.ended and rollout.held here. Repeat it for several, or give `none`
    #[arg(long, value_name = "URL", value_parser = Unquoted(str::parse::<AsTyped<OrNone<ReceiverUrl>>>))]
    webhook: Vec<AsTyped<OrNone<ReceiverUrl>>>,
}

impl HistoryArguments {
    /// `fallback` is where matches are kept with no URL.
    pub fn settings(&self, fallback: Location, receiver_authorities: Option<Vec<u8>>) -> Settings {
        let region = self.region.as_ref().and_then(|name| name.0.as_ref());
        Settings {
            region: region.map_or(region::UNNAMED, |name| &name.0).into(),
            location: self
                .history
                .as_ref()
                .and_then(|url| url.0.clone())
                .map_or(fallback, Location::Postgres),
            keep_for: Duration::from_hours(24) * self.history_days.unwrap_or(DEFAULT_DAYS).into(),
            most_bytes: self
                .history_size
                .as_ref()
                .map_or(DEFAULT_BYTES, |size| size.0),
            receivers: self
                .webhook
                .iter()
                .filter_map(|url| url.0.clone())
                .collect(),
            receiver_authorities,
        }
    }

    /// Returns a flag's `value` as it may be shown. These URLs can hold passwords and tokens.
    pub fn without_secrets(flag: &str, value: String) -> String {
        match flag {
            "history" => value
                .parse::<PostgresUrl>()
                .map_or(value, |url| url.to_string()),
            "webhook" => value
                .parse::<ReceiverUrl>()
                .map_or(value, |url| url.to_string()),
            _ => value,
        }
    }
}

/// Refuses a value without repeating it, as clap would, because it may hold a password.
#[derive(Clone)]
struct Unquoted<F>(F);

impl<F, T, E> TypedValueParser for Unquoted<F>
where
    F: Fn(&str) -> Result<T, E> + Clone + Send + Sync + 'static,
    T: Clone + Send + Sync + 'static,
    E: Display,
{
    type Value = T;

    fn parse_ref(
        &self,
        command: &Command,
        flag: Option<&Arg>,
        value: &OsStr,
    ) -> Result<T, clap::Error> {
        self.0(&value.to_string_lossy()).map_err(|cause| {
            let flag = flag.and_then(Arg::get_long).unwrap_or_default();
            command.clone().error(
                ErrorKind::ValueValidation,
                format!("invalid value for --{flag}: {cause}"),
            )
        })
    }
}

/// The word `none` takes back what was remembered.
#[derive(Clone)]
struct OrNone<T>(Option<T>);

impl<T: FromStr> FromStr for OrNone<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        (text != "none").then(|| text.parse()).transpose().map(Self)
    }
}

#[derive(Clone)]
pub struct RegionName(pub String);

impl FromStr for RegionName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, &'static str> {
        region::is_name(text)
            .then(|| Self(text.into()))
            .ok_or(region::NAME_RULE)
    }
}

#[derive(Clone)]
struct Size(u64);

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, &'static str> {
        let bytes =
            quantity::nanos(text).and_then(|nanos| u64::try_from(nanos / 1_000_000_000).ok());
        bytes
            .filter(|bytes| *bytes >= 1 << 20)
            .map(Self)
            .ok_or("expected at least 1Mi, such as 500Mi or 20Gi")
    }
}
