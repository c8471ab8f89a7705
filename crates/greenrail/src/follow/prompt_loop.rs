//! The thread that owns the terminal while a run is followed. It prints progress, redraws the live rows, asks the run's
//! questions one at a time, and sends the answers to the run.

use super::{console::Console, keyboard::Keyboard, live_view::LiveView};
use crate::{
    document::{Document, Style},
    editor::{self, Draft},
    exit::{Error, Result},
    output, pages,
};
use greenrail_core::{
    approval::{Approval, FrontEnd},
    cause::{AbortReason, WaitKind},
    decisions::Scope,
    run::Command,
};
use greenrail_engine::{Handle, Remember, Service};
use greenrail_input::{Format, graph};
use greenrail_types::ids::{RunId, WaitId};
use greenrail_view::{Progress, WaitView};
use std::{
    collections::HashSet,
    sync::mpsc::{Receiver, RecvTimeoutError, Sender},
};
use tracing::debug;

const ANSWER_PROMPT: &str = "Your answer (a number or your own words; Ctrl-D for later): ";
const PLAN_PROMPT: &str = "Start this plan? [y]es, [e]dit, [l]ater, [n]o and abort: ";

pub(super) enum Event {
    Progress(Progress),
    Print(Document),
    /// The questions and plans that wait for the user now, and the version of the run.
    Waits(Vec<WaitView>, u64),
    /// A line that the user typed, or `None` for Ctrl-D.
    Typed(Option<String>),
    Finished,
}

/// Whether rows that show the running jobs and the budget are kept under the progress lines.
#[derive(Clone, Copy)]
pub(super) enum LiveRows {
    Shown,
    Hidden,
}

/// What a typed line did to the question that was asked.
enum Answered {
    Yes,
    AskAgain,
}

#[derive(Clone)]
struct Question {
    wait: WaitView,
    version: u64,
}

impl Question {
    /// Identifies the question. A plan of another version counts as another question.
    fn key(&self) -> (WaitId, Option<u64>) {
        (self.wait.id.clone(), (self.wait.kind == WaitKind::Plan).then_some(self.version))
    }
}

pub(super) struct PromptLoop {
    service: Service,
    run: RunId,
    handle: Handle,
    console: Console,
    keyboard: Keyboard,
    open: Vec<Question>,
    asking: Option<Question>,
    /// The questions that were answered here. An event that was already on its way may still list them as open.
    settled: HashSet<(WaitId, Option<u64>)>,
    plan_file: Option<Draft>,
    /// Whether the user has chosen to answer later, so that no more questions are asked.
    has_left: bool,
}

impl PromptLoop {
    /// What the user types comes back to this loop through `events`.
    pub(super) fn new(service: Service, run: RunId, handle: Handle, events: Sender<Event>) -> Self {
        let keyboard = Keyboard::new(move |line| {
            if events.send(Event::Typed(line)).is_err() {
                debug!("dropped a typed line: the prompt loop has ended");
            }
        });
        Self {
            service,
            run,
            handle,
            console: Console::default(),
            keyboard,
            open: Vec::new(),
            asking: None,
            settled: HashSet::new(),
            plan_file: None,
            has_left: false,
        }
    }

