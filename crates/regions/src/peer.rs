//! Another region, as this one has found it. A call to one that is down fails at once.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use fleetyard_api::http_problem::{Code, HttpProblem};
use parking_lot::Mutex;
use tokio::{
    sync::watch,
    time::{Instant, timeout},
};

use crate::link::{Link, Message, Reply, Report, read};

/// A region within this round trip is asked about every new id, and can stand in for this one.
pub const NEAR: Duration = Duration::from_millis(50);
/// A region that takes longer over a survey is down. This bounds what a silent one costs a request.
pub const SURVEY_LIMIT: Duration = Duration::from_secs(2);
/// After it has been out of touch, a region may have told of ids unheard. Their retries come within this.
const CATCHING_UP: Duration = Duration::from_secs(15);
/// A region that answers, and fails a start, is tried last for this long.
const COOL_OFF: Duration = Duration::from_secs(10);
const TRIPS_KEPT: usize = 4;
const REFUSALS_KEPT: usize = 1000;

pub struct Peer {
    pub name: String,
    link: Result<Arc<dyn Link>, String>,
    health: watch::Sender<Health>,
    /// The needs that it has had no server for, each with the Fleet that it names.
    refused: Mutex<BTreeMap<String, Option<String>>>,
}

#[derive(Default)]
pub struct Health {
    /// Why it is down. Until a call has failed, it is taken to be up.
    pub fault: Option<String>,
    pub report: Report,
    trips: VecDeque<Duration>,
    in_touch_since: Option<Instant>,
    failed_at: Option<Instant>,
}

impl Health {
    /// The shortest of the latest, since a longer one shows a busy machine rather than its distance.
    pub fn round_trip(&self) -> Option<Duration> {
        self.trips.iter().min().copied()
    }

    pub fn is_near(&self) -> bool {
        self.round_trip().is_some_and(|trip| trip <= NEAR)
    }

    pub fn is_failing(&self) -> bool {
        self.failed_at.is_some_and(|time| time.elapsed() < COOL_OFF)
    }

    pub fn may_have_news(&self) -> bool {
        self.in_touch_since
            .is_none_or(|since| since.elapsed() < CATCHING_UP)
    }
}

impl Peer {
    pub fn new(name: &str, link: Result<Arc<dyn Link>, String>) -> Self {
        Self {
            name: name.into(),
            health: watch::Sender::new(Health {
                fault: link.as_ref().err().cloned(),
                ..Health::default()
            }),
            link,
            refused: Mutex::default(),
        }
    }

    pub fn health(&self) -> watch::Ref<'_, Health> {
        self.health.borrow()
    }

    pub fn is_up(&self) -> bool {
        self.health().fault.is_none()
    }

    /// Gives up as soon as the region is found to be down.
    pub async fn ask(&self, message: &Message, may_wait: bool) -> Reply {
        let mut health = self.health.subscribe();
        let went_down = async {
            let health = health.wait_for(|health| health.fault.is_some()).await;
            health
                .ok()
                .and_then(|health| health.fault.clone())
                .unwrap_or_default()
        };
        tokio::select! {
            biased;
            fault = went_down => Err(self.unavailable(&fault)),
            sent = self.send(message, may_wait) => sent.unwrap_or_else(|fault| {
                // A call that waits has a connection of its own, whose failure says little of the region.
                if !may_wait {
                    self.set_down(&fault);
                }
                Err(self.unavailable(&fault))
            }),
        }
    }

    /// Finds out whether it is up, and what it has room for. Returns whether it has answered.
    pub async fn survey(&self, from: &str) -> bool {
        let began = Instant::now();
        let exchange = async {
            let survey = Message::Survey { from: from.into() };
            let reply = self.send(&survey, false).await?;
            let report: Report = read(reply).map_err(|problem| problem.detail)?;
            match report.name == self.name {
                true => Ok(report),
                false => Err(format!(
                    "it calls itself {:?}; see its --region",
                    format!("{:.60}", report.name)
                )),
            }
        };
        match timeout(SURVEY_LIMIT, exchange).await {
            Ok(Ok(report)) => self.set_up(report, began.elapsed()),
            Ok(Err(fault)) => self.set_down(&fault),
            Err(_) => self.set_down(&format!("it did not answer within {SURVEY_LIMIT:?}")),
        }
        self.is_up()
    }

    /// Forgets what an earlier term has found.
    pub fn begin_term(&self) {
        self.health
            .send_modify(|health| health.in_touch_since = None);
    }

    /// Ends the calls that are under way, as nothing will find out any more whether they can succeed.
    pub fn retire(&self) {
        self.health
            .send_modify(|health| health.fault = Some("its settings have changed".into()));
    }

    pub fn note_refusal(&self, need: &str, fleet: Option<&str>) {
        let mut refused = self.refused.lock();
        if refused.len() < REFUSALS_KEPT {
            refused.insert(need.into(), fleet.map(Into::into));
        }
    }

    pub fn note_failure(&self) {
        self.health
            .send_modify(|health| health.failed_at = Some(Instant::now()));
    }

    pub fn is_full_for(&self, need: &str) -> bool {
        self.refused.lock().contains_key(need)
    }

    async fn send(&self, message: &Message, may_wait: bool) -> Result<Reply, String> {
        self.link.clone()?.send(message, may_wait).await
    }

    fn set_up(&self, report: Report, trip: Duration) {
        // A Fleet that may still grow is tried again, because a request is what wakes one that sleeps.
        let is_still_full =
            |fleet: &String| report.rooms.get(fleet).is_none_or(|room| room.spare == 0);
        self.refused
            .lock()
            .retain(|_, fleet| fleet.as_ref().is_some_and(is_still_full));
        self.health.send_modify(|health| {
            if health.fault.take().is_some() {
                tracing::info!("the region {} answers", self.name);
            }
            health.report = report;
            health.trips.push_front(trip);
            health.trips.truncate(TRIPS_KEPT);
            health.in_touch_since.get_or_insert_with(Instant::now);
        });
    }

    fn set_down(&self, fault: &str) {
        self.health.send_modify(|health| {
            if health.fault.replace(fault.into()).is_none() {
                tracing::warn!("the region {} is down: {fault:?}", self.name);
            }
            health.in_touch_since = None;
        });
    }

    fn unavailable(&self, fault: &str) -> HttpProblem {
        Code::RegionUnavailable
            .because(format!("the region {} does not answer: {fault}", self.name))
    }
}
