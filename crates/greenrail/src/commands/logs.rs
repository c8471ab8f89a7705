//! The commands that print a run's records: `logs` prints what agents and checks wrote, and `trace` prints the journal.

use super::{WhichRun, task_id};
use crate::{
    context::Context,
    exit::{Error, Exit, Result},
    output,
    pages::transcript::{Prompts, Transcript},
};
use greenrail_engine::{OutputFormat, ReadMode};
use greenrail_types::ids::TaskId;
use std::io::{self, Write};

/// Show what a run's agents and checks said
#[derive(clap::Args)]
#[command(after_help = "Examples:
  greenrail logs -f
  greenrail logs RUN parser --raw")]
pub(crate) struct LogsArgs {
    #[command(flatten)]
    run: WhichRun,
    /// Show only this task's logs
    #[arg(value_parser = task_id)]
    task: Option<TaskId>,
    /// Keep printing until the run stops
    #[arg(short, long)]
    follow: bool,
    /// Show each prompt, and the agent's output as it printed it
    #[arg(long)]
    raw: bool,
}

impl LogsArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let id = self.run.resolve(context)?;
        let prompts = if self.raw { Prompts::Shown } else { Prompts::Hidden };
        let mut transcript = Transcript::new(prompts, output::stdout_colour());
        context.service.logs(
            &id,
            self.task.as_ref(),
            ReadMode::follow_if(self.follow),
            OutputFormat::raw_if(self.raw),
            &mut |line| {
                let text = if context.json { json_line(&serde_json::json!(line)) } else { transcript.entry(&line) };
                if let Err(cause) = io::stdout().write_all(text.as_bytes()) {
                    // Exit here, or `--follow` would go on with no reader. This command holds nothing that needs cleaning
                    // up.
                    let exit = match output::ignore_broken_pipe(Err(cause)) {
                        Ok(()) => Exit::Done,
                        Err(error) => Error::from(error).show_as_text(),
                    };
                    std::process::exit(exit as i32);
                }
            },
        )?;
        if !context.json && transcript.is_empty() {
            output::to_stderr(&format!("Nothing has been logged. See greenrail status {id}\n"));
        }
        Ok(Exit::Done)
    }
}

fn json_line(value: &serde_json::Value) -> String {
    output::terminal_safe_json(&value.to_string()) + "\n"
}

/// Print a run's journal as JSON Lines
#[derive(clap::Args)]
#[command(after_help = "Examples:
  greenrail trace RUN
  greenrail trace RUN --format chrome > trace.json")]
pub(crate) struct TraceArgs {
    #[command(flatten)]
    run: WhichRun,
    /// With chrome, print its calls and checks as a trace that Perfetto opens
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: TraceFormat,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum TraceFormat {
    #[default]
    Journal,
    Chrome,
}

impl TraceArgs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let id = self.run.resolve(context)?;
        let records = match self.format {
            TraceFormat::Journal => context.service.trace(&id)?,
            TraceFormat::Chrome => vec![crate::pages::export::chrome_trace(&context.service.report(&id)?)],
        };
        for record in &records {
            output::bytes(json_line(record))?;
        }
        Ok(Exit::Done)
    }
}
