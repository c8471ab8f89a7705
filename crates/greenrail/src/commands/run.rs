//! The `run` command, which starts a run, and the flags that it shares with `plan`, `backlog`, `intake` and `resume`.

use crate::{
    context::Context,
    document::Document,
    exit::{Error, Exit, Result},
    follow, output, pages,
};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use greenrail_core::{approval::Approval, run::Options};
use greenrail_engine::{Kind, ResumeRequest, StartRequest, Work};
use greenrail_input::{MAX_BYTES, parse_duration};
use greenrail_types::{
    config::{Overrides, Planner, ProofMode},
    dollars::parse_money,
    graph::Risk,
    money::Money,
    time::Millis,
};
use serde::de::{DeserializeOwned, IntoDeserializer};
use std::{
    io::{self, IsTerminal, Read},
    path::PathBuf,
};

/// Turn a goal or a graph into a verified branch
#[derive(clap::Args)]
#[command(
    mut_arg("max_cost", |arg| arg.help("The cap on what the whole run may spend [default: 10]")),
    override_usage = "greenrail run [OPTIONS] \"GOAL\"\n       greenrail run [OPTIONS] --file FILE\n       greenrail run [OPTIONS] --graph FILE\n       greenrail run [OPTIONS] --from URL",
    after_help = "Examples:
  greenrail run \"Fix the failing test\" --check \"cargo test\" --land
  greenrail run \"Add CSV export\" --review-plan --max-cost 3
  greenrail run \"Why is start-up slow?\" --read-only
  greenrail run --file SPEC.md --attach mockup.png --agent claude
  greenrail run --graph plan.json --dry-run
  greenrail run --from https://github.com/OWNER/NAME/issues/12"
)]
pub(crate) struct RunArgs {
    /// What should be done, in your own words; - reads them from stdin
    #[arg(required_unless_present_any = ["file", "graph", "from"])]
    goal: Option<String>,
    /// Take the goal from this document; a spec-kit or Kiro tasks.md is run as a graph
    #[arg(long, value_name = "FILE", conflicts_with = "goal")]
    file: Option<PathBuf>,
    /// Run the tasks in this JSON, TOML or Markdown file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["goal", "file"])]
    graph: Option<PathBuf>,
    /// Take the goal from this issue or Asana task, and acceptance criteria from its checklist
    #[arg(long, value_name = "URL", conflicts_with_all = ["goal", "file", "graph"])]
    from: Option<String>,
    /// Name the run [default: from the goal]
    #[arg(long)]
    id: Option<String>,
    /// Move your branch to the result once it is verified
    #[arg(long, conflicts_with = "read_only")]
    land: bool,
    /// Show the tasks, models, checks and projected cost, and start nothing
    #[arg(long)]
    dry_run: bool,
    /// Wait for your approval of the plan before any work starts
    #[arg(long)]
    review_plan: bool,
    /// Return at once, and go on in the background; implies --wait
    #[arg(long)]
    detach: bool,
    /// Sleep through a provider's limit instead of stopping, however long it is
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    plan_flags: PlanFlags,
}

// The flags that decide how a goal is planned, checked and limited. This is no doc comment, because clap would show it
// as help.
#[derive(clap::Args)]
pub(super) struct PlanFlags {
    /// Give the agents a picture or a document, which is never committed; may be repeated
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// Use only this agent, such as codex or claude
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Use only this model, by its name in the configuration or its provider's id
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// How a goal becomes tasks [default: adaptive]
    #[arg(long, ignore_case = true, value_parser = one_of::<Planner>(&["single", "rules", "model", "adaptive"]))]
    planner: Option<Planner>,
    /// The least risk to assume; high and critical add a review to a goal's plan
    #[arg(long, value_name = "LEVEL", ignore_case = true, value_parser = one_of::<Risk>(&["low", "medium", "high", "critical"]))]
    risk: Option<Risk>,
    /// Only read and answer; change no file
    #[arg(long)]
    read_only: bool,
    /// Start from this commit or branch instead of HEAD
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Let agents see your uncommitted changes, which still do not land
    #[arg(long)]
    include_dirty: bool,
    /// Add a check that every change must pass; may be repeated
    #[arg(long, value_name = "CMD", help_heading = "Checks")]
    check: Vec<String>,
    /// Leave out one of the repository's checks; may be repeated
    #[arg(long, value_name = "NAME", help_heading = "Checks")]
    skip_check: Vec<String>,
    /// Allow changes that no check covers; the report says so
    #[arg(long, help_heading = "Checks")]
    unchecked: bool,
    /// Let agents change and remove tests without a review
    #[arg(long, help_heading = "Checks")]
    may_edit_tests: bool,
    /// Whether a change needs a test or a review that shows it works [default: require for a goal, report for a graph]
    #[arg(long, value_name = "MODE", ignore_case = true, value_parser = one_of::<ProofMode>(&["require", "report"]), help_heading = "Checks")]
    proof: Option<ProofMode>,
    /// Agent calls at once [default: 4]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    parallel: Option<usize>,
    #[command(flatten)]
    caps: CapFlags,
}

