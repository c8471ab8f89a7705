//! Sends a request to the process that holds a run. Every wait here has a time limit, because that process may be
//! suspended.

use crate::{
    error::{Error, Kind, Result},
    log::variant_names,
    request::{Reply, Request},
    service::Service,
    worker,
};
use greenrail_core::{cause::Warning, run::Run};
use greenrail_messages::{Language, advice_for_suspended};
use greenrail_store::{Awaited, Store, StoreGuard, queue::Signal};
use greenrail_types::ids::RunId;
use greenrail_view::{Holder, RunView};
use std::{
    fmt, thread,
    time::{Duration, Instant},
};
use tracing::{debug, warn};

/// How long to wait for a reply. A holder that is running answers within milliseconds.
const REPLY_TIMEOUT: Duration = Duration::from_secs(10);
/// How long to wait for jobs to stop. It is longer than a supervisor waits before it kills its program.
const STOP_TIMEOUT: Duration = Duration::from_secs(20);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// The result of sending a request to a run's holder.
pub(crate) enum SendResult {
    Answered(Reply),
    /// The holder let go of the run without reading the request.
    Unheld,
    /// The request was taken back, and will never take effect.
    Unanswered(UnresponsiveHolder),
}

/// A process that holds a run, and does not answer.
pub(crate) struct UnresponsiveHolder {
    run: RunId,
    /// Its process id, if it is on this machine and the system says that it is suspended.
    suspended: Option<i32>,
}

impl fmt::Display for UnresponsiveHolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.suspended {
            Some(pid) => write!(f, "the process that holds {} (pid {pid}) is suspended", self.run),
            None => write!(f, "the process that holds {} does not answer, and may be suspended", self.run),
        }
    }
}

impl UnresponsiveHolder {
    /// The run's holder, if it is known to be suspended.
    pub(crate) fn suspended(store: &dyn Store, id: &RunId) -> Option<Self> {
        Some(Self::of(store, id)).filter(|holder| holder.suspended.is_some())
    }

    fn of(store: &dyn Store, id: &RunId) -> Self {
        let suspended = store.holder_pid(id).filter(|pid| greenrail_exec::is_suspended(*pid));
        Self { run: id.clone(), suspended }
    }

    pub(crate) fn warning(&self) -> Option<Warning> {
        self.suspended.map(|pid| Warning::HolderSuspended { pid })
    }

    pub(crate) fn next_step(&self) -> String {
        match self.suspended {
            Some(pid) => advice_for_suspended(Language::English, pid),
            None => "continue it with `fg`, or end it".into(),
        }
    }

    pub(crate) fn refusal(&self) -> Error {
        Error::refused(
            Kind::HolderIsSuspended,
            format!("{self}, so nothing was done; {}, and try again", self.next_step()),
        )
    }
}

impl Service {
    pub(crate) fn send_to_holder(&self, id: &RunId, request: &Request) -> Result<SendResult> {
        let store = self.store()?;
        // Check this before writing anything: the holder may have been suspended while it had the store locked.
        if let Some(holder) = UnresponsiveHolder::suspended(&*store, id) {
            return Ok(SendResult::Unanswered(holder));
        }
        debug!(commands = %variant_names(&request.commands), "sending commands to the process that holds the run");
        let entry = match store.send(id, &request.encode()?) {
            Err(greenrail_store::Error::Locked { .. }) if request.aborts() => {
                return Ok(SendResult::Unanswered(UnresponsiveHolder::of(&*store, id)));
            }
            sent => sent?,
        };
        let unanswered = match store.await_reply(id, entry, REPLY_TIMEOUT)? {
            Awaited::Reply(reply) => return Reply::decode(&reply).map(SendResult::Answered),
            Awaited::NotHeld => SendResult::Unheld,
            Awaited::TimedOut => SendResult::Unanswered(UnresponsiveHolder::of(&*store, id)),
        };
        match store.withdraw(entry) {
            Ok(true) => Ok(unanswered),
            Ok(false) => {
                let reply = store.reply(entry)?.map_or(Ok(Reply::Accepted), |reply| Reply::decode(&reply));
                reply.map(SendResult::Answered)
            }
            // An abort that stays in the inbox does no harm.
            Err(error) if request.aborts() => {
                debug!(%error, "cannot withdraw an abort");
                Ok(unanswered)
            }
            Err(cause) => Err(Error::failed_because(
                Kind::HolderIsSuspended,
                format!("{id} has not taken this, and still may, since it could not be taken back: {cause}"),
                cause,
            )),
        }
    }

