//! `GET /events`: a namespace's events, as server-sent events.
//!
//! The stream belongs to the replica that was called, and asks the leader for more. So it outlasts a change of leader.

use std::{convert::Infallible, time::Duration};

use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use fleetyard_api::http_problem::{Code, HttpProblem};
use fleetyard_gateway::Proof;
use futures::{StreamExt, stream};
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use tokio::time::sleep;

use crate::{
    call::{Action, Call, Events},
    service::Service,
};

pub const MEDIA_TYPE: &str = "text/event-stream";
/// A comment, which keeps proxies from closing a quiet stream.
const SIGN_OF_LIFE: &str = ":\n\n";

pub struct Follower {
    pub service: Service,
    pub proof: Proof,
    pub namespace: String,
    /// Whether it waits for new events once it has sent those that there are.
    pub follows: bool,
}

impl Follower {
    /// Sends the events after the one with this number, or with none those from now on.
    pub async fn respond(self, after: Option<i64>) -> Result<Response, HttpProblem> {
        let first = self.ask(after, false).await?;
        // With the id, a client that has seen no event yet still resumes from here.
        let opening = match &first.events[..] {
            [] => format!("id: {}\n\n", first.after),
            _ => render(&first),
        };
        let rest = stream::unfold((self, first.after), |(follower, after)| async move {
            let (text, after) = follower
                .service
                .keys
                .while_valid(&follower.proof, follower.next(after))
                .await??;
            Some((text, (follower, after)))
        });
        let body = Body::from_stream(stream::iter([opening]).chain(rest).map(Ok::<_, Infallible>));
        let headers = [(CONTENT_TYPE, MEDIA_TYPE), (CACHE_CONTROL, "no-store")];
        // nginx would otherwise hold events back until its buffer is full.
        Ok((headers, [("x-accel-buffering", "no")], body).into_response())
    }

    /// Returns what to send next and where that leaves the stream, or `None` at its end.
    async fn next(&self, after: i64) -> Option<(String, i64)> {
        match self.ask(Some(after), self.follows).await {
            Ok(more) if !more.events.is_empty() => Some((render(&more), more.after)),
            _ if !self.follows => None,
            Ok(none) => Some((SIGN_OF_LIFE.into(), none.after)),
            Err(_) => {
                sleep(Duration::from_secs(1)).await;
                Some((SIGN_OF_LIFE.into(), after))
            }
        }
    }

    async fn ask(&self, after: Option<i64>, waits: bool) -> Result<Events, HttpProblem> {
        let call = Call::new(
            &self.proof.caller,
            &self.namespace,
            Action::Events { after, waits },
        );
        serde_json::from_str(&self.service.call(call).await?)
            .map_err(|error| Code::Unavailable.because(error))
    }
}

fn render(Events { events, .. }: &Events) -> String {
    let one = |(number, event): &(i64, fleetyard_history::Event)| {
        let data = serde_json::to_string(event).unwrap_or_default();
        format!(
            "id: {number}\nevent: {}\ndata: {data}\n\n",
            event.r#type.name()
        )
    };
    events.iter().map(one).collect()
}
