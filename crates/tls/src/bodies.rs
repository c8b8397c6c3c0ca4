//! Bounds the time that a request's body may take, and the memory of all bodies together.

use std::{sync::Arc, time::Duration};

use axum::{
    BoxError, Router,
    body::{Body, HttpBody},
    extract::{Request, State},
    http::{StatusCode, header::EXPECT},
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
};
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout, timeout_at},
};

const TIME_LIMIT: Duration = Duration::from_secs(30);
/// Shared by the requests to one port, until each is answered.
const BUDGET_BYTES: usize = 64 << 20;
/// This much of each body is outside the budget, so that large ones cannot crowd out allocations.
const FREE_BYTES: usize = 16 << 10;
/// An answer waits this long for the rest of a body that its route did not read, if the body is no larger than this.
const DISCARD_LIMIT: Duration = Duration::from_secs(1);
const DISCARD_BYTES: u64 = 1 << 20;

type Rejection = (StatusCode, &'static str);

const TOO_SLOW: Rejection = (
    StatusCode::REQUEST_TIMEOUT,
    "the request's body took too long to arrive\n",
);
const TOO_MANY: Rejection = (
    StatusCode::TOO_MANY_REQUESTS,
    "too many large requests are under way\n",
);

/// What one body has taken.
struct Account {
    budget: Arc<Semaphore>,
    free_bytes: usize,
    charged: Option<OwnedSemaphorePermit>,
    refusal: Option<Rejection>,
}

impl Account {
    fn charge(&mut self, bytes: usize) -> Result<(), Rejection> {
        let owed = bytes
            .saturating_sub(self.free_bytes)
            .try_into()
            .map_err(|_| TOO_MANY)?;
        self.free_bytes = self.free_bytes.saturating_sub(bytes);
        let permit = self
            .budget
            .clone()
            .try_acquire_many_owned(owed)
            .map_err(|_| TOO_MANY)?;
        match &mut self.charged {
            Some(charged) => charged.merge(permit),
            None => self.charged = Some(permit),
        }
        Ok(())
    }
}

pub fn limited(routes: Router) -> Router {
    routes.layer(from_fn_with_state(
        Arc::new(Semaphore::new(BUDGET_BYTES)),
        limit,
    ))
}

/// Whether the client will have sent all of the body in a moment, without being asked for it.
fn ends_soon(request: &Request) -> bool {
    let length = request.body().size_hint().exact();
    length.is_some_and(|length| length <= DISCARD_BYTES) && !request.headers().contains_key(EXPECT)
}

/// Keeps nothing itself, so a request that is refused for who sent it costs no memory.
async fn limit(State(budget): State<Arc<Semaphore>>, request: Request, next: Next) -> Response {
    if request.body().is_end_stream() {
        return next.run(request).await;
    }
    let account = Arc::new(Mutex::new(Account {
        budget,
        free_bytes: FREE_BYTES,
        charged: None,
        refusal: None,
    }));
    let deadline = Instant::now() + TIME_LIMIT;
    let ends_soon = ends_soon(&request);
    let (head, body) = request.into_parts();
    // The route holds the lock for as long as it may read.
    let chunks = Arc::new(tokio::sync::Mutex::new(body.into_data_stream().fuse()));
    let watched = stream::try_unfold(
        (chunks.clone().lock_owned().await, account.clone()),
        move |(mut chunks, account)| async move {
            let refusal = match timeout_at(deadline, chunks.next()).await {
                Ok(None) => return Ok(None),
                Ok(Some(chunk)) => {
                    let chunk = chunk?;
                    let charged = account.lock().charge(chunk.len());
                    match charged {
                        Ok(()) => return Ok(Some((chunk, (chunks, account)))),
                        Err(refusal) => refusal,
                    }
                }
                Err(_) => TOO_SLOW,
            };
            account.lock().refusal = Some(refusal);
            Err(BoxError::from(refusal.1))
        },
    );
    let request = Request::from_parts(head, Body::from_stream(watched.fuse()));
    let response = next.run(request).await;

    // hyper closes a connection with an unread body, and a client that is still sending then loses the answer.
    if ends_soon && let Ok(mut unread) = chunks.try_lock() {
        let discard = async { while let Some(Ok(_)) = unread.next().await {} };
        timeout(DISCARD_LIMIT, discard).await.ok();
    }
    account
        .lock()
        .refusal
        .map_or(response, IntoResponse::into_response)
}

#[cfg(test)]
mod tests {
    use tower::ServiceExt;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn stalled_uploads_use_up_only_the_room_for_large_requests() {
        let routes = limited(Router::new().fallback(async |_: axum::body::Bytes| ()));
        let send = |body: Body| async {
            routes
                .clone()
                .oneshot(Request::new(body))
                .await
                .unwrap()
                .status()
        };
        let stalled = || {
            Body::from_stream(
                stream::iter([Ok::<_, BoxError>(vec![0; FREE_BYTES + (1 << 20)])])
                    .chain(stream::pending()),
            )
        };
        let meanwhile = async {
            tokio::time::sleep(TIME_LIMIT / 2).await;
            (
                send(vec![0; FREE_BYTES].into()).await,
                send(vec![0; FREE_BYTES + 1].into()).await,
            )
        };
        let (uploads, others) = tokio::join!(
            futures::future::join_all((0..64).map(|_| send(stalled()))),
            meanwhile
        );
        assert_eq!(
            (&uploads[..], others),
            (&[TOO_SLOW.0; 64][..], (StatusCode::OK, TOO_MANY.0))
        );
        assert_eq!(send(vec![0; 1 << 20].into()).await, StatusCode::OK);
    }
}
