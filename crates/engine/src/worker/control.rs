//! Lets the coordinator's thread stop a job, and lets the job's thread wait in ways that a stop can interrupt.

use super::error::{JobError, Result};
use crate::{
    files::cannot,
    log::OrLog,
    threads::{self, lock},
};
use greenrail_exec as exec;
use serde_json::Value;
use std::{
    fs::{File, TryLockError},
    io,
    path::Path,
    sync::{Mutex, mpsc},
};
use tracing::{debug, warn};

#[derive(Default)]
pub(super) struct JobControl(Mutex<State>);

#[derive(Default)]
struct State {
    stopped: bool,
    /// Ends the wait that the job's thread is in.
    interrupt: Option<Box<dyn FnOnce() + Send>>,
}

impl JobControl {
    pub(super) fn stop(&self) {
        let mut state = lock(&self.0);
        state.stopped = true;
        if let Some(interrupt) = state.interrupt.take() {
            interrupt();
        }
    }

    pub(super) fn fail_if_stopped(&self) -> Result<()> {
        if lock(&self.0).stopped { Err(JobError::Stopped) } else { Ok(()) }
    }

    fn on_stop(&self, interrupt: impl FnOnce() + Send + 'static) {
        let mut state = lock(&self.0);
        if state.stopped { interrupt() } else { state.interrupt = Some(Box::new(interrupt)) }
    }

    /// Waits for a started program to end, and passes a stop on to it. If its supervisor was lost, this ends the
    /// program's processes and returns `None`.
    pub(super) fn follow(
        &self,
        call: &exec::SupervisedCall,
        on_value: impl FnMut(Value),
    ) -> Result<Option<exec::ProcessOutcome>> {
        let stopped = call.clone();
        // If the request cannot be written the call runs to its own end, which its deadline bounds.
        self.on_stop(move || {
            stopped.stop(Value::Null).or_log("ask a supervisor to stop");
        });
        let ending = call.follow(on_value);
        lock(&self.0).interrupt = None;
        match ending? {
            exec::FinalCallState::Ended(outcome) => Ok(Some(*outcome)),
            exec::FinalCallState::Lost => {
                warn!(dir = ?call.dir(), "a supervisor ended without an outcome");
                call.reap()?;
                Ok(None)
            }
        }
    }

    /// Waits for something that cannot be interrupted. After a stop, its result is dropped whenever it comes.
    pub(super) fn wait_for<T: Send + 'static>(&self, wait: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        let (sender, receiver) = mpsc::channel();
        let on_stop = sender.clone();
        self.on_stop(move || drop(on_stop.send(None)));
        threads::spawn("job-wait", move || drop(sender.send(Some(wait()))))?;
        receiver.recv().ok().flatten().ok_or(JobError::Stopped)
    }

    /// An exclusive lock across processes, which lasts as long as the file is open.
    pub(super) fn lock_file(&self, path: &Path) -> Result<File> {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path);
        let file = file.map_err(cannot("open", path))?;
        let locked: io::Result<File> = match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => {
                debug!(?path, "waiting for a lock");
                self.wait_for(move || file.lock().map(|()| file))?
            }
            Err(TryLockError::Error(error)) => Err(error),
        };
        Ok(locked.map_err(cannot("lock", path))?)
    }
}
