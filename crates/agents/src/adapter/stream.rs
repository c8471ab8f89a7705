//! The parser that all agents that print JSON Lines share. Each agent's [`OutputFormat`] reads single events. This
//! module handles unknown lines, and makes sure that a call gets one conclusion (an answer, a refusal, an error or a
//! lost session), however its process ends.

use super::{
    counts::invalid_usage,
    interface::{AgentExit, OutputParser},
    refusal::{AgentErrors, reason_in},
    request::CallRequest,
    tail, tools,
};
use crate::event::AgentEvent;
use greenrail_core::cause::{AgentProgram, Crash, ProcessExit};
use greenrail_types::text;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::time::Duration;

pub(super) type Events = Vec<AgentEvent>;

/// How to read one agent's output.
pub(super) trait OutputFormat: Send + 'static {
    const ERRORS: AgentErrors;
    /// What the agent prints on stderr when the session to resume is gone.
    const LOST_SESSION: Option<&'static str> = None;

    /// Translates one line of JSON into events. Returns false for a line that it does not know.
    fn event(&mut self, event: &Value, out: &mut Events) -> bool;

    /// Whether the agent also reports through a file, which [`poll`](Self::poll) reads.
    fn polls(&self) -> bool {
        false
    }

    fn poll(&mut self, _out: &mut Events) {}

    /// Comes once the program has ended, after the last [`poll`](Self::poll).
    fn finish(&mut self, _out: &mut Events) {}

    /// The answer or failure that was held back, since the agent might have gone on.
    fn pending_conclusion(&mut self) -> Option<AgentEvent> {
        None
    }
}

pub(super) fn parser(request: &CallRequest, output: impl OutputFormat) -> Box<dyn OutputParser> {
    Box::new(JsonLinesParser {
        output,
        resuming: request.session.is_some(),
        model_has_answered: false,
        concluded: false,
        unreadable: false,
    })
}

struct JsonLinesParser<D> {
    output: D,
    resuming: bool,
    /// Whether a model has answered.
    model_has_answered: bool,
    concluded: bool,
    /// Whether usage that cannot be read has been reported.
    unreadable: bool,
}

impl<D: OutputFormat> JsonLinesParser<D> {
    /// Shortens long output, and drops repeats: agents report one failure several times, and only the first conclusion
    /// is kept.
    fn filter_events(&mut self, mut events: Events) -> Events {
        use AgentEvent::{Answer, Error, Refusal, SessionLost, Tool, Turn};
        events.retain_mut(|event| {
            match event {
                AgentEvent::CommandEnd(end) => tools::clip(end),
                AgentEvent::UnreadableUsage { .. } => return !std::mem::replace(&mut self.unreadable, true),
                _ => {}
            }
            self.model_has_answered |= matches!(event, Turn | Tool(_));
            let concludes = matches!(event, Answer { .. } | Refusal(_) | Error { .. } | SessionLost);
            !(concludes && std::mem::replace(&mut self.concluded, true))
        });
        events
    }

    /// The conclusion that follows from how the process ended. It is used only if the output had none.
    fn conclusion_at_exit(&mut self, exit: AgentExit, stderr: &str) -> Option<AgentEvent> {
        let held = self.output.pending_conclusion();
        match exit {
            AgentExit::Stopped => return None,
            AgentExit::Code(0) => {
                return held.or(Some(AgentEvent::Error { crash: Crash::OutputEnded { agent: D::ERRORS.0 } }));
            }
            _ if held.as_ref().is_some_and(|held| !matches!(held, AgentEvent::Answer { .. })) => return held,
            _ => {}
        }
        if self.resuming && !self.model_has_answered && D::LOST_SESSION.is_some_and(|words| stderr.contains(words)) {
            return Some(AgentEvent::SessionLost);
        }
        // Once a model has answered, earlier lines of stderr may quote its commands and files. Then only the last line
        // is trusted.
        let lines = stderr.trim_end().lines().rev().take(if self.model_has_answered { 1 } else { usize::MAX });
        let refusal = lines.into_iter().find_map(|line| Some(D::ERRORS.refusal(reason_in(line)?, line, None)));
        refusal.or_else(|| crash(D::ERRORS.0, exit, stderr))
    }
}

impl<D: OutputFormat> OutputParser for JsonLinesParser<D> {
    fn line(&mut self, line: &str) -> Events {
        let mut out = Events::new();
        self.output.poll(&mut out);
        let known = serde_json::from_str(line).is_ok_and(|event| self.output.event(&event, &mut out));
        if !known && !line.trim().is_empty() {
            out.push(note(&format!("unknown output: {}", text::head(line, NOTE_CHARS))));
        }
        self.filter_events(out)
    }

    fn tick_interval(&self) -> Option<Duration> {
        self.output.polls().then_some(tail::INTERVAL)
    }

    fn tick(&mut self) -> Events {
        let mut out = Events::new();
        self.output.poll(&mut out);
        self.filter_events(out)
    }

    fn end(&mut self, exit: AgentExit, stderr_tail: &str) -> Events {
        let mut last = Events::new();
        self.output.poll(&mut last);
        self.output.finish(&mut last);
        let mut out = self.filter_events(last);
        let conclusion_at_exit = self.conclusion_at_exit(exit, stderr_tail);
        out.extend(self.filter_events(conclusion_at_exit.into_iter().collect()));
        out
    }
}

const NOTE_CHARS: usize = 500;

pub(super) fn note(text: &str) -> AgentEvent {
    AgentEvent::Note { text: text::headline(text, NOTE_CHARS) }
}

/// The error for a program that failed and did not report why. `None` if greenrail stopped it.
pub(super) fn crash(agent: AgentProgram, exit: AgentExit, stderr: &str) -> Option<AgentEvent> {
    let exit = match exit {
        AgentExit::Code(code) => ProcessExit::Code(code),
        AgentExit::Signal(signal) => ProcessExit::Signal(signal),
        AgentExit::Stopped => return None,
    };
    let mut lines = stderr.trim_end().lines().rev();
    let line = lines.clone().find(|line| line.to_lowercase().contains("error")).or(lines.next());
    let stderr_line = line.map(|line| text::headline(line, 300));
    Some(AgentEvent::Error { crash: Crash::Exited { agent, exit, stderr_line } })
}

/// Reads a usage event as `T`. If it does not fit, that goes to `out` as an error.
pub(super) fn read_usage<T: DeserializeOwned>(errors: AgentErrors, value: &Value, out: &mut Events) -> Option<T> {
    match T::deserialize(value) {
        Ok(usage) => Some(usage),
        Err(cause) => {
            out.push(errors.unreadable_usage(invalid_usage(cause)));
            None
        }
    }
}

/// The value as a string. Empty if it is anything else.
pub(super) fn str_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The value as a list. Empty if it is anything else.
pub(super) fn list_of(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text blocks of a message's content.
pub(super) fn text_of(content: &Value) -> String {
    let texts = list_of(content).iter().filter(|block| block["type"] == "text").map(|block| str_of(&block["text"]));
    texts.collect::<Vec<_>>().join("\n")
}

/// An id that is safe to hand back as an argument.
pub(super) fn session_id(value: &Value) -> Option<&str> {
    let plain = |id: &str| id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    value.as_str().filter(|id| (1..=200).contains(&id.len()) && plain(id) && !id.starts_with('-'))
}
