//! Reads pi's output.

use crate::adapter::{
    Parser, Request, figures,
    home::Home,
    refusal::{Cause, Voice},
    stream::{self, Dialect, Events, note, session_id, str_of, text_of},
    tools,
};
use greenrail_core::agent::AgentEvent;
use serde_json::{Value, json};

pub(super) fn parser(request: &Request) -> Box<dyn Parser> {
    let state = json!({"workspace": request.workspace.to_str()});
    stream::parser(request, Output { home: Home::of(request), state, last: None })
}

struct Output {
    home: Home,
    state: Value,
    /// What the latest response amounts to, if no other follows.
    last: Option<AgentEvent>,
}

impl Output {
    fn response(&mut self, message: &Value, out: &mut Events) {
        let stop = str_of(&message["stopReason"]);
        let failed = matches!(stop, "error" | "aborted");
        let tokens = figures::tokens(&message["usage"], ["input", "cacheRead", "cacheWrite", "output"]);
        let cost = figures::known_cost(&message["usage"]["cost"]["total"]);
        out.extend((!failed).then_some(AgentEvent::Turn));
        out.extend((tokens.total() > 0 || cost.is_some()).then_some(AgentEvent::Usage { tokens, cost }));
        if failed {
            let error = message["errorMessage"].as_str().unwrap_or(stop);
            let failure = Self::VOICE.failure(error);
            // It retries a lost connection, and compacts a conversation that has grown too long.
            let may_recover = matches!(Cause::of(error), None | Some(Cause::Unreachable));
            out.push(if may_recover { note(error) } else { failure.clone() });
            self.last = Some(failure);
        } else {
            let text = text_of(&message["content"]);
            out.extend((!text.is_empty()).then(|| AgentEvent::Message { text: text.clone() }));
            self.last = (stop != "toolUse").then_some(AgentEvent::Answer { text });
        }
    }
}

impl Dialect for Output {
    const VOICE: Voice = Voice { name: "pi", sign_in: "Run `pi` and type /login, or check the provider's key" };
    const LOST_SESSION: Option<&'static str> = Some("No session found");

    fn event(&mut self, event: &Value, out: &mut Events) -> bool {
        match str_of(&event["type"]) {
            "session" => out.extend(session_id(&event["id"]).map(|id| self.home.session(id, self.state.clone()))),
            "message_end" if event["message"]["role"] == "assistant" => self.response(&event["message"], out),
            "tool_execution_start" => out.push(tools::call(str_of(&event["toolName"]), &event["args"])),
            "agent_end" => out.extend(self.last.take_if(|last| matches!(last, AgentEvent::Answer { .. }))),
            "agent_start" | "turn_start" | "turn_end" | "message_start" | "message_update" | "message_end" => {}
            "tool_execution_update" | "tool_execution_end" | "auto_retry_start" | "auto_retry_end" => {}
            "queue_update" | "thinking_level_changed" | "compaction_start" | "compaction_end" => {}
            _ => return false,
        }
        true
    }

    fn last_word(&mut self) -> Option<AgentEvent> {
        self.last.take()
    }
}
