//! How a run should look on the board, and the changes that make it so.

use super::cards::{BoardChange, Card, CardDetails, MARK};
use crate::forge::proposal::{self, Mask};
use greenrail_core::{
    run::{Run, WaitKind},
    view::{RunState, RunView, TaskState},
};
use greenrail_types::{config::Sections, defuse, text};
use sha2::{Digest, Sha256};

const MOST_SUBTASKS: usize = 100;
/// Asana's description names no limit on a comment or on notes. This keeps either under 64 KiB.
const TEXT_CHARS: usize = 15_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Column {
    Working,
    Waiting,
    Done,
    Failed,
}

/// Its text is masked and defused.
#[derive(Clone, Debug)]
pub struct DesiredCard {
    /// Stands for this run, and no other of the same name.
    name: String,
    title: String,
    notes: String,
    column: Column,
    /// Each task, and whether it is done.
    tasks: Vec<(String, bool)>,
    /// Each with a key that changes when it is news again.
    comments: Vec<(String, String)>,
}

fn digest(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))[..8].to_owned()
}

/// Asana turns the address of a person's page into a mention, and nobody else's text may pass for a mark.
fn harmless(text: &str, mask: Mask) -> String {
    let text = mask(&defuse::visible(text)).replace("asana.com/", "asana\u{200b}.com/");
    text::head(text.replace(MARK, "[greenrail\u{200b}:").trim(), TEXT_CHARS)
}

impl DesiredCard {
    /// `view` is the run's own, which knows whether it is held.
    pub fn of(run: &Run, view: &RunView, mask: Mask) -> Self {
        let RunView { id, state, version, head, pull_request, .. } = view;
        let questions = view.waiting.iter().map(|wait| {
            // Below its first line, any other kind of wait may quote a program's output.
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
            let text = format!("{}\n\n{}", lines.join("\n"), proposal::without_goal(&run.account(), mask));
            (format!("{state} {head} {pull_request:?}"), text)
        });
        let tasks = view.tasks.iter().take(MOST_SUBTASKS).map(|task| (task.id.clone(), task.state == TaskState::Done));
        let notes = harmless(&view.goal, mask);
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
            comments: questions.chain(report).map(|(key, text)| (digest(&key), harmless(&text, mask))).collect(),
        }
    }

    fn mark(&self, what: &str) -> String {
        format!("{MARK}{}/{what}]", self.name)
    }

    /// Whether this is the card that was made for the run.
    pub fn owns(&self, card: &Card) -> bool {
        card.notes.contains(&self.mark("run"))
    }

    /// In the order in which to make them. With no card, the first adds one.
    pub fn changes(&self, seen: Option<&CardDetails>, sections: &Sections) -> Vec<BoardChange> {
        let add = || BoardChange::AddTask {
            title: self.title.clone(),
            notes: format!("{}\n\n{}", self.notes, self.mark("run")),
        };
        let mut changes = Vec::from_iter(seen.is_none().then(add));
        let section = section_of(sections, self.column);
        if seen.is_none_or(|seen| self.should_move(seen, section, sections)) {
            changes.push(BoardChange::Move { section: section.to_owned() });
        }
        for (task, is_done) in self.tasks.iter().cloned() {
            let notes = self.mark(&format!("task/{task}"));
            let title = format!("greenrail: {task}");
            match seen.and_then(|seen| seen.subtasks.iter().find(|subtask| subtask.notes.contains(&notes))) {
                None => changes.push(BoardChange::AddSubtask { title, notes, is_done }),
                Some(subtask) if subtask.is_done == is_done => {}
                Some(subtask) => changes.push(BoardChange::SetDone { subtask: subtask.id.clone(), title, is_done }),
            }
        }
        for (key, text) in &self.comments {
            let mark = self.mark(key);
            if !seen.is_some_and(|seen| seen.comments.iter().any(|comment| comment.contains(&mark))) {
                changes.push(BoardChange::Comment { text: format!("{text}\n\n{mark}") });
            }
        }
        changes
    }

    /// Once a person has completed the card, or moved it on to a section of their own, it is theirs.
    fn should_move(&self, seen: &CardDetails, to: &str, sections: &Sections) -> bool {
        let Some(now) = seen.card.section.as_ref().filter(|now| !now.is_called(to) && !seen.card.is_done) else {
            return false;
        };
        let ours = format!("{MARK}{}/", self.name);
        let has_been_moved =
            seen.subtasks.iter().map(|it| &it.notes).chain(&seen.comments).any(|it| it.contains(&ours));
        let columns = [Column::Working, Column::Waiting, Column::Done, Column::Failed];
        !has_been_moved || columns.into_iter().any(|column| now.is_called(section_of(sections, column)))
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
