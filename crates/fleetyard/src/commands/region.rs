//! `fleetyard region`.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use fleetyard_api::{
    GameServerAllocationPolicy, Key, Meta, Token,
    problem::printable,
    region::{self, MOST_REGIONS, Region},
};
use fleetyard_client::Scope;
use fleetyard_matches::{RegionList, RegionRecord, RegionState};
use http::{Method, Uri};
use k8s_openapi::{ByteString, api::core::v1::Secret};
use serde_json::json;

use super::misuse;
use crate::{
    arguments::RegionName,
    connection::{Connection, ConnectionArguments},
    output::{self, Format},
};

const CHANGED_AT: &str = "fleetyard.dev/changed-at";
/// Until Fleetyard has heard of a change, it shows how the old settings have fared.
const TIME_TO_HEAR: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(8);

#[derive(Subcommand)]
pub enum Command {
    /// Place matches in another region too, or change one. With this region's own name, set its cost
    Add(Addition),
    /// Show whether each region answers, its latency from here, its version and its room
    List {
        /// Print it for programs to read
        #[arg(short, long, value_name = "FORMAT")]
        output: Option<Format>,
        #[command(flatten)]
        connection: ConnectionArguments,
    },
    /// Forget a region and its key. Its matches play on
    Remove(Named),
    /// Begin no more matches in a region. Those that it has play out
    Drain(Named),
    /// Take a drain back
    Resume(Named),
}

#[derive(Args)]
pub struct Named {
    /// The name that it was given with --region
    name: RegionName,
    #[command(flatten)]
    connection: ConnectionArguments,
}

#[derive(Args)]
pub struct Addition {
    #[command(flatten)]
    region: Named,
    /// Where its API is, such as https://eu.example.com:9443
    #[arg(long, value_name = "URL", value_parser = endpoint)]
    url: Option<String>,
    /// Holds a key that was made there. A matchmaker's is enough
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// The authority of its certificate, if not a public one
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Of regions that are about as near, the one with the lowest is filled first [default: 0]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=i64::from(i32::MAX)))]
    cost: Option<u32>,
}

fn endpoint(text: &str) -> Result<String, &'static str> {
    let uri = text
        .trim()
        .parse::<Uri>()
        .ok()
        .filter(|uri| uri.scheme_str() == Some("https"));
    let uri = uri.filter(|uri| uri.path() == "/" && uri.query().is_none());
    let authority = uri
        .and_then(|uri| Some(uri.authority()?.to_string()))
        .filter(|it| !it.contains('@'));
    authority.ok_or("expected https://HOST or https://HOST:PORT, with no path. A key never goes over plain HTTP")
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Add(addition) => add(addition).await,
        Command::List { output, connection } => show(&connection.connect().await?, output).await,
        Command::Remove(named) => remove(Entry::find(&named).await?).await,
        Command::Drain(named) => set_drained(Entry::find(&named).await?, true).await,
        Command::Resume(named) => set_drained(Entry::find(&named).await?, false).await,
    }
}

pub async fn list(connection: &Connection) -> Result<Vec<RegionRecord>> {
    Ok(connection
        .call_matches::<RegionList>(Method::GET, "/regions")
        .await?
        .items)
}

/// One region, as the Fleetyard that is called has it stored.
struct Entry {
    connection: Connection,
    policy: Option<GameServerAllocationPolicy>,
    region: Region,
    is_own: bool,
    others: usize,
}

impl Entry {
    async fn find(
        Named {
            name: RegionName(name),
            connection,
        }: &Named,
    ) -> Result<Self> {
        let connection = connection.connect().await?;
        let all = list(&connection).await?;
        let own = all
            .iter()
            .find(|region| region.here)
            .context("Fleetyard does not list its own region")?;
        let scope = Scope {
            namespace: connection.namespace.clone(),
            labels: format!("{}={name}", region::LABEL),
            ..Scope::default()
        };
        let (mut policies, _) = connection
            .api
            .list::<GameServerAllocationPolicy>(&scope, |_| {})
            .await?;
        let names: Vec<_> = policies.iter().map(Meta::name).collect();
        ensure!(
            names.len() <= 1,
            "several policies describe {name}: {}. Delete all but one",
            names.join(", ")
        );
        let policy = policies.pop();
        ensure!(
            policy.is_some() || own.name != region::UNNAMED,
            "this Fleetyard has no region's name yet; start it with `up --region NAME`, or give the chart region.name"
        );
        let is_own = own.name == *name;
        let new = Region {
            name: name.clone(),
            cost: if is_own { own.cost } else { 0 },
            ..Region::default()
        };
        Ok(Self {
            region: policy.as_ref().and_then(Region::of).unwrap_or(new),
            connection,
            policy,
            is_own,
            others: all.len() - 1,
        })
    }

