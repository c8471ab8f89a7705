//! The `publish` command, which pushes a run and opens its pull request, and `followup --from-pr`, which takes the
//! review back in.

use super::{Selection, WhichRuns, send::DetachFlag};
use crate::{
    context::{Context, RunWithExtras},
    document::Document,
    exit::{Error, Exit, Result},
    follow::{self, Purpose},
    output, pages,
};
use greenrail_core::approval::FrontEnd;
use greenrail_engine::{Acted, Effect, Kind, PublishRequest, RunOutcome};
use greenrail_types::ids::RunId;
use serde_json::json;

/// Push verified runs, and open or update a draft pull request for each
#[derive(clap::Args)]
#[command(after_help = "The checks run again first. Only the run branch is pushed, never by force, and commits that \
others pushed to it are merged in and checked. The token is GH_TOKEN, GITHUB_TOKEN or gh's; or GITLAB_TOKEN.

Examples:
  greenrail publish --dry-run
  greenrail publish --verified
  greenrail publish RUN --target release --body \"Closes #12\"
  greenrail followup RUN --from-pr && greenrail publish RUN")]
pub(crate) struct PublishArgs {
    #[command(flatten)]
    runs: WhichRuns,
    /// Publish every verified run of this repository, oldest first
    #[arg(long, conflicts_with = "run")]
    verified: bool,
    /// The git remote to push to [default: the one that git would push to]
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
    /// The branch to be merged into [default: the one that the run started from]
    #[arg(long, value_name = "BRANCH")]
    target: Option<String>,
    /// The title of the pull request [default: from the goal]
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// Your own words, to stand above the report
    #[arg(long, value_name = "TEXT")]
    body: Option<String>,
    /// Push the branch, and ask no forge for anything
    #[arg(long, conflicts_with_all = ["target", "title", "body"])]
    push_only: bool,
    /// Show all that would be sent, and send nothing
    #[arg(long)]
    dry_run: bool,
}

impl PublishArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let Self { runs, verified, remote, target, title, body, push_only, dry_run } = self;
        let request = PublishRequest { version: None, title, body, remote, target, push_only, dry_run };
        let id = &match runs.or_verified(context, verified)? {
            Selection::One(id) => id,
            Selection::Several(_) if request.title.is_some() => {
                let why = "--title is for the pull request of one run; publish that run by itself";
                return Err(Error::refused(Kind::InvalidArgument, why));
            }
            Selection::Several(ids) if dry_run => return preview_each(context, &ids, &request),
            Selection::Several(ids) => return publish_each(context, &ids, &request),
        };
        let service = context.service_for_remotes();
        let plan = service.plan_publication(id, &request, FrontEnd::CommandLine)?;
        if dry_run {
            let run = &context.service.report(id)?.run;
            return context
                .show(&RunWithExtras { run, more: json!({ "publication": plan }) }, || pages::publish::dry_run(&plan));
        }
        output::document_to_stderr(&pages::publish::preamble(&plan.theirs, &plan.notes));
        follow::wait_for_outcome(context, id, service.act(id, plan.command, None)?, Purpose::Publish)
    }
}

fn preview_each(context: &Context, ids: &[RunId], request: &PublishRequest) -> Result<Exit> {
    let service = context.service_for_remotes();
    let mut values = Vec::new();
    let mut sections = Vec::new();
    for id in ids {
        let plan = service.plan_publication(id, request, FrontEnd::CommandLine)?;
        values.push(json!(RunWithExtras { run: &service.report(id)?.run, more: json!({ "publication": plan }) }));
        sections.extend(pages::publish::dry_run(&plan).sections);
    }
    context.show(&values, || if ids.is_empty() { pages::several::outcomes(&[]) } else { Document::of(sections) })
}

/// A run that cannot be published does not hold up the rest.
fn publish_each(context: &Context, ids: &[RunId], request: &PublishRequest) -> Result<Exit> {
    let service = context.service_for_remotes();
    let is_interrupted_in = |id: &RunId| -> Result<bool> {
        let plan = service.plan_publication(id, request, FrontEnd::CommandLine)?;
        output::document_to_stderr(&pages::publish::preamble(&plan.theirs, &plan.notes));
        if let Acted::Holding(session) = service.act(id, plan.command, None)? {
            return Ok(follow::among_others(context, session.without_notices())?.interrupted);
        }
        service.watch(id)?.until_rest(|line| follow::print_progress_of(id, line))?;
        Ok(false)
    };
    let mut outcomes = Vec::new();
    for id in ids {
        let ended = is_interrupted_in(id);
        let problem = ended.as_ref().err().map(ToString::to_string);
        outcomes.push(RunOutcome { run: service.report(id)?.run, problem });
        if ended.unwrap_or_default() {
            return follow::show_outcomes(context, &outcomes, Purpose::Publish).map(|_| Exit::Interrupted);
        }
    }
    follow::show_outcomes(context, &outcomes, Purpose::Publish)
}

/// Carries out `followup --from-pr`.
pub(super) fn follow_up(context: &Context, id: &RunId, detach: &DetachFlag, dry_run: bool) -> Result<Exit> {
    let plan = context.service_for_remotes().plan_review(id, Effect::apply_if(!dry_run))?;
    let run = &context.service.report(id)?.run;
    if dry_run {
        return context.show(&RunWithExtras { run, more: json!({ "review": plan }) }, || pages::publish::review(&plan));
    }
    output::document_to_stderr(&pages::publish::preamble(&plan.theirs, &plan.notes));
    if plan.remarks.is_empty() && plan.theirs.is_empty() && run.state.has_ended() {
        return context.show(run, || Document::line(pages::publish::NOTHING_NEW));
    }
    detach.send(context, id, plan.command, None)
}
