//! The commands that change the course of a run: `followup`, `approve` and `abort`.

use super::{WhichRun, publish, send::DetachFlag, task_id};
use crate::{
    context::Context,
    document::Document,
    exit::{Error, Exit, Result},
    follow::{self, Purpose},
    output, pages,
};
use greenrail_core::{
    approval::FrontEnd,
    cause::{AbortReason, WaitKind},
    run::Command,
};
use greenrail_engine::{Acted, Kind, PublishRequest};
use greenrail_types::ids::TaskId;
use greenrail_view::RunState;

/// Ask for a revision of a task, or add a task to a run
#[derive(clap::Args)]
#[command(
    override_usage = "greenrail followup [OPTIONS] RUN [TASK] \"TEXT\"\n       greenrail followup [OPTIONS] [RUN] --from-pr",
    after_help = "Examples:
  greenrail followup RUN parser \"Also accept tabs\"
  greenrail followup RUN parser \"Stop, use the existing lexer\" --now
  greenrail followup RUN \"Mention it in the changelog\"
  greenrail followup RUN --from-pr"
)]
pub(crate) struct FollowupArgs {
    /// A run's id, or a unique prefix of it
    run: Option<String>,
    /// The task whose agent is told; left out, a new task is added
    #[arg(value_name = "TASK", conflicts_with = "from_pr")]
    task_or_text: Option<String>,
    /// What should change
    text: Option<String>,
    /// Interrupt the task's agent with these words, instead of waiting for its call to end
    #[arg(long, conflicts_with = "from_pr")]
    now: bool,
    /// Take in the pull request's unresolved comments, its failed CI jobs, and commits that others pushed
    #[arg(long)]
    from_pr: bool,
    /// Show what --from-pr would take in, and start nothing
    #[arg(long, conflicts_with = "task_or_text")]
    dry_run: bool,
    #[command(flatten)]
    detach: DetachFlag,
}

impl FollowupArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        if self.task_or_text.is_none() && !self.from_pr {
            return Err(Error::refused(
                Kind::InvalidArgument,
                "a follow-up needs a run and your words; give both, as in greenrail followup RUN \"TEXT\", or --from-pr",
            ));
        }
        let id = context.service.resolve(self.run.as_deref())?;
        let Some(task_or_text) = self.task_or_text else {
            return publish::follow_up(context, &id, &self.detach, self.dry_run);
        };
        let names_a_task =
            || Ok::<_, Error>(context.service.report(&id)?.run.tasks.iter().any(|task| task.id == task_or_text));
        let (task, text) = match self.text {
            None if names_a_task()? => {
                let task = &task_or_text;
                return Err(Error::refused(
                    Kind::InvalidArgument,
                    format!("say what should change in {task}: greenrail followup {id} {task} \"TEXT\""),
                ));
            }
            Some(text) => (Some(TaskId::new(task_or_text)), text),
            None => (None, task_or_text),
        };
        let command = if self.now { Command::FollowupNow { task, text } } else { Command::Followup { task, text } };
        self.detach.send(context, &id, command, None)
    }
}

/// Give the approval that a run waits for, and carry on
#[derive(clap::Args)]
#[command(
    after_help = "A run may wait for approval of its plan, its delivery or its publication. greenrail status shows which.

Examples:
  greenrail approve
  greenrail approve RUN --version 3"
)]
pub(crate) struct ApproveArgs {
    #[command(flatten)]
    run: WhichRun,
    /// Refuse unless the run is still at the version that you looked at
    #[arg(long, value_name = "N")]
    version: Option<u64>,
    /// The commit message, when approving a delivery
    #[arg(long, value_name = "TEXT")]
    message: Option<String>,
    #[command(flatten)]
    detach: DetachFlag,
}

impl ApproveArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let id = self.run.resolve(context)?;
        let run = context.service.report(&id)?.run;
        let command = if run.waits_for(WaitKind::Publish) {
            let request = PublishRequest { version: self.version.or(Some(run.version)), ..PublishRequest::default() };
            context.service.plan_publication(&id, &request, FrontEnd::CommandLine)?.command
        } else {
            Command::Approve {
                approval: None,
                version: self.version,
                message: self.message,
                via: FrontEnd::CommandLine,
            }
        };
        self.detach.send(context, &id, command, None)
    }
}

/// Stop a run or one of its tasks, and keep the work
#[derive(clap::Args)]
#[command(after_help = "greenrail status then shows how to retry a task, or land the finished ones.

Examples:
  greenrail abort
  greenrail abort RUN parser")]
pub(crate) struct AbortArgs {
    #[command(flatten)]
    run: WhichRun,
    /// Stop only this task and those that need it; the others go on
    #[arg(value_parser = task_id)]
    task: Option<TaskId>,
}

impl AbortArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let id = self.run.resolve(context)?;
        if let Some(task) = self.task {
            context.service.act_in_background(&id, Command::Stop { task }, None)?;
            return context.show_run(&context.service.report(&id)?, pages::report::status);
        }
        if context.service.report(&id)?.run.state.has_ended() {
            output::to_stderr(&format!("{id} had already ended, so there is nothing to stop.\n"));
        }
        let abort = Command::Abort { reason: AbortReason::ByCommand, version: None };
        match context.service.act(&id, abort, None)? {
            Acted::Holding(session) => follow::to_the_end(context, *session, Purpose::Stop),
            Acted::AbortWaits(explanation) => {
                let mut run = context.service.report(&id)?.run;
                run.warnings.push(explanation.clone());
                context.show(&run, || Document::line(explanation))
            }
            Acted::HandedOver => {
                let report = context.service.report(&id)?;
                if report.run.state == RunState::Interrupted {
                    output::to_stderr(&format!(
                        "The abort is recorded, and the workers are told to stop. {id} ends once a greenrail serve takes it over, or it is aborted in a clone.\n"
                    ));
                }
                context.show_run(&report, pages::report::status)
            }
        }
    }
}
