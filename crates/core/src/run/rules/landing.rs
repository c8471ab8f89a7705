//! Carries out a landing or an undo: stages the commit, checks its tree, and moves the user's branch.
//!
//! A tree that is red here starts no fix task. The run waits for the user instead.

use super::{
    checks::{self, CheckTarget, Verdict},
    commit_message, gate, left_out,
    step::Step,
    tamper_guard,
};
use crate::{
    approval::Approval,
    brief::CommitRange,
    cause::{CheckoutObstacle, LandingObstacle},
    job::{Companion, Intent, Job, LandJob, LandOutcome, StageJob, StageOutcome},
    run::{
        event::{Event, LandingKind},
        state::{Landing, LandingProgress, Run, Task},
    },
};
use greenrail_types::{check::Check, ids::Oid};

/// Whether nothing stands in the way of the landing's next job.
pub(super) fn may_proceed(run: &Run, landing: &Landing) -> bool {
    let approvals = run.approvals();
    let is_deliverable =
        run.gate().has_passed() && !approvals.is_missing(Approval::Delivery) && approvals.squash_message().is_none();
    landing.obstacle().is_none() && (is_deliverable || !landing.kind.is_whole())
}

pub(super) fn land(step: &mut Step) {
    let run = step.run();
    let Some(landing) = run.delivery().landing() else { return request_if_standing(step) };
    if !may_proceed(run, landing) || run.jobs().any_wanted(|job| matches!(job, Job::Stage(_) | Job::Land(_))) {
        return;
    }
    let carried_checks = checks_of_carried(landing);
    let Landing { branch, kind, message, companions, progress } = landing.clone();
    let LandingProgress::Staged { moves, tree, carried } = progress else {
        return match intent(run, &kind, message.as_deref()) {
            Some(intent) => step.start_job(Job::Stage(StageJob { branch, intent, companions })),
            None => step.emit(Event::LandingDropped),
        };
    };
    let mut verdict = check_staged_tree(step, &kind, &moves, &tree);
    if verdict.is_green() {
        verdict = checks::run_all(step, &carried_checks, &CheckTarget::new(&moves.to, &tree));
    }
    match verdict {
        Verdict::Green => step.start_job(Job::Land(LandJob { branch, from: moves.from, to: moves.to })),
        Verdict::Red(_) if !carried.is_empty() => halve_companions(step),
        Verdict::Red(failure) => {
            let run = step.run();
            let branch_has_moved = kind.is_whole() && moves.from != *run.delivery().unlanded_from();
            let needs_uncommitted_files = may_need_uncommitted_files(run, &kind);
            let obstacle = LandingObstacle::Red { branch, failure: Box::new(failure), needs_uncommitted_files };
            step.emit(Event::LandingObstructed { obstacle, upstream: branch_has_moved.then_some(moves.from) });
        }
        Verdict::Open => {}
    }
}

/// The companions whose work the staged commit holds.
fn carried_companions(landing: &Landing) -> impl Iterator<Item = &Companion> {
    landing.companions.iter().filter(|companion| landing.carried().iter().any(|carried| carried.run == companion.run))
}

fn checks_of_carried(landing: &Landing) -> Vec<Check> {
    Check::distinct(carried_companions(landing).flat_map(|companion| &companion.checks))
}

/// Tries again with the first half of the companions, and in the end with none. So only a run that is at fault waits.
fn halve_companions(step: &mut Step) {
    let Some(landing) = step.run().delivery().landing() else { return };
    request_again(step, carried_companions(landing).take(landing.carried().len() / 2).cloned().collect());
}

/// A landing that was cut short goes on alone, since its companions may have changed meanwhile.
pub(super) fn leave_companions(step: &mut Step) {
    if step.run().delivery().landing().is_some_and(|landing| !landing.companions.is_empty()) {
        restart(step);
    }
}

/// A request with no message and no companions.
pub(super) fn plain_request(branch: &str, kind: LandingKind) -> Event {
    Event::LandingRequested { branch: branch.to_owned(), kind, message: None, companions: Vec::new() }
}

/// `run --land` lands whatever the run verifies.
fn request_if_standing(step: &mut Step) {
    let run = step.run();
    let is_due = run.delivery().lands_when_verified()
        && run.gate().has_passed()
        && !run.lifecycle().is_aborted()
        && run.has_unlanded_commits();
    if is_due && let Some(branch) = run.delivery().target() {
        step.emit(plain_request(branch, LandingKind::Whole { squash: false }));
    }
}

/// `None` for an undo with no landing left to take back.
pub(super) fn intent(run: &Run, kind: &LandingKind, given: Option<&str>) -> Option<Intent> {
    let delivery = run.delivery();
    let (upto, squash) = match kind {
        LandingKind::Undo => {
            let landed = delivery.landings().last()?.moved.clone();
            return Some(Intent::Undo { landed, message: commit_message::of_revert(run) });
        }
        LandingKind::Partial { upto, squash } => (upto, *squash),
        LandingKind::Whole { squash } => (run.head(), *squash),
    };
    let tasks = run.unlanded_tasks(upto);
    let message = || commit_message::of_squash(run, given, tasks);
    // Commits from before a merge of the user's branch cannot be replayed one by one, since they are what conflicted.
    // Nor can commits that the branch has already had, and has reverted.
    let has_merged_target = run.tasks().with_ids(tasks).any(|task| task.merges_target().is_some());
    let must_squash = squash || has_merged_target || delivery.was_reverted();
    // Only git can tell whether the user's own commits can be replayed.
    let has_own_work = run.tasks().with_ids(run.train().merged_tasks()).any(Task::is_users_own);
    Some(Intent::Deliver {
        work: CommitRange { from: delivery.unlanded_from().clone(), to: upto.clone() },
        squash: must_squash.then(message),
        fallback: (has_own_work && !must_squash).then(message),
    })
}

