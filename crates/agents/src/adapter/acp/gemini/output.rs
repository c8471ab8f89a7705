//! Reads Gemini CLI's usage and exit codes from its session file, since the protocol gives usage only when a prompt
//! ends. Also recognises its wording of a provider's errors.

use crate::{
    adapter::{
        counts,
        home::PrivateHome,
        refusal::{AgentErrors, reason_in},
        stream::{Events, list_of, str_of},
        tail,
        user_files::list_optional,
    },
    event::AgentEvent,
};
use greenrail_core::cause::{AgentProgram, RefusalReason};
use greenrail_types::{money::Tokens, time::Millis};
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;
use std::{
    collections::{HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

const ERRORS: AgentErrors = AgentErrors(AgentProgram::GeminiCli);

/// A model's response in the session file. It is written again whenever one of its tool calls ends.
#[derive(Deserialize)]
struct Response {
    id: String,
    tokens: Counts,
}

/// Token counts, under their names in the session file or in the protocol.
#[derive(Deserialize)]
struct Counts {
    /// Includes `cached`.
    #[serde(alias = "inputTokens")]
    input: u64,
    #[serde(alias = "outputTokens")]
    output: u64,
    /// The protocol leaves this and `thoughts` out when they are zero.
    #[serde(alias = "cachedReadTokens", default)]
    cached: u64,
    #[serde(alias = "thoughtTokens", default)]
    thoughts: u64,
}

impl Counts {
    fn tokens(&self) -> Tokens {
        Tokens {
            input: self.input.saturating_sub(self.cached),
            cached: self.cached,
            cache_write: 0,
            output: self.output.saturating_add(self.thoughts),
        }
    }
}

/// Follows a session's files.
pub(in crate::adapter::acp) struct SessionUsageReader {
    /// Holds a folder for each project.
    projects: PathBuf,
    /// How the names of the session's files end.
    suffix: String,
    offsets: HashMap<PathBuf, u64>,
    seen: HashSet<String>,
    prompt_tokens: Tokens,
    /// Exit codes by tool call. They are kept until they are asked for, since the next response may be in the file by
    /// then.
    exit_codes: HashMap<String, i32>,
}

impl SessionUsageReader {
    /// Skips the responses that a resumed session has already.
    pub(in crate::adapter::acp) fn new(home: &PrivateHome, session: &str) -> Self {
        let mut meter = Self {
            projects: home.0.join(".gemini/tmp"),
            suffix: format!("-{session:.8}.jsonl"),
            offsets: HashMap::new(),
            seen: HashSet::new(),
            prompt_tokens: Tokens::default(),
            exit_codes: HashMap::new(),
        };
        meter.poll(&mut Events::new());
        meter.prompt_tokens = Tokens::default();
        meter.exit_codes.clear();
        meter
    }

    pub(in crate::adapter::acp) fn poll(&mut self, out: &mut Events) {
        let entries = |dir: &Path| list_optional(dir).into_iter().map(|entry| entry.path());
        let files = entries(&self.projects).flat_map(|project| entries(&project.join("chats")));
        for file in files.filter(|file| file.to_string_lossy().ends_with(&self.suffix)) {
            let offset = self.offsets.entry(file.clone()).or_default();
            // Compacting the history rewrites the file.
            if fs::metadata(&file).is_ok_and(|metadata| metadata.len() < *offset) {
                *offset = 0;
            }
            tail::read(&file, offset, |record| {
                self.exit_codes.extend(list_of(&record["toolCalls"]).iter().filter_map(exit_code));
                if let Ok(response) = Response::deserialize(record)
                    && self.seen.insert(response.id)
                {
                    let tokens = response.tokens.tokens();
                    self.prompt_tokens = self.prompt_tokens + tokens;
                    out.push(AgentEvent::Usage { tokens, cost: None });
                }
            });
        }
    }

    /// Counts whatever of the prompt's `usage` the files did not show. A cancelled prompt has none.
    pub(in crate::adapter::acp) fn prompt_ended(&mut self, usage: &Value, out: &mut Events) {
        self.poll(out);
        let mut counted = std::mem::take(&mut self.prompt_tokens);
        match Option::<Counts>::deserialize(usage) {
            Ok(total) => {
                let tokens = counts::advance(&mut counted, total.map(|it| it.tokens()).unwrap_or_default());
                if tokens.total() > 0 {
                    out.push(AgentEvent::Usage { tokens, cost: None });
                }
            }
            Err(cause) => out.push(ERRORS.unreadable_usage(counts::invalid_usage(cause))),
        }
    }

    /// The exit code of a command, which only the session's file has.
    pub(in crate::adapter::acp) fn exit_code(&mut self, call: &str, out: &mut Events) -> Option<i32> {
        self.poll(out);
        self.exit_codes.remove(call)
    }
}

/// A tool call's id and exit code, read from the text that the model was given. That text leaves out an exit code of 0.
fn exit_code(call: &Value) -> Option<(String, i32)> {
    static ENDING: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"\n(?:Exit Code: (-?\d+)\n)?(Signal: .*\n)?(?:Background PIDs: .*\n)?Process Group PGID: \d+";
        Regex::new(pattern).expect("a valid pattern")
    });
    let output = str_of(&call["result"][0]["functionResponse"]["response"]["output"]);
    let ending = ENDING.captures_iter(output).last()?;
    let code = match (ending.get(1), ending.get(2)) {
        (Some(code), _) => code.as_str().parse().ok()?,
        (None, None) => 0,
        (None, Some(_signal)) => return None,
    };
    Some((str_of(&call["id"]).to_owned(), code))
}

/// Google calls every limit a quota, even one that ends in a minute. Gemini CLI has its own words for a lasting one.
fn cause(error: &str) -> Option<RefusalReason> {
    let error = error.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| error.contains(phrase));
    if says(&["daily quota", "quota will reset"]) {
        Some(RefusalReason::UsageLimit)
    } else if says(&["spending cap", "spend cap", "limit: 0"]) {
        Some(RefusalReason::NoCredit)
    } else if says(&["resource_exhausted", "resource has been exhausted", "retry in", "retry after"]) {
        Some(RefusalReason::RateLimit)
    } else if says(&["api key not valid", "api key expired"]) {
        Some(RefusalReason::SignIn)
    } else {
        reason_in(&error)
    }
}

pub(in crate::adapter::acp) fn failure(error: &str, needs_sign_in: bool) -> AgentEvent {
    let cause = if needs_sign_in { Some(RefusalReason::SignIn) } else { cause(error) };
    cause.map_or_else(|| ERRORS.failure(error), |cause| ERRORS.refusal(cause, error, None))
}

/// Reads the notice of a retry, which comes as one of the model's thoughts.
pub(in crate::adapter::acp) fn retry(thought: &str) -> Option<AgentEvent> {
    static NOTICE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)^\[Retry \d+/\d+\] (.*)\. Retrying in (\d+)s\.\.\.$").expect("a valid pattern")
    });
    let notice = NOTICE.captures(thought)?;
    let cause = cause(&notice[1]).unwrap_or(RefusalReason::Outage);
    Some(ERRORS.retry(cause, &notice[1], notice[2].parse().ok().map(Millis::seconds)))
}
