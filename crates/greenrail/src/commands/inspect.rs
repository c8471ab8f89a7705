//! The commands that look at runs and change nothing in them: `list`, `status`, `report`, `stats` and `open`.

use super::{WhichRun, task_id};
use crate::{
    context::{Context, RunWithExtras},
    document::{Document, markdown},
    exit::{Error, Exit, Result},
    output,
    pages::{self, lists::RepositoryColumn},
};
use greenrail_engine::{Kind, RunScope};
use greenrail_types::ids::TaskId;
use greenrail_view::RunState;
use serde_json::json;
use std::io::IsTerminal;

/// List this repository's runs, newest first
#[derive(clap::Args)]
pub(crate) struct ListArgs {
    /// List every repository's runs
    #[arg(long)]
    all: bool,
}

impl ListArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let runs = context.service.list(RunScope::all_if(self.all))?;
        let readable: Vec<_> = runs.iter().filter(|run| run.state != RunState::Unreadable).collect();
        let spans_repositories = self.all || readable.windows(2).any(|pair| pair[0].repository != pair[1].repository);
        let column = if spans_repositories { RepositoryColumn::Shown } else { RepositoryColumn::Hidden };
        context.show(&runs, || pages::lists::runs(&runs, column))
    }
}

/// Show how each model has done in each role, and at what cost
#[derive(clap::Args)]
pub(crate) struct StatsArgs {
    /// Count every repository's runs
    #[arg(long)]
    all: bool,
}

impl StatsArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let (stats, unreadable) = context.service.stats(RunScope::all_if(self.all))?;
        output::document_to_stderr(&pages::lists::unreadable_runs(&unreadable));
        let mut value = json!(stats);
        value["unreadable"] = json!(unreadable);
        context.show(&value, || pages::stats::stats(&stats))
    }
}

/// Show where a run stands, and what to do next
#[derive(clap::Args)]
#[command(after_help = "Examples:
  greenrail status
  greenrail status RUN --json")]
pub(crate) struct StatusArgs {
    #[command(flatten)]
    run: WhichRun,
}

impl StatusArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let report = context.service.report(&self.run.resolve(context)?)?;
        context.show_run(&report, pages::report::status)
    }
}

/// Show what was verified, decided, left open and spent
#[derive(clap::Args)]
#[command(after_help = "Examples:
  greenrail report
  greenrail report RUN --format html > report.html
  greenrail report --format junit > junit.xml")]
pub(crate) struct ReportArgs {
    #[command(flatten)]
    run: WhichRun,
    /// What to print it as; html is one file, with the graph and the timeline
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: ReportFormat,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum ReportFormat {
    #[default]
    Text,
    #[value(alias = "md")]
    Markdown,
    Html,
    Junit,
}

impl ReportArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        if context.json && self.format != ReportFormat::Text {
            return Err(Error::refused(
                Kind::InvalidArgument,
                "--json and --format each say what to print; give one of them",
            ));
        }
        let report = context.service.report(&self.run.resolve(context)?)?;
        let file = match self.format {
            ReportFormat::Text => return context.show(&report, || pages::report::full(&report)),
            ReportFormat::Markdown => markdown::render(&pages::report::full(&report)),
            ReportFormat::Html => pages::export::html(&report),
            ReportFormat::Junit => pages::export::junit(&report),
        };
        output::bytes(file)?;
        Ok(Exit::Done)
    }
}

/// Print a folder with a run's files, set up, to try or edit
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cd \"$(greenrail open)\"")]
pub(crate) struct OpenArgs {
    #[command(flatten)]
    run: WhichRun,
    /// Open this task's latest files instead of the run branch
    #[arg(value_parser = task_id)]
    task: Option<TaskId>,
}

impl OpenArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let id = self.run.resolve(context)?;
        let path = context.service.open_tree(&id, self.task.as_ref())?;
        if context.json || std::io::stdout().is_terminal() {
            let run = context.service.report(&id)?.run;
            let path = path.to_string_lossy();
            return context
                .show(&RunWithExtras { run: &run, more: json!({ "path": path }) }, || Document::line(&*path));
        }
        // For `cd "$(greenrail open)"`, print the exact bytes of the path, with nothing escaped.
        output::bytes([path.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
        Ok(Exit::Done)
    }
}
