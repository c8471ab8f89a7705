//! Tells whether a process belongs to a call: an agent, a check, a set-up command, a hook, or anything that they start.
//!
//! A process can drop its variables, so they are not used. What counts is a supervisor among its ancestors, or the mark
//! that it inherited from one, which it keeps when that supervisor is killed.

use crate::procs;

/// The first argument of a supervisor's process.
pub const SUPERVISOR_ARGUMENT: &str = "__supervise";

/// Whether this very process belongs to a call.
pub fn is_inside_a_call() -> bool {
    belongs_to_a_call(rustix::process::getpid().as_raw_pid()) == Some(true)
}

/// `None` if the process has gone.
pub(crate) fn belongs_to_a_call(pid: i32) -> Option<bool> {
    if system::is_marked(pid)? {
        return Some(true);
    }
    let mut process = procs::find(pid)?;
    loop {
        // Outside Linux an orphan does not come to its supervisor, but stays in its session.
        if is_supervisor(process.parent) || is_supervisor(process.session) {
            return Some(true);
        }
        if let Some(parent) = procs::find(process.parent) {
            process = parent;
            continue;
        }
        // The parent is out of sight, which ends the search, unless it has just died and there is a new one.
        match procs::find(process.pid) {
            Some(now) if now.parent == process.parent => return Some(false),
            _ => process = procs::find(pid)?,
        }
    }
}

fn is_supervisor(pid: i32) -> bool {
    procs::first_argument(pid).is_some_and(|argument| argument == SUPERVISOR_ARGUMENT)
}

#[cfg(target_os = "linux")]
pub(crate) use system::mark_this_process;

/// The mark is a hard limit on file locks. Linux does not enforce that limit, every child inherits it, any process may
/// read it, and only a privileged one can raise it again.
#[cfg(target_os = "linux")]
mod system {
    use std::fs;

    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    /// A number that no system would choose.
    const MARK: u64 = 2_000_007_245;

    pub(crate) fn mark_this_process() {
        // This fails where the limit is lower already. The ancestors of a process still tell.
        let _ = setrlimit(Resource::Locks, Rlimit { current: Some(MARK), maximum: Some(MARK) });
    }

    pub(super) fn is_marked(pid: i32) -> Option<bool> {
        let limits = fs::read_to_string(format!("/proc/{pid}/limits")).ok()?;
        let soft_and_hard = limits.lines().find_map(|line| line.strip_prefix("Max file locks"))?;
        let Ok(hard) = soft_and_hard.split_whitespace().nth(1)?.parse::<u64>() else { return Some(false) };
        // A marked process may have lowered its limit further. A limit that we share with it is the system's own.
        let ours = getrlimit(Resource::Locks).maximum.unwrap_or(u64::MAX);
        Some(hard == MARK || hard < ours.min(MARK))
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub(super) fn is_marked(_pid: i32) -> Option<bool> {
        Some(false)
    }
}
