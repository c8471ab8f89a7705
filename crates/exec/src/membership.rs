//! Tells whether a process belongs to a call: an agent, a check, a set-up command, a hook, or anything that they start.
//!
//! A process can drop its variables, so they are not used. What counts is a supervisor among its ancestors, or the mark
//! that it inherited from one, which it keeps when that supervisor is killed.

use greenrail_os as os;

/// The first argument of a supervisor's process.
pub const SUPERVISOR_ARGUMENT: &str = "__supervise";

/// Whether this very process belongs to a call.
pub fn is_inside_a_call() -> bool {
    belongs_to_a_call(rustix::process::getpid().as_raw_pid()) == Some(true)
}

/// `None` if the process has gone.
pub(crate) fn belongs_to_a_call(pid: i32) -> Option<bool> {
    if os::is_marked(pid)? {
        return Some(true);
    }
    let mut process = os::process(pid)?;
    loop {
        // Outside Linux an orphan does not come to its supervisor, but stays in its session.
        if is_supervisor(process.parent) || is_supervisor(process.session) {
            return Some(true);
        }
        if let Some(parent) = os::process(process.parent) {
            process = parent;
            continue;
        }
        // The parent is out of sight, which ends the search, unless it has just died and there is a new one.
        match os::process(process.pid) {
            Some(now) if now.parent == process.parent => return Some(false),
            _ => process = os::process(pid)?,
        }
    }
}

fn is_supervisor(pid: i32) -> bool {
    os::first_argument(pid).is_some_and(|argument| argument == SUPERVISOR_ARGUMENT)
}
