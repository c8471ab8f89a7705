//! The commands that move the user's branch: `land` and `undo`.

use super::{Selection, WhichRun, WhichRuns};
use crate::{
    context::Context,
    document::Document,
    editor::Draft,
    exit::{Error, Exit, Result},
    follow::{self, Purpose},
    output,
};
use greenrail_core::run::{Command, LandRequest};
use greenrail_engine::Kind;
use greenrail_types::ids::RunId;

/// Move your branch to the verified work of one or more runs
#[derive(clap::Args)]
#[command(after_help = "If your branch has moved, the work is replayed on it and checked again first.
Several runs are checked together, and one that conflicts or is red does not hold up the rest.
Your uncommitted files are never overwritten. greenrail undo takes a landing back.

Examples:
  greenrail land
  greenrail land --verified
  greenrail land RUN --message \"Add CSV export\"
  greenrail land RUN --partial --onto wip")]
pub(crate) struct LandArgs {
    #[command(flatten)]
    runs: WhichRuns,
    /// Land every verified run of this repository, oldest first
    #[arg(long, conflicts_with_all = ["run", "partial"])]
    verified: bool,
    /// Land one commit for a run, instead of one for each task
    #[arg(long)]
    squash: bool,
    /// Land one commit with this message
    #[arg(long, short, value_name = "TEXT")]
    message: Option<String>,
    /// Land one commit, and edit its message in git's editor first
    #[arg(long)]
    edit: bool,
    /// Land the finished tasks of a run that is not verified, without its final checks
    #[arg(long)]
    partial: bool,
    /// Move this branch instead of the one that the run started from
    #[arg(long, value_name = "BRANCH")]
    onto: Option<String>,
}

impl LandArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let Self { runs, verified, squash, message, edit, partial, onto } = self;
        let request = LandRequest { onto, squash, partial, message, companions: Vec::new() };
        match runs.or_verified(context, verified)? {
            Selection::One(id) if edit => land_edited(context, &id, request),
            Selection::One(id) => move_branch(context, &id, Command::Land(request)),
            Selection::Several(_) if edit || request.message.is_some() => Err(Error::refused(
                Kind::InvalidArgument,
                "--message and --edit are for the commit of one run; land that run by itself",
            )),
            Selection::Several(ids) => {
                let mut is_interrupted = false;
                let follow = |session| {
                    follow::among_others(context, session).inspect(|ended| is_interrupted = ended.interrupted)
                };
                let outcomes = context.service.land_together(&ids, &request, follow)?;
                let exit = follow::show_outcomes(context, &outcomes, Purpose::MoveBranch)?;
                Ok(if is_interrupted { Exit::Interrupted } else { exit })
            }
        }
    }
}

fn land_edited(context: &Context, id: &RunId, request: LandRequest) -> Result<Exit> {
    let service = &context.service;
    // Nobody should write a message for a landing that is then refused.
    service.validate_command(id, Command::Land(request.clone()))?;
    let (usual, editor) = service.landing_message(id)?;
    let draft = Draft::of(&format!("{}\n", request.message.as_ref().unwrap_or(&usual).trim_end()), "message.txt")?;
    context.signals.deferred(|| draft.edit(&editor))?;
    let message = draft.text()?;
    let is_worth_keeping = !message.trim().is_empty();
    let acted = service.act(id, Command::Land(LandRequest { message: Some(message), ..request }), None);
    if acted.is_err()
        && is_worth_keeping
        && let Some(place) = draft.keep()
    {
        output::document_to_stderr(&Document::line(place));
    }
    follow::wait_for_outcome(context, id, acted?, Purpose::MoveBranch)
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
        move_branch(context, &self.run.resolve(context)?, Command::Undo)
    }
}

fn move_branch(context: &Context, id: &RunId, command: Command) -> Result<Exit> {
    follow::wait_for_outcome(context, id, context.service.act(id, command, None)?, Purpose::MoveBranch)
}
