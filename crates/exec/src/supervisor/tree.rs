//! The program and every process that comes of it.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread;

use greenrail_os as os;
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, wait};

use super::limits::Timer;
use crate::layout::{Handoff, Owner, TOKEN_VARIABLE};
use crate::{EndReason, diagnose_program, procs, program};

/// A process that we may not signal could fork for ever.
const FREEZE_ROUNDS: usize = 16;

pub(super) struct Tree {
    owner: Owner,
    root: Pid,
    /// How the program itself ended, once it has.
    pub(super) exit: Option<EndReason>,
}

impl Tree {
    /// Starts the program, and returns its stdout and stderr too. The error is a cause for people to read.
    pub(super) fn spawn(handoff: &Handoff, owner: Owner) -> Result<(Self, [OwnedFd; 2]), String> {
        let spec = &handoff.spec;
        let (program, args) = spec.argv.split_first().ok_or("the command is empty")?;
        if !spec.cwd.is_dir() {
            return Err(format!("the folder to work in, {}, does not exist", spec.cwd.display()));
        }
        let stdin = match &spec.stdin {
            Some(path) => File::open(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?.into(),
            None => Stdio::null(),
        };
        let mut command = Command::new(program);
        command.args(args).current_dir(&spec.cwd);
        // A wrapper does not keep `env_clear`. It needs none, since a supervisor is started with no variables.
        command.env_clear().envs(handoff.env.iter().cloned()).env("PWD", &spec.cwd).env(TOKEN_VARIABLE, &owner.token);
        if let Some(policy) = &spec.sandbox {
            policy.apply(&mut command).map_err(|error| format!("cannot set up the sandbox: {error}"))?;
        }
        let path = handoff.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, value)| value.as_ref());
        // A wrapper would start, and then report a program that does not as if that had failed.
        if command.get_program() != program.as_str()
            && let Some(cause) = program::why_it_cannot_start(program, &spec.cwd, path)
        {
            return Err(cause);
        }
        command.stdin(stdin);
        Self::start(command, owner).map_err(|error| {
            diagnose_program(program, &spec.cwd, path).unwrap_or_else(|| match error.kind() {
                io::ErrorKind::NotFound => program::not_found(program),
                _ => format!("cannot run `{program}`: {error}"),
            })
        })
    }

    fn start(mut command: Command, owner: Owner) -> io::Result<(Self, [OwnedFd; 2])> {
        let (stdout, stdout_writer) = io::pipe()?;
        let (stderr, stderr_writer) = io::pipe()?;
        // In a group of its own, the program's `kill 0` does not reach the supervisor.
        command.stdout(stdout_writer).stderr(stderr_writer).process_group(0);
        os::bind_to_this_process(&mut command)?;
        let root = Pid::from_child(&command.spawn()?);
        Ok((Self { owner, root, exit: None }, [stdout.into(), stderr.into()]))
    }

    /// Collects the processes that have ended, and says whether that was all of them.
    pub(super) fn collect(&mut self) -> io::Result<bool> {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.root && self.exit.is_none() => {
                    let exited = status.exit_status().map(|code| EndReason::Exited { code });
                    self.exit = exited.or(status.terminating_signal().map(|signal| EndReason::Signaled { signal }));
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => return Ok(false),
                // A subreaper with no child has no descendant, so the common case never lists processes.
                Err(Errno::CHILD) => return Ok(os::ADOPTS_ORPHANS || self.members()?.is_empty()),
                Err(error) => return Err(error.into()),
            }
        }
    }

    pub(super) fn signal(&self, signals: &[Signal]) -> io::Result<()> {
        for process in self.members()? {
            signals.iter().for_each(|&signal| procs::signal(&process, signal));
        }
        Ok(())
    }

    /// Stops every process, also those that are forked meanwhile.
    pub(super) fn freeze(&self) -> io::Result<()> {
        let mut frozen = HashSet::new();
        for _ in 0..FREEZE_ROUNDS {
            let before = frozen.len();
            self.members()?.iter().filter(|p| frozen.insert(p.pid)).for_each(|p| procs::signal(p, Signal::STOP));
            if frozen.len() == before {
                break;
            }
        }
        Ok(())
    }

    /// Kills until nothing is left. Returns the processes that would not die.
    pub(super) fn kill(&mut self) -> Vec<i32> {
        let patience = Timer::after(procs::KILL_PATIENCE);
        while !self.collect().unwrap_or(false) {
            // Until the program is collected, its group's id cannot be anyone else's.
            if self.exit.is_none() {
                let _ = kill_process_group(self.root, Signal::KILL);
            }
            let left = self.members().unwrap_or_default();
            if patience.left().is_zero() {
                return left.iter().map(|process| process.pid).collect();
            }
            left.iter().for_each(|process| procs::signal(process, Signal::KILL));
            thread::sleep(procs::RECHECK);
        }
        Vec::new()
    }

    fn members(&self) -> io::Result<Vec<os::Process>> {
        procs::supervised(&self.owner)
    }
}
