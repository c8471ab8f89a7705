//! Takes a process that has just been forked into new namespaces. That takes three processes:
//!
//! - The *outer* one stays outside, and ends as the program does. So to its parent it is the program.
//! - The *init* has the id 1 inside. The kernel kills all inside when it ends, so it stays until nothing else is left.
//! - The *program* returns from [`enter`], and goes on to `exec`.

use std::{
    fs,
    io::{self, PipeReader, PipeWriter, Read, Write},
    mem::MaybeUninit,
    os::fd::{AsRawFd, RawFd},
    ptr,
};

use rustix::process::{
    DumpableBehavior, Pid, Signal, WaitId, WaitIdOptions, WaitOptions, getegid, geteuid, set_dumpable_behavior,
    set_parent_process_death_signal, setpgid, waitid, waitpid,
};

use super::{cannot, check};
use crate::linux::capabilities;

/// Which users and groups exist in the view. Each keeps its number.
pub(super) struct IdMaps {
    users: String,
    groups: String,
    only_own: bool,
}

impl IdMaps {
    /// An ordinary user may map only their own ids. Root maps all, so that it can still own and give away any file.
    pub(super) fn of_this_process() -> io::Result<Self> {
        if !capabilities::may_map_all_ids() {
            let own = |id: u32| format!("{id} {id} 1");
            return Ok(Self { users: own(geteuid().as_raw()), groups: own(getegid().as_raw()), only_own: true });
        }
        let all = |file: &str| -> io::Result<String> {
            let ranges = fs::read_to_string(file).map_err(cannot(format!("read {file}")))?;
            let unchanged = ranges.lines().filter_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
                [first, _, count] => Some(format!("{first} {first} {count}\n")),
                _ => None,
            });
            Ok(unchanged.collect())
        };
        Ok(Self { users: all("/proc/self/uid_map")?, groups: all("/proc/self/gid_map")?, only_own: false })
    }

    fn write_for(&self, pid: i64) -> io::Result<()> {
        if self.only_own {
            fs::write(format!("/proc/{pid}/setgroups"), "deny")?;
        }
        fs::write(format!("/proc/{pid}/uid_map"), &self.users)?;
        fs::write(format!("/proc/{pid}/gid_map"), &self.groups)
    }
}

/// `build` runs inside, with the right to mount. An error may be returned in any of the three processes.
pub(super) fn enter(ids: &IdMaps, build: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    // The supervisor signals every process of a call. Only the program may react.
    let programs_signals = block_signals();
    let (mut mapped, mut tell_mapped) = io::pipe()?;
    let (status, tell_status) = io::pipe()?;
    let flags = libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWPID | libc::SIGCHLD;
    // SAFETY: with no stack given, this is a fork, and this process has one thread.
    let init =
        check(unsafe { libc::syscall(libc::SYS_clone, flags, 0, 0, 0, 0) }).map_err(cannot("make namespaces"))?;
    if init != 0 {
        ids.write_for(init).map_err(cannot("map the user into a namespace"))?;
        tell_mapped.write_all(&[0])?;
        end_as_the_program(init, status);
    }

    drop(tell_mapped);
    set_parent_process_death_signal(Some(Signal::KILL))?;
    if mapped.read_exact(&mut [0]).is_err() {
        // The outer process has failed, and reports why.
        exit(1);
    }
    build()?;
    // This process is a copy of the supervisor, which knows every secret. The program must not read its memory.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    // SAFETY: this process has one thread.
    let program = check(unsafe { libc::fork() })?;
    if program != 0 {
        reap_until_alone(program, tell_status);
    }

    // A script may signal its own group by its own id.
    setpgid(None, None)?;
    capabilities::keep_only_those_for_files()?;
    // SAFETY: the set is initialised, and the old one is not asked for.
    unsafe { libc::sigprocmask(libc::SIG_SETMASK, &raw const programs_signals, ptr::null_mut()) };
    Ok(())
}

/// Blocks every signal, and returns those that were blocked before.
fn block_signals() -> libc::sigset_t {
    let mut all = MaybeUninit::uninit();
    let mut before = MaybeUninit::uninit();
    // SAFETY: the first call initialises `all`, and the second `before`.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::sigprocmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
        before.assume_init()
    }
}

/// The rest of the init's life.
fn reap_until_alone(program: i64, mut tell_status: PipeWriter) -> ! {
    close_all_except(tell_status.as_raw_fd());
    loop {
        let mut status = 0;
        // SAFETY: `status` outlives the call. No signal can interrupt it, so it fails only when no child is left.
        let Ok(ended) = check(unsafe { libc::wait(&raw mut status) }) else { exit(0) };
        if ended == program {
            // The outer process ends now, and the program's children may still be writing their output.
            let _ = set_parent_process_death_signal(None);
            let _ = tell_status.write_all(&[&status.to_ne_bytes()[..], &[u8::from(is_alone())]].concat());
        }
    }
}

/// Whether this process has no child, living or dead.
fn is_alone() -> bool {
    waitid(WaitId::All, WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT).is_err()
}

/// The rest of the outer process's life.
fn end_as_the_program(init: i64, mut status: PipeReader) -> ! {
    close_all_except(status.as_raw_fd());
    let mut message = [0; 5];
    let was_read = status.read_exact(&mut message);
    let [bytes @ .., is_alone] = message;
    // Without a status the init was killed, and the program with it.
    let status = was_read.map_or(libc::SIGKILL, |()| i32::from_ne_bytes(bytes));
    // An init that is alone ends at once. If it outlived this process, the supervisor would search the machine for it.
    if is_alone == 1 {
        let _ = waitpid(Pid::from_raw(init as i32), WaitOptions::empty());
    }
    if libc::WIFSIGNALED(status) {
        let signal = libc::WTERMSIG(status);
        let _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
        let mut only = MaybeUninit::uninit();
        // SAFETY: `sigemptyset` initialises the set before it is used.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::sigemptyset(only.as_mut_ptr());
            libc::sigaddset(only.as_mut_ptr(), signal);
            libc::sigprocmask(libc::SIG_UNBLOCK, only.as_ptr(), ptr::null_mut());
            libc::kill(libc::getpid(), signal);
        }
    }
    exit(libc::WEXITSTATUS(status))
}

/// The parent waits for the program's pipes to close, so only the program may keep them open.
fn close_all_except(kept: RawFd) {
    // SAFETY: the callers never return, and use no other descriptor. `kept` is above stdin, stdout and stderr.
    unsafe {
        libc::syscall(libc::SYS_close_range, 0, kept - 1, 0);
        libc::syscall(libc::SYS_close_range, kept + 1, u32::MAX, 0);
    }
}

fn exit(code: i32) -> ! {
    // SAFETY: `_exit` runs no handler of the process that this one is a copy of.
    unsafe { libc::_exit(code) }
}
