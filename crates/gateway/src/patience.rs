//! Carries a request that only the leader can serve across a change of leader.

use std::time::Duration;

use fleetyard_api::{AllocationSpec, AllocationStatus, status::Refusal};
use fleetyard_client::Backoff;
use tokio::time::Instant;

/// Enough for a handover of the Lease. Without a leader for longer, the caller is told to try again.
const PATIENCE: Duration = Duration::from_secs(5);

/// Repeats `attempt` after a 503, with whatever is left of the request's wait.
pub async fn until_led<F>(
    mut request: AllocationSpec,
    attempt: impl Fn(AllocationSpec) -> F,
) -> Result<AllocationStatus, Refusal>
where
    F: Future<Output = Result<AllocationStatus, Refusal>>,
{
    let (began, wait, mut paused) = (Instant::now(), request.wait(), Duration::ZERO);
    let mut backoff = Backoff::new(Duration::from_millis(10), Duration::from_millis(250));
    loop {
        match attempt(request.clone()).await {
            Err(refusal) if refusal.code == 503 && paused < PATIENCE && began.elapsed() < wait + PATIENCE => {
            }
            answer => return answer,
        }
        let pause = backoff.next_pause();
        tokio::time::sleep(pause).await;
        paused += pause;
        request.limit_wait(wait.saturating_sub(began.elapsed()));
    }
}
