//! What work with green checks still has to get past: the tamper guard, and then its judgments.
//!
//! Work that edits tests is checked a second time with those tests put back. If that is red, if tests have gone missing,
//! or if the worker found the change suspect by itself, a reviewer reads the patch.

use super::{
    checks::{self, CheckTarget, Verdict},
    judges, reviews,
    step::Step,
    test_edits::{self, may_edit_tests},
};
use crate::{
    brief::CommitRange,
    cause::{Failure, Warning},
    job::Restore,
    run::{
        state::{Run, Task},
        task_kind::{JudgeKind, Subject},
    },
    task_text,
};
use greenrail_types::{
    check::Check,
    ids::{Oid, TaskId},
    snapshot::{Suspicion, SuspicionReason},
};

/// Whether a judge or the tamper guard may have to read the task's patch.
pub(super) fn may_be_judged(run: &Run, task: &Task) -> bool {
    let work = task.attempt.work.as_ref();
    let touches_tests = work.is_some_and(|work| !work.suspicions.is_empty() || !work.edited_tests.is_empty());
    task.spec.judgment.is_some()
        || (touches_tests && !may_edit_tests(run, task))
        || (reviews::revises_finished_work(task) && run.tasks().visible().any(|task| task.spec.judgment.is_some()))
}

/// The tests that the task has edited, as they are in `from`. Work that is suspect already goes to a reviewer without that.
pub(super) fn to_put_back(run: &Run, task: &Task, from: &Oid) -> Option<Restore> {
    let work = task.attempt.work.as_ref()?;
    let is_due = !work.edited_tests.is_empty() && work.suspicions.is_empty() && !may_edit_tests(run, task);
    is_due.then(|| Restore { from: from.clone(), paths: work.edited_tests.clone() })
}

/// The tamper guard and then the judgment of one task of a car, which has passed the checks `at_stake` on `target`.
/// `lost` are the tests that no longer run there.
pub(super) fn judge_task(
    step: &mut Step,
    id: &TaskId,
    patch: CommitRange,
    key: &str,
    at_stake: &[Check],
    target: &CheckTarget,
    lost: &[Suspicion],
) -> Verdict {
    let run = step.run();
    let Some(task) = run.tasks().get(id).filter(|task| !lost.is_empty() || may_be_judged(run, task)) else {
        return Verdict::Green;
    };
    let judgment = task.spec.judgment.clone();
    let subject = Subject::Task(id.clone());
    if !may_edit_tests(run, task)
        && let Some(work) = &task.attempt.work
    {
        let mut suspicions = [&work.suspicions, lost].concat();
        // The reviewer of a merge sees it against the other side. Against ours, what it takes back would not show.
        let shown = CommitRange { from: task.merges().unwrap_or(&patch.from).clone(), to: patch.to.clone() };
        // That patch holds all of the run branch, so it changes whenever the branch does.
        let key_of_shown = if task.merges().is_some() { format!("{key}/{}", target.tree) } else { key.to_owned() };
        if lost.is_empty()
            && let Some(restore) = to_put_back(run, task, &patch.from)
        {
            let Some(found) = check_with_tests_put_back(step, restore, at_stake, target) else { return Verdict::Open };
            suspicions = found;
        }
        let verdict = review_suspicions(step, &subject, suspicions, shown, &key_of_shown);
        if !verdict.is_green() {
            return verdict;
        }
    }
    match judgment {
        Some(by) => judges::ask(step, &subject, JudgeKind::Task { criterion: by.criterion.clone() }, &by, patch, key),
        None => reviews::repeat_judgments(step, id, &patch.to, key),
    }
}

/// The tamper guard on the final tree: a later task may have broken what an earlier one stopped testing. `lost` are the
/// tests that no longer run in checks that did not gate a car. A partial landing passes no final gate, so its tasks are
/// looked at again.
pub(super) fn guard_final_gate(step: &mut Step, lost: Vec<Suspicion>) -> Verdict {
    let run = step.run();
    let tree = run.train().head_tree().clone();
    let last_whole_landing = run.delivery().landings().iter().rfind(|landing| !landing.partial);
    let guarded_upto = last_whole_landing.map_or(&run.spec().base, |landing| &landing.work.to);
    let tasks = run.train().tasks_between(guarded_upto, run.head()).to_vec();
    let gate = checks::gate_checks(run);
    let target = CheckTarget::new(run.head(), &tree);
    match suspicions_at_gate(step, &tasks, &gate, &target) {
        Some(found) => {
            review_suspicions(step, &Subject::Run, [found, lost].concat(), step.run().own_change(), tree.as_str())
        }
        None => Verdict::Open,
    }
}

/// The same for a partial landing, which calls no reviewer.
pub(super) fn guard_partial_landing(step: &mut Step, upto: &Oid, gate: &[Check], target: &CheckTarget) -> Verdict {
    let tasks = step.run().unlanded_tasks(upto).to_vec();
    match suspicions_at_gate(step, &tasks, gate, target) {
        Some(suspicions) if suspicions.is_empty() => Verdict::Green,
        Some(suspicions) => Verdict::Red(Failure::SuspectPart { suspicions }),
        None => Verdict::Open,
    }
}

/// The tests that are suspect, since the checks fail with them put back. `None` while a check has yet to end.
fn check_with_tests_put_back(
    step: &mut Step,
    restore: Restore,
    checks: &[Check],
    target: &CheckTarget,
) -> Option<Vec<Suspicion>> {
    let restored = target.with_restored(&restore);
    let hides_failure = |run: &Run| checks.iter().any(|check| checks::lists_new_failure(run, check, &restored));
    match checks::run_all(step, checks, &restored) {
        Verdict::Open => None,
        Verdict::Green if !hides_failure(step.run()) => Some(Vec::new()),
        Verdict::Green | Verdict::Red(_) => {
            let suspicion = |path| Suspicion { path, reason: SuspicionReason::RedWithTestsPutBack };
            Some(restore.paths.into_iter().map(suspicion).collect())
        }
    }
}

/// `None` while a check has yet to end.
fn suspicions_at_gate(
    step: &mut Step,
    tasks: &[TaskId],
    gate: &[Check],
    target: &CheckTarget,
) -> Option<Vec<Suspicion>> {
    let run = step.run();
    let guarded = run.tasks().with_ids(tasks).filter(|task| !may_edit_tests(run, task));
    let mut suspicions: Vec<_> = guarded.flat_map(|task| task.attempt.late_suspicions.clone()).collect();
    for restore in test_edits::to_put_back(run, tasks) {
        suspicions.extend(check_with_tests_put_back(step, restore, gate, target)?);
    }
    Some(suspicions)
}

fn review_suspicions(
    step: &mut Step,
    subject: &Subject,
    suspicions: Vec<Suspicion>,
    patch: CommitRange,
    key: &str,
) -> Verdict {
    if suspicions.is_empty() {
        return Verdict::Green;
    }
    let by = judges::by_reviewer(step.run(), task_text::TAMPER_CRITERION);
    match judges::ask(step, subject, JudgeKind::Tampering { suspicions: suspicions.clone() }, &by, patch, key) {
        Verdict::Green => {
            step.warn(Warning::SuspicionsPassed { task: subject.task().cloned(), suspicions });
            Verdict::Green
        }
        Verdict::Red(verdict) => Verdict::Red(Failure::Suspected { suspicions, verdict: Box::new(verdict) }),
        Verdict::Open => Verdict::Open,
    }
}
