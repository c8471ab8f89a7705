//! The `plan` command, which turns a goal into a task graph and writes it out without running it.

use super::run::{PlanFlags, work_from};
use crate::{
    context::Context,
    document::Document,
    exit::{Error, Exit, Result},
    follow, output, pages,
};
use greenrail_core::{
    approval::Approval,
    cause::{AbortReason, WaitKind},
    run::Command,
};
use greenrail_engine::{Acted, Kind, Prepared, StartRequest};
use greenrail_input::{Format, graph, write_duration};
use greenrail_types::{check::Argv, graph::Graph};
use std::path::{Path, PathBuf};

/// Write the graph that run would use, to read and edit
#[derive(clap::Args)]
#[command(after_help = "Examples:
  greenrail plan \"Add CSV export\" --out plan.toml
  greenrail run --graph plan.toml")]
pub(crate) struct PlanArgs {
    /// What should be done, in your own words; - reads them from stdin
    #[arg(required_unless_present = "file")]
    goal: Option<String>,
    /// Take the goal from this document, or the tasks from a spec-kit or Kiro tasks.md
    #[arg(long, value_name = "FILE", conflicts_with = "goal")]
    file: Option<PathBuf>,
    /// Write to this .json or .toml file instead of stdout
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    plan_flags: PlanFlags,
}

impl PlanArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let mut request = self.plan_flags.request(work_from(self.goal, self.file)?);
        request.options.approvals.push(Approval::Plan);
        let prepared = context.service.prepare(&request)?;
        if let Some(out) = &self.out {
            context.service.require_place_for_plan(out)?;
        }
        let graph = match prepared.graph() {
            Some(graph) => graph,
            None => plan_with_a_model(context, prepared)?,
        };
        if let Some(out) = &self.out {
            let copy = context.service.write_plan(out, &graph)?;
            let kept = copy.map(|copy| format!(", and kept the old file as {}", copy.display())).unwrap_or_default();
            output::document_to_stderr(&Document::line(format!(
                "Wrote the plan{kept}. To run it: {}",
                command_to_run(out, &request, context)
            )));
        }
        if context.json || self.out.is_none() {
            output::bytes(output::terminal_safe_json(&graph::write(&graph, Format::Json)))?;
        }
        Ok(Exit::Done)
    }
}

/// A model can only be called inside a run. So this starts a run, and aborts it once it has a plan. The run stays in
/// the store as a record of what the planning cost.
fn plan_with_a_model(context: &Context, prepared: Prepared) -> Result<Graph> {
    let session = context.service.start(prepared)?.without_notices();
    let id = session.id().clone();
    let ended = follow::without_prompts(context, session)?;
    let graph = context.service.plan(&id)?.1;
    let abort = Command::Abort { reason: AbortReason::OnlyAPlan, version: None };
    if let Acted::Holding(session) = context.service.act(&id, abort, None)? {
        follow::silently(context, session.without_notices())?;
    }
    output::document_to_stderr(&pages::plan::planning_cost(&ended.report.run));
    if ended.report.run.waits_for(WaitKind::Plan) {
        return Ok(graph);
    }
    if ended.interrupted {
        return Err(Error::failed(Kind::Interrupted, "planning was interrupted; run the command again"));
    }
    let why: String = ended.report.run.waiting.iter().map(|wait| format!("{}\n", wait.question)).collect();
    Err(Error::failed(
        Kind::Failed,
        format!("no plan was made.\n{why}See greenrail logs {id}, or plan without a model: --planner rules"),
    ))
}

/// The command line that runs the written plan. A graph file holds no flags, so the user's flags are repeated, except
/// `--planner` and `--risk`: those have already shaped the tasks.
fn command_to_run(file: &Path, request: &StartRequest, context: &Context) -> Argv {
    let options = &request.options;
    let flags = &request.options.flags;
    let text = |path: &Path| path.display().to_string();
    let single = [
        ("--graph", Some(text(file))),
        ("-C", if context.dir == Path::new(".") { None } else { Some(text(&context.dir)) }),
        ("--config", context.config_file.as_deref().map(text)),
        ("--base", request.base.clone()),
        ("--agent", flags.agent.clone()),
        ("--model", flags.model.clone()),
        ("--parallel", flags.parallel.map(|calls| calls.to_string())),
        ("--max-cost", flags.max_cost.map(|cap| cap.usd().to_string())),
        ("--max-tokens", flags.max_tokens.map(|cap| cap.to_string())),
        ("--timeout", flags.timeout.map(write_duration)),
    ];
    let mut words = vec!["greenrail".into(), "run".into()];
    for (flag, value) in single {
        if let Some(value) = value {
            words.extend([flag.into(), value]);
        }
    }
    let attached = request.attach.iter().map(|path| text(path)).collect();
    for (flag, values) in [("--check", &flags.checks), ("--skip-check", &flags.skip_checks), ("--attach", &attached)] {
        words.extend(values.iter().flat_map(|value| [flag.into(), value.clone()]));
    }
    let switches = [
        ("--include-dirty", request.include_dirty),
        ("--unchecked", options.unchecked),
        ("--may-edit-tests", options.may_edit_tests),
        ("--read-only", options.read_only),
    ];
    words.extend(switches.into_iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag.into()));
    Argv(words)
}
