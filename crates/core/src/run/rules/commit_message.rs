//! Commit messages: a short subject, the proof and trailers, never a prompt or a transcript.

use super::{checks, proof};
use crate::{
    proof::{Proof, ProofLevel},
    run::{
        state::{Run, Task},
        task_kind::Origin,
    },
    task_text,
};
use greenrail_types::{check::Check, defuse, ids::TaskId, text};

const SUBJECT_CHARS: usize = 72;

pub(super) fn of_task(run: &Run, task: &Task) -> String {
    let model = task.attempt.model.as_ref().map_or("none", |model| model.as_str());
    let subject = subject_of(run, task);
    format!("{subject}\n\nGreenrail-Run: {}\nGreenrail-Task: {}\nGreenrail-Model: {model}\n", run.id(), task.id())
}

/// The agent's summary, or else the best title that the user gave.
fn subject_of(run: &Run, task: &Task) -> String {
    let is_whole_goal = task.origin == Origin::Planner
        && run.tasks().changesets().filter(|task| task.origin == Origin::Planner).count() == 1;
    let titles = [
        task.attempt.result.as_ref().map(|result| &result.summary),
        is_whole_goal.then_some(&run.spec().graph.goal),
        task.spec.deliverable.as_ref(),
    ];
    let title = titles.into_iter().flatten().map(|title| subject_line(title)).find(|title| !title.is_empty());
    title.unwrap_or_else(|| task_text::default_title(task.id()))
}

/// For one commit that stands for all of `tasks`. `given` is the user's own message.
pub(super) fn of_squash(run: &Run, given: Option<&str>, tasks: &[TaskId]) -> String {
    let tasks = run.tasks().with_ids(tasks).filter(|task| task.commit.is_some());
    let text = match given.map(str::trim) {
        Some(given) if !given.is_empty() => given.to_owned(),
        _ => {
            let subjects: Vec<_> = tasks.clone().map(|task| format!("- {}", subject_of(run, task))).collect();
            format!("{}\n\n{}", subject_line(&run.spec().graph.goal), subjects.join("\n"))
        }
    };
    let trailers: String = tasks.clone().map(|task| format!("Greenrail-Task: {}\n", task.id())).collect();
    let is_checked = run.gate().has_passed() && tasks.clone().all(|task| checks::is_checked(run, &task.spec));
    let proof = proof_line(&proof::weakest(tasks), is_checked);
    format!("{text}\n\n{proof}\n\nGreenrail-Run: {}\n{trailers}", run.id())
}

pub(super) fn of_revert(run: &Run) -> String {
    format!("Revert \"{}\"\n\nGreenrail-Run: {}\n", subject_line(&run.spec().graph.goal), run.id())
}

/// A commit message can close an issue on a forge, and an agent or a ticket may have written the title.
fn subject_line(title: &str) -> String {
    defuse::without_closing(text::headline(title, SUBJECT_CHARS).trim_end_matches('.'))
}

fn proof_line(proof: &Proof, all_checks_pass: bool) -> String {
    match proof.level {
        ProofLevel::Tests => task_text::proven_by_tests(proof.tests.len()),
        ProofLevel::Check => task_text::PROVEN_BY_CHECK.into(),
        ProofLevel::Review => task_text::REVIEWED.into(),
        ProofLevel::None if all_checks_pass => task_text::ONLY_CHECKED.into(),
        ProofLevel::None => task_text::NOT_CHECKED.into(),
    }
}

/// Says what proves the task, in a paragraph before the trailers. A hook may have rewritten the message.
pub(super) fn add_proof(message: &mut String, run: &Run, task: &Task, all_checks_pass: bool) {
    if !proof::is_provable(task) {
        return;
    }
    let line = if task.proof.level == ProofLevel::None && proof::requires_proof(run) {
        task_text::LEFT_TO_REVIEW.into()
    } else {
        proof_line(&task.proof, all_checks_pass)
    };
    let is_trailer = |line: &str| line.split_once(": ").is_some_and(|(key, _)| !key.contains(' '));
    *message = match message.trim_end().rsplit_once("\n\n") {
        Some((text, trailers)) if trailers.lines().any(is_trailer) => format!("{text}\n\n{line}\n\n{trailers}\n"),
        _ => format!("{}\n\n{line}\n", message.trim_end()),
    };
}

/// Adds the trailer of a commit whose own tree passed these checks.
pub(super) fn add_checks(message: &mut String, checks: &[Check]) {
    if !checks.is_empty() {
        let names: Vec<_> = checks.iter().map(|check| text::headline(&check.name, 60)).collect();
        *message = format!("{}\nGreenrail-Checks: {}\n", message.trim_end(), names.join(", "));
    }
}
