//! Runs two pieces of work at once, to overlap the time that git needs to start.

use std::thread;

use greenrail_os::threads;
use tracing::{debug, warn};

/// Runs `one` on a new thread and `other` on this one, and returns both results. Use it for git commands that do not
/// depend on each other. If the thread cannot start, or panics, `one` runs on this thread afterwards.
pub fn in_parallel<A: Send, B>(one: impl Fn() -> A + Sync, other: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let helper = threads::spawn_scoped(scope, "git-parallel", &one);
        let other_result = other();
        let one_result = match helper.map(|helper| helper.join()) {
            Ok(Ok(result)) => result,
            Ok(Err(_panic)) => {
                warn!("a thread for git panicked; doing its work again on this thread");
                one()
            }
            Err(error) => {
                debug!(%error, "could not start a thread for git; doing its work on this thread");
                one()
            }
        };
        (one_result, other_result)
    })
}
