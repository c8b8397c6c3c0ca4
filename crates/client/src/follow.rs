//! Listing and then watching, for ever.
//!
//! kube's watcher does not tell the version of a list, which [`crate::Mirror`] needs in order to
//! merge our own writes with it.

use std::{pin::pin, time::Duration};

use fleetyard_api::{Key, Revision};
use futures::StreamExt;
use http::Method;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use kube::{
    api::{ListParams, WatchEvent, WatchParams},
    core::Request,
};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use tokio::time::{Instant, timeout_at};

use crate::{
    Api, Backoff, Failure, Object,
    calls::{DEADLINE, collection, within},
};

const PAGE: u32 = 500;
const WATCH_SECONDS: u32 = 290;

/// Which objects of a kind to read. An empty field sets no limit.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub namespace: String,
    pub labels: String,
    pub fields: String,
}

impl Scope {
    pub fn named(key: &Key) -> Self {
        Self {
            namespace: key.namespace.to_string(),
            fields: format!("metadata.name={}", key.name),
            ..Self::default()
        }
    }

    fn selectors(&self) -> [Option<String>; 2] {
        [&self.labels, &self.fields].map(|text| Some(text.clone()).filter(|text| !text.is_empty()))
    }
}

#[derive(Debug)]
pub enum Update<K> {
    /// Everything in scope as of a version.
    Listed(Vec<K>, Revision),
    Applied(K),
    Deleted(K),
}

#[derive(Deserialize)]
struct Page {
    metadata: ListMeta,
    items: Vec<Box<RawValue>>,
}

/// Is shown which version of which object has come. If it says that the follower has it, it is not read.
pub type IsHeld<'a> = &'a (dyn Fn(&Key, Revision) -> bool + Sync);

/// Which version of which object this is, at a fraction of the cost of reading it.
fn identify(json: &RawValue) -> Option<(Key, Revision)> {
    #[derive(Deserialize)]
    struct Head<'a> {
        #[serde(borrow)]
        metadata: Names<'a>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Names<'a> {
        #[serde(default)]
        namespace: &'a str,
        name: &'a str,
        resource_version: &'a str,
    }
    let Head { metadata } = serde_json::from_str(json.get()).ok()?;
    Some((Key::new(metadata.namespace, metadata.name), metadata.resource_version.parse().ok()?))
}

/// One object that cannot be read is left out, so that it does not hide all the others.
fn decode<K: Object>(json: &RawValue, trim: impl Fn(&mut K)) -> Option<K> {
    let complain = |error: &serde_json::Error| {
        let metadata = &serde_json::from_str::<Value>(json.get()).unwrap_or_default()["metadata"];
        tracing::error!(
            "ignoring {} {}/{}: {:?}",
            K::KIND,
            metadata["namespace"],
            metadata["name"],
            error.to_string()
        );
    };
    let mut object = serde_json::from_str(json.get()).inspect_err(complain).ok()?;
    trim(&mut object);
    Some(object)
}

