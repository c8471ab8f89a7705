//! Starts the bridge's helper threads.

use std::{io, thread};

/// Starts a named thread that logs within the caller's span. Nothing waits for it: it ends when its pipe closes.
pub(super) fn spawn_named(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let span = tracing::Span::current();
    thread::Builder::new().name(name.to_owned()).spawn(move || span.in_scope(work))?;
    Ok(())
}
