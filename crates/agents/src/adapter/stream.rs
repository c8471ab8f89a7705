//! What the agents that print JSON Lines have in common: how a call can end.

use super::{
    AgentExit, CallRequest, OutputParser,
    refusal::{Cause, Voice},
    tail, tools,
};
use crate::event::AgentEvent;
use greenrail_types::text;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::time::Duration;

pub(super) type Events = Vec<AgentEvent>;

/// One agent's events.
pub(super) trait Dialect: Send + 'static {
    const VOICE: Voice;
    /// What it says on stderr when the session to resume is gone.
    const LOST_SESSION: Option<&'static str> = None;

    /// False for an event that it does not know.
    fn event(&mut self, event: &Value, out: &mut Events) -> bool;

    /// Whether it has a file to [`poll`](Self::poll).
    fn polls(&self) -> bool {
        false
    }

    fn poll(&mut self, _out: &mut Events) {}

    /// Comes once the program has ended, after the last [`poll`](Self::poll).
    fn finish(&mut self, _out: &mut Events) {}

    /// The answer or failure that it held back, since the agent might have gone on.
    fn last_word(&mut self) -> Option<AgentEvent> {
        None
    }
}

pub(super) fn parser(request: &CallRequest, dialect: impl Dialect) -> Box<dyn OutputParser> {
    Box::new(Stream {
        dialect,
        resuming: request.session.is_some(),
        worked: false,
        concluded: false,
        unreadable: false,
    })
}

struct Stream<D> {
    dialect: D,
    resuming: bool,
    /// Whether a model has answered.
    worked: bool,
    concluded: bool,
    /// Whether usage that cannot be read has been reported.
    unreadable: bool,
}

impl<D: Dialect> Stream<D> {
    /// Agents say one failure several times. Only the first conclusion goes out.
    fn pass(&mut self, mut events: Events) -> Events {
        use AgentEvent::{Answer, Error, Refusal, SessionLost, Tool, Turn};
        events.retain_mut(|event| {
            match event {
                AgentEvent::CommandEnd(end) => tools::clip(end),
                AgentEvent::UnreadableUsage { .. } => return !std::mem::replace(&mut self.unreadable, true),
                _ => {}
            }
            self.worked |= matches!(event, Turn | Tool(_));
            let concludes = matches!(event, Answer { .. } | Refusal(_) | Error { .. } | SessionLost);
            !(concludes && std::mem::replace(&mut self.concluded, true))
        });
        events
    }

    fn verdict(&mut self, exit: AgentExit, stderr: &str) -> Option<AgentEvent> {
        let held = self.dialect.last_word();
        match exit {
            AgentExit::Stopped => return None,
            AgentExit::Code(0) => {
                let message = format!("{}'s output ended before its answer; see greenrail logs", D::VOICE.name);
                return held.or(Some(AgentEvent::Error { message }));
            }
            _ if held.as_ref().is_some_and(|held| !matches!(held, AgentEvent::Answer { .. })) => return held,
            _ => {}
        }
        if self.resuming && !self.worked && D::LOST_SESSION.is_some_and(|words| stderr.contains(words)) {
            return Some(AgentEvent::SessionLost);
        }
        // Once it has worked, earlier lines may quote its commands and files.
        let lines = stderr.trim_end().lines().rev().take(if self.worked { 1 } else { usize::MAX });
        let refusal = lines.into_iter().find_map(|line| Some(D::VOICE.refusal(Cause::of(line)?, line, None)));
        Some(refusal.unwrap_or_else(|| crash(D::VOICE.name, exit, stderr)))
    }
}

impl<D: Dialect> OutputParser for Stream<D> {
    fn line(&mut self, line: &str) -> Events {
        let mut out = Events::new();
        self.dialect.poll(&mut out);
        let known = serde_json::from_str(line).is_ok_and(|event| self.dialect.event(&event, &mut out));
        if !known && !line.trim().is_empty() {
            out.push(note(&format!("unknown output: {}", text::head(line, NOTE_CHARS))));
        }
        self.pass(out)
    }

    fn tick_interval(&self) -> Option<Duration> {
        self.dialect.polls().then_some(tail::INTERVAL)
    }

    fn tick(&mut self) -> Events {
        let mut out = Events::new();
        self.dialect.poll(&mut out);
        self.pass(out)
    }

    fn end(&mut self, exit: AgentExit, stderr_tail: &str) -> Events {
        let mut last = Events::new();
        self.dialect.poll(&mut last);
        self.dialect.finish(&mut last);
        let mut out = self.pass(last);
        let verdict = self.verdict(exit, stderr_tail);
        out.extend(self.pass(verdict.into_iter().collect()));
        out
    }
}

const NOTE_CHARS: usize = 500;

pub(super) fn note(text: &str) -> AgentEvent {
    AgentEvent::Note { text: text::headline(text, NOTE_CHARS) }
}

/// One line for a failed call: how it ended, and the likeliest line of its stderr.
pub(super) fn crash(name: &str, exit: AgentExit, stderr: &str) -> AgentEvent {
    let how = match exit {
        AgentExit::Code(code) => format!("exited with code {code}"),
        AgentExit::Signal(signal) => format!("was killed by signal {signal}"),
        AgentExit::Stopped => "was stopped".to_owned(),
    };
    let mut lines = stderr.trim_end().lines().rev();
    let said = lines.clone().find(|line| line.to_lowercase().contains("error")).or(lines.next());
    let said = said.map(|line| format!(" ({})", text::headline(line, 300))).unwrap_or_default();
    AgentEvent::Error { message: format!("{name} {how}{said}; see greenrail logs") }
}

/// Reads a usage event as `T`. If it does not fit, that goes to `out` as an error.
pub(super) fn typed<T: DeserializeOwned>(voice: Voice, value: &Value, out: &mut Events) -> Option<T> {
    T::deserialize(value).map_err(|cause| out.push(voice.unreadable_usage(cause))).ok()
}

/// A string, or nothing.
pub(super) fn str_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A list, or nothing.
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