    /// Handles events until [`Event::Finished`] comes.
    pub(super) fn run(mut self, events: &Receiver<Event>, live_rows: LiveRows) {
        let mut live_view = match live_rows {
            LiveRows::Shown => LiveView::of(&self.service, &self.run),
            LiveRows::Hidden => None,
        };
        'run: loop {
            let received = match &live_view {
                Some(live_view) => events.recv_timeout(live_view.until_due()),
                None => events.recv().map_err(RecvTimeoutError::from),
            };
            // Refreshing takes time, so do it before the live rows are erased. They would flicker otherwise.
            if let Some(live_view) = &mut live_view {
                if received.is_ok() {
                    live_view.expect_changes();
                }
                live_view.refresh_if_due();
            }
            for event in received.into_iter().chain(events.try_iter()) {
                self.console.erase_live_rows();
                match event {
                    Event::Progress(line) => self.console.progress(&line),
                    Event::Print(page) => output::document_to_stderr(&page),
                    Event::Waits(waits, version) => {
                        self.open = waits.into_iter().map(|wait| Question { wait, version }).collect();
                        self.drop_closed_question();
                    }
                    Event::Typed(line) => self.handle_line(line),
                    Event::Finished => break 'run,
                }
                self.ask_next();
            }
            if let Some(live_view) = &live_view {
                self.console.draw_live_rows(&live_view.live);
            }
        }
        self.console.withdraw();
        self.keep_plan_file();
    }

    /// Takes the prompt away if its question was answered somewhere else.
    fn drop_closed_question(&mut self) {
        let Some(closed) = self.asking.take_if(|asked| self.open.iter().all(|open| open.key() != asked.key())) else {
            return;
        };
        self.console.withdraw();
        let what = if closed.wait.kind == WaitKind::Plan {
            "That plan".into()
        } else {
            format!("Question {}", closed.wait.id)
        };
        output::document_to_stderr(&Document::line(
            Style::Warning.on(format!("{what} was settled elsewhere, and no longer needs you.")),
        ));
        self.keep_plan_file();
    }

    fn keep_plan_file(&mut self) {
        if let Some(place) = self.plan_file.take().and_then(Draft::keep) {
            output::document_to_stderr(&Document::line(place));
        }
    }

    fn ask_next(&mut self) {
        if self.asking.is_some() || self.has_left {
            return;
        }
        let next = self.open.iter().find(|question| !self.settled.contains(&question.key()));
        let Some(question) = next.cloned() else { return };
        let page = match question.wait.kind {
            WaitKind::Plan => self.service.plan(&self.run).map(|(plan, _)| pages::plan::plan(&plan)),
            _ => Ok(pages::lists::question(&question.wait)),
        };
        match page {
            Ok(page) => {
                output::to_stderr("\n");
                output::document_to_stderr(&page);
                self.prompt(question);
            }
            Err(error) => {
                Error::from(error).show_as_text();
                self.leave();
            }
        }
    }

    fn prompt(&mut self, question: Question) {
        self.console.prompt(if question.wait.kind == WaitKind::Plan { PLAN_PROMPT } else { ANSWER_PROMPT });
        self.asking = Some(question);
        self.keyboard.request_line();
    }

    fn handle_line(&mut self, line: Option<String>) {
        self.keyboard.line_arrived();
        let Some(question) = self.asking.take() else { return };
        let Some(line) = line else { return self.leave() };
        self.console.entered();
        let answered = if question.wait.kind == WaitKind::Plan {
            self.review(&line, question.version)
        } else {
            self.answer(&line, &question.wait)
        };
        match answered {
            Ok(Answered::Yes) => {
                self.settled.insert(question.key());
            }
            Ok(Answered::AskAgain) => self.prompt(question),
            Err(error) => {
                error.show_as_text();
                self.prompt(question);
            }
        }
    }

    /// Stops asking. The questions stay open, for `greenrail answer` or `greenrail approve`.
    fn leave(&mut self) {
        self.console.withdraw();
        self.has_left = true;
        self.handle.leave();
    }

    /// Sends the typed line to the run as the answer to an agent's question.
    fn answer(&self, line: &str, wait: &WaitView) -> Result<Answered> {
        if line.is_empty() {
            return Ok(Answered::AskAgain);
        }
        let text = pages::lists::resolve_answer(wait, line);
        let answer = Command::Answer { decision: wait.id.clone(), text, via: FrontEnd::Terminal };
        self.handle.command(answer, Some(Remember { scope: Scope::Repo, expires_in: None }))?;
        Ok(Answered::Yes)
    }

    /// Acts on the user's reply to [`PLAN_PROMPT`].
    fn review(&mut self, line: &str, version: u64) -> Result<Answered> {
        let command = match line.to_lowercase().as_str() {
            "y" | "yes" => Command::Approve {
                approval: Some(Approval::Plan),
                version: Some(version),
                message: None,
                via: FrontEnd::Terminal,
            },
            "n" | "no" => Command::Abort { reason: AbortReason::PlanNotApproved, version: Some(version) },
            "e" | "edit" => return self.edit(version),
            "l" | "later" => {
                self.leave();
                return Ok(Answered::Yes);
            }
            _ => return Ok(Answered::AskAgain),
        };
        self.handle.command(command, None)?;
        Ok(Answered::Yes)
    }

    /// Opens the plan in the user's editor. If the run refuses the edited plan, the file is kept, so that the next edit
    /// goes on from it.
    fn edit(&mut self, version: u64) -> Result<Answered> {
        let plan = self.service.plan(&self.run)?.1;
        let plan_file = match self.plan_file.take() {
            Some(earlier) => earlier,
            None => Draft::of(&graph::write(&plan, Format::Toml), "plan.toml")?,
        };
        let plan_file = self.plan_file.insert(plan_file);
        plan_file.edit(&editor::of_user())?;
        let graph = Box::new(self.service.read_plan(&self.run, plan_file.path())?);
        let is_changed = *graph != plan;
        if is_changed {
            self.handle.command(Command::ReplacePlan { graph, version }, None)?;
        }
        self.plan_file = None;
        Ok(if is_changed { Answered::Yes } else { Answered::AskAgain })
    }
}
