//! The commands that move the user's branch: `land` and `undo`.

use super::WhichRun;
use crate::{
    context::Context,
    exit::{Exit, Result},
    follow::{self, Purpose},
};
use greenrail_core::run::Command;

/// Move your branch to a run's verified work
#[derive(clap::Args)]
#[command(after_help = "If your branch has moved, the work is replayed on it and checked again first.
Your uncommitted files are never overwritten. greenrail undo takes a landing back.

Examples:
  greenrail land
  greenrail land RUN --squash
  greenrail land RUN --partial --onto wip")]
pub(crate) struct LandArgs {
    #[command(flatten)]
    run: WhichRun,
    /// Land one commit instead of one for each task
    #[arg(long)]
    squash: bool,
    /// Land the finished tasks of a run that is not verified, without its final checks
    #[arg(long)]
    partial: bool,
    /// Move this branch instead of the one that the run started from
    #[arg(long, value_name = "BRANCH")]
    onto: Option<String>,
}

impl LandArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        move_branch(context, &self.run, Command::Land { onto: self.onto, squash: self.squash, partial: self.partial })
    }
}

/// Take a landing back
#[derive(clap::Args)]
#[command(after_help = "If your branch has moved since the landing, a checked revert is added to it instead.")]
pub(crate) struct UndoArgs {
    #[command(flatten)]
    run: WhichRun,
}

impl UndoArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        move_branch(context, &self.run, Command::Undo)
    }
}

fn move_branch(context: &Context, run: &WhichRun, command: Command) -> Result<Exit> {
    let id = run.resolve(context)?;
    follow::wait_for_outcome(context, &id, context.service.act(&id, command, None)?, Purpose::MoveBranch)
}
