//! The final gate, the tasks that fix it when it is red, and the approvals around it.

use super::{
    checks::{self, CheckTarget, Verdict},
    commit_message, guards, judges, machine_faults, old_failures, proof_reviews,
    step::Step,
    tamper_guard,
    test_lists::{self, Comparison},
};
use crate::{
    approval::{Approval, FrontEnd},
    brief::{CommitRange, Feedback},
    cause::{Failure, Refused},
    job::{AdvanceJob, Job, NewCommit},
    run::{
        event::Event,
        state::{Run, Task},
        task_kind::{JudgeKind, Origin, Subject},
    },
    task_text,
};
use greenrail_types::{
    check::Check,
    graph::{TaskKind, TaskSpec},
    ids::{Oid, RoleName, Tier},
};

/// Whether every task is done, and the gate has yet to give its verdict.
fn is_due(run: &Run) -> bool {
    run.gate().is_open() && !run.lifecycle().is_aborted() && run.tasks().all_required_done()
}

pub(super) fn run_final_gate(step: &mut Step) {
    let run = step.run();
    if !is_due(run) || run.approvals().is_missing(Approval::Plan) {
        return;
    }
    let patch = CommitRange { from: run.spec().base.clone(), to: run.head().clone() };
    let tree = run.train().head_tree().clone();
    let target = CheckTarget::new(run.head(), &tree);
    let gate = checks::gate_checks(run);
    let mut verdict = check_and_judge(step, patch, &tree);
    if verdict.is_green() {
        verdict = guard_tests(step, &gate, &target);
    }
    if verdict.is_green() {
        verdict = proof_reviews::settle_at_gate(step, &target);
    }
    match verdict {
        Verdict::Green => step.emit(Event::GatePassed),
        Verdict::Red(failure) => {
            if !machine_faults::holds_up_correction(step, &failure, &gate)
                && !old_failures::hold_up_correction(step, &failure, &gate, &target)
            {
                fix_or_fail(step, failure);
            }
        }
        Verdict::Open => {}
    }
}

fn guard_tests(step: &mut Step, gate: &[Check], target: &CheckTarget) -> Verdict {
    // A run that has changed nothing has lost no test.
    let compared = if target.tree == step.run().spec().base_tree { &[] } else { gate };
    match test_lists::compare(step, compared, target) {
        Comparison::Lost(lost) => tamper_guard::guard_final_gate(step, lost),
        Comparison::Red(failure) => Verdict::Red(failure),
        Comparison::Open => Verdict::Open,
    }
}

/// The gate's checks and then the final judgment, on the commit that `patch` ends at.
pub(super) fn check_and_judge(step: &mut Step, patch: CommitRange, tree: &Oid) -> Verdict {
    let verdict = checks::run_all(step, &checks::gate_checks(step.run()), &CheckTarget::new(&patch.to, tree));
    match step.run().spec().graph.final_judgment.clone() {
        Some(by) if verdict.is_green() => {
            let kind = JudgeKind::Final { criterion: by.criterion.clone() };
            judges::ask(step, &Subject::Run, kind, &by, patch, tree.as_str())
        }
        _ => verdict,
    }
}

/// Whether the last work on the run branch is the user's.
fn ends_with_own_work(run: &Run) -> bool {
    run.tasks().with_ids(run.train().merged_tasks()).next_back().is_some_and(Task::is_users_own)
}

/// No agent is called if the run changed nothing, if the user's own work is what is red, or if the judge has failed.
fn fix_or_fail(step: &mut Step, failure: Failure) {
    let run = step.run();
    let fixes = run.tasks().all().filter(|task| task.origin == Origin::Fix).count();
    let may_fix = fixes < run.config().limits.final_fixes as usize
        && !run.train().merged_tasks().is_empty()
        && !ends_with_own_work(run)
        && !judges::judge_has_failed(run, &Subject::Run, run.train().head_tree().as_str());
    if !may_fix {
        return step.emit(Event::GateFailed { failure });
    }
    let id = run.tasks().fresh_id("final-fix");
    let mut fix =
        TaskSpec::new(id.clone(), TaskKind::Changeset, RoleName::implementer(), Tier::frontier(), task_text::FINAL_FIX);
    fix.deliverable = Some(task_text::FINAL_FIX_TITLE.into());
    step.add_tasks(Origin::Fix, vec![fix]);
    step.emit(Event::FeedbackQueued { task: id, feedback: Feedback::Correction(failure) });
}

