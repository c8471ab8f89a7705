//! Hands each of a person's commands to its rule.

use super::{
    budget, companions, followups, gate, guards, landing_requests, network, own_work,
    publishing::{self, PublishRequest},
    questions, reload, repair, secrets,
    step::Step,
    stopping, suite_questions,
};
use crate::{
    approval::Approval,
    cause::{AbortReason, Refused},
    run::{
        command::Command,
        event::{Event, Status},
        state::StopKind,
    },
    user_review::UserReview,
};
use greenrail_input::graph::require_allowed_kinds;
use greenrail_types::graph::Graph;

pub(super) fn apply_commands(step: &mut Step, commands: Vec<Command>) -> Result<(), Refused> {
    if commands.iter().any(|it| matches!(it, Command::Once { key } if step.run().requests().has_taken(key))) {
        return Ok(());
    }
    let mut taken_up = Vec::new();
    for command in commands {
        if let Command::Retry { task, .. }
        | Command::Followup { task: Some(task), .. }
        | Command::Review(UserReview { task: Some(task), .. })
        | Command::FollowupNow { task: Some(task), .. } = &command
            // A person may always give a task back, even if it then has to wait for another.
            && !step.run().tasks().get(task).is_some_and(|it| it.is_taken_over)
        {
            taken_up.push(task.clone());
        }
        apply_command(step, command)?;
    }
    network::announce(step);
    // Only now, since one command may retry what the task of another needs.
    for task in &taken_up {
        repair::require_able_to_start(step.run(), task)?;
    }
    // These events make an idle run's status untrue. The run is set going only now, since the commands after a
    // `Reconcile` must find it idle, as the user saw it.
    let mut events = step.records().iter().map(|record| &record.event);
    if events.any(|event| matches!(event, Event::BranchAdopted { .. } | Event::LandingWithdrawn { .. })) {
        guards::continue_run(step);
    }
    Ok(())
}

fn apply_command(step: &mut Step, command: Command) -> Result<(), Refused> {
    let works_during_abort = matches!(
        command,
        Command::Reconcile(_)
            | Command::Once { .. }
            | Command::Dismiss { .. }
            | Command::Resume { .. }
            | Command::Abort { .. }
            | Command::Interrupt
    );
    if step.run().lifecycle().stopping() == Some(StopKind::Abort) && !works_during_abort {
        return Err(Refused::BeingAborted);
    }
    match command {
        Command::Reconcile(changes) => own_work::reconcile(step, changes),
        Command::Once { key } => step.emit(Event::RequestTaken { key }),
        Command::Resume { wait: false } => repair::resume(step),
        Command::Resume { wait: true } => repair::resume_and_wait(step),
        Command::SetCaps { max_cost, max_tokens, timeout } => {
            step.emit(Event::CapsSet { max_cost, max_tokens, timeout });
            budget::reclaim_grants(step);
        }
        Command::JoinBacklog { others, limits } => step.emit(Event::BacklogJoined { others, limits }),
        Command::Reload { config, roles } => reload::reload(step, config, roles)?,
        Command::Reinspect { found } => reload::reinspect(step, found),
        Command::Retry { task, requirements } => repair::retry(step, &task, requirements)?,
        Command::Verify { task, snapshot } => repair::verify(step, &task, snapshot)?,
        Command::Skip { task } => repair::skip(step, &task)?,
        Command::Finalize => repair::finalize(step)?,
        Command::Followup { task, text } => drop(followups::follow_up(step, task, text)?),
        Command::Review(review) => followups::take_review(step, review)?,
        Command::FollowupNow { task, text } => stopping::follow_up_now(step, task, text)?,
        Command::Stop { task } => stopping::stop(step, &task)?,
        Command::TakeOver { task } => stopping::take_over(step, &task)?,
        Command::Answer { decision, text, via } if decision.as_str() == network::NETWORK_QUESTION => {
            network::answer(step, decision, &text, via)?;
        }
        Command::Answer { decision, text, via } if step.run().secrets().question(&decision).is_some() => {
            secrets::answer(step, decision, &text, via)?;
        }
        Command::Answer { decision, text, via } if step.run().suite_questions().get(&decision).is_some() => {
            suite_questions::answer(step, decision, &text, via)?;
        }
        Command::Answer { decision, text, via } => questions::answer(step, decision, text, via)?,
        Command::Approve { approval, version, message, via } => gate::approve(step, approval, version, message, via)?,
        Command::ReplacePlan { graph, version } => replace_plan(step, graph, version)?,
        Command::Finish { version } => {
            gate::require_pending_approval(step.run(), Some(Approval::Publication), version)?;
            step.emit(Event::PublicationDeclined);
            guards::continue_run(step);
        }
        Command::Land(request) => landing_requests::request_landing(step, request)?,
        Command::LandedWith { by, branch, carried } => companions::record_landing(step, by, branch, carried)?,
        Command::Undo => landing_requests::request_undo(step)?,
        Command::Publish { publication, head, version, remote_commits, carried, via } => {
            publishing::approve(step, PublishRequest { publication, head, version, remote_commits, carried, via })?;
        }
        Command::TakeRemarks { remarks, remote_commits } => publishing::take_remarks(step, remarks, remote_commits)?,
        Command::Abort { reason, version } => abort(step, reason, version)?,
        Command::Dismiss { is_dismissed } => {
            if step.run().lifecycle().stopping() != Some(StopKind::Abort) {
                guards::require_idle_run(step.run())?;
            }
            step.emit(Event::DismissalSet { is_dismissed });
        }
        Command::Interrupt => {
            let lifecycle = step.run().lifecycle();
            if !lifecycle.is_at_rest() && lifecycle.stopping().is_none() {
                step.emit(Event::RunStopping { abort: None });
            }
        }
    }
    Ok(())
}

fn replace_plan(step: &mut Step, graph: Box<Graph>, version: u64) -> Result<(), Refused> {
    let run = step.run();
    gate::require_pending_approval(run, Some(Approval::Plan), Some(version))?;
    require_allowed_kinds(&graph.tasks, run.spec().options.read_only)
        .map_err(|problem| Refused::InvalidPlan { problem })?;
    step.emit_change_of_work(Event::PlanReplaced { graph });
    guards::continue_run(step);
    Ok(())
}

/// Aborting a run that has ended, or is being aborted, does nothing.
fn abort(step: &mut Step, reason: AbortReason, version: Option<u64>) -> Result<(), Refused> {
    let run = step.run();
    guards::require_version(run, version)?;
    if matches!(run.status(), Status::Running | Status::Waiting) && run.lifecycle().stopping() != Some(StopKind::Abort)
    {
        guards::continue_run(step);
        step.emit(Event::RunStopping { abort: Some(reason) });
    }
    Ok(())
}
