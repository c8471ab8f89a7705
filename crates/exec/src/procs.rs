//! Finds and signals a call's processes.

use std::collections::{HashMap, HashSet};
use std::io;
use std::time::Duration;

use greenrail_os::{self as os, Process};
use rustix::process::{Pid, Signal, getpid, kill_process};

use crate::layout::{Owner, TOKEN_VARIABLE};

/// How often to look again at processes whose end sends us no signal.
pub(crate) const RECHECK: Duration = Duration::from_millis(20);
/// How long a process gets to die of SIGKILL.
pub(crate) const KILL_PATIENCE: Duration = Duration::from_secs(10);

/// Does nothing if the process has gone, or its id now names another.
pub(crate) fn signal(process: &Process, signal: Signal) {
    if os::process(process.pid).is_some_and(|now| now.started == process.started)
        && let Some(pid) = Pid::from_raw(process.pid)
    {
        let _ = kill_process(pid, signal);
    }
}

/// Whether a process is stopped by a signal, as after Ctrl-Z.
pub fn is_suspended(pid: i32) -> bool {
    os::process(pid).is_some_and(|process| process.suspended)
}

/// The live processes of the call that this process supervises, parents first.
pub(crate) fn supervised(owner: &Owner) -> io::Result<Vec<Process>> {
    let all = all()?;
    let orphan = |p: &Process| !os::ADOPTS_ORPHANS && (p.session == owner.pid || carries_token(p, owner));
    Ok(with_descendants(&all, |p| p.parent == owner.pid || orphan(p)))
}

/// The live processes that a dead supervisor provably left.
pub(crate) fn abandoned(owner: &Owner) -> io::Result<Vec<Process>> {
    let all = all()?;
    let marked: HashSet<i32> = all.iter().filter(|p| carries_token(p, owner)).map(|p| p.pid).collect();
    // A session's id can be reused, but not while one of ours is still in it.
    let session_is_ours = all.iter().any(|p| p.session == owner.pid && marked.contains(&p.pid));
    Ok(with_descendants(&all, |p| marked.contains(&p.pid) || (session_is_ours && p.session == owner.pid)))
}

fn all() -> io::Result<Vec<Process>> {
    Ok(os::process_ids()?.into_iter().filter_map(os::process).collect())
}

fn carries_token(process: &Process, owner: &Owner) -> bool {
    os::has_variable(process.pid, &format!("{TOKEN_VARIABLE}={}", owner.token))
}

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
            found.extend((!process.dead).then(|| process.clone()));
        }
    }
    found
}
