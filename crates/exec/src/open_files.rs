//! The limit on open files: raised for greenrail itself, and given back to the programs that it starts.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Enough for the most jobs that a run may have at once, and then the most that macOS gives.
const WANTED: [u64; 2] = [65_536, 10_240];

/// The limit that this process started with, if it has been raised since.
static USERS_OWN: OnceLock<Rlimit> = OnceLock::new();

/// Raises this process's soft limit, as far as the hard limit lets it.
pub fn raise() {
    let own = getrlimit(Resource::Nofile);
    for wanted in WANTED {
        let raised = wanted.min(own.maximum.unwrap_or(u64::MAX));
        if raised > limit() && setrlimit(Resource::Nofile, Rlimit { current: Some(raised), ..own }).is_ok() {
            USERS_OWN.get_or_init(|| own);
        }
    }
}

/// How many files this process may have open.
pub fn limit() -> u64 {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

/// Has `command` start with the user's own limit. A program that uses `select` breaks under a higher one.
pub fn restore_in(command: &mut Command) -> &mut Command {
    let Some(&own) = USERS_OWN.get() else { return command };
    // SAFETY: the closure makes one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Nofile, own)?)) }
}

/// What to do about a file that could not be used.
pub(crate) fn next_step(cause: &io::Error) -> &'static str {
    match cause.raw_os_error() {
        Some(libc::EMFILE) => "raise `ulimit -n`, or lower `parallel`",
        Some(libc::ENFILE) => "close other programs, or raise the system's limit on open files",
        _ => "check its permissions and the free space",
    }
}
