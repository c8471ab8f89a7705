//! The dialog that comes before an action, and asks for a yes or for some text. It keeps the run and the version that
//! were on the screen when it opened, so the action applies to what the user saw.

use super::keys::Motion;
use crate::{
    document::{Document, Row, Style, terminal},
    pages,
};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use greenrail_core::user_review::LineComment;
use greenrail_engine::{ActionInput, PublishPlan, TaskComment};
use greenrail_types::ids::RunId;
use greenrail_view::{Action, ActionWords, Live, WaitView};

pub(super) struct Dialog {
    pub run: RunId,
    pub action: Action,
    pub title: String,
    body: Vec<Row>,
    /// The text field, or `None` if the action needs only a yes.
    pub input: Option<Input>,
    /// Why the run refused this action when it was last sent.
    pub refusal: Option<String>,
    /// The first row of the body that is visible.
    pub top: usize,
    question: Option<WaitView>,
    /// What is sent beside the typed text.
    pub given: ActionInput,
}

pub(super) enum DialogOutcome {
    StillOpen,
    Cancel,
    Submit(Box<ActionInput>),
}

impl Dialog {
    /// `line` is the line of a diff that a follow-up is about.
    pub(super) fn new(live: &Live, action: Action, line: Option<LineComment>) -> Self {
        let run = &live.report.run;
        let ActionWords { name, effect } = live.words_for(&action);
        let mut given = ActionInput { remember: true, ..ActionInput::default() };
        let mut question = None;
        let mut body = Vec::new();
        let (input, hint) = match &action {
            Action::Answer { decision } => {
                question = run.waiting.iter().find(|wait| wait.id == *decision).cloned();
                body = terminal::rows(&question.as_ref().map_or_else(Document::default, pages::lists::question));
                (Some(Input::default()), "A number, or your own words.".into())
            }
            Action::RaiseCap { .. } => (Some(Input::default()), format!("{effect} The new figure:")),
            Action::Retry { .. } => (Some(Input::default()), format!("{effect} Words for its agent, if any:")),
            Action::Land { .. } if run.target.is_none() => (Some(Input::default()), effect),
            Action::Followup { task } => {
                if let Some(comment) = line {
                    let place = format!("{}:{}  ", comment.path, comment.line);
                    body.push(Row::of(Style::Strong.on(place)).and(comment.code.trim()));
                    given.seen = run.head.parse().ok();
                    given.comments.push(TaskComment { task: task.clone(), comment });
                }
                (Some(Input::default()), effect)
            }
            _ => (None, effect),
        };
        body.push(Row::of(Style::Faint.on(hint)));
        let title = format!("{name} ({}){}", run.id, if input.is_some() { "" } else { "?" });
        Self { run: RunId::new(&run.id), action, title, body, input, refusal: None, top: 0, question, given }
    }

    /// Makes this the approval of just that publication.
    pub(super) fn show_publication(&mut self, plan: &PublishPlan) {
        self.given.plan = plan.digest();
        self.given.push_only = plan.draft.is_none();
        self.body.splice(..0, terminal::rows(&pages::publish::plan(plan)));
    }

    /// Whether the keys for moving scroll this dialog, and not the pane behind it.
    pub(super) fn scrolls(&self) -> bool {
        self.input.is_some() || matches!(self.action, Action::Publish { .. })
    }

    pub(super) fn rows(&self, columns: usize) -> Vec<Row> {
        let refusal = self.refusal.iter().flat_map(|reason| reason.lines()).map(|line| Row::of(Style::Bad.on(line)));
        refusal.chain(self.body.iter().cloned()).flat_map(|row| row.wrapped(columns)).collect()
    }

    pub(super) fn press(&mut self, key: KeyEvent) -> DialogOutcome {
        let is_control = key.modifiers.contains(KeyModifiers::CONTROL);
        let scrolls = self.scrolls();
        match (key.code, &mut self.input) {
            (KeyCode::Esc, _) | (KeyCode::Char('n' | 'q'), None) => return DialogOutcome::Cancel,
            (KeyCode::Char('c'), _) if is_control => return DialogOutcome::Cancel,
            (KeyCode::Char('y'), None) if !is_control => return DialogOutcome::Submit(Box::new(self.given.clone())),
            (KeyCode::Enter, Some(input)) => {
                let typed = format!("{}{}", input.before, input.after);
                return self.submit(&typed);
            }
            (KeyCode::Up | KeyCode::Down | KeyCode::PageUp | KeyCode::PageDown, _) if scrolls => {
                self.top = Motion::of(key, 5).map_or(self.top, |motion| motion.apply(self.top, usize::MAX));
            }
            (code, Some(input)) => input.edit(code, is_control),
            (_, None) => {}
        }
        DialogOutcome::StillOpen
    }

    fn submit(&self, typed: &str) -> DialogOutcome {
        if typed.trim().is_empty() && !matches!(self.action, Action::Retry { .. }) {
            return DialogOutcome::StillOpen;
        }
        let mut given = self.given.clone();
        match (&self.question, given.comments.first_mut()) {
            (Some(wait), _) => given.text = pages::lists::resolve_answer(wait, typed),
            (_, Some(on_line)) => on_line.comment.text = typed.to_owned(),
            _ if matches!(self.action, Action::Land { .. }) => given.branch = typed.to_owned(),
            _ => given.text = typed.to_owned(),
        }
        DialogOutcome::Submit(Box::new(given))
    }
}

/// A text field. It holds the text before the cursor and the text after it.
#[derive(Default)]
pub(super) struct Input {
    pub before: String,
    pub after: String,
}

impl Input {
    /// Inserts pasted text. A terminal pastes each line end as a carriage return, which is changed back here.
    pub(super) fn paste(&mut self, text: &str) {
        self.before += &text.replace("\r\n", "\n").replace('\r', "\n");
    }

    fn edit(&mut self, key: KeyCode, is_control: bool) {
        let Self { before, after } = self;
        match (key, is_control) {
            (KeyCode::Char(letter), false) => before.push(letter),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => {
                before.pop();
            }
            (KeyCode::Delete, _) if !after.is_empty() => {
                after.remove(0);
            }
            (KeyCode::Left, _) => {
                if let Some(letter) = before.pop() {
                    after.insert(0, letter);
                }
            }
            (KeyCode::Right, _) if !after.is_empty() => before.push(after.remove(0)),
            (KeyCode::Home, _) | (KeyCode::Char('a'), true) => after.insert_str(0, &std::mem::take(before)),
            (KeyCode::End, _) | (KeyCode::Char('e'), true) => before.push_str(&std::mem::take(after)),
            (KeyCode::Char('u'), true) => before.clear(),
            (KeyCode::Char('w'), true) => {
                before.truncate(before.trim_end().trim_end_matches(|letter: char| !letter.is_whitespace()).len());
            }
            _ => {}
        }
    }
}
