//! Carries a request that only the leader can serve across a change of leader.

use std::time::Duration;

use fleetyard_api::{AllocationStatus, Request, status::Refusal};
use fleetyard_client::Backoff;
use tokio::time::Instant;

use crate::Allocator;

/// This is enough for a handover of the Lease. Without a leader for longer, the caller is told to try again.
const HANDOVER_TIME: Duration = Duration::from_secs(5);

/// Repeats the request after a 503, with whatever is left of its wait.
pub async fn until_led(
    allocator: &dyn Allocator,
    mut request: Request,
) -> Result<AllocationStatus, Refusal> {
    let deadline = Instant::now() + request.wait;
    let mut paused = Duration::ZERO;
    let mut backoff = Backoff::new(Duration::from_millis(10), Duration::from_millis(250));
    loop {
        let answer = allocator.allocate(request.clone()).await;
        let has_no_leader = answer.as_ref().is_err_and(|refusal| refusal.code == 503);
        if !has_no_leader || paused >= HANDOVER_TIME || Instant::now() >= deadline + HANDOVER_TIME {
            return answer;
        }
        let pause = backoff.next_pause();
        tokio::time::sleep(pause).await;
        paused += pause;
        request.limit_wait(deadline.duration_since(Instant::now()));
    }
}
