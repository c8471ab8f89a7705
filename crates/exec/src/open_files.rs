//! The limit on open files (`ulimit -n`). greenrail raises it for itself, because each job needs several, and restores
//! the user's own limit for the programs that it starts.

use std::{io, os::unix::process::CommandExt, process::Command, sync::OnceLock};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tracing::debug;

/// The limits to try. The first is enough for the most jobs that a run may have at once. The second is the most that
/// macOS allows.
const WANTED_LIMITS: [u64; 2] = [65_536, 10_240];

/// The limit that this process started with, if it has been raised since. This is a static because the limit itself
/// belongs to the whole process: once it is raised, the system no longer knows the original.
static ORIGINAL_LIMIT: OnceLock<Rlimit> = OnceLock::new();

/// Raises this process's soft limit, as far as the hard limit lets it.
pub fn raise() {
    let original = getrlimit(Resource::Nofile);
    for wanted in WANTED_LIMITS {
        let raised = wanted.min(original.maximum.unwrap_or(u64::MAX));
        if raised <= limit() {
            continue;
        }
        match setrlimit(Resource::Nofile, Rlimit { current: Some(raised), ..original }) {
            Ok(()) => {
                ORIGINAL_LIMIT.get_or_init(|| original);
                debug!(from = original.current, to = raised, "raised the limit on open files");
            }
            Err(error) => debug!(wanted = raised, %error, "could not raise the limit on open files"),
        }
    }
}

/// How many files this process may have open.
pub fn limit() -> u64 {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

/// The soft limit that the user has set. `None` means no limit.
pub(crate) fn users_limit() -> Option<u64> {
    ORIGINAL_LIMIT.get().copied().unwrap_or_else(|| getrlimit(Resource::Nofile)).current
}

/// Sets this process's soft limit.
pub(crate) fn set_limit(current: Option<u64>) -> io::Result<()> {
    Ok(setrlimit(Resource::Nofile, Rlimit { current, ..getrlimit(Resource::Nofile) })?)
}

/// Makes `command` start with the user's own limit, because a program that uses `select` can break under a higher one.
pub fn restore_in(command: &mut Command) -> &mut Command {
    let Some(&original) = ORIGINAL_LIMIT.get() else { return command };
    // SAFETY: the closure makes only system calls, which are safe between fork and exec.
    unsafe { command.pre_exec(move || set_limit(original.current)) }
}
