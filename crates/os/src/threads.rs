//! Starting threads so that the log and a backtrace can tell where their work came from.
//!
//! Each thread has a name, and runs inside the `tracing` span of the code that started it.

use std::{
    io,
    thread::{Builder, JoinHandle, Scope, ScopedJoinHandle},
};

use tracing::Span;

/// Starts a thread called `name`. Linux shows only the first 15 bytes of a name.
pub fn spawn<T: Send + 'static>(name: &str, work: impl FnOnce() -> T + Send + 'static) -> io::Result<JoinHandle<T>> {
    Builder::new().name(name.to_owned()).spawn(in_current_span(work))
}

/// Like [`spawn`], but it panics if the system has no thread to give, as [`std::thread::spawn`] does.
pub fn spawn_or_panic<T: Send + 'static>(name: &str, work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    spawn(name, work).unwrap_or_else(|error| panic!("cannot start the thread {name}: {error}"))
}

/// Like [`spawn`], for a thread that borrows from the code that starts it.
pub fn spawn_scoped<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    name: &str,
    work: impl FnOnce() -> T + Send + 'scope,
) -> io::Result<ScopedJoinHandle<'scope, T>> {
    Builder::new().name(name.to_owned()).spawn_scoped(scope, in_current_span(work))
}

/// Wraps `work` so that it runs inside the span that is current now, on whichever thread calls it.
pub fn in_current_span<T>(work: impl FnOnce() -> T) -> impl FnOnce() -> T {
    let span = Span::current();
    move || span.in_scope(work)
}
