//! The adapter for a `command` agent, which can be any program. It gets the prompt on stdin. On stdout it may print
//! events as JSON lines, and all other lines are its answer.

use super::{
    Adapter, AgentExit, CallRequest, EnvVars, LaunchError, LaunchSpec, Metering, OutputParser, counts,
    refusal::{AgentErrors, reason_in_command_error},
    request::create_private_dir,
    stream::{Events, crash, note, str_of},
    user_files::read_optional,
};
use crate::{
    agent_result::{self, MAX_RESULT_BYTES},
    event::{AgentEvent, ToolCall},
};
use greenrail_core::{
    cause::{AgentProgram, Crash, RefusalKind},
    result::{Reported, ResultStatus},
};
use greenrail_types::{config::Agent, money::Money, text};
use serde_json::Value;
use std::{fs::Metadata, path::PathBuf, time::Duration};

const ERRORS: AgentErrors = AgentErrors(AgentProgram::Command);
const ANSWER_BYTES: usize = 1 << 20;
/// An agent that has written its result, and then prints nothing for this many seconds, has finished.
const LINGER_TICKS: u32 = 10;
const TOKENS: [&str; 4] = ["input", "cached", "cache_write", "output"];

pub(super) struct Command;

impl Adapter for Command {
    fn metering(&self, _agent: &Agent) -> Metering {
        Metering::Unknown
    }

    /// The caller adds the variables that a request does not know: run, task, attempt, slot and port, and the model's
    /// name if it has no id.
    fn launch(&self, request: &CallRequest, env: &EnvVars) -> Result<LaunchSpec, LaunchError> {
        if request.interactive {
            return Ok(LaunchSpec::shell(request, env));
        }
        let prompt = format!("{}\n\n{}", request.instructions_with_skills().trim_end(), request.prompt()?);
        let prompt_file = request.write("whole-prompt.md", prompt.trim_start())?;
        create_private_dir(&request.outbox())?;

        let mut launch = LaunchSpec::of(request);
        launch.set_env("GREENRAIL_ROLE", request.role.name.to_string());
        launch.set_env("GREENRAIL_PROMPT_FILE", &prompt_file);
        launch.set_env("GREENRAIL_RESULT_FILE", request.result_file());
        if let Some(model) = &request.model {
            launch.set_env("GREENRAIL_MODEL", model);
        }
        if let Some(folder) = request.attached.first().and_then(|file| file.path.parent()) {
            launch.set_env("GREENRAIL_ATTACHMENTS", folder);
        }
        launch.stdin = prompt_file.into();
        launch.writable.push(request.outbox());
        Ok(launch)
    }

    fn parser(&self, request: &CallRequest) -> Box<dyn OutputParser> {
        Box::new(CommandOutput { result_file: request.result_file(), ..CommandOutput::default() })
    }
}

#[derive(Default)]
struct CommandOutput {
    answer: BoundedText,
    /// An error event outranks the exit code and stderr.
    failed: bool,
    result_file: PathBuf,
    /// Ticks with a result in the file, since the last line.
    quiet_ticks: u32,
}

impl CommandOutput {
    /// Whether the result file holds a result. The status `failed` does not count: a wrapper script may write that
    /// first, as the result in case it dies.
    fn has_result(&self) -> bool {
        let is_readable = |found: Metadata| found.is_file() && found.len() <= MAX_RESULT_BYTES as u64;
        let bytes = if self.result_file.symlink_metadata().is_ok_and(is_readable) {
            read_optional(&self.result_file)
        } else {
            None
        };
        let (_, reported) = agent_result::read("", bytes.as_deref());
        matches!(reported, Reported::Result(result) if result.status != ResultStatus::Failed)
    }
}

impl OutputParser for CommandOutput {
    fn tick_interval(&self) -> Option<Duration> {
        Some(Duration::from_secs(1))
    }

    fn tick(&mut self) -> Events {
        self.quiet_ticks = if self.has_result() { self.quiet_ticks.saturating_add(1) } else { 0 };
        if self.quiet_ticks == LINGER_TICKS {
            vec![AgentEvent::Answer { text: self.answer.clone().finish() }]
        } else {
            Events::new()
        }
    }

    fn line(&mut self, line: &str) -> Events {
        self.quiet_ticks = 0;
        let Some(events) = events_of_command_line(line) else {
            self.answer.push(line);
            self.answer.push("\n");
            return Events::new();
        };
        self.failed |= events.iter().any(|event| matches!(event, AgentEvent::Error { .. } | AgentEvent::Refusal(_)));
        events
    }

