//! Writes the book's backlog to history, and mends what history missed while nobody led.

use std::time::Duration;

use fleetyard_api::{
    GameServer, Key,
    matches::{Entry, MatchState, Outcome},
};
use fleetyard_client::{Backoff, Failure};
use tokio::time::sleep;

use crate::{
    archive::ArchiveError,
    context::Context,
    match_book::{ENDED_BYTES, ENDED_FOR},
};

/// What happens during this pause shares the next transaction, which leaves the disk to allocations.
const PAUSE: Duration = Duration::from_millis(100);
/// An ending that was dropped in an outage leaves an orphan too, so once a term is not enough.
const ORPHAN_INTERVAL: Duration = Duration::from_mins(10);
const RETRY: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(5));

#[derive(Debug, thiserror::Error)]
enum CatchUpError {
    #[error(transparent)]
    Archive(#[from] ArchiveError),
    #[error(transparent)]
    Api(#[from] Failure),
}

/// Runs until dropped.
pub async fn write_behind(context: &Context) {
    let mut backoff = RETRY;
    while let Some(mut batch) = context.with_book(|book| book.next_batch(context.clock.now())) {
        if batch.entries.is_empty() {
            context.history_progress.notify_waiters();
            context.history_work.notified().await;
            continue;
        }
        let mut standing = match context.archive.store(&batch.entries).await {
            Ok(standing) => standing,
            Err(error) => {
                if backoff.failures() % 60 == 2 {
                    tracing::warn!("matches play on, but history cannot store them yet: {error}");
                }
                context.with_book(|book| book.note_not_stored(batch));
                backoff.pause().await;
                continue;
            }
        };
        // A restored store can show a match that ended long ago. Memory must then say what history does.
        for entry in &mut batch.entries {
            if let Some(record) = standing.remove(&entry.key) {
                entry.record = record;
            }
        }
        if backoff.failures() > 2 {
            tracing::info!("history stores matches again");
        }
        backoff.reset();
        let is_full = batch.is_full();
        for server in context
            .with_book(|book| book.note_stored(batch, context.clock.now()))
            .unwrap_or_default()
        {
            context.runtime.changes().push(&server);
        }
        context.history_progress.notify_waiters();
        if !is_full {
            sleep(PAUSE).await;
        }
    }
}

/// Recalls the last hour's matches as soon as history answers, and then looks for orphans until dropped.
pub async fn catch_up(context: &Context) {
    until_done(context, || recall(context)).await;
    loop {
        until_done(context, || end_orphans(context)).await;
        sleep(ORPHAN_INTERVAL).await;
    }
}

async fn until_done<F: Future<Output = Result<(), CatchUpError>>>(
    context: &Context,
    attempt: impl Fn() -> F,
) {
    let mut backoff = RETRY;
    loop {
        let outcome = attempt().await;
        context.has_recalled.send_replace(true);
        let Err(error) = outcome else { return };
        if backoff.failures() % 60 == 2 {
            tracing::warn!("cannot read history yet: {error}");
        }
        backoff.pause().await;
    }
}

async fn recall(context: &Context) -> Result<(), CatchUpError> {
    let now = context.clock.now();
    let ended = context
        .archive
        .ended_since(now.checked_sub(ENDED_FOR).unwrap_or(now), ENDED_BYTES)
        .await?;
    context.with_book(|book| book.recall(&ended, now));
    Ok(())
}

async fn end_orphans(context: &Context) -> Result<(), CatchUpError> {
    for (key, server) in context.archive.unfinished().await? {
        end_if_orphaned(context, &key, &server).await?;
    }
    Ok(())
}

/// A match whose server was removed by force, or has dropped it from its list, would stay open for ever.
async fn end_if_orphaned(context: &Context, key: &str, server: &Key) -> Result<(), CatchUpError> {
    let is_known = || context.with_book(|book| book.knows(server, key)) != Some(false);
    if is_known() {
        return Ok(());
    }
    // The index can be behind the last leader's writes.
    if let Some(found) = context.api.get::<GameServer>(server).await? {
        context.remember(found);
    }
    let entry = context.archive.entry(key).await?;
    let is_still_here = |entry: &Entry| {
        entry.record.state != MatchState::Ended && entry.record.server == server.name
    };
    if let Some(mut entry) = entry.filter(|entry| is_still_here(entry) && !is_known()) {
        entry.record.end(Outcome::Lost, context.clock.now());
        entry.record.reason = Some("no trace of it was left on its server".into());
        context.with_book(|book| book.conclude_orphan(server, entry));
        context.history_work.notify_one();
    }
    Ok(())
}
