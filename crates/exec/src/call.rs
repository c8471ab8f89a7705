//! The coordinator's side of a call.

use std::ffi::{OsStr, OsString};
use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Instant;

use rustix::process::Signal;
use serde_json::Value;

use crate::error::{Doing, Error, Result};
use crate::layout::{self, JsonLines, Owner, Request};
use crate::wake::{self, Listener, Topic};
use crate::{OutputPage, PagePosition, ProcessOutcome, Spec, WaitingSupervisor, log, page, procs};

/// One run of one program, known by its directory. Any number of processes may hold the same call.
#[derive(Clone, Debug)]
pub struct SupervisedCall {
    dir: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StartResult {
    Started,
    /// It runs or has run; nothing was started.
    AlreadyStarted,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CallState {
    NotStarted,
    Running,
    Ended(Box<ProcessOutcome>),
    /// The supervisor died without an outcome. [`SupervisedCall::reap`] ends what it left.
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

    /// Runs `launcher` detached, with an empty environment and the call's directory as one more argument; that program
    /// must call [`supervise`](crate::supervise). Returns once the call has a supervisor.
    /// `env` is the program's whole environment, but for `PWD` and `GREENRAIL_CALL`, which are set for it.
    pub fn start(
        &self,
        launcher: &[impl AsRef<OsStr>],
        spec: &Spec,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
        secrets: &[String],
    ) -> Result<StartResult> {
        if self.dir.join(layout::MARKER).exists() {
            return Ok(StartResult::AlreadyStarted);
        }
        self.launch_supervisor(launcher)?.start(spec, env, secrets)
    }

    /// The first half of [`SupervisedCall::start`], for a caller that has yet to work out the rest.
    pub fn launch_supervisor(&self, launcher: &[impl AsRef<OsStr>]) -> Result<WaitingSupervisor> {
        WaitingSupervisor::launch(launcher, std::path::absolute(&self.dir).doing("resolve", &self.dir)?)
    }

    pub fn state(&self) -> Result<CallState> {
        let path = self.dir.join(layout::MARKER);
        let Some(marker) = layout::open_if_there(&path)? else { return Ok(CallState::NotStarted) };
        // Shared, so that readers never make one another see a supervisor. The lock is tested before the outcome is
        // read, or a supervisor that ended in between would look lost.
        let alive = match marker.try_lock_shared() {
            Ok(()) => false,
            Err(TryLockError::WouldBlock) => true,
            Err(TryLockError::Error(error)) => return Err(error).doing("test the lock on", &path),
        };
        let outcome = match layout::open_if_there(&self.dir.join(layout::OUTCOME))? {
            Some(file) => match serde_json::from_reader(io::BufReader::new(file)) {
                Err(error) if error.is_io() => return Err(error).doing("read the outcome in", &self.dir),
                // One that a power cut left torn is as good as none.
                read => read.ok(),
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

    /// Gives every spool value, from the first, and blocks until the call is over.
    pub fn follow(&self, mut on_value: impl FnMut(Value)) -> Result<FinalCallState> {
        self.marker()?;
        let path = self.dir.join(layout::SPOOL);
        let mut spool = JsonLines::open(&path)?;
        self.watch(Topic::Spool, || {
            while let Some(value) = spool.read().doing("read", &path)? {
                on_value(value);
            }
            Ok(())
        })
    }

    /// Gives the spool values so far.
    pub fn spooled(&self, mut on_value: impl FnMut(Value)) -> Result<()> {
        self.marker()?;
        let path = self.dir.join(layout::SPOOL);
        let mut spool = JsonLines::open(&path)?;
        while let Some(value) = spool.read().doing("read", &path)? {
            on_value(value);
        }
        Ok(())
    }

    /// The masked output so far: head and tail, with a note of what was dropped between.
    pub fn log(&self) -> Result<String> {
        let mut bytes = Vec::new();
        log::read_from(&self.dir, &mut 0, &mut |chunk| bytes.extend_from_slice(chunk))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// A page of the masked output. A line longer than a page comes in pieces.
    pub fn log_page(&self, place: PagePosition) -> Result<OutputPage> {
        let growing = self.state()? == CallState::Running;
        page::read(log::parts(&self.dir), place, page::PAGE_BYTES, growing)
    }

    /// A page of the spool, with a value on each line.
    pub fn spool_page(&self, place: PagePosition) -> Result<OutputPage> {
        page::read(vec![(0, self.dir.join(layout::SPOOL))], place, u64::MAX, true)
    }

    /// Gives the masked output, from the start, and blocks until the call is over. A chunk may end inside a character.
    pub fn follow_log(&self, mut on_chunk: impl FnMut(&[u8])) -> Result<FinalCallState> {
        let mut position = 0;
        self.watch(Topic::Log, || log::read_from(&self.dir, &mut position, &mut on_chunk))
    }

    /// Hands a message to the monitor. Messages arrive in order, also those sent before the start.
    pub fn send(&self, message: Value) -> Result<()> {
        self.request(&Request::Control(message))
    }

    /// Asks for an orderly stop, and does not wait for it. Before the start, it keeps the program from running at all.
    pub fn stop(&self, reason: Value) -> Result<()> {
        self.request(&Request::Stop(reason))
    }

    /// Kills what the supervisor of a lost call left, and waits until it is gone. Returns how many processes that was.
    pub fn reap(&self) -> Result<usize> {
        match self.state()? {
            CallState::Running => return Err(Error::Running(self.dir.clone())),
            CallState::NotStarted | CallState::Ended(_) => return Ok(0),
            CallState::Lost => {}
        }
        // A marker that a power cut left empty has no processes either.
        let Ok(owner) = serde_json::from_reader::<_, Owner>(self.marker()?) else { return Ok(0) };
        let began = Instant::now();
        let mut killed = std::collections::HashSet::new();
        loop {
            let left = procs::abandoned(&owner).doing("list the processes of", &self.dir)?;
            if left.is_empty() {
                return Ok(killed.len());
            }
            if began.elapsed() > procs::KILL_PATIENCE {
                return Err(Error::Survivors(left.iter().map(|process| process.pid).collect()));
            }
            for process in left {
                procs::signal(&process, Signal::KILL);
                killed.insert(process.pid);
            }
            thread::sleep(procs::RECHECK);
        }
    }

    fn marker(&self) -> Result<File> {
        layout::open_if_there(&self.dir.join(layout::MARKER))?.ok_or_else(|| Error::NotStarted(self.dir.clone()))
    }

    fn request(&self, request: &Request) -> Result<()> {
        layout::create_private_dir(&self.dir)?;
        let path = self.dir.join(layout::INBOX);
        // The first newline closes a line that an earlier sender left torn.
        let line = format!("\n{}\n", serde_json::to_string(request).doing("write", &path)?);
        layout::open_append(&path)?.write_all(line.as_bytes()).doing("write", &path)?;
        wake::ring(&self.dir, Topic::Inbox);
        Ok(())
    }

    /// Calls `catch_up` whenever there is news of `topic`, and once more after the end.
    fn watch(&self, topic: Topic, mut catch_up: impl FnMut() -> Result<()>) -> Result<FinalCallState> {
        let marker = self.marker()?;
        let listener = Listener::new(&self.dir, topic)?;
        let mut bell = listener.file().try_clone().doing("watch", &self.dir)?;
        // However the supervisor ends, the kernel frees its lock. Not a scoped thread: an error must not wait for it.
        let wake_at_end = move || {
            while marker.lock_shared().is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {}
            let _ = bell.write(&[0]);
        };
        thread::Builder::new().spawn(wake_at_end).doing("watch", &self.dir)?;
        loop {
            let state = self.state()?;
            catch_up()?;
            match state {
                CallState::Running => listener.wait()?,
                CallState::Ended(outcome) => return Ok(FinalCallState::Ended(outcome)),
                CallState::Lost | CallState::NotStarted => return Ok(FinalCallState::Lost),
            }
        }
    }
}