/// Has the gate run again, with nothing taken from its earlier run.
pub(super) fn reopen(step: &mut Step) {
    step.emit(Event::VerdictsForgotten { tree: Some(step.run().train().head_tree().clone()) });
    step.emit(Event::GateReopened);
}

/// Whether only the final gate stands between the user's own work and a verified run.
pub(super) fn own_work_awaits_gate(run: &Run) -> bool {
    is_due(run) && ends_with_own_work(run)
}

/// Nobody can approve commits that have yet to pass the gate.
pub(super) fn require_own_work_gated(run: &Run) -> Result<(), Refused> {
    if own_work_awaits_gate(run) { Err(Refused::OwnCommitsNotGated) } else { Ok(()) }
}

/// The approval that the run has come to, and waits for.
pub fn pending_approval(run: &Run) -> Option<Approval> {
    let approvals = run.approvals();
    if run.lifecycle().is_aborted() || run.delivery().last_delivery().is_some() || !run.tasks().is_planned() {
        return None;
    }
    if approvals.is_missing(Approval::Plan) {
        return Some(Approval::Plan);
    }
    if !run.gate().has_passed() || approvals.squash_message().is_some() || run.publishing().open().is_some() {
        return None;
    }
    if approvals.is_missing(Approval::Delivery) {
        return Some(Approval::Delivery);
    }
    (run.has_unlanded_commits() && approvals.is_missing(Approval::Publication)).then_some(Approval::Publication)
}

/// The approval that a command is about. `wanted` and `version`, where the command gives them, must be the run's.
pub(super) fn require_pending_approval(
    run: &Run,
    wanted: Option<Approval>,
    version: Option<u64>,
) -> Result<Approval, Refused> {
    require_own_work_gated(run)?;
    let pending = pending_approval(run).filter(|pending| wanted.is_none_or(|wanted| wanted == *pending));
    let pending = pending.ok_or(Refused::NoApprovalPending { wanted })?;
    guards::require_version(run, version)?;
    Ok(pending)
}

/// An approved delivery has the gate run again, and is then squashed into one commit with `message`.
pub(super) fn approve(
    step: &mut Step,
    wanted: Option<Approval>,
    version: Option<u64>,
    message: Option<String>,
    via: FrontEnd,
) -> Result<(), Refused> {
    let run = step.run();
    let approval = require_pending_approval(run, wanted, version)?;
    if approval == Approval::Publication {
        return Err(Refused::PublicationNeedsDestination);
    }
    let from = run.rewritable_from();
    let squashes = approval == Approval::Delivery && run.head() != from;
    let message = squashes
        .then(|| commit_message::of_squash(run, message.as_deref(), run.train().tasks_between(from, run.head())));
    guards::continue_run(step);
    step.emit(Event::Approved { approval, message, via: Some(via) });
    if squashes {
        reopen(step);
    }
    Ok(())
}

pub(super) fn squash_if_approved(step: &mut Step) {
    let run = step.run();
    let Some(message) = run.approvals().squash_message() else { return };
    if run.gate().has_passed() && !run.jobs().any_wanted(|job| matches!(job, Job::Advance(_))) {
        let parent = run.rewritable_from().clone();
        let squashed = run.tasks().with_ids(run.train().tasks_after(&parent));
        let merges = squashed.rev().find_map(Task::upstream).filter(|upstream| **upstream != parent).cloned();
        let commits = vec![NewCommit { tree: run.train().head_tree().clone(), message: message.to_owned(), merges }];
        step.start_job(Job::Advance(AdvanceJob { from: run.head().clone(), parent, commits }));
    }
}
