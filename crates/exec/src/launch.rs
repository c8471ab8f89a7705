//! Starts a supervisor's process, in two steps: launch it, and later tell it what to run. The caller can prepare the
//! workspace in between, which hides the time that the process needs to start.

use crate::{
    Spec,
    error::{Error, IoContext, Result},
    layout::{self, Handoff},
    open_files,
};
use std::{
    ffi::{OsStr, OsString},
    io::{self, PipeReader, Read, Write},
    path::{Path, PathBuf},
    process::{ChildStdin, Command, Stdio},
    sync::mpsc::{self, Receiver, Sender},
    time::Instant,
};

use greenrail_os::threads;
use tracing::debug;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StartResult {
    Started,
    /// The call is running or has run before, so nothing was started.
    AlreadyStarted,
}

/// A supervisor that waits to be told what to run, and has changed nothing yet. If this is dropped, it just exits.
pub struct WaitingSupervisor {
    dir: PathBuf,
    program: PathBuf,
    /// Receives the supervisor's stdin once its process has started.
    spawned: Receiver<io::Result<Option<ChildStdin>>>,
    /// The supervisor's stdout and stderr.
    answer: PipeReader,
}

impl WaitingSupervisor {
    /// Starts the process. This happens on another thread, so the caller does not wait for it.
    ///
    /// The supervisor starts its own session, and sets its own limits. A `pre_exec` would need a fork, which holds up all
    /// our threads. So Ctrl-C can still end a supervisor in its first moments, before it has changed anything.
    pub(crate) fn launch(launcher: &[impl AsRef<OsStr>], dir: PathBuf) -> Result<Self> {
        let program = Path::new(launcher.first().map_or(OsStr::new(""), AsRef::as_ref));
        let mut command = Command::new(program);
        command.args(launcher.iter().skip(1)).arg(&dir).env_clear();
        // Whoever started us may have left descriptors open, and be waiting for them to close.
        greenrail_os::pass_only_standard_streams(&mut command);
        let (sender, spawned) = mpsc::channel();
        let launch = || {
            let (answer, writer) = io::pipe()?;
            command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer);
            let dir = dir.clone();
            threads::spawn("supervisor-wait", move || spawn_and_wait(command, sender, &dir))?;
            io::Result::Ok(answer)
        };
        let answer = launch().cannot("start the supervisor", program)?;
        Ok(Self { dir, program: program.to_owned(), spawned, answer })
    }

    /// Does the second half of [`SupervisedCall::start`](crate::SupervisedCall::start): it tells the supervisor what to
    /// run.
    pub fn start(
        mut self,
        spec: &Spec,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
        secrets: &[String],
    ) -> Result<StartResult> {
        layout::create_private_dir(&self.dir)?;
        let env = env.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let handoff =
            Handoff { spec: spec.clone(), env, secrets: secrets.to_vec(), open_files: open_files::users_limit() };
        let handoff = serde_json::to_vec(&handoff).cannot("describe the call in", &self.dir)?;
        let message = self.hand_over(&handoff).cannot("start the supervisor", &self.program)?;
        if message.ends_with(layout::CLAIMED) {
            // The arguments are left out, because they may hold a prompt or a secret. The call's spec has them, masked.
            let program = spec.argv.first();
            debug!(dir = ?self.dir, program, cwd = ?spec.cwd, sandboxed = spec.sandbox.is_some(), "started a call");
            Ok(StartResult::Started)
        } else if self.dir.join(layout::MARKER).exists() {
            debug!(dir = ?self.dir, "the call already has a supervisor");
            Ok(StartResult::AlreadyStarted)
        } else {
            let message = if message.is_empty() { "it gave no reason" } else { message.trim() };
            Err(Error::Launch { dir: self.dir, message: message.to_owned() })
        }
    }

    /// Sends the handoff, and returns what the supervisor printed before it closed its standard streams.
    fn hand_over(&mut self, handoff: &[u8]) -> io::Result<String> {
        let stdin = self.spawned.recv().map_err(io::Error::other)??;
        // A supervisor that died early breaks the pipe. What it printed explains more than that error would.
        if let Some(mut stdin) = stdin
            && let Err(error) = stdin.write_all(handoff)
        {
            debug!(dir = ?self.dir, %error, "could not send the call to its supervisor");
        }
        let mut message = Vec::new();
        self.answer.read_to_end(&mut message)?;
        Ok(String::from_utf8_lossy(&message).into_owned())
    }
}

/// Starts the supervisor and sends its stdin to `sender`. Then waits for it to exit, so that it leaves no zombie.
fn spawn_and_wait(mut command: Command, sender: Sender<io::Result<Option<ChildStdin>>>, dir: &Path) {
    let started = Instant::now();
    let spawned = command.spawn();
    // `command` holds the write end of the answer's pipe. The reader sees the end only once that is closed.
    drop(command);
    let mut child = match spawned {
        Ok(child) => child,
        Err(error) => {
            debug!(?dir, %error, "could not start a supervisor");
            if sender.send(Err(error)).is_err() {
                debug!(?dir, "the supervisor was no longer needed");
            }
            return;
        }
    };
    let pid = child.id();
    debug!(?dir, pid, "started a supervisor");
    if sender.send(Ok(child.stdin.take())).is_err() {
        debug!(?dir, pid, "the supervisor is no longer needed");
    }
    // The channel owns the stdin until it is received. Both ends must be gone for an unused supervisor to exit.
    drop(sender);
    match child.wait() {
        Ok(status) => debug!(?dir, pid, %status, elapsed = ?started.elapsed(), "a supervisor exited"),
        Err(error) => debug!(?dir, pid, %error, "could not wait for a supervisor"),
    }
}
