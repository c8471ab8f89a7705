//! Commit messages: a short subject and trailers, never a prompt or a transcript.

use crate::run::{Origin, state::Run, task::Task};
use greenrail_types::{check::Check, defuse, ids::TaskId, text};

const SUBJECT_CHARS: usize = 72;

impl Run {
    pub(super) fn commit_message(&self, task: &Task) -> String {
        let model = task.model.as_ref().map_or("none", |model| model.as_str());
        let subject = self.subject(task);
        let run = &self.spec.id;
        let id = task.id();
        format!("{subject}\n\nGreenrail-Run: {run}\nGreenrail-Task: {id}\nGreenrail-Model: {model}\n")
    }

    /// The agent's summary, or else the best title that the user gave.
    fn subject(&self, task: &Task) -> String {
        let is_the_goal = task.origin == Origin::Planner
            && self.changesets().filter(|task| task.origin == Origin::Planner).count() == 1;
        let titles = [
            task.result.as_ref().map(|result| &result.summary),
            is_the_goal.then_some(&self.spec.graph.goal),
            task.spec.deliverable.as_ref(),
        ];
        let title = titles.into_iter().flatten().map(|title| subject_line(title)).find(|title| !title.is_empty());
        title.unwrap_or_else(|| format!("Complete task {}", task.id()))
    }

    /// For one commit that stands for all of `tasks`.
    pub(super) fn squash_message(&self, given: Option<&str>, tasks: &[TaskId]) -> String {
        let tasks = tasks.iter().filter_map(|id| self.tasks.get(id)).filter(|task| task.commit.is_some());
        let text = given.map(str::trim).filter(|given| !given.is_empty()).map_or_else(
            || {
                let subjects: Vec<_> = tasks.clone().map(|task| format!("- {}", self.subject(task))).collect();
                format!("{}\n\n{}", subject_line(&self.spec.graph.goal), subjects.join("\n"))
            },
            str::to_owned,
        );
        let trailers: String = tasks.map(|task| format!("Greenrail-Task: {}\n", task.id())).collect();
        format!("{text}\n\nGreenrail-Run: {}\n{trailers}", self.spec.id)
    }

    pub(super) fn revert_message(&self) -> String {
        format!("Revert \"{}\"\n\nGreenrail-Run: {}\n", subject_line(&self.spec.graph.goal), self.spec.id)
    }
}

/// A forge closes issues by a commit's message too, and an agent or a ticket may have written the title.
fn subject_line(title: &str) -> String {
    defuse::without_closing(text::headline(title, SUBJECT_CHARS).trim_end_matches('.'))
}

/// Adds the trailer of a commit whose own tree passed these checks.
pub(super) fn add_checks(message: &mut String, checks: &[Check]) {
    if !checks.is_empty() {
        let names: Vec<_> = checks.iter().map(|check| text::headline(&check.name, 60)).collect();
        *message = format!("{}\nGreenrail-Checks: {}\n", message.trim_end(), names.join(", "));
    }
}
