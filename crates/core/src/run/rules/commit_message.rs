//! Commit messages: the agent's subject and body, the proof and trailers, never a prompt or a transcript.

use super::{checks, proof};
use crate::{
    proof::{Proof, ProofLevel},
    run::{
        state::{Run, Task},
        task_kind::Origin,
    },
    task_text,
};
use greenrail_input::summary::CommitText;
use greenrail_types::{check::Check, ids::TaskId, text};

pub(super) fn of_task(run: &Run, task: &Task) -> String {
    let model = task.attempt.model.as_ref().map_or("none", |model| model.as_str());
    let trailers = format!("Greenrail-Task: {}\nGreenrail-Model: {model}\n", task.id());
    with_trailers(run, &text_of(run, task).message(), None, &trailers)
}

/// The message that the agent proposed, or else its summary, or else the best title that the user gave.
pub fn text_of(run: &Run, task: &Task) -> CommitText {
    let is_whole_goal = task.origin == Origin::Planner
        && run.tasks().changesets().filter(|task| task.origin == Origin::Planner).count() == 1;
    let proposed = task.attempt.proposed_message.as_deref().map(CommitText::of);
    let titles = [is_whole_goal.then_some(&run.spec().graph.goal), task.spec.deliverable.as_ref()];
    let texts = proposed.into_iter().chain(task.attempt.summary().map(CommitText::of_summary));
    let mut texts = texts.chain(titles.into_iter().flatten().map(|title| subject_alone(title)));
    texts.find(|text| !text.subject.is_empty()).unwrap_or_else(|| subject_alone(&task_text::default_title(task.id())))
}

fn subject_alone(title: &str) -> CommitText {
    CommitText { body: String::new(), ..CommitText::of(title) }
}

/// The text of one commit for all of `tasks`. A single task keeps its own.
pub(super) fn text_of_squash(run: &Run, tasks: &[TaskId]) -> String {
    let tasks: Vec<_> = run.tasks().with_ids(tasks).filter(|task| task.commit.is_some()).collect();
    if let [task] = tasks[..] {
        return text_of(run, task).message();
    }
    let subjects: Vec<_> = tasks.iter().map(|task| format!("- {}", text_of(run, task).subject)).collect();
    CommitText { body: subjects.join("\n"), ..CommitText::of(&run.spec().graph.goal) }.message()
}

/// For one commit that stands for all of `tasks`. `given` is the user's own message.
pub(super) fn of_squash(run: &Run, given: Option<&str>, tasks: &[TaskId]) -> String {
    let given = given.map(str::trim).filter(|given| !given.is_empty());
    let text = given.map_or_else(|| text_of_squash(run, tasks), str::to_owned);
    let tasks = run.tasks().with_ids(tasks).filter(|task| task.commit.is_some());
    let trailers: String = tasks.clone().map(|task| format!("Greenrail-Task: {}\n", task.id())).collect();
    let is_checked = run.gate().has_passed() && tasks.clone().all(|task| checks::is_checked(run, &task.spec));
    with_trailers(run, &text, Some(&proof_line(&proof::weakest(tasks), is_checked)), &trailers)
}

pub(super) fn of_revert(run: &Run) -> String {
    with_trailers(run, &format!("Revert \"{}\"", CommitText::of(&run.spec().graph.goal).subject), None, "")
}

/// Git reads trailers only in the last paragraph, so any that the text ends with are moved there.
fn with_trailers(run: &Run, text: &str, proof: Option<&str>, trailers: &str) -> String {
    let (prose, own) = match text.rsplit_once("\n\n") {
        Some((prose, last)) if last.lines().all(is_trailer) => (prose, format!("{last}\n")),
        _ => (text, String::new()),
    };
    let proof = proof.map(|line| format!("{line}\n\n")).unwrap_or_default();
    let signer = if run.config().run.sign_off { run.spec().options.signer.as_ref() } else { None };
    let sign_off = signer.map(|signer| format!("Signed-off-by: {signer}\n")).filter(|line| !own.contains(line));
    format!("{prose}\n\n{proof}{own}Greenrail-Run: {}\n{trailers}{}", run.id(), sign_off.unwrap_or_default())
}

fn is_trailer(line: &str) -> bool {
    line.split_once(": ").is_some_and(|(key, _)| !key.contains(' '))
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
