//! Tools, under one set of names for all agents.

use super::Request;
use greenrail_core::{
    agent::{AgentEvent, ToolCall},
    text,
};
use serde_json::Value;
use std::hash::{DefaultHasher, Hash, Hasher};

const DETAIL_CHARS: usize = 4000;

pub(super) fn shell(command: &str) -> AgentEvent {
    AgentEvent::Tool(ToolCall { name: "shell".into(), detail: text::head(command, DETAIL_CHARS), fingerprint: None })
}

pub(super) fn call(name: &str, input: &Value) -> AgentEvent {
    if name.eq_ignore_ascii_case("bash") {
        return shell(input["command"].as_str().unwrap_or_default());
    }
    let keys = ["file_path", "filePath", "pattern", "path", "url", "query"];
    described(name, keys.iter().find_map(|key| input[key].as_str()).unwrap_or_default(), input)
}

/// `input` tells this call apart from others with the same `detail`.
pub(super) fn described(name: &str, detail: &str, input: &Value) -> AgentEvent {
    let mut hasher = DefaultHasher::new();
    input.to_string().hash(&mut hasher);
    AgentEvent::Tool(ToolCall {
        name: text::head(name, 200).to_lowercase(),
        detail: text::head(detail, DETAIL_CHARS),
        fingerprint: Some(hasher.finish()),
    })
}

/// The tools to offer: the role's list or else `usual`, less what its access forbids.
/// `spelling` turns a name in lower case into the agent's own, and `None` leaves it as the role wrote it.
pub(super) fn offered(request: &Request, usual: &[&str], spelling: fn(&str) -> Option<&'static str>) -> Vec<String> {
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
