//! Tells of the run and asks the person at the terminal, on a thread of its own, so that the run waits for neither.

use super::{
    Manner,
    board::Board,
    console::{self, Console},
    editor::Draft,
};
use crate::{
    document::{Document, Style},
    exit::{Error, Result},
    output, pages,
};
use greenrail_core::{
    decisions::Scope,
    run::{Approval, Command, FrontEnd, Wait, WaitKind},
    view::Progress,
};
use greenrail_engine::{Handle, Observer, Remember, Service};
use greenrail_types::ids::{RunId, WaitId};
use std::{
    collections::HashSet,
    io::{self, BufRead},
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread::{self, JoinHandle},
};

const ANSWER_PROMPT: &str = "Your answer (a number or your own words; Ctrl-D for later): ";
const PLAN_PROMPT: &str = "Start this plan? [y]es, [e]dit, [l]ater, [n]o and abort: ";

enum Event {
    Progress(Progress),
    Say(Document),
    Waits(Vec<Wait>, u64),
    /// A line, or `None` for Ctrl-D.
    Typed(Option<String>),
    Finished,
}

pub(super) struct Attendant<'a> {
    run: RunId,
    manner: Manner<'a>,
    announced: HashSet<WaitId>,
    events: Sender<Event>,
    thread: JoinHandle<()>,
}

impl<'a> Attendant<'a> {
    pub(super) fn start(service: Service, run: RunId, handle: Handle, manner: Manner<'a>) -> Self {
        let (events, heard) = mpsc::channel();
        let desk = Desk {
            service,
            run: run.clone(),
            handle,
            console: Console::default(),
            keyboard: Keyboard::new(events.clone()),
            open: Vec::new(),
            asking: None,
            settled: HashSet::new(),
            draft: None,
            has_left: false,
            draws_live_rows: console::wants_live_rows() && !matches!(manner, Manner::Yielding),
        };
        Self { run, manner, announced: HashSet::new(), events, thread: thread::spawn(move || desk.serve(&heard)) }
    }

    /// Other tasks may go on for a long while, and the question can be answered before they end.
    fn announce(&mut self, waits: &[Wait]) {
        for wait in
            waits.iter().filter(|wait| wait.kind == WaitKind::Decision && self.announced.insert(wait.id.clone()))
        {
            let run = &self.run;
            let id = &wait.id;
            let line = Style::Warning.on(format!("{id} needs you: greenrail answer {run} {id} \"TEXT\""));
            let _ = self.events.send(Event::Say(Document::line(line)));
        }
    }

    /// Returns once everything has been printed.
    pub(super) fn finish(self) {
        let _ = self.events.send(Event::Finished);
        let _ = self.thread.join();
    }
}

impl Observer for Attendant<'_> {
    fn progress(&mut self, line: &Progress) {
        let _ = self.events.send(Event::Progress(line.clone()));
        if let Manner::Guiding(explain) = self.manner
            && let Some(page) = explain(line)
        {
            let _ = self.events.send(Event::Say(page));
        }
    }

    fn attend(&mut self, waits: &[Wait], version: u64) -> bool {
        if !matches!(self.manner, Manner::Asking) {
            self.announce(waits);
            return false;
        }
        let askable: Vec<_> =
            waits.iter().filter(|wait| matches!(wait.kind, WaitKind::Decision | WaitKind::Plan)).cloned().collect();
        let stays = !askable.is_empty();
        self.events.send(Event::Waits(askable, version)).is_ok() && stays
    }
}

/// Reads a line only when asked to, so that an editor has the terminal to itself.
struct Keyboard {
    requests: Sender<()>,
    is_reading: bool,
}

impl Keyboard {
    fn new(events: Sender<Event>) -> Self {
        let (requests, requested) = mpsc::channel();
        thread::spawn(move || {
            for () in requested {
                let mut line = Vec::new();
                let _ = io::stdin().lock().read_until(b'\n', &mut line);
                let line = line.ends_with(b"\n").then(|| String::from_utf8_lossy(&line).trim().to_owned());
                let _ = events.send(Event::Typed(line));
            }
        });
        Self { requests, is_reading: false }
    }

    fn read(&mut self) {
        if !std::mem::replace(&mut self.is_reading, true) {
            let _ = self.requests.send(());
        }
    }
}

#[derive(Clone)]
struct Question {
    wait: Wait,
    version: u64,
}

impl Question {
    /// A plan of another version is another question.
    fn key(&self) -> (WaitId, Option<u64>) {
        (self.wait.id.clone(), (self.wait.kind == WaitKind::Plan).then_some(self.version))
    }
}

struct Desk {
    service: Service,
    run: RunId,
    handle: Handle,
    console: Console,
    keyboard: Keyboard,
    open: Vec<Question>,
    asking: Option<Question>,
    /// Answered here, which news that was already on its way does not show.
    settled: HashSet<(WaitId, Option<u64>)>,
    draft: Option<Draft>,
    has_left: bool,
    draws_live_rows: bool,
}

