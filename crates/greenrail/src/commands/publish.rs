//! The `publish` command, which pushes a run and opens its pull request, and `followup --from-pr`, which takes the
//! review back in.

use super::{WhichRun, send::DetachFlag};
use crate::{
    context::{Context, RunWithExtras},
    document::Document,
    exit::{Exit, Result},
    follow::{self, Purpose},
    output, pages,
};
use greenrail_core::approval::FrontEnd;
use greenrail_engine::{Effect, PublishRequest};
use greenrail_types::ids::RunId;
use serde_json::json;

/// Push a verified run, and open or update its draft pull request
#[derive(clap::Args)]
#[command(after_help = "The checks run again first. Only the run branch is pushed, never by force, and commits that \
others pushed to it are merged in and checked. The token is GH_TOKEN, GITHUB_TOKEN or gh's; or GITLAB_TOKEN.

Examples:
  greenrail publish --dry-run
  greenrail publish RUN --target release --body \"Closes #12\"
  greenrail followup RUN --from-pr && greenrail publish RUN")]
pub(crate) struct PublishArgs {
    #[command(flatten)]
    run: WhichRun,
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
        let Self { run, remote, target, title, body, push_only, dry_run } = self;
        let request = PublishRequest { version: None, title, body, remote, target, push_only, dry_run };
        let id = &run.resolve(context)?;
        let service = context.service_for_remotes();
        let plan = service.plan_publication(id, &request, FrontEnd::CommandLine)?;
        if dry_run {
            let run = &context.service.report(id)?.run;
            return context
                .show(&RunWithExtras { run, more: json!({ "publication": plan }) }, || pages::publish::plan(&plan));
        }
        output::document_to_stderr(&pages::publish::preamble(&plan.theirs, &plan.notes));
        follow::wait_for_outcome(context, id, service.act(id, plan.command, None)?, Purpose::Publish)
    }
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
