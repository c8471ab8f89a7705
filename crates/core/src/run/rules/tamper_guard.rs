//! What work with green checks still has to get past: the tamper guard, and then its judgments.
//!
//! Work that edits tests is checked a second time with those tests put back. If that is red, or if the worker found the
//! change suspect by itself, a reviewer reads the patch.

use super::{
    checks::{self, CheckTarget, Verdict},
    judges, reviews, routing,
    step::Step,
};
use crate::{
    brief::{CommitRange, PASS},
    cause::{Failure, Warning},
    job::Restore,
    run::{
        state::{Run, Task},
        task_kind::{InternalTaskKind, JudgeKind, Subject},
    },
    task_text,
};
use greenrail_types::{
    check::{Check, CheckKey},
    graph::Judgment,
    ids::{JobId, Oid, RoleName, TaskId},
    snapshot::{Suspicion, SuspicionReason},
};
use indexmap::IndexMap;
use std::collections::HashMap;

pub fn may_edit_tests(run: &Run, task: &Task) -> bool {
    run.spec().options.may_edit_tests || task.spec.may_edit_tests || task.is_users_own()
}

/// Whether a judge or the tamper guard may have to read the task's patch.
pub(super) fn may_be_judged(run: &Run, task: &Task) -> bool {
    let work = task.attempt.work.as_ref();
    let touches_tests = work.is_some_and(|work| !work.suspicions.is_empty() || !work.edited_tests.is_empty());
    task.spec.judgment.is_some()
        || (touches_tests && !may_edit_tests(run, task))
        || (reviews::revises_finished_work(task) && run.tasks().visible().any(|task| task.spec.judgment.is_some()))
}

/// The tamper guard and then the judgment of one task of a car, which has passed the checks `at_stake` on `target`.
pub(super) fn judge_task(
    step: &mut Step,
    id: &TaskId,
    patch: CommitRange,
    key: &str,
    at_stake: &[Check],
    target: &CheckTarget,
) -> Verdict {
    let run = step.run();
    let Some(task) = run.tasks().get(id).filter(|task| may_be_judged(run, task)) else { return Verdict::Green };
    let judgment = task.spec.judgment.clone();
    let subject = Subject::Task(id.clone());
    if !may_edit_tests(run, task)
        && let Some(work) = &task.attempt.work
    {
        let restore = Restore { from: patch.from.clone(), paths: work.edited_tests.clone() };
        let mut suspicions = work.suspicions.clone();
        // The reviewer of a merge sees it against the other side. Against ours, what it takes back would not show.
        let shown = CommitRange { from: task.merges().unwrap_or(&patch.from).clone(), to: patch.to.clone() };
        if suspicions.is_empty() && !restore.paths.is_empty() {
            let Some(found) = check_with_tests_put_back(step, restore, at_stake, target) else { return Verdict::Open };
            suspicions = found;
        }
        let verdict = review_suspicions(step, &subject, suspicions, shown, key);
        if !verdict.is_green() {
            return verdict;
        }
    }
    match judgment {
        Some(by) => judges::ask(step, &subject, JudgeKind::Task { criterion: by.criterion.clone() }, &by, patch, key),
        None => reviews::repeat_judgments(step, id, &patch.to, key),
    }
}

