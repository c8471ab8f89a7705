//! The `takeover` command, in which a person drives a task's agent for a while.

use super::{WhichRun, task_id};
use crate::{
    context::Context,
    document::Document,
    exit::{Error, Exit, Result},
    follow::{self, Purpose},
    output, tty,
};
use greenrail_engine::Kind;
use greenrail_types::ids::TaskId;

/// Drive a task's agent yourself, in its session and its workspace
#[derive(clap::Args)]
#[command(after_help = "The agent's own interactive program opens, in the run's sandbox. Other tasks go on meanwhile.
When you leave it, the files go through the checks.

Examples:
  greenrail takeover
  greenrail takeover RUN parser")]
pub(crate) struct TakeoverArgs {
    #[command(flatten)]
    run: WhichRun,
    /// The task, if the run has several that are open
    #[arg(value_parser = task_id)]
    task: Option<TaskId>,
}

impl TakeoverArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let id = self.run.resolve(context)?;
        if !tty::can_prompt() {
            let why = format!(
                "a takeover needs a terminal; run it in one, or use greenrail followup {id} TASK \"TEXT\" --now"
            );
            return Err(Error::refused(Kind::InvalidArgument, why));
        }
        let announce = |task: &TaskId| {
            let line = format!("{task} is yours. Leave the agent's program to have the files checked.");
            output::document_to_stderr(&Document::line(line));
        };
        let acted = context.service.take_over_task(&id, self.task.as_ref(), announce)?;
        follow::wait_for_outcome(context, &id, acted, Purpose::Verify)
    }
}
