//! The threads that wait: for keys, signals, changes to runs, and actions. The screen only hears their news.

use super::dialog::Dialog;
use crate::exit::{Error, Result};
use crossterm::event::{self, Event};
use greenrail_core::{
    decisions::Scope,
    run::FrontEnd,
    view::{Live, RunState, RunView},
};
use greenrail_engine::{self as engine, Remember, Service};
use greenrail_types::ids::RunId;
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

const RUN_PAUSE: Duration = Duration::from_millis(100);
const LIST_PAUSE: Duration = Duration::from_secs(1);
/// A pause is at least this many times as long as the look before it took, which leaves the machine to the runs.
const PAUSE_FACTOR: u32 = 3;
/// When the terminal stalls, the threads then stall too, and nothing piles up.
const QUEUE_LENGTH: usize = 16;

pub(super) enum Message {
    Input(Event),
    /// A signal, or the end of the terminal.
    Stop,
    Runs(engine::Result<Vec<RunView>>),
    Run(RunId, engine::Result<Box<Live>>),
    ActionFinished(Box<Dialog>, engine::Result<()>),
}

pub(super) struct Background {
    service: Service,
    messages: SyncSender<Message>,
    requested: Sender<RunId>,
    /// Actions whose outcome has yet to be heard.
    pub pending_actions: usize,
}

impl Background {
    pub(super) fn start(service: Service, everywhere: bool) -> io::Result<(Self, Receiver<Message>)> {
        let (messages, received) = mpsc::sync_channel(QUEUE_LENGTH);
        let (requested, requests) = mpsc::channel();
        let background = Self { service, messages, requested, pending_actions: 0 };
        let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT])?;
        background.spawn(move |_, messages| signals.forever().for_each(|_| drop(messages.send(Message::Stop))));
        background.spawn(move |service, messages| list(&service, everywhere, &messages));
        background.spawn(move |service, messages| {
            let mut next = requests.recv().ok();
            while let Some(id) = next {
                next = follow(&service, &id, &requests, &messages).unwrap_or_else(|error| {
                    messages.send(Message::Run(id, Err(error))).ok()?;
                    requests.recv().ok()
                });
                next = requests.try_iter().last().or(next);
            }
        });
        Ok((background, received))
    }

    fn spawn(&self, work: impl FnOnce(Service, SyncSender<Message>) + Send + 'static) {
        let service = self.service.clone();
        let messages = self.messages.clone();
        thread::spawn(move || work(service, messages));
    }

    pub(super) fn listen_to_keys(&self) {
        self.spawn(|_, messages| {
            while event::read().is_ok_and(|event| messages.send(Message::Input(event)).is_ok()) {}
            drop(messages.send(Message::Stop));
        });
    }

    pub(super) fn follow(&self, id: RunId) {
        let _ = self.requested.send(id);
    }

    pub(super) fn perform(&mut self, dialog: Dialog, text: String) {
        self.pending_actions += 1;
        self.spawn(move |service, messages| {
            let remember = Some(Remember { scope: Scope::Repo, expires_in: None });
            let outcome = service.perform(&dialog.run, dialog.action.clone(), &text, remember, FrontEnd::Terminal);
            drop(messages.send(Message::ActionFinished(Box::new(dialog), outcome)));
        });
    }

    /// Waits for the actions under way: leaving in the middle of one could leave its run with no process.
    pub(super) fn finish(&self, messages: &Receiver<Message>) -> Result<()> {
        let outcomes = messages
            .iter()
            .filter_map(|received| if let Message::ActionFinished(_, end) = received { Some(end) } else { None });
        let outcomes: Vec<_> = outcomes.take(self.pending_actions).collect();
        outcomes.into_iter().try_for_each(|outcome| outcome.map_err(Error::from))
    }
}

fn list(service: &Service, everywhere: bool, messages: &SyncSender<Message>) {
    let mut took = Duration::ZERO;
    loop {
        thread::sleep(LIST_PAUSE.max(took * PAUSE_FACTOR));
        let began = Instant::now();
        let runs = service.list(everywhere);
        took = began.elapsed();
        if messages.send(Message::Runs(runs)).is_err() {
            return;
        }
    }
}

/// Tells of one run until another is wanted, and gives that one.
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
    // A run that is passing to a process of its own reads as interrupted for a moment.
    let mut may_be_detaching = false;
    loop {
        if needs_sending && !may_be_detaching {
            needs_sending = false;
            if messages.send(Message::Run(id.clone(), Ok(Box::new(live.clone())))).is_err() {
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
