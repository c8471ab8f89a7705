//! Whether a run may land or be undone, and how much of it.

use super::{commit_message, gate, guards, landing, step::Step};
use crate::{
    approval::Approval,
    cause::Refused,
    run::{
        command::LandRequest,
        event::{Event, LandingKind, Status},
        state::{Phase, Run},
    },
};
use greenrail_types::ids::Oid;

pub(super) fn request_landing(step: &mut Step, mut flags: LandRequest) -> Result<(), Refused> {
    if flags.message.as_ref().is_some_and(|message| message.trim().is_empty()) {
        return Err(Refused::EmptyMessage);
    }
    flags.squash |= flags.message.is_some();
    let run = step.run();
    // The same command again completes a landing that was interrupted.
    if run.status() == Status::Running
        && let Some(landing) = run.delivery().landing()
        && let LandingKind::Whole { squash } | LandingKind::Partial { squash, .. } = landing.kind
    {
        let has_other_message = flags.message.is_some() && flags.message != landing.message;
        if flags.onto.is_some_and(|onto| onto != landing.branch) || (flags.squash && !squash) || has_other_message {
            return Err(Refused::LandingHasOtherFlags { branch: landing.branch.clone() });
        }
        if flags.companions != landing.companions {
            landing::leave_companions(step);
        }
        guards::continue_run(step);
        return Ok(());
    }
    guards::require_idle_run(run)?;
    if flags.onto == Some(run.id().branch()) {
        return Err(Refused::TargetIsRunBranch);
    }
    let all_has_landed =
        !run.has_unlanded_commits() && (run.gate().has_passed() || !run.delivery().landings().is_empty());
    if all_has_landed {
        if run.delivery().was_withdrawn() {
            step.emit(Event::LandingDropped);
        }
        return Ok(());
    }
    let branch = flags.onto.as_deref().or(run.delivery().target()).ok_or(Refused::NoTargetBranch)?.to_owned();
    let kind = kind_of_landing(run, &flags)?;
    let companions = if kind.is_whole() { flags.companions } else { Vec::new() };
    begin(step, Event::LandingRequested { branch, kind, message: flags.message, companions });
    Ok(())
}

/// The text of the one commit that a landing would make, for a person to edit.
pub fn landing_message(run: &Run) -> String {
    let upto = if run.gate().has_passed() { run.head() } else { part_to_land(run).unwrap_or(run.head()) };
    commit_message::text_of_squash(run, run.unlanded_tasks(upto))
}

pub(super) fn kind_of_landing(run: &Run, flags: &LandRequest) -> Result<LandingKind, Refused> {
    require_no_open_target_merge(run)?;
    // Until git's branch has followed a rewind, the user has not seen what would land.
    let is_whole = run.gate().has_passed() || (gate::own_work_awaits_gate(run) && run.train().stale_tip().is_none());
    if run.approvals().is_missing(Approval::Delivery) && (is_whole || flags.partial) {
        gate::require_own_work_gated(run)?;
        return Err(Refused::DeliveryNotApproved);
    }
    if run.gate().has_passed() && run.gate().has_new_rules() {
        return Err(Refused::VerifiedUnderOtherRules);
    }
    if is_whole {
        return Ok(LandingKind::Whole { squash: flags.squash });
    }
    let upto = part_to_land(run)?.clone();
    if flags.partial {
        Ok(LandingKind::Partial { upto, squash: flags.squash })
    } else {
        Err(Refused::NotVerifiedLandInPart)
    }
}

/// The commit up to which a run that is not verified may land.
pub fn part_to_land(run: &Run) -> Result<&Oid, Refused> {
    require_no_open_target_merge(run)?;
    if run.approvals().squash_message().is_some() {
        return Err(Refused::AboutToBeSquashed);
    }
    if run.gate().suspects_tampering() {
        return Err(Refused::TamperGuardNotPassed);
    }
    match last_reviewed_commit(run) {
        Some(upto) if needs_final_checks(run, upto) => Err(Refused::OnlyFinalChecksCoverPart),
        Some(upto) => Ok(upto),
        None if run.has_unlanded_commits() => Err(Refused::ReviewNotPassed),
        None => Err(Refused::NothingToLand),
    }
}

/// The last commit of the run branch before any work whose required review has not passed.
fn last_reviewed_commit(run: &Run) -> Option<&Oid> {
    let open_reviews = run.tasks().visible().filter(|task| task.is_review && task.phase != Phase::Done);
    let unreviewed = run.tasks().ancestors(open_reviews);
    let tasks = run.unlanded_tasks(run.head());
    let reviewed = &tasks[..tasks.iter().take_while(|id| !unreviewed.contains(id)).count()];
    let mut commits = run.tasks().with_ids(reviewed).rev().filter_map(|task| task.commit.as_ref());
    // Without a later merge of the user's branch, the part would take back what that merge has brought in.
    if run.tasks().with_ids(&tasks[reviewed.len()..]).any(|task| task.upstream().is_some()) {
        return None;
    }
    // After an amend or a rebase, a task's commit may hold later tasks too.
    commits.find(|commit| run.unlanded_tasks(commit).len() <= reviewed.len())
}

/// Whether only `final_checks`, which a partial landing leaves out, would check some of the work up to this commit.
fn needs_final_checks(run: &Run, upto: &Oid) -> bool {
    let mut tasks = run.tasks().with_ids(run.unlanded_tasks(upto));
    !run.spec().options.unchecked && run.config().checks.is_empty() && tasks.any(|task| task.spec.checks.is_empty())
}

/// A task that merges in the user's branch does so as that was when the task was made. It would take back whatever the
/// run did to that branch meanwhile.
fn require_no_open_target_merge(run: &Run) -> Result<(), Refused> {
    match run.tasks().visible().find(|task| task.merges_target().is_some() && !task.phase.is_done_or_skipped()) {
        Some(task) => Err(Refused::TargetMergeUnfinished { task: task.id().clone() }),
        None => Ok(()),
    }
}

pub(super) fn request_undo(step: &mut Step) -> Result<(), Refused> {
    let run = step.run();
    // The same command again completes an undo that was interrupted.
    if run.status() == Status::Running
        && run.delivery().landing().is_some_and(|landing| landing.kind == LandingKind::Undo)
    {
        guards::continue_run(step);
        return Ok(());
    }
    guards::require_idle_run(run)?;
    let last = run.delivery().landings().last().ok_or(Refused::NothingToUndo)?;
    if last.moved.from == last.moved.to {
        return Err(Refused::LandingMovedNothing { branch: last.branch.clone() });
    }
    require_no_open_target_merge(run)?;
    begin(step, landing::plain_request(&last.branch, LandingKind::Undo));
    Ok(())
}

fn begin(step: &mut Step, request: Event) {
    step.emit(Event::RunResumed { wait: false });
    step.emit(Event::VerdictsForgotten { tree: None });
    step.emit(request);
}
