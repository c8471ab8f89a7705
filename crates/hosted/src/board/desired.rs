//! Works out how a run should look on the board, and which changes bring its card up to date.

use super::cards::{BoardChange, Card, CardDetails, MARKER};
use crate::report::{self, Mask};
use greenrail_core::{cause::WaitKind, run::Run};
use greenrail_types::{config::Sections, defuse, text};
use greenrail_view::{RunState, RunView, TaskState, pull_request_body};
use sha2::{Digest, Sha256};

const MAX_SUBTASKS: usize = 100;
/// Asana's description names no limit on a comment or on notes. This keeps either under 64 KiB.
const TEXT_CHARS: usize = 15_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Column {
    Working,
    Waiting,
    Done,
    Failed,
}

/// How a run's card should look. All its text has passed through `safe_for_board`.
#[derive(Clone, Debug)]
pub struct DesiredCard {
    /// Identifies the run in markers. It has a digest beside the id, since another run may reuse the id.
    name: String,
    title: String,
    notes: String,
    column: Column,
    /// Each task, and whether it is done.
    tasks: Vec<(String, bool)>,
    /// Each comment's key and text. A comment is posted once for each key, so a key changes when there is news.
    comments: Vec<(String, String)>,
}

fn digest(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))[..8].to_owned()
}

/// Masks secrets, and breaks two things with a zero-width space: Asana's addresses, which it would turn into mentions,
/// and text that looks like one of our markers.
fn safe_for_board(text: &str, mask: Mask) -> String {
    let text = mask(&defuse::visible(text)).replace("asana.com/", "asana\u{200b}.com/");
    text::head(text.replace(MARKER, "[greenrail\u{200b}:").trim(), TEXT_CHARS)
}

impl DesiredCard {
    /// `view` must be the view of `run`. It adds whether a process is working on the run.
    pub fn of(run: &Run, view: &RunView, mask: Mask) -> Self {
        let RunView { id, state, version, head, pull_request, .. } = view;
        let questions = view.waiting.iter().map(|wait| {
            // Only a decision is posted whole. Any other wait may quote a program's output below its first line.
            let (version, question) = match wait.kind {
                WaitKind::Decision => (None, wait.question.clone()),
                _ => (Some(version), text::headline(&mask(&wait.question), 500)),
            };
            let options: String = wait.options.iter().map(|option| format!("\n- {option}")).collect();
            let text =
                format!("greenrail: {id} needs you ({})\n\n{question}{options}\n\ngreenrail status {id}", wait.kind);
            (format!("{} {version:?}", wait.id), text)
        });
        let report = state.has_ended().then(|| {
            let failed = view.tasks.iter().filter_map(|task| task.failure.as_ref().map(|why| (task, why.class)));
            let mut lines = vec![format!("greenrail: {id} ended as {state}")];
            lines.extend(pull_request.clone());
            lines.extend(failed.take(20).map(|(task, class)| format!("{}: {} ({class})", task.id, task.state)));
            let text =
                format!("{}\n\n{}", lines.join("\n"), report::plain_text_without_goal(&pull_request_body(run), mask));
            (format!("{state} {head} {pull_request:?}"), text)
        });
        let tasks = view.tasks.iter().take(MAX_SUBTASKS).map(|task| (task.id.clone(), task.state == TaskState::Done));
        let notes = safe_for_board(&view.goal, mask);
        Self {
            name: format!("{id}/{}", digest(&format!("{} {}", view.started, view.base))),
            title: text::headline(&notes, 200),
            notes,
            column: match state {
                RunState::Waiting | RunState::Interrupted => Column::Waiting,
                RunState::Planning | RunState::Running if !view.waiting.is_empty() => Column::Waiting,
                RunState::Planning | RunState::Running => Column::Working,
                RunState::Verified | RunState::Published | RunState::Landed => Column::Done,
                RunState::Failed | RunState::Aborted | RunState::Undone | RunState::Unreadable => Column::Failed,
            },
            tasks: tasks.collect(),
            comments: questions.chain(report).map(|(key, text)| (digest(&key), safe_for_board(&text, mask))).collect(),
        }
    }

    fn marker(&self, what: &str) -> String {
        format!("{MARKER}{}/{what}]", self.name)
    }

    /// Whether this is the card that greenrail created for the run.
    pub fn owns(&self, card: &Card) -> bool {
        card.notes.contains(&self.marker("run"))
    }

    /// The changes that bring the card up to date, in the order in which to make them. If the run has no card yet, the
    /// first change adds one.
    pub fn changes(&self, current: Option<&CardDetails>, sections: &Sections) -> Vec<BoardChange> {
        let mut changes = Vec::new();
        if current.is_none() {
            let notes = format!("{}\n\n{}", self.notes, self.marker("run"));
            changes.push(BoardChange::AddTask { title: self.title.clone(), notes });
        }
        let section = section_of(sections, self.column);
        if current.is_none_or(|current| self.should_move(current, section, sections)) {
            changes.push(BoardChange::Move { section: section.to_owned() });
        }
        for (task, is_done) in self.tasks.iter().cloned() {
            let notes = self.marker(&format!("task/{task}"));
            let title = format!("greenrail: {task}");
            match current.and_then(|current| current.subtasks.iter().find(|subtask| subtask.notes.contains(&notes))) {
                None => changes.push(BoardChange::AddSubtask { title, notes, is_done }),
                Some(subtask) if subtask.is_done == is_done => {}
                Some(subtask) => changes.push(BoardChange::SetDone { subtask: subtask.id.clone(), title, is_done }),
            }
        }
        for (key, text) in &self.comments {
            let marker = self.marker(key);
            if !current.is_some_and(|current| current.comments.iter().any(|comment| comment.contains(&marker))) {
                changes.push(BoardChange::Comment { text: format!("{text}\n\n{marker}") });
            }
        }
        changes
    }

    /// Whether to move the card to the section `to`. greenrail leaves a card alone once a person has completed it, or
    /// has moved it to a section that greenrail does not use.
    fn should_move(&self, current: &CardDetails, to: &str, sections: &Sections) -> bool {
        let Some(section) =
            current.card.section.as_ref().filter(|section| !section.is_called(to) && !current.card.is_done)
        else {
            return false;
        };
        let ours = format!("{MARKER}{}/", self.name);
        let mut texts = current.subtasks.iter().map(|subtask| &subtask.notes).chain(&current.comments);
        let was_synced_before = texts.any(|text| text.contains(&ours));
        let columns = [Column::Working, Column::Waiting, Column::Done, Column::Failed];
        !was_synced_before || columns.into_iter().any(|column| section.is_called(section_of(sections, column)))
    }
}

fn section_of(sections: &Sections, column: Column) -> &str {
    match column {
        Column::Working => &sections.working,
        Column::Waiting => &sections.waiting,
        Column::Done => &sections.done,
        Column::Failed => &sections.failed,
    }
}
