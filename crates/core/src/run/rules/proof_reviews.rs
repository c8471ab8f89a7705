//! What becomes of work that nothing proves: it goes back once for a test, and then one review decides.

use super::{
    checks::{self, CheckTarget, Verdict},
    judges, proof,
    step::Step,
};
use crate::{
    brief::{CommitRange, Feedback},
    cause::Failure,
    proof::{Proof, ProofLevel},
    run::{
        event::Event,
        state::{Phase, Run, Task},
        task_kind::{JudgeKind, Origin, Subject},
    },
    task_text,
};
use greenrail_types::{check::Check, ids::TaskId, snapshot::Touches};
use std::collections::HashSet;

/// Whether an unproven task is asked for a test. `can_read_tests` is whether any of its checks lists tests.
pub(super) fn goes_back_for_test(run: &Run, task: &Task, can_read_tests: bool) -> bool {
    let Some(work) = &task.attempt.work else { return false };
    let may_help = match work.touches {
        Touches::OnlyDocuments => false,
        Touches::NoTests => can_read_tests || run.spec().options.has_test_files,
        // A further test could not be read either.
        Touches::Tests => can_read_tests,
    };
    // A fix and a rework answer to the gate or to the review that asked for them.
    let has_own_goal = !matches!(task.origin, Origin::Fix | Origin::Rework) && !task.attempt.by_hand;
    proof::requires_proof(run)
        && may_help
        && has_own_goal
        && task.counts.unproven == 0
        && task.counts.prompts < run.config().limits.prompts
        && task.attempt.no_test_reason().is_none()
}

/// The tasks on the run branch that nothing has proven or reviewed, each with its place there, counted from 1.
fn unproven(run: &Run) -> impl Iterator<Item = (usize, &Task)> {
    let merged = (1..).zip(run.tasks().with_ids(run.train().merged_tasks()));
    merged.filter(|(_, task)| proof::is_provable(task) && task.proof.level == ProofLevel::None)
}

/// Whether the money for the review has to be kept from other calls.
pub(super) fn may_be_needed(run: &Run) -> bool {
    proof::requires_proof(run)
        && (!run.tasks().is_planned() || run.tasks().has_unsettled_changesets() || unproven(run).next().is_some())
}

/// Whether this unproven task is all that the review will have to read. It is then reviewed before it reaches the run
/// branch, so that a refusal goes back to its own agent.
pub(super) fn is_reviewed_alone(run: &Run, task: &Task) -> bool {
    proof::requires_proof(run)
        && task.is_required()
        && run.tasks().required_unfinished_changesets() == 1
        && run.spec().graph.final_judgment.is_none()
        && !run.tasks().visible().any(|task| task.is_review && !task.phase.is_skipped())
        && unproven(run).next().is_none()
}

pub(super) fn review(step: &mut Step, subject: &Subject, tasks: Vec<TaskId>, patch: CommitRange, key: &str) -> Verdict {
    let by = judges::by_reviewer(step.run(), task_text::PROOF_CRITERION);
    judges::ask(step, subject, JudgeKind::Proof { tasks }, &by, patch, key)
}

/// Settles the proof of each task that had none when it reached the run branch. The gate's checks may prove it, or a
/// review that the run has had may cover it. If proof is required, the rest is reviewed now.
pub(super) fn settle_at_gate(step: &mut Step, target: &CheckTarget) -> Verdict {
    let run = step.run();
    let open: Vec<_> = unproven(run).map(|(place, task)| (place, task.id().clone())).collect();
    if open.is_empty() {
        return Verdict::Green;
    }
    let reviews = run.tasks().visible().filter(|task| task.is_review && task.phase == Phase::Done);
    let reviewed: HashSet<_> = run.tasks().ancestors(reviews).into_iter().cloned().collect();
    let of_whole_run = checks_of_whole_run(run);
    let mut to_review = Vec::new();
    for (place, id) in open {
        let can_be_tested = step.run().tasks().get(&id).is_some_and(proof::can_be_tested);
        let of_task = if can_be_tested { &of_whole_run[..] } else { &[] };
        let Some(mut checks) = proof::checks_that_prove(step, of_task, &target.tree, place) else {
            return Verdict::Open;
        };
        let run = step.run();
        checks.extend(run.tasks().get(&id).and_then(check_that_was_fixed));
        if !checks.is_empty() {
            settle(step, &id, ProofLevel::Check, checks);
        } else if reviewed.contains(&id) || run.spec().graph.final_judgment.is_some() {
            settle(step, &id, ProofLevel::Review, Vec::new());
        } else if proof::requires_proof(run) {
            to_review.push(id);
        }
    }
    if to_review.is_empty() {
        return Verdict::Green;
    }
    let verdict = review(step, &Subject::Run, to_review.clone(), step.run().own_change(), target.tree.as_str());
    if verdict.is_green() {
        for id in &to_review {
            settle(step, id, ProofLevel::Review, Vec::new());
        }
    }
    verdict
}

/// The gate's checks that speak for every task. A repository's final check is slow, and is tried on the base only where
/// that may save a review.
fn checks_of_whole_run(run: &Run) -> Vec<Check> {
    let is_wanted = |check: &Check| {
        run.spec().graph.final_checks.contains(check)
            || (run.config().checks.contains(check) && (!check.final_only || proof::requires_proof(run)))
    };
    checks::gate_checks(run).into_iter().filter(is_wanted).collect()
}

/// For a fix of the final gate, the check that was red until it came.
fn check_that_was_fixed(task: &Task) -> Option<String> {
    match task.feedback.all().first() {
        Some(Feedback::Correction(Failure::Check { check })) if task.origin == Origin::Fix => Some(check.name.clone()),
        _ => None,
    }
}

fn settle(step: &mut Step, id: &TaskId, level: ProofLevel, checks: Vec<String>) {
    let Some(task) = step.run().tasks().get(id) else { return };
    step.emit(Event::ProofSettled { task: id.clone(), proof: Proof { level, checks, ..task.proof.clone() } });
}
