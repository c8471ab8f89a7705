//! Starts the supervised program, and controls its process tree: the program and all its descendants.

use crate::{
    EndReason, diagnose, diagnose_program,
    layout::{CallIdentity, Handoff, TOKEN_VARIABLE},
    processes,
};
use rustix::{
    fs::{Mode, OFlags},
    io::Errno,
    process::{Pid, Signal, WaitOptions, kill_process_group, wait},
};
use std::{
    collections::HashSet,
    fs::File,
    io,
    os::{fd::OwnedFd, unix::process::CommandExt},
    path::PathBuf,
    process::{Command, Stdio},
    thread,
};

use greenrail_os as os;
use tracing::{debug, warn};

use super::limits::Timer;

/// How often [`ProcessTree::freeze`] looks for new processes. There must be a limit, because a process that we are not
/// allowed to signal could fork for ever.
const FREEZE_ROUNDS: usize = 16;

/// Why the program could not be started. The message is for the user, and goes into the outcome.
#[derive(Debug, thiserror::Error)]
pub(super) enum SpawnError {
    #[error("the command is empty")]
    EmptyCommand,
    #[error("the folder to work in, {}, does not exist", .0.display())]
    MissingFolder(PathBuf),
    #[error("cannot read {}: {source}", path.display())]
    Stdin { path: PathBuf, source: io::Error },
    #[error("cannot set up the sandbox: {0}")]
    Sandbox(#[source] io::Error),
    #[error("`{0}` was not found; install it, or put it on PATH")]
    NotFound(String),
    /// The cause was found by looking at the program's file, and is clearer than the system's own error.
    #[error("{diagnosis}")]
    Diagnosed { diagnosis: String, source: Option<io::Error> },
    #[error("cannot run `{program}`: {source}")]
    Other { program: String, source: io::Error },
}

impl From<SpawnError> for EndReason {
    fn from(error: SpawnError) -> Self {
        let missing = if let SpawnError::NotFound(program) = &error { Some(program.clone()) } else { None };
        Self::CouldNotStart { cause: error.to_string(), missing }
    }
}

pub(super) struct ProcessTree {
    identity: CallIdentity,
    root: Pid,
    /// How the program itself ended, once it has.
    pub(super) exit: Option<EndReason>,
}

impl ProcessTree {
    /// Starts the program, and also returns its stdout and stderr, and the report of its sandbox.
    pub(super) fn spawn(
        handoff: &Handoff,
        identity: CallIdentity,
    ) -> Result<(Self, [OwnedFd; 2], os::SetupReport), SpawnError> {
        let spec = &handoff.spec;
        let (program, args) = spec.argv.split_first().ok_or(SpawnError::EmptyCommand)?;
        if !spec.cwd.is_dir() {
            return Err(SpawnError::MissingFolder(spec.cwd.clone()));
        }
        let stdin = match &spec.stdin {
            Some(path) => open_input(path, spec.has_terminal)
                .map_err(|source| SpawnError::Stdin { path: path.clone(), source })?
                .into(),
            None => Stdio::null(),
        };
        let mut command = Command::new(program);
        command.args(args).current_dir(&spec.cwd);
        // If the sandbox replaces the command with a wrapper, `env_clear` is lost. That does no harm, because the
        // supervisor itself has no variables.
        command
            .env_clear()
            .envs(handoff.env.iter().cloned())
            .env("PWD", spec.cwd_as_seen())
            .env(TOKEN_VARIABLE, &identity.token);
        // This comes before the sandbox, which may put further processes between this one and the program.
        os::bind_to_this_process(&mut command).map_err(SpawnError::Sandbox)?;
        let sandbox = spec.sandbox.as_ref().map(|policy| os::confine(&mut command, policy));
        let sandbox = sandbox.transpose().map_err(SpawnError::Sandbox)?.unwrap_or_default();
        let path = handoff.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, value)| value.as_ref());
        // Behind a wrapper, a program that cannot start would look like one that ran and failed. So check it first.
        if command.get_program() != program.as_str() {
            if let Some(diagnosis) = diagnose_program(program, &spec.cwd, path) {
                return Err(SpawnError::Diagnosed { diagnosis, source: None });
            }
            if diagnose::is_missing(program, &spec.cwd, path) {
                return Err(SpawnError::NotFound(program.clone()));
            }
        }
        command.stdin(stdin);
        let (tree, output) = Self::start(command, identity).map_err(|source| {
            if let Some(failure) = sandbox.failure() {
                return SpawnError::Sandbox(failure);
            }
            match diagnose_program(program, &spec.cwd, path) {
                Some(diagnosis) => SpawnError::Diagnosed { diagnosis, source: Some(source) },
                None if source.kind() == io::ErrorKind::NotFound => SpawnError::NotFound(program.clone()),
                None => SpawnError::Other { program: program.clone(), source },
            }
        })?;
        Ok((tree, output, sandbox))
    }

    fn start(mut command: Command, identity: CallIdentity) -> io::Result<(Self, [OwnedFd; 2])> {
        let (stdout, stdout_writer) = io::pipe()?;
        let (stderr, stderr_writer) = io::pipe()?;
        // In a group of its own, the program's `kill 0` does not reach the supervisor.
        command.stdout(stdout_writer).stderr(stderr_writer).process_group(0);
        let root = Pid::from_child(&command.spawn()?);
        debug!(pid = root.as_raw_pid(), program = ?command.get_program(), "started the supervised program");
        Ok((Self { identity, root, exit: None }, [stdout.into(), stderr.into()]))
    }

    /// Reaps the child processes that have ended. Returns whether the whole tree has ended.
    pub(super) fn reap_ended(&mut self) -> io::Result<bool> {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.root && self.exit.is_none() => {
                    let exited = status.exit_status().map(|code| EndReason::Exited { code });
                    self.exit = exited.or(status.terminating_signal().map(|signal| EndReason::Signaled { signal }));
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => return Ok(false),
                // On Linux orphans become our children, so having no child means having no descendant. Only macOS has
                // to list processes.
                Err(Errno::CHILD) => return Ok(os::ADOPTS_ORPHANS || self.members()?.is_empty()),
                Err(error) => return Err(error.into()),
            }
        }
    }

    pub(super) fn signal(&self, signals: &[Signal]) -> io::Result<()> {
        for process in self.members()? {
            for &signal in signals {
                processes::signal(&process, signal);
            }
        }
        Ok(())
    }

    /// Sends SIGSTOP to every process, including those that are forked in the meantime.
    pub(super) fn freeze(&self) -> io::Result<()> {
        let mut frozen = HashSet::new();
        for _ in 0..FREEZE_ROUNDS {
            let before = frozen.len();
            for process in self.members()? {
                if frozen.insert(process.pid) {
                    processes::signal(&process, Signal::STOP);
                }
            }
            if frozen.len() == before {
                break;
            }
        }
        Ok(())
    }

    /// Kills until nothing is left. Returns the processes that would not die.
    pub(super) fn kill(&mut self) -> Vec<i32> {
        let timeout = Timer::after(processes::KILL_TIMEOUT);
        loop {
            match self.reap_ended() {
                Ok(true) => return Vec::new(),
                Ok(false) => {}
                Err(error) => debug!(%error, "could not reap processes; assuming that some are left"),
            }
            // The group's id is safe to use only until the program is reaped. After that, it could be reused.
            if self.exit.is_none() {
                let result = kill_process_group(self.root, Signal::KILL);
                debug!(group = self.root.as_raw_pid(), ?result, "sent SIGKILL to the program's process group");
            }
            let left = self.members().unwrap_or_else(|error| {
                warn!(%error, "could not list the call's processes");
                Vec::new()
            });
            if timeout.left().is_zero() {
                let survivors: Vec<i32> = left.iter().map(|process| process.pid).collect();
                warn!(?survivors, "giving up on processes that outlived SIGKILL");
                return survivors;
            }
            for process in &left {
                processes::signal(process, Signal::KILL);
            }
            thread::sleep(processes::POLL_INTERVAL);
        }
    }

    fn members(&self) -> io::Result<Vec<os::Process>> {
        processes::supervised(&self.identity)
    }
}

/// The supervisor leads a session, so a terminal that it opened in the usual way would become its own.
fn open_input(path: &std::path::Path, is_terminal: bool) -> io::Result<File> {
    let flags = if is_terminal { OFlags::RDWR | OFlags::NOCTTY } else { OFlags::RDONLY };
    Ok(rustix::fs::open(path, flags | OFlags::CLOEXEC, Mode::empty())?.into())
}
