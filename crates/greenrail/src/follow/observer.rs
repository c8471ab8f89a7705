//! Receives a run's progress and questions from the engine, and passes them to the thread that owns the terminal. The
//! run therefore never waits for a slow terminal, or for the user to type.

use super::{
    Mode, console,
    prompt_loop::{Event, LiveRows, PromptLoop},
};
use crate::document::{Document, Style};
use greenrail_core::cause::WaitKind;
use greenrail_engine::{Handle, Observer, Service};
use greenrail_os::threads;
use greenrail_types::ids::{RunId, WaitId};
use greenrail_view::{Progress, WaitView};
use std::{
    collections::HashSet,
    sync::mpsc::{self, Sender},
    thread::JoinHandle,
};
use tracing::debug;

pub(super) struct TerminalObserver<'a> {
    run: RunId,
    mode: Mode<'a>,
    /// The questions that the user has already been told how to answer.
    announced: HashSet<WaitId>,
    events: Sender<Event>,
    thread: JoinHandle<()>,
}

impl<'a> TerminalObserver<'a> {
    pub(super) fn start(service: Service, run: RunId, handle: Handle, mode: Mode<'a>) -> Self {
        let live_rows = if console::wants_live_rows() && !matches!(mode, Mode::AnnounceWithoutLiveRows) {
            LiveRows::Shown
        } else {
            LiveRows::Hidden
        };
        let (events, received) = mpsc::channel();
        let prompt_loop = PromptLoop::new(service, run.clone(), handle, events.clone());
        let thread = threads::spawn_or_panic("prompt-loop", move || prompt_loop.run(&received, live_rows));
        Self { run, mode, announced: HashSet::new(), events, thread }
    }

    /// Prints the command that answers each new question. Other tasks may go on for a long time, and the user can
    /// answer from another terminal before they end.
    fn announce(&mut self, waits: &[WaitView]) {
        for wait in waits {
            if wait.kind == WaitKind::Decision && self.announced.insert(wait.id.clone()) {
                let run = &self.run;
                let id = &wait.id;
                let line = Style::Warning.on(format!("{id} needs you: greenrail answer {run} {id} \"TEXT\""));
                self.send(Event::Print(Document::line(line)));
            }
        }
    }

    /// Returns whether the prompt loop is still there to receive the event.
    fn send(&self, event: Event) -> bool {
        let is_sent = self.events.send(event).is_ok();
        if !is_sent {
            debug!("dropped an event: the prompt loop has ended");
        }
        is_sent
    }

    /// Returns once everything has been printed.
    pub(super) fn finish(self) {
        self.send(Event::Finished);
        if self.thread.join().is_err() {
            debug!("the prompt loop panicked");
        }
    }
}

impl Observer for TerminalObserver<'_> {
    fn progress(&mut self, line: &Progress) {
        self.send(Event::Progress(line.clone()));
        if let Mode::Explain(explain) = self.mode
            && let Some(page) = explain(line)
        {
            self.send(Event::Print(page));
        }
    }

    fn attend(&mut self, waits: &[WaitView], version: u64) -> bool {
        if !matches!(self.mode, Mode::Prompt) {
            self.announce(waits);
            return false;
        }
        let askable: Vec<_> =
            waits.iter().filter(|wait| matches!(wait.kind, WaitKind::Decision | WaitKind::Plan)).cloned().collect();
        let has_questions = !askable.is_empty();
        self.send(Event::Waits(askable, version)) && has_questions
    }
}
