//! Runs work that blocks on one of tokio's pool threads, so that a server's own thread stays free.

use greenrail_os::threads::in_current_span;
use tokio::task::{JoinHandle, spawn_blocking};

pub(crate) fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    spawn_blocking(in_current_span(work))
}
