//! Turns the files that a job's programs wrote into entries for a reader: `logs`, the dashboard, or a pane.

use crate::{
    error::{Error, Result},
    options::{OutputFormat, ReadMode},
    worker::logs::{self, Part, PartKind},
};
use greenrail_agents::event::AgentEvent;
use greenrail_core::cause::ProviderRefusal;
use greenrail_messages::{Describe, RefusalSummary};
use greenrail_types::time::Millis;
use serde::{Serialize, Serializer};
use serde_json::json;
use std::{path::Path, time::Duration};

/// How often a reader that follows a run looks for new jobs. The run never waits for such a reader.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum LogEntry {
    /// What the following entries come from.
    Heading {
        title: String,
    },
    Prompt {
        text: String,
    },
    /// A line that a program printed.
    Output {
        text: String,
    },
    /// Stands where output was dropped from a log that had reached its limit.
    Dropped {
        bytes: u64,
    },
    /// How the program ended.
    End {
        ok: bool,
        status: String,
        took_ms: u64,
    },
    #[serde(untagged)]
    Agent(#[serde(serialize_with = "with_causes_in_words")] AgentEvent),
}

/// `logs --json` promises sentences where the stored event has a cause as a value.
fn with_causes_in_words<S: Serializer>(event: &AgentEvent, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    let refusal_fields = |ProviderRefusal { kind, cause, resets, may_pass, lasted }: &ProviderRefusal| json!({"kind": kind, "message": cause.in_english(), "resets": resets, "may_pass": may_pass, "lasted": lasted});
    let (kind, mut fields) = match event {
        AgentEvent::Error { crash } => ("error", json!({"message": crash.in_english()})),
        AgentEvent::UnreadableUsage { problem } => ("unreadable_usage", json!({"message": problem.in_english()})),
        AgentEvent::Refusal(refusal) => ("refusal", refusal_fields(refusal)),
        AgentEvent::Retry { wait, refusal } => {
            let text = RefusalSummary(&refusal.cause).in_english();
            ("retry", json!({"text": text, "wait": wait, "refusal": refusal_fields(refusal)}))
        }
        other => return other.serialize(serializer),
    };
    fields["type"] = kind.into();
    fields.serialize(serializer)
}

pub(crate) fn show_part(
    job_dir: &Path,
    title: &str,
    part: &Part,
    mode: ReadMode,
    format: OutputFormat,
    emit: &mut dyn FnMut(LogEntry),
) -> Result<()> {
    show_start(job_dir, title, part, emit);
    if part.kind == PartKind::Agent && format == OutputFormat::Events {
        part.events(mode, |event| emit(LogEntry::Agent(event)))?;
    } else {
        show_output(part, mode, emit)?;
    }
    show_end(part, format, emit);
    Ok(())
}

pub(crate) fn show_start(job_dir: &Path, title: &str, part: &Part, emit: &mut dyn FnMut(LogEntry)) {
    let title = match part.kind {
        PartKind::Agent | PartKind::Check => title.to_owned(),
        PartKind::Setup => format!("set-up for {title}: {}", part.command().join(" ")),
        PartKind::PreCommit | PartKind::PrepareCommitMsg | PartKind::CommitMsg | PartKind::Teardown => {
            format!("{title}: {}", part.name)
        }
    };
    emit(LogEntry::Heading { title });
    if part.kind == PartKind::Agent
        && let Some(text) = logs::prompt(job_dir)
    {
        emit(LogEntry::Prompt { text });
    }
}

fn show_output(part: &Part, mode: ReadMode, emit: &mut dyn FnMut(LogEntry)) -> Result<()> {
    let mut line = Vec::new();
    let mut flush = |line: &mut Vec<u8>| {
        emit(LogEntry::Output { text: String::from_utf8_lossy(line).trim_end_matches(['\r', '\n']).to_owned() });
        line.clear();
    };
    let read = part.output(mode, |chunk| {
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            line.extend(piece);
            if piece.ends_with(b"\n") {
                flush(&mut line);
            }
        }
    });
    if !line.is_empty() {
        flush(&mut line);
    }
    read.map_err(Error::from)
}

pub(crate) fn show_end(part: &Part, format: OutputFormat, emit: &mut dyn FnMut(LogEntry)) {
    let Some(outcome) = part.outcome() else { return };
    let ok = !part.has_failed();
    // Show the end of stderr too. An agent's events come only from its stdout, which seldom has the cause of a crash.
    if !ok && format == OutputFormat::Events && part.kind == PartKind::Agent {
        for line in outcome.stderr_tail.lines() {
            emit(LogEntry::Output { text: line.to_owned() });
        }
    }
    emit(LogEntry::End { ok, status: outcome.end.to_string(), took_ms: Millis::from(outcome.duration).0 });
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::Value;

    fn shown(stored: &Value) -> Value {
        json!(LogEntry::Agent(serde_json::from_value(stored.clone()).unwrap()))
    }

    #[test]
    fn a_stored_cause_is_shown_as_a_sentence() {
        let crash = json!({"type": "error", "crash": {"type": "failed", "agent": "codex", "error": "no"}});
        assert_eq!(shown(&crash), json!({"type": "error", "message": "Codex failed: no"}));

        let error = json!({"type": "status", "status": 429, "word": "slow"});
        let cause = json!({"type": "reported", "agent": "pi", "reason": "rate_limit", "error": error});
        let retry = shown(&json!({"type": "retry", "wait": 5, "refusal": {"kind": "rate_limit", "cause": cause}}));
        assert_eq!(retry["text"], "pi is rate limited (status 429, slow)");
        assert_eq!(retry["refusal"]["message"], "pi is rate limited (status 429, slow). Wait, or lower --parallel.");
    }

    #[test]
    fn an_event_of_format_1_is_shown_as_it_was_stored() {
        let refusal = json!({"kind": "quota", "message": "busy", "resets": null, "may_pass": true, "lasted": 0});
        for stored in [
            json!({"type": "error", "message": "it broke"}),
            json!({"type": "unreadable_usage", "message": "renamed"}),
            json!({"type": "retry", "text": "busy", "wait": 5, "refusal": refusal}),
            json!({"type": "refusal", "kind": "auth", "message": "no", "resets": null, "may_pass": false, "lasted": 3}),
        ] {
            assert_eq!(shown(&stored), stored);
        }
    }
}
