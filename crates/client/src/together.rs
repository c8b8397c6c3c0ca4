//! Many long-lived futures in one task.

use futures::{StreamExt, future::BoxFuture, stream::FuturesUnordered};

/// Runs them all to their end. A wakeup polls only the one that it is for, where `join!` would poll each.
pub async fn together<const N: usize>(all: [BoxFuture<'_, ()>; N]) {
    FuturesUnordered::from_iter(all).collect().await
}
