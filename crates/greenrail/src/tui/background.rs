//! The background threads of the full-screen view. They wait for keys, signals, changes to runs and the results of
//! actions, and send each as a message to the thread that draws.

use super::dialog::Dialog;
use crate::exit::Result;
use crossterm::event::{self, Event};
use greenrail_core::approval::FrontEnd;
use greenrail_engine::{self as engine, ActionInput, PublishPlan, RunScope, Service};
use greenrail_os::threads;
use greenrail_types::ids::RunId;
use greenrail_view::{Live, RunState, RunView};
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM},
    iterator::Signals,
};
use std::{
    io,
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender},
    thread,
    time::{Duration, Instant},
};
use tracing::debug;

const RUN_PAUSE: Duration = Duration::from_millis(100);
const LIST_PAUSE: Duration = Duration::from_secs(1);
/// A pause is at least this many times as long as the read before it took, so that watching does not take the CPU away
/// from the runs.
const PAUSE_FACTOR: u32 = 3;
/// How many messages may wait. When the terminal stalls, the threads then block too, and nothing piles up in memory.
const QUEUE_LENGTH: usize = 16;

pub(super) enum Message {
    Input(Event),
    /// A signal came, or the terminal was closed.
    Stop,
    Runs(engine::Result<Vec<RunView>>),
    Run(RunId, engine::Result<Box<Live>>),
    Previewed(Box<Dialog>, engine::Result<Box<PublishPlan>>),
    ActionFinished(Box<Dialog>, engine::Result<()>),
}

pub(super) struct Background {
    service: Service,
    messages: SyncSender<Message>,
    /// Tells the thread that follows a run which run to follow.
    requested: Sender<RunId>,
    /// How many actions have been started whose result has not been handled yet.
    pub pending_actions: usize,
}

impl Background {
    pub(super) fn start(service: Service, all_repositories: bool) -> io::Result<(Self, Receiver<Message>)> {
        let (messages, received) = mpsc::sync_channel(QUEUE_LENGTH);
        let (requested, requests) = mpsc::channel();
        let background = Self { service, messages, requested, pending_actions: 0 };
        let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT])?;
        background.spawn("watch-signals", move |_, messages| {
            for _ in signals.forever() {
                send(&messages, Message::Stop);
            }
        });
        background.spawn("watch-list", move |service, messages| poll_list(&service, all_repositories, &messages));
        background.spawn("watch-run", move |service, messages| follow_requested_runs(&service, &requests, &messages));
        Ok((background, received))
    }

    fn spawn(&self, name: &str, work: impl FnOnce(Service, SyncSender<Message>) + Send + 'static) {
        let service = self.service.clone();
        let messages = self.messages.clone();
        threads::spawn_or_panic(name, move || work(service, messages));
    }

    pub(super) fn listen_to_keys(&self) {
        self.spawn("watch-keys", |_, messages| {
            loop {
                match event::read() {
                    Ok(event) => {
                        if !send(&messages, Message::Input(event)) {
                            return;
                        }
                    }
                    Err(error) => {
                        debug!(%error, "cannot read from the terminal, so watch stops");
                        send(&messages, Message::Stop);
                        return;
                    }
                }
            }
        });
    }

    pub(super) fn follow(&self, id: RunId) {
        if self.requested.send(id).is_err() {
            debug!("cannot follow another run: the thread that follows runs has ended");
        }
    }

    /// Carries out the dialog's action on a new thread. The result comes back as [`Message::ActionFinished`].
    pub(super) fn perform(&mut self, dialog: Dialog, input: ActionInput) {
        self.pending_actions += 1;
        self.spawn("watch-action", move |service, messages| {
            let outcome = service.perform(&dialog.run, dialog.action.clone(), input, FrontEnd::Terminal);
            send(&messages, Message::ActionFinished(Box::new(dialog), outcome));
        });
    }

    /// Finds out what publishing would send. If no pull request can be opened, that is only a push, and a note says why.
    pub(super) fn preview_publication(&self, dialog: Dialog) {
        self.spawn("watch-preview", move |service, messages| {
            let preview = |input: &ActionInput| service.preview_publication(&dialog.run, input, FrontEnd::Terminal);
            let plan = preview(&dialog.given).or_else(|why| {
                let mut plan = preview(&ActionInput { push_only: true, ..dialog.given.clone() })?;
                plan.notes.push(format!("No pull request is opened: {why}"));
                Ok(plan)
            });
            send(&messages, Message::Previewed(Box::new(dialog), plan.map(Box::new)));
        });
    }

    /// Waits for the actions that are still running. Exiting in the middle of one could leave its run with no process
    /// to continue it.
    pub(super) fn finish(&self, messages: &Receiver<Message>) -> Result<()> {
        let outcomes = messages
            .iter()
            .filter_map(|received| if let Message::ActionFinished(_, end) = received { Some(end) } else { None });
        let outcomes: Vec<_> = outcomes.take(self.pending_actions).collect();
        for outcome in outcomes {
            outcome?;
        }
        Ok(())
    }
}

/// Returns whether the view is still there to receive the message.
fn send(messages: &SyncSender<Message>, message: Message) -> bool {
    let is_sent = messages.send(message).is_ok();
    if !is_sent {
        debug!("dropped a message: the full-screen view has closed");
    }
    is_sent
}

/// Sends the list of runs again and again, until the view closes.
fn poll_list(service: &Service, all_repositories: bool, messages: &SyncSender<Message>) {
    let mut took = Duration::ZERO;
    loop {
        thread::sleep(LIST_PAUSE.max(took * PAUSE_FACTOR));
        let began = Instant::now();
        let runs = service.list(RunScope::all_if(all_repositories));
        took = began.elapsed();
        if !send(messages, Message::Runs(runs)) {
            return;
        }
    }
}

/// Follows whichever run was requested last, until the view closes.
fn follow_requested_runs(service: &Service, requests: &Receiver<RunId>, messages: &SyncSender<Message>) {
    let mut next = requests.recv().ok();
    while let Some(id) = next {
        next = follow(service, &id, requests, messages).unwrap_or_else(|error| {
            if send(messages, Message::Run(id, Err(error))) { requests.recv().ok() } else { None }
        });
        // Skip the runs that the user has already scrolled past.
        next = requests.try_iter().last().or(next);
    }
}

/// Sends each change of one run, until another run is requested. Returns that run, or `None` if the view has closed.
fn follow(
    service: &Service,
    id: &RunId,
    requests: &Receiver<RunId>,
    messages: &SyncSender<Message>,
) -> engine::Result<Option<RunId>> {
    let mut watch = service.watch(id)?;
    let mut live = watch.live();
    let mut needs_sending = true;
    let mut took = Duration::ZERO;
    // A run that is moving to a background process looks interrupted for a moment. That state is not sent.
    let mut may_be_detaching = false;
    loop {
        if needs_sending && !may_be_detaching {
            needs_sending = false;
            if !send(messages, Message::Run(id.clone(), Ok(Box::new(live.clone())))) {
                return Ok(None);
            }
        }
        match requests.recv_timeout(RUN_PAUSE.max(took * PAUSE_FACTOR)) {
            Err(RecvTimeoutError::Timeout) => {}
            request => return Ok(request.ok()),
        }
        let began = Instant::now();
        if watch.next_change(Duration::ZERO)?.is_some() {
            live = watch.live();
            needs_sending = true;
        } else {
            needs_sending |= watch.refresh(&mut live);
        }
        may_be_detaching = live.report.run.state == RunState::Interrupted && !watch.has_stopped_for_a_person();
        took = began.elapsed();
    }
}
