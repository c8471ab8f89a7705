//! `logs` and `trace`, which print as they go.

use super::{WhichRun, task_id};
use crate::{
    context::Context,
    document::{Row, Style},
    exit::{Exit, Result},
    output,
};
use greenrail_agents::event::AgentEvent;
use greenrail_engine::{LogEntry, LogLine};
use greenrail_types::{ids::TaskId, text, time::Millis};
use std::io::{self, Write};

/// Show what a run's agents and checks said
#[derive(clap::Args)]
#[command(after_help = "Examples:
  greenrail logs -f
  greenrail logs RUN parser --raw")]
pub(crate) struct Logs {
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

impl Logs {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let id = self.run.resolve(context)?;
        let mut transcript = Transcript::for_stdout(self.raw);
        context.service.logs(&id, self.task.as_ref(), self.follow, self.raw, &mut |line| {
            let text = if context.json { json_line(&serde_json::json!(line)) } else { transcript.entry(&line) };
            if let Err(cause) = io::stdout().write_all(text.as_bytes()) {
                // A follower would otherwise go on for nobody. It holds nothing that needs putting away.
                let exit = output::written(Err(cause)).map_or_else(|error| error.show(false), |()| Exit::Done);
                std::process::exit(exit as i32);
            }
        })?;
        if !context.json && !transcript.has_begun {
            output::tell(&format!("Nothing has been logged. See greenrail status {id}\n"));
        }
        Ok(Exit::Done)
    }
}

fn json_line(value: &serde_json::Value) -> String {
    output::inert_json(&value.to_string()) + "\n"
}

#[derive(Default)]
pub(crate) struct Transcript {
    raw: bool,
    colour: bool,
    has_begun: bool,
    /// An agent's answer often repeats its last message.
    last_message: String,
}

impl Transcript {
    pub(crate) fn for_stdout(raw: bool) -> Self {
        Self { raw, colour: output::stdout_has_colour(), ..Self::default() }
    }

    pub(crate) fn entry(&mut self, line: &LogLine) -> String {
        self.rows(&line.entry, &line.tasks).iter().map(|row| row.painted(self.colour) + "\n").collect()
    }

    pub(crate) fn rows(&mut self, entry: &LogEntry, tasks: &[String]) -> Vec<Row> {
        match entry {
            LogEntry::Heading { title } => {
                let gap = std::mem::replace(&mut self.has_begun, true).then(Row::default);
                let tasks = if tasks.is_empty() { String::new() } else { format!("{}: ", text::list(tasks)) };
                self.last_message.clear();
                gap.into_iter().chain(lines("== ", &format!("{tasks}{title}"), Style::Strong)).collect()
            }
            LogEntry::Prompt { text } if self.raw => lines("> ", text, Style::Faint),
            LogEntry::Prompt { .. } => Vec::new(),
            LogEntry::Output { text } => vec![Row::of(text)],
            LogEntry::End { ok, status, took_ms } => {
                lines("-- ", &format!("{status}, {}", Millis(*took_ms)), if *ok { Style::Faint } else { Style::Bad })
            }
            LogEntry::Agent(event) => self.event(event),
        }
    }

    fn event(&mut self, event: &AgentEvent) -> Vec<Row> {
        match event {
            AgentEvent::Answer { text } if text.trim() == self.last_message.trim() => Vec::new(),
            AgentEvent::Message { text } | AgentEvent::Answer { text } => {
                self.last_message.clone_from(text);
                lines("", text, Style::Plain)
            }
            AgentEvent::Tool(tool) if tool.name == "shell" => lines("$ ", &tool.detail, Style::Good),
            AgentEvent::Tool(tool) => lines("", &format!("[{}] {}", tool.name, tool.detail), Style::Good),
            AgentEvent::CommandEnd(end) => {
                let style = if end.exit_code == Some(0) { Style::Faint } else { Style::Warning };
                let mut rows = lines("  | ", &end.output, Style::Faint);
                rows.extend(lines("  ", &end.status_line(), style));
                rows
            }
            AgentEvent::Retry { text, wait, .. } => {
                lines("", &greenrail_agents::event::retry_line(text, *wait), Style::Warning)
            }
            AgentEvent::Refusal(refusal) => lines("refused: ", &refusal.message, Style::Bad),
            AgentEvent::Error { message } | AgentEvent::UnreadableUsage { message } => {
                lines("error: ", message, Style::Bad)
            }
            AgentEvent::SessionLost => lines("note: ", "the session to resume is gone", Style::Warning),
            AgentEvent::Note { text } => lines("note: ", text, Style::Faint),
            AgentEvent::Session(_) | AgentEvent::Turn | AgentEvent::Usage { .. } | AgentEvent::TotalCost { .. } => {
                Vec::new()
            }
        }
    }
}

fn lines(mark: &str, text: &str, style: Style) -> Vec<Row> {
    text.lines().map(|line| Row::of(style.on(format!("{mark}{line}")))).collect()
}

/// Print a run's journal as JSON Lines
#[derive(clap::Args)]
#[command(after_help = "Examples:
  greenrail trace RUN
  greenrail trace RUN --format chrome > trace.json")]
pub(crate) struct Trace {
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

impl Trace {
    pub(super) fn execute(self, context: &Context) -> Result<Exit> {
        let id = self.run.resolve(context)?;
        let records = match self.format {
            TraceFormat::Journal => context.service.trace(&id)?,
            TraceFormat::Chrome => vec![crate::pages::export::chrome_trace(&context.service.report(&id)?)],
        };
        records.iter().try_for_each(|record| output::bytes(json_line(record))).map(|()| Exit::Done)
    }
}
