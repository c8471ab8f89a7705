//! The `resume` command, which continues a run that has stopped, with any repairs that the flags ask for.

use super::{WhichRun, run::CapFlags, task_id};
use crate::{
    context::Context,
    exit::{Exit, Result},
    follow,
};
use greenrail_engine::ResumeRequest;
use greenrail_types::ids::TaskId;

/// Carry on with a run that stopped, or repair one that failed
#[derive(clap::Args)]
#[command(after_help = "Examples:
  greenrail resume
  greenrail resume --max-cost 20
  greenrail resume RUN --retry parser --requirements \"Keep the old syntax working\"
  greenrail resume RUN --verify parser --from \"$(greenrail open RUN parser)\"")]
pub(crate) struct ResumeArgs {
    #[command(flatten)]
    run: WhichRun,
    /// Read the configuration and roles again
    #[arg(long)]
    reload_config: bool,
    /// Return at once, and go on in the background; implies --wait
    #[arg(long)]
    detach: bool,
    /// Sleep through a provider's limit instead of stopping, however long it is
    #[arg(long)]
    wait: bool,
    /// Grant a task one more attempt; may be repeated
    #[arg(long, value_name = "TASK", value_parser = task_id, help_heading = "Repairs")]
    retry: Vec<TaskId>,
    /// What the retried task should do differently
    #[arg(long, value_name = "TEXT", requires = "retry", help_heading = "Repairs")]
    requirements: Option<String>,
    /// Check a task's saved work, without calling its agent
    #[arg(long, value_name = "TASK", value_parser = task_id, help_heading = "Repairs")]
    verify: Option<TaskId>,
    /// Check your own fix instead, from a folder or a commit
    #[arg(long, value_name = "DIR|REF", requires = "verify", help_heading = "Repairs")]
    from: Option<String>,
    /// Go on without a task, finished or not, and those that need it; may be repeated
    #[arg(long, value_name = "TASK", value_parser = task_id, help_heading = "Repairs")]
    skip: Vec<TaskId>,
    /// Run the final gate again
    #[arg(long, help_heading = "Repairs")]
    finalize: bool,
    #[command(flatten)]
    caps: CapFlags,
}

impl ResumeArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let Self { run, reload_config, detach, wait, retry, requirements, verify, from, skip, finalize, caps } = self;
        let CapFlags { max_cost, max_tokens, timeout } = caps;
        let wait = wait || detach;
        let request = ResumeRequest {
            wait,
            reload_config,
            max_cost,
            max_tokens,
            timeout,
            retry,
            requirements,
            verify,
            from,
            skip,
            finalize,
        };
        follow::here_or_detached(context, context.service.resume(&run.resolve(context)?, request)?, detach)
    }
}
