//! Sends a command, such as an answer or an approval, to a run that this process or another one may be running.

use crate::{
    context::Context,
    document::Document,
    exit::{Exit, Result},
    follow, pages,
};
use greenrail_core::run::Command;
use greenrail_engine::{Acted, Remember};
use greenrail_types::ids::RunId;
use greenrail_view::RunState;

#[derive(clap::Args)]
pub(super) struct DetachFlag {
    /// Return at once, and go on in the background
    #[arg(long)]
    detach: bool,
}

impl DetachFlag {
    /// Sends the command to the run. If no other process is running it, this process then continues the run.
    pub(super) fn send(
        &self,
        context: &Context,
        id: &RunId,
        command: Command,
        remember: Option<Remember>,
    ) -> Result<Exit> {
        match context.service.act(id, command, remember)? {
            Acted::Holding(session) => follow::here_or_detached(context, *session, self.detach),
            Acted::HandedOver | Acted::AbortWaits(_) => handed_over(context, id),
        }
    }
}

/// Tells the user that the command went to another process, and shows the state of the run.
fn handed_over(context: &Context, id: &RunId) -> Result<Exit> {
    let report = context.service.report(id)?;
    context.show(&report.run, || {
        let mut page = Document::line(if report.run.state == RunState::Interrupted {
            format!("That is recorded. {id} goes on once a greenrail serve takes it over, or it is resumed in a clone.")
        } else {
            format!("The process that is running {id} has taken that, and carries on.")
        });
        page.sections.extend(pages::report::outcome(&report).sections);
        page
    })
}
