//! Pushing the run branch, opening its pull request, and taking in what comes back from review.
//!
//! An approval to publish is of the work as it stands. Any new work of an agent's voids it.

use super::{
    checks::{self, CheckTarget, Verdict},
    followups, gate, guards, landing, new_tasks, repair,
    step::Step,
};
use crate::{
    approval::{Approval, FrontEnd},
    brief::Feedback,
    cause::{PublishFailure, Refused, Warning},
    job::{Job, ProposeJob, PushJob},
    run::{
        event::{Event, Status},
        state::{Phase, Run},
        task_kind::Origin,
    },
    task_text,
};
use greenrail_types::{
    ids::{Oid, TaskId},
    publication::{Draft, MOST_REMARKS, NOTE_CHARS, Publication, Remark, RemoteCommits, TITLE_CHARS},
};

/// Whether an approved publication has yet to be completed.
pub fn is_publishing(run: &Run) -> bool {
    run.publishing().open().is_some() && run.status() == Status::Running
}

/// The remarks that no task has been given yet, as many as one task takes.
pub fn fresh_remarks(run: &Run, remarks: Vec<Remark>) -> Vec<Remark> {
    remarks.into_iter().filter(|remark| !run.publishing().has_taken(remark)).take(MOST_REMARKS).collect()
}

/// Refuses a run that has nothing fit to publish. With `version`, the run must be waiting for that very approval.
pub fn require_publishable(run: &Run, version: Option<u64>) -> Result<(), Refused> {
    if version.is_some() {
        gate::require_pending_approval(run, Some(Approval::Publication), version)?;
    }
    let lacks_delivery_approval = run.approvals().is_missing(Approval::Delivery);
    if lacks_delivery_approval {
        gate::require_own_work_gated(run)?;
    }
    if run.status() == Status::Running {
        Err(Refused::NotFinishedForPublishing)
    } else if !run.gate().has_passed() && !gate::own_work_awaits_gate(run) {
        Err(Refused::NotVerifiedForPublishing)
    } else if *run.head() == run.spec().base {
        Err(Refused::NothingToPublish)
    } else if lacks_delivery_approval || run.approvals().squash_message().is_some() {
        Err(Refused::DeliveryNotApproved)
    } else {
        Ok(())
    }
}

fn validate_draft(draft: &Draft) -> Result<(), Refused> {
    if let Some(title) = &draft.title
        && (title.trim().is_empty() || title.chars().count() > TITLE_CHARS || title.contains(char::is_control))
    {
        return Err(Refused::InvalidTitle);
    }
    if draft.note.as_ref().is_some_and(|note| note.chars().count() > NOTE_CHARS) {
        return Err(Refused::BodyTooLong);
    }
    Ok(())
}

/// The fields of [`Command::Publish`](crate::run::Command::Publish).
pub(super) struct PublishRequest {
    pub publication: Box<Publication>,
    pub head: Oid,
    pub version: Option<u64>,
    pub remote_commits: Option<Box<RemoteCommits>>,
    pub carried: Vec<String>,
    pub via: FrontEnd,
}

pub(super) fn approve(step: &mut Step, request: PublishRequest) -> Result<(), Refused> {
    let PublishRequest { publication, head, version, remote_commits, carried, via } = request;
    let run = step.run();
    // The same command again completes a publication that was interrupted.
    if is_publishing(run) {
        guards::require_version(run, version)?;
        if run.publishing().approved() != Some(&publication) {
            return Err(Refused::BeingPublishedOtherwise);
        }
        guards::continue_run(step);
        return Ok(());
    }
    require_publishable(run, version)?;
    if let Some(draft) = &publication.draft {
        validate_draft(draft)?;
    }
    if head != *run.head() {
        return Err(Refused::HeadHasChanged);
    }
    if remote_commits.as_ref().is_some_and(|commits| commits.merged.is_none()) {
        return Err(Refused::RemoteCommitsConflict);
    }
    step.emit(Event::RunResumed { wait: false });
    if step.run().delivery().landing().is_some() {
        step.emit(Event::LandingDropped);
    }
    if !carried.is_empty() {
        step.warn(Warning::PushesOwnCommits { commits: carried });
    }
    let after = remote_commits.map(|commits| merge_remote_commits(step, *commits, IfRed::GiveUp));
    step.emit(Event::PublicationApproved { publication, after, via: Some(via) });
    // Merging in the commits of others has voided the approval of the delivery, though the run's own work is the same.
    step.emit(Event::ApprovalRestored { approval: Approval::Delivery });
    step.emit(Event::CheckResultsForgotten { tree: step.run().train().head_tree().clone() });
    Ok(())
}