/// The tamper guard for the checks that did not gate a task's car: final ones, those that were red or did not apply to
/// it, and those that came later. A partial landing passes no final gate, so its tasks are looked at again.
pub(super) fn guard_final_gate(step: &mut Step) -> Verdict {
    let run = step.run();
    let tree = run.train().head_tree().clone();
    let last_whole_landing = run.delivery().landings().iter().rfind(|landing| !landing.partial);
    let guarded_upto = last_whole_landing.map_or(&run.spec().base, |landing| &landing.work.to);
    let tasks = run.train().tasks_between(guarded_upto, run.head()).to_vec();
    let gate = checks::gate_checks(run);
    let target = CheckTarget::new(run.head(), &tree);
    match suspicions_at_gate(step, &tasks, &gate, &target) {
        Some(found) => review_suspicions(step, &Subject::Run, found, step.run().own_change(), tree.as_str()),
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
    match checks::run_all(step, checks, &target.with_restored(&restore)) {
        Verdict::Open => None,
        Verdict::Green => Some(Vec::new()),
        Verdict::Red(_) => {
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
    let guarded: Vec<_> = run.tasks().with_ids(tasks).filter(|task| !may_edit_tests(run, task)).collect();
    let mut suspicions: Vec<_> = guarded.iter().flat_map(|task| task.attempt.late_suspicions.clone()).collect();
    for (restore, checks) in rounds_at_gate(run, &guarded, gate) {
        suspicions.extend(check_with_tests_put_back(step, restore, &checks, target)?);
    }
    Some(suspicions)
}

/// What a gate has to put back of these tasks' edits, and which of its checks to run then. Tasks that started from the
/// same commit share a round.
fn rounds_at_gate(run: &Run, tasks: &[&Task], gate: &[Check]) -> Vec<(Restore, Vec<Check>)> {
    let mut proofs = proofs_of_edits(run);
    let mut rounds: IndexMap<&Oid, (Vec<String>, Vec<Check>)> = IndexMap::new();
    for task in tasks {
        let Some(work) = task.attempt.work.as_ref().filter(|work| !work.edited_tests.is_empty()) else { continue };
        let proof = proofs.remove(task.id()).unwrap_or_default();
        let unproven: Vec<_> = gate.iter().filter(|check| !proof.passed.contains(&check.key())).collect();
        if !proof.is_reviewed && !unproven.is_empty() {
            let (paths, checks) = rounds.entry(&work.base).or_default();
            paths.extend(work.edited_tests.iter().cloned());
            *checks = Check::distinct(checks.iter().chain(unproven));
        }
    }
    rounds.into_iter().map(|(from, (paths, checks))| (Restore { from: from.clone(), paths }, checks)).collect()
}

/// What shows that one task's edits to tests are harmless.
#[derive(Default)]
struct ProofOfEdits {
    last_call: Option<JobId>,
    is_reviewed: bool,
    /// The checks that passed with the edits put back.
    passed: Vec<CheckKey>,
}

/// Only what came after a task's last call counts, since that call may have changed the edits.
fn proofs_of_edits(run: &Run) -> HashMap<&TaskId, ProofOfEdits> {
    let mut proofs: HashMap<_, ProofOfEdits> = HashMap::new();
    for (id, call) in run.ledger().calls() {
        proofs.insert(&call.task, ProofOfEdits { last_call: Some(id), ..ProofOfEdits::default() });
        if let Some(caller) = run.tasks().get(&call.task)
            && let Some(InternalTaskKind::Judge { kind, subject: Subject::Task(subject), .. }) = &caller.internal
            && matches!(kind, JudgeKind::Tampering { .. })
            && caller.output.as_deref() == Some(PASS)
        {
            proofs.entry(subject).or_default().is_reviewed = true;
        }
    }
    for check in run.checks().runs().iter().filter(|check| check.outcome.passed()) {
        let Some(restore) = &check.job.restore else { continue };
        for task in run.tasks().with_ids(&check.job.tasks) {
            let edits_those = task.attempt.work.as_ref().is_some_and(|work| work.edited_tests == restore.paths);
            let proof = proofs.entry(task.id()).or_default();
            if edits_those && Some(check.id) > proof.last_call {
                proof.passed.push(check.job.check.key());
            }
        }
    }
    proofs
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
    let role = RoleName::reviewer();
    let by = Judgment {
        tier: routing::tier_of_role(step.run(), &role),
        role,
        criterion: task_text::TAMPER_CRITERION.into(),
    };
    match judges::ask(step, subject, JudgeKind::Tampering { suspicions: suspicions.clone() }, &by, patch, key) {
        Verdict::Green => {
            step.warn(Warning::SuspicionsPassed { task: subject.task().cloned(), suspicions });
            Verdict::Green
        }
        Verdict::Red(verdict) => Verdict::Red(Failure::Suspected { suspicions, verdict: Box::new(verdict) }),
        Verdict::Open => Verdict::Open,
    }
}
