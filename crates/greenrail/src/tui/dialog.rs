//! The dialog that comes before an action, and asks for a yes or for some text. It keeps the run and the version that
//! were on the screen when it opened, so the action applies to what the user saw.

use super::{keys::Motion, pane::CodeLine};
use crate::{
    document::{Document, Row, Style, terminal},
    pages,
};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use greenrail_core::approval::Approval;
use greenrail_types::ids::RunId;
use greenrail_view::{Action, RunView, WaitView, line_comment};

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
    line: Option<CodeLine>,
}

pub(super) enum DialogOutcome {
    StillOpen,
    Cancel,
    /// Send the action, with this text.
    Submit(String),
}

impl Dialog {
    /// `line` is the line of a diff that a follow-up is about.
    pub(super) fn new(run: &RunView, action: Action, line: Option<CodeLine>) -> Self {
        let id = &run.id;
        let target = run.target.as_deref().unwrap_or("your branch");
        let question = match &action {
            Action::Answer { decision } => run.waiting.iter().find(|wait| wait.id == *decision).cloned(),
            _ => None,
        };
        let (title, body) = match &action {
            Action::Answer { .. } => ("Answer".into(), "A number, or your own words.".into()),
            Action::Approve { approval, version } => {
                let (what, effect) = match approval {
                    Approval::Plan => ("plan", "Agents then start on it."),
                    Approval::Delivery => ("delivery", "The work is checked again, and becomes one commit."),
                    Approval::Publication => ("publication", "The run branch is pushed."),
                };
                (format!("Approve the {what} of {id}, version {version}?"), effect.into())
            }
            Action::RaiseCap => {
                ("Raise the cap".into(), format!("It is ${:.2}. The new one, in USD:", run.max_cost_usd))
            }
            Action::Resume => (format!("Resume {id}?"), "Its agents start again.".into()),
            Action::Land { partial: false, .. } => {
                (format!("Land {id} on {target}?"), format!("{target} moves. greenrail undo takes that back."))
            }
            Action::Land { partial: true, .. } => (
                format!("Land part of {id} on {target}?"),
                "The run is not verified. Its finished tasks land without its final checks.".into(),
            ),
            Action::Retry { task } => {
                (format!("Retry {task}"), "One more attempt. Words for its agent, if any:".into())
            }
            Action::Followup { task: Some(task) } => (format!("Follow up on {task}"), "What should change?".into()),
            Action::Followup { task: None } => (format!("Follow up on {id}"), "What should a new task do?".into()),
            Action::Abort => (format!("Abort {id}?"), "Its agents are stopped, and their work is kept.".into()),
        };
        let needs_text =
            !matches!(action, Action::Approve { .. } | Action::Resume | Action::Land { .. } | Action::Abort);
        let line = if matches!(action, Action::Followup { .. }) { line } else { None };
        let mut rows = terminal::rows(&question.as_ref().map_or_else(Document::default, pages::lists::question));
        if let Some(line) = &line {
            rows.push(Row::of(Style::Strong.on(format!("{}:{}  ", line.path, line.number))).and(line.code.trim()));
        }
        rows.push(Row::of(Style::Faint.on(body)));
        let input = if needs_text { Some(Input::default()) } else { None };
        Self { run: RunId::new(id), action, title, body: rows, input, refusal: None, top: 0, question, line }
    }

    pub(super) fn rows(&self, columns: usize) -> Vec<Row> {
        let refusal = self.refusal.iter().flat_map(|reason| reason.lines()).map(|line| Row::of(Style::Bad.on(line)));
        refusal.chain(self.body.iter().cloned()).flat_map(|row| row.wrapped(columns)).collect()
    }

    pub(super) fn press(&mut self, key: KeyEvent) -> DialogOutcome {
        let is_control = key.modifiers.contains(KeyModifiers::CONTROL);
        match (key.code, &mut self.input) {
            (KeyCode::Esc, _) | (KeyCode::Char('n' | 'q'), None) => return DialogOutcome::Cancel,
            (KeyCode::Char('c'), _) if is_control => return DialogOutcome::Cancel,
            (KeyCode::Char('y'), None) if !is_control => return DialogOutcome::Submit(String::new()),
            (KeyCode::Enter, Some(input)) => {
                let typed = format!("{}{}", input.before, input.after);
                return self.submit(&typed);
            }
            (KeyCode::Up | KeyCode::Down | KeyCode::PageUp | KeyCode::PageDown, Some(_)) => {
                self.top = Motion::of(key, 5).map_or(self.top, |motion| motion.apply(self.top, usize::MAX));
            }
            (code, Some(input)) => input.edit(code, is_control),
            (_, None) => {}
        }
        DialogOutcome::StillOpen
    }

    fn submit(&mut self, typed: &str) -> DialogOutcome {
        match (&self.question, &self.line) {
            _ if typed.trim().is_empty() && !matches!(self.action, Action::Retry { .. }) => DialogOutcome::StillOpen,
            (Some(wait), _) => DialogOutcome::Submit(pages::lists::resolve_answer(wait, typed)),
            (_, Some(line)) => line_comment(&line.path, line.number, line.removed, &line.code, typed)
                .map_or(DialogOutcome::StillOpen, DialogOutcome::Submit),
            _ => DialogOutcome::Submit(typed.to_owned()),
        }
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