    /// Waits until the holder lets go of the run. Returns the holder if it stops answering instead.
    pub(crate) fn wait_until_free(&self, id: &RunId) -> Result<Option<UnresponsiveHolder>> {
        while !self.store()?.wait_free(id, REPLY_TIMEOUT)? {
            if let SendResult::Unanswered(holder) = self.send_to_holder(id, &Request::default())? {
                return Ok(Some(holder));
            }
        }
        Ok(None)
    }

    /// Takes the run's lock, unless another process has it and is going to keep it. A run looks ended a moment before
    /// its holder lets go. An empty request tells that case apart from a holder that is sleeping or waiting for an
    /// answer.
    pub(crate) fn hold_unless_busy(&self, id: &RunId) -> Result<Option<StoreGuard>> {
        let store = self.store()?;
        loop {
            if let Some(guard) = store.hold(id)? {
                return Ok(Some(guard));
            }
            if !self.load(id)?.lifecycle().is_at_rest() {
                return UnresponsiveHolder::suspended(&*store, id).map_or(Ok(None), |holder| Err(holder.refusal()));
            }
            match self.send_to_holder(id, &Request::default())? {
                SendResult::Answered(_) => return Ok(None),
                SendResult::Unanswered(holder) => return Err(holder.refusal()),
                SendResult::Unheld => {}
            }
        }
    }

    /// Puts an abort in the inbox of a holder that does not answer, and stops the run's agents and checks for it.
    /// Returns a sentence that says what was done.
    pub(crate) fn abort_without_holder(&self, holder: &UnresponsiveHolder, request: &Request) -> Result<String> {
        let store = self.store()?;
        let id = &holder.run;
        // The holder cannot refuse a bad request now, such as one for another version of the run, so it is checked
        // here.
        for command in &request.commands {
            self.validate_command(id, command.clone())?;
        }
        if RunView::of(&self.load(id)?, Holder::Coordinator).state.has_ended() {
            return Ok(format!("{holder}, and the run has ended, so nothing was done; {}", holder.next_step()));
        }
        // Store the abort before stopping the jobs. A holder that wakes up in between would otherwise call the stopped
        // agents again.
        store.send_without_reply(id, &request.encode()?)?;
        let run = self.load(id)?;
        let agents = match store.queue() {
            Some(queue) => {
                for job in run.jobs().active_ids() {
                    queue.signal(id, job, Signal::Stop)?;
                }
                "the workers are told to stop its agents and checks"
            }
            None if self.stop_jobs(&run)? => "its agents and checks are stopped",
            None => "its agents and checks are told to stop, and some have not yet",
        };
        Ok(format!(
            "{holder}, so the abort waits for it, and {agents}; to save their files, {} and run greenrail abort {id} again",
            holder.next_step()
        ))
    }

    /// Asks the run's jobs to stop, and returns whether all their programs have ended. Their files stay in the
    /// workspaces until the run's holder saves them.
    fn stop_jobs(&self, run: &Run) -> Result<bool> {
        warn!("stopping the jobs in place of a holder that does not answer");
        let dir = |job| self.home.job(&run.spec().id, job);
        for (id, job) in run.jobs().active().map(|(id, open)| (id, &open.job)) {
            worker::ask_to_stop(&dir(id), job)?;
        }
        let began = Instant::now();
        while run.jobs().active_ids().any(|job| worker::is_running(&dir(job))) {
            if began.elapsed() > STOP_TIMEOUT {
                return Ok(false);
            }
            thread::sleep(POLL_INTERVAL);
        }
        Ok(true)
    }
}
