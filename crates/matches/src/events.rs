//! `GET /events`: a namespace's events from every region, as server-sent events.
//!
//! The stream belongs to the replica that was called, and asks the leader for more. So it outlasts a change of leader.

use std::{collections::BTreeMap, convert::Infallible, fmt, sync::Arc, time::Duration};

use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use fleetyard_api::http_problem::HttpProblem;
use fleetyard_gateway::Proof;
use fleetyard_regions::read;
use futures::{
    FutureExt, StreamExt,
    future::{BoxFuture, join_all},
    stream::{self, FuturesUnordered},
};
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use tokio::time::sleep;

use crate::{
    call::{Action, Call, EVENTS_WAIT, Events, RegionList},
    service::Service,
};

pub const MEDIA_TYPE: &str = "text/event-stream";
/// A comment, which keeps proxies from closing a quiet stream.
const SIGN_OF_LIFE: &str = ":\n\n";
const RETRY: Duration = Duration::from_secs(1);

/// An event's id: the number that the stream has reached in each region, as in `eu:17,us:42`.
///
/// Numbers are times. So a single one stands for every region, and a region that is not named begins at the latest.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Position(BTreeMap<String, i64>);

impl Position {
    pub fn parse(text: &str) -> Option<Self> {
        let part = |part: &str| {
            let (region, number) = part.split_once(':').unwrap_or(("", part));
            Some((
                region.into(),
                number.parse().ok().filter(|number| *number >= 0)?,
            ))
        };
        text.split(',').map(part).collect::<Option<_>>().map(Self)
    }

    fn in_region(&self, region: &str) -> Option<i64> {
        self.0.get(region).or(self.0.values().max()).copied()
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = |(region, number): (&String, &i64)| match self.0.len() {
            1 => number.to_string(),
            _ => format!("{region}:{number}"),
        };
        f.write_str(&self.0.iter().map(part).collect::<Vec<_>>().join(","))
    }
}

pub struct Follower {
    pub service: Service,
    pub proof: Proof,
    pub namespace: String,
    /// Whether it waits for new events once it has sent those that there are.
    pub follows: bool,
}

enum News {
    Events(String, Result<Events, HttpProblem>),
    Regions(Result<RegionList, HttpProblem>),
}

struct Stream {
    follower: Arc<Follower>,
    position: Position,
    /// There is one call for each region, and one for their list.
    pending: FuturesUnordered<BoxFuture<'static, News>>,
}

impl Follower {
    /// Sends the events after this position, or with none those from now on.
    pub async fn respond(self, after: Option<Position>) -> Result<Response, HttpProblem> {
        let regions: RegionList = self.ask(Action::ListRegions).await?;
        let given = |region: &str| after.as_ref().and_then(|after| after.in_region(region));
        let firsts = join_all(
            regions
                .items
                .iter()
                .map(|region| self.events(&region.name, given(&region.name), false)),
        )
        .await;
        let now = self.service.now().as_microsecond();
        let start = |region: &str| (region.to_owned(), given(region).unwrap_or(now));
        let mut stream = Stream {
            position: Position(
                regions
                    .items
                    .iter()
                    .map(|region| start(&region.name))
                    .collect(),
            ),
            follower: self.into(),
            pending: FuturesUnordered::new(),
        };
        let mut opening = String::new();
        for (region, first) in regions.items.into_iter().zip(firsts) {
            match first {
                Err(problem) if region.here => return Err(problem),
                first => opening += &stream.take_events(region.name, first),
            }
        }
        // With the id, a client that has seen no event yet still resumes from here.
        if !opening.contains("\ndata: ") {
            opening += &format!("id: {}\n\n", stream.position);
        }
        stream.look_for_regions();
        let rest = stream::unfold(stream, |mut stream| async move {
            let follower = stream.follower.clone();
            let text = follower
                .service
                .while_valid(&follower.proof, stream.next())
                .await
                .ok()??;
            Some((text, stream))
        });
        let body = Body::from_stream(stream::iter([opening]).chain(rest).map(Ok::<_, Infallible>));
        let headers = [(CONTENT_TYPE, MEDIA_TYPE), (CACHE_CONTROL, "no-store")];
        // nginx would otherwise hold events back until its buffer is full.
        Ok((headers, [("x-accel-buffering", "no")], body).into_response())
    }

    async fn events(
        &self,
        region: &str,
        after: Option<i64>,
        waits: bool,
    ) -> Result<Events, HttpProblem> {
        self.ask(Action::Events {
            region: region.into(),
            after,
            waits,
        })
        .await
    }

    async fn ask<T: serde::de::DeserializeOwned>(&self, action: Action) -> Result<T, HttpProblem> {
        read(
            self.service
                .call(Call::new(&self.proof.caller, &self.namespace, action))
                .await,
        )
    }
}

impl Stream {
    /// Returns what to send next, or `None` at the stream's end.
    async fn next(&mut self) -> Option<String> {
        loop {
            let text = match self.pending.next().await? {
                News::Events(region, answer) => self.take_events(region, answer),
                News::Regions(list) => self.take_regions(list),
            };
            if !text.is_empty() {
                return Some(text);
            }
        }
    }

    fn take_events(&mut self, region: String, answer: Result<Events, HttpProblem>) -> String {
        let (mut text, follows) = (String::new(), self.follower.follows);
        if !self.position.0.contains_key(&region) {
            return text;
        }
        let Ok(Events { events, after }) = answer else {
            if follows {
                self.ask_again(region, RETRY);
                return text;
            }
            return format!(": the region {region} did not answer\n\n");
        };
        for (number, event) in &events {
            self.position.0.insert(region.clone(), *number);
            let data = serde_json::to_string(event).unwrap_or_default();
            text += &format!(
                "id: {}\nevent: {}\ndata: {data}\n\n",
                self.position,
                event.r#type.name()
            );
        }
        self.position.0.insert(region.clone(), after);
        if follows || !events.is_empty() {
            self.ask_again(region, Duration::ZERO);
        }
        text
    }

    fn take_regions(&mut self, list: Result<RegionList, HttpProblem>) -> String {
        if let Ok(RegionList { items }) = list {
            let before = std::mem::take(&mut self.position);
            for region in items {
                self.position.0.insert(
                    region.name.clone(),
                    before.in_region(&region.name).unwrap_or_default(),
                );
                if !before.0.contains_key(&region.name) {
                    self.ask_again(region.name, Duration::ZERO);
                }
            }
        }
        self.look_for_regions();
        SIGN_OF_LIFE.into()
    }

    fn ask_again(&self, region: String, pause: Duration) {
        let (follower, after) = (self.follower.clone(), self.position.in_region(&region));
        self.pending.push(Box::pin(async move {
            sleep(pause).await;
            let answer = follower.events(&region, after, follower.follows).await;
            News::Events(region, answer)
        }));
    }

    fn look_for_regions(&self) {
        let follower = self.follower.clone();
        if follower.follows {
            let look = async move {
                sleep(EVENTS_WAIT).await;
                News::Regions(follower.ask(Action::ListRegions).await)
            };
            self.pending.push(look.boxed());
        }
    }
}
