//! Blocking work inside the host's tokio runtime, kept away from its other tasks.

use std::panic::resume_unwind;

pub(crate) use parking_lot::Mutex as Lock;
use tokio::runtime::{Handle, RuntimeFlavor};

/// Runs `work` on a thread of the blocking pool.
pub(crate) async fn unblock<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(value) => value,
        Err(Ok(panic)) => resume_unwind(panic),
        // The runtime is shutting down, and will drop this task too.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// As [`unblock`], but where it can, it moves the other tasks off this thread and saves the two
/// thread switches. It holds up its own task, so it is only for a run's.
pub(crate) async fn unblock_in_place<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    match Handle::current().runtime_flavor() {
        RuntimeFlavor::MultiThread => tokio::task::block_in_place(work),
        _ => unblock(work).await,
    }
}
