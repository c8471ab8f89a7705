//! Finds the processes that belong to a call, and sends them signals. A process that is not provably the call's is
//! never signalled.

use std::{
    collections::{HashMap, HashSet},
    io,
    time::Duration,
};

use greenrail_os::{self as os, Process};
use rustix::process::{Pid, Signal, getpid, kill_process};
use tracing::debug;

use crate::layout::{CallIdentity, TOKEN_VARIABLE};

/// How often to poll for processes whose exit sends us no signal.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// How long to wait for a process to die after SIGKILL.
pub(crate) const KILL_TIMEOUT: Duration = Duration::from_secs(10);

/// Sends a signal to the process. Does nothing if the process has gone, or if its id has been reused by another.
pub(crate) fn signal(process: &Process, signal: Signal) {
    if os::process(process.pid).is_some_and(|now| now.started == process.started)
        && let Some(pid) = Pid::from_raw(process.pid)
    {
        match kill_process(pid, signal) {
            Ok(()) => debug!(pid = process.pid, ?signal, "signalled a process"),
            Err(error) => debug!(pid = process.pid, ?signal, %error, "could not signal a process"),
        }
    }
}

/// Whether a process is stopped by a signal, as after Ctrl-Z.
pub fn is_suspended(pid: i32) -> bool {
    os::process(pid).is_some_and(|process| process.suspended)
}

/// The live processes of the call that this process supervises, parents first.
pub(crate) fn supervised(identity: &CallIdentity) -> io::Result<Vec<Process>> {
    let all = all()?;
    let orphan = |p: &Process| !os::ADOPTS_ORPHANS && (p.session == identity.pid || carries_token(p, identity));
    Ok(with_descendants(&all, |p| p.parent == identity.pid || orphan(p)))
}

/// The live processes that provably belong to a call whose supervisor has died.
pub(crate) fn abandoned(identity: &CallIdentity) -> io::Result<Vec<Process>> {
    let all = all()?;
    let marked: HashSet<i32> = all.iter().filter(|p| carries_token(p, identity)).map(|p| p.pid).collect();
    // A session's id can be reused, but not while one of the call's processes is still in that session.
    let session_is_ours = all.iter().any(|p| p.session == identity.pid && marked.contains(&p.pid));
    Ok(with_descendants(&all, |p| marked.contains(&p.pid) || (session_is_ours && p.session == identity.pid)))
}

fn all() -> io::Result<Vec<Process>> {
    Ok(os::process_ids()?.into_iter().filter_map(os::process).collect())
}

fn carries_token(process: &Process, identity: &CallIdentity) -> bool {
    os::has_variable(process.pid, &format!("{TOKEN_VARIABLE}={}", identity.token))
}

/// The live processes for which `is_root` is true, and all their descendants. This process is never included.
fn with_descendants(all: &[Process], is_root: impl Fn(&Process) -> bool) -> Vec<Process> {
    let mut children: HashMap<i32, Vec<&Process>> = HashMap::new();
    for process in all {
        children.entry(process.parent).or_default().push(process);
    }
    let mut seen = HashSet::from([getpid().as_raw_pid()]);
    let mut pending: Vec<&Process> = all.iter().filter(|p| is_root(p)).rev().collect();
    let mut found = Vec::new();
    while let Some(process) = pending.pop() {
        if seen.insert(process.pid) {
            pending.extend(children.get(&process.pid).into_iter().flatten());
            if !process.dead {
                found.push(process.clone());
            }
        }
    }
    found
}
