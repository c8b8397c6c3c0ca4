//! Waiting until an object has become what it was told to be, and saying meanwhile why it has not.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use fleetyard_api::{
    BuildHealth, Fleet, FleetAutoscaler, FleetStatus, GameServer, GameServerBuild, GameServerSet,
    Key, Meta, RolloutPhase,
    kind::Kind,
    names,
    options::{self, Delay, Place, SettingValue},
    problem::printable,
};
use fleetyard_client::{Api, Object};
use fleetyard_plan::{
    lifecycle::waiting_for,
    probation::awaits_promotion,
    progress::{self, AVAILABLE, COMPLETE, PROGRESSING, ROLLOUT_HELD, SCALING_UP},
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use tokio::{
    sync::watch,
    time::{Instant, timeout},
};

use crate::output::{self, StatusLine};

/// How long an autoscaler may be unable to scale, as when its webhook is still starting.
const AUTOSCALER_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Args, Clone, Copy)]
pub struct WaitArguments {
    /// Return once the servers are Ready. Fails if they cannot start
    #[arg(long)]
    wait: bool,
    /// Give up waiting after this long, such as 5m
    #[arg(long, value_name = "TIME", value_parser = time_limit, requires = "wait")]
    timeout: Option<Delay>,
}

pub fn time_limit(text: &str) -> Result<Delay, &'static str> {
    Delay::parse(text).ok_or(Delay::EXPECTED)
}

impl WaitArguments {
    pub fn waiter(self, api: &Api) -> Option<Waiter<'_>> {
        self.wait.then(|| Waiter::new(api, self.timeout))
    }
}

pub struct Waiter<'a> {
    api: &'a Api,
    began: Instant,
    limit: Duration,
}

/// What is still being waited for, if anything. An error means that waiting will not help.
type StillAwaited = Result<Option<String>>;

impl<'a> Waiter<'a> {
    pub fn new(api: &'a Api, limit: Option<Delay>) -> Self {
        Self {
            api,
            began: Instant::now(),
            limit: limit.map_or(Duration::MAX, |limit| limit.0),
        }
    }

    /// Until every idle server has the present template.
    pub async fn rolled_out(&self, fleet: &Key) -> Result<()> {
        self.until(fleet, rollout).await
    }

    /// Until the controller has seen the Fleet's last change.
    pub async fn seen(&self, fleet: &Key) -> Result<()> {
        self.until(fleet, |fleet: &Fleet| {
            Ok(unseen().filter(|_| !is_seen(fleet)))
        })
        .await
    }

    /// Until the object has its servers. Other kinds have nothing to wait for.
    pub async fn ready(&self, kind: Kind, key: &Key) -> Result<()> {
        match kind {
            Kind::GameServer => self.until(key, server).await?,
            Kind::GameServerSet => self.until(key, set_size).await?,
            Kind::Fleet => self.until(key, fleet_size).await?,
            Kind::GameServerBuild => self.until(key, build).await?,
            Kind::FleetAutoscaler => {
                self.until(key, autoscaler_seen).await?;
                let limit = self.limit.min(self.began.elapsed() + AUTOSCALER_TIMEOUT);
                Waiter { limit, ..*self }
                    .until(key, autoscaler_able)
                    .await?;
            }
            _ => return Ok(()),
        }
        Ok(output::print(format_args!(
            "{}/{} is ready",
            kind.singular(),
            key.name
        ))?)
    }

    async fn until<K: Object>(&self, key: &Key, judge: fn(&K) -> StillAwaited) -> Result<()> {
        let name = format!("{} {}", K::KIND.to_lowercase(), key.name);
        let (show, mut seen) = watch::channel(None);
        let (mut line, mut last) = (StatusLine::default(), String::from("the API to answer"));
        let report = async {
            loop {
                seen.changed().await?;
                let still_awaited = judge(
                    seen.borrow_and_update()
                        .as_ref()
                        .with_context(|| format!("{name} was deleted"))?,
                );
                match still_awaited.map_err(|why| {
                    anyhow!("{name}: {why}\n`fleetyard describe {name}` says more")
                })? {
                    Some(reason) => last = printable(&reason),
                    None => return Ok(()),
                }
                line.show(&format!("{name}: {last}"));
            }
        };
        let outcome = tokio::select! {
            outcome = timeout(self.limit.saturating_sub(self.began.elapsed()), report) => outcome,
            () = self.api.follow_one(key, |object| drop(show.send_replace(object))) => Ok(Ok(())),
        };
        outcome.unwrap_or_else(|_| bail!("gave up waiting for {name}: {last}"))
    }
}

fn rollout(fleet: &Fleet) -> StillAwaited {
    let name = fleet.name();
    ensure!(!fleet.is_deleting(), "it has been deleted");
    ensure!(
        !fleet.is_paused(),
        "the rollout is paused; `fleetyard rollout resume {name}` goes on with it"
    );
    let Some(condition) = progressing(fleet).filter(|it| it.reason != progress::PAUSED) else {
        return Ok(unseen());
    };
    let has_crashed = fleet
        .status
        .rollout
        .as_ref()
        .is_some_and(|rollout| rollout.phase == RolloutPhase::Held);
    let way_back = match fleet.controller::<GameServerBuild>() {
        _ if condition.reason != ROLLOUT_HELD => String::new(),
        Some(_) => format!(
            "; edit the build's template, or `fleetyard rollout promote {name}` accepts it as it is"
        ),
        None if has_crashed => format!(
            "; `fleetyard rollout undo {name}` goes back, and `fleetyard rollout promote {name}` accepts it as it is"
        ),
        None => format!("; `fleetyard rollout undo {name}` goes back"),
    };
    ensure!(
        condition.status != "False",
        "{}{way_back}",
        printable(&condition.message)
    );
    let is_done = condition.reason == COMPLETE
        || (condition.reason == SCALING_UP && is_busy_and_available(fleet));
    Ok((!is_done).then(|| condition.message.clone()))
}