    fn must_exist(&self) -> Result<()> {
        let Self {
            region, connection, ..
        } = self;
        ensure!(
            self.is_own || self.policy.is_some(),
            "there is no region {} in namespace {}",
            region.name,
            connection.namespace
        );
        Ok(())
    }

    async fn store(&self) -> Result<()> {
        let Connection { api, namespace, .. } = &self.connection;
        let mut next = self
            .region
            .written_on(self.policy.clone().unwrap_or_default(), namespace);
        // Fleetyard reads the keys again whenever a policy changes.
        let now = jiff::Timestamp::now().as_microsecond();
        next.metadata
            .labels
            .get_or_insert_default()
            .insert(CHANGED_AT.into(), now.to_string());
        match &self.policy {
            Some(stored) => api.change(stored, &next).await?,
            None => api.create(&next).await?,
        };
        Ok(())
    }

    async fn store_key(&self, token: Option<&str>) -> Result<()> {
        let Connection { api, namespace, .. } = &self.connection;
        let stored = api
            .get::<Secret>(&Key::new(namespace, region::SECRET))
            .await?;
        let mut secret = stored.clone().unwrap_or_default();
        (secret.metadata.namespace, secret.metadata.name) =
            (Some(namespace.clone()), Some(region::SECRET.into()));
        let (keys, entry) = (
            secret.data.get_or_insert_default(),
            region::key_entry(&self.region.name),
        );
        match token {
            Some(token) => keys.insert(entry, ByteString(token.into())),
            None => keys.remove(&entry),
        };
        match &stored {
            Some(stored) => api.change(stored, &secret).await?,
            None => api.create(&secret).await?,
        };
        Ok(())
    }

    /// Returns the region once Fleetyard shows it `as_wanted`, or else as it last was.
    async fn seen(
        &self,
        as_wanted: impl Fn(Option<&RegionRecord>) -> bool,
    ) -> Result<Option<RegionRecord>> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let found = list(&self.connection)
                .await?
                .into_iter()
                .find(|it| it.name == self.region.name);
            if as_wanted(found.as_ref()) || Instant::now() > deadline {
                return Ok(found);
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
}

fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.trim().into())
}

fn read_key(path: &Path) -> Result<String> {
    let token = read_text(path)?;
    let is_token = Token(token.clone()).key().is_some() && !token.contains(char::is_whitespace);
    ensure!(
        is_token,
        "{} does not hold a key, as `fleetyard key create` prints it",
        path.display()
    );
    Ok(token)
}

fn read_authorities(path: &Path) -> Result<Vec<u8>> {
    let pem = read_text(path)?;
    let is_public =
        !fleetyard_tls::certificates(pem.as_bytes()).is_empty() && !pem.contains("PRIVATE KEY");
    ensure!(
        is_public,
        "{} must hold certificates as PEM, and no private key",
        path.display()
    );
    Ok(pem.into())
}