    fn end(&mut self, exit: AgentExit, stderr_tail: &str) -> Events {
        let text = std::mem::take(&mut self.answer).finish();
        if exit == AgentExit::Code(0) && !self.failed {
            return vec![AgentEvent::Answer { text }];
        }
        let mut events = Events::new();
        if !text.is_empty() {
            events.push(AgentEvent::Message { text });
        }
        if !self.failed && exit != AgentExit::Stopped {
            events.extend(refusal_in_stderr(stderr_tail).or_else(|| crash(ERRORS.0, exit, stderr_tail)));
        }
        events
    }
}

/// The events in one line that a `command` agent has printed. `None` for a plain line.
pub fn events_of_command_line(line: &str) -> Option<Vec<AgentEvent>> {
    let is_object = line.trim_start().starts_with('{');
    let event: Value = if is_object { serde_json::from_str(line).unwrap_or_default() } else { Value::Null };
    Some(match str_of(&event["type"]) {
        "usage" => usage(&event),
        "turn" => vec![AgentEvent::Turn],
        "tool" => vec![AgentEvent::Tool(ToolCall {
            name: text::head(str_of(&event["name"]), 200),
            detail: text::head(str_of(&event["detail"]), 4000),
            fingerprint: None,
        })],
        "error" => {
            let error = event["message"].as_str().unwrap_or(line);
            let crash = || AgentEvent::Error { crash: Crash::CommandFailed { error: text::headline(error, 500) } };
            vec![refusal(error).unwrap_or_else(crash)]
        }
        _ => return None,
    })
}

fn refusal(error: &str) -> Option<AgentEvent> {
    reason_in_command_error(error).map(|cause| ERRORS.refusal(cause, error, None))
}

/// Looks for a provider's refusal in stderr. A rate or usage limit counts on any line. A server error counts only on
/// the last line, since earlier ones may come from tests that the agent ran.
fn refusal_in_stderr(stderr: &str) -> Option<AgentEvent> {
    let is_limit = |event: &AgentEvent| matches!(event, AgentEvent::Refusal(it) if it.kind != RefusalKind::Unavailable);
    let mut lines = stderr.trim_end().lines().rev();
    lines.next().and_then(refusal).or_else(|| lines.filter_map(refusal).find(is_limit))
}

fn usage(event: &Value) -> Events {
    let given = TOKENS.into_iter().chain(["cost_usd"]).filter(|name| !event[name].is_null());
    let (good, bad): (Vec<_>, Vec<_>) = given.partition(|name| counts::count(&event[name]).is_some());
    let mut events = Events::new();
    if !bad.is_empty() {
        events.push(note(&format!("passed over usage that is negative or no number: {}", bad.join(", "))));
    }
    let is_known = |name: &&String| TOKENS.contains(&name.as_str()) || ["type", "cost_usd"].contains(&name.as_str());
    let unknown: Vec<_> =
        event.as_object().into_iter().flat_map(|fields| fields.keys()).filter(|name| !is_known(name)).collect();
    if !unknown.is_empty() {
        events.push(note(&format!("passed over usage with an unknown name: {}", text::list(unknown))));
    }
    // A call that reports no usage is charged its reserve. A report with no valid number must not avoid that.
    if !good.is_empty() {
        let cost = event["cost_usd"].as_f64().and_then(Money::from_usd);
        events.push(AgentEvent::Usage { tokens: counts::tokens(event, TOKENS), cost });
    }
    events
}

/// Text that loses its middle when it grows too long. Both ends matter: an answer may begin with a verdict, and end
/// with a result.
#[derive(Clone, Default)]
struct BoundedText {
    text: String,
    /// Where the cut is.
    gap: Option<usize>,
}

impl BoundedText {
    const MARK: &str = "\n[… cut: the answer was longer than 1 MiB …]\n";

    fn push(&mut self, more: &str) {
        self.text.push_str(more);
        // The text may grow past the limit, so that its bytes are moved only now and then.
        if self.text.len() > ANSWER_BYTES + ANSWER_BYTES / 4 {
            self.cut();
        }
    }

    fn cut(&mut self) {
        let half = (ANSWER_BYTES - Self::MARK.len()) / 2;
        let gap = *self.gap.get_or_insert(self.text.floor_char_boundary(half));
        let tail = self.text.ceil_char_boundary(self.text.len().saturating_sub(half));
        self.text.drain(gap..tail.max(gap));
    }

    fn finish(mut self) -> String {
        if self.gap.is_some() || self.text.trim_end().len() > ANSWER_BYTES {
            self.cut();
        }
        if let Some(gap) = self.gap {
            self.text.insert_str(gap, Self::MARK);
        }
        self.text.truncate(self.text.trim_end().len());
        self.text.shrink_to_fit();
        self.text
    }
}
