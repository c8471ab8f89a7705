//! Starts threads that have a name and log to the same run and job as the code that started them.

use std::{
    io,
    process::Child,
    sync::{Mutex, MutexGuard, PoisonError},
    thread::{Builder, JoinHandle},
};
use tracing::{Span, debug};

pub(crate) fn try_spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    let span = Span::current();
    Builder::new().name(name.to_owned()).spawn(move || span.in_scope(work))
}

/// Panics if the system has no thread to give, as [`std::thread::spawn`] does.
pub(crate) fn spawn<T: Send + 'static>(name: &str, work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    try_spawn(name, work).unwrap_or_else(|error| panic!("cannot start the thread {name}: {error}"))
}

/// Waits for a child process on another thread, so that it does not stay in the process table when it ends.
pub(crate) fn reap(name: &'static str, mut child: Child) {
    let pid = child.id();
    debug!(process = name, pid, "started a process");
    let wait = move || {
        let status = child.wait();
        debug!(process = name, pid, ?status, "a process ended");
    };
    if let Err(error) = try_spawn(&format!("wait-{name}"), wait) {
        debug!(%error, process = name, "cannot start a thread to wait for a process");
    }
}

/// Locks a mutex even if a thread panicked while it held it. The panic has been reported, and our mutexes guard only
/// data that is valid after every single change.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
