//! The pages that list things across runs: the runs themselves, their open questions, and remembered answers.

use super::{Language::English, one_line, options, run_cost};
use crate::{
    document::{Document, Section, Style},
    pages::words::Words,
};
use greenrail_engine::{OpenDecision, RememberedAnswer, Unreadable};
use greenrail_types::text;
use greenrail_view::{RunState, RunView, WaitView};

/// Whether a list of runs says which repository each belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RepositoryColumn {
    Shown,
    Hidden,
}

pub(crate) fn runs(runs: &[RunView], repository_column: RepositoryColumn) -> Document {
    if runs.is_empty() {
        return Document::line("No runs yet. Start one with greenrail run \"GOAL\".");
    }
    let row = |run: &RunView| {
        let done = run.tasks_done();
        let is_asking = run.state == RunState::Running && run.waiting.iter().any(|wait| wait.until.is_none());
        let state = English.run_state(run);
        let is_known = run.state != RunState::Unreadable;
        let [proof, size, warnings] = super::several::merits(run);
        vec![
            run.id.as_str().into(),
            if is_asking { Style::Warning.on(format!("{}, needs you", state.text)) } else { state },
            if is_known { format!("{done}/{}", run.tasks.len()) } else { "?".into() }.into(),
            proof,
            size,
            warnings,
            if is_known { run_cost(English, run) } else { "?".into() }.into(),
            Style::Faint.on(&run.started),
            if repository_column == RepositoryColumn::Shown { &run.repository } else { "" }.into(),
            one_line(&run.goal, 50).into(),
        ]
    };
    let mut section = Section::default();
    let head = ["run", "state", "tasks", "proof", "size", "warnings", "cost", "started", "repository", "goal"];
    section.table(&head, runs.iter().map(row));
    let mut causes = Section::default();
    for run in runs.iter().filter(|run| run.state == RunState::Unreadable) {
        causes.line(Style::Warning.on(run.warnings.concat()));
    }
    Document::of([section, causes])
}

pub(crate) fn unreadable_runs(runs: &[Unreadable]) -> Document {
    let mut section = Section::default();
    for run in runs {
        section.line(Style::Warning.on(format!("Left out as unreadable: {}", run.reason)));
    }
    Document::of([section])
}

pub(crate) fn decisions(open: &[OpenDecision]) -> Document {
    if open.is_empty() {
        return Document::line("No question is open.");
    }
    Document::of(open.iter().map(|OpenDecision { run, wait }| {
        let mut section = question_section(format!("{run}, {}", wait.id), wait, |_| "*".into());
        section.command(format!("greenrail answer {run} {} \"TEXT\"", wait.id));
        section
    }))
}

/// A question for a prompt in the terminal, with a number for each option.
pub(crate) fn question(wait: &WaitView) -> Document {
    Document::of([question_section(format!("Question {}", wait.id), wait, |index| format!("{})", index + 1))])
}

/// If the user typed the number of an option from [`question`], returns that option. Otherwise returns what they typed.
pub(crate) fn resolve_answer(wait: &WaitView, typed: &str) -> String {
    let chosen = typed.trim().parse::<usize>().ok().and_then(|number| wait.options.get(number.checked_sub(1)?));
    chosen.map_or(typed, String::as_str).to_owned()
}

fn question_section(title: String, wait: &WaitView, mark: impl Fn(usize) -> String) -> Section {
    let asker = if wait.is_from_greenrail { "greenrail".to_owned() } else { text::list(&wait.tasks) };
    let mut section = Section::new(format!("{title}, from {asker}"));
    for line in text::head(wait.question.trim(), 4000).lines() {
        section.line(line);
    }
    options(&mut section, English, wait, mark);
    section
}

pub(crate) fn memories(answers: &[RememberedAnswer]) -> Document {
    if answers.is_empty() {
        return Document::line("No answer is remembered.");
    }
    Document::of(answers.iter().map(|answer| {
        let mut section = Section::new(format!("{}: {}", answer.id, one_line(&answer.question, 200)));
        section.line(one_line(&answer.answer, 1000));
        let place = answer.applies_to.as_ref().map(|place| format!(" {place}")).unwrap_or_default();
        let ends = if answer.expired { "expired" } else { "expires" };
        let ends = answer.expires.as_ref().map(|moment| format!(", {ends} {moment}")).unwrap_or_default();
        section.line(Style::Faint.on(format!("{}{place}, key {}{ends}", answer.scope, answer.key)));
        section
    }))
}
