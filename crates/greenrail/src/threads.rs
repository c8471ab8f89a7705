//! Starts threads so that the log can tell them apart: each has a name, and stays in the span that started it.

use std::{
    io,
    thread::{self, JoinHandle},
};
use tracing::Span;

/// Like [`thread::spawn`], this panics if the system cannot start a thread.
pub(crate) fn spawn<T: Send + 'static>(name: &str, work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    try_spawn(name, work).unwrap_or_else(|cause| panic!("cannot start the thread {name}: {cause}"))
}

pub(crate) fn try_spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    thread::Builder::new().name(name.into()).spawn(in_current_span(work))
}

/// Runs work that blocks on one of tokio's pool threads, so that the server's own thread stays free.
pub(crate) fn spawn_blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> tokio::task::JoinHandle<T> {
    tokio::task::spawn_blocking(in_current_span(work))
}

fn in_current_span<T>(work: impl FnOnce() -> T) -> impl FnOnce() -> T {
    let span = Span::current();
    move || span.in_scope(work)
}
