//! Agents' tools under one set of names: turns tool calls into events, and chooses which tools a role is offered.

use super::request::CallRequest;
use crate::event::{AgentEvent, CommandEnd, ToolCall};
use greenrail_types::text;
use serde_json::Value;
use std::{
    collections::VecDeque,
    hash::{DefaultHasher, Hash, Hasher},
};

const DETAIL_CHARS: usize = 4000;
/// Of a long output the log keeps this much of the start, and of the end, where a failure usually is.
const OUTPUT_START_CHARS: usize = 1000;
const OUTPUT_END_CHARS: usize = 3000;
/// More than an agent runs at once.
const OPEN_COMMANDS: usize = 64;

pub(super) fn shell(command: &str) -> AgentEvent {
    AgentEvent::Tool(ToolCall { name: "shell".into(), detail: text::head(command, DETAIL_CHARS), fingerprint: None })
}

/// The event for a call of any tool, from the tool's name and its arguments.
pub(super) fn call(name: &str, input: &Value) -> AgentEvent {
    if name.eq_ignore_ascii_case("bash") {
        return shell(input["command"].as_str().unwrap_or_default());
    }
    let keys = ["file_path", "filePath", "pattern", "path", "url", "query"];
    described(name, keys.iter().find_map(|key| input[key].as_str()).unwrap_or_default(), input)
}

/// The event for a tool call whose `detail` is known. `input` is hashed, to tell this call from others with the same
/// `detail`.
pub(super) fn described(name: &str, detail: &str, input: &Value) -> AgentEvent {
    let mut hasher = DefaultHasher::new();
    input.to_string().hash(&mut hasher);
    AgentEvent::Tool(ToolCall {
        name: text::head(name, 200).to_lowercase(),
        detail: text::head(detail, DETAIL_CHARS),
        fingerprint: Some(hasher.finish()),
    })
}

pub(super) fn exit_code(value: &Value) -> Option<i32> {
    value.as_i64()?.try_into().ok()
}

/// Cuts a command's end to the size that the log keeps. Mask it first, or a cut could leave half a secret.
pub(super) fn clip(end: &mut CommandEnd) {
    end.command = text::head(&end.command, DETAIL_CHARS);
    let output = end.output.trim_end();
    let cut = output.chars().count().saturating_sub(OUTPUT_START_CHARS + OUTPUT_END_CHARS);
    end.output = if cut == 0 {
        output.to_owned()
    } else {
        let start: String = output.chars().take(OUTPUT_START_CHARS).collect();
        format!("{start}\n[… {cut} characters cut …]\n{}", text::tail(output, OUTPUT_END_CHARS))
    };
}

/// The shell commands that have begun, for agents whose results name only the id of the tool call.
#[derive(Default)]
pub(super) struct OpenCommands(VecDeque<(String, String)>);

impl OpenCommands {
    /// Makes an event of any tool call, and remembers it if it runs a command.
    pub(super) fn begin(&mut self, id: &str, name: &str, input: &Value) -> AgentEvent {
        let event = call(name, input);
        if let AgentEvent::Tool(call) = &event
            && call.name == "shell"
        {
            self.0.truncate(OPEN_COMMANDS);
            self.0.push_front((id.to_owned(), call.detail.clone()));
        }
        event
    }

    /// The command of this tool call, if it had one.
    pub(super) fn end(&mut self, id: &str) -> Option<String> {
        let index = self.0.iter().position(|(open, _)| open == id)?;
        self.0.remove(index).map(|(_, command)| command)
    }
}

/// The tools to offer: the role's list or else `usual`, without those that its access forbids. `spelling` turns a name
/// in lower case into the agent's own name for it, and `None` leaves it as the role wrote it.
pub(super) fn offered(
    request: &CallRequest,
    usual: &[&str],
    spelling: fn(&str) -> Option<&'static str>,
) -> Vec<String> {
    let asked = request.role.tools.clone().unwrap_or_else(|| usual.iter().map(|&name| name.to_owned()).collect());
    let allowed = |name: &str| match name {
        "bash" | "shell" => request.access.shell,
        "edit" | "write" | "notebookedit" => request.may_write(),
        "webfetch" | "websearch" => request.access.network,
        // Sub-agents, and ways to run a command that the gate does not see.
        "task" | "agent" | "workflow" | "monitor" | "powershell" | "default" => false,
        name => !name.contains([',', ' ']),
    };
    let mut offered = Vec::new();
    for name in asked {
        let lower = name.to_lowercase();
        let name = spelling(&lower).map_or(name, str::to_owned);
        if allowed(&lower) && !offered.contains(&name) {
            offered.push(name);
        }
    }
    offered
}