/// A Fleet that is in use is always starting some server.
fn is_busy_and_available(fleet: &Fleet) -> bool {
    fleet.status.allocated_replicas > 0
        && fleet
            .status
            .condition(AVAILABLE)
            .is_some_and(|it| it.status == "True")
}

fn progressing(fleet: &Fleet) -> Option<&Condition> {
    fleet
        .status
        .condition(PROGRESSING)
        .filter(|_| is_seen(fleet))
}

/// Whether the status describes the Fleet as it is. A promotion or a restart raises no generation.
fn is_seen(fleet: &Fleet) -> bool {
    let restart = fleet
        .annotation(options::RESTARTED_AT.key())
        .unwrap_or_default();
    fleet.status.observed_generation >= fleet.metadata.generation
        && fleet
            .status
            .rollout
            .as_ref()
            .is_none_or(|rollout| rollout.restarted_at == restart)
        && !awaits_promotion(fleet)
}

fn fleet_size(fleet: &Fleet) -> StillAwaited {
    let Some(condition) = progressing(fleet) else {
        return Ok(unseen());
    };
    let (status, wanted) = (&fleet.status, fleet.spec.replicas);
    let still_awaited = size(wanted, status)?;
    let is_short =
        status.ready_replicas + status.allocated_replicas + status.reserved_replicas < wanted;
    ensure!(
        !is_short || condition.status != "False",
        "{}",
        printable(&condition.message)
    );
    Ok(still_awaited.map(|tally| {
        if condition.reason == SCALING_UP {
            condition.message.clone()
        } else {
            tally
        }
    }))
}

fn set_size(set: &GameServerSet) -> StillAwaited {
    size(set.spec.replicas, &set.status.summary)
}

fn size(wanted: u32, status: &FleetStatus) -> StillAwaited {
    let (ready, busy) = (
        status.ready_replicas,
        status.allocated_replicas + status.reserved_replicas,
    );
    if ready + busy < wanted {
        check_starts(&status.conditions)?;
        return Ok(Some(format!(
            "{} of {wanted} servers are Ready or in use",
            ready + busy
        )));
    }
    let surplus = status.replicas.saturating_sub(wanted.max(busy));
    Ok((surplus > 0).then(|| format!("{surplus} idle server(s) have yet to stop")))
}

fn build(build: &GameServerBuild) -> StillAwaited {
    let GameServerBuild { spec, status, .. } = build;
    ensure!(
        status.health != Some(BuildHealth::Unhealthy),
        "it is Unhealthy after {} crashes",
        status.crashes_count
    );
    let wanted = spec
        .standing_by
        .min(spec.max.saturating_sub(status.current_active));
    let starting = status.current_pending + status.current_initializing;
    let may_sleep = options::SLEEP_AFTER.of(&build.metadata).is_some();
    let sizes_itself = options::keys_at(Place::Scaler).any(|key| build.annotation(key).is_some());
    let is_settled = status.health.is_some() && starting == 0;
    if is_settled && status.current_standing_by == wanted {
        return Ok(None);
    }
    check_starts(&status.conditions)?;
    if is_settled && sizes_itself && (status.current_standing_by > wanted || may_sleep) {
        return Ok(None);
    }
    Ok(Some(format!(
        "{} of {wanted} servers stand by, and {starting} are starting",
        status.current_standing_by
    )))
}

fn server(server: &GameServer) -> StillAwaited {
    let (state, reason) = (
        server.state(),
        server.annotation(names::REASON).unwrap_or_default(),
    );
    ensure!(
        !server.is_finished(),
        "it is {state}: {}",
        printable(reason)
    );
    Ok(waiting_for(server).map(|what| format!("waiting for {what}")))
}

fn autoscaler_seen(autoscaler: &FleetAutoscaler) -> StillAwaited {
    Ok(unseen().filter(|_| autoscaler.status.observed_generation < autoscaler.metadata.generation))
}

fn autoscaler_able(autoscaler: &FleetAutoscaler) -> StillAwaited {
    let why = || {
        format!(
            "it cannot scale its Fleet; `fleetyard describe fas {}` says why",
            autoscaler.name()
        )
    };
    Ok((!autoscaler.status.able_to_scale).then(why))
}

fn check_starts(conditions: &[Condition]) -> Result<()> {
    let failure = conditions
        .iter()
        .find(|condition| condition.type_ == "ReplicaFailure");
    failure.map_or(Ok(()), |failure| {
        bail!("servers cannot start: {}", printable(&failure.message))
    })
}

fn unseen() -> Option<String> {
    Some("the controller has not seen the change yet".into())
}
