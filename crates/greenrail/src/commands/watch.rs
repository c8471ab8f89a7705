//! The `watch` command, which opens the full-screen view of runs. The view itself is in `tui`.

use super::WhichRun;
use crate::{
    context::Context,
    exit::{Error, Exit, Result},
    tty, tui,
};
use greenrail_engine::Kind;
use std::io::{self, IsTerminal};

/// Follow and steer runs, full screen
#[derive(clap::Args)]
#[command(after_help = "The keys are on the screen, and ? lists them all. Runs go on after you leave.")]
pub(crate) struct WatchArgs {
    #[command(flatten)]
    run: WhichRun,
}

impl WatchArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        if context.json || !(io::stdin().is_terminal() && io::stdout().is_terminal() && tty::can_move_cursor()) {
            return Err(Error::refused(
                Kind::InvalidArgument,
                "watch needs a terminal that it can draw on, and has no JSON; \
                 use greenrail status or greenrail logs -f instead",
            ));
        }
        let run = if self.run.name.is_some() { Some(self.run.resolve(context)?) } else { None };
        tui::watch(context, run)
    }
}
