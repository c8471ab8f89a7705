//! Turns pi's JSON output into events.

use crate::{
    adapter::{
        CallRequest, OutputParser,
        counts::{self, TokenCount},
        home::PrivateHome,
        refusal::{AgentErrors, reason_in},
        stream::{self, Events, OutputFormat, note, read_usage, session_id, str_of, text_of},
        tools::{self, OpenCommands},
    },
    event::{AgentEvent, CommandEnd},
};
use greenrail_core::cause::{AgentProgram, RefusalReason, Reset};
use greenrail_types::{money::Tokens, time::Millis};
use serde::Deserialize;
use serde_json::{Value, json};

pub(super) fn parser(request: &CallRequest) -> Box<dyn OutputParser> {
    let output = PiOutput {
        home: PrivateHome::of(request),
        state: json!({"workspace": request.workspace.to_str()}),
        commands: OpenCommands::default(),
        retry_after: None,
        pending: None,
    };
    stream::parser(request, output)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Usage {
    input: TokenCount,
    cache_read: TokenCount,
    cache_write: TokenCount,
    output: TokenCount,
    cost: Cost,
}

#[derive(Deserialize)]
struct Cost {
    total: f64,
}

struct PiOutput {
    home: PrivateHome,
    state: Value,
    commands: OpenCommands,
    /// The `Retry-After` of the request under way, as our extension reports it.
    retry_after: Option<Millis>,
    /// The conclusion of the call if the latest response turns out to be the last.
    pending: Option<AgentEvent>,
}

impl PiOutput {
    fn count(usage: &Value, out: &mut Events) {
        let Some(usage) = read_usage::<Usage>(Self::ERRORS, usage, out) else { return };
        let tokens = Tokens {
            input: usage.input.0,
            cached: usage.cache_read.0,
            cache_write: usage.cache_write.0,
            output: usage.output.0,
        };
        let cost = counts::known_cost(usage.cost.total);
        if tokens.total() > 0 || cost.is_some() {
            out.push(AgentEvent::Usage { tokens, cost });
        }
    }

    fn response(&mut self, message: &Value, out: &mut Events) {
        let stop = str_of(&message["stopReason"]);
        let failed = matches!(stop, "error" | "aborted");
        if !failed {
            out.push(AgentEvent::Turn);
        }
        Self::count(&message["usage"], out);
        if failed {
            return self.fail(message["errorMessage"].as_str().unwrap_or(stop), out);
        }
        let text = text_of(&message["content"]);
        if !text.is_empty() {
            out.push(AgentEvent::Message { text: text.clone() });
        }
        self.pending = (stop != "toolUse").then_some(AgentEvent::Answer { text });
    }

    /// A failure is held back if pi may recover: it retries, and compacts a conversation that has grown too long.
    fn fail(&mut self, error: &str, out: &mut Events) {
        let Some(cause) = reason_in(error) else {
            out.push(note(error));
            self.pending = Some(Self::ERRORS.failure(error));
            return;
        };
        let refusal = Self::ERRORS.refusal(cause, error, self.retry_after.map(Reset::After));
        if !cause.is_temporary() {
            out.push(refusal.clone());
        }
        self.pending = Some(refusal);
    }

    /// pi retries only what it takes for the provider's fault.
    fn retry(&self, event: &Value) -> AgentEvent {
        let error = str_of(&event["errorMessage"]);
        let wait = counts::count(&event["delayMs"]).map(Millis).max(self.retry_after);
        Self::ERRORS.retry(reason_in(error).unwrap_or(RefusalReason::Outage), error, wait)
    }

    fn command_end(&mut self, event: &Value) -> Option<CommandEnd> {
        let command = self.commands.end(str_of(&event["toolCallId"]))?;
        let text = text_of(&event["result"]["content"]);
        // A command that the gate denied has no duration. Neither has one with invalid arguments, but its text starts
        // with `Validation failed`.
        if event["isError"] == true && event["durationMs"].is_null() && !text.starts_with("Validation failed") {
            return Some(CommandEnd::refused(&command, &text));
        }
        let result = &event["result"]["structuredContent"];
        let output = result["output"].as_str().map_or(text, str::to_owned);
        Some(CommandEnd { command, output, exit_code: tools::exit_code(&result["exit_code"]), refused: false })
    }
}

impl OutputFormat for PiOutput {
    const ERRORS: AgentErrors = AgentErrors(AgentProgram::Pi);
    const LOST_SESSION: Option<&'static str> = Some("No session found");

    fn event(&mut self, event: &Value, out: &mut Events) -> bool {
        match str_of(&event["type"]) {
            "session" => out.extend(session_id(&event["id"]).map(|id| self.home.session_event(id, self.state.clone()))),
            "turn_start" => self.retry_after = None,
            "message_end" if event["message"]["role"] == "assistant" => self.response(&event["message"], out),
            "tool_execution_start" => {
                out.push(self.commands.begin(str_of(&event["toolCallId"]), str_of(&event["toolName"]), &event["args"]));
            }
            "tool_execution_end" => out.extend(self.command_end(event).map(AgentEvent::CommandEnd)),
            "entry_appended" if event["entry"]["customType"] == "greenrail-retry-after" => {
                self.retry_after = counts::count(&event["entry"]["data"]["ms"]).map(Millis);
            }
            "auto_retry_start" | "summarization_retry_scheduled" => out.push(self.retry(event)),
            // Compacting the conversation calls a model too, which costs tokens.
            "compaction_end" if event["result"]["usage"].is_object() => Self::count(&event["result"]["usage"], out),
            // This is the real end. After `agent_end`, pi may still retry, or compact and go on.
            "agent_settled" => out.extend(self.pending.take()),
            "agent_start" | "agent_end" | "turn_end" | "message_start" | "message_update" | "message_end" => {}
            "tool_execution_update" | "auto_retry_end" | "entry_appended" | "session_info_changed" => {}
            "summarization_retry_attempt_start" | "summarization_retry_finished" => {}
            "queue_update" | "thinking_level_changed" | "compaction_start" | "compaction_end" => {}
            _ => return false,
        }
        true
    }

    fn pending_conclusion(&mut self) -> Option<AgentEvent> {
        self.pending.take()
    }
}
