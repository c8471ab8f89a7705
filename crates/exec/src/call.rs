//! The coordinator's side of a call: start it, read its state and its output, send it messages, stop it, and clean up
//! after a supervisor that died. All of this works through files in the call's directory.

use crate::{
    OutputPage, PagePosition, ProcessOutcome, Spec, StartResult, WaitingSupervisor,
    error::{Error, IoContext, Result},
    layout::{self, CallIdentity, InboxRequest, JsonLines},
    output_log,
    page::{self, LastLine},
    processes,
    wake::{self, WakeListener, WakeTopic},
};
use std::{
    ffi::{OsStr, OsString},
    fs::{File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
    thread,
    time::Instant,
};

use greenrail_os::threads;
use rustix::process::Signal;
use serde_json::Value;
use tracing::{debug, warn};

/// One run of one program, identified by its directory. Any number of processes may have a handle to the same call.
#[derive(Clone, Debug)]
pub struct SupervisedCall {
    dir: PathBuf,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CallState {
    NotStarted,
    Running,
    Ended(Box<ProcessOutcome>),
    /// The supervisor died without writing an outcome. [`SupervisedCall::reap`] kills the processes that it left.
    Lost,
}

/// The states that a call never leaves.
#[derive(Clone, Debug, PartialEq)]
pub enum FinalCallState {
    Ended(Box<ProcessOutcome>),
    Lost,
}

impl SupervisedCall {
    pub fn at(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into() }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Starts the call, and returns once it has a supervisor.
    ///
    /// `launcher` is the supervisor's command line. It is run detached, with an empty environment and the call's
    /// directory as one more argument, and must call [`supervise`](crate::supervise). `env` is the whole environment of
    /// the supervised program, except that `PWD` and `GREENRAIL_CALL` are set for it.
    pub fn start(
        &self,
        launcher: &[impl AsRef<OsStr>],
        spec: &Spec,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
        secrets: &[String],
    ) -> Result<StartResult> {
        if self.dir.join(layout::MARKER).exists() {
            debug!(dir = ?self.dir, "the call has been started before");
            return Ok(StartResult::AlreadyStarted);
        }
        self.launch_supervisor(launcher)?.start(spec, env, secrets)
    }

    /// Does the first half of [`SupervisedCall::start`]: it starts the supervisor's process, which waits to be told
    /// what to run.
    pub fn launch_supervisor(&self, launcher: &[impl AsRef<OsStr>]) -> Result<WaitingSupervisor> {
        WaitingSupervisor::launch(launcher, std::path::absolute(&self.dir).cannot("resolve", &self.dir)?)
    }

    pub fn state(&self) -> Result<CallState> {
        let path = self.dir.join(layout::MARKER);
        let Some(marker) = layout::open_if_there(&path)? else { return Ok(CallState::NotStarted) };
        // The supervisor is alive as long as it holds the marker's lock. We take a shared lock, so that one reader
        // never takes another for a supervisor. The lock is tested before the outcome is read; otherwise a supervisor
        // that ended in between would look lost.
        let alive = match marker.try_lock_shared() {
            Ok(()) => false,
            Err(TryLockError::WouldBlock) => true,
            Err(TryLockError::Error(error)) => return Err(error).cannot("test the lock on", &path),
        };
        let outcome = match layout::open_if_there(&self.dir.join(layout::OUTCOME))? {
            Some(file) => match serde_json::from_reader(io::BufReader::new(file)) {
                Err(error) if error.is_io() => return Err(error).cannot("read the outcome in", &self.dir),
                // A power cut can leave the file incomplete.
                Err(error) => {
                    warn!(dir = ?self.dir, kind = ?error.classify(), "a call's outcome is damaged; treating it as missing");
                    None
                }
                Ok(outcome) => Some(outcome),
            },
            None => None,
        };
        Ok(match outcome {
            Some(outcome) => CallState::Ended(outcome),
            None if alive => CallState::Running,
            None => CallState::Lost,
        })
    }

    /// The spec of a started call, with secrets masked.
    pub fn spec(&self) -> Result<Option<Spec>> {
        layout::read_json(&self.dir.join(layout::SPEC))
    }

    /// Calls `on_value` with every spool value, from the first, and blocks until the call is over.
    pub fn follow(&self, mut on_value: impl FnMut(Value)) -> Result<FinalCallState> {
        self.marker()?;
        let path = self.dir.join(layout::SPOOL);
        let mut spool = JsonLines::open(&path)?;
        self.watch(WakeTopic::Spool, || {
            while let Some(value) = spool.read().cannot("read", &path)? {
                on_value(value);
            }
            Ok(())
        })
    }

    /// Calls `on_value` with each value that is in the spool now.
    pub fn spooled(&self, mut on_value: impl FnMut(Value)) -> Result<()> {
        self.marker()?;
        let path = self.dir.join(layout::SPOOL);
        let mut spool = JsonLines::open(&path)?;
        while let Some(value) = spool.read().cannot("read", &path)? {
            on_value(value);
        }
        Ok(())
    }

    /// The masked output so far. A long output has only its start and its end, with a note of how much was dropped.
    pub fn log(&self) -> Result<String> {
        let mut bytes = Vec::new();
        output_log::read_from(&self.dir, &mut 0, &mut |chunk| bytes.extend_from_slice(chunk))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// A page of the masked output. A line longer than a page comes in pieces.
    pub fn log_page(&self, position: PagePosition) -> Result<OutputPage> {
        let last_line = if self.state()? == CallState::Running { LastLine::MayGrow } else { LastLine::Final };
        page::read(output_log::parts(&self.dir), position, page::PAGE_BYTES, last_line)
    }

    /// A page of the spool, with a value on each line.
    pub fn spool_page(&self, position: PagePosition) -> Result<OutputPage> {
        page::read(vec![(0, self.dir.join(layout::SPOOL))], position, u64::MAX, LastLine::MayGrow)
    }

    /// Calls `on_chunk` with the masked output, from its start, and blocks until the call is over. A chunk may end in
    /// the middle of a UTF-8 character.
    pub fn follow_log(&self, mut on_chunk: impl FnMut(&[u8])) -> Result<FinalCallState> {
        let mut position = 0;
        self.watch(WakeTopic::Log, || output_log::read_from(&self.dir, &mut position, &mut on_chunk))
    }

    /// Sends a message to the monitor. Messages arrive in order, including those sent before the call starts.
    pub fn send(&self, message: Value) -> Result<()> {
        self.request(&InboxRequest::Control(message))
    }

    /// Asks the supervisor to stop the program, and does not wait for that. If the call has not started yet, the
    /// program will not run at all.
    pub fn stop(&self, reason: Value) -> Result<()> {
        debug!(dir = ?self.dir, "asking the supervisor to stop the call");
        self.request(&InboxRequest::Stop(reason))
    }

    /// Kills the processes that the supervisor of a lost call left, and waits until they are gone. Returns how many
    /// there were.
    pub fn reap(&self) -> Result<usize> {
        match self.state()? {
            CallState::Running => return Err(Error::Running(self.dir.clone())),
            CallState::NotStarted | CallState::Ended(_) => return Ok(0),
            CallState::Lost => {}
        }
        let identity: CallIdentity = match serde_json::from_reader(self.marker()?) {
            Ok(identity) => identity,
            // A power cut can leave the marker empty, but then it has ended the processes too.
            Err(error) => {
                debug!(dir = ?self.dir, %error, "a lost call's marker is unreadable; assuming that no process is left");
                return Ok(0);
            }
        };
        let began = Instant::now();
        let mut killed = std::collections::HashSet::new();
        loop {
            let left = processes::abandoned(&identity).cannot("list the processes of", &self.dir)?;
            if left.is_empty() {
                debug!(dir = ?self.dir, killed = killed.len(), "no process of the lost call is left");
                return Ok(killed.len());
            }
            if began.elapsed() > processes::KILL_TIMEOUT {
                return Err(Error::Survivors(left.iter().map(|process| process.pid).collect()));
            }
            for process in left {
                processes::signal(&process, Signal::KILL);
                killed.insert(process.pid);
            }
            thread::sleep(processes::POLL_INTERVAL);
        }
    }

    /// Opens the marker file. Fails if the call has not been started.
    fn marker(&self) -> Result<File> {
        layout::open_if_there(&self.dir.join(layout::MARKER))?.ok_or_else(|| Error::NotStarted(self.dir.clone()))
    }

    /// Appends a request to the call's inbox, and wakes the supervisor.
    fn request(&self, request: &InboxRequest) -> Result<()> {
        layout::create_private_dir(&self.dir)?;
        let path = self.dir.join(layout::INBOX);
        // The first newline ends any line that an earlier sender left incomplete.
        let line = format!("\n{}\n", serde_json::to_string(request).cannot("write", &path)?);
        layout::open_append(&path)?.write_all(line.as_bytes()).cannot("write", &path)?;
        wake::notify(&self.dir, WakeTopic::Inbox);
        Ok(())
    }

    /// Calls `catch_up` whenever the file of `topic` may have grown, and once more after the call has ended.
    fn watch(&self, topic: WakeTopic, mut catch_up: impl FnMut() -> Result<()>) -> Result<FinalCallState> {
        let marker = self.marker()?;
        let listener = WakeListener::new(&self.dir, topic)?;
        let mut wake_fifo = listener.file().try_clone().cannot("watch", &self.dir)?;
        // A second thread waits for the marker's lock, which the kernel frees however the supervisor ends, and then
        // wakes the loop below. It is not a scoped thread, because returning an error must not wait for it.
        let wake_at_end = move || {
            while marker.lock_shared().is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {}
            if let Err(error) = wake_fifo.write(&[0]) {
                debug!(%error, "could not wake the thread that follows a call");
            }
        };
        threads::spawn("call-end-wait", wake_at_end).cannot("watch", &self.dir)?;
        loop {
            let state = self.state()?;
            catch_up()?;
            match state {
                CallState::Running => listener.wait()?,
                CallState::Ended(outcome) => {
                    debug!(dir = ?self.dir, end = %outcome.end, duration = ?outcome.duration, survivors = ?outcome.survivors, "the call has ended");
                    return Ok(FinalCallState::Ended(outcome));
                }
                CallState::Lost | CallState::NotStarted => {
                    warn!(dir = ?self.dir, "the call's supervisor died without writing an outcome");
                    return Ok(FinalCallState::Lost);
                }
            }
        }
    }
}
