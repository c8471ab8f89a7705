//! The `diff` command, which prints the change of a run or of one task as a patch.

use super::{WhichRun, task_id};
use crate::{
    context::{Context, RunWithExtras},
    document::{Style, ansi::paint},
    exit::{Exit, Result},
    output, pager, pages,
};
use greenrail_types::ids::{RunId, TaskId};
use greenrail_view::RunView;
use serde_json::json;
use std::io::IsTerminal;

/// Show a run's change as a patch
#[derive(clap::Args)]
#[command(after_help = "Examples:
  greenrail diff
  greenrail diff --stat
  greenrail diff RUN parser
  greenrail diff RUN | git apply")]
pub(crate) struct DiffArgs {
    #[command(flatten)]
    run: WhichRun,
    /// Show only this task's change, finished or not
    #[arg(value_parser = task_id)]
    task: Option<TaskId>,
    /// Show the files with their line counts, instead of the patch
    #[arg(long)]
    stat: bool,
    /// At a terminal, print it instead of using git's pager
    #[arg(long)]
    no_pager: bool,
}

impl DiffArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let id = self.run.resolve(context)?;
        if self.stat {
            return self.show_stat(context, &id);
        }
        let mut patch = Vec::new();
        context.service.diff(&id, self.task.as_ref(), &mut patch)?;
        if context.json {
            let run = context.service.report(&id)?.run;
            output::json(&RunWithExtras { run: &run, more: json!({ "patch": String::from_utf8_lossy(&patch) }) })?;
        } else if patch.is_empty() {
            output::to_stderr(&self.why_empty(&context.service.report(&id)?.run));
        } else if std::io::stdout().is_terminal() {
            let text = for_a_terminal(&String::from_utf8_lossy(&patch));
            let pager = if self.no_pager { None } else { context.service.diff_pager(&id)? };
            match pager {
                Some(pager) => pager::show(&pager, &text, &context.signals)?,
                None => output::bytes(text)?,
            }
        } else {
            // Print the patch byte for byte, so that it can be piped to `git apply`.
            output::bytes(patch)?;
        }
        Ok(Exit::Done)
    }

    fn show_stat(&self, context: &Context, id: &RunId) -> Result<Exit> {
        let files = context.service.diff_stat(id, self.task.as_ref())?;
        let run = context.service.report(id)?.run;
        if files.is_empty() && !context.json {
            output::to_stderr(&self.why_empty(&run));
            return Ok(Exit::Done);
        }
        context.show(&RunWithExtras { run: &run, more: json!({ "files": files }) }, || pages::files::stat(&files))
    }

    fn why_empty(&self, run: &RunView) -> String {
        let id = &run.id;
        let unmerged = run.tasks.iter().find(|task| task.files_changed > 0 && task.commit.is_none());
        match unmerged {
            Some(task) if self.task.is_none() => {
                format!("Nothing is on the run branch yet. For a task's saved work: greenrail diff {id} {}\n", task.id)
            }
            _ => format!("No change. See greenrail status {id}\n"),
        }
    }
}

/// Colours a patch, and escapes its control characters.
fn for_a_terminal(patch: &str) -> String {
    let colour = output::stdout_colour();
    let style = |line: &str| match line.bytes().next() {
        Some(b'+') => Style::Good,
        Some(b'-') => Style::Bad,
        Some(b'd') => Style::Strong,
        Some(b' ') => Style::Plain,
        _ => Style::Faint,
    };
    patch.lines().map(|line| paint(line, style(line), colour) + "\n").collect()
}
