//! Takes from a program that runs as root the powers by which it could leave the sandbox or read other processes.
//! The functions that change something run between fork and exec, so they must not log.

use std::{fs, io};

use rustix::process::geteuid;

const CHOWN: u64 = 0;
const DAC_OVERRIDE: u64 = 1;
const FOWNER: u64 = 3;
const FSETID: u64 = 4;
const KILL: u64 = 5;
const SETGID: u64 = 6;
const SETUID: u64 = 7;
const NET_BIND_SERVICE: u64 = 10;
const SETFCAP: u64 = 31;

/// What root needs to unpack archives, and to start a test server as another user.
const KEPT: [u64; 8] = [CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID, NET_BIND_SERVICE];

/// Whether this process may give a user namespace more users than its own.
pub(super) fn may_map_all_ids() -> bool {
    let effective = || {
        let status = fs::read_to_string("/proc/self/status").ok()?;
        u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix("CapEff:"))?.trim(), 16).ok()
    };
    let needed = 1 << SETGID | 1 << SETUID | 1 << SETFCAP;
    geteuid().is_root() && effective().is_some_and(|held| held & needed == needed)
}

/// Limits what the next `exec` grants. For a user who is not root, it grants nothing anyway.
pub(super) fn keep_only_those_for_files() -> io::Result<()> {
    for capability in (0..64).filter(|capability| !KEPT.contains(capability)) {
        // SAFETY: this takes only numbers. It fails for one that the kernel does not know, and without the capability
        // to drop others, which only a process that has been limited already can lack.
        unsafe { libc::prctl(libc::PR_CAPBSET_DROP, capability, 0, 0, 0) };
    }
    // SAFETY: this takes only numbers.
    match unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
