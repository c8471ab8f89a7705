//! The `backlog` command, which gives each open item of a list, or each labelled issue, a run of its own.

use super::run::PlanFlags;
use crate::{
    context::Context,
    exit::{Exit, Result},
    follow::{self, Purpose},
    pages::several::{self, BacklogMode},
};
use greenrail_engine::{BacklogItem, BacklogRequest, BacklogSource, IntakeOutcome, Work};
use std::path::PathBuf;

/// Run each open item of a list, or each labelled issue, under one cap
#[derive(clap::Args)]
#[command(
    mut_arg("max_cost", |arg| arg.help("The cap on what all the runs together may spend [default: the cap of one run]")),
    mut_arg("parallel", |arg| arg.help("Agent calls at once, of all the runs together [default: 4]")),
    override_usage = "greenrail backlog [OPTIONS] FILE\n       greenrail backlog [OPTIONS] --label NAME",
    after_help = "The runs sleep through usage limits, and one that asks a question holds up no other. Nothing lands.
The same command again starts only what is new, and carries on with what was cut short.

Examples:
  greenrail backlog TODO.md --dry-run
  greenrail backlog TODO.md --max-cost 25 --detach
  greenrail backlog --label greenrail && greenrail publish --verified"
)]
pub(crate) struct BacklogArgs {
    /// A Markdown list; each item that is not ticked is a goal
    #[arg(required_unless_present = "label")]
    file: Option<PathBuf>,
    /// Take this repository's open issues that have this label
    #[arg(long, value_name = "NAME", conflicts_with = "file")]
    label: Option<String>,
    /// Take the label off each issue before its run starts, so that a CI job does not pay for a failure again
    #[arg(long, conflicts_with = "file")]
    unlabel: bool,
    /// Show which items would run, and start nothing
    #[arg(long)]
    dry_run: bool,
    /// Return at once, and go on in the background
    #[arg(long, conflicts_with = "dry_run")]
    detach: bool,
    #[command(flatten)]
    plan_flags: PlanFlags,
}

impl BacklogArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let Self { file, label, unlabel, dry_run, detach, plan_flags } = self;
        let source = label.map_or_else(|| BacklogSource::List(file.unwrap_or_default()), BacklogSource::Label);
        let mut each = plan_flags.request(Work::Goal(String::new()));
        let request = BacklogRequest { source, max_cost: each.options.flags.max_cost.take(), unlabel, each };
        let service = &context.service;
        let (mode, items) = if dry_run {
            (BacklogMode::Preview, service.preview_backlog(&request)?)
        } else if detach {
            (BacklogMode::Detached, service.backlog_in_background(&request)?)
        } else {
            let ended = context.signals.deferred(|| service.backlog(&request, &follow::print_progress_of))?;
            context.show(&ended.items, || several::backlog(&ended.items, BacklogMode::Followed))?;
            return Ok(if ended.is_interrupted {
                Exit::Interrupted
            } else {
                Exit::of_all(ended.items.iter().map(exit_for))
            });
        };
        context.show(&items, || several::backlog(&items, mode))
    }
}

/// Only what this command has done, or has had to leave, counts.
fn exit_for(item: &BacklogItem) -> Exit {
    match (item.outcome, &item.run) {
        _ if item.problem.is_some() => Exit::Failed,
        (IntakeOutcome::Ran, Some(run)) => follow::exit_for(run, Purpose::Verify),
        (IntakeOutcome::Left, _) => Exit::NeedsPerson,
        _ => Exit::Done,
    }
}
