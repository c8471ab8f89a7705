//! Finds and signals a call's processes: through `/proc` on Linux, and `ps` on macOS (untested).

use std::collections::{HashMap, HashSet};
use std::io;
use std::time::Duration;

use rustix::process::{Pid, Signal, getpid, kill_process};

use crate::layout::{Owner, TOKEN_VARIABLE};

#[cfg(target_os = "linux")]
pub(crate) use system::ids;
pub(crate) use system::{find, first_argument};

/// How often to look again at processes whose end sends us no signal.
pub(crate) const RECHECK: Duration = Duration::from_millis(20);
/// How long a process gets to die of SIGKILL.
pub(crate) const KILL_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(crate) struct Process {
    pub(crate) pid: i32,
    pub(crate) parent: i32,
    pub(crate) session: i32,
    /// With the id, this names one process and no later one.
    started: String,
    pub(crate) dead: bool,
    suspended: bool,
}

impl Process {
    /// Does nothing if the process has gone, or its id now names another.
    pub(crate) fn signal(&self, signal: Signal) {
        if system::find(self.pid).is_some_and(|now| now.started == self.started)
            && let Some(pid) = Pid::from_raw(self.pid)
        {
            let _ = kill_process(pid, signal);
        }
    }
}

/// Whether a process is stopped by a signal, as after Ctrl-Z.
pub fn is_suspended(pid: i32) -> bool {
    system::find(pid).is_some_and(|process| process.suspended)
}

/// The live processes of the call that this process supervises, parents first.
pub(crate) fn supervised(owner: &Owner) -> io::Result<Vec<Process>> {
    let all = system::all()?;
    // Only on Linux do orphans come to the supervisor.
    let orphan = |p: &Process| !cfg!(target_os = "linux") && (p.session == owner.pid || carries_token(p, owner));
    Ok(with_descendants(&all, |p| p.parent == owner.pid || orphan(p)))
}

/// The live processes that a dead supervisor provably left.
pub(crate) fn abandoned(owner: &Owner) -> io::Result<Vec<Process>> {
    let all = system::all()?;
    let marked: HashSet<i32> = all.iter().filter(|p| carries_token(p, owner)).map(|p| p.pid).collect();
    // A session's id can be reused, but not while one of ours is still in it.
    let session_is_ours = all.iter().any(|p| p.session == owner.pid && marked.contains(&p.pid));
    Ok(with_descendants(&all, |p| marked.contains(&p.pid) || (session_is_ours && p.session == owner.pid)))
}

fn carries_token(process: &Process, owner: &Owner) -> bool {
    system::has_variable(process.pid, &format!("{TOKEN_VARIABLE}={}", owner.token))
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

#[cfg(target_os = "linux")]
mod system {
    use std::{fs, io};

    use super::Process;

    pub(super) fn all() -> io::Result<Vec<Process>> {
        Ok(ids()?.into_iter().filter_map(find).collect())
    }

    pub(crate) fn ids() -> io::Result<Vec<i32>> {
        Ok(fs::read_dir("/proc")?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect())
    }

    pub(crate) fn first_argument(pid: i32) -> Option<String> {
        let line = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
        Some(String::from_utf8_lossy(line.split(|&byte| byte == 0).nth(1)?).into_owned())
    }

    pub(crate) fn find(pid: i32) -> Option<Process> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        // The name, in parentheses, may hold anything.
        let after_name = stat.rsplit(|&byte| byte == b')').next()?;
        let fields: Vec<&str> = str::from_utf8(after_name).ok()?.split_whitespace().collect();
        Some(Process {
            pid,
            parent: fields.get(1)?.parse().ok()?,
            session: fields.get(3)?.parse().ok()?,
            started: (*fields.get(19)?).to_owned(),
            // A process whose first thread has left shows as a zombie while its others run on.
            dead: matches!(fields[0], "Z" | "X") && matches!(fields[17], "0" | "1"),
            suspended: fields[0] == "T",
        })
    }

    pub(super) fn has_variable(pid: i32, assignment: &str) -> bool {
        fs::read(format!("/proc/{pid}/environ"))
            .is_ok_and(|environ| environ.split(|&byte| byte == 0).any(|entry| entry == assignment.as_bytes()))
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::io;
    use std::process::Command;

    use rustix::process::{Pid, getsid};

    use super::Process;

    const COLUMNS: &str = "pid=,ppid=,stat=,lstart=";

    pub(super) fn all() -> io::Result<Vec<Process>> {
        Ok(ps(&["-ax", "-o", COLUMNS])?.lines().filter_map(parse).collect())
    }

    pub(crate) fn find(pid: i32) -> Option<Process> {
        parse(&ps(&["-p", &pid.to_string(), "-o", COLUMNS]).ok()?)
    }

    pub(super) fn has_variable(pid: i32, assignment: &str) -> bool {
        ps(&["-Eww", "-p", &pid.to_string(), "-o", "command="])
            .is_ok_and(|line| line.split_whitespace().any(|word| word == assignment))
    }

    /// `ps` joins the arguments with spaces, and the program's own path may hold some.
    pub(crate) fn first_argument(pid: i32) -> Option<String> {
        let column = |name| ps(&["-ww", "-p", &pid.to_string(), "-o", name]).ok();
        let line = column("command=")?;
        Some(line.strip_prefix(column("comm=")?.trim_end())?.split_whitespace().next()?.to_owned())
    }

    fn ps(args: &[&str]) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&Command::new("/bin/ps").args(args).output()?.stdout).into_owned())
    }

    /// `ps` lists itself too, but has no session by the time we ask.
    fn parse(line: &str) -> Option<Process> {
        let mut fields = line.split_whitespace();
        let pid = fields.next()?.parse().ok()?;
        let parent = fields.next()?.parse().ok()?;
        let state = fields.next()?;
        Some(Process {
            pid,
            parent,
            session: getsid(Pid::from_raw(pid)).ok()?.as_raw_pid(),
            dead: state.starts_with('Z'),
            suspended: state.starts_with('T'),
            started: fields.collect(),
        })
    }
}
