//! Gemini CLI's usage, which the protocol gives only when a prompt ends, and its words for a provider's errors.

use crate::adapter::{
    figures,
    home::Home,
    refusal::{Cause, Voice},
    stream::{Events, note},
    tail,
};
use greenrail_core::{agent::AgentEvent, money::Tokens};
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;
use std::{
    collections::{HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

const VOICE: Voice = Voice { name: "Gemini CLI", sign_in: "Run `gemini` and sign in, or check GEMINI_API_KEY" };

/// A model's response in the session file. It is written again whenever one of its tool calls ends.
#[derive(Deserialize)]
struct Response {
    id: String,
    tokens: Counts,
}

/// In the session file's words, or the protocol's.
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
pub(in crate::adapter::acp) struct Meter {
    /// Holds a folder for each project.
    projects: PathBuf,
    /// How the names of the session's files end.
    suffix: String,
    offsets: HashMap<PathBuf, u64>,
    seen: HashSet<String>,
    of_prompt: Tokens,
}

impl Meter {
    /// Passes over the responses that a resumed session holds already.
    pub(in crate::adapter::acp) fn new(home: &Home, session: &str) -> Self {
        let mut meter = Self {
            projects: home.0.join(".gemini/tmp"),
            suffix: format!("-{session:.8}.jsonl"),
            offsets: HashMap::new(),
            seen: HashSet::new(),
            of_prompt: Tokens::default(),
        };
        meter.poll(&mut Events::new());
        meter.of_prompt = Tokens::default();
        meter
    }

    pub(in crate::adapter::acp) fn poll(&mut self, out: &mut Events) {
        let entries = |dir: &Path| fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
        let files = entries(&self.projects).flat_map(|project| entries(&project.join("chats")));
        for file in files.filter(|file| file.to_string_lossy().ends_with(&self.suffix)) {
            let offset = self.offsets.entry(file.clone()).or_default();
            // Compacting the history rewrites the file.
            if fs::metadata(&file).is_ok_and(|metadata| metadata.len() < *offset) {
                *offset = 0;
            }
            tail::read(&file, offset, |record| {
                if let Ok(response) = Response::deserialize(record)
                    && self.seen.insert(response.id)
                {
                    let tokens = response.tokens.tokens();
                    self.of_prompt = self.of_prompt + tokens;
                    out.push(AgentEvent::Usage { tokens, cost: None });
                }
            });
        }
    }

    /// Counts whatever of the prompt's `usage` the files did not show. A cancelled prompt has none.
    pub(in crate::adapter::acp) fn prompt_ended(&mut self, usage: &Value, out: &mut Events) {
        self.poll(out);
        let mut counted = std::mem::take(&mut self.of_prompt);
        match Option::<Counts>::deserialize(usage) {
            Ok(total) => {
                let tokens = figures::advance(&mut counted, total.map(|it| it.tokens()).unwrap_or_default());
                if tokens.total() > 0 {
                    out.push(AgentEvent::Usage { tokens, cost: None });
                }
            }
            Err(cause) => {
                let message =
                    format!("Gemini CLI's usage cannot be read ({cause}); greenrail doctor names the tested release");
                out.push(AgentEvent::Error { message });
            }
        }
    }
}

/// Google calls every limit a quota, even one that ends in a minute. Gemini CLI has its own words for a lasting one.
fn cause(error: &str) -> Option<Cause> {
    let error = error.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| error.contains(phrase));
    if says(&["daily quota", "quota will reset"]) {
        Some(Cause::UsageLimit)
    } else if says(&["spending cap", "spend cap", "limit: 0"]) {
        Some(Cause::NoCredit)
    } else if says(&["resource_exhausted", "resource has been exhausted", "retry in", "retry after"]) {
        Some(Cause::RateLimit)
    } else if says(&["api key not valid", "api key expired"]) {
        Some(Cause::SignIn)
    } else {
        Cause::of(&error)
    }
}

pub(in crate::adapter::acp) fn failure(error: &str, needs_sign_in: bool) -> AgentEvent {
    let cause = if needs_sign_in { Some(Cause::SignIn) } else { cause(error) };
    cause.map_or_else(|| VOICE.failure(error), |cause| VOICE.refusal(cause, error, None))
}

/// Reads the notice of a retry, which comes as one of the model's thoughts.
pub(in crate::adapter::acp) fn retry(thought: &str) -> Option<AgentEvent> {
    static NOTICE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)^\[Retry (\d+)/\d+\] (.*)\. Retrying in (\d+)s\.\.\.$").expect("a valid pattern")
    });
    let notice = NOTICE.captures(thought)?;
    let cause = cause(&notice[2]).unwrap_or(Cause::Outage);
    if cause == Cause::Unreachable && notice[1].parse().is_ok_and(|attempt: u32| attempt < 3) {
        return Some(note(&notice[2]));
    }
    Some(VOICE.refusal(cause, &notice[2], None))
}
