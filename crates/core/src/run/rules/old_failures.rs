//! Keeps the run from paying for a correction of tests that failed before any change, until a person has said that
//! they belong to the goal.

use super::{
    checks::{self, CheckTarget, Verdict},
    known_failures, proof,
    step::Step,
    suite_questions,
};
use crate::{
    cause::{CheckEnd, Failure, SuiteQuestion},
    proof::ProofLevel,
    run::state::{Run, Task},
};
use greenrail_types::{check::Check, snapshot::Touches};

/// Says whether the correction for a red check has to wait: for the base's result, for the work's own proof, or for an
/// answer. `checks` are those that run on `target`, and `failure` is of one of them.
pub(super) fn hold_up_correction(step: &mut Step, failure: &Failure, checks: &[Check], target: &CheckTarget) -> bool {
    let run = step.run();
    let Failure::Check { check: report } = failure else { return false };
    let Some(check) = checks.iter().find(|check| report.is_of(check) && is_regression_suite(run, check, target)) else {
        return false;
    };
    let Some(now) = run.suites().seen(&target.tree, check).filter(|seen| seen.end == CheckEnd::Failed) else {
        return false;
    };
    let excused = known_failures::excused(run, &check.key());
    let red: Vec<_> = now.red().iter().filter(|test| !excused.contains(test)).cloned().collect();
    if red.is_empty() || red.iter().any(|test| run.suite_questions().is_in_goal(test).is_some()) {
        return false;
    }
    let base = CheckTarget::base(run);
    if let Verdict::Open = checks::run_until_settled(step, check, &base, step.run().config().limits.flake_reruns) {
        return true;
    }
    let old: Vec<_> = step.run().suites().old_failures(&check.key()).collect();
    if !red.iter().all(|test| old.binary_search(&test).is_ok()) {
        return false;
    }
    // Work with nothing else to show for itself was probably meant to fix these very tests.
    let mut stands_by_itself = step.run().tasks().with_ids(step.run().train().merged_tasks()).any(has_own_merit);
    for id in &target.tasks {
        let Some(found) = proof::search(step, id, checks, &target.tree) else { return true };
        stands_by_itself |= !found.tests.is_empty() || step.run().tasks().get(id).is_some_and(has_own_merit);
    }
    if stands_by_itself {
        suite_questions::ask(step, SuiteQuestion::OldFailures { tests: red });
    }
    stands_by_itself
}

/// A check that the user's graph names says what the work has to make pass, so there is nothing to ask.
fn is_regression_suite(run: &Run, check: &Check, target: &CheckTarget) -> bool {
    let own = run.tasks().with_ids(&target.tasks).flat_map(|task| &task.spec.checks);
    run.config().checks.contains(check) && !own.chain(&run.spec().graph.final_checks).any(|it| it.key() == check.key())
}

fn has_own_merit(task: &Task) -> bool {
    task.proof.level > ProofLevel::None
        || !task.spec.checks.is_empty()
        || task.attempt.no_test_reason().is_some()
        || task.attempt.work.as_ref().is_some_and(|work| work.touches == Touches::OnlyDocuments)
}
