//! The key bindings of the full-screen view. The footer and the help page are made from the same tables.

use super::tab::Tab;
use crate::document::{Document, Section, Style};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use greenrail_view::Action;

pub(super) const TABS: [(char, &str, Tab); 5] = [
    ('o', "overview", Tab::Overview),
    ('t', "transcript", Tab::Transcript),
    ('c', "checks", Tab::Checks),
    ('d', "diff", Tab::Diff),
    ('p', "plan", Tab::Plan),
];

/// An action's key, its name, and what it does.
type Binding = (char, &'static str, &'static str);

const ANSWER: Binding = ('a', "answer", "a question, with an option's number or your own words");
const APPROVE: Binding = ('A', "approve", "the plan or the delivery, as you see it");
const FOLLOW_UP: Binding = ('f', "follow up", "on the task or the run; in a diff, on the line");
const RETRY: Binding = ('r', "retry", "a task that failed");
const RETRY_ALL: Binding = ('T', "retry all", "tasks that failed or were cancelled");
const VERIFY: Binding = ('v', "verify", "the task's saved work, with no agent");
const SKIP: Binding = ('s', "skip", "the task, and those that need it");
const STOP: Binding = ('x', "stop", "the task, and keep its files");
const RESUME: Binding = ('R', "resume", "a run that was interrupted or held up");
const RELOAD: Binding = ('C', "reload", "the configuration, and go on");
const RAISE_CAP: Binding = ('b', "raise cap", "of a run that has reached it");
const FINALIZE: Binding = ('F', "gate again", "after the final gate was red");
const LAND: Binding = ('L', "land", "the run on your branch");
const MERGE: Binding = ('M', "merge", "your moved branch in, by an agent");
const UNDO: Binding = ('U', "undo", "the landing");
const PUBLISH: Binding = ('P', "publish", "the run, after you see what is sent");
const TAKE_REMARKS: Binding = ('i', "take in", "the pull request's review");
const ABORT: Binding = ('X', "abort", "the run, and keep its work");
const DISMISS: Binding = ('D', "dismiss", "the run, or restore it");
const DELETE: Binding = ('#', "delete", "the run for good");
const ACTIONS: [Binding; 20] = [
    ANSWER,
    APPROVE,
    FOLLOW_UP,
    RETRY,
    RETRY_ALL,
    VERIFY,
    SKIP,
    STOP,
    RESUME,
    RELOAD,
    RAISE_CAP,
    FINALIZE,
    LAND,
    MERGE,
    UNDO,
    PUBLISH,
    TAKE_REMARKS,
    ABORT,
    DISMISS,
    DELETE,
];

/// The key and the name of an action.
pub(super) fn of(action: &Action) -> (char, &'static str) {
    let (key, name, _) = match action {
        Action::Answer { .. } => ANSWER,
        Action::Approve { .. } => APPROVE,
        Action::Followup { .. } => FOLLOW_UP,
        Action::Retry { .. } => RETRY,
        Action::RetryAll => RETRY_ALL,
        Action::Verify { .. } => VERIFY,
        Action::Skip { .. } => SKIP,
        Action::Stop { .. } => STOP,
        Action::Resume => RESUME,
        Action::ReloadConfig => RELOAD,
        Action::RaiseCap { .. } => RAISE_CAP,
        Action::Finalize => FINALIZE,
        Action::Land { .. } => LAND,
        Action::MergeTarget => MERGE,
        Action::Undo { .. } => UNDO,
        Action::Publish { .. } => PUBLISH,
        Action::TakeRemarks => TAKE_REMARKS,
        Action::Abort => ABORT,
        Action::Dismiss { .. } => DISMISS,
        Action::Restore => (DISMISS.0, "restore", ""),
        Action::Delete { .. } => DELETE,
    };
    (key, name)
}

pub(super) fn action_name(pressed: char) -> Option<&'static str> {
    ACTIONS.iter().find(|(key, ..)| *key == pressed).map(|(_, name, _)| *name)
}

/// A movement of the cursor or of the scroll position.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Motion {
    By(isize),
    First,
    Last,
}

impl Motion {
    /// The motion that a key stands for, if any. `page` is the number of visible rows.
    pub(super) fn of(key: KeyEvent, page: usize) -> Option<Self> {
        let page = page.saturating_sub(1).max(1) as isize;
        Some(match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Char('d'), true) => Self::By(page / 2),
            (KeyCode::Char('u'), true) => Self::By(-page / 2),
            (KeyCode::Down | KeyCode::Char('j'), _) => Self::By(1),
            (KeyCode::Up | KeyCode::Char('k'), _) => Self::By(-1),
            (KeyCode::PageDown | KeyCode::Char(' '), _) => Self::By(page),
            (KeyCode::PageUp, _) => Self::By(-page),
            (KeyCode::Home | KeyCode::Char('g'), _) => Self::First,
            (KeyCode::End | KeyCode::Char('G'), _) => Self::Last,
            _ => return None,
        })
    }

    /// The position that this motion leads to from `at`, and no further than `last`.
    pub(super) fn apply(self, at: usize, last: usize) -> usize {
        match self {
            Self::By(rows) => at.saturating_add_signed(rows).min(last),
            Self::First => 0,
            Self::Last => last,
        }
    }
}

pub(super) fn help() -> Document {
    let section = |heading, rows: Vec<(String, String)>| {
        let mut section = Section::new(heading);
        section.table(&[], rows.into_iter().map(|(key, what)| vec![Style::Active.on(key), what.into()]));
        section
    };
    let moves = [
        ("↑ ↓  j k", "up and down"),
        ("← →  h l", "between panels"),
        ("Esc Enter", "out of a panel, and in"),
        ("PgUp PgDn", "by a page"),
        ("g G", "to the start, and the end"),
        ("[ ]", "between calls, checks, files"),
        ("q", "quit; runs go on"),
    ];
    Document::of([
        section("Move", moves.map(|(key, what)| (key.into(), what.into())).into()),
        section("Look", TABS.map(|(key, name, _)| (key.into(), name.into())).into()),
        section("Act", ACTIONS.map(|(key, name, what)| (key.into(), format!("{name} {what}"))).into()),
    ])
}
