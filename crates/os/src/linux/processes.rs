//! Reads about processes from Linux's `/proc`, and ties a supervised program to its supervisor.

use rustix::{
    io::Errno,
    process::{
        Resource, Rlimit, Signal, getpid, getppid, getrlimit, set_child_subreaper, set_parent_process_death_signal,
        setrlimit,
    },
};
use std::{fs, io, os::unix::process::CommandExt, process::Command};

use tracing::debug;

use crate::Process;

/// Whether, after [`bind_to_this_process`], a descendant whose parent ends becomes a child of this process.
pub const ADOPTS_ORPHANS: bool = true;

/// The mark by which a call's processes are recognised. It is a hard limit on file locks, set to a number that no
/// system would choose. That limit suits the purpose: Linux does not enforce it, every child inherits it, any process
/// may read it, and only a privileged one can raise it again.
const MARK: u64 = 2_000_007_245;

pub fn process_ids() -> io::Result<Vec<i32>> {
    Ok(fs::read_dir("/proc")?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect())
}

/// Reads `/proc/PID/stat`. `None` if the process has gone.
pub fn process(pid: i32) -> Option<Process> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The process's name is in parentheses and may hold any character, so the fields are counted from the last `)`.
    let after_name = stat.rsplit(|&byte| byte == b')').next()?;
    let fields: Vec<&str> = str::from_utf8(after_name).ok()?.split_whitespace().collect();
    Some(Process {
        pid,
        parent: fields.get(1)?.parse().ok()?,
        session: fields.get(3)?.parse().ok()?,
        started: fields.get(19)?.parse().ok()?,
        // A process whose first thread has left shows as a zombie while its others run on.
        dead: matches!(fields[0], "Z" | "X") && matches!(fields[17], "0" | "1"),
        suspended: fields[0] == "T",
    })
}

/// The argument after the program's name.
pub fn first_argument(pid: i32) -> Option<String> {
    let line = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    Some(String::from_utf8_lossy(line.split(|&byte| byte == 0).nth(1)?).into_owned())
}

/// Whether the process was started with this `NAME=value`.
pub fn has_variable(pid: i32, assignment: &str) -> bool {
    fs::read(format!("/proc/{pid}/environ"))
        .is_ok_and(|environ| environ.split(|&byte| byte == 0).any(|entry| entry == assignment.as_bytes()))
}

/// Ties the program of `command` to this process, as far as the system can. Its orphans become children of this
/// process, it dies when this process does, and it and all that it starts carry a mark (see [`is_marked`]).
pub fn bind_to_this_process(command: &mut Command) -> io::Result<()> {
    let parent = getpid();
    set_child_subreaper(Some(parent))?;
    // This fails if the limit is lower already. A call's processes can then still be recognised by their ancestors.
    if let Err(error) = setrlimit(Resource::Locks, Rlimit { current: Some(MARK), maximum: Some(MARK) }) {
        debug!(%error, "could not mark the call's processes");
    }
    // SAFETY: the closure makes only system calls, which are safe between fork and exec.
    unsafe {
        command.pre_exec(move || {
            set_parent_process_death_signal(Some(Signal::KILL))?;
            if getppid() == Some(parent) { Ok(()) } else { Err(Errno::SRCH.into()) }
        });
    }
    Ok(())
}

/// Whether the process has inherited the mark of [`bind_to_this_process`]. `None` if it has gone.
pub fn is_marked(pid: i32) -> Option<bool> {
    let limits = fs::read_to_string(format!("/proc/{pid}/limits")).ok()?;
    let soft_and_hard = limits.lines().find_map(|line| line.strip_prefix("Max file locks"))?;
    let Ok(hard) = soft_and_hard.split_whitespace().nth(1)?.parse::<u64>() else { return Some(false) };
    // A marked process may have lowered its limit further, so a lower one counts too. But if ours is as low, the system
    // set it, and it is no mark.
    let ours = getrlimit(Resource::Locks).maximum.unwrap_or(u64::MAX);
    Some(hard == MARK || hard < ours.min(MARK))
}
