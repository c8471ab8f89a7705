//! Turns the files that a job's programs wrote into entries for a reader: `logs`, the dashboard, or a pane.

use crate::{
    error::{Error, Result},
    options::{OutputFormat, ReadMode},
    worker::logs::{self, Part, PartKind},
};
use greenrail_agents::event::AgentEvent;
use greenrail_types::time::Millis;
use serde::Serialize;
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
    /// How the program ended.
    End {
        ok: bool,
        status: String,
        took_ms: u64,
    },
    #[serde(untagged)]
    Agent(AgentEvent),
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
        PartKind::PreCommit | PartKind::CommitMsg => format!("{title}: {}", part.name),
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
