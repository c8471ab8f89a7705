//! Tells whether a process belongs to a call: an agent, a check, a set-up command, a hook, or anything that they start.
//! This keeps an agent from using greenrail to act as the user.
//!
//! Environment variables are not used for this, because a process can remove them. A process belongs to a call if a
//! supervisor is among its ancestors, or if it has inherited a supervisor's mark (see `os::bind_to_this_process`). The
//! mark stays even if that supervisor is killed.

use greenrail_os as os;

/// The first argument of a supervisor's process.
pub const SUPERVISOR_ARGUMENT: &str = "__supervise";

/// Whether this very process belongs to a call.
pub fn is_inside_a_call() -> bool {
    belongs_to_a_call(rustix::process::getpid().as_raw_pid()) == Some(true)
}

/// Whether the process belongs to a call. `None` if the process has gone.
pub(crate) fn belongs_to_a_call(pid: i32) -> Option<bool> {
    // A supervisor makes connections for a call whose network is limited.
    if os::is_marked(pid)? || is_supervisor(pid) {
        return Some(true);
    }
    let mut process = os::process(pid)?;
    loop {
        // On macOS an orphan does not become the supervisor's child, but it stays in the supervisor's session.
        if is_supervisor(process.parent) || is_supervisor(process.session) {
            return Some(true);
        }
        if let Some(parent) = os::process(process.parent) {
            process = parent;
            continue;
        }
        // The parent cannot be seen, so the search ends. But if the parent has just died and the process has a new one,
        // start again.
        match os::process(process.pid) {
            Some(now) if now.parent == process.parent => return Some(false),
            _ => process = os::process(pid)?,
        }
    }
}

fn is_supervisor(pid: i32) -> bool {
    os::first_argument(pid).is_some_and(|argument| argument == SUPERVISOR_ARGUMENT)
}
