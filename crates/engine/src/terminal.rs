//! Gives a sandboxed program a terminal of its own, and connects the person's terminal to that.
//!
//! A program that had the person's terminal itself could type into their shell, and so leave its sandbox.

use crate::{log::OrLog, self_command::TERMINAL};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    fs::{Mode, OFlags},
    io::{FdFlags, fcntl_setfd},
    pty::{self, OpenptFlags},
    termios::{self, OptionalActions, Termios},
};
use std::{
    ffi::OsStr,
    fs::{self, File},
    io::{self, Read, Write},
    os::{
        fd::OwnedFd,
        unix::{ffi::OsStrExt, process::CommandExt},
    },
    path::{Path, PathBuf},
    process::Command,
};

/// How often the size of the person's terminal is looked at, and whether the program has ended.
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

pub(crate) struct Terminal {
    master: File,
    /// While this is open, the master does not report a hang-up before the program has started.
    _slave: OwnedFd,
    path: PathBuf,
}

/// Puts the person's terminal back as it was.
struct RawMode(Termios);

impl Drop for RawMode {
    fn drop(&mut self) {
        termios::tcsetattr(io::stdin(), OptionalActions::Flush, &self.0).or_log("restore the terminal");
    }
}

impl Terminal {
    /// A new terminal with the size and the settings of the person's.
    pub(crate) fn open() -> io::Result<Self> {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        fcntl_setfd(&master, FdFlags::CLOEXEC)?;
        pty::grantpt(&master)?;
        pty::unlockpt(&master)?;
        let path = PathBuf::from(OsStr::from_bytes(pty::ptsname(&master, Vec::new())?.as_bytes()));
        let slave = rustix::fs::open(&path, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
        termios::tcsetattr(&slave, OptionalActions::Now, &termios::tcgetattr(io::stdin())?)?;
        termios::tcsetwinsize(&slave, termios::tcgetwinsize(io::stdin())?)?;
        rustix::io::ioctl_fionbio(&master, true)?;
        Ok(Self { master: master.into(), _slave: slave, path })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Passes keys in and output out, until `has_ended` and the last output has been shown.
    pub(crate) fn relay(&self, has_ended: impl Fn() -> bool) -> io::Result<()> {
        let stdin = io::stdin();
        let usual = RawMode(termios::tcgetattr(&stdin)?);
        let mut raw = usual.0.clone();
        raw.make_raw();
        termios::tcsetattr(&stdin, OptionalActions::Now, &raw)?;
        let mut buffer = [0; 16 << 10];
        // Keys wait here while the program is not reading, so that a long paste cannot block its output.
        let mut typed = Vec::new();
        loop {
            let was_over = has_ended();
            // The system tells the program only of a size that differs.
            termios::tcsetwinsize(&self.master, termios::tcgetwinsize(&stdin)?)?;
            let wanted = if typed.is_empty() { PollFlags::IN } else { PollFlags::IN | PollFlags::OUT };
            let mut waits = [PollFd::new(&stdin, PollFlags::IN), PollFd::new(&self.master, wanted)];
            rustix::io::retry_on_intr(|| poll(&mut waits, Some(&TICK)))?;
            let [keys, program] = waits.map(|wait| wait.revents());
            if program.contains(PollFlags::IN) {
                let count = (&self.master).read(&mut buffer)?;
                io::stderr().write_all(&buffer[..count])?;
            } else if was_over {
                return Ok(());
            }
            if program.contains(PollFlags::OUT) {
                typed.drain(..(&self.master).write(&typed).unwrap_or(0));
            }
            if !keys.is_empty() {
                match rustix::io::read(&stdin, &mut buffer)? {
                    0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                    count => typed.extend(&buffer[..count]),
                }
            }
        }
    }
}

/// Runs the command line in the JSON file `command`, with the terminal on stdin as its own. `this` is greenrail's path.
pub(crate) fn run_on_stdin(this: &OsStr, command: &Path) -> io::Result<()> {
    // The leader of a process group cannot start a session, but its child can.
    if rustix::process::setsid().is_err() {
        return Command::new(this).arg(TERMINAL).arg(command).status().map(drop);
    }
    rustix::process::ioctl_tiocsctty(io::stdin())?;
    rustix::stdio::dup2_stdout(io::stdin())?;
    rustix::stdio::dup2_stderr(io::stdin())?;
    let words: Vec<String> = serde_json::from_slice(&fs::read(command)?)?;
    let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidData)?;
    let error = Command::new(program).args(arguments).exec();
    Err(io::Error::other(format!("cannot start {program}: {error}")))
}
