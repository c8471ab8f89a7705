//! Reads Codex's session file, which it calls a rollout. That is the only place where it reports each model response
//! while it works.

use crate::adapter::{
    counts::{TokenCount, invalid_usage},
    stream::str_of,
    tail,
    user_files::list_optional,
};
use greenrail_core::cause::UsageProblem;
use greenrail_types::money::Tokens;
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;
use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

#[derive(Deserialize)]
pub(super) struct Usage {
    input_tokens: TokenCount,
    cached_input_tokens: TokenCount,
    cache_write_input_tokens: TokenCount,
    output_tokens: TokenCount,
}

impl Usage {
    /// Codex counts what was read from or written to the cache as input too.
    pub(super) fn tokens(&self) -> Tokens {
        let cached = self.cached_input_tokens.0;
        let cache_write = self.cache_write_input_tokens.0;
        let input = self.input_tokens.0.saturating_sub(cached).saturating_sub(cache_write);
        Tokens { input, cached, cache_write, output: self.output_tokens.0 }
    }
}

#[derive(Deserialize)]
struct UsageRecord {
    usage: Usage,
}

pub(super) struct Response {
    pub(super) tokens: Tokens,
    /// Whether all that the model did was to wait for a command.
    pub(super) only_polls: bool,
}

#[derive(Default)]
pub(super) struct Rollout {
    path: Option<PathBuf>,
    /// How many tool calls since the last usage record only waited for a command, and how many did something else.
    polls: u64,
    other_calls: u64,
    has_records: bool,
}

impl Rollout {
    /// `recorded` is what earlier calls have read from it.
    pub(super) fn after(recorded: Tokens) -> Self {
        Self { has_records: recorded.total() > 0, ..Self::default() }
    }

    /// The responses after `offset`, which moves past them. An error says why one cannot be read.
    pub(super) fn read(&mut self, home: &Path, thread: &str, offset: &mut u64) -> Vec<Result<Response, UsageProblem>> {
        if self.path.is_none() {
            self.path = find(&home.join("sessions"), &format!("{thread}.jsonl"), 3);
        }
        let mut responses = Vec::new();
        if let Some(path) = self.path.clone() {
            tail::read(&path, offset, |line| responses.extend(self.line(&line)));
        }
        responses
    }

    fn line(&mut self, line: &Value) -> Option<Result<Response, UsageProblem>> {
        let payload = &line["payload"];
        match (str_of(&line["type"]), str_of(&payload["type"])) {
            ("token_usage_record", _) => {
                let only_polls = self.polls > 0 && self.other_calls == 0;
                self.polls = 0;
                self.other_calls = 0;
                self.has_records = true;
                let record = UsageRecord::deserialize(payload).map_err(invalid_usage);
                return Some(record.map(|record| Response { tokens: record.usage.tokens(), only_polls }));
            }
            ("response_item", "function_call" | "custom_tool_call") if is_poll(payload) => self.polls += 1,
            ("response_item", "function_call" | "custom_tool_call") => self.other_calls += 1,
            // Codex writes these totals after each usage record. Totals without any record mean that a newer Codex has
            // renamed the records.
            ("event_msg", "token_count") if !self.has_records => {
                let total = payload["info"]["total_token_usage"]["input_tokens"].as_u64();
                if total.is_some_and(|total| total > 0) {
                    return Some(Err(UsageProblem::NoUsageRecord));
                }
            }
            _ => {}
        }
        None
    }
}

/// Whether a tool call only waits. In Codex a long command returns after a few seconds, and the model then keeps asking
/// for more of its output.
fn is_poll(call: &Value) -> bool {
    static TOOL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\btools\W+(\w+)").expect("a valid pattern"));
    let waits = |tool: &str| matches!(tool, "write_stdin" | "wait" | "sleep");
    match str_of(&call["name"]) {
        // A script that calls the tools.
        "exec" => TOOL.captures_iter(str_of(&call["input"])).all(|tool| waits(&tool[1])),
        tool => waits(tool),
    }
}

/// Finds the file whose name has this `ending`, `depth` folders down (`YYYY/MM/DD`), the newest first.
fn find(dir: &Path, ending: &str, depth: u8) -> Option<PathBuf> {
    let mut paths: Vec<_> = list_optional(dir).into_iter().map(|entry| entry.path()).collect();
    paths.sort_unstable();
    paths.into_iter().rev().find_map(|path| match depth {
        0 => path.to_string_lossy().ends_with(ending).then_some(path),
        _ => find(&path, ending, depth - 1),
    })
}