impl Api {
    /// Everything in scope, read from the source. `trim` sees each object as its page arrives.
    pub async fn list<K: Object>(
        &self,
        scope: &Scope,
        trim: impl Fn(&mut K),
    ) -> Result<(Vec<K>, Revision), Failure> {
        let [label_selector, field_selector] = scope.selectors();
        let mut params =
            ListParams { label_selector, field_selector, limit: Some(PAGE), ..ListParams::default() };
        let mut objects = Vec::new();
        loop {
            let request = Request::new(collection::<K>(&scope.namespace))
                .list(&params)
                .map_err(kube::Error::BuildRequest)?;
            let page: Page = self.call(Method::GET, &request.uri().to_string(), None).await?;
            objects.extend(page.items.iter().filter_map(|json| decode(json, &trim)));
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok((
                    objects,
                    page.metadata.resource_version.and_then(|text| text.parse().ok()).unwrap_or(0),
                ));
            }
        }
    }

    /// Reports the objects in scope and every change to them, through any outage.
    pub async fn follow<K: Object>(
        &self,
        scope: &Scope,
        trim: impl Fn(&mut K),
        report: impl FnMut(Update<K>),
    ) -> ! {
        self.follow_news(scope, None, trim, report).await
    }

    /// As [`Self::follow`], for a follower that also learns from its own writes.
    pub async fn follow_news<K: Object>(
        &self,
        scope: &Scope,
        is_held: Option<IsHeld<'_>>,
        trim: impl Fn(&mut K),
        mut report: impl FnMut(Update<K>),
    ) -> ! {
        let mut backoff = Backoff::new(Duration::from_millis(25), Duration::from_secs(1));
        let mut reached = None;
        loop {
            let began = Instant::now();
            let outcome = match &mut reached {
                None => self.list(scope, &trim).await.map(|(objects, revision)| {
                    reached = Some(revision);
                    report(Update::Listed(objects, revision));
                }),
                Some(revision) => {
                    let outcome = self.watch(scope, revision, is_held, &trim, &mut report).await;
                    // Not only 410: a server that was restored from a backup refuses in other ways.
                    if matches!(outcome, Err(Failure::Refused(_))) {
                        reached = None;
                    }
                    if began.elapsed() > Duration::from_secs(1) {
                        backoff.reset();
                    } else if outcome.is_ok() {
                        backoff.pause().await;
                    }
                    outcome
                }
            };
            if let Err(failure) = outcome {
                if backoff.failures() % 60 == 6 {
                    tracing::warn!("cannot follow {}: {failure}", K::URL_PATH_SEGMENT);
                }
                backoff.pause().await;
            }
        }
    }

    /// As [`Self::follow`], for one object that may or may not exist.
    pub async fn follow_one<K: Object>(&self, key: &Key, mut report: impl FnMut(Option<K>)) {
        let unwrap = |update| match update {
            Update::Listed(mut found, _) => report(found.pop()),
            Update::Applied(object) => report(Some(object)),
            Update::Deleted(_) => report(None),
        };
        self.follow(&Scope::named(key), |_| {}, unwrap).await
    }

    async fn watch<K: Object>(
        &self,
        scope: &Scope,
        reached: &mut Revision,
        is_held: Option<IsHeld<'_>>,
        trim: impl Fn(&mut K),
        mut report: impl FnMut(Update<K>),
    ) -> Result<(), Failure> {
        let [label_selector, field_selector] = scope.selectors();
        let params = WatchParams {
            label_selector,
            field_selector,
            timeout: Some(WATCH_SECONDS),
            ..WatchParams::default()
        };
        let request = Request::new(collection::<K>(&scope.namespace)).watch(&params, &reached.to_string());
        let events = within(
            DEADLINE,
            self.client().request_events::<Box<RawValue>>(request.map_err(kube::Error::BuildRequest)?),
        )
        .await?;
        let mut events = pin!(events);

        // A connection that outlives the server's own limit is dead.
        let overdue = Instant::now() + Duration::from_secs(WATCH_SECONDS.into()) + DEADLINE;
        while let Some(event) = timeout_at(overdue, events.next()).await.unwrap_or(None).transpose()? {
            let (json, update): (_, fn(K) -> Update<K>) = match event {
                WatchEvent::Added(object) | WatchEvent::Modified(object) => {
                    let held = |is_held: IsHeld<'_>| identify(&object).filter(|(key, at)| is_held(key, *at));
                    if let Some((_, revision)) = is_held.and_then(held) {
                        *reached = revision;
                        continue;
                    }
                    (object, Update::Applied)
                }
                WatchEvent::Deleted(object) => (object, Update::Deleted),
                WatchEvent::Bookmark(mark) => {
                    *reached = mark.metadata.resource_version.parse().unwrap_or(*reached);
                    continue;
                }
                WatchEvent::Error(status) => return Err(Failure::Refused(status)),
            };
            if let Some(object) = decode(&json, &trim) {
                *reached = object.revision();
                report(update(object));
            }
        }
        Ok(())
    }
}
