//! Turns the log of an agent or a check into rows for a terminal. `logs`, `watch`, agents' panes and MCP all use it.

use crate::document::{Colour, Row, Style};
use greenrail_agents::event::AgentEvent;
use greenrail_engine::{LogEntry, LogLine};
use greenrail_messages::Describe;
use greenrail_types::{text, time::Millis};

/// Whether a transcript includes the prompts that agents were given.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Prompts {
    Shown,
    #[default]
    Hidden,
}

/// Formats log entries one after another. By default it leaves out prompts and colour.
#[derive(Default)]
pub(crate) struct Transcript {
    prompts: Prompts,
    colour: Colour,
    has_heading: bool,
    /// An agent's final answer often repeats its last message, and is then left out.
    last_message: String,
}

impl Transcript {
    pub(crate) fn new(prompts: Prompts, colour: Colour) -> Self {
        Self { prompts, colour, ..Self::default() }
    }

    /// Whether no job's log has been formatted yet.
    pub(crate) fn is_empty(&self) -> bool {
        !self.has_heading
    }

    /// Formats one entry as text, with a line end after each row.
    pub(crate) fn entry(&mut self, line: &LogLine) -> String {
        self.rows(&line.entry, &line.tasks).iter().map(|row| row.painted(self.colour) + "\n").collect()
    }

    pub(crate) fn rows(&mut self, entry: &LogEntry, tasks: &[String]) -> Vec<Row> {
        match entry {
            LogEntry::Heading { title } => {
                let mut rows = Vec::new();
                if self.has_heading {
                    rows.push(Row::default());
                }
                self.has_heading = true;
                let tasks = if tasks.is_empty() { String::new() } else { format!("{}: ", text::list(tasks)) };
                self.last_message.clear();
                rows.extend(lines("== ", &format!("{tasks}{title}"), Style::Strong));
                rows
            }
            LogEntry::Prompt { text } if self.prompts == Prompts::Shown => lines("> ", text, Style::Faint),
            LogEntry::Prompt { .. } => Vec::new(),
            LogEntry::Output { text } => vec![Row::of(text)],
            LogEntry::Dropped { bytes } => lines("", &greenrail_exec::dropped_note(*bytes), Style::Warning),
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
            AgentEvent::Retry { wait, refusal } => {
                lines("", &greenrail_agents::event::retry_line(&refusal.cause, *wait), Style::Warning)
            }
            AgentEvent::Refusal(refusal) => lines("refused: ", &refusal.cause.in_english(), Style::Bad),
            AgentEvent::Error { crash } => lines("error: ", &crash.in_english(), Style::Bad),
            AgentEvent::UnreadableUsage { problem } => lines("error: ", &problem.in_english(), Style::Bad),
            AgentEvent::SessionLost => lines("note: ", "the session to resume is gone", Style::Warning),
            AgentEvent::Note { text } => lines("note: ", text, Style::Faint),
            AgentEvent::Session(_) | AgentEvent::Turn | AgentEvent::Usage { .. } | AgentEvent::TotalCost { .. } => {
                Vec::new()
            }
        }
    }
}

/// A row for each line of the text, each after `mark`.
fn lines(mark: &str, text: &str, style: Style) -> Vec<Row> {
    text.lines().map(|line| Row::of(style.on(format!("{mark}{line}")))).collect()
}
