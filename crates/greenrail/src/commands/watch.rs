//! `watch`.

use super::WhichRun;
use crate::{
    context::Context,
    exit::{Error, Exit, Result},
    follow, tui,
};
use std::io::{self, IsTerminal};

/// Follow and steer runs, full screen
#[derive(clap::Args)]
#[command(after_help = "The keys are on the screen, and ? lists them all. Runs go on after you leave.")]
pub(crate) struct Watch {
    #[command(flatten)]
    run: WhichRun,
}

impl Watch {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        if context.json || !(io::stdin().is_terminal() && io::stdout().is_terminal() && follow::can_move_cursor()) {
            return Err(Error::refused(
                "watch needs a terminal that it can draw on, and has no JSON; \
                 use greenrail status or greenrail logs -f instead",
            ));
        }
        let run = self.run.name.is_some().then(|| self.run.resolve(context)).transpose()?;
        tui::watch(context, run)
    }
}
