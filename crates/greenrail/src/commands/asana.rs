//! The commands that work with an Asana project: `sync` shows runs on it, and `intake` starts runs from its tasks.

use super::{run::PlanFlags, setup::user_says_yes};
use crate::{
    context::Context,
    exit::{Exit, Result},
    follow::{self, Purpose},
    output,
    pages::{self, asana::SyncMode},
    tty,
};
use greenrail_core::{
    approval::FrontEnd,
    decisions::Scope,
    run::{Command, rules},
};
use greenrail_engine::{Acted, Effect, Ended, IntakeOutcome, IntakeRequest, Remember, Session, Work};
use serde_json::json;

/// Show runs on your Asana project
#[derive(clap::Args)]
#[command(after_help = "Each run is a task, its state a section, and its questions and report are comments.
It needs `project` under [asana] in the configuration, and ASANA_TOKEN.

Examples:
  greenrail sync
  greenrail sync --apply")]
pub(crate) struct SyncArgs {
    /// A run's id, or a unique prefix of it [default: all of this repository's runs]
    run: Option<String>,
    /// Make the changes; without this they are only shown
    #[arg(long)]
    apply: bool,
}

impl SyncArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let only = self.run.as_deref().map(|name| context.service.resolve(Some(name))).transpose()?;
        let runs = context.service.sync(only.as_ref(), Effect::apply_if(self.apply))?;
        context.show(&json!({ "preview": !self.apply, "runs": runs }), || {
            pages::asana::sync(&runs, if self.apply { SyncMode::Applied } else { SyncMode::Preview })
        })?;
        Ok(if runs.iter().any(|run| run.problem.is_some()) { Exit::Failed } else { Exit::Done })
    }
}

/// Run each new task in a section of your Asana project
#[derive(clap::Args)]
#[command(
    mut_arg("max_cost", |arg| arg.help("The cap on what all the runs together may spend [default: the cap of one run]")),
    after_help = "The runs go one at a time. Nothing lands, is published, or is written to Asana.

Examples:
  greenrail intake \"Ready\" --max-runs 3 --max-cost 20 && greenrail sync --apply"
)]
pub(crate) struct IntakeArgs {
    /// The section's name
    section: String,
    /// The most runs to start or carry on with
    #[arg(long, value_name = "N", default_value_t = 5, help_heading = "Limits")]
    max_runs: usize,
    /// Show which tasks would be taken, and start nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    plan_flags: PlanFlags,
}

impl IntakeArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let Self { section, max_runs, dry_run, plan_flags } = self;
        let mut each = plan_flags.request(Work::Goal(String::new()));
        // Here `--max-cost` caps all the runs together, and not each of them.
        let max_cost = each.options.flags.max_cost.take();
        let request = IntakeRequest { section, max_runs, max_cost, dry_run, each };
        let taken = context.service.intake(&request, |session| follow_task(context, session))?;
        context.show(&taken, || pages::asana::intake(&taken))?;
        let ran = taken
            .iter()
            .filter(|task| task.outcome == IntakeOutcome::Ran || (task.asks_about_network() && !dry_run))
            .filter_map(|task| task.run.as_ref());
        Ok(Exit::of_all(ran.map(|run| follow::exit_for(run, Purpose::Verify))))
    }
}

/// Follows the run of one task. Its questions are left for later, except the one that holds up the whole section.
fn follow_task(context: &Context, session: Session) -> Result<Ended> {
    let ended = follow::without_prompts(context, session)?;
    let run = &ended.report.run;
    let Some(wait) = run.waiting.iter().find(|wait| wait.id.as_str() == rules::NETWORK_QUESTION) else {
        return Ok(ended);
    };
    if context.json || !tty::can_prompt() {
        return Ok(ended);
    }
    output::to_stderr(&format!("\n{} [y/N] ", wait.question.lines().next().unwrap_or_default()));
    if !user_says_yes() {
        return Ok(ended);
    }
    let answer = Command::Answer { decision: wait.id.clone(), text: rules::YES.to_owned(), via: FrontEnd::Terminal };
    match context.service.act(
        &run.id.as_str().into(),
        answer,
        Some(Remember { scope: Scope::Repo, expires_in: None }),
    )? {
        Acted::Holding(session) => follow::without_prompts(context, *session),
        _ => Ok(ended),
    }
}
