//! The pages of `sync` and `intake`: what they did with the Asana project, or what they would do.

use super::{Language, one_line, run_cost};
use crate::{
    document::{Document, Section, Style, Text},
    pages::words::Words,
};
use greenrail_core::run::rules::NETWORK_QUESTION;
use greenrail_engine::{IntakeItem, IntakeOutcome, Synced};
use greenrail_hosted::board::BoardChange;

/// Whether `sync` made the changes, or only lists them.
#[derive(Clone, Copy)]
pub(crate) enum SyncMode {
    Preview,
    Applied,
}

pub(crate) fn sync(runs: &[Synced], mode: SyncMode) -> Document {
    let sections = runs.iter().map(|Synced { run, url, changes, problem }| {
        let mut section = Section::new(url.as_ref().map_or(run.clone(), |url| format!("{run}: {url}")));
        if let Some(problem) = problem {
            section.line(Style::Bad.on(problem));
        }
        for change in changes {
            let state = |is_done: &bool| if *is_done { "done" } else { "open" };
            let (what, text) = match change {
                BoardChange::AddTask { title, notes } => (format!("Add the task {title}"), notes.as_str()),
                BoardChange::Move { section } => (format!("Move it to {section}"), ""),
                BoardChange::AddSubtask { title, is_done, .. } => {
                    (format!("Add the subtask {title} ({})", state(is_done)), "")
                }
                BoardChange::SetDone { title, is_done, .. } => (format!("Mark {title} as {}", state(is_done)), ""),
                BoardChange::Comment { text } => ("Comment".into(), text.as_str()),
            };
            section.item(what);
            section.quote(text);
        }
        section
    });
    let end = match mode {
        _ if runs.iter().all(|run| run.changes.is_empty()) => "There is nothing to change.",
        SyncMode::Applied => "These changes were made.",
        SyncMode::Preview => "This was a preview. To make these changes, add --apply.",
    };
    Document::of(sections.chain(Document::line(end).sections))
}

pub(crate) fn intake(tasks: &[IntakeItem]) -> Document {
    if tasks.is_empty() {
        return Document::line("The section has no open task.");
    }
    let row = |task: &IntakeItem| {
        let outcome = match task.outcome {
            IntakeOutcome::Ran => "ran",
            IntakeOutcome::WouldRun => "would run",
            IntakeOutcome::TakenBefore => "taken before",
            IntakeOutcome::Left => "left: over a cap",
            IntakeOutcome::Refused => "refused",
        };
        let run = task.run.iter().flat_map(|run| {
            [run.id.as_str().into(), Language::English.run_state(run), run_cost(Language::English, run).into()]
        });
        [Text::from(one_line(&task.title, 50)), outcome.into()].into_iter().chain(run).collect()
    };
    let mut table = Section::default();
    let mut refused = Section::new("Refused");
    table.table(&["task", "outcome", "run", "state", "cost"], tasks.iter().map(row));
    for problem in tasks.iter().flat_map(|task| &task.problem) {
        refused.item(Style::Warning.on(problem));
    }
    let mut question = Section::new("Needs you");
    for run in tasks.iter().filter(|task| task.asks_about_network()).flat_map(|task| &task.run) {
        for line in run.waiting.iter().flat_map(|wait| wait.question.lines()) {
            question.line(line);
        }
        question.line(format!("Run greenrail answer {} {NETWORK_QUESTION} yes, and then the intake again.", run.id));
    }
    Document::of([table, refused, question])
}