/// The base of a run with `--include-dirty` holds changes that do not land. So its first landing can be red, or conflict,
/// even on a branch that has not moved.
fn may_need_uncommitted_files(run: &Run, kind: &LandingKind) -> bool {
    run.spec().options.dirty_base && *kind != LandingKind::Undo && *run.delivery().unlanded_from() == run.spec().base
}

fn check_staged_tree(step: &mut Step, kind: &LandingKind, moves: &CommitRange, tree: &Oid) -> Verdict {
    let run = step.run();
    let target = CheckTarget::new(&moves.to, tree);
    match kind {
        LandingKind::Whole { .. } => gate::check_and_judge(step, moves.clone(), tree),
        LandingKind::Partial { upto, .. } => {
            let checks = checks::checks_after(run, run.train().position(upto).unwrap_or_default(), &[]);
            match checks::run_all(step, &checks, &target) {
                Verdict::Green => tamper_guard::guard_partial_landing(step, upto, &checks, &target),
                verdict => verdict,
            }
        }
        // Going back to where the branch was asks nothing of that tree, which may well have been red.
        LandingKind::Undo
            if run
                .delivery()
                .landings()
                .last()
                .is_some_and(|last| last.moved.from == moves.to && !last.was_carried) =>
        {
            Verdict::Green
        }
        LandingKind::Undo => checks::run_all(step, &Check::distinct(left_out::remaining(run)), &target),
    }
}

pub(super) fn end_stage(step: &mut Step, outcome: &StageOutcome) {
    let run = step.run();
    let Some(Landing { branch, kind, .. }) = run.delivery().landing() else { return };
    match outcome {
        StageOutcome::Staged { .. } => {}
        StageOutcome::Conflict { tip, paths } => {
            let obstacle = LandingObstacle::Conflict {
                branch: branch.clone(),
                paths: paths.clone(),
                rebase_from: kind.is_whole().then(|| run.delivery().unlanded_from().clone()),
                needs_uncommitted_files: may_need_uncommitted_files(run, kind),
            };
            step.emit(Event::LandingObstructed { obstacle, upstream: kind.is_whole().then(|| tip.clone()) });
        }
        StageOutcome::Obstructed { obstacle } => {
            step.emit(Event::LandingObstructed { obstacle: obstacle.clone(), upstream: None });
        }
    }
}

pub(super) fn end_land(step: &mut Step, outcome: &LandOutcome) {
    let Some(landing) = step.run().delivery().landing() else { return };
    match outcome {
        LandOutcome::Landed if landing.kind == LandingKind::Undo => step.emit(Event::Undone),
        LandOutcome::Landed => step.emit(Event::Landed),
        // The landing is staged again, on the branch as it is now.
        LandOutcome::BranchMoved => {}
        LandOutcome::Obstructed {
            obstacle: LandingObstacle::Checkout { obstacle: CheckoutObstacle::LocalFiles { .. } },
        } if !landing.carried().is_empty() => {
            halve_companions(step);
        }
        LandOutcome::Obstructed { obstacle } => {
            step.emit(Event::LandingObstructed { obstacle: obstacle.clone(), upstream: None });
        }
    }
}

/// Stages the landing again, if there is one.
pub(super) fn restart(step: &mut Step) {
    request_again(step, Vec::new());
}

/// The user's branch may have moved already, and only the staged landing can record that.
fn is_past_recall(run: &Run) -> bool {
    run.jobs().any_open(|job| matches!(job, Job::Land(_)))
}

fn request_again(step: &mut Step, companions: Vec<Companion>) {
    if is_past_recall(step.run()) {
        return;
    }
    let Some(Landing { branch, kind, message, .. }) = step.run().delivery().landing().cloned() else { return };
    step.stop_jobs(|job| matches!(job, Job::Stage(_)));
    step.emit(Event::LandingRequested { branch, kind, message, companions });
}

/// A landing is of the work as it was when the user asked, so new work ends it.
pub(super) fn withdraw(step: &mut Step) {
    let delivery = step.run().delivery();
    if delivery.landing().is_none() || is_past_recall(step.run()) {
        return;
    }
    // `run --land` asked for whatever the run would verify, so it outlasts the landing of one version.
    let lands_when_verified = delivery.lands_when_verified() && delivery.has_whole_landing();
    step.stop_jobs(|job| matches!(job, Job::Stage(_)));
    step.emit(Event::LandingWithdrawn { lands_when_verified });
}

/// The same for new work that no command started: a gate that runs again under a landing, and is red or adds a fix.
pub(super) fn withdraw_if_outdated(step: &mut Step) {
    let run = step.run();
    if run.delivery().has_whole_landing() && (!run.tasks().all_required_done() || run.gate().failure().is_some()) {
        withdraw(step);
    }
}