async fn add(
    Addition {
        region,
        url,
        key_file,
        ca_file,
        cost,
    }: Addition,
) -> Result<()> {
    let token = key_file.as_deref().map(read_key).transpose()?;
    let authorities = ca_file.as_deref().map(read_authorities).transpose()?;
    let mut entry = Entry::find(&region).await?;
    let (name, is_new) = (region.name.0, entry.policy.is_none());
    if !entry.is_own {
        let is_whole = url.is_some() && token.is_some();
        ensure!(
            is_whole || !is_new,
            misuse("a new region needs --url and --key-file")
        );
        ensure!(
            !is_new || entry.others < MOST_REGIONS,
            "there may be at most {MOST_REGIONS} other regions"
        );
        entry.region.endpoint = url.or(entry.region.endpoint);
        entry.region.authorities = authorities.unwrap_or(entry.region.authorities);
        if token.is_some() {
            entry.store_key(token.as_deref()).await?;
        }
    } else if url.is_some() || token.is_some() {
        output::warn(format_args!(
            "{name} is this very region, so it takes only --cost. To reach it from another, run this command there"
        ));
    }
    entry.region.cost = cost.unwrap_or(entry.region.cost);
    entry.store().await?;
    if !is_new {
        tokio::time::sleep(TIME_TO_HEAR).await;
    }

    let is_settled = |found: &RegionRecord| match found.state {
        RegionState::Unknown => false,
        RegionState::Down => true,
        RegionState::Up | RegionState::Drained => found.cost == entry.region.cost,
    };
    let found = entry.seen(|found| found.is_some_and(is_settled)).await?;
    let done = if is_new && !entry.is_own {
        "added"
    } else {
        "changed"
    };
    output::print(format_args!(
        "region/{name} {done}, with cost {}",
        entry.region.cost
    ))?;
    if let Some(fault) = found.and_then(|found| found.message) {
        output::warn(format_args!(
            "it gets no match until it answers: {}",
            printable(&fault)
        ));
    }
    Ok(())
}

async fn remove(entry: Entry) -> Result<()> {
    let name = &entry.region.name;
    ensure!(
        !entry.is_own,
        "{name} is this region; `fleetyard region drain {name}` keeps matches from it"
    );
    entry.must_exist()?;
    if let Some(policy) = &entry.policy {
        entry.connection.api.delete(policy).await?;
    }
    entry.store_key(None).await?;
    entry.seen(|found| found.is_none()).await?;
    Ok(output::print(format_args!(
        "region/{name} removed. Its key holds until you revoke it there"
    ))?)
}

async fn set_drained(mut entry: Entry, is_drained: bool) -> Result<()> {
    entry.must_exist()?;
    entry.region.is_drained = is_drained;
    entry.store().await?;
    let is_settled = |found: &RegionRecord| {
        found.state == RegionState::Down || (found.state == RegionState::Drained) == is_drained
    };
    let found = entry.seen(|found| found.is_some_and(is_settled)).await?;
    let name = &entry.region.name;
    Ok(output::print(match (is_drained, entry.is_own) {
        (true, true) => {
            format!("region/{name} is drained: it begins no match, and those that it has play out")
        }
        (true, false) => format!(
            "region/{name} gets no more matches from here. To have it take none at all, run this command there"
        ),
        _ if found.is_some_and(|found| found.state == RegionState::Drained) => {
            format!(
                "region/{name} is resumed here, but has drained itself. Run this command there too"
            )
        }
        _ => format!("region/{name} takes matches again"),
    })?)
}

async fn show(connection: &Connection, format: Option<Format>) -> Result<()> {
    let all = list(connection).await?;
    if let Some(format) = format {
        return output::print_as(format, &json!({"items": all}));
    }
    let row = |region: &RegionRecord| {
        let latency = region.latency.map(|time| format!("{time} ms"));
        let rooms = || region.fleets.values();
        let cells = [
            region.name.clone(),
            output::text(&json!(region.state)),
            region.cost.to_string(),
            if region.here {
                "here".into()
            } else {
                latency.unwrap_or_default()
            },
            region.version.clone(),
            rooms()
                .map(|room| u64::from(room.ready))
                .sum::<u64>()
                .to_string(),
            rooms()
                .map(|room| u64::from(room.spare))
                .sum::<u64>()
                .to_string(),
            region.message.clone().unwrap_or_default(),
        ];
        cells.map(|cell| printable(&cell)).join("\t")
    };
    let heading = "NAME\tSTATE\tCOST\tLATENCY\tVERSION\tREADY\tROOM\tMESSAGE".into();
    Ok(output::print_table(
        [heading].into_iter().chain(all.iter().map(row)),
    )?)
}
