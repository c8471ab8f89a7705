//! What the engine needs for its threads, beyond starting them.

pub(crate) use greenrail_os::threads::{spawn, spawn_or_panic, spawn_scoped};

use std::{
    process::Child,
    sync::{Mutex, MutexGuard, PoisonError},
};
use tracing::debug;

/// Waits for a child process on another thread, so that it does not stay in the process table when it ends.
pub(crate) fn reap(name: &'static str, mut child: Child) {
    let pid = child.id();
    debug!(process = name, pid, "started a process");
    let wait = move || match child.wait() {
        Ok(status) => debug!(process = name, pid, %status, "a process ended"),
        Err(error) => debug!(process = name, pid, %error, "cannot wait for a process"),
    };
    if let Err(error) = spawn(&format!("wait-{name}"), wait) {
        debug!(%error, process = name, "cannot start a thread to wait for a process");
    }
}

/// Locks a mutex even if a thread panicked while it held it. The panic has been reported, and our mutexes guard only
/// data that is valid after every single change.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
