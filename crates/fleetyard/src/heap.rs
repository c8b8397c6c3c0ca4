//! The memory allocator.

use std::time::Duration;

/// With glibc's allocator, a quarter of an allocation's time goes to malloc and free.
#[global_allocator]
static HEAP: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// mimalloc gives freed memory back only in the course of later work, so a process that falls quiet
/// would keep what its last burst took.
pub async fn keep_giving_back() {
    loop {
        tokio::time::sleep(Duration::from_secs(2)).await;
        mimalloc::collect(true);
    }
}