impl Desk {
    fn serve(mut self, events: &Receiver<Event>) {
        let mut board = self.draws_live_rows.then(|| Board::of(&self.service, &self.run)).flatten();
        'run: loop {
            let heard = match &board {
                Some(board) => events.recv_timeout(board.until_due()),
                None => events.recv().map_err(RecvTimeoutError::from),
            };
            // Before the rows are erased, so that they are not gone for as long as this takes.
            board.iter_mut().for_each(|board| board.look_if_due(heard.is_ok()));
            for event in heard.into_iter().chain(events.try_iter()) {
                self.console.erase_live_rows();
                match event {
                    Event::Progress(line) => self.console.progress(&line),
                    Event::Say(page) => output::tell_document(&page),
                    Event::Waits(waits, version) => {
                        self.open = waits.into_iter().map(|wait| Question { wait, version }).collect();
                        self.drop_closed_question();
                    }
                    Event::Typed(line) => self.hear(line),
                    Event::Finished => break 'run,
                }
                self.ask_next();
            }
            if let Some(board) = &board {
                self.console.draw_live_rows(&board.live);
            }
        }
        self.console.withdraw();
        self.keep_draft();
    }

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
        output::tell_document(&Document::line(
            Style::Warning.on(format!("{what} was settled elsewhere, and no longer needs you.")),
        ));
        self.keep_draft();
    }

    fn keep_draft(&mut self) {
        if let Some(place) = self.draft.take().and_then(Draft::keep) {
            output::tell_document(&Document::line(place));
        }
    }

    fn ask_next(&mut self) {
        let next = self.open.iter().find(|question| !self.settled.contains(&question.key()));
        let Some(question) = next.filter(|_| self.asking.is_none() && !self.has_left).cloned() else { return };
        let page = match question.wait.kind {
            WaitKind::Plan => self.service.plan(&self.run).map(|(plan, _)| pages::plan::plan(&plan)),
            _ => Ok(pages::lists::question(&question.wait)),
        };
        match page {
            Ok(page) => {
                output::tell("\n");
                output::tell_document(&page);
                self.prompt(question);
            }
            Err(error) => {
                Error::from(error).show(false);
                self.leave();
            }
        }
    }

    fn prompt(&mut self, question: Question) {
        self.console.prompt(if question.wait.kind == WaitKind::Plan { PLAN_PROMPT } else { ANSWER_PROMPT });
        self.asking = Some(question);
        self.keyboard.read();
    }

    fn hear(&mut self, line: Option<String>) {
        self.keyboard.is_reading = false;
        let Some(question) = self.asking.take() else { return };
        let Some(line) = line else { return self.leave() };
        self.console.entered();
        let settled = if question.wait.kind == WaitKind::Plan {
            self.review(&line, question.version)
        } else {
            self.answer(&line, &question.wait)
        };
        if settled.unwrap_or_else(|error| {
            error.show(false);
            false
        }) {
            self.settled.insert(question.key());
        } else {
            self.prompt(question);
        }
    }

    fn leave(&mut self) {
        self.console.withdraw();
        self.has_left = true;
        self.handle.leave();
    }

    /// Whether the line settled the question.
    fn answer(&self, line: &str, wait: &Wait) -> Result<bool> {
        if line.is_empty() {
            return Ok(false);
        }
        let text = pages::lists::answer_meant(wait, line);
        let answer = Command::Answer { decision: wait.id.clone(), text, via: FrontEnd::Terminal };
        self.handle.command(answer, Some(Remember { scope: Scope::Repo, expires_in: None }))?;
        Ok(true)
    }

    fn review(&mut self, line: &str, version: u64) -> Result<bool> {
        let command = match line.to_lowercase().as_str() {
            "y" | "yes" => Command::Approve {
                approval: Some(Approval::Plan),
                version: Some(version),
                message: None,
                via: FrontEnd::Terminal,
            },
            "n" | "no" => Command::Abort { reason: "the plan was not approved".into(), version: Some(version) },
            "e" | "edit" => return self.edit(version),
            "l" | "later" => {
                self.leave();
                return Ok(true);
            }
            _ => return Ok(false),
        };
        self.handle.command(command, None)?;
        Ok(true)
    }

    /// A draft that is refused stays, so that the next edit goes on from it.
    fn edit(&mut self, version: u64) -> Result<bool> {
        let plan = self.service.plan(&self.run)?.1;
        let draft = self.draft.take().map_or_else(|| Draft::of(&plan), Ok)?;
        let draft = self.draft.insert(draft);
        draft.edit()?;
        let graph = Box::new(self.service.read_plan(&self.run, draft.path())?);
        let is_changed = *graph != plan;
        if is_changed {
            self.handle.command(Command::ReplacePlan { graph, version }, None)?;
        }
        self.draft = None;
        Ok(is_changed)
    }
}