#[derive(clap::Args)]
pub(super) struct CapFlags {
    /// The cap on what the whole run may spend
    #[arg(long, value_name = "USD", value_parser = parse_money, allow_negative_numbers = true, help_heading = "Limits")]
    pub max_cost: Option<Money>,
    /// The cap on the tokens that the whole run may use
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub max_tokens: Option<u64>,
    /// The cap on the whole run's working time, such as 90m or 8h
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = "Limits")]
    pub timeout: Option<Millis>,
}

impl PlanFlags {
    pub(super) fn request(self, work: Work) -> StartRequest {
        let flags = Overrides {
            checks: self.check,
            skip_checks: self.skip_check,
            parallel: self.parallel,
            max_cost: self.caps.max_cost,
            max_tokens: self.caps.max_tokens,
            timeout: self.caps.timeout,
            planner: self.planner,
            proof: self.proof,
            agent: self.agent,
            model: self.model,
            ..Overrides::default()
        };
        let options = Options {
            unchecked: self.unchecked,
            may_edit_tests: self.may_edit_tests,
            read_only: self.read_only,
            risk: self.risk.unwrap_or_default(),
            flags,
            ..Options::default()
        };
        let Self { base, include_dirty, attach, .. } = self;
        StartRequest { base, include_dirty, attach, ..StartRequest::of(work, options) }
    }
}

impl RunArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let work = match self.graph {
            Some(file) => Work::GraphFile(file),
            None => work_from(self.goal, self.file)?,
        };
        let mut request = StartRequest { id: self.id, ..self.plan_flags.request(work) };
        request.options.land = self.land;
        request.options.wait = self.wait || self.detach;
        if self.review_plan {
            request.options.approvals.push(Approval::Plan);
        }
        if let Some(url) = &self.from {
            let item = context.service.find_item(url)?;
            if item.has_run && request.id.is_none() {
                let id = &item.id;
                let known = format!("That already has the run {id}. To start another, name it with --id.");
                output::document_to_stderr(&Document::line(known));
                if self.dry_run {
                    let (plan, _) = context.service.plan(id)?;
                    return context.show(&plan, || pages::plan::plan(&plan));
                }
                let resume = ResumeRequest { wait: request.options.wait, ..ResumeRequest::default() };
                return follow::here_or_detached(context, context.service.resume(id, resume)?, self.detach);
            }
            request = item.read_into(request)?;
        }
        let prepared = context.service.prepare(&request)?;
        if self.dry_run {
            let plan = prepared.dry_run();
            return context.show(&plan, || pages::plan::plan(&plan));
        }
        follow::here_or_detached(context, context.service.start(prepared)?, self.detach)
    }
}

/// The work that a goal or `--file` gives. For either, `-` stands for stdin.
pub(super) fn work_from(goal: Option<String>, file: Option<PathBuf>) -> Result<Work> {
    let work = file.map_or_else(|| Work::Goal(goal.unwrap_or_default()), Work::GoalFile);
    let is_piped = match &work {
        Work::GoalFile(file) => file.as_os_str() == "-",
        other => matches!(other, Work::Goal(goal) if goal == "-"),
    };
    if !is_piped {
        return Ok(work);
    }
    if io::stdin().is_terminal() {
        output::to_stderr("Type the goal, and end it with Ctrl-D.\n");
    }
    let mut bytes = Vec::new();
    // One byte more than any input may have, so that an endless pipe is refused and never cut short.
    io::stdin().take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|cause| {
        Error::refused_because(Kind::File, format!("cannot read the goal from stdin: {cause}; use --file"), cause)
    })?;
    Ok(Work::Piped(bytes))
}

/// A parser that accepts one of `names`, and gives the enum variant that has this name in configuration files.
fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| -> Result<T, serde::de::value::Error> {
        T::deserialize(name.to_lowercase().into_deserializer())
    })
}
