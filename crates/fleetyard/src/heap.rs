//! The memory allocator.

use std::time::Duration;

/// With glibc's allocator, a quarter of an allocation's time goes to malloc and free.
#[global_allocator]
static HEAP: mimalloc::MiMalloc = mimalloc::MiMalloc;

const GIVE_BACK_EVERY: Duration = Duration::from_secs(2);
/// How long an idle thread of the blocking pool stays, and with it the pages that it has used. The one
/// that gives back never gets this idle, so a write after a quiet spell need not start a thread.
pub const SPARE_THREADS_STAY: Duration = Duration::from_secs(3);

/// mimalloc gives freed memory back only in the course of later work, so a process that falls quiet
/// would keep what its last burst took. Each thread can give back only its own pages.
pub async fn keep_giving_back() {
    loop {
        tokio::time::sleep(GIVE_BACK_EVERY).await;
        tokio::task::spawn_blocking(|| mimalloc::collect(true)).await.ok();
        mimalloc::collect(true);
    }
}