/// Runs the gate's checks again, pushes, and then opens the pull request.
pub(super) fn publish(step: &mut Step) {
    let run = step.run();
    let Some((open, publication)) = run.publishing().open().zip(run.publishing().approved()) else { return };
    if open.is_stale {
        return give_up(step, PublishFailure::NewWork);
    }
    if open.after.as_ref().and_then(|task| run.tasks().phase(task)).is_some_and(Phase::is_settled_undone) {
        return give_up(step, PublishFailure::RedWithRemoteCommits);
    }
    if run.gate().failure().is_some() {
        return give_up(step, PublishFailure::GateRed);
    }
    if !run.gate().has_passed() || run.jobs().any_wanted(Job::publishes) {
        return;
    }
    let commit = run.head().clone();
    let Publication { remote, draft } = publication.clone();
    if !open.is_pushed {
        let target = CheckTarget::new(&commit, run.train().head_tree());
        match checks::run_all(step, &checks::gate_checks(run), &target) {
            Verdict::Green => step.start_job(Job::Push(PushJob { remote, commit })),
            Verdict::Red(failure) => give_up(step, PublishFailure::Red { failure: Box::new(failure) }),
            Verdict::Open => {}
        }
    } else if let Some(draft) = draft {
        let known = run.publishing().pull_request().cloned();
        step.start_job(Job::Propose(Box::new(ProposeJob { draft, commit, known })));
    } else {
        complete(step);
    }
}

pub(super) fn complete(step: &mut Step) {
    if step.run().publishing().open().is_some() {
        step.emit(Event::Published);
    }
}

pub(super) fn give_up(step: &mut Step, failure: PublishFailure) {
    if step.run().publishing().open().is_some() {
        step.emit(Event::PublicationFailed { failure });
    }
}

/// Adds tasks for what is new on the pull request. With nothing new, an unfinished run continues, so that the command can
/// be repeated.
pub(super) fn take_remarks(
    step: &mut Step,
    remarks: Vec<Remark>,
    remote_commits: Option<Box<RemoteCommits>>,
) -> Result<(), Refused> {
    guards::require_no_moving_branch(step.run())?;
    let remarks = fresh_remarks(step.run(), remarks);
    if remarks.is_empty() && remote_commits.is_none() {
        repair::resume(step);
        return Ok(());
    }
    let merge = remote_commits.map(|commits| merge_remote_commits(step, *commits, IfRed::CallAgent));
    if !remarks.is_empty() {
        let task = followups::next_id(step.run());
        followups::follow_up(step, None, task_text::ADDRESS_REMARKS.into())?;
        if let Some(depends_on) = merge {
            step.emit(Event::EdgeAdded { task: task.clone(), depends_on });
        }
        step.emit(Event::FeedbackQueued { task, feedback: Feedback::Review { remarks } });
    }
    landing::withdraw(step);
    guards::continue_run(step);
    Ok(())
}

/// What to do if the checks fail once the commits of others are merged in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum IfRed {
    GiveUp,
    CallAgent,
}

/// The commits of others reach the run branch as any work does: as a task, in a green car. If they merge cleanly, the
/// task needs no agent to get there.
fn merge_remote_commits(step: &mut Step, commits: RemoteCommits, if_red: IfRed) -> TaskId {
    let RemoteCommits { tip, base, merged } = commits;
    let earlier =
        step.run().tasks().visible().find(|task| task.merges() == Some(&tip) && !task.phase.is_done_or_skipped());
    let id = match earlier {
        Some(task) if !task.phase.is_settled() => return task.id().clone(),
        Some(task) => {
            let id = task.id().clone();
            repair::reopen_task(step, &id);
            // The agent continues from the files that were red.
            if if_red == IfRed::CallAgent {
                return id;
            }
            id
        }
        None => add_merge_task(step, Origin::MergeRemote { tip, base }),
    };
    if let Some(work) = merged {
        let may_call = if_red == IfRed::CallAgent;
        step.emit(Event::RemoteCommitsMerged { task: id.clone(), work: Box::new(work), may_call });
        step.emit(Event::CandidateReady { task: id.clone() });
    }
    id
}

fn add_merge_task(step: &mut Step, origin: Origin) -> TaskId {
    let run = step.run();
    let id = run.tasks().fresh_id("merge");
    let done: Vec<_> = run.tasks().changesets().filter(|task| task.phase == Phase::Done).collect();
    let mut task = new_tasks::continuation(run, id.clone(), task_text::MERGE_REMOTE.into(), &done);
    task.deliverable = Some(task_text::MERGE_REMOTE_TITLE.into());
    step.add_tasks(origin, vec![task]);
    id
}
